/*
 * What one output was made from. STATE/records/HASH is a sealed file (base/sealed.h), where HASH
 * is that of the output's name. It is written after the output; without it the output is stale.
 */
#ifndef KMK_STATE_RECORD_H
#define KMK_STATE_RECORD_H

#include <stdint.h>

#include "base/list.h"
#include "base/stamp.h"
#include "state/owner.h"

enum status { STATUS_NONE, STATUS_BUILT, STATUS_SKIPPED, STATUS_FAILED };

/* Hashes of all that decides an output, besides its input files. Apart, to tell what changed. */
enum { BY_COMMAND, BY_ARCHS, BY_TOOLCHAIN, BY_ENVIRONMENT, BY_MEMBERS, BY_CHECKS, BY_COUNT };

struct record {
	const char *file; /* the output, relative to the build folder */
	uint64_t owner;   /* see struct configuration */
	enum status status;
	bool extra;      /* asked for by name, without being declared */
	bool held;       /* failed a check; the product waits in STATE/kept for a new limit */
	bool retry;      /* skipped, for a cause that cannot be watched */
	bool incomplete; /* its release watched fewer kinds of input */
	bool touched; /* not stored: a file has new metadata and the same content, so saving would
	                 help */
	uint64_t keys[BY_COUNT];
	uint64_t partial;    /* the key of the KERNELS_ONLY that left kernels out of it, or 0 */
	struct list matched; /* the words of KERNELS_ONLY that named a kernel in its compile */

	uint64_t provenance; /* see provenance_hash; 0 if the output would be the same anywhere */
	struct list dated;   /* the sources whose size and time its line table holds */

	struct stamp output;
	uint64_t size;
	const char *sha256;
	const char *archs;    /* that the output holds, space-separated */
	const char *reason;   /* for a skip or a failure */
	struct list warnings; /* to repeat on every build */
	const char *flaw;     /* the one of them that KERNELS_STRICT makes an error, or NULL */

	uint64_t started, duration; /* of the last compile, in milliseconds */
	uint64_t peak;              /* its memory, in bytes */

	struct stamped inputs; /* the project's files, and paths that must stay absent */
	const char *system;    /* the name of a set of system files, shared among records */
	struct list for_link;  /* those inputs that the link reads again, for an object of -flto */
	struct stamped byproducts; /* see state/output.h */
};

const char *status_name(enum status status);
char *record_path(const char *state, const char *id);
/* False, with STATUS_NONE, if it is missing, damaged or of another version. */
bool record_load(const char *state, const char *id, struct record *record);
bool record_parse(char *lines, struct record *record);
bool record_save(const char *state, const struct record *record);
/* Reads what is left of a record, whole or damaged. False if it no longer names its output. */
bool record_salvage(const char *state, const char *id, struct record *record);
/* The evidence that the file under the record's name, in that build folder, is ours. */
struct claim record_claim(const struct record *record, const char *build);

/* Stores a set in STATE/system, and returns its name; NULL if it cannot. */
const char *system_set_save(const char *state, const struct stamped *files);
/* NULL if it is missing or damaged. */
struct stamped *system_set_load(const char *state, const char *name);
/* Why the set's files are no longer as stamped, or NULL. Each set is checked once. */
const char *system_set_change(const char *state, const char *name);
/* Stores the new metadata of files that those checks found touched but unchanged. */
void system_sets_refresh(const char *state);
void system_sets_forget(void);
/* "PATH changed", "PATH appeared" or "PATH is gone". */
char *describe_change(const struct stamped_file *file);

#endif
