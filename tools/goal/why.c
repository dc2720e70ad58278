#include "goal/catalog.h"

#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/words.h"
#include "compiler/command.h"
#include "goal/leftovers.h"
#include "state/history.h"
#include "state/invocation.h"
#include "state/stale.h"

static void why_row(const char *subject, const char *reason)
{
	struct buffer line = {0};

	buffer_printf(&line, "%s: ", subject);
	buffer_add_printable(&line, reason);
	puts(line.data);
}

static const char *why_subject(const struct job *job)
{
	if (job->listed || job->rule->binary || job->rule->archive)
		return job->path;
	return job->unit ? format("%s in %s", unit_title(job->unit), job->binary->name)
	                 : format("the device link of %s", job->name);
}

int why_goal(struct plan *plan)
{
	struct list orphans = leftovers_adopt(plan);
	size_t count = orphans.count;

	jobs_examine(&plan->jobs);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];
		bool stale = job->staleness != UP_TO_DATE;
		const char *note =
			job->rule->compiles ? journal_load(plan->config.state, job->id).note : NULL;

		if ((!stale && (!note || equal(note, NOTE_RESTORED))) || job->extra || job->dormant)
			continue;
		count += stale;
		why_row(why_subject(job), stale ? invocation_why(job)
		                                : format("up to date (last compile: %s)", note));
	}

	struct map used = leftovers_in_use(plan, &orphans);
	for (size_t i = 0; i < orphans.count; i++) {
		struct record record;

		if (record_salvage(plan->config.state, orphans.items[i], &record) &&
		    !layout_is_private(record.file))
			why_row(path_join(plan->config.build, record.file),
			        map_get(&used, orphans.items[i])
			                ? "it is no longer declared, and would stay as an input"
			                : "it is no longer declared, and would be removed");
	}
	if (!count)
		puts("kernels: nothing would be rebuilt");
	return 0;
}

const char *command_preview(const struct job *job)
{
	if (!job->config->verbose || !request_has_option(job->config->request, "n") ||
	    !job_runs_tools(job))
		return "";

	struct command command = job->rule->command(job);
	struct list words = command_words(&command, WORDS_ALL);
	struct buffer text = {0};

	for (const char *c = words_join(&words); *c; c++) {
		/* kernels.mk would take a <NL> in a flag for a line break. */
		const char *escape = *c == '$'   ? "$$"
		                     : *c == '(' ? "$(kmk-open)"
		                     : *c == ')' ? "$(kmk-close)"
		                     : *c == '<' ? "<$(kmk-empty)"
		                                 : NULL;

		buffer_add_bytes(&text, escape ? escape : c, escape ? strlen(escape) : 1);
	}
	return concat("$(info ", text.data, ")", NULL);
}
