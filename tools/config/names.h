/*
 * Every public name: variables, keys, targets, and kmk's commands with their options. The checks
 * for misspelt and late names, the help and the man page all come from these rows.
 * tests/ship/names.bats holds the manual and kernels.mk to them.
 */
#ifndef KMK_CONFIG_NAMES_H
#define KMK_CONFIG_NAMES_H

#include "base/arguments.h"

/* Each kind of output that is made from one source: its list, KERNELS_NAME, its rule and its help.
 */
#define SOURCE_LISTS(ROW)                                                                          \
	ROW(CUBIN, cubin_rule,                                                                     \
	    "Sources or globs. Each gives NAME.sm_NN.cubin for every arch, and NAME.cubin for "    \
	    "the lowest.")                                                                         \
	ROW(PTX, ptx_rule, "Sources. Each gives NAME.ptx, for the lowest arch.")                   \
	ROW(FATBIN, fatbin_rule, "Sources. Each gives NAME.fatbin.")                               \
	ROW(OBJECT, object_rule, "Sources. Each gives NAME.o.")

/* The headings of kernels-help. */
enum variable_group { GROUP_PRODUCTS, GROUP_BUILD, GROUP_TO_READ, GROUP_RUN, GROUP_OUTSIDE };

enum variable_trait {
	VAR_LIST = 1 << 0,           /* it declares outputs, so the environment cannot set it */
	VAR_PRIVATE = 1 << 1,        /* it is kept from sub-makes, as each list is too */
	VAR_READ_ONLY = 1 << 2,      /* kernels.mk sets it */
	VAR_IN_MAKE = 1 << 3,        /* kernels.mk acts on it, and does not pass it on by name */
	VAR_IN_RECIPE = 1 << 4,      /* a recipe reads it, so it may be set below the include */
	VAR_WITH_HOST_CODE = 1 << 5, /* it is read only if something holds host code */
	VAR_SHARED = 1 << 6,         /* the makefile's own rules may be what it is meant for */
	VAR_IMPLICIT = 1 << 7,       /* nvcc or the host compiler reads it from the environment */
	VAR_TOOLKIT = 1 << 8,        /* it chooses the toolkit or the host compiler */
	VAR_ARCHS = 1 << 9,          /* it chooses the archs */
	VAR_TESTS = 1 << 10,         /* it matters only while tests run */
};

struct variable_name {
	const char *name;
	enum variable_group group;
	unsigned traits;
	const char *help;
};

enum key {
	KEY_FLAGS,
	KEY_HOST_FLAGS,
	KEY_TRY_FLAGS,
	KEY_STD,
	KEY_NEEDS,
	KEY_ARCH,
	KEY_MIN_ARCH,
	KEY_SPLIT,
	KEY_ENTRIES,
	KEY_MAX_REGS,
	KEY_MAX_STACK,
	KEY_MAX_SHARED,
	KEY_MAX_SPILLS,
	KEY_MAX_INSTRUCTIONS,
	KEY_NAME,
	KEY_OPTIONAL,
	KEY_IF_PRESENT,
	KEY_SOURCES,
	KEY_RDC,
	KEY_EXPORTS,
	KEY_VERIFY,
	KEY_LIBS,
	KEY_OPTIONAL_LIBS,
	KEY_PACKAGES,
	KEY_LDFLAGS,
	KEY_CUDART,
	KEY_VERSION,
	KEY_HEADERS,
	KEY_MAX_GLIBC,
	KEY_ABI3,
	KEY_PUBLIC_FLAGS,
	KEY_RPATH,
	KEY_ARGS,
	KEY_TIMEOUT,
	KEY_RUNNER,
	KEY_INSTALL,
	KEY_WHOLE,
	KEY_VARIANTS,
	KEY_EACH_ARCH,
	KEY_COUNT
};

enum key_scope { ON_SOURCE = 1, ON_BINARY = 2, ON_BOTH = 3 };

enum key_type {
	AS_NAMES,
	AS_WORDS,
	AS_FLAGS,
	AS_STANDARD,
	AS_SWITCH,
	AS_SIZE,
	AS_RDC,
	AS_VARIANTS
};

struct key_name {
	const char *name;
	enum key_scope scope;
	enum key_type type;
	const char *help;
};

/* A target, or a word that a command prints. */
struct term {
	const char *name, *help;
};

struct command_name {
	const char *name, *synopsis, *summary, *description;
	const struct term *terms; /* may be NULL */
	const struct option_name *options;
	const char *example_purpose, *example; /* may be NULL */
};

/* Each array but the keys ends with a NULL name. */
extern const struct variable_name variable_names[];
extern const struct key_name key_names[KEY_COUNT];
extern const struct term target_names[];
extern const struct command_name command_names[];

/* Its row, or NULL. */
const struct variable_name *variable_named(const char *name);
/* Whether it has a row with any of the traits. */
bool variable_is(const char *name, unsigned traits);
/* The names that have all of the traits `with`, and none of those `without`. */
struct list variables_with(unsigned with, unsigned without);
/* KEY_COUNT if there is none. The name has no dot, and its case does not matter. */
enum key key_named(const char *name);

#endif
