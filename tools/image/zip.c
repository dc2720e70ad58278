#include "image/zip.h"

#include <dlfcn.h>
#include <limits.h>

#include "base/dynamic.h"

#define ZIP_LOCAL_MAGIC "PK\x03\x04"
#define ZIP_ENTRY_MAGIC "PK\x01\x02"
#define ZIP_END_MAGIC "PK\x05\x06"
#define ZIP64_END_MAGIC "PK\x06\x06"
#define ZIP64_LOCATOR_MAGIC "PK\x06\x07"

enum {
	ZIP_LOCAL_SIZE = 30,
	ZIP_ENTRY_SIZE = 46,
	ZIP_END_SIZE = 22,
	ZIP64_END_SIZE = 56,
	ZIP64_LOCATOR_SIZE = 20
};
enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };
enum { ZLIB_FINISH = 4, ZLIB_RAW_WINDOW = -15 };

/* zlib's z_stream, declared here so that its header need not be installed. zlib checks the size. */
struct zlib_stream {
	const unsigned char *next_in;
	unsigned avail_in;
	unsigned long total_in;
	unsigned char *next_out;
	unsigned avail_out;
	unsigned long total_out;
	void *own_pointers[5];
	int data_type;
	unsigned long adler, reserved;
};

struct zlib {
	int (*start)(struct zlib_stream *, int, const char *, int);
	int (*inflate)(struct zlib_stream *, int);
	int (*end)(struct zlib_stream *);
	unsigned long (*crc32)(unsigned long, const unsigned char *, unsigned);
};

static const char zip_bad_directory[] =
	"the zip file is damaged: its directory does not fit" GET_IT_AGAIN;

bool zip_is_likely(struct span bytes)
{
	return span_starts(bytes, ZIP_LOCAL_MAGIC) || span_starts(bytes, ZIP_END_MAGIC);
}

/* The end record is last, but for a comment of up to 64 KB. */
static const char *zip_find_directory(struct span bytes, struct span *directory)
{
	struct span end, locator, wide;

	for (size_t comment = 0; comment <= UINT16_MAX && comment + ZIP_END_SIZE <= bytes.size;
	     comment++) {
		size_t at = bytes.size - ZIP_END_SIZE - comment;

		end = span_from(bytes, bytes.data + at);
		if (!span_starts(end, ZIP_END_MAGIC) || span_u16(end, 20) != comment)
			continue;
		uint64_t size = span_u32(end, 12), offset = span_u32(end, 16);
		if (span_part(bytes, at - ZIP64_LOCATOR_SIZE, ZIP64_LOCATOR_SIZE, &locator) &&
		    span_starts(locator, ZIP64_LOCATOR_MAGIC) &&
		    span_part(bytes, span_u64(locator, 8), ZIP64_END_SIZE, &wide) &&
		    span_starts(wide, ZIP64_END_MAGIC)) {
			size = span_u64(wide, 40);
			offset = span_u64(wide, 48);
		}
		return span_part(bytes, offset, size, directory) ? NULL : zip_bad_directory;
	}
	return "the zip file is cut short: it has no directory at its end" GET_IT_AGAIN;
}

/* Zip64: each field that is all ones has its real value, in order, in extra field 1. */
static void zip_widen(struct span extra, uint64_t fields[3])
{
	struct span head, values, value;

	while (span_take(&extra, 4, &head) && span_take(&extra, span_u16(head, 2), &values))
		for (size_t i = 0; i < 3 && span_u16(head, 0) == 1; i++)
			if (fields[i] == UINT32_MAX && span_take(&values, 8, &value))
				fields[i] = span_u64(value, 0);
}

static const char *zip_next_member(struct span bytes, struct span *directory,
                                   struct zip_member *member)
{
	struct span entry, extra, comment, local;

	if (!span_starts(*directory, ZIP_ENTRY_MAGIC) ||
	    !span_take(directory, ZIP_ENTRY_SIZE, &entry) ||
	    !span_take(directory, span_u16(entry, 28), &member->name) ||
	    !span_take(directory, span_u16(entry, 30), &extra) ||
	    !span_take(directory, span_u16(entry, 32), &comment))
		return zip_bad_directory;
	enum { SIZE, STORED_SIZE, OFFSET };
	uint64_t fields[] = {span_u32(entry, 24), span_u32(entry, 20), span_u32(entry, 42)};

	zip_widen(extra, fields);
	member->encrypted = span_u16(entry, 8) & 1;
	member->method = span_u16(entry, 10);
	member->checksum = span_u32(entry, 16);
	member->size = fields[SIZE];
	if (!span_part(bytes, fields[OFFSET], ZIP_LOCAL_SIZE, &local) ||
	    !span_starts(local, ZIP_LOCAL_MAGIC) ||
	    !span_part(bytes,
	               fields[OFFSET] + ZIP_LOCAL_SIZE + span_u16(local, 26) + span_u16(local, 28),
	               fields[STORED_SIZE], &member->stored))
		return "the zip file is damaged: a member is not where its directory "
		       "says" GET_IT_AGAIN;
	return NULL;
}

const char *zip_walk(struct span bytes, zip_visitor *visit, void *context)
{
	struct span directory = {0};
	const char *problem = zip_find_directory(bytes, &directory);

	for (size_t room = bytes.size; !problem && directory.size;) {
		struct zip_member member;

		if ((problem = zip_next_member(bytes, &directory, &member)))
			break;
		/* Members that share their bytes could make a small file endless work. */
		if (member.stored.size > room)
			return "the zip file is damaged: its members overlap" GET_IT_AGAIN;
		room -= member.stored.size;
		problem = visit(&member, context);
	}
	return problem;
}

static const struct zlib *zip_zlib(void)
{
	static struct zlib zlib;

	if (!zlib.start) {
		void *library = dlopen("libz.so.1", RTLD_LAZY);

		zlib.start = (int (*)(struct zlib_stream *, int, const char *, int))dynamic_find(
			library, "inflateInit2_");
		zlib.inflate = (int (*)(struct zlib_stream *, int))dynamic_find(library, "inflate");
		zlib.end = (int (*)(struct zlib_stream *))dynamic_find(library, "inflateEnd");
		zlib.crc32 = (unsigned long (*)(unsigned long, const unsigned char *,
		                                unsigned))dynamic_find(library, "crc32");
	}
	return zlib.start && zlib.inflate && zlib.end && zlib.crc32 ? &zlib : NULL;
}

static bool zip_inflate(const struct zlib *zlib, struct span from, unsigned char *to, size_t size)
{
	struct zlib_stream stream = {.next_in = from.data,
	                             .avail_in =
	                                     from.size < UINT_MAX ? (unsigned)from.size : UINT_MAX,
	                             .next_out = to,
	                             .avail_out = (unsigned)size};

	if (zlib->start(&stream, ZLIB_RAW_WINDOW, "1.2", (int)sizeof(stream)) != 0)
		return false;
	zlib->inflate(&stream, ZLIB_FINISH);
	zlib->end(&stream);
	return stream.total_out == size;
}

const char *zip_unpack(const struct zip_member *member, unsigned char *to, size_t size)
{
	static const char damaged[] = "the zip file is damaged: this member does not unpack to "
				      "what its directory says" GET_IT_AGAIN;
	const struct zlib *zlib = zip_zlib();

	if (member->encrypted || (member->method != ZIP_STORED && member->method != ZIP_DEFLATED))
		return "it is encrypted, or compressed by a method other than deflate; unpack the "
		       "zip file, and name the folder";
	if (!zlib)
		return "a zip file is read with libz.so.1, which is missing; install your system's "
		       "zlib";
	if (member->method == ZIP_DEFLATED ? !zip_inflate(zlib, member->stored, to, size)
	                                   : member->stored.size != member->size)
		return damaged;
	if (member->method == ZIP_STORED)
		memcpy(to, member->stored.data, size);
	return size < member->size || zlib->crc32(0, to, (unsigned)size) == member->checksum
	               ? NULL
	               : damaged;
}
