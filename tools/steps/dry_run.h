/*
 * The steps of one nvcc command, as `nvcc --dryrun` prints them. For an object:
 *
 *   preprocess - split -------------------------------+
 *   preprocess - device - assemble -+ (for each arch) +- host
 *   preprocess - device - assemble -+- bundle --------+
 */
#ifndef KMK_STEPS_DRY_RUN_H
#define KMK_STEPS_DRY_RUN_H

#include "base/list.h"
#include "base/text.h"

/* What a compile's flags let into its output, besides the code. */
struct leaks {
	bool device_lines; /* positions in the source reach the device code */
	bool host_lines;   /* they may reach the host code */
	bool file_names;   /* so may the names of the temporary files */
};

/*
 * Each takes a step's program and flags, for the host compiler and for the toolkit's programs, and
 * adds to the leaks. Returns NULL, or why the step cannot be stored: it may read or write a file
 * that we do not know of.
 */
const char *host_step_flags_examine(const struct list *settings, struct leaks *leaks);
const char *device_step_flags_examine(const struct list *settings, struct leaks *leaks);

enum step_kind {
	STEP_PREPROCESS, /* the host compiler with -E */
	STEP_SPLIT,      /* cudafe++ takes the device code out of the host's text */
	STEP_DEVICE,     /* cicc makes PTX */
	STEP_ASSEMBLE,   /* ptxas makes a cubin; with no arch and no output, it only checks PTX */
	STEP_BUNDLE,     /* fatbinary joins those */
	STEP_HOST,       /* the host compiler makes the object */
};

struct step {
	enum step_kind kind;
	struct list argv;
	struct list settings; /* the words that name neither a temporary file nor the arch */
	const char *arch;     /* "90a", for a device or assemble step */
	/* Each of these is a word of argv, or NULL. A bundle has many inputs, and names none. */
	const char *input, *output;
	const char
		*module_id;   /* a file with the tag that keeps this source's private names apart */
	const char *stub;     /* host code that launches the kernels, written by a device step */
	const char *embedded; /* the bundle as C, for the stub to include */
	bool makes_module_id;
};

struct steps {
	struct step *items; /* in nvcc's order, which has each after those that it reads from */
	size_t count;
	struct list environment; /* NAME=VALUE, from nvcc's profile */
	struct buffer warnings;  /* nvcc's own */
	struct leaks leaks;
};

/*
 * Reads the dry run of a command that compiles `source` with its temporary files in `folder`.
 * Returns NULL, or what it does not understand, in words that follow "because".
 */
const char *steps_parse(struct steps *steps, const char *dry_run, const char *source,
                        const char *folder);
/* The first step of that kind, or NULL. */
const struct step *steps_find(const struct steps *steps, enum step_kind kind);
/* The step whose output is that file, or NULL. */
const struct step *steps_maker(const struct steps *steps, const char *file);
/* A copy of the words with each `from` replaced by `to`, or left out if `to` is NULL. */
struct list words_with(const struct list *words, const char *from, const char *to);

#endif
