#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "build/command.h"
#include "build/depfile.h"
#include "build/inputs.h"
#include "build/launcher.h"
#include "build/machine.h"
#include "build/preprocessed.h"
#include "build/progress.h"
#include "build/reuse.h"
#include "build/share.h"
#include "build/slots.h"

struct compile {
	struct work *work;
	const struct job *job;
	struct list command;  /* with the flags that were tried, without archs */
	struct list gencodes; /* empty for a host file */
	struct arch_use use;
	const char *depfile;
	uint64_t needed; /* the .needs files, as they were before the compile */
	bool launched, may_stop_early;
	/*
	 * For dependencies nvcc would add a host pass, which such an output never sees, so the
	 * preprocessor is asked for them directly.
	 */
	bool one_pass;
	struct list files; /* that the last run read */
};

static struct list supported_try_flags(struct work *work)
{
	const struct unit *unit = work->job->unit;
	const char *trial = work_file(work, "trial"), *text = "int kmk_trial(void);\n";
	struct list supported = {0};

	if (unit->try_flags.count)
		file_write(trial, text, strlen(text));
	for (size_t i = 0; i < unit->try_flags.count; i++) {
		struct list argv = {0};

		list_add_all(&argv, work->plan->toolkit.host, "-Werror", unit->try_flags.items[i],
		             "-x", host_language(unit), "-c", trial, "-o",
		             concat(trial, ".o", NULL), NULL);
		if (work_ask(work, &argv))
			list_add(&supported, unit->try_flags.items[i]);
	}
	return supported;
}

static struct list compile_argv(const struct compile *compile, const char *mode, const char *output)
{
	const struct job *job = compile->job;
	struct list argv = {0};

	list_extend(&argv, &compile->command);
	list_extend(&argv, &compile->gencodes);
	list_add(&argv, mode);
	if (compile->one_pass)
		list_add_all(&argv, "-Xcompiler=-MD", "-Xcompiler=-MF",
		             flag_passed_on("-Xcompiler", compile->depfile), NULL);
	else
		list_add_all(&argv, equal(mode, "-M") ? "-MP" : "-MD", "-MF", compile->depfile,
		             NULL);
	/*
	 * An object records the name of an intermediate file, and either flag makes that steady.
	 * sccache names those files itself, and fails with both.
	 */
	if (job->kind != JOB_HOST && compile->launched &&
	    !launcher_is(compile->work->plan, "sccache"))
		list_add(&argv, "--objdir-as-tempdir");
	else if (job->kind != JOB_HOST && !compile->launched && !equal(mode, "-E"))
		list_add_all(&argv, "--keep", "--keep-dir", compile->work->folder, NULL);
	list_add(&argv, job->unit->path);
	if (output)
		list_add_all(&argv, "-o", output, NULL);
	unlink(compile->depfile);
	return argv;
}

/* False if the compiler stopped before it knew them. */
static bool read_dependencies(struct compile *compile)
{
	const char *text = file_text(compile->depfile);
	bool by_gcc = compile->one_pass || compile->job->kind == JOB_HOST;

	compile->files = depfile_parse(text ? text : "", by_gcc ? WRITTEN_BY_GCC : WRITTEN_BY_NVCC);
	return list_has(&compile->files, compile->job->unit->path);
}

/* Hashes and removes the preprocessor's output of every pass. 0 if there is none. */
static uint64_t take_preprocessed(const struct compile *compile)
{
	struct list names = folder_names(compile->work->folder);
	uint64_t hash = hash_list(compile->needed, &compile->gencodes);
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
	bool direct = compile->one_pass || compile->job->kind == JOB_HOST;
	struct list argv = compile_argv(compile, direct ? "-E" : "-M",
	                                direct ? work_file(compile->work, "source.ii") : NULL);
	bool passed = work_ask(compile->work, &argv) && read_dependencies(compile);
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
		struct arch front = share_front(compile->work->plan, job, &compile->use, arch);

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
	size_t planned = request_number(".compiles"), ended = progress_count(EVENT_COMPILED);
	int left = planned > ended ? (int)(planned - ended) : 1;
	int share = (slots_width() - 1) / left;

	return slots_widen(share < wanted ? share : wanted);
}

static void add_threads(const struct compile *compile, struct list *argv)
{
	const struct job *job = compile->job;
	int reals = 0;

	if (job_splits(compile->work->plan, job)) {
		if (!list_has(argv, "--jobserver") || !slots_jobserver()->named)
			machine_confine(1 + spare_slots(7));
		return;
	}
	for (size_t i = 0; i < job->archs.count; i++)
		reals += job->archs.items[i].real;
	if (reals < 2 || compile->launched || job->unit->flags.own_threads)
		return;

	int more = spare_slots(reals - 1);
	if (more)
		list_add(argv, format("--threads=%d", 1 + more));
}

static enum result run_compiler(struct compile *compile)
{
	static const char *const modes[] = {[JOB_CUBIN] = "-cubin",
	                                    [JOB_PTX] = "-ptx",
	                                    [JOB_FATBIN] = "-fatbin",
	                                    [JOB_OBJECT] = "-c",
	                                    [JOB_HOST] = "-c"};
	struct work *work = compile->work;
	struct list argv = compile_argv(compile, modes[compile->job->kind], work->product);

	/* ccache takes a command without -c for a link. nvcc obeys the earlier phase. */
	if (job_is_image(compile->job) && launcher_is(work->plan, "ccache"))
		list_add(&argv, "-c");
	add_threads(compile, &argv);
	argv = launcher_wrap(work->plan, &argv);
	return work_run(work, &argv);
}

static struct list with_arch_pair(const struct list *command, struct arch front, struct arch real)
{
	struct list argv = {0};

	list_extend(&argv, command);
	list_add_all(&argv, "--generate-code",
	             concat(arch_name("arch=compute_", front), arch_name(",code=sm_", real), NULL),
	             "-cubin", NULL);
	return argv;
}

enum result assemble_ptx(struct work *work, const char *ptx, struct arch front, const char *cubin)
{
	struct list command = job_command(work->plan, work->job);
	struct list argv = with_arch_pair(&command, front, work->job->archs.items[0]);

	list_add_all(&argv, ptx, "-o", cubin, NULL);
	return work_run(work, &argv);
}

/* An optional kernel is to blame only if an empty one compiles with the flags that all share. */
static enum result blame_source(struct work *work)
{
	const struct plan *plan = work->plan;
	const char *path = work_file(work, "canary.cu"),
		   *text = "__global__ void kmk_canary() {}\n";
	struct list command = {0};
	struct flags flags = {0};
	struct buffer log = work->log;

	if (!file_write(path, text, strlen(text)))
		return work_cannot_write(work, path);
	list_extend(&command, &plan->toolkit.nvcc);
	if (plan->toolkit.ccbin)
		list_add_all(&command, "-ccbin", plan->toolkit.ccbin, NULL);
	flags_extend(&flags, &plan->options.first_flags);
	flags_extend(&flags, &plan->options.last_flags);
	flags_add_to_command(&flags, &command);

	const struct archs *archs =
		work->job->archs.count ? &work->job->archs : &plan->toolkit.archs;
	struct list argv = with_arch_pair(&command, archs->items[0], archs->items[0]);
	list_add_all(&argv, path, "-o", work_file(work, "canary.cubin"), NULL);
	argv = launcher_wrap(plan, &argv);
	work->log = (struct buffer){0};
	enum result result = work_run(work, &argv);
	work->log = log;
	if (result == RESULT_REJECTED)
		work->advice = "even an empty kernel does not compile, so the fault is in the "
			       "toolchain or "
			       "in KERNELS_FLAGS; see make kernels-doctor";
	return result == RESULT_MADE ? RESULT_REJECTED : RESULT_BROKEN;
}

static enum result record_inputs(struct compile *compile, const struct list *absent,
                                 enum result result)
{
	struct work *work = compile->work;

	if (inputs_record(work->plan, work->job, &compile->files, absent, work->began,
	                  &work->record))
		return result;
	return work_cannot_write(work, work->plan->options.state);
}

/* With no dependency file, as after a missing header, the #include lines say what to watch. */
static enum result record_unfinished(struct compile *compile)
{
	struct work *work = compile->work;
	struct reach reach = inputs_reach(work->plan, work->job, REACH_PROJECT);
	struct search search = inputs_search(work->plan, work->job->unit);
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
	compile->files = work->record.retry
	                         ? reach.files
	                         : inputs_reach(work->plan, work->job, REACH_SYSTEM).files;
	return record_inputs(compile, &reach.wanted, RESULT_REJECTED);
}

static enum result advise(struct work *work, enum result result)
{
	const char *log = buffer_text(&work->log),
		   *library = work->job->library ? work->job->library->name : NULL;
	const char *rdc = library ? format("set %s.rdc = 1", library)
	                          : "put both files in a library with .rdc = 1";

	if (result == RESULT_REJECTED && strstr(log, "Unresolved extern function"))
		work->advice = format("it calls a device function of another file; %s", rdc);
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

	if (compile->may_stop_early && job->need == NEED_INPUTS && job->record->preprocessed &&
	    preprocess(compile) == job->record->preprocessed && sharing_holds(compile)) {
		work->record.preprocessed = job->record->preprocessed;
		return record_inputs(compile, NULL, RESULT_SAME);
	}

	enum result result = run_compiler(compile);
	bool known = read_dependencies(compile);
	if (known && result != RESULT_BROKEN && !sharing_holds(compile)) {
		take_preprocessed(compile);
		work->log = (struct buffer){0};
		compile->use.opaque = true;
		compile->gencodes = share_gencodes(work->plan, job, &compile->use);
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
			job->kind == JOB_HOST ? preprocess(compile) : take_preprocessed(compile);
	if (result == RESULT_MADE && share_may_lead(work->plan, job))
		reuse_keep(work, &compile->use);
	return record_inputs(compile, NULL, result);
}

static struct compile compile_prepare(struct work *work)
{
	const struct plan *plan = work->plan;
	const struct job *job = work->job;
	struct compile compile = {.work = work, .job = job, .command = job_command(plan, job)};
	struct list tried = supported_try_flags(work);
	/* This also takes a first look at each file, so that an edit during the compile shows. */
	struct reach reach = inputs_reach(plan, job, REACH_PROJECT);

	launcher_configure(work, &reach.files);
	if (job->kind == JOB_HOST)
		list_extend(&compile.command, &tried);
	else
		add_host_words_for_nvcc(&compile.command, &tried);
	compile.depfile = work_file(work, "depends.d");
	compile.needed = inputs_needed_key(job->unit, 0);
	compile.launched = plan->options.launcher.count;
	compile.may_stop_early = !compile.launched && !job_keeps_lines(plan, job);
	compile.one_pass = job->kind <= JOB_PTX && !compile.launched &&
	                   list_has(&plan->toolkit.abilities, ABILITY_ONE_PASS);
	compile.use = share_predict(plan, job);
	compile.gencodes = share_gencodes(plan, job, &compile.use);
	return compile;
}

enum result compile_job(struct work *work)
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
