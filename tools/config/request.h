/*
 * What Make knew at the include. kernels.mk writes it to a file, `kmk make plan` appends what it
 * found, and each recipe of that run reads it back. After the heading, every entry starts a line
 * with "@kmk@ NAME ORIGIN ", and its value runs to the next entry. Entries whose names start with a
 * dot are not variables: they are the fields of make_facts and plan_facts.
 */
#ifndef KMK_CONFIG_REQUEST_H
#define KMK_CONFIG_REQUEST_H

#include <stdint.h>

#include "base/text.h"
#include "config/makefiles.h"
#include "cuda/toolkit.h"

/* In rising order of precedence. */
enum origin { FROM_MAKEFILE, FROM_ENVIRONMENT, FROM_COMMAND_LINE, FROM_OVERRIDE };

struct variable {
	const char *name, *value;
	enum origin origin;
};

/* What kernels.mk says of this run of Make. A blank text is NULL. */
struct make_facts {
	const char *build, *debug, *makefile, *shell;
	const char *names;    /* of all its variables, for spelling advice */
	struct list assigned; /* the names that the command line assigns */
	uint64_t restarts;    /* how often Make has started over, after remaking a makefile */
	struct list goals, flags, makefiles;
	struct list inputs;         /* the names of the outside variables that it passed on */
	struct list file_variables; /* those of ours that may be set for single outputs */
	/*
	 * Only for `kmk make late`: the variables whose text is not what it was at the include,
	 * those of them that one of ours refers to, and those that are set for the present target.
	 */
	struct list changed, referred, for_target;
};

/* What planning found out for the recipes, which cannot see the whole build. */
struct plan_facts {
	uint64_t jobs, stale, announced, compiles; /* the last two count stale jobs */
	uint64_t memory;                           /* bytes that were free at the start */
	uint64_t tidy;             /* 1 if there is pruning or a manifest to see to */
	uint64_t globbed;          /* see sources_key */
	const char *summary;       /* the closing line, if nothing is stale */
	const char *gpus, *no_gpu; /* the probe's answer, and why it found none */
	const char *python;        /* the answer of PYTHON, if it was asked */
	struct list errors, warnings, notes;
	struct list missing; /* sources that a host's rule has yet to make */
	struct list orphans; /* records of outputs that are no longer declared */
};

struct request {
	const char *path;
	struct variable **variables;
	size_t count;
	struct map by_name;          /* the one with the highest precedence */
	struct variables values;     /* the same, for the layers that know no request */
	struct makefiles *makefiles; /* see request_makefiles */
	struct make_facts make;
	struct plan_facts planned;
};

/* Works in place. NULL if the text is not a request of this version. */
struct request *request_parse(char *text);
/* Dies if it cannot. */
struct request *request_load(const char *path);
/* The entries that request_parse reads back as these facts. */
char *request_entries(const struct plan_facts *facts);
/* Appends entries to the request's file. Dies if it cannot. */
void request_extend(const struct request *request, const char *entries);
/* In a child of Make: adds the environment's values that a makefile's assignments hid. */
void request_complete(struct request *request);
/* Gives the variable another value, or with NULL none. */
void request_replace(struct request *request, const char *name, struct variable *variable);
/* The makefiles' text, which is read on first use. */
struct makefiles *request_makefiles(struct request *request);

/* The arguments are NAME=VALUE, NAME, or @FILE with more of them. The file is removed. */
struct list exports_take(int argc, char **argv);
/* Sets and unsets them in this process. */
void exports_apply(const struct list *exports);

/* The entry of that name with the highest precedence, or NULL. */
const struct variable *request_variable(const struct request *request, const char *name);
/* Its value, or NULL if it is unset or blank. */
const char *request_value(const struct request *request, const char *name);
/* Its value, split at any of the separators. */
struct list request_list(const struct request *request, const char *name, const char *separators);
/* Whether Make was given one of these single-letter options. */
bool request_has_option(const struct request *request, const char *letters);

#endif
