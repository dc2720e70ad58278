/* `kmk make ...`: what kernels.mk and its recipes call. None of it is for users to type. */
#ifndef KMK_GOAL_GOAL_H
#define KMK_GOAL_GOAL_H

#include "build/plan.h"

int make_command(int argc, char **argv);

/* Prints the rules for the loaded request. */
int rules_print(void);
int why_goal(struct plan *plan);
int doctor_goal(struct plan *plan);
int help_goal(void);
int clean_goal(const char *build);

/*
 * Records that no declared job claims. Those of undeclared outputs join the plan; the names of the
 * rest of this makefile's are returned.
 */
struct list leftovers_adopt(struct plan *plan);
void leftovers_remove(const struct build_options *options, const struct list *ids);
/* Removes what runs that were killed left behind. */
void leftovers_sweep_runs(const char *state);
void leftovers_sweep_work(const struct build_options *options, bool thoroughly);

/* "kernels: 3 built, 1 up to date, ...", from examined jobs. Sets *failed to their number. */
char *summary_text(const struct plan *plan, size_t built, size_t *failed);
/* Warns of outputs that this machine's GPUs or driver cannot load. */
void summary_check_loading(struct plan *plan);

#endif
