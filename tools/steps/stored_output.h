/*
 * Whole outputs in the store, each with the stamps of all that it was made from. Going back to
 * another branch, arch or flag finds them, and runs no compiler at all.
 */
#ifndef KMK_STEPS_STORED_OUTPUT_H
#define KMK_STEPS_STORED_OUTPUT_H

#include "run/work.h"
#include "state/store.h"

/* The job's store. Under make -B it has only what this run of Make put there. */
struct store job_store(const struct job *job);
/* How every key starts: with this very program, the compilers, and what they take from outside. */
struct digest toolchain_digest(const struct work *work);
/* For the key of a result that holds the names of the folders that it was made in. */
struct digest folders_digest(const struct job *job);

/* Keeps a list of files in the store. The second reads it back, and is false if one has changed. */
struct digest stored_files_keep(const struct store *store, const struct stamped *files);
bool stored_files_hold(const struct store *store, struct digest list, struct stamped *files);

/* The same for a record's `dated`, which holds while the sizes and times do. */
struct digest stored_dates_keep(const struct store *store, const struct list *dated);
bool stored_dates_hold(const struct store *store, struct digest list, struct list *dated);

/* The key of the job's outputs, whatever its headers hold. Take it before the compile. */
struct digest stored_output_key(const struct work *work);
/* Keeps the product and the log, with the record's inputs. */
void stored_output_keep(const struct work *work, struct digest key);
/* Writes the product that today's files gave before, and fills in the log and the record. */
bool stored_output_restore(struct work *work, struct digest key);

#endif
