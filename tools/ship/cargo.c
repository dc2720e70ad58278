/*
 * kernels-cargo. Cargo reruns a build script when a path that it named is missing, or is newer
 * than the script's last start, and it looks through a folder to any depth. So nothing that a
 * build writes may be named, nor any folder above it.
 */
#include "ship/cargo.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/table.h"
#include "cuda/target.h"
#include "ship/consumer.h"
#include "ship/make_text.h"
#include "ship/rust_link.h"
#include "state/output.h"
#include "state/stale.h"

struct cargo {
	struct plan *plan;
	struct list written; /* folders that builds write in */
	struct list makefiles, watched, warnings;
	struct map seen;
	struct buffer out;
};

static void cargo_say(struct cargo *cargo, const char *key, const char *value)
{
	if (strchr(value, '\n'))
		die("cargo cannot be told of a path with a line break, as in %s; rename it", value);
	buffer_printf(&cargo->out, "cargo:%s=%s\n", key, value);
}

static void cargo_say_each(struct cargo *cargo, const char *key, const struct list *values)
{
	for (size_t i = 0; i < values->count; i++)
		cargo_say(cargo, key, values->items[i]);
}

static bool cargo_within(const char *path, const char *folder)
{
	return equal(path, folder) || path_below(path, folder);
}

static void cargo_find_written(struct cargo *cargo)
{
	const char *build = consumer_path(cargo->plan->config.build), *out = getenv("OUT_DIR");
	const char *here = consumer_path("."), *start = out && *out ? consumer_path(out) : build;

	list_add_all(&cargo->written, build, start, NULL);
	if (file_exists("Cargo.toml"))
		list_add(&cargo->written, consumer_path("target"));
	/* `cargo package` builds a copy of the crate inside the target folder. */
	for (const char *at = start; !cargo_within(here, at); at = path_folder(at))
		if (file_exists(path_join(at, "CACHEDIR.TAG")) ||
		    file_exists(path_join(at, ".rustc_info.json")))
			list_add(&cargo->written, at);
}

static bool cargo_is_written(const struct cargo *cargo, const char *path)
{
	for (size_t i = 0; i < cargo->written.count; i++)
		if (cargo_within(path, cargo->written.items[i]) &&
		    !cargo_within(working_folder(), cargo->written.items[i]))
			return true;
	return false;
}

/* A missing path is watched through its nearest folder. Returns that, if it cannot be watched. */
static const char *cargo_watch(struct cargo *cargo, const char *path)
{
	for (path = path_clean(path_absolute(path)); !file_exists(path);)
		path = path_folder(path);

	const char *real = consumer_path(path);
	if (cargo_is_written(cargo, real))
		return NULL;
	for (size_t i = 0; i < cargo->written.count; i++)
		if (cargo_within(cargo->written.items[i], real))
			return real;
	/* Not the real path: cargo also notices a link that was pointed elsewhere. */
	list_add(&cargo->watched,
	         equal(consumer_path(path_fold(path)), real) ? path_fold(path) : path);
	return NULL;
}

static void cargo_watch_for_sources(struct cargo *cargo, const char *path)
{
	const char *folder = cargo_watch(cargo, path);

	if (folder)
		notice(&cargo->warnings,
		       "cargo will not notice a new source directly in %s, as builds write below "
		       "that folder; keep the sources in a folder of their own",
		       folder);
}

static void cargo_watch_stamped(struct cargo *cargo, const struct stamped *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (map_mark(&cargo->seen, files->items[i].path))
			cargo_watch(cargo, files->items[i].path);
}

static void cargo_watch_job(struct cargo *cargo, struct job *job)
{
	cargo_watch_stamped(cargo, &job_record(job)->inputs);

	struct list warnings = job_warnings(job);
	list_extend(&cargo->warnings, &warnings);
	for (size_t i = 0; job->unit && i < job->unit->flags.option_files.count; i++)
		cargo_watch(cargo, job->unit->flags.option_files.items[i]);
	for (size_t i = 0; !job->unit && job->binary && i < job->binary->lib_count; i++) {
		const struct found_library *found = &job->binary->libs[i];

		if (found->folder)
			cargo_watch(cargo, path_join(found->folder, found->file));
	}
}

static void cargo_add_paths(struct cargo *cargo)
{
	const struct plan *plan = cargo->plan;

	cargo_find_written(cargo);
	for (size_t i = 0; i < cargo->makefiles.count; i++)
		cargo_watch(cargo, cargo->makefiles.items[i]);
	for (size_t i = 0; i < plan->toolkit.programs.count; i++)
		if (file_exists(plan->toolkit.programs.items[i].path))
			cargo_watch(cargo, plan->toolkit.programs.items[i].path);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (!plan->jobs.items[i]->extra && !plan->jobs.items[i]->dormant)
			cargo_watch_job(cargo, plan->jobs.items[i]);
	for (size_t i = 0; i < plan->sources.names.count; i++)
		cargo_watch(cargo, source_locate(plan->sources.names.items[i]));
	for (size_t i = 0; i < plan->sources.searched.count; i++)
		cargo_watch_for_sources(cargo, plan->sources.searched.items[i]);
	for (size_t i = 0; i < plan->absent.count; i++) {
		const struct job *job = plan->absent.items[i];

		cargo_watch_for_sources(cargo, job->unit->source);
		notice(&cargo->warnings, "skipped %s: %s", job->name, job->skip);
	}
	list_sort(&cargo->watched);
	cargo_say_each(cargo, "rerun-if-changed", &cargo->watched);
}

/* An editor's PATH differs from a terminal's, so it counts only where it may choose the nvcc. */
static void cargo_add_variables(struct cargo *cargo)
{
	const struct toolkit *toolkit = &cargo->plan->toolkit;
	struct list names = makefile_variables(&cargo->makefiles), known = known_variables();
	struct list inputs = request.make.inputs;
	bool named = !toolkit->problem && toolkit->origin &&
	             one_of(toolkit->origin, "NVCC CUDACXX CUDA_HOME CUDA_PATH CUDA_ROOT");

	struct list compilers = target_cargo_variables();

	list_extend(&names, &known);
	list_extend(&names, &compilers);
	for (size_t i = 0; i < inputs.count; i++)
		if (!one_of(inputs.items[i], named ? "V HOME PATH" : "V HOME"))
			list_add(&names, inputs.items[i]);
	list_sort(&names);
	cargo_say_each(cargo, "rerun-if-env-changed", &names);
}

static void cargo_add_libraries(struct cargo *cargo)
{
	struct rust_link link = {0};

	for (size_t i = 0; i < cargo->plan->binary_count; i++) {
		const struct binary *library = cargo->plan->binaries[i];
		/* An archive is better, since a run path does not reach dependent crates. */
		struct job *job = library->archive ? library->archive : library->shared;

		if (consumer_can_use(job))
			rust_link_add(&link, cargo->plan, job);
	}
	cargo_say_each(cargo, "rustc-link-search", &link.folders);
	cargo_say_each(cargo, "rustc-link-lib", &link.libraries);
	cargo_say_each(cargo, "rustc-link-arg", &link.arguments);
}

static void cargo_add_warnings(struct cargo *cargo, const struct list *warnings)
{
	for (size_t i = 0; i < warnings->count; i++) {
		struct list lines = list_split(warnings->items[i], "\n");

		for (size_t j = 0; j < lines.count; j++) {
			struct buffer line = {0};

			buffer_add_printable(&line, lines.items[j]);
			cargo_say(cargo, "warning", line.data);
		}
	}
}

int cargo_goal(struct plan *plan)
{
	struct cargo cargo = {.plan = plan, .makefiles = makefiles_read()};

	cargo_add_paths(&cargo);
	cargo_add_variables(&cargo);
	cargo_add_libraries(&cargo);
	cargo_say(&cargo, "rustc-env",
	          concat("KERNELS_DIR=", consumer_path(plan->config.build), NULL));
	cargo_add_warnings(&cargo, &plan->notices.warnings);
	cargo_add_warnings(&cargo, &plan->notices.notes);
	cargo_add_warnings(&cargo, &cargo.warnings);
	print_buffer(&cargo.out);
	return 0;
}
