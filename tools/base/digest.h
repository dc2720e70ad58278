/* A 128-bit hash, for naming things by their content among many others. Zeroed means none. */
#ifndef KMK_BASE_DIGEST_H
#define KMK_BASE_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"

struct digest {
	uint64_t high, low;
};

#define NO_DIGEST ((struct digest){0})

/* Each takes the digest so far, or NO_DIGEST. */
struct digest digest_bytes(struct digest digest, const void *bytes, size_t size);
struct digest digest_text(struct digest digest, const char *text);
struct digest digest_number(struct digest digest, uint64_t number);
struct digest digest_list(struct digest digest, const struct list *list);
struct digest digest_join(struct digest digest, struct digest other);

bool digest_equal(struct digest a, struct digest b);
bool digest_is_set(struct digest digest);
/* 32 hex digits. */
char *digest_name(struct digest digest);

#endif
