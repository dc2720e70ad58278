#include "base/digest.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

/* The halves start from different seeds, so bytes that collide in one do not in the other. */
struct digest digest_bytes(struct digest digest, const void *bytes, size_t size)
{
	return (struct digest){hash_bytes(digest.high, bytes, size),
	                       hash_bytes(digest.low ^ 0x5851f42d4c957f2dU, bytes, size)};
}

struct digest digest_text(struct digest digest, const char *text)
{
	return digest_bytes(digest, text, strlen(text));
}

struct digest digest_number(struct digest digest, uint64_t number)
{
	return digest_bytes(digest, &number, sizeof(number));
}

struct digest digest_list(struct digest digest, const struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		digest = digest_text(digest, list->items[i]);
	return digest_number(digest, list->count);
}

struct digest digest_join(struct digest digest, struct digest other)
{
	return digest_bytes(digest, &other, sizeof(other));
}

bool digest_equal(struct digest a, struct digest b)
{
	return a.high == b.high && a.low == b.low;
}

bool digest_is_set(struct digest digest)
{
	return digest.high || digest.low;
}

char *digest_name(struct digest digest)
{
	return concat(hash_name(digest.high), hash_name(digest.low), NULL);
}
