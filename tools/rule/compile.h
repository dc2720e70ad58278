/* What the rules that compile a source have in common. */
#ifndef KMK_RULE_COMPILE_H
#define KMK_RULE_COMPILE_H

#include "graph/job.h"
#include "graph/rule.h"
#include "run/work.h"

/* A rule's `run` and `key`. */
enum result compile_run(struct work *work);
uint64_t compile_key(const struct job *job, uint64_t key);
/* Makes a cubin of a PTX job's product, with the job's flags. */
enum result compile_assemble_ptx(struct work *work, const char *cubin);

/* Telling when two binaries want the same compile. */

/* A rule's `identity` for a job that compiles an object. */
uint64_t compile_identity(const struct job *job);

/* What a source's settings ask of its output: the kernels in .entries, and the budgets. */

/* A rule's `check` and `checks_key`. */
void unit_check(struct work *work, struct verdict *verdict);
uint64_t unit_checks_key(const struct job *job);
/* As unit_check, with the budget measured on another file that was made from the product. */
void unit_check_as(struct work *work, const char *measured, struct verdict *verdict);

/* Cubins and fatbins whose source is a .ptx file: the forms that those two rules have for one. */

extern const struct rule assembled_cubin_rule, assembled_fatbin_rule;

#endif
