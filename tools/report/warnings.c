#include "report/report.h"

#include "base/table.h"
#include "state/history.h"
#include "state/output.h"
#include "state/stale.h"

int warnings_goal(struct plan *plan)
{
	struct buffer out = {0};
	struct map shown = {0};
	size_t warned = 0, current = 0, stale = 0;

	jobs_examine(&plan->jobs);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (job->rule->alias)
			continue;
		if (job->staleness != UP_TO_DATE) {
			stale++;
			continue;
		}
		const char *said = journal_load(plan->config.state, job->id).diagnostics;
		struct list own = job_warnings(job);
		bool spoke = *trimmed(said);

		current++;
		warned += spoke || own.count;
		/* A source's outputs mostly have the same warnings. */
		if (spoke && map_mark(&shown, said))
			buffer_printf(&out, "%s%s", said, ends_with(said, "\n") ? "" : "\n");
		for (size_t k = 0; k < own.count; k++)
			buffer_printf(&out, "kernels.mk: warning: %s\n", own.items[k]);
	}
	buffer_printf(&out, "kernels: %zu of %zu current output%s %s warnings", warned, current,
	              current == 1 ? "" : "s", warned == 1 ? "has" : "have");
	if (stale)
		buffer_printf(&out, "; %zu more must be built first", stale);
	buffer_add(&out, "\n");
	print_buffer(&out);
	return 0;
}
