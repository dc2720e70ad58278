#include "compiler/nvcc.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "compiler/flag_words.h"
#include "compiler/host.h"
#include "compiler/launcher.h"

/* The count is written into each cubin, so it must not follow the machine. */
#define SPLIT_FLAG "--split-compile=8"

static bool toolkit_can(const struct job *job, const char *ability)
{
	return list_has(&job->toolkit->abilities, ability);
}

bool job_splits(const struct job *job)
{
	return job->rule->compiles && !job->rule->by_host && job->unit->split &&
	       !job->unit->flags.own_threads && toolkit_can(job, "--split-compile");
}

bool nvcc_preprocesses_once(const struct job *job)
{
	return job->rule->one_arch && !launcher_name(job) && toolkit_can(job, ABILITY_ONE_PASS);
}

/* nvcc sets the language itself, its generated code is not pedantic, and LTO drops its fatbins. */
struct list nvcc_host_flags(const struct list *words)
{
	struct list flags = {0};

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (equal(word, "-x"))
			i++;
		else if (!starts_with_any(word, "-x -std= -flto -ffat-lto-objects") &&
		         !starts_with_any(word, "-pedantic --pedantic -Wpedantic -Werror=pedantic"))
			list_add(&flags, flag_passed_on("-Xcompiler", word));
	}
	return flags;
}

static void add_host_flags(struct command *command, enum word_role role, const struct list *words)
{
	struct list flags = nvcc_host_flags(words);

	command_extend(command, role, &flags);
}

static void nvcc_begin_with(struct command *command, const struct toolkit *toolkit,
                            struct list words)
{
	for (size_t i = 0; i < toolkit->nvcc.count; i++)
		command_add(command, i ? WORD_FLAG : WORD_PROGRAM, toolkit->nvcc.items[i], NULL);
	if (toolkit->ccbin)
		command_add(command, WORD_FLAG, "-ccbin", toolkit->ccbin, NULL);
	command_extend(command, WORD_FLAG, &words);
}

void nvcc_begin(struct command *command, const struct toolkit *toolkit, const struct flags *flags)
{
	nvcc_begin_with(command, toolkit, flag_words_for_nvcc(flags, NULL, NVCC_COMPILES));
}

void nvcc_begin_device_link(struct command *command, const struct toolkit *toolkit,
                            const struct flags *flags)
{
	nvcc_begin_with(command, toolkit, flag_words_for_nvcc(flags, NULL, NVCC_LINKS_DEVICE_CODE));
}

static struct list unit_flag_words(const struct job *job)
{
	struct list host = {0};

	if (rule_has_host_code(job->rule))
		list_extend(&host, packager_flags(job));
	list_extend(&host, &job->unit->host_flags);
	return flag_words_for_nvcc(&job->unit->flags, &host, NVCC_COMPILES);
}

/* The long spelling: with -gencode, ccache hashes the working folder. */
void nvcc_add_arch(struct list *flags, struct arch ptx_arch, struct arch arch, bool lto)
{
	const char *from = arch_name("arch=compute_", ptx_arch);

	if (arch.real)
		list_add_all(flags, "--generate-code",
		             concat(from, arch_name(lto ? ",code=lto_" : ",code=sm_", arch), NULL),
		             NULL);
	if (arch.ptx)
		list_add_all(flags, "--generate-code",
		             concat(from, arch_name(",code=compute_", arch), NULL), NULL);
}

/* Names in the output hash the source's absolute path and a random number, unless told these. */
static void add_stable_names(const struct job *job, struct command *command)
{
	const char *name = job->unit->seed;

	if (toolkit_can(job, "--frandom-seed") && !flags_have(&job->unit->flags, MEANS_SEED))
		command_add(command, WORD_FLAG, concat("--frandom-seed=", name, NULL), NULL);
	if (toolkit_can(job, "--orig_src_path_name")) {
		const char *flag = concat("--orig_src_path_name=", name, NULL);

		command_add(command, WORD_FLAG, "-Xcudafe", flag, "-Xcicc", flag, NULL);
	}
}

static void add_compile_flags(const struct job *job, struct command *command)
{
	struct list includes = binary_include_flags(job->unit->binary);

	for (size_t i = 0; i < includes.count; i++)
		command_add(command, WORD_FLAG,
		            cpp_option_at(&includes, i).kind == CPP_FOLDER
		                    ? includes.items[i]
		                    : flag_passed_on("-Xcompiler", includes.items[i]),
		            NULL);
	if (rule_has_host_code(job->rule)) {
		add_host_flags(command, WORD_FLAG, packager_flags(job));
		command_add(command, WORD_FLAG, "-Xcompiler=-fPIC", NULL);
	}
	add_host_flags(command, WORD_FLAG, &job->unit->host_flags);
	add_stable_names(job, command);
	if (job_splits(job))
		command_add(command, WORD_FLAG, SPLIT_FLAG, NULL);
	if (job_splits(job) && toolkit_can(job, "--jobserver") && !launcher_name(job))
		command_add(command, WORD_FLAG, "--jobserver", NULL);
	add_host_flags(command, WORD_TRIED, &job->unit->try_flags);
}

/* The flags that have the files that a compile reads listed at depfile_path. */
static struct list nvcc_dependency_flags(const struct job *job)
{
	struct list flags = {0};

	if (nvcc_preprocesses_once(job))
		list_add_all(&flags, "-Xcompiler=-MD", "-Xcompiler=-MF",
		             flag_passed_on("-Xcompiler", depfile_path(job)), NULL);
	else
		list_add_all(&flags, "-MD", "-MF", depfile_path(job), NULL);
	return flags;
}

struct command nvcc_compile_command(const struct job *job)
{
	const struct configuration *config = job->config;
	struct list archs = {0}, dependencies = nvcc_dependency_flags(job);
	struct command command = {0};

	launcher_begin(&command, config);
	nvcc_begin_with(&command, job->toolkit, unit_flag_words(job));
	add_compile_flags(job, &command);
	for (size_t i = 0; i < job->archs.count; i++)
		nvcc_add_arch(&archs, job->archs.items[i], job->archs.items[i],
		              rule_has_host_code(job->rule) && job->unit->flags.lto);
	command_extend(&command, WORD_ARCH, &archs);
	command_add(&command, WORD_PHASE, job->rule->phase, NULL);
	command_extend(&command, WORD_PLUMBING, &dependencies);
	/*
	 * An object records the name of an intermediate file, and either flag makes that steady.
	 * sccache names those files itself, and fails with both.
	 */
	if (!launcher_name(job))
		command_add(&command, WORD_PLUMBING, "--keep", "--keep-dir",
		            job_temporary(job, NULL), NULL);
	else if (!launcher_is(job, "sccache"))
		command_add(&command, WORD_PLUMBING, "--objdir-as-tempdir", NULL);
	/* Not among the flags, which other calls reuse for PTX. */
	if (job->unit->language == LANGUAGE_CUDA && !ends_with(job->unit->path, ".cu"))
		command_add(&command, WORD_SOURCE, "-x", "cu", NULL);
	command_add(&command, WORD_SOURCE, job->unit->path, NULL);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	/* ccache takes a command without -c for a link. nvcc obeys the earlier phase. */
	if (!rule_has_host_code(job->rule) && launcher_is(job, "ccache"))
		command_add(&command, WORD_PLUMBING, "-c", NULL);
	return command;
}

const char *nvvm_misplaced(const struct toolkit *toolkit)
{
	const char *root = path_folder(toolkit->bin);
	const struct list *names = folder_listing(path_join(root, "lib"));

	if (!is_folder(path_join(root, "nvvm")) ||
	    file_exists(path_join(root, "nvvm/lib64/libnvvm.so")))
		return NULL;
	for (size_t i = 0; i < names->count; i++)
		if (starts_with(names->items[i], "libnvvm.so"))
			return concat(root, "/lib/", names->items[i], NULL);
	return NULL;
}

static bool link_entries(const char *from, const char *to, const char *except)
{
	struct list names = folder_names(from);
	bool linked = make_folders(to);

	for (size_t i = 0; i < names.count && linked; i++)
		linked = one_of(names.items[i], except) ||
		         symlink(path_join(from, names.items[i]), path_join(to, names.items[i])) ==
		                 0;
	return linked;
}

/* nvcc finds its toolkit from the name that it was started by, and does not follow the link. */
const char *nvvm_mend_toolkit(const struct toolkit *toolkit, const char *folder)
{
	const char *root = path_folder(toolkit->bin);
	bool made =
		link_entries(root, folder, "bin nvvm") &&
		link_entries(toolkit->bin, path_join(folder, "bin"), "") &&
		link_entries(path_join(root, "nvvm"), path_join(folder, "nvvm"), "lib64") &&
		make_folders(path_join(folder, "nvvm/lib64")) &&
		symlink(nvvm_misplaced(toolkit), path_join(folder, "nvvm/lib64/libnvvm.so")) == 0;

	return made ? path_join(folder, "bin/nvcc") : NULL;
}
