/*
 * Parsers that are static in tools/, and that no public function reaches without a compiler.
 * tests/fuzz/run appends this file to the tools, with FUZZ_IN_TOOLS defined.
 */
#ifndef KMK_FUZZ_PRIVATE_H
#define KMK_FUZZ_PRIVATE_H

#include "base/list.h"
#include "base/text.h"

#ifdef FUZZ_IN_TOOLS
#define PRIVATE(result, name, ...) result (*const private_##name)(__VA_ARGS__) = name
#else
#define PRIVATE(result, name, ...) extern result (*const private_##name)(__VA_ARGS__)
#endif

PRIVATE(void, take_apart, const char *, struct buffer *, struct buffer *);
PRIVATE(void, add_intrinsics, struct buffer *, const char *);
PRIVATE(const char *, handed_to, char *);

#endif
