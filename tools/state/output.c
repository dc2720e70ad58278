#include "state/output.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "state/byproducts.h"

char *log_path(const char *state, const char *id)
{
	return layout_path(state, PLACE_LOGS, concat(id, ".log", NULL));
}

static void output_remove_file(const struct configuration *config, const struct record *record)
{
	const char *path = path_join(config->build, record->file);
	struct claim claim = record_claim(record, config->build);

	byproducts_remove(record);
	/* Objects in the state folder are ours by their place. */
	if (layout_is_private(record->file))
		unlink(path);
	else if (!owner_remove(path, &claim) && errno == EEXIST && claim.content)
		warn("%s has changed since it was built, so it stays", path);
	owner_remove_folders(config->build, record->file);
}

void output_remove(const struct configuration *config, const char *id)
{
	const char *kept = layout_path(config->state, PLACE_KEPT, NULL);
	struct list names = folder_names(kept);
	struct record record;

	if (record_salvage(config->state, id, &record))
		output_remove_file(config, &record);
	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], id))
			unlink(path_join(kept, names.items[i]));
	unlink(log_path(config->state, id));
	unlink(layout_path(config->state, PLACE_JOURNALS, id));
	unlink(layout_path(config->state, PLACE_INVOCATIONS, id));
	unlink(record_path(config->state, id));
}

struct claim job_claim(const struct job *job)
{
	struct record record;

	record_salvage(job->config->state, job->id, &record);
	return record_claim(&record, job->config->build);
}

struct list job_warnings(const struct job *job)
{
	const struct record *record = job->record;
	struct list warnings = {0};

	if (job->rule->alias || job->toolkit->problem)
		return warnings;
	if (record->status == STATUS_SKIPPED &&
	    (job->rule->compiles || !layout_is_private(job->file)))
		list_add(&warnings,
		         format("skipped %s: %s%s", job_title(job), record->reason,
		                job->skip || !job->rule->compiles
		                        ? ""
		                        : concat("\n  the whole log is in ",
		                                 log_path(job->config->state, job->id), NULL)));
	for (size_t i = 0; i < record->warnings.count; i++)
		list_add(&warnings, format("%s: %s", job_title(job), record->warnings.items[i]));
	return warnings;
}
