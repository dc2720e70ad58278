/*
 * Allocation that exits on failure. kmk is short-lived, so only code that loops over input of
 * unbounded size frees what it takes.
 */
#ifndef KMK_BASE_MEMORY_H
#define KMK_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* An empty array may be NULL, and C forbids adding even 0 to that. */
#define END_OF(items, count) ((count) ? (items) + (count) : (items))

/* The bootstrap compiles without optimisation, but a few loops see megabytes on every build. */
#if defined(__OPTIMIZE__) || defined(__clang__)
#define HOT_LOOP
#else
#define HOT_LOOP __attribute__((optimize("O2")))
#endif

/* Zeroed memory. */
void *allocate(size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t size) __attribute__((returns_nonnull));
/* Makes room for one more item in an array that holds `count` and only ever grew this way. */
void *grow(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));

#endif
