#include "state/byproducts.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "compiler/command.h"

/* Not .gcda: the program writes those, and they are the user's measurements. */
#define BYPRODUCT_EXTENSIONS ".gcno .dwo .su .ci .json .opt.yaml"

void byproducts_record(const struct job *job, int64_t began, struct record *record)
{
	struct list extensions = list_split(BYPRODUCT_EXTENSIONS, " ");
	const char *stem = path_join(path_folder(job->path), path_stem(job->path));

	if (!job_writes_byproducts(job))
		return;
	/* nvcc's time trace has the whole name of the draft before its own extension. */
	const char *trace = concat(job_draft(job), ".json", NULL),
		   *named = concat(job->path, ".json", NULL);
	if (file_exists(trace) && owner_replace(named, &(struct claim){.declared = true}, trace))
		stamped_add(&record->byproducts, named, stamp_take(named));
	for (size_t i = 0; i < extensions.count; i++) {
		const char *path = concat(stem, extensions.items[i], NULL);

		sight_again(path);
		if (sight(path)->exists && sight(path)->changed >= began)
			stamped_add(&record->byproducts, path, stamp_take(path));
	}

	/* With no path of its own, -fprofile-use reads the counts that lie there. */
	struct command command = job->rule->command(job);
	struct list words = command_words(&command, WORDS_ALL);
	const char *counts = concat(stem, ".gcda", NULL), *text = list_join(&words, " ");
	if (strstr(text, "-fprofile-use") || strstr(text, "-fbranch-probabilities"))
		stamped_add(&record->inputs, counts, stamp_take(counts));
}

void byproducts_remove(const struct record *record)
{
	for (size_t i = 0; i < record->byproducts.count; i++) {
		const struct stamped_file *file = &record->byproducts.items[i];

		owner_remove(file->path, &(struct claim){.content = file->stamp.content});
	}
}

void byproducts_drop_draft(const struct job *job)
{
	const char *draft = job_draft(job);

	if (!job_writes_byproducts(job))
		return;
	sight_again(draft);
	owner_remove(draft, &(struct claim){.content = stamp_take(draft).content});
}
