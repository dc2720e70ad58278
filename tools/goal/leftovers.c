#include "goal/leftovers.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/host.h"
#include "compiler/search.h"
#include "config/link_options.h"
#include "graph/outputs.h"
#include "graph/siblings.h"
#include "run/slots.h"
#include "state/history.h"
#include "state/manifest.h"
#include "state/output.h"
#include "state/stale.h"

static bool is_record_name(const char *name)
{
	return strlen(name) == 16 && !name[strspn(name, "0123456789abcdef")];
}

struct list leftovers_adopt(struct plan *plan)
{
	const struct configuration *config = &plan->config;
	struct list names = folder_names(layout_path(config->state, STATE_RECORDS, NULL)),
		    orphans = {0};
	struct map claimed = {0};
	struct record record;

	for (size_t i = 0; i < plan->jobs.count; i++)
		map_mark(&claimed, plan->jobs.items[i]->id);
	for (size_t i = 0; i < names.count; i++) {
		const char *id = names.items[i];

		if (map_get(&claimed, id) || !is_record_name(id) ||
		    (record_load(config->state, id, &record) && record.owner != config->owner))
			continue;

		/* An undeclared output that no longer plans is dropped, without a word. */
		size_t errors = plan->notices.errors.count;
		struct job *job =
			record.extra ? plan_job_for(plan, path_join(config->build, record.file))
				     : NULL;
		if (!job || plan->notices.errors.count > errors || job_examine(job) != UP_TO_DATE)
			list_add(&orphans, id);
		plan->notices.errors.count = errors;
	}
	return orphans;
}

/* What reads each file, by the file's identity, since one file has many names. */
struct readers {
	struct plan *plan;
	struct map by_identity;
	struct map scanned; /* for the names of embedded files */
};

static void readers_add(struct readers *readers, const char *reader, const struct list *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		const char *path = source_locate(readers->plan->config.request, paths->items[i]);

		if (stat_cached(path)->exists && !plan_job_at(readers->plan, path_clean(path)))
			map_put(&readers->by_identity, hash_name(stat_cached(path)->identity),
			        (void *)reader);
	}
}

static void readers_add_binary(struct readers *readers, const struct binary *binary, bool searched)
{
	const struct configuration *config = &readers->plan->config;
	struct list words = binary_link_options(binary);
	struct list paths = setting_sum(&binary->declaration->layers, KEY_NEEDS);

	list_extend(&words, &config->host.ldflags);

	struct link_options options = link_options_read(&words);
	struct list folders = link_values(&words, LINK_FOLDER),
		    names = link_values(&words, LINK_LIBRARY);
	struct list libs = setting_sum(&binary->declaration->layers, KEY_LIBS);
	struct list in_flags = flags_values(&binary->flags, MEANS_LIBRARY);
	struct list library_path = request_list(config->request, "LIBRARY_PATH", ":");

	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].role != LINK_NAME)
			list_add(&paths, options.items[i].value);
	list_extend(&paths, &binary->headers);
	for (size_t i = 0; i < binary->test.arguments.count; i++) {
		const char *word = binary->test.arguments.items[i];

		list_add_all(&paths, word, strchr(word, '=') ? strchr(word, '=') + 1 : NULL, NULL);
	}
	list_extend(&libs, &in_flags);
	list_extend(&folders, &library_path);
	for (size_t i = 0; i < libs.count; i++) {
		bool is_file = strchr(libs.items[i], '/') || is_link_input(libs.items[i]);

		if (is_file)
			list_add(&paths, libs.items[i]);
		list_add(&names, library_bare_name(libs.items[i]));
	}
	/* A library that changes its form must not go on being found in the old one. */
	for (size_t i = 0; searched && i < names.count; i++) {
		const char *name = names.items[i];

		for (size_t j = 0; j < folders.count && !names_sibling(readers->plan, name); j++) {
			const char *stem =
				path_join(folders.items[j],
			                  *name == ':' ? name + 1 : concat("lib", name, NULL));

			list_add_all(&paths, stem, concat(stem, ".a", NULL),
			             concat(stem, ".so", NULL), NULL);
		}
	}
	readers_add(readers, binary->name, &paths);
}

/* A macro may hand the name to .incbin, so any string of such a file counts. */
static void add_embedded_names(const char *file, struct list *paths)
{
	const char *text = file_text(file);

	if (!text || !(strcasestr(text, "incbin") || strstr(text, "#embed")))
		return;

	struct list pieces = list_split(text, "\"\\\n");
	for (size_t i = 0; i < pieces.count; i++)
		list_add_all(paths, pieces.items[i], path_join(path_folder(file), pieces.items[i]),
		             NULL);
}

/* A stale record tells what was read before, so there the #include lines are asked. */
static void readers_add_compile(struct readers *readers, struct job *job, bool searched)
{
	struct list paths = {0};

	list_extend(&paths, &job->unit->needs);
	list_extend(&paths, &job->unit->flag_files);
	if (searched && job_runs_tools(job) && job_examine(job) != UP_TO_DATE) {
		struct list included = scan_includes(job, SCAN_PROJECT).files;

		list_extend(&paths, &included);
		for (size_t i = 0; i < included.count; i++)
			if (map_mark(&readers->scanned, included.items[i]))
				add_embedded_names(included.items[i], &paths);
	}
	for (size_t i = 0;
	     searched && job->staleness != STALE_INPUTS && i < job_record(job)->inputs.count; i++)
		list_add(&paths, job->record->inputs.items[i].path);
	readers_add(readers, job->unit->source, &paths);
}

/*
 * In a folder that is ours alone, only a file that the makefile names counts. A search must not
 * find there what it would not find in a clean build.
 */
static struct readers readers_of(struct plan *plan)
{
	struct readers readers = {.plan = plan};
	bool searched = !owner_has_folder(plan->config.build);

	readers_add(&readers, "the makefile", &plan->sources.names);
	if (searched)
		readers_add(&readers, "the makefile",
		            &request_makefiles(plan->config.request)->prerequisites);
	for (size_t i = 0; i < plan->binary_count; i++)
		readers_add_binary(&readers, plan->binaries[i], searched);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->rule->compiles && !plan->jobs.items[i]->extra)
			readers_add_compile(&readers, plan->jobs.items[i], searched);
	return readers;
}

/* Whether our pattern rules would make it again for whatever needs it. */
static bool can_be_remade(struct plan *plan, const char *path)
{
	size_t errors = plan->notices.errors.count;
	const struct job *job = plan_job_for(plan, path);

	plan->notices.errors.count = errors;
	if (!job || !job->rule->image)
		return false;

	const char *folder = path_folder(job->unit->source);
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *other = plan->jobs.items[i];

		if (other->unit && !other->extra && equal(path_folder(other->unit->source), folder))
			return true;
	}
	return one_of(folder, ". kernels");
}

struct map leftovers_in_use(struct plan *plan, const struct list *ids)
{
	struct readers readers = ids->count ? readers_of(plan) : (struct readers){0};
	struct map used = {0};
	struct record record;

	for (size_t i = 0; i < ids->count; i++) {
		if (!record_salvage(plan->config.state, ids->items[i], &record) ||
		    layout_is_private(record.file))
			continue;

		const char *path = path_join(plan->config.build, record.file);
		void *reader =
			map_get(&readers.by_identity, hash_name(stat_cached(path)->identity));
		if (stat_cached(path)->exists && reader && !can_be_remade(plan, path))
			map_put(&used, ids->items[i], reader);
	}
	return used;
}

/* Without its record, a file is the user's for good. */
static void disown(const struct configuration *config, const char *id)
{
	unlink(record_path(config->state, id));
}

void leftovers_remove(struct plan *plan, const struct list *ids)
{
	const struct configuration *config = &plan->config;
	struct map used = leftovers_in_use(plan, ids);

	for (size_t i = 0; i < ids->count; i++) {
		const char *id = ids->items[i], *reader = map_get(&used, id);
		struct record record;

		if (record_salvage(config->state, id, &record) && !layout_is_private(record.file)) {
			const char *path = path_join(config->build, record.file);
			struct claim claim = record_claim(&record, NULL);
			/* Another makefile may also have taken the name over. */
			bool changed = claim.content && owner_is_foreign(path, &claim);

			if (reader)
				warn("%s is no longer built, but %s needs it, so it stays as it is",
				     path, reader);
			else if (changed)
				warn("%s has changed since it was built, so it stays", path);
			if (reader || changed)
				disown(config, id);
		}
		output_remove(config, id);
		unlink(history_path(config->state, id));
	}
}

void leftovers_spare(struct plan *plan)
{
	struct list names = folder_names(layout_path(plan->config.state, STATE_RECORDS, NULL));
	struct map used = leftovers_in_use(plan, &names);
	struct record record;

	for (size_t i = 0; i < plan->jobs.count; i++)
		if (!plan->jobs.items[i]->extra)
			map_put(&used, plan->jobs.items[i]->id, NULL);
	for (size_t i = 0; i < names.count; i++)
		if (map_get(&used, names.items[i]) &&
		    record_load(plan->config.state, names.items[i], &record) &&
		    record.owner == plan->config.owner)
			disown(&plan->config, names.items[i]);
}

void leftovers_sweep_runs(const char *state)
{
	struct list names = folder_names(state);

	for (size_t i = 0; i < names.count; i++) {
		long pid = layout_run_process(names.items[i]);

		if (pid && kill((pid_t)pid, 0) != 0 && errno == ESRCH)
			remove_tree(path_join(state, names.items[i]));
	}
}

void leftovers_sweep_work(const struct configuration *config, bool thoroughly)
{
	const char *work = layout_path(config->state, STATE_TEMPORARY, NULL);
	struct list ids = folder_names(work);

	for (size_t i = 0; i < ids.count; i++) {
		slots_open(config->state);
		if (slots_claim(ids.items[i], false))
			remove_tree(path_join(work, ids.items[i]));
	}
	if (!thoroughly && !ids.count)
		return;
	sweep_partial_files(config->build);
	sweep_partial_files(config->state);
	for (enum state_entry entry = 0; entry < STATE_ENTRY_COUNT; entry++)
		sweep_partial_files(layout_path(config->state, entry, NULL));
}

int clean_goal(const char *build)
{
	struct configuration config = {.build = build, .state = layout_state(build)};
	struct list ids = folder_names(layout_path(config.state, STATE_RECORDS, NULL));

	remove_tree(layout_path(config.state, STATE_KEPT, NULL));
	for (size_t i = 0; i < ids.count; i++)
		output_remove(&config, ids.items[i]);
	side_files_remove(&config);
	sweep_partial_files(build);
	remove_tree(config.state);
	if (file_exists(config.state))
		die("cannot remove %s: %s; check its owner and mode", config.state,
		    strerror(errno));
	if (!path_below(working_folder(), path_real(build)) &&
	    !equal(working_folder(), path_real(build)))
		rmdir(build);
	return 0;
}
