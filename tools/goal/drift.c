#include "goal/drift.h"

#include "state/invocation.h"

/* One output is enough to show it, and a compile has the most to show. NULL if there is none. */
static const char *drift_text(struct plan *plan)
{
	struct plan_facts facts = {0};

	choice_pass_on(&plan->choice, &facts);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];
		struct list lines =
			job->extra ? (struct list){0} : invocation_drift(job, facts.gpus);

		if (lines.count)
			return format("%s would not be built as it was before:\n  %s",
			              job_title(job), list_join(&lines, "\n  "));
	}
	return NULL;
}

void drift_refuse_install(struct plan *plan)
{
	const struct list *goals = &plan->config.goals;
	bool installs = list_has(goals, "kernels-install") || list_has(goals, "install");
	bool builds = list_has(goals, "kernels") || list_has(goals, "all") || plan->config.always;
	const char *drift = installs && !builds ? drift_text(plan) : NULL;

	if (drift)
		notice(&plan->notices.errors,
		       "nothing is installed, since %s\n"
		       "  give the install the build's variables, as in sudo -E env \"PATH=$PATH\" "
		       "make kernels-install;\n"
		       "  or, to build anew, run make kernels kernels-install",
		       drift);
}

void drift_warn(struct plan *plan)
{
	const char *drift = plan->notices.errors.count ? NULL : drift_text(plan);

	if (drift)
		notice(&plan->notices.warnings, "with these variables, %s", drift);
}
