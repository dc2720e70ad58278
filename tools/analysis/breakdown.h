/* Where the bytes of device code are, divided up in several ways that each add up exactly. */
#ifndef KMK_ANALYSIS_BREAKDOWN_H
#define KMK_ANALYSIS_BREAKDOWN_H

#include "analysis/input.h"
#include "base/map.h"

struct part {
	const char *name;
	uint64_t stored; /* in the file; for a part of a compressed image, its even share */
	uint64_t size;   /* unpacked */
	size_t count;    /* of images, in a division by images; else of kernels, for each arch */
};

struct parts {
	struct part **items;
	size_t count;
	struct map by_name;
};

/* The parts that are no kernel. Their names start with a parenthesis, as no symbol does. */
#define PART_FUNCTIONS "(device functions)"
#define PART_REST "(symbols, data and headers)"
#define PART_UNREADABLE "(unreadable images)"

/* A zeroed one is empty. */
struct breakdown {
	struct part total, wasted;
	struct parts files, archs, members;
	struct parts templates, kernels; /* kernels go by symbol */
	/* The second and later copies of a kernel, in one file and for one arch. */
	struct parts duplicates;
};

/* Adds the amounts of `more` to the part. */
void part_grow(struct part *part, struct part more);
/* Counts a file whose kernels have been read. The names of its kernels are borrowed. */
void breakdown_add(struct breakdown *breakdown, const struct input *input);
/* Puts the largest part of each division first. */
void breakdown_sort(struct breakdown *breakdown);

#endif
