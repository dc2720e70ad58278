#include "rule/compile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "bindings/probe.h"
#include "compiler/command.h"
#include "compiler/depfile.h"
#include "compiler/host.h"
#include "compiler/launcher.h"
#include "compiler/lookups.h"
#include "compiler/nvcc.h"
#include "compiler/search.h"
#include "config/tool_words.h"
#include "run/machine.h"
#include "run/slots.h"
#include "run/work.h"
#include "state/inputs.h"
#include "steps/driver.h"
#include "steps/stored_output.h"

struct compile {
	struct work *work;
	const struct job *job;
	struct forecast forecast;
	struct list files; /* that the last run read */
};

uint64_t compile_key(const struct job *job, uint64_t key)
{
	return hash_list(key, &job->unit->needs);
}

enum result compile_assemble_ptx(struct work *work, const char *cubin)
{
	struct list argv = command_words(&work->command, WORDS_OF_COMPILER);
	struct arch arch = work->job->archs.items[0];

	nvcc_add_arch(&argv, arch, (struct arch){arch.number, arch.suffix, .real = true}, false);
	list_add_all(&argv, "-cubin", work->product, "-o", cubin, NULL);
	return work_run(work, &argv);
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

/* The list stays empty if the compiler stopped before it knew them. */
static void read_dependencies(struct compile *compile)
{
	const char *text = file_text(depfile_path(compile->job)),
		   *source = compile->job->unit->path;
	bool by_gcc = compile->job->rule->by_host || nvcc_preprocesses_once(compile->job);
	struct list *files = &compile->files;

	*files = depfile_parse(text ? text : "", by_gcc ? WRITTEN_BY_GCC : WRITTEN_BY_NVCC);
	/* No preprocessor reads a .s file. */
	if (ends_with(source, ".s"))
		list_add_new(files, source);
	/* Under CCACHE_BASEDIR the compiler is given a relative name for an absolute one. */
	if (files->count && equal(path_real(files->items[0]), path_real(source)))
		files->items[0] = source;
	/* A precompiled header lists its own as they were named then, and does not need them. */
	for (size_t i = files->count; compile->forecast.precompiled && i-- > 1;)
		if (!file_exists(files->items[i]))
			files->items[i] = files->items[--files->count];
}

/* With a jobserver that it can use, the compiler takes cores for --split-compile by itself. */
static void confine_split_compile(const struct compile *compile)
{
	struct list flags = command_words(&compile->work->command, WORD_FLAG);

	if (job_splits(compile->job) &&
	    (!list_has(&flags, "--jobserver") || !slots_jobserver()->named))
		machine_confine(1 + take_spare_slots(7, slots_width()));
}

static void add_threads(const struct job *job, struct list *argv)
{
	int reals = 0;

	for (size_t i = 0; i < job->archs.count; i++)
		reals += job->archs.items[i].real;
	if (reals < 2 || job_splits(job) || launcher_name(job) || job->unit->flags.own_threads)
		return;

	int more = take_spare_slots(reals - 1, slots_width());
	if (more)
		list_add(argv, format("--threads=%d", 1 + more));
}

/* `reason` is why nvcc's steps are not run one by one; NULL for the host compiler. */
static enum result run_compiler(struct compile *compile, const char *reason)
{
	struct work *work = compile->work;
	const struct job *job = compile->job;
	struct list argv = command_words(&work->command, WORDS_ALL);

	work->shown = (struct list){0};
	work_announce(work, NULL);
	if (reason && job->config->verbose > 1)
		progress_say("  one plain nvcc call, because %s", reason);
	if (reason && job->config->only.count)
		warn("%s is compiled whole, in spite of KERNELS_ONLY, because %s",
		     job->unit->source, reason);
	add_threads(job, &argv);

	enum result result = job->rule->by_host && launcher_takes_steps(job->config)
	                             ? host_compile_as_step(work, &argv)
	                             : work_run(work, &argv);
	read_dependencies(compile);
	/* Only the steps show which of them the line table names. */
	if (command_provenance(&work->command) == PROVENANCE_DATES && job->kind != JOB_PTX)
		work->record.dated = compile->files;
	return result;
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
	launcher_begin(&command, job->config);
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
	struct list others = driver_files(work->job, &work->command);

	launcher_add_script(work->job, &others);
	if (absent)
		list_extend(&others, absent);
	return work_record_inputs(work, &compile->files, &others, result);
}

/* With no dependency file, as after a missing header, the #include lines say what to watch. */
static enum result record_unfinished(struct compile *compile)
{
	struct work *work = compile->work;
	struct include_scan scan = scan_includes(work->job, SCAN_PROJECT);
	struct search search = search_of(work->job);
	const char *error = first_error(buffer_text(&work->log));
	bool explained = false;

	for (size_t i = 0; error && i < scan.unfound.count; i++) {
		const char *name = scan.unfound.items[i];

		explained = explained || (strstr(error, name) && (strstr(error, "No such file") ||
		                                                  strstr(error, "not found")));
		for (size_t j = 0; j < search.system.count; j++)
			list_add(&scan.wanted, path_join(search.system.items[j], name));
	}
	for (size_t i = 0; error && strstr(error, "#error") && i < scan.files.count; i++)
		explained = explained || starts_with(path_clean(error), scan.files.items[i]);
	work->record.retry = !explained || scan.computed;
	compile->files =
		work->record.retry ? scan.files : scan_includes(work->job, SCAN_SYSTEM).files;
	return record_inputs(compile, &scan.wanted, RESULT_REJECTED);
}

static enum result advise(struct work *work, enum result result)
{
	const char *log = buffer_text(&work->log),
		   *library = work->job->binary ? work->job->binary->subject : NULL;
	const char *rdc = library ? format("set %s.rdc = 1", library)
	                          : "put both files in a library with .rdc = 1";
	const struct flags *flags = &work->job->unit->flags;
	struct list words = command_words(&work->command, WORDS_ALL);
	const char *standard = host_words_last(&words, "-std=");

	if (result == RESULT_REJECTED && strstr(log, "Unresolved extern function"))
		work->advice = format("it calls a device function of another file; %s", rdc);
	if (result == RESULT_REJECTED && work->job->unit->language == LANGUAGE_CXX &&
	    flags->standard && !flags->host_standard &&
	    !(standard && ends_with(standard, flags->standard + strlen("c"))))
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

static void compile_prepare(struct compile *compile)
{
	struct work *work = compile->work;
	const struct job *job = work->job;
	struct list tried = supported_try_flags(work);

	tried = job->rule->by_host ? tried : nvcc_host_flags(&tried);
	command_replace(&work->command, WORD_TRIED, &tried);
	compile->forecast = inputs_prepare(job, &work->command, &work->environment);
	confine_split_compile(compile);
}

/* A product that took no compiling, and is the one that the job has, is announced as the same. */
static enum result conclude_restored(struct work *work)
{
	const struct job *job = work->job;

	if (job->staleness == STALE_INPUTS && job->record->status != STATUS_SKIPPED &&
	    stamp_take(work->product).content == job->record->output.content)
		return RESULT_SAME;
	if (!work->journal.note)
		work->journal.note = NOTE_RESTORED;
	return RESULT_MADE;
}

static enum result compile_source(struct compile *compile)
{
	struct work *work = compile->work;
	const struct job *job = compile->job;
	const char *obstacle = stepwise_obstacle(work);
	struct digest key = obstacle ? NO_DIGEST : stored_output_key(work);
	enum result result = RESULT_MADE;

	if (!obstacle && stored_output_restore(work, key)) {
		struct list none = {0};

		command_replace(&work->command, WORD_TRIED, &none);
		work->shown = command_words(&work->command, WORDS_ALL);
		work->spared = work->only_restored = true;
		return result;
	}
	compile_prepare(compile);
	if (!obstacle && !job->rule->by_host)
		obstacle =
			stepwise_compile(work, compile->forecast.needed, &compile->files, &result);
	if (obstacle || job->rule->by_host)
		result = run_compiler(compile, job->rule->by_host ? NULL : obstacle);
	inputs_check_cache(job, &compile->forecast);

	bool known = list_has(&compile->files, job->unit->path);
	if (result != RESULT_MADE)
		work_announce(work, NULL);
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
	if (result == RESULT_MADE && compile->forecast.assembled_unseen &&
	    !job->unit->needs.count) {
		work->advice =
			format("it may use .incbin or .include, and GNU as, which alone lists "
		               "such files, refuses it; name them in %s.needs",
		               job->unit->source);
		return RESULT_BROKEN;
	}
	/* An assembler that fails lists nothing. */
	work->record.retry = result == RESULT_REJECTED &&
	                     (strstr(buffer_text(&work->log), "Assembler messages") ||
	                      strstr(buffer_text(&work->log), "<inline asm>"));
	if (assembler_runs_at_link(job, &work->command))
		work->record.for_link = assembler_lookups(job);
	result = record_inputs(compile, NULL, result);
	if (result == RESULT_MADE && !obstacle && job->rule->image &&
	    job->config->generate.bindings)
		probe_keep_slices(work, work->dry_run);
	if (result == RESULT_MADE && !obstacle && !work->record.partial &&
	    !work->record.for_link.count)
		stored_output_keep(work, key);
	return result;
}

static enum result compile_once(struct work *work)
{
	const struct job *job = work->job;
	struct compile compile = {.work = work, .job = job};
	enum result result = compile_source(&compile);

	if (result == RESULT_MADE && command_provenance(&work->command) != PROVENANCE_NONE)
		work->record.provenance = provenance_hash(&work->record.dated);
	if (result == RESULT_MADE && work->only_restored)
		result = conclude_restored(work);
	/* cicc lets through instructions that the arch lacks; only ptxas knows. */
	if (result == RESULT_MADE && job->kind == JOB_PTX && job->unit->optional)
		result = compile_assemble_ptx(work, work_file(work, "trial.cubin"));
	return result;
}

/* What KERNELS_ONLY added to the text may be the cause, so only a whole compile can be believed. */
static enum result compile_whole_instead(struct work *work)
{
	work->whole = true;
	work->log = (struct buffer){0};
	work->advice = NULL;
	work->journal = (struct journal){0};
	work->record.partial = 0;
	work->record.inputs = (struct stamped){0};
	work->record.system = NULL;

	enum result result = compile_once(work);
	if (result == RESULT_MADE)
		note("%s is compiled whole, since it did not compile with kernels left out",
		     work->job->unit->source);
	return result;
}

enum result compile_run(struct work *work)
{
	enum result result = compile_once(work);

	if (result == RESULT_REJECTED && work->record.partial)
		result = compile_whole_instead(work);
	if (result != RESULT_REJECTED || !work->job->unit->optional)
		return result;
	return first_error(buffer_text(&work->log)) || work->advice ? blame_source(work)
	                                                            : RESULT_BROKEN;
}

uint64_t compile_identity(const struct job *job)
{
	struct unit unit = *job->unit;
	struct job anyones = *job;

	/* The seed only keeps unequal compiles of a source apart. */
	unit.seed = unit.source;
	anyones.unit = &unit;

	struct command command = job->rule->command(&anyones);
	uint64_t key = command_hash(job->kind, &command, WORDS_DECISIVE | WORD_ARCH);
	free(command.words);
	key = hash_list(hash_list(key, &unit.needs), &unit.entries);
	key = hash_bytes(key, &unit.budget, sizeof(unit.budget));
	return hash_number(key, unit.optional + 2u * unit.may_break_budget +
	                                4u * unit_is_linked_later(&unit));
}

/* ptxas refuses a call of an undefined function, but PTX alone never meets ptxas. */
static void unit_check_calls(struct work *work, struct verdict *verdict)
{
	const struct job *job = work->job;
	bool assembled = true;

	for (size_t i = 0; i < job->archs.count; i++)
		assembled = assembled && job->archs.items[i].real;
	if (assembled || job->unit->flags.rdc || job->unit->flags.lto)
		return;
	work->record.flaw = gate_unresolved(work->product);
	if (work->record.flaw)
		list_add(job->config->strict ? &verdict->failures : &verdict->unchecked,
		         work->record.flaw);
}

void unit_check_as(struct work *work, const char *measured, struct verdict *verdict)
{
	const struct unit *unit = work->job->unit;

	unit_check_calls(work, verdict);
	if (unit->entries.count)
		gate_entries(work->product, &unit->entries, verdict);
	work->excused = unit->may_break_budget && !verdict->failures.count;
	if (unit_has_budget(unit) && !unit_is_linked_later(unit))
		gate_budget(measured, &unit->budget, NULL, verdict);
}

void unit_check(struct work *work, struct verdict *verdict)
{
	unit_check_as(work, work->product, verdict);
}

uint64_t unit_checks_key(const struct job *job)
{
	const struct unit *unit = job->unit;

	return hash_list(
		unit_is_linked_later(unit) ? 0 : hash_bytes(0, &unit->budget, sizeof(unit->budget)),
		&unit->entries);
}

/* No preprocessor runs, so there are no headers to list and nothing for a launcher to cache. */
static struct command assemble_command(const struct job *job)
{
	struct command command = {0};
	struct list archs = {0};

	nvcc_begin(&command, job->toolkit, &job->unit->flags);
	for (size_t i = 0; i < job->archs.count; i++)
		nvcc_add_arch(&archs, job->archs.items[i], job->archs.items[i], false);
	command_extend(&command, WORD_ARCH, &archs);
	command_add(&command, WORD_PHASE, job->rule->phase, NULL);
	command_add(&command, WORD_SOURCE, job->unit->path, NULL);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	return command;
}

static uint64_t assemble_key(const struct job *job, uint64_t key)
{
	return hash_list(key, &job->unit->needs);
}

static enum result assemble_run(struct work *work)
{
	const struct job *job = work->job;
	enum result result = work_run_command(work);
	const char *error = first_error(buffer_text(&work->log));

	/* Only what ptxas says of the source is tolerated. The rest is the toolchain's fault. */
	if (result == RESULT_REJECTED && job->unit->optional &&
	    !(error && starts_with(error, "ptxas")))
		return RESULT_BROKEN;
	return work_record_inputs(work, &(struct list){&job->unit->path, 1}, NULL, result);
}

const struct rule assembled_cubin_rule = {
	.name = "cubin",
	.verb = "CUBIN",
	.variable = "KERNELS_CUBIN",
	.extension = ".cubin",
	.phase = "-cubin",
	.failure = "did not assemble",
	.compiles = true,
	.image = true,
	.one_arch = true,
	.per_arch = true,
	.command = assemble_command,
	.key = assemble_key,
	.run = assemble_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
};

const struct rule assembled_fatbin_rule = {
	.name = "fatbin",
	.verb = "FATBIN",
	.variable = "KERNELS_FATBIN",
	.extension = ".fatbin",
	.phase = "-fatbin",
	.failure = "did not assemble",
	.compiles = true,
	.image = true,
	.command = assemble_command,
	.key = assemble_key,
	.run = assemble_run,
	.check = unit_check,
	.checks_key = unit_checks_key,
};
