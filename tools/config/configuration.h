/* The variables that hold for the whole build. */
#ifndef KMK_CONFIG_CONFIGURATION_H
#define KMK_CONFIG_CONFIGURATION_H

#include <stdint.h>

#include "config/flags.h"
#include "config/layout.h"
#include "config/notices.h"
#include "config/only.h"
#include "config/request.h"

enum missing_nvcc { MISSING_IS_ERROR, MISSING_SKIPS, MISSING_FETCHES };

/* Bits. */
enum binding_language { BIND_C = 1, BIND_RUST = 2, BIND_PYTHON = 4 };

struct configuration {
	const char *build; /* the output folder, as rules spell it */
	const char *state; /* our own files: BUILD/.kmk */
	/* A hash of the makefile's name. Makefiles that share a folder prune only their own. */
	uint64_t owner;
	struct list goals;
	int verbose;
	bool always; /* make -B */
	bool debug, strict, split, share_ptx, embed_c, embed_rust;
	unsigned bindings; /* of enum binding_language */
	bool for_wheel;    /* kernels-wheel is a goal, so binaries get the run paths of a wheel */
	bool skip;         /* KERNELS_SKIP: placeholders, whatever the machine has */
	enum missing_nvcc missing_nvcc;
	uint64_t memory; /* 0 if not given */
	struct list launcher;
	bool steps;        /* nvcc's steps may be run one by one */
	const char *store; /* the folder for their results */
	uint64_t store_size;
	struct only only;
	bool testing; /* a goal asks for the tests */
	struct list runner, test_filter;
	long timeout;             /* for each test, in seconds; 0 for none */
	struct flags first_flags; /* before those of a library or source */
	struct flags last_flags;  /* after them */
	const char *ccbin, *target_folder;
	struct list step_files; /* that nvcc's steps read because a variable names them */
	struct list cflags, cxxflags, ldflags; /* the first two hold CPPFLAGS too */
	struct list environment;               /* for every compiler, as process_run takes it */
	uint64_t environment_key;              /* a hash of the variables that compilers read */
};

/* Reads them from the loaded request. What is wrong goes to the notices. */
void configuration_load(struct configuration *config, struct notices *notices);
/* The KERNELS_ names that may be set. */
struct list known_variables(void);
/* The goal of this run that asks for skipped sources to be tried again, or NULL. */
const char *goal_that_retries(void);
/* Whether standard output is for a goal's result. Its reader would see progress only at the end. */
bool goal_prints_result(void);
/* The higher-ranking of KERNELS_ARCH and ARCH, and the like; NULL if both are blank. */
const struct variable *long_or_short(const struct variable *long_name,
                                     const struct variable *short_name);
/* A list that counts only in a makefile or on the command line, so sub-makes share nothing. */
struct list declared_words(const char *name, struct notices *notices);
/* The seconds in a variable that limits a test. What is wrong goes to `errors`. */
long parse_timeout(const char *variable, const char *value, struct list *errors);
/* Whether a rule can name the path. A space can, behind a backslash, except in a list of words. */
bool make_can_hold(const char *path, bool with_spaces);

#endif
