/* What the rules that compile a source have in common. */
#ifndef KMK_RULE_COMPILE_H
#define KMK_RULE_COMPILE_H

#include "run/work.h"

/* A rule's `run` and `key`. */
enum result compile_run(struct work *work);
uint64_t compile_key(const struct job *job, uint64_t key);
/* Makes a cubin of a PTX job's product, with the job's flags. */
enum result compile_assemble_ptx(struct work *work, const char *cubin);

#endif
