/* The variables that hold for the whole build. */
#ifndef KMK_CONFIG_CONFIGURATION_H
#define KMK_CONFIG_CONFIGURATION_H

#include <stdint.h>

#include "base/message.h"
#include "config/flags.h"
#include "config/layout.h"
#include "config/only.h"
#include "config/request.h"

enum missing_nvcc { MISSING_IS_ERROR, MISSING_SKIPS, MISSING_FETCHES };

/* Bits. */
enum binding_language { BIND_C = 1, BIND_RUST = 2, BIND_PYTHON = 4 };

/* The source code to write beside the images. */
struct generate_options {
	bool embed_c, embed_rust;
	unsigned bindings; /* of enum binding_language */
};

/* For the results of nvcc's steps. */
struct store_options {
	const char *folder;
	uint64_t size;
};

struct test_options {
	bool wanted; /* a goal asks for the tests */
	struct list runner, filter;
	long timeout; /* for each test, in seconds; 0 for none */
};

/* Make's usual variables. The first two hold CPPFLAGS too. */
struct host_options {
	struct list cflags, cxxflags, ldflags;
};

struct configuration {
	struct request *request; /* that all this was read from */
	const char *build;       /* the output folder, as rules spell it */
	const char *state;       /* our own files: BUILD/.kmk */
	/* A hash of the makefile's name. Makefiles that share a folder prune only their own. */
	uint64_t owner;
	struct list goals;
	int verbose;
	bool always; /* make -B */
	bool debug, strict, split, share_ptx;
	struct generate_options generate;
	bool for_wheel; /* kernels-wheel is a goal, so binaries get the run paths of a wheel */
	bool skip;      /* KERNELS_SKIP: placeholders, whatever the machine has */
	enum missing_nvcc missing_nvcc;
	uint64_t memory; /* 0 if not given */
	struct list launcher;
	bool steps; /* nvcc's steps may be run one by one */
	struct store_options store;
	struct only only;
	struct test_options tests;
	struct flags first_flags; /* before those of a library or source */
	struct flags last_flags;  /* after them */
	const char *ccbin, *target_folder;
	struct list step_files; /* that nvcc's steps read because a variable names them */
	struct host_options host;
	struct list environment;  /* for every compiler, as process_run takes it */
	uint64_t environment_key; /* a hash of the variables that compilers read */
};

/* Reads them from the request. What is wrong goes to the notices. */
void configuration_load(struct request *request, struct configuration *config,
                        struct notices *notices);
/* The KERNELS_ names that may be set. */
struct list known_variables(void);
/* The goal of this run that asks for skipped sources to be tried again, or NULL. */
const char *goal_that_retries(const struct request *request);
/* Whether standard output is for a goal's result. Its reader would see progress only at the end. */
bool goal_prints_result(const struct request *request);
/* The higher-ranking of KERNELS_ARCH and ARCH, and the like; NULL if both are blank. */
const struct variable *long_or_short(const struct variable *long_name,
                                     const struct variable *short_name);
/* A list that counts only in a makefile or on the command line, so sub-makes share nothing. */
struct list declared_words(const struct request *request, const char *name,
                           struct notices *notices);
/* The seconds in a variable that limits a test. What is wrong goes to `errors`. */
long parse_timeout(const char *variable, const char *value, struct list *errors);
/* Whether a rule can name the path. A space can, behind a backslash, except in a list of words. */
bool make_can_hold(const char *path, bool with_spaces);

#endif
