/* kernels-compdb. clangd cannot read nvcc's flags, so a CUDA source gets clang's for its code. */
#include <errno.h>
#include <string.h>

#include "base/asset.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "compiler/command.h"
#include "compiler/flag_words.h"
#include "compiler/host.h"
#include "compiler/search.h"
#include "run/work.h"
#include "ship/goals.h"
#include "state/manifest.h"

#define INTRINSICS_NAME "kmk_intrinsics.h"
#define END_OF_INTRINSIC "__DEF_IF_HOST"

ASSET(intrinsics_start, "kmk_intrinsics.h");

/*
 * clang leaves out these headers of the toolkit, and has its own version of only some of what they
 * declare. Our declarations fill the gaps.
 */
static void add_intrinsics(struct buffer *text, const char *folder)
{
	struct list headers =
		list_split("sm_32_intrinsics.h crt/sm_80_rt.h crt/sm_90_rt.h crt/sm_100_rt.h", " ");

	for (size_t i = 0; i < headers.count; i++) {
		char *rest = file_text(path_join(folder, headers.items[i]));

		/* "__SM_80_RT_DECL__ int __reduce_add_sync(unsigned, int) __DEF_IF_HOST" */
		for (const char *line; rest && (line = next_line(&rest));) {
			const char *start = strchr(line, ' '),
				   *end = strstr(line, END_OF_INTRINSIC);

			if (starts_with(line, "__SM_") && start && end && start < end)
				buffer_printf(text, "KMK_INTRINSIC%.*s;\n", (int)(end - start),
				              start);
		}
	}
}

static void write_stand_in(const char *folder, const char *name, const char *text)
{
	if (!file_update(path_join(folder, name), text, strlen(text)))
		die("cannot write in %s: %s; check the folder's permissions and the free space",
		    folder, strerror(errno));
}

static const char *write_stand_ins(const struct plan *plan)
{
	const char *folder = layout_path(plan->config.state, STATE_CLANGD, NULL);
	struct buffer intrinsics = {0};

	/* clang includes these two: CUDA 13 has dropped one, and the other comes with cuRAND. */
	write_stand_in(folder, "texture_fetch_functions.h", "");
	write_stand_in(folder, "curand_mtgp32_kernel.h", "");
	buffer_add(&intrinsics, intrinsics_start);
	/* Debian's toolkit has its headers among the system's. */
	const struct list *folders = plan->toolkit.include_folders.count
	                                     ? &plan->toolkit.include_folders
	                                     : &plan->toolkit.host_include_folders;
	for (size_t i = 0; i < folders->count; i++)
		add_intrinsics(&intrinsics, folders->items[i]);
	write_stand_in(folder, INTRINSICS_NAME, intrinsics.data);
	return path_resolved(folder);
}

/* The words that all CUDA sources share. Writes the headers that they name, or dies. */
static struct list clang_cuda_base(const struct plan *plan)
{
	const struct toolkit *toolkit = &plan->toolkit;
	const char *stand_ins = write_stand_ins(plan);
	struct list version = list_split(toolkit->version, ".");
	struct list parts = list_split("MAJOR MINOR BUILD", " ");
	struct list argv = list_split("clang++ -xcuda --cuda-host-only -nocudalib -nocudainc "
	                              "-Wno-unknown-cuda-version",
	                              " ");

	/*
	 * clang's own search fails on conda's and pip's layouts, so it is led nowhere, and told
	 * what it would have learnt: any version from 9.2 on selects today's form of <<< >>>.
	 */
	list_add_all(&argv, concat("--cuda-path=", stand_ins, NULL), "-Xclang",
	             "-target-sdk-version=11.0", "-include", "__clang_cuda_runtime_wrapper.h",
	             "-include", path_join(stand_ins, INTRINSICS_NAME), NULL);
	/* These are written for the texture references that CUDA 12 removed. */
	list_add(&argv, "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__");
	/* libcu++, which cooperative groups include, declares some. */
	list_add_all(&argv, "-Xclang", "-fcuda-allow-variadic-functions", NULL);
	for (size_t i = 0; i < parts.count && i < version.count; i++)
		list_add(&argv, format("-D__CUDACC_VER_%s__=%s", parts.items[i], version.items[i]));
	for (size_t i = 0; i < toolkit->include_folders.count; i++)
		if (!list_has(&toolkit->host_include_folders, toolkit->include_folders.items[i]))
			list_add_all(&argv, "-isystem", toolkit->include_folders.items[i], NULL);
	list_add_all(&argv, "-idirafter", stand_ins, NULL);
	return argv;
}

/* The rest of gcc's flags do not change what the code means, and clang may not know them. */
static void add_clang_words(struct list *argv, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++) {
		struct cpp_option option = cpp_option_at(words, i);

		if (option.kind != CPP_OTHER || starts_with_any(words->items[i], "-Wp,-D -Wp,-U"))
			list_add(argv, words->items[i]);
		if (option.words == 2)
			list_add(argv, words->items[++i]);
	}
}

static struct list clang_cuda_command(const struct list *base, const struct job *job)
{
	const struct unit *unit = job->unit;
	struct list argv = {0}, own = flag_words_for_preprocessor(&unit->flags);
	struct list handed = flags_for_compiler(&unit->flags);
	struct list libraries = binary_include_flags(unit->binary);

	list_extend(&argv, base);
	list_add(&argv,
	         concat("-std=", unit->flags.standard ? unit->flags.standard : "c++17", NULL));
	if (unit->flags.rdc)
		list_add(&argv, "-fgpu-rdc");
	add_clang_words(&argv, &handed);
	if (rule_has_host_code(job->rule))
		add_clang_words(&argv, packager_flags(job));
	add_clang_words(&argv, &unit->host_flags);
	list_extend(&argv, &own);
	list_extend(&argv, &libraries);
	return argv;
}

#define COMPDB_NAME "compile_commands.json"

struct compdb {
	struct json json;
	struct map listed;
	struct list cuda_base;
};

/* An editor is seldom started from the shell that has the variable. */
static void add_folders_of(const struct request *request, struct list *argv, const char *variable,
                           const char *flag)
{
	struct list folders = request_list(request, variable, ":");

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
	add_folders_of(job->config->request, &argv, "CPATH", "-I");
	add_folders_of(job->config->request, &argv,
	               job->unit->language == LANGUAGE_C ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH",
	               "-isystem");
	if (!equal(path, job->unit->path))
		list_add(&argv, "-Wno-pragma-once-outside-header");
	list_add_all(&argv, "-c", path, NULL);
	json_object(&compdb->json, NULL);
	json_text(&compdb->json, "directory", working_folder());
	json_text(&compdb->json, "file", file);
	json_texts(&compdb->json, "arguments", &argv);
	json_end(&compdb->json);
}

/* Left to itself, clangd borrows flags from a file with a similar name, and drops the language. */
static void compdb_add_headers(struct compdb *compdb, const struct jobs *jobs, bool by_host)
{
	for (size_t i = 0; i < jobs->count; i++) {
		if (jobs->items[i]->rule->by_host != by_host)
			continue;

		struct include_scan scan = scan_includes(jobs->items[i], SCAN_PROJECT);
		for (size_t j = 0; j < scan.files.count; j++) {
			const char *path = scan.files.items[j];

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
	struct buffer text = {0};
	struct jobs listed = {0};

	compdb.json.out = &text;
	json_rows(&compdb.json, NULL);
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
	json_finish(&compdb.json);
	side_file_write(&plan->config, COMPDB_NAME, text.data);
	progress_say("kernels: wrote %s", path_join(plan->config.build, COMPDB_NAME));
	return 0;
}
