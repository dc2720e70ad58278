/*
 * Outputs of earlier builds, kept in the store with the stamps of all that they were made from.
 * Going back to an earlier arch or flag finds them, and runs no program at all.
 */
#ifndef KMK_STEPS_STORED_OUTPUT_H
#define KMK_STEPS_STORED_OUTPUT_H

#include "graph/job.h"
#include "state/record.h"
#include "state/store.h"

/* The job's store. Under make -B it has only what this run of Make put there. */
struct store earlier_store(const struct job *job);
/* How every key starts: with the compilers, and the variables that they read. */
struct digest earlier_toolchain(const struct job *job);
/* For the key of a result that holds the names of the folders that it was made in. */
struct digest earlier_place(const struct job *job);

/* Keeps a list of files in the store. The second reads it back, and is false if one has changed. */
struct digest earlier_keep_files(const struct store *store, const struct stamped *files);
bool earlier_files_hold(const struct store *store, struct digest list, struct stamped *files);

/* Keeps a product under the record's keys and inputs. `placed` is as for earlier_place. */
void earlier_keep(const struct job *job, const struct record *record, const char *product,
                  const struct buffer *log, bool placed);
/* Writes the product that the record's keys and today's files gave before, and fills in the rest.
 */
bool earlier_restore(const struct job *job, struct record *record, const char *product,
                     struct buffer *log);

#endif
