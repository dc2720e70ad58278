/* The CUDA toolkit and its host compiler: where they are, and what they can do. */
#ifndef KMK_CUDA_TOOLKIT_H
#define KMK_CUDA_TOOLKIT_H

#include <stdint.h>
#include <stdlib.h>

#include "base/list.h"
#include "base/map.h"
#include "base/stamp.h"
#include "cuda/arch.h"

/* Make's variables that are not blank, or the environment's. */
struct variables {
	struct map values;
	struct map *asked;   /* gains each name that is looked up, unless it is NULL */
	bool or_environment; /* for a name that has no value here */
};

/* NULL if it is unset or blank. */
static inline const char *variable_value(const struct variables *variables, const char *name)
{
	const char *value = map_get(&variables->values, name);

	if (variables->asked)
		map_mark(variables->asked, name);
	if (!value && variables->or_environment)
		value = getenv(name);
	return value && *value ? value : NULL;
}

enum host_family { HOST_GCC, HOST_CLANG };

struct toolkit {
	const struct variables *variables; /* that it was found by, and its libraries are */
	const char *problem;               /* why it cannot be used, with the fix; or NULL */
	bool missing;                      /* the problem is that there is none */
	struct list nvcc;                  /* the program, and any arguments that came with it */
	const char *origin;                /* the variable or place that led to it */
	const char *ccbin;                 /* the host compiler that was asked for, or NULL */
	/* nvcc's -target-dir: the one that was asked for or that a cross build needs, or NULL. */
	const char *target_folder;

	const char *version; /* "13.0.88" */
	int release;         /* 13000 */
	const char *bin;
	struct list include_folders, library_folders, stub_folders;
	struct archs archs;
	struct list abilities; /* the optional flags it takes, as "--jobserver" */

	const char *host;         /* the host compiler's path */
	const char *host_version; /* "gcc 12.2", for people */
	enum host_family host_family;
	const char *ar;
	struct list host_include_folders, host_library_folders;
	const char *target; /* what the host compiler builds for: "aarch64-linux-gnu" */
	bool cross;         /* that is another CPU, so nothing that is built can run here */

	/* A wrapper, such as mpicxx, may choose another compiler or other flags on each call. */
	bool nvcc_wrapped, host_wrapped;
	const char *wrapped_commands; /* a hash of what those would run; NULL if there are none */

	struct stamped programs;
	uint64_t identity; /* a hash of their content, and of those commands */
};

/* A cubin or PTX compile preprocesses its source once, for the device alone. */
#define ABILITY_ONE_PASS "one-pass"

/* Asking a toolkit that was found for its version, folders, archs and abilities. */

/*
 * Fills in all that toolkit_find left, or the problem. The answers are kept in the file `path`, and
 * asked for again only when a program changed, or what a wrapper would run. `environment` is as
 * for process_run.
 */
void toolkit_query(struct toolkit *toolkit, const struct list *environment, bool any_host,
                   const char *path);
/* The real paths of the header folders that a host compiler's -v lists. Works in place. */
struct list host_search_listed(char *text);

#endif
