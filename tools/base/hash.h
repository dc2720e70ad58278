/* A fast 64-bit hash that detects change, BLAKE2b for names, and SHA-256 for what is published. */
#ifndef KMK_BASE_HASH_H
#define KMK_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"

/* Each takes the hash so far, or 0. Records store the results: changing one makes all stale. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_number(uint64_t hash, uint64_t number);
uint64_t hash_list(uint64_t hash, const struct list *list);
/* 16 hex digits. */
char *hash_name(uint64_t hash);

/* 64 hex digits. */
char *sha256_hex(const void *bytes, size_t size);

/*
 * BLAKE2b (RFC 7693) with 128 bits of output, for naming things by their content among many others.
 * The digest so far is its salt, so that of bytes alone is what `b2sum -l 128` prints.
 */

struct digest {
	uint64_t words[2]; /* zeroed means none */
};

#define NO_DIGEST ((struct digest){{0}})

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
