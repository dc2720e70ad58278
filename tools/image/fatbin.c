#include "image/fatbin.h"

enum { FATBIN_HEADER_SIZE = 16, FATBIN_ENTRY_SIZE = 64 };

enum fatbin_flag {
	FATBIN_DEBUG = 0x2,
	FATBIN_LZ4 = 0x2000,
	FATBIN_ZSTD = 0x8000,
	FATBIN_SPECIFIC = 0x100000,
	FATBIN_FAMILY = 0x200000,
};

static const char *fatbin_next_entry(struct span *rest, struct image *image)
{
	struct span header, payload;

	if (span_u32(*rest, 4) < FATBIN_ENTRY_SIZE ||
	    !span_take(rest, span_u32(*rest, 4), &header) ||
	    !span_take(rest, span_u64(header, 8), &payload))
		return "the fatbin is damaged: an entry does not fit in its container";
	uint32_t kind = span_u16(header, 0), sm = span_u32(header, 28);
	uint64_t flags = span_u64(header, 40);
	if (sm >= 1000)
		return "the fatbin is damaged: an entry has an impossible arch";

	*image = (struct image){.sm = (int)sm, .stored = payload, .size = payload.size};
	image->kind = kind == 1   ? IMAGE_PTX
	              : kind == 2 ? IMAGE_CUBIN
	              : kind == 8 ? IMAGE_LTO
	                          : IMAGE_OTHER;
	image->suffix = flags & FATBIN_SPECIFIC ? 'a' : flags & FATBIN_FAMILY ? 'f' : '\0';
	image->codec = flags & FATBIN_ZSTD  ? CODEC_ZSTD
	               : flags & FATBIN_LZ4 ? CODEC_LZ4
	                                    : CODEC_NONE;
	image->debug = flags & FATBIN_DEBUG;
	if (image->kind == IMAGE_PTX)
		image->isa = (int)(span_u16(header, 26) * 10 + span_u16(header, 24));
	if (!image->codec)
		return NULL;
	/* The payload is padded to 8 bytes, and the decoders take no padding. */
	if (!span_part(payload, 0, span_u32(header, 16), &image->stored))
		return "the fatbin is damaged: an entry's compressed size is larger than the entry";
	image->size = span_u64(header, 56);
	if (image->size > IMAGE_SIZE_LIMIT)
		return "an image claims to unpack to more than the limit of 1 GB";
	return NULL;
}

/* With a NULL `walk`, only checks that the container is whole. `rest` moves past what was read. */
static const char *fatbin_next_container(struct span *rest, struct fatbin_walk *walk)
{
	struct span header, entries;

	if (!span_starts(*rest, FATBIN_MAGIC))
		return "the fatbin is damaged: other data follows a container";
	if (!span_take(rest, FATBIN_HEADER_SIZE, &header))
		return "the fatbin is cut short inside its header";
	if (span_u16(header, 4) != 1 || span_u16(header, 6) != FATBIN_HEADER_SIZE)
		return "the fatbin is damaged, or of a version other than 1";
	if (!span_part(*rest, 0, span_u64(header, 8), &entries))
		return "the fatbin is cut short: its header gives a size past the end";
	const unsigned char *end = rest->data + rest->size;
	while (entries.size) {
		struct image image;
		const char *problem = fatbin_next_entry(&entries, &image);

		if (problem)
			return problem;
		*rest = (struct span){entries.data, (size_t)(end - entries.data)};
		if (!walk)
			continue;
		image.container = walk->container;
		image.member = walk->member;
		image.relocatable = walk->relocatable || image.kind == IMAGE_LTO;
		walk->visit(&image, walk->context);
	}
	if (walk)
		walk->container++;
	return NULL;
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

void fatbin_search(struct span bytes, struct fatbin_walk *walk)
{
	const unsigned char *end = bytes.data + bytes.size, *hit;

	while ((hit = memmem(bytes.data, bytes.size, FATBIN_MAGIC "\x01\x00\x10\x00", 8))) {
		struct span container = {hit, (size_t)(end - hit)};

		if (container.size < FATBIN_HEADER_SIZE)
			return;
		bytes = container;
		if (!fatbin_next_container(&bytes, NULL))
			fatbin_next_container(&container, walk);
	}
}
