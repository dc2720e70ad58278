/* A hash of preprocessed source that is blind to where its lines stand. */
#ifndef KMK_COMPILER_PREPROCESSED_H
#define KMK_COMPILER_PREPROCESSED_H

#include <stdint.h>

uint64_t hash_preprocessed(uint64_t hash, const char *text);

#endif
