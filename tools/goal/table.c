#include "goal/table.h"

#include "goal/goal.h"

const struct goal goal_table[] = {
	{"why", AFTER_PLANNING, why_goal, "what would be rebuilt, and the reason for each"},
	{"doctor", AFTER_NOTHING, doctor_goal, "toolkit, compiler, driver, GPUs and archs"},
	{NULL, AFTER_NOTHING, NULL, NULL},
};

source_writer *const embedding_writer = NULL;
