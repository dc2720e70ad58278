#include "ship/compdb.h"

#include "base/json.h"
#include "base/path.h"
#include "compiler/command.h"
#include "compiler/reach.h"
#include "compiler/search.h"
#include "run/progress.h"
#include "ship/clang_cuda.h"
#include "state/manifest.h"

#define COMPDB_NAME "compile_commands.json"

struct compdb {
	struct buffer json;
	struct map listed;
	struct list cuda_base;
};

/* An editor is seldom started from the shell that has the variable. */
static void add_folders_of(struct list *argv, const char *variable, const char *flag)
{
	struct list folders = request_list(variable, ":");

	for (size_t i = 0; i < folders.count; i++)
		list_add_all(argv, flag, folders.items[i], NULL);
}

/* Lists a file, unless it is listed, with the flags that the job compiles with. */
static void compdb_add(struct compdb *compdb, const struct job *job, const char *path)
{
	const char *file = path_fold(path_absolute(path));

	if (!map_mark(&compdb->listed, file))
		return;

	struct command command = job->rule->by_host ? job->rule->command(job) : (struct command){0};
	struct list argv = job->rule->by_host ? command_words(&command, WORDS_OF_COMPILER)
	                                      : clang_cuda_command(&compdb->cuda_base, job);
	add_folders_of(&argv, "CPATH", "-I");
	add_folders_of(&argv,
	               job->unit->language == LANGUAGE_C ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH",
	               "-isystem");
	if (!equal(path, job->unit->path))
		list_add(&argv, "-Wno-pragma-once-outside-header");
	list_add_all(&argv, "-c", path, NULL);
	buffer_add(&compdb->json, compdb->listed.count > 1 ? ",\n" : "\n");
	buffer_add(&compdb->json, "  {\"directory\": ");
	json_add_string(&compdb->json, working_folder());
	buffer_add(&compdb->json, ", \"file\": ");
	json_add_string(&compdb->json, file);
	buffer_add(&compdb->json, ", \"arguments\": ");
	json_add_list(&compdb->json, &argv);
	buffer_add(&compdb->json, "}");
}

/* Left to itself, clangd borrows flags from a file with a similar name, and drops the language. */
static void compdb_add_headers(struct compdb *compdb, const struct jobs *jobs, bool by_host)
{
	for (size_t i = 0; i < jobs->count; i++) {
		if (jobs->items[i]->rule->by_host != by_host)
			continue;

		struct reach reach = reach_of(jobs->items[i], REACH_PROJECT);
		for (size_t j = 0; j < reach.files.count; j++) {
			const char *path = reach.files.items[j];

			if (*path != '/' || path_below(path, working_folder()))
				compdb_add(compdb, jobs->items[i], path);
		}
	}
}

int compdb_goal(struct plan *plan)
{
	if (plan->toolkit.problem)
		die("%s needs the toolkit's headers: %s", COMPDB_NAME, plan->toolkit.problem);

	struct compdb compdb = {.cuda_base = clang_cuda_base(plan)};
	struct jobs listed = {0};

	buffer_add(&compdb.json, "[");
	for (size_t i = 0; i < plan->jobs.count; i++) {
		struct job *job = plan->jobs.items[i];
		size_t before = compdb.listed.count;

		if (job->rule->compiles && !job->extra && !ends_with(job->unit->path, ".ptx"))
			compdb_add(&compdb, job, job->unit->path);
		if (compdb.listed.count > before)
			jobs_add(&listed, job);
	}
	/* A header that both kinds of source include may hold device code. */
	compdb_add_headers(&compdb, &listed, false);
	compdb_add_headers(&compdb, &listed, true);
	buffer_add(&compdb.json, "\n]\n");
	side_file_write(&plan->config, COMPDB_NAME, compdb.json.data);
	progress_say("kernels: wrote %s", path_join(plan->config.build, COMPDB_NAME));
	return 0;
}
