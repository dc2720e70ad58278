/* BUILD/kernels.json, which lists the outputs. */
#ifndef KMK_STATE_MANIFEST_H
#define KMK_STATE_MANIFEST_H

#include "config/configuration.h"
#include "graph/plan.h"

/*
 * Files in the build folder that describe a build rather than being part of it. Each has a note in
 * the state folder, which shows it to be ours. Names are relative to the build folder.
 */

/* The manifest is known by its first words, even with no note. */
#define MANIFEST_NAME "kernels.json"
#define MANIFEST_START "{\"schema\": 1, \"toolkit\": {\"version\": "

/* `key` stands for what the text was made from. False if a file of the user's has that name. */
bool side_file_store(const struct configuration *config, const char *name, const char *text,
                     uint64_t key);
/* As side_file_store, but dies if it cannot. */
void side_file_write(const struct configuration *config, const char *name, const char *text);
/* Whether it was stored with that key, and is still as it was. */
bool side_file_has_key(const struct configuration *config, const char *name, uint64_t key);
/* Whether a file of the user's has that name, and what to tell the user then. */
bool side_file_is_foreign(const struct configuration *config, const char *name);
const char *side_file_obstacle(const struct configuration *config, const char *name);

/* All that have a note. */
struct list side_file_names(const struct configuration *config);
/* Both leave a file that is no longer ours. */
void side_file_remove(const struct configuration *config, const char *name);
void side_files_remove(const struct configuration *config);

enum manifest_form { MANIFEST_IN_BUILD, MANIFEST_INSTALLED, MANIFEST_IN_WHEEL };

/* What the manifest lists, sorted by path. Each job's record is loaded. */
struct jobs manifest_jobs(const struct plan *plan);
char *manifest_text(const struct plan *plan, const struct jobs *jobs, enum manifest_form form);
/*
 * Whether the file says what the records say. A user's own file of that name also counts, since
 * nothing can be done about it, and the plan gains a warning.
 */
bool manifest_is_current(struct plan *plan);
void manifest_write(const struct plan *plan);

#endif
