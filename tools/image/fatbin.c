#include "image/fatbin.h"

enum { FATBIN_HEADER_SIZE = 16, FATBIN_ENTRY_SIZE = 64 };

enum fatbin_flag {
	FATBIN_DEBUG = 0x2,
	FATBIN_LZ4 = 0x2000,
	FATBIN_ZSTD = 0x8000,
	FATBIN_SPECIFIC = 0x100000,
	FATBIN_FAMILY = 0x200000,
};

enum fatbin_kind { FATBIN_PTX = 1, FATBIN_CUBIN = 2, FATBIN_LTO = 8, FATBIN_GROUP = 0x100 };

static const char fatbin_bad_group[] = "the fatbin is damaged: the images that were compressed "
				       "together do not add up" GET_IT_AGAIN;

/* The fields that an entry and a member of a group have in common. */
static const char *fatbin_describe(struct span header, struct image *image)
{
	uint32_t kind = span_u16(header, 0), sm = span_u32(header, 28);
	uint64_t flags = span_u64(header, 40);

	if (sm >= 1000)
		return "the fatbin is damaged: an entry has an impossible arch" GET_IT_AGAIN;
	image->sm = (int)sm;
	image->kind = kind == FATBIN_PTX     ? IMAGE_PTX
	              : kind == FATBIN_CUBIN ? IMAGE_CUBIN
	              : kind == FATBIN_LTO   ? IMAGE_LTO
	                                     : IMAGE_OTHER;
	image->suffix = flags & FATBIN_SPECIFIC ? 'a' : flags & FATBIN_FAMILY ? 'f' : '\0';
	image->debug = flags & FATBIN_DEBUG;
	image->isa = image->kind == IMAGE_PTX
	                     ? (int)(span_u16(header, 26) * 10 + span_u16(header, 24))
	                     : 0;
	return NULL;
}

/* Takes one entry off `rest`, and finds its payload. */
static const char *fatbin_take_entry(struct span *rest, struct span *header, struct image *image)
{
	struct span payload;

	if (span_u32(*rest, 4) < FATBIN_ENTRY_SIZE ||
	    !span_take(rest, span_u32(*rest, 4), header) ||
	    !span_take(rest, span_u64(*header, 8), &payload))
		return "the fatbin is damaged: an entry does not fit in its container" GET_IT_AGAIN;
	uint64_t flags = span_u64(*header, 40);

	*image = image_plain(IMAGE_OTHER, payload);
	image->footprint += header->size;
	image->codec = flags & FATBIN_ZSTD  ? CODEC_ZSTD
	               : flags & FATBIN_LZ4 ? CODEC_LZ4
	                                    : CODEC_NONE;
	if (!image->codec)
		return NULL;
	/* The payload is padded to 8 bytes, and the decoders take no padding. */
	if (!span_part(payload, 0, span_u32(*header, 16), &image->stored))
		return "the fatbin is damaged: an entry's compressed size is larger than the "
		       "entry" GET_IT_AGAIN;
	image->stored_size = image->stored.size;
	image->size = image->pack_size = span_u64(*header, 56);
	if (image->size > IMAGE_SIZE_LIMIT)
		return IMAGE_TOO_LARGE;
	return NULL;
}

static void fatbin_visit(struct fatbin_walk *walk, struct image *image)
{
	if (!walk)
		return;
	image->container = walk->container;
	image->member = walk->member;
	image->relocatable = walk->relocatable || image->kind == IMAGE_LTO;
	walk->visit(image, walk->context);
}

/* A member's header has its payload's offset where an entry's has its own length. */
static bool fatbin_is_member_at(struct span header, uint64_t offset)
{
	return span_u16(header, 2) == 0x0101 && span_u32(header, 4) == offset;
}

/* The part of `amount` that falls to an image of a group. The parts add up exactly. */
static uint64_t fatbin_share(uint64_t amount, const struct image *image)
{
	return amount * (image->pack_offset + image->size) / image->pack_size -
	       amount * image->pack_offset / image->pack_size;
}

/*
 * nvcc --concat compresses several images as one entry. Its header goes on with a count, a length,
 * and a header for each image. Those end in options and names, so the next one has to be sought.
 */
static const char *fatbin_visit_group(struct span header, const struct image *group,
                                      struct fatbin_walk *walk)
{
	struct span rest, member;
	uint64_t offset = 0;
	uint32_t table = span_u32(header, 20);

	if (!span_part(header, table, span_u32(header, (size_t)table + 4), &rest) ||
	    !span_take(&rest, 8, &member) || !group->size || group->size > IMAGE_SIZE_LIMIT)
		return fatbin_bad_group;
	for (uint32_t count = span_u32(member, 0); count; count--) {
		struct image image = *group;

		while (!fatbin_is_member_at(rest, offset) && span_take(&rest, 8, &member))
			;
		if (!span_take(&rest, FATBIN_ENTRY_SIZE, &member) ||
		    span_u64(member, 8) > group->size - offset)
			return fatbin_bad_group;
		const char *problem = fatbin_describe(member, &image);
		if (problem)
			return problem;
		image.grouped = true;
		image.pack_offset = offset;
		image.size = span_u64(member, 8);
		image.stored_size = fatbin_share(group->stored_size, &image);
		image.footprint = fatbin_share(group->footprint, &image);
		if (!image.codec)
			image.stored = (struct span){group->stored.data + offset, image.size};
		offset += image.size;
		fatbin_visit(walk, &image);
	}
	return offset == group->size ? NULL : fatbin_bad_group;
}

/* `overhead` is the bytes before the entry that no other image accounts for. */
static const char *fatbin_next_entry(struct span *rest, size_t overhead, struct fatbin_walk *walk)
{
	struct span header;
	struct image image;
	const char *problem = fatbin_take_entry(rest, &header, &image);

	if (problem)
		return problem;
	image.footprint += overhead;
	if (span_u16(header, 0) == FATBIN_GROUP)
		return fatbin_visit_group(header, &image, walk);
	if (!(problem = fatbin_describe(header, &image)))
		fatbin_visit(walk, &image);
	return problem;
}

/* With a NULL `walk`, only checks that the container is whole. `rest` moves past what was read. */
static const char *fatbin_next_container(struct span *rest, struct fatbin_walk *walk)
{
	struct span header, entries;

	if (!span_starts(*rest, FATBIN_MAGIC))
		return "the fatbin is damaged: other data follows a container" GET_IT_AGAIN;
	if (!span_take(rest, FATBIN_HEADER_SIZE, &header))
		return "the fatbin is cut short inside its header" GET_IT_AGAIN;
	if (span_u16(header, 4) != 1 || span_u16(header, 6) != FATBIN_HEADER_SIZE)
		return "the fatbin is damaged, or of a version other than 1" GET_IT_AGAIN
		       ", or update kmk";
	if (!span_part(*rest, 0, span_u64(header, 8), &entries))
		return "the fatbin is cut short: its header gives a size past the end" GET_IT_AGAIN;
	for (size_t overhead = FATBIN_HEADER_SIZE; entries.size; overhead = 0) {
		const char *problem = fatbin_next_entry(&entries, overhead, walk);

		*rest = span_from(*rest, entries.data);
		if (problem)
			return problem;
	}
	if (walk)
		walk->container++;
	return NULL;
}

void fatbin_visit_lone(struct fatbin_walk *walk, struct image *image)
{
	image->container = walk->container++;
	image->member = walk->member;
	walk->visit(image, walk->context);
}

const char *fatbin_walk(struct span bytes, struct fatbin_walk *walk)
{
	const char *problem = NULL;

	for (struct span zero; bytes.size && !problem;) {
		if (bytes.data[0])
			problem = fatbin_next_container(&bytes, walk);
		else
			span_take(&bytes, 1, &zero);
	}
	return problem;
}

bool fatbin_find(struct span *rest, struct span *container)
{
	const unsigned char *hit;

	while ((hit = memmem(rest->data, rest->size, FATBIN_MAGIC "\x01\x00\x10\x00", 8))) {
		*rest = span_from(*rest, hit);
		if (rest->size < FATBIN_HEADER_SIZE)
			return false;
		if (!fatbin_next_container(rest, NULL)) {
			*container = (struct span){hit, (size_t)(rest->data - hit)};
			return true;
		}
	}
	return false;
}
