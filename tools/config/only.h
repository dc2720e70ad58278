/* KERNELS_ONLY: the kernels to compile, as words of the form GLOB or GLOB:PARAM=VALUE,... */
#ifndef KMK_CONFIG_ONLY_H
#define KMK_CONFIG_ONLY_H

#include <stdint.h>

#include "base/list.h"

struct only {
	struct only_word {
		const char *word;      /* as the user wrote it */
		const char *glob;      /* as for kmk's --kernel */
		struct list arguments; /* "N=128" for each template argument that must match */
	} * items;
	size_t count;
	uint64_t key;       /* a hash of the words; 0 if there are none */
	bool needs_symbols; /* a glob has more in it than a kernel's bare name */
};

/* `text` may be NULL. Returns NULL, or what is wrong with it. */
const char *only_parse(struct only *only, const char *text);

#endif
