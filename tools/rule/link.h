/* What the rules that are made from other jobs' outputs have in common. */
#ifndef KMK_RULE_LINK_H
#define KMK_RULE_LINK_H

#include "run/work.h"

/* Checks of a binary that kmk cannot load or read as it is: under a sanitizer, or -flto. */

/* As gate_call. A sanitizer's runtime must be in the program, so such a library gets a loader. */
void instrumented_call(struct work *work, const char *function, const struct list *first,
                       struct verdict *verdict);
/*
 * The file to read the product's symbols from. Objects of -flto have none until they are linked,
 * so for an archive of those this is a trial link.
 */
const char *instrumented_symbols_file(struct work *work);

/* Where in its folder a job lists the headers that it compiled on the way, if any. */
#define STUB_DEPFILE "stub.d"

/* Runs the rule's tool. Adds to `files` what that read besides the job's parts. */
typedef enum result link_step(struct work *work, struct list *files);

/*
 * Takes the placeholders of skipped members out of the command, calls the step, and records the
 * inputs, or explains the failure.
 */
enum result link_run(struct work *work, link_step *step);
/* Gives advice for the errors in the log, and puts the sources' names there for their objects. */
void link_explain(struct work *work);
/*
 * Whether this job is skipped too: because every member was, and no check asks for anything; or
 * because any part of an optional binary was.
 */
bool link_is_empty(struct work *work);
/* A rule's `key` to go with that. */
uint64_t link_key(const struct job *job, uint64_t key);
/* The files of its shared siblings, each after those that it needs. */
struct list shared_sibling_paths(const struct binary *binary);
/* A rule's `check` and `checks_key` for a binary's .exports, .entries and .max_glibc. */
void binary_check(struct work *work, struct verdict *verdict);
uint64_t binary_checks_key(const struct job *job);

/* Linking a binary with the host compiler. */

/* The whole command. `form` has the flags that say what to make, as -shared. */
struct command host_link_command(const struct job *job, const struct list *form);
/* A rule's `run` for such a command. */
enum result host_link_run(struct work *work);

#endif
