#include "rule/compile.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/depfile.h"
#include "compiler/host.h"
#include "compiler/launcher.h"
#include "compiler/nvcc.h"
#include "compiler/preprocessed.h"
#include "compiler/reach.h"
#include "declare/tool_words.h"
#include "rule/reuse.h"
#include "rule/share.h"
#include "run/machine.h"
#include "run/progress.h"
#include "run/slots.h"
#include "state/inputs.h"

struct compile {
	struct work *work;
	const struct job *job;
	struct arch_use use;
	uint64_t needed; /* a hash of the .needs files, as they were before the compile */
	bool may_stop_early;
	struct list files; /* that the last run read */
};

uint64_t compile_key(const struct job *job, uint64_t key)
{
	return share_key(job, hash_list(key, &job->unit->needs));
}

/* Whether the output holds line numbers, so that even a moved line changes it. */
static bool job_keeps_lines(const struct job *job)
{
	struct flags flags = {.keeps_lines = job->unit->flags.keeps_lines};

	flags_note_host(&flags, &job->unit->host_flags);
	flags_note_host(&flags, &job->unit->try_flags);
	if (!job->rule->image)
		flags_note_host(&flags, packager_flags(job));
	return flags.keeps_lines;
}

static void choose_fronts(struct compile *compile)
{
	struct list flags = share_gencodes(compile->job, &compile->use);

	command_replace(&compile->work->command, WORD_ARCH, &flags);
}

static struct list supported_try_flags(struct work *work)
{
	const struct unit *unit = work->job->unit;
	const char *trial = work_file(work, "trial"), *text = "int kmk_trial(void);\n";
	struct list supported = {0};

	if (unit->try_flags.count)
		file_write(trial, text, strlen(text));
	for (size_t i = 0; i < unit->try_flags.count; i++) {
		struct list argv = {0};

		list_add_all(&argv, work->job->toolkit->host, "-Werror", unit->try_flags.items[i],
		             "-x", host_language(unit), "-c", trial, "-o",
		             concat(trial, ".o", NULL), NULL);
		if (work_ask(work, &argv))
			list_add(&supported, unit->try_flags.items[i]);
	}
	return supported;
}

/* False if the compiler stopped before it knew them. */
static bool read_dependencies(struct compile *compile)
{
	const char *text = file_text(depfile_path(compile->job));
	bool by_gcc = compile->job->rule->by_host || nvcc_preprocesses_once(compile->job);

	compile->files = depfile_parse(text ? text : "", by_gcc ? WRITTEN_BY_GCC : WRITTEN_BY_NVCC);
	return list_has(&compile->files, compile->job->unit->path);
}

/* Hashes and removes the preprocessor's output of every pass. 0 if there is none. */
static uint64_t take_preprocessed(const struct compile *compile)
{
	struct list names = folder_names(compile->work->folder);
	uint64_t hash = command_hash(compile->needed, &compile->work->command, WORD_ARCH);
	bool any = false;

	list_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *path = work_file(compile->work, names.items[i]);
		struct buffer text = {0};

		if (!ends_with(path, ".ii") || !file_read(path, &text))
			continue;
		hash = hash_preprocessed(hash, text.data);
		any = true;
		buffer_free(&text);
		unlink(path);
	}
	return any ? hash : 0;
}

/* nvcc -E shows one device pass, but -M runs them all, and --keep leaves each one's text. */
static uint64_t preprocess(struct compile *compile)
{
	const struct job *job = compile->job;
	struct work *work = compile->work;
	struct list argv = command_words(&work->command,
	                                 WORDS_OF_COMPILER | WORD_TRIED | WORD_ARCH | WORD_SOURCE);
	struct list dependencies = nvcc_dependency_flags(job);

	if (job->rule->by_host || nvcc_preprocesses_once(job)) {
		list_add(&argv, "-E");
		list_extend(&argv, &dependencies);
		list_add_all(&argv, "-o", work_file(work, "source.ii"), NULL);
	} else {
		list_add_all(&argv, "-M", "-MP", "-MF", depfile_path(job), "--keep", "--keep-dir",
		             work->folder, NULL);
	}
	unlink(depfile_path(job));

	bool passed = work_ask(work, &argv) && read_dependencies(compile);
	uint64_t hash = take_preprocessed(compile);
	return passed ? hash : 0;
}

/* Whether the files that were really read allow the sharing that their text suggested. */
static bool sharing_holds(const struct compile *compile)
{
	const struct job *job = compile->job;
	struct arch_use use = {0};
	bool scanned = false;

	for (size_t i = 0; i < job->archs.count; i++) {
		struct arch arch = job->archs.items[i];
		struct arch front = share_front(job, &compile->use, arch);

		if (front.number != arch.number && !scanned) {
			use = share_confirm(job, &compile->files);
			scanned = true;
		}
		if (arch_use_separates(&use, front.number, arch.number))
			return false;
	}
	return true;
}

/* Slots are free for a job's own threads only once fewer compiles are left than Make may run. */
static int spare_slots(int wanted)
{
	size_t planned = request.planned.compiles, ended = progress_count(EVENT_COMPILED);
	int left = planned > ended ? (int)(planned - ended) : 1;
	int share = (slots_width() - 1) / left;

	return slots_widen(share < wanted ? share : wanted);
}

static void add_threads(const struct compile *compile, struct list *argv)
{
	const struct job *job = compile->job;
	int reals = 0;

	if (job_splits(job)) {
		if (!list_has(argv, "--jobserver") || !slots_jobserver()->named)
			machine_confine(1 + spare_slots(7));
		return;
	}
	for (size_t i = 0; i < job->archs.count; i++)
		reals += job->archs.items[i].real;
	if (reals < 2 || job->config->launcher.count || job->unit->flags.own_threads)
		return;

	int more = spare_slots(reals - 1);
	if (more)
		list_add(argv, format("--threads=%d", 1 + more));
}

static enum result run_compiler(struct compile *compile)
{
	struct list argv = command_words(&compile->work->command, WORDS_ALL);

	unlink(depfile_path(compile->job));
	add_threads(compile, &argv);
	return work_run(compile->work, &argv);
}

/* An optional kernel is to blame only if an empty one compiles with the flags that all share. */
static enum result blame_source(struct work *work)
{
	const char *path = work_file(work, "canary.cu"),
		   *text = "__global__ void kmk_canary() {}\n";
	const struct job *job = work->job;
	struct arch arch = (job->archs.count ? &job->archs : &job->toolkit->archs)->items[0];
	struct command command = {0};
	struct flags flags = {0};
	struct buffer log = work->log;

	if (!file_write(path, text, strlen(text)))
		return work_cannot_write(work, path);
	flags_extend(&flags, &job->config->first_flags);
	flags_extend(&flags, &job->config->last_flags);
	command_extend(&command, WORD_LAUNCHER, &job->config->launcher);
	nvcc_begin(&command, job->toolkit, &flags);

	struct list argv = command_words(&command, WORDS_ALL);
	nvcc_add_arch(&argv, arch, (struct arch){arch.number, arch.suffix, .real = true}, false);
	list_add_all(&argv, "-cubin", path, "-o", work_file(work, "canary.cubin"), NULL);
	work->log = (struct buffer){0};
	enum result result = work_run(work, &argv);
	work->log = log;
	if (result == RESULT_REJECTED)
		work->advice = "even an empty kernel does not compile, so the fault is in the "
			       "toolchain or in KERNELS_FLAGS; see make kernels-doctor";
	return result == RESULT_MADE ? RESULT_REJECTED : RESULT_BROKEN;
}

static enum result record_inputs(struct compile *compile, const struct list *absent,
                                 enum result result)
{
	struct work *work = compile->work;

	if (inputs_record(work->job, &compile->files, absent, work->began, &work->record))
		return result;
	return work_cannot_write(work, work->job->config->state);
}

/* With no dependency file, as after a missing header, the #include lines say what to watch. */
static enum result record_unfinished(struct compile *compile)
{
	struct work *work = compile->work;
	struct reach reach = reach_of(work->job, REACH_PROJECT);
	struct search search = search_of(work->job);
	const char *error = first_error(buffer_text(&work->log));
	bool explained = false;

	for (size_t i = 0; error && i < reach.unfound.count; i++) {
		const char *name = reach.unfound.items[i];

		explained = explained || (strstr(error, name) && (strstr(error, "No such file") ||
		                                                  strstr(error, "not found")));
		for (size_t j = 0; j < search.system.count; j++)
			list_add(&reach.wanted, path_join(search.system.items[j], name));
	}
	for (size_t i = 0; error && strstr(error, "#error") && i < reach.files.count; i++)
		explained = explained || starts_with(path_clean(error), reach.files.items[i]);
	work->record.retry = !explained || reach.computed;
	compile->files = work->record.retry ? reach.files : reach_of(work->job, REACH_SYSTEM).files;
	return record_inputs(compile, &reach.wanted, RESULT_REJECTED);
}

static enum result advise(struct work *work, enum result result)
{
	const char *log = buffer_text(&work->log),
		   *library = work->job->binary ? work->job->binary->name : NULL;
	const char *rdc = library ? format("set %s.rdc = 1", library)
	                          : "put both files in a library with .rdc = 1";
	const struct flags *flags = &work->job->unit->flags;
	struct list words = command_words(&work->command, WORDS_ALL);

	if (result == RESULT_REJECTED && strstr(log, "Unresolved extern function"))
		work->advice = format("it calls a device function of another file; %s", rdc);
	if (result == RESULT_REJECTED && work->job->unit->language == LANGUAGE_CXX &&
	    flags->standard && !host_words_last(&words, "-std="))
		work->advice = format("-std=%s among its flags is for CUDA sources alone; if this "
		                      "file needs it too, write %s.std = %s",
		                      flags->standard, library, flags->standard);
	/* CUDA 13 only warns, and leaves a reference that no other file can satisfy. */
	if (result == RESULT_MADE && work->job->kind == JOB_OBJECT && strstr(log, "#20280-D")) {
		work->advice =
			format("it launches a kernel template that another file defines; %s, or "
		               "add -static-global-template-stub=false to the flags of both",
		               rdc);
		return RESULT_REJECTED;
	}
	return result;
}

static enum result compile_source(struct compile *compile)
{
	struct work *work = compile->work;
	const struct job *job = compile->job;

	if (compile->may_stop_early && job->staleness == STALE_INPUTS &&
	    job->record->preprocessed && preprocess(compile) == job->record->preprocessed &&
	    sharing_holds(compile)) {
		work->record.preprocessed = job->record->preprocessed;
		return record_inputs(compile, NULL, RESULT_SAME);
	}

	enum result result = run_compiler(compile);
	bool known = read_dependencies(compile);
	if (known && result != RESULT_BROKEN && !sharing_holds(compile)) {
		take_preprocessed(compile);
		work->log = (struct buffer){0};
		compile->use.opaque = true;
		choose_fronts(compile);
		result = run_compiler(compile);
		known = read_dependencies(compile);
	}
	result = advise(work, result);
	if (result == RESULT_BROKEN || (result == RESULT_REJECTED && !job->unit->optional))
		return result;
	if (!known && result == RESULT_REJECTED)
		return record_unfinished(compile);
	if (!known) {
		work->advice =
			"the compiler wrote no dependency file; check NVCC and KERNELS_LAUNCHER";
		return RESULT_BROKEN;
	}
	if (result == RESULT_MADE && compile->may_stop_early)
		work->record.preprocessed =
			job->rule->by_host ? preprocess(compile) : take_preprocessed(compile);
	if (result == RESULT_MADE && share_may_lead(job))
		reuse_keep(work, &compile->use);
	return record_inputs(compile, NULL, result);
}

static struct compile compile_prepare(struct work *work)
{
	const struct job *job = work->job;
	struct compile compile = {.work = work, .job = job};
	struct list tried = supported_try_flags(work);
	/* This also takes a first look at each file, so that an edit during the compile shows. */
	struct reach reach = reach_of(job, REACH_PROJECT);

	tried = job->rule->by_host ? tried : nvcc_host_flags(&tried);
	command_replace(&work->command, WORD_TRIED, &tried);
	compile.needed = inputs_needed_key(job->unit, 0);
	launcher_configure(job, &reach.files, compile.needed, &work->environment);
	compile.may_stop_early = !job->config->launcher.count && !job_keeps_lines(job);
	compile.use = share_predict(job);
	choose_fronts(&compile);
	return compile;
}

enum result compile_run(struct work *work)
{
	const struct job *job = work->job;
	struct compile compile = compile_prepare(work);
	enum result result;

	if (!reuse_leader(work, &compile.use, &result))
		result = compile_source(&compile);
	/* cicc lets through instructions that the arch lacks; only ptxas knows. */
	if (result == RESULT_MADE && job->kind == JOB_PTX && job->unit->optional)
		result = assemble_ptx(work, work->product, job->archs.items[0],
		                      work_file(work, "trial.cubin"));
	if (result != RESULT_REJECTED || !job->unit->optional)
		return result;
	work->record.preprocessed = 0;
	return first_error(buffer_text(&work->log)) || work->advice ? blame_source(work)
	                                                            : RESULT_BROKEN;
}
