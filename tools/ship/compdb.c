/* kernels-compdb. clangd cannot read nvcc's flags, so .cu files get clang's for the same code. */
#include "ship/compdb.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "compiler/flag_words.h"
#include "compiler/host.h"
#include "run/progress.h"
#include "ship/consumer.h"
#include "ship/manifest.h"

#define COMPDB_NAME "compile_commands.json"

/* clang includes these two: CUDA 13 has dropped one, and the other comes with cuRAND. */
static const char *compdb_stand_ins(const struct plan *plan)
{
	struct list headers = list_split("texture_fetch_functions.h curand_mtgp32_kernel.h", " ");
	const char *folder = layout_path(plan->config.state, PLACE_CLANGD, NULL);

	for (size_t i = 0; i < headers.count; i++)
		if (!file_update(path_join(folder, headers.items[i]), "", 0))
			die("cannot write in %s: %s; mend that, and run make again", folder,
			    strerror(errno));
	return consumer_path(folder);
}

static struct list compdb_cuda_base(const struct plan *plan)
{
	const struct toolkit *toolkit = &plan->toolkit;
	const char *stand_ins = compdb_stand_ins(plan);
	struct list argv = list_split("clang++ -xcuda --cuda-host-only -nocudalib -nocudainc "
	                              "-Wno-unknown-cuda-version",
	                              " ");

	/*
	 * clang's own search fails on conda's and pip's layouts, so it is led nowhere, and told
	 * what it would have learnt: any version from 9.2 on selects today's form of <<< >>>.
	 */
	list_add_all(&argv, concat("--cuda-path=", stand_ins, NULL), "-Xclang",
	             "-target-sdk-version=11.0", "-include", "__clang_cuda_runtime_wrapper.h",
	             NULL);
	/* These are written for the texture references that CUDA 12 removed. */
	list_add(&argv, "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__");
	for (size_t i = 0; i < toolkit->include_folders.count; i++)
		if (!list_has(&toolkit->host_include_folders, toolkit->include_folders.items[i]))
			list_add_all(&argv, "-isystem", toolkit->include_folders.items[i], NULL);
	list_add_all(&argv, "-idirafter", stand_ins, NULL);
	return argv;
}

static struct list compdb_cuda_command(const struct list *base, const struct unit *unit)
{
	struct list argv = {0}, preprocessor = flag_words_for_preprocessor(&unit->flags);

	list_extend(&argv, base);
	list_add(&argv,
	         concat("-std=", unit->flags.standard ? unit->flags.standard : "c++17", NULL));
	if (unit->flags.rdc)
		list_add(&argv, "-fgpu-rdc");
	list_extend(&argv, &preprocessor);
	for (size_t i = 0; i < unit->host_flags.count; i++)
		if (*unit->host_flags.items[i] == '-' &&
		    strchr("DUI", unit->host_flags.items[i][1]) &&
		    strlen(unit->host_flags.items[i]) > 2)
			list_add(&argv, unit->host_flags.items[i]);
	for (size_t i = 0; unit->binary && i < unit->binary->lib_count; i++)
		if (unit->binary->libs[i].include)
			list_add_all(&argv, "-isystem", unit->binary->libs[i].include, NULL);
	return argv;
}

int compdb_goal(struct plan *plan)
{
	struct buffer json = {0};
	struct map seen = {0};

	if (plan->toolkit.problem)
		die("%s needs the toolkit's headers: %s", COMPDB_NAME, plan->toolkit.problem);

	struct list base = compdb_cuda_base(plan);
	buffer_add(&json, "[");
	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (!job->rule->compiles || job->extra || !map_mark(&seen, job->unit->path))
			continue;

		struct command command =
			job->rule->by_host ? job->rule->command(job) : (struct command){0};
		struct list argv = job->rule->by_host ? command_words(&command, WORDS_OF_COMPILER)
		                                      : compdb_cuda_command(&base, job->unit);
		list_add_all(&argv, "-c", job->unit->path, NULL);
		buffer_add(&json,
		           seen.count > 1 ? ",\n  {\"directory\": " : "\n  {\"directory\": ");
		json_add_string(&json, working_folder());
		buffer_add(&json, ", \"file\": ");
		json_add_string(&json, path_fold(path_absolute(job->unit->path)));
		buffer_add(&json, ", \"arguments\": ");
		json_add_list(&json, &argv);
		buffer_add(&json, "}");
	}
	buffer_add(&json, "\n]\n");
	side_file_write(&plan->config, COMPDB_NAME, json.data);
	progress_say("kernels: wrote %s, with %zu sources",
	             path_join(plan->config.build, COMPDB_NAME), seen.count);
	return 0;
}
