/*
 * The files of a source distribution: those that git tracks, and outside git those that the
 * makefiles lead to. No toolkit is asked, so every machine gives the same list.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/process.h"
#include "compiler/lookups.h"
#include "graph/planner.h"
#include "ship/goals.h"
#include "ship/make_text.h"

#define SOURCE_EXTENSIONS ".cu .cuh .c .cc .cpp .h .hh .hpp .inc .inl"
#define SYSTEM_FOLDERS "/usr /opt /nix /usr/include /usr/lib /usr/lib64 /usr/local /usr/share"

/* Paths are relative to the project's folder. */
struct sdist {
	const struct plan *plan;
	const char *outputs;  /* the absolute folder whose files are all generated */
	struct list tracked;  /* empty outside git */
	struct list unlisted; /* tracked links to folders that git says nothing of */
	struct list hollow;   /* submodules that are not checked out */
	struct list needed;
	struct list targets; /* of the .needs settings */
	bool has_generator;  /* one of those is no source or header, and may write any */
	struct map seen;
	struct buffer makefiles; /* their text */
};

static bool has_ancestor_with(const char *folder, const char *name, const char *last)
{
	for (; !equal(folder, last); folder = path_folder(folder))
		if (file_exists(path_join(folder, name)))
			return true;
	return false;
}

static bool is_within_any(const char *path, const struct list *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (path_within(path, folders->items[i]))
			return true;
	return false;
}

/* The names, each ended by a NUL. A hook's variables would lead git back to the first repository.
 */
static struct buffer git_files(const char *folder)
{
	struct list argv = {0}, unset = list_split("GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE", " ");
	struct outcome outcome = {0};

	list_add_all(&argv, "/bin/sh", "-c", "git -C \"$0\" ls-files -z 2>/dev/null", folder, NULL);
	if ((has_ancestor_with(folder, ".git", "/") || file_exists("/.git")) &&
	    !process_run(&argv, &unset, &outcome))
		die("an sdist holds what git tracks, and `git ls-files` fails in %s; %s", folder,
		    outcome.status == 127 ? "install git" : "run it there to see why");
	return outcome.output;
}

/* Follows submodules and links. `open` has the real folders on the way, which end a cycle. */
static void sdist_list_tracked(struct sdist *sdist, const char *folder, struct list *open)
{
	const char *real = path_real(folder);
	struct buffer names = git_files(real);

	if (!names.size && open->count)
		list_add(&sdist->unlisted, folder);
	list_add(open, real);
	for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
		const char *path = path_join(folder, names.data + at), *target = path_real(path);
		bool is_link = !equal(target, path_join(real, names.data + at));
		bool cycles = is_link && path_within(path_real(path_folder(path)), target);

		if (!file_exists(path) || (is_link && path_within(target, sdist->outputs)))
			continue;
		if (!is_folder(path))
			list_add(&sdist->tracked, path);
		else if (!is_link && !folder_names(path).count)
			list_add(&sdist->hollow, path);
		else if (cycles || list_has(open, target))
			list_add(&sdist->unlisted, path);
		else
			sdist_list_tracked(sdist, path, open);
	}
	open->count--;
}

/* As in .venv, wherever that is. */
static bool is_installed(const char *path)
{
	const char *last = *path == '/' ? "/" : ".";

	return strstr(path, "/site-packages/") ||
	       has_ancestor_with(path_folder(path), "pyvenv.cfg", last) ||
	       has_ancestor_with(path_folder(path), "conda-meta", last);
}

/*
 * An absolute path outside the project is the machine's own if the folder in which it parts from
 * the project's path is the system's, or was spelled out. Otherwise it was worked out from where
 * the project lies, as by $(abspath ../common).
 */
static bool sdist_is_of_machine(struct sdist *sdist, const char *path)
{
	const char *branch = path, *text = buffer_text(&sdist->makefiles);

	while (!path_within(working_folder(), path_folder(branch)))
		branch = path_folder(branch);
	if (one_of(branch, SYSTEM_FOLDERS) || is_installed(path) || strstr(text, branch))
		return true;
	for (char **pair = environ; *pair; pair++) {
		const char *name = copy_span(*pair, strcspn(*pair, "="));

		if (strstr(*pair, branch) &&
		    (strstr(text, name) || request_variable(sdist->plan->config.request, name)) &&
		    !one_of(name, "PATH PYTHONPATH"))
			return true;
	}
	return false;
}

static void sdist_check_submodules(const struct sdist *sdist, const char *path)
{
	const char *below = path_below(path_fold(path_absolute(path)), working_folder());

	if (below && is_within_any(below, &sdist->hollow))
		die("the build looks for %s in a submodule that is not checked out; run git "
		    "submodule update --init --recursive",
		    below);
}

/* `declared` is false for what may as well be a target or a flag, unless there is such a file. */
static void sdist_need(struct sdist *sdist, const char *path, bool declared)
{
	const char *whole = path_fold(path_absolute(path));
	const char *below = path_below(whole, working_folder());

	if ((!declared && !file_exists(path)) || is_folder(path) || !map_mark(&sdist->seen, path) ||
	    path_below(whole, sdist->outputs) || plan_job_at(sdist->plan, path))
		return;
	if (below ? is_installed(below) : *path == '/' && sdist_is_of_machine(sdist, whole))
		return;
	/* A link becomes a folder in the sdist, so link/../x.h would then be another file. */
	if (!below || starts_with(path_fold(path), "../") ||
	    (file_exists(path) && !equal(path_real(path), path_real(below))))
		die("%s is outside the project, so an sdist cannot hold it; move it in, or reach "
		    "it through a symbolic link in the project%s",
		    below ? path : path_fold(path),
		    *path == '/' ? "\n  if users install it themselves, take its folder from a "
		                   "variable that is set in the environment"
		                 : "");
	sdist_check_submodules(sdist, path);
	list_add(&sdist->needed, below);
}

static void sdist_need_all(struct sdist *sdist, const struct list *paths, bool declared)
{
	for (size_t i = 0; i < paths->count; i++)
		sdist_need(sdist, source_locate(sdist->plan->config.request, paths->items[i]),
		           declared);
}

/* What follows that directive on each of the file's lines that has it. */
static void add_directives(struct list *rests, const char *path, const char *directive)
{
	char *code = copy_text(code_of(path));

	for (const char *line; (line = next_line(&code));) {
		const char *hash = after_prefix(line + strspn(line, BLANKS), "#");
		const char *rest =
			hash ? after_prefix(hash + strspn(hash, BLANKS), directive) : NULL;

		if (rest)
			list_add(rests, trimmed(rest));
	}
}

/* The names, in their quotes or brackets, that the file's `#include MACRO` lines may stand for. */
static struct list macro_includes(const char *path, const struct list *definitions)
{
	struct list written = {0}, macros = {0}, names = {0};

	add_directives(&written, path, "include");
	for (size_t i = 0; i < written.count; i++)
		if (!strchr("\"<", *written.items[i]))
			list_add_new(&macros, written.items[i]);
	for (size_t i = 0; i < macros.count; i++) {
		for (size_t j = 0; j < definitions->count; j++) {
			const char *rest = after_prefix(definitions->items[j], macros.items[i]);
			const char *value = rest && strspn(rest, "= \t") ? trimmed(rest + 1) : "";

			if (*value)
				list_add_new(strchr("\"<", *value) ? &names : &macros, value);
		}
	}
	return names;
}

static struct list macro_headers(const struct job *job, const struct list *files)
{
	struct search search = search_of(job);
	struct list definitions = flags_values(&job->unit->flags, MEANS_DEFINE), paths = {0};

	for (size_t i = 0; i < files->count; i++)
		add_directives(&definitions, files->items[i], "define");
	for (size_t i = 0; i < files->count; i++) {
		struct list names = macro_includes(files->items[i], &definitions);

		for (size_t j = 0; j < names.count; j++) {
			const char *name = names.items[j];
			struct include include = {copy_span(name + 1, strcspn(name + 1, "\">")),
			                          .quoted = *name == '"'};
			struct list tried = search_candidates(&search, files->items[i], &include);

			for (size_t k = 0; k < tried.count; k++)
				if (file_exists(tried.items[k]) && !is_folder(tried.items[k]))
					list_add_new(&paths, tried.items[k]);
		}
	}
	return paths;
}

static void sdist_need_probed(struct sdist *sdist, const struct job *job, const struct list *files)
{
	struct search search = search_of(job);
	struct list tried = probes_of(job, &search, files, ASK_NEVER).own, found = {0};

	for (size_t i = 0; i < tried.count; i++)
		if (file_exists(tried.items[i]) && !search_is_system(&search, tried.items[i]))
			list_add(&found, tried.items[i]);
	sdist_need_all(sdist, &found, true);
}

/* Every branch of an #if counts, since another arch may take it. */
static void sdist_need_source(struct sdist *sdist, const struct job *job)
{
	struct list roots = {0};

	sdist_need(sdist, job->unit->path, true);
	if (job->rule->compiles && job->rule->command)
		list_add(&roots, job->unit->path);
	for (size_t i = 0; i < roots.count; i++) {
		struct unit unit = *job->unit;
		struct job header = *job;

		unit.path = roots.items[i];
		header.unit = &unit;

		struct include_scan scan = scan_includes(&header, SCAN_PROJECT);
		struct list named =
			scan.computed ? macro_headers(job, &scan.files) : (struct list){0};
		sdist_need_all(sdist, &scan.files, true);
		sdist_need_probed(sdist, job, &scan.files);
		for (size_t j = 0; j < scan.wanted.count; j++)
			sdist_check_submodules(sdist, scan.wanted.items[j]);
		for (size_t j = 0; j < named.count; j++)
			list_add_new(&roots, named.items[j]);
		if (scan.computed && !named.count && !sdist->tracked.count)
			warn("%s includes a header that a macro names; list that in MANIFEST.in",
			     unit.path);
	}
	list_extend(&sdist->targets, &job->unit->needs);
	sdist_need_all(sdist, &job->unit->flags.option_files, false);
	sdist_need_all(sdist, &job->unit->flag_files, false);
}

static void sdist_need_binary(struct sdist *sdist, const struct binary *binary)
{
	struct list words = setting_sum(&binary->declaration->layers, KEY_LIBS);

	for (size_t i = 0; i < binary->own_members.count; i++)
		sdist_need_source(sdist, binary->own_members.items[i]);
	list_extend(&words, &binary->link.ldflags);
	words = list_split(list_join(&words, ","), ",=@");
	for (size_t i = 0; i < words.count; i++)
		if (*path_extension(words.items[i]))
			sdist_need(sdist, words.items[i], false);
	sdist_need_all(sdist, &binary->headers, true);
}

static void sdist_need_makefile(struct sdist *sdist, const char *path)
{
	const char *tools = path_join(path_folder(path), "tools");
	struct list files = {0};

	if (equal(path_base(path), "kernels.mk")) {
		if (!file_exists(path_join(tools, "bootstrap.sh")))
			return;
		list_add(&files, path_join(tools, "bootstrap.sh"));
		glob_expand(path_join(tools, "**/*.[ch]"), NULL, &files, NULL);
		glob_expand(path_join(tools, "assets/*.*"), NULL, &files, NULL);
	}
	list_add(&files, path);
	sdist_need_all(sdist, &files, true);
}

/* Only Make knows its rules, and which makefiles it could do without. */
static char *make_says(const struct request *request, const char *option, const struct list *goals)
{
	struct list argv = {0}, environment = list_split("LC_ALL=C", " ");
	struct outcome outcome;

	list_add_all(&argv, getenv("MAKE") ? getenv("MAKE") : "make", "-qk", option, "-f",
	             request->make.makefile, NULL);
	list_extend(&argv, goals);
	process_run(&argv, &environment, &outcome);
	if (outcome.status == 127)
		die("cannot run %s; put GNU Make on PATH, or name it in MAKE", argv.items[0]);
	return buffer_text(&outcome.output);
}

/* One that is -included may be private, and so is one that only such a makefile names. */
static void sdist_need_makefiles(struct sdist *sdist)
{
	struct list all = makefiles_read(sdist->plan->config.request),
		    goals = list_split("kernels-help", " "), kept = {0};
	char *said = make_says(sdist->plan->config.request, "--debug=v", &goals);
	struct buffer private = {0};
	struct map optional = {0};

	for (const char *line, *name; (line = next_line(&said));)
		if ((name = after_prefix(line, "Reading makefile '")) &&
		    strstr(name, "(don't care)"))
			map_mark(&optional,
			         path_clean(copy_span(name, (size_t)(strstr(name, "' (") - name))));
	for (size_t i = 0; i < all.count; i++) {
		const char *path = all.items[i], *text = file_text(path);
		bool is_private = map_get(&optional, path_clean(path)) ||
		                  (strstr(buffer_text(&private), path_base(path)) &&
		                   !strstr(buffer_text(&sdist->makefiles), path_base(path)));

		if (!is_private)
			list_add(&kept, path);
		if (text && !equal(path_base(path), "kernels.mk"))
			buffer_add(is_private ? &private : &sdist->makefiles, text);
	}
	/* A private makefile is where the machine's own folders are often spelled out. */
	buffer_add(&sdist->makefiles, buffer_text(&private));
	for (size_t i = 0; i < kept.count; i++)
		sdist_need_makefile(sdist, kept.items[i]);
}

/* Those among the files that a rule of the project makes, under either spelling. */
static struct map generated_among(const struct request *request, const struct list *files)
{
	struct list goals = {0};
	struct map generated = {0};
	const char *target = "";

	for (size_t i = 0; i < files->count; i++) {
		if (make_can_hold(files->items[i], true))
			list_add(&goals, files->items[i]);
		if (make_can_hold(path_absolute(files->items[i]), true))
			list_add(&goals, path_absolute(files->items[i]));
	}

	char *said = goals.count ? make_says(request, "-p", &goals) : NULL;
	for (const char *line; said && (line = next_line(&said));) {
		if (!strchr("#\t", *line))
			target = copy_span(line, strcspn(line, ":"));
		else if (starts_with(line, "#  recipe to execute (from") &&
		         !strstr(line, "kernels.mk', "))
			map_mark(&generated, path_fold(path_absolute(target)));
	}
	return generated;
}

static void sdist_need_targets(struct sdist *sdist)
{
	struct list others = {0};

	list_sort(&sdist->targets);
	for (size_t i = 0; i < sdist->targets.count; i++)
		if (!one_of(path_extension(sdist->targets.items[i]), SOURCE_EXTENSIONS))
			list_add(&others, sdist->targets.items[i]);
	sdist->has_generator = generated_among(sdist->plan->config.request, &others).count;
	sdist_need_all(sdist, &sdist->targets, false);
}

static bool git_ignores(const char *path)
{
	struct list argv = {0};

	list_add_all(&argv, "git", "check-ignore", "-q", "--", path, NULL);
	return process_run(&argv, NULL, &(struct outcome){0});
}

/* Completes the list of files. Returns those that MANIFEST.in must leave in it, or else add. */
static struct list sdist_choose(struct sdist *sdist)
{
	struct list unsure = {0}, needed = {0};
	struct map tracked = {0};
	bool in_git = sdist->tracked.count;

	for (size_t i = 0; i < sdist->tracked.count; i++)
		map_mark(&tracked, sdist->tracked.items[i]);
	list_sort(&sdist->needed);
	for (size_t i = 0; i < sdist->needed.count; i++) {
		const char *path = sdist->needed.items[i];

		if (file_exists(path) && (!in_git || is_within_any(path, &sdist->unlisted)) &&
		    map_mark(&tracked, path))
			list_add(&sdist->tracked, path);
		list_add(map_get(&tracked, path) ? &needed : &unsure, path);
	}

	struct map generated = generated_among(sdist->plan->config.request, &unsure);
	for (size_t i = 0; i < unsure.count; i++) {
		const char *path = unsure.items[i];

		if (map_get(&generated, path_absolute(path)))
			continue;
		if (sdist->has_generator && (!file_exists(path) || git_ignores(path)))
			warn("the sdist lacks %s, which a target in .needs is taken to write",
			     path);
		else if (file_exists(path))
			list_add(&needed, path);
		else
			die("%s does not exist, and no rule makes it; correct the list that names "
			    "it",
			    path);
	}
	return needed;
}

int sdist_goal(struct plan *plan)
{
	plan = plan_without_toolkit(plan->config.request, plan->rules);
	/* A glob that waits for a generator will be filled when the sdist is built. */
	if (plan->notices.errors.count == plan->sources.awaited.count)
		plan->notices.errors.count = 0;
	for (size_t i = 0; i < plan->notices.errors.count; i++)
		complain("%s", plan->notices.errors.items[i]);
	if (plan->notices.errors.count)
		return EXIT_BAD_INPUT;

	const char *build = path_fold(path_absolute(plan->config.build));
	/* Among the sources, only the state folder is surely ours. */
	struct sdist sdist = {plan, .outputs = path_within(working_folder(), build)
	                                               ? layout_state(build)
	                                               : build};
	struct list settings =
		list_split("pyproject.toml setup.py setup.cfg kernels_bindings.json", " ");

	sdist_list_tracked(&sdist, ".", &(struct list){0});
	sdist_need_makefiles(&sdist);
	sdist_need_all(&sdist, &settings, false);
	for (size_t i = 0; i < plan->jobs.count; i++)
		if (plan->jobs.items[i]->unit)
			sdist_need_source(&sdist, plan->jobs.items[i]);
	for (size_t i = 0; i < plan->binary_count; i++)
		sdist_need_binary(&sdist, plan->binaries[i]);
	sdist_need_targets(&sdist);
	for (size_t i = 0; i < sdist.hollow.count; i++)
		warn("the submodule %s is not checked out, so the sdist lacks it",
		     sdist.hollow.items[i]);

	struct json answer = answer_begin();
	json_bool(&answer, "in_git", sdist.tracked.count);

	struct list needed = sdist_choose(&sdist);
	json_texts(&answer, "needed", &needed);
	json_texts(&answer, "sources", &sdist.tracked);
	return answer_print(&answer);
}
