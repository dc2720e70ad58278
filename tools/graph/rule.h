/*
 * A kind of job, as data. Each is defined by one file in rule/, and listed in rule/kinds.c. Code
 * elsewhere asks for a trait, and never for the kind.
 */
#ifndef KMK_GRAPH_RULE_H
#define KMK_GRAPH_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "config/names.h"

struct command;
struct job;
struct verdict;
struct work;

#define SOURCE_LIST_KIND(name, rule, help) JOB_##name,

enum job_kind {
	SOURCE_LISTS(SOURCE_LIST_KIND) /* JOB_CUBIN and its like */
	JOB_C,
	JOB_CXX,
	JOB_ASSEMBLER,
	JOB_FOREIGN,
	JOB_DEVICE_LINK,
	JOB_STATIC,
	JOB_OPEN_ARCHIVE,
	JOB_SHARED,
	JOB_MODULE,
	JOB_PROGRAM,
	JOB_TEST,
	JOB_EMBED,
	JOB_SIGNATURES,
	JOB_SIGNATURES_FILE,
	JOB_BINDINGS,
	JOB_COPY,
	JOB_SONAME,
	JOB_KIND_COUNT
};

/* How a rule's run ended. */
enum result {
	RESULT_MADE,     /* the product is ready for its checks */
	RESULT_SAME,     /* so is the old one, which new inputs would not change */
	RESULT_SKIPPED,  /* there is nothing to make it from */
	RESULT_REJECTED, /* a tool refused the input */
	RESULT_BROKEN,   /* the machine or the toolchain failed: never tolerated */
};

struct rule {
	const char *name;        /* its "kind" in the manifest; NULL if it is not listed there */
	const char *verb;        /* in its line of progress */
	const char *variable;    /* the KERNELS_ list that declares it, or NULL */
	const char *extension;   /* of a declared output */
	const char *phase;       /* the flag that makes the compiler stop at this output */
	const char *placeholder; /* the content of a skipped output; NULL for none */
	const char *failure;     /* ends the sentence "NAME ..."; NULL for "could not be made" */

	bool compiles; /* from a unit */
	bool by_host;  /* the output is host code alone, and nvcc has no part in it */
	bool image; /* the driver loads the output, and image/ reads it: a cubin, PTX or fatbin */
	/*
	 * How a unit fans out over its archs. With neither, one output holds them all. With
	 * `one_arch`, NAME.EXT is for the lowest, and .each_arch adds NAME.compute_NN.EXT for each.
	 * With `per_arch` too, there is always NAME.sm_NN.EXT for each arch of machine code.
	 */
	bool one_arch, per_arch;
	bool binary;  /* the output is one form of a binary */
	bool module;  /* which Python imports, and pip installs */
	bool library; /* which other binaries may name in .libs */
	bool program; /* or which is run */
	bool private; /* and is never installed */
	bool archive; /* a library that is left to its user to link */
	bool alias;   /* a second name for its one part: neither counted nor announced */
	bool symlink; /* which is a symbolic link */

	const struct rule *for_ptx; /* the rule in its place if the source is PTX, or NULL */

	/* What it runs; NULL if kmk writes the product itself. */
	struct command (*command)(const struct job *job);
	/* Adds to a hash whatever decides the product besides the command and the files read. */
	uint64_t (*key)(const struct job *job, uint64_t key);
	/* For an object: a hash that is equal for jobs that can stand in for each other. */
	uint64_t (*identity)(const struct job *job);
	/* Makes work->product, and records the inputs. */
	enum result (*run)(struct work *work);
	/* Both are NULL if there are no checks. The hash is of what the checks ask. */
	void (*check)(struct work *work, struct verdict *verdict);
	uint64_t (*checks_key)(const struct job *job);
	/* Another job that should end first, since this one may reuse its work. May be NULL. */
	struct job *(*leader)(const struct job *job);
};

static inline bool rule_has_host_code(const struct rule *rule)
{
	return !rule->image && !rule->one_arch;
}

#endif
