/* A fast 64-bit hash that detects change, and SHA-256 for what is published. */
#ifndef KMK_BASE_HASH_H
#define KMK_BASE_HASH_H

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

#endif
