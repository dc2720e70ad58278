/* The CPU that host code is built for, which is whatever the host compiler says. */
#ifndef KMK_CUDA_TARGET_H
#define KMK_CUDA_TARGET_H

#include "cuda/toolkit.h"

/* "aarch64" for "aarch64-linux-gnu", or for another spelling such as "arm64-linux". */
const char *target_cpu(const char *triple);
/* Whether this machine's CPU is another. */
bool target_is_foreign(const char *triple);
/* False only for a library or object that is known to be for another CPU. */
bool target_can_link(const struct toolkit *toolkit, const char *path);
/*
 * nvcc takes its headers from targets/CPU-linux. For a toolkit that lacks that folder, this gives
 * the name of one to use in its place, since their headers are the same; or NULL.
 */
const char *target_folder_instead(const struct toolkit *toolkit);

/* Host flags whose meaning depends on the processor that compiles. */
#define NATIVE_FLAGS "-march=native -mtune=native -mcpu=native"
/* Adds this machine's processor to a hash, if the text has one of those flags. */
uint64_t hash_if_native(uint64_t hash, const char *text);

/* Under cargo, the variables of the cc crate hold here too. Outside it, none of them does. */

/* The highest of the forms of `name` for cargo's target that is set, or else `name`. */
const char *cargo_name_in_use(const char *name, const struct variables *variables);
/* The words of them all, to follow those of `name` itself. */
struct list cargo_flags_for(const char *name, const struct variables *variables);

struct cargo_compiler {
	const char *program; /* NULL leaves the choice to nvcc */
	struct list arguments;
	const char *launcher; /* or NULL */
};

struct cargo_compiler cargo_compiler(const struct variables *variables);

/* What is wrong with the toolkit's target, given cargo's and CUDA_TARGET_ROOT; or NULL. */
const char *target_problem(const struct toolkit *toolkit, const struct variables *variables);
/* Says so if a cross build seems to be meant, and this is none; else NULL. */
const char *target_warning(const struct toolkit *toolkit, const struct variables *variables);

#endif
