#include "report/line_info.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/words.h"
#include "compiler/nvcc.h"
#include "config/layout.h"
#include "run/work.h"
#include "state/record.h"

/* The output is not enough: a comment moves lines, and leaves the code as it was. */
static uint64_t lined_key(const struct record *record)
{
	uint64_t key = hash_bytes(record->output.content, record->keys, sizeof(record->keys));

	for (size_t i = 0; i < record->inputs.count; i++)
		key = hash_number(key, record->inputs.items[i].stamp.content);
	return hash_text(key, record->system ? record->system : "");
}

static void lined_remove_older(const char *folder, const char *stem)
{
	struct list names = folder_names(folder);

	for (size_t i = 0; i < names.count; i++)
		if (starts_with(names.items[i], stem))
			unlink(path_join(folder, names.items[i]));
}

static bool lined_compile(const struct job *job, struct arch arch, const char *path)
{
	struct command command = job->rule->command(job);
	struct list argv = command_words(&command, WORDS_OF_COMPILER),
		    source = command_words(&command, WORD_SOURCE);
	const char *draft = format("%s.%d", path, (int)getpid());
	struct outcome outcome;

	nvcc_add_arch(&argv, arch, arch, false);
	list_add_all(&argv, "-lineinfo", arch.real ? "-cubin" : "-ptx", "-o", draft, NULL);
	list_extend(&argv, &source);
	note("compiling %s for %s with -lineinfo", unit_title(job->unit),
	     arch_name(arch.real ? "sm_" : "compute_", arch));
	if (job->config->verbose)
		note("%s", words_join(&argv));
	if (process_run(&argv, &job->config->environment, &outcome) && rename(draft, path) == 0)
		return true;
	unlink(draft);
	if (process_interrupted())
		_exit(128 + process_interrupted());
	const char *error = first_error(buffer_text(&outcome.output));
	warn("%s has no source lines, since that failed: %s", job->unit->source,
	     error ? error : "see the command with V=1");
	return false;
}

const struct input *lined_copy(const struct job *compile, struct arch arch)
{
	static struct map known;
	const char *folder = layout_path(compile->config->state, PLACE_LINED, NULL);
	const char *stem =
		format("%s.%s.", compile->id, arch_name(arch.real ? "sm_" : "compute_", arch));
	const char *path =
		path_join(folder, concat(stem, hash_name(lined_key(compile->record)), NULL));
	struct input *copy = map_get(&known, path);

	if (copy)
		return copy->count ? copy : NULL;
	map_put(&known, path, copy = allocate(sizeof(*copy)));
	/* A source that is PTX already has all the lines that it will ever have. */
	if (ends_with(compile->unit->path, ".ptx"))
		return arch.real || input_load(compile->unit->path, copy) ? NULL : copy;
	if (!input_load(path, copy))
		return copy;
	lined_remove_older(folder, stem);
	if (!make_folders(folder) || !lined_compile(compile, arch, path) || input_load(path, copy))
		copy->count = 0;
	return copy->count ? copy : NULL;
}
