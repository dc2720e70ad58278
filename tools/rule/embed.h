/* Source that holds the images. docs/embedding.md describes its interface, which never changes. */
#ifndef KMK_RULE_EMBED_H
#define KMK_RULE_EMBED_H

#include "base/map.h"
#include "graph/job.h"
#include "state/record.h"

/* assets/kernels.rs has the alignment too. */
enum { EMBED_ALIGNMENT = 64, EMBED_ANY_GPU = 99999 };

struct embedded {
	const struct job *job;
	const struct job *holder; /* whose bytes it has: NAME.cubin shares those of one arch */
	const char *identifier;   /* in capitals, and unique */
	const char *archs;
	const char *skipped; /* why, or NULL */
	const char *digest;  /* of the bytes; NULL if it was skipped */
};

/* An image runs on the GPUs from `first` to `last` through `code`. */
struct embed_offer {
	const struct embedded *image;
	struct arch code;
	int first, last;
};

/* The offers are in order of merit, so that a look-up takes the first that fits. */
struct embedding {
	struct embedded *images;
	struct embed_offer *offers;
	size_t image_count, offer_count;
};

/* The images of an embedding job. */
struct embedding embedding_of(const struct job *job);
/* The `key` of a rule that embeds. */
uint64_t embed_key(const struct job *job, uint64_t key);

/* The text of kernels_embed.h, of kernels_embed.c and of kernels.rs. */
char *embed_c_header(const struct embedding *embedding);
char *embed_c_source(const struct embedding *embedding);
char *embed_rust(const struct embedding *embedding);
/* Fills the marks of assets/kernels_embed.c in any C text that has them. */
char *embed_c_tables(const char *text, const struct embedding *embedding);
/* String literals. NULL gives NULL in C. */
const char *embed_c_string(const char *text);
const char *embed_rust_string(const char *text);

#endif
