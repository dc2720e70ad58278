/* Borrowed bytes, and little-endian fields at any alignment. */
#ifndef KMK_IMAGE_SPAN_H
#define KMK_IMAGE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* How a reader's message ends if the bytes are at fault. */
#define GET_IT_AGAIN "; build or download the file again"

struct span {
	const unsigned char *data;
	size_t size;
};

/* False if the part does not lie wholly inside. Every offset from a file goes through here. */
static inline bool span_part(struct span whole, uint64_t offset, uint64_t size, struct span *part)
{
	if (offset > whole.size || size > whole.size - offset)
		return false;
	*part = (struct span){whole.data + offset, size};
	return true;
}

/* Cuts `size` bytes off the front. */
static inline bool span_take(struct span *rest, uint64_t size, struct span *part)
{
	return span_part(*rest, 0, size, part) && span_part(*rest, size, rest->size - size, rest);
}

static inline bool span_starts(struct span bytes, const char *magic)
{
	return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

/* A field past the end reads as 0. */
static inline uint32_t span_u16(struct span bytes, size_t at)
{
	return at + 2 <= bytes.size ? bytes.data[at] | (uint32_t)bytes.data[at + 1] << 8 : 0;
}

static inline uint32_t span_u32(struct span bytes, size_t at)
{
	return span_u16(bytes, at) | span_u16(bytes, at + 2) << 16;
}

static inline uint64_t span_u64(struct span bytes, size_t at)
{
	return span_u32(bytes, at) | (uint64_t)span_u32(bytes, at + 4) << 32;
}

/* What is left from `at` on, which must point into the span or at its end. */
static inline struct span span_from(struct span bytes, const unsigned char *at)
{
	return (struct span){at, (size_t)(bytes.data + bytes.size - at)};
}

#endif
