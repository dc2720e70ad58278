/*
 * kernels-cargo. Cargo reruns a build script when a path that it named is missing, or is newer
 * than the script's last start, and it looks through a folder to any depth. So nothing that a
 * build writes may be named, nor any folder above it.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/table.h"
#include "base/words.h"
#include "compiler/host.h"
#include "config/link_options.h"
#include "ship/goals.h"
#include "ship/make_text.h"
#include "ship/usage.h"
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

static void cargo_find_written(struct cargo *cargo)
{
	const char *build = path_resolved(cargo->plan->config.build), *out = getenv("OUT_DIR");
	const char *here = path_resolved("."), *start = out && *out ? path_resolved(out) : build;

	list_add_all(&cargo->written, build, start, NULL);
	if (file_exists("Cargo.toml"))
		list_add(&cargo->written, path_resolved("target"));
	/* `cargo package` builds a copy of the crate inside the target folder. */
	for (const char *at = start; !path_within(here, at); at = path_folder(at))
		if (file_exists(path_join(at, "CACHEDIR.TAG")) ||
		    file_exists(path_join(at, ".rustc_info.json")))
			list_add(&cargo->written, at);
}

static bool cargo_is_written(const struct cargo *cargo, const char *path)
{
	for (size_t i = 0; i < cargo->written.count; i++)
		if (path_within(path, cargo->written.items[i]) &&
		    !path_within(working_folder(), cargo->written.items[i]))
			return true;
	return false;
}

/* A missing path is watched through its nearest folder. Returns that, if it cannot be watched. */
static const char *cargo_watch(struct cargo *cargo, const char *path)
{
	for (path = path_clean(path_absolute(path)); !file_exists(path);)
		path = path_folder(path);

	const char *real = path_resolved(path);
	if (cargo_is_written(cargo, real))
		return NULL;
	for (size_t i = 0; i < cargo->written.count; i++)
		if (path_within(cargo->written.items[i], real))
			return real;
	/* Not the real path, so that cargo sees where a link leads by then. */
	list_add(&cargo->watched,
	         equal(path_resolved(path_fold(path)), real) ? path_fold(path) : path);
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

/*
 * Cargo sees the time of a symbolic link only as it looks through a folder, and the new target may
 * be an old file. Outside the project, a link to a folder may lead to a whole disk, and is left.
 */
static void cargo_watch_links(struct cargo *cargo, const char *path)
{
	char target[PATH_MAX];
	bool in_project = *path != '/' || path_below(path, working_folder());

	for (const char *at = path; (at == path || in_project) && !one_of(at, ". /") &&
	                            !equal(at, working_folder()) && map_mark(&cargo->seen, at);
	     at = path_folder(at)) {
		ssize_t size = readlink(at, target, sizeof(target));

		if (size < 0 || cargo_is_written(cargo, path_resolved(path_folder(at))))
			continue;
		if (cargo_watch(cargo, is_folder(at) ? at : path_folder(at))) {
			/* A path that is missing counts as changed. */
			list_add(&cargo->watched,
			         path_absolute(path_join(cargo->plan->config.state, "always")));
			notice(&cargo->warnings,
			       "cargo cannot watch the link %s, as builds write below its folder, "
			       "so "
			       "every build runs Make; move it to a folder of sources",
			       path_fold(at));
		}
		cargo_watch_links(cargo, path_clean(path_join(path_folder(at),
		                                              copy_span(target, (size_t)size))));
	}
}

static void cargo_watch_input(struct cargo *cargo, const char *path)
{
	if (!map_get(&cargo->seen, path))
		cargo_watch(cargo, path);
	cargo_watch_links(cargo, path);
}

/* A system folder is too large to look through on every build for a file that might appear. */
static void cargo_watch_stamped(struct cargo *cargo, const struct stamped *files)
{
	for (size_t i = 0; files && i < files->count; i++) {
		const char *path = files->items[i].path;

		if (*path != '/' || path_below(path, working_folder()))
			cargo_watch_input(cargo, path);
		else if (files->items[i].stamp.content != CONTENT_ABSENT &&
		         map_mark(&cargo->seen, path))
			cargo_watch(cargo, path);
	}
}

static void cargo_watch_job(struct cargo *cargo, struct job *job)
{
	const struct record *record = job_record(job);
	struct list warnings = job_warnings(job);

	list_extend(&cargo->warnings, &warnings);
	for (size_t i = 0; i < record->inputs.count; i++)
		cargo_watch_input(cargo, record->inputs.items[i].path);
	if (record->system && map_mark(&cargo->seen, record->system))
		cargo_watch_stamped(cargo, system_set_load(job->config->state, record->system));
	/* Planning reads these, and a record has only their effect on the command. */
	for (size_t i = 0; job->unit && i < job->unit->flags.option_files.count; i++)
		cargo_watch_input(cargo, job->unit->flags.option_files.items[i]);
}

static void cargo_add_paths(struct cargo *cargo)
{
	const struct plan *plan = cargo->plan;

	for (size_t i = 0; i < cargo->makefiles.count; i++)
		cargo_watch_input(cargo, cargo->makefiles.items[i]);
	cargo_watch_stamped(cargo, &plan->toolkit.programs);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (!plan->jobs.items[i]->extra && !plan->jobs.items[i]->dormant)
			cargo_watch_job(cargo, plan->jobs.items[i]);
	for (size_t i = 0; i < plan->sources.names.count; i++)
		cargo_watch_input(cargo, source_locate(cargo->plan->config.request,
		                                       plan->sources.names.items[i]));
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
	struct list inputs = cargo->plan->config.request->make.inputs;
	bool named = !toolkit->problem && toolkit->origin &&
	             one_of(toolkit->origin, "NVCC CUDACXX CUDA_HOME CUDA_PATH CUDA_ROOT");

	list_extend(&names, &known);
	list_add_all(&names, "CXX", "CC_SHELL_ESCAPED_FLAGS", "CC_KNOWN_WRAPPER_CUSTOM", NULL);
	for (size_t i = 0; i < inputs.count; i++)
		if (!one_of(inputs.items[i], named ? "V HOME PATH" : "V HOME"))
			list_add(&names, inputs.items[i]);
	list_sort(&names);
	cargo_say_each(cargo, "rerun-if-env-changed", &names);
}

/* rustc links a library where it is named last, and refuses a repeat of one with +verbatim. */
static void rust_link_put_last(struct list *libraries, const char *library)
{
	struct list others = {0};

	for (size_t i = 0; i < libraries->count; i++)
		if (!equal(libraries->items[i], library))
			list_add(&others, libraries->items[i]);
	list_add(&others, library);
	*libraries = others;
}

/* The value of rustc's -l for the linker's. */
static const char *rust_link_library(const struct usage *usage, const char *flag, bool whole)
{
	/* Before Rust 1.74, an archive cannot be both bundled and whole. */
	const char *kind = whole ? "static:+whole-archive,-bundle" : "static";

	for (size_t i = 0; i < usage->library_count; i++)
		if (usage->libraries[i].job->rule->archive && equal(flag, usage->libraries[i].flag))
			return concat(kind, "=", usage->libraries[i].job->name, NULL);
	if (whole)
		return starts_with(flag, "-l:") ? concat(kind, ",+verbatim=", flag + 3, NULL)
		                                : concat(kind, "=", flag + 2, NULL);
	/* With "dylib" the linker searches, and takes an archive if that is all it finds. */
	return starts_with(flag, "-l:") ? concat("dylib:+verbatim=", flag + 3, NULL)
	                                : concat("dylib=", flag + 2, NULL);
}

void rust_link_add(struct rust_link *link, const struct usage *usage)
{
	struct list flags = usage_link_flags(usage);
	bool whole = false;

	for (size_t i = 0; i < flags.count; i++) {
		const char *flag = flags.items[i];

		if (one_of(flag, WHOLE_ARCHIVE_ON " " WHOLE_ARCHIVE_OFF))
			whole = equal(flag, WHOLE_ARCHIVE_ON);
		else if (starts_with(flag, "-L"))
			list_add_new(&link->folders, concat("native=", flag + 2, NULL));
		else if (starts_with(flag, "-l"))
			rust_link_put_last(&link->libraries, rust_link_library(usage, flag, whole));
		else
			list_add(&link->arguments, flag);
	}
}

/* rustc does this link, so no record has the files that it reads. */
static void cargo_watch_linked(struct cargo *cargo, const struct usage *usage)
{
	const struct toolkit *toolkit = &cargo->plan->toolkit;
	struct list folders = link_values(&usage->link_flags, LINK_FOLDER);
	struct list names = link_values(&usage->link_flags, LINK_LIBRARY);
	struct list inputs = link_values(&usage->link_flags, LINK_INPUT);
	struct list defaults =
		library_default_folders(toolkit, &cargo->plan->config.request->values);
	struct found_library found;

	for (size_t i = 0; i < names.count; i++)
		if (library_find_in(toolkit, &folders, names.items[i], &found))
			list_add(&inputs, found.path);
		else if (library_find_in(toolkit, &defaults, names.items[i], &found))
			cargo_watch(cargo, found.path);
	for (size_t i = 0; i < inputs.count; i++)
		if (path_below(inputs.items[i], working_folder()))
			cargo_watch_input(cargo, inputs.items[i]);
		else
			cargo_watch(cargo, inputs.items[i]);
}

/* If the crate has a `links` key, its dependents get the last two as DEP_NAME_INCLUDE and so on. */
static void cargo_add_libraries(struct cargo *cargo)
{
	struct rust_link link = {0};
	struct list folders = {0}, flags = {0};

	for (size_t i = 0; i < cargo->plan->binary_count; i++) {
		const struct binary *library = cargo->plan->binaries[i];
		/* An archive is better, since a run path does not reach dependent crates. */
		struct job *job =
			library->jobs.archive ? library->jobs.archive : library->jobs.shared;

		if (!job_is_usable(job))
			continue;

		struct usage usage = usage_of(cargo->plan, job, NULL);
		struct list more = usage_compile_flags(&usage);
		rust_link_add(&link, &usage);
		cargo_watch_linked(cargo, &usage);
		list_extend(&flags, &more);
		for (size_t j = 0; j < usage.include_dirs.count; j++)
			list_add_new(&folders, usage.include_dirs.items[j]);
	}
	cargo_say_each(cargo, "rustc-link-search", &link.folders);
	cargo_say_each(cargo, "rustc-link-lib", &link.libraries);
	cargo_say_each(cargo, "rustc-link-arg", &link.arguments);
	if (folders.count)
		cargo_say(cargo, "include", list_join(&folders, ":"));
	if (flags.count)
		cargo_say(cargo, "cflags", words_join(&flags));
}

/*
 * The crate names a file in which each call of one build script leaves its outputs' stamps. Returns
 * whether this is the first.
 */
static bool cargo_check_other_calls(const struct plan *plan)
{
	const char *path = getenv("KMK_CARGO_CALLS"), *build = path_resolved(plan->config.build);
	char *rest = path ? file_text(path) : NULL;
	struct stamped outputs = {0};
	struct map names = {0};
	struct buffer text = {0};
	bool renewed, first = !rest;

	for (const char *line; rest && (line = next_line(&rest));)
		stamped_parse(&outputs, line + strlen("output "));
	for (size_t i = 0; i < outputs.count; i++)
		map_put(&names, path_base(outputs.items[i].path), (void *)outputs.items[i].path);

	const struct stamped_file *lost = stamped_changed(&outputs, &renewed);
	if (lost)
		die("%s, which an earlier call in build.rs made, was replaced or removed; give "
		    "this "
		    "call a folder of its own, with .arg(\"BUILD_DIR=$(OUT_DIR)/other\")",
		    lost->path);
	for (size_t i = 0; path && i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];
		const char *output = path_join(build, job->file),
			   *twin = map_get(&names, job->file);

		if (job->rule->library && twin && !equal(twin, output))
			die("an earlier call in build.rs made a %s too, and rustc would link only "
			    "one; "
			    "rename the library",
			    job->file);
		if (job->listed)
			stamped_add(&outputs, output, stamp_take(output));
	}
	stamped_print(&text, "output", &outputs);
	if (path && !file_replace(path, buffer_text(&text), text.size))
		die("cannot write %s: %s; check the free space", path, strerror(errno));
	return first;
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
	struct cargo cargo = {.plan = plan, .makefiles = makefiles_read(plan->config.request)};

	if (cargo_check_other_calls(plan))
		cargo_say(&cargo, "rustc-env",
		          concat("KERNELS_DIR=", path_resolved(plan->config.build), NULL));
	cargo_find_written(&cargo);
	cargo_add_libraries(&cargo);
	cargo_add_paths(&cargo);
	cargo_add_variables(&cargo);
	cargo_add_warnings(&cargo, &plan->notices.warnings);
	cargo_add_warnings(&cargo, &plan->notices.notes);
	cargo_add_warnings(&cargo, &cargo.warnings);
	print_buffer(&cargo.out);
	return 0;
}
