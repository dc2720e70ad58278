#include "rule/link.h"

#include <string.h>

#include "analysis/gate.h"
#include "analysis/symbol_check.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/depfile.h"
#include "compiler/host.h"
#include "compiler/lookups.h"
#include "compiler/run_path.h"
#include "config/link_options.h"
#include "config/tool_words.h"
#include "state/stale.h"

/*
 * A program that loads libraries, calls a function, and reports as gate_call expects. Its arguments
 * are a file for the sanitizer's output, the descriptor to report on, the function and the
 * libraries. CUDA maps memory into the range that AddressSanitizer guards by default.
 */
static const char loader_source[] =
	"#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
	"extern \"C\" const char *__asan_default_options() { return \"protect_shadow_gap=0\"; }\n"
	"int main(int count, char **words) {\n"
	"  int report = atoi(words[2]);\n"
	"  void *library = freopen(words[1], \"w\", stderr);\n"
	"  for (int i = 4; i < count; i++) library = dlopen(words[i], RTLD_NOW);\n"
	"  if (!library) { dprintf(report, \"refused %s\", dlerror()); _exit(0); }\n"
	"  dprintf(report, \"loaded \");\n"
	"  dprintf(report, \"returned %d\", ((int (*)())dlsym(library, words[3]))());\n"
	"  _exit(0);\n"
	"}\n";

static struct list sanitizer_words(const struct work *work)
{
	struct list words = command_words(&work->command, WORD_FLAG), chosen = {0};

	words = tool_words_opened(&words, NULL);
	for (size_t i = 0; i < words.count; i++)
		if (starts_with(words.items[i], "-fsanitize=") ||
		    starts_with(words.items[i], "-fno-sanitize=") ||
		    (strstr(words.items[i], "-lib") && ends_with(words.items[i], "san")))
			list_add(&chosen, words.items[i]);
	return chosen;
}

void instrumented_call(struct work *work, const char *function, const struct list *first,
                       struct verdict *verdict)
{
	const struct toolkit *toolkit = work->job->toolkit;
	const char *source = work_file(work, "loader.cpp"), *program = work_file(work, "loader"),
		   *log = work_file(work, "loader.log");
	struct list argv = {0}, sanitizers = sanitizer_words(work), loader = {0};

	if (!sanitizers.count || toolkit->cross) {
		gate_call(work->product, function, first, &loader, verdict);
		return;
	}
	list_add_all(&argv, toolkit->host, source, "-o", program, "-ldl", "-Wl,--no-as-needed",
	             "-lstdc++", NULL);
	list_extend(&argv, &sanitizers);
	if (toolkit->host_family == HOST_CLANG)
		list_add(&argv, "-fsanitize-link-c++-runtime");
	if (!file_write(source, loader_source, strlen(loader_source)) ||
	    work_run(work, &argv) != RESULT_MADE) {
		list_add(&verdict->failures,
		         format("%s cannot be called, since no program links with %s; install the "
		                "host compiler's sanitizer libraries",
		                function, sanitizers.items[0]));
		return;
	}
	list_add_all(&loader, program, log, NULL);
	gate_call(work->product, function, first, &loader, verdict);
	file_read(log, &work->log);
}

const char *instrumented_symbols_file(struct work *work)
{
	const struct job *job = work->job;
	const char *lto = host_words_last(&job->binary->link.runtime_words, "-flto"),
		   *trial = work_file(work, "trial.so");
	struct list argv = {0};

	if (!job->rule->archive || !lto)
		return work->product;
	list_add_all(&argv, job->toolkit->host, "-shared", lto, "-O0", "-w", "-Wl,--whole-archive",
	             work->product, "-Wl,--no-whole-archive,--allow-multiple-definition", "-o",
	             trial, NULL);
	return work_ask(work, &argv) ? trial : work->product;
}

/* Not if a shared sibling holds it already, or all in it would be registered twice. */
static bool is_linked_whole(const struct job *job, const struct job *part)
{
	const struct binary *user = job->binary;

	if (!job->rule->binary || !part->rule->archive || !part->binary->whole)
		return false;
	for (size_t i = 0; i < user->sibling_count; i++)
		if (user->siblings[i].binary == part->binary && user->siblings[i].as_archive)
			return !user->siblings[i].in_shared;
	return false;
}

/* A skipped member is an empty file, and has no place in the library. */
static struct list built_objects(const struct job *job)
{
	struct list paths = {0};

	for (size_t i = 0; i < job->parts.count; i++) {
		const struct job *part = job->parts.items[i];

		if (!stat_cached(part->path)->size)
			continue;
		if (is_linked_whole(job, part))
			list_add_all(&paths, WHOLE_ARCHIVE_ON, part->path, WHOLE_ARCHIVE_OFF, NULL);
		else
			list_add(&paths, part->path);
	}
	return paths;
}

/* A shared sibling that holds relocatable code, or NULL. */
static const struct binary *relocatable_out_of_reach(const struct binary *binary)
{
	for (size_t i = 0; i < binary->sibling_count; i++)
		if (!binary->siblings[i].as_archive && binary->siblings[i].binary->device.rdc)
			return binary->siblings[i].binary;
	return NULL;
}

static const char *other_undefined_causes(const struct job *job)
{
	const struct binary *binary = job->binary, *shared = relocatable_out_of_reach(binary);

	if (job->kind != JOB_DEVICE_LINK)
		return "";
	if (shared)
		return format("; device functions cannot be called across a shared library, so to "
		              "call those of %s, add it to KERNELS_STATIC",
		              shared->subject);
	if (binary->declaration->forms[JOB_STATIC] && !binary->device.open)
		return format("; if the archive's user defines it, set %s.rdc = open",
		              binary->subject);
	return "";
}

static const char *undefined_advice(const struct job *job, const char *log)
{
	const char *subject = job->binary->subject;
	struct list skipped = {0};

	/* As GNU ld, gold, and lld or mold put it. */
	if (job->rule->program &&
	    (strstr(log, "reference to `main'") || strstr(log, "reference to 'main'") ||
	     strstr(log, "symbol: main\n")))
		return format(
			"it has no main function; add the file that has one to %s.sources, or "
			"take it off the list with !%s",
			subject, subject);
	for (size_t i = 0; i < job->parts.count; i++)
		if (!stat_cached(job->parts.items[i]->path)->size &&
		    job->parts.items[i]->kind != JOB_DEVICE_LINK)
			list_add(&skipped, job_title(job->parts.items[i]));
	return format("a symbol is undefined; add the file that defines it to %s.sources, or its "
	              "library to %s.libs%s%s",
	              subject, subject, other_undefined_causes(job),
	              skipped.count
	                      ? format("; skipped, and so left out: %s", list_join(&skipped, " "))
	                      : "");
}

void link_explain(struct work *work)
{
	const struct job *job = work->job;
	const char *log = buffer_text(&work->log);

	for (size_t i = 0; i < job->parts.count; i++)
		if (job->parts.items[i]->unit)
			log = replaced(log, job->parts.items[i]->path,
			               job->parts.items[i]->unit->source);
	work->log = (struct buffer){0};
	buffer_add(&work->log, log);
	if (strstr(log, "hidden symbol") && !job->binary->device.rdc)
		work->advice =
			format("if that is a kernel template from another file, set %s.rdc = 1, or "
		               "add -static-global-template-stub=false to %s.flags",
		               job->binary->subject, job->binary->subject);
	else if (strstr(log, "__cudaRegisterLinkedBinary") && !job->binary->device.linked)
		work->advice =
			format("one of its libraries holds relocatable device code; set %s.rdc = 1",
		               job->binary->subject);
	else if (strstr(log, "Undefined reference to '__cudaCDP"))
		work->advice =
			"it launches a kernel from a kernel, and libcudadevrt.a has no code for "
			"one of its archs, or is not linked; leave that arch out, or use the CUDA "
			"libraries that are made for that GPU";
	else if (strstr(log, "cannot find -l") || strstr(log, "unable to find library -l") ||
	         strstr(log, "library not found: "))
		work->advice =
			format("a library was not found; install its development package, or "
		               "add its folder to %s.ldflags with -L",
		               job->binary->subject);
	else if (strstr(log, "ndefined reference") || strstr(log, "undefined symbol"))
		work->advice = undefined_advice(job, log);
}

/* The first job that this one cannot do without, and that was skipped. Or NULL. */
static struct job *skipped_essential(const struct job *job)
{
	for (size_t i = 0; job->binary->optional && i < job->parts.count; i++)
		if (!stat_cached(job->parts.items[i]->path)->size)
			return job->parts.items[i];
	return NULL;
}

static const char *skip_passed_on(struct job *part)
{
	const char *reason = job_record(part)->reason;

	return reason ? reason : concat(job_title(part), " was skipped", NULL);
}

static bool has_built_member(const struct binary *binary)
{
	for (size_t i = 0; i < binary->members.count; i++)
		if (stat_cached(binary->members.items[i]->path)->size)
			return true;
	return false;
}

bool link_is_empty(struct work *work)
{
	const struct job *job = work->job;
	const struct binary *binary = job->binary;
	struct job *essential = skipped_essential(job);

	if (essential)
		work->record.reason = skip_passed_on(essential);
	else if (job->rule->binary ? !has_built_member(binary) && !binary->checks.exports.count &&
	                                     !binary->checks.entries.count
	                           : !built_objects(job).count)
		work->record.reason = "none of its sources was built";
	else
		return false;
	return true;
}

uint64_t link_key(const struct job *job, uint64_t key)
{
	for (size_t i = 0; i < job->parts.count; i++)
		if (is_linked_whole(job, job->parts.items[i]))
			key = hash_text(key, job->parts.items[i]->file);
	return job->binary->optional ? hash_text(key, "optional") : key;
}

/* The files of the stub that a device link compiles, but for those that nvcc made for it. */
static struct list stub_headers(const struct work *work)
{
	const char *text = file_text(job_temporary(work->job, STUB_DEPFILE));
	struct list read = depfile_parse(text ? text : "", WRITTEN_BY_GCC), kept = {0};

	for (size_t i = 0; i < read.count; i++)
		if (!strstr(read.items[i], work->folder) && file_exists(read.items[i]))
			list_add(&kept, read.items[i]);
	return kept;
}

enum result link_run(struct work *work, link_step *step)
{
	const struct job *job = work->job;
	struct list files = {0}, objects = built_objects(job);

	for (size_t i = 0; i < job->parts.count; i++) {
		list_add(&files, job->parts.items[i]->path);
		if (!stat_cached(job->parts.items[i]->path)->exists) {
			work->advice = format("%s was removed while the build ran; run make again",
			                      job->parts.items[i]->path);
			return RESULT_BROKEN;
		}
	}
	command_replace(&work->command, WORD_PART, &objects);

	enum result result = step(work, &files);
	if (result == RESULT_REJECTED) {
		link_explain(work);
		return result;
	}

	struct list headers = stub_headers(work);
	if (result == RESULT_MADE && job_runs_tools(job) && !job->rule->archive)
		link_search(job, &work->command, &files);
	return work_record_inputs(work, &headers, &files, result);
}

struct list shared_sibling_paths(const struct binary *binary)
{
	struct list paths = {0};

	for (size_t i = binary->sibling_count; i--;)
		if (!binary->siblings[i].as_archive)
			list_add(&paths,
			         path_absolute(binary->siblings[i].binary->jobs.shared->path));
	return paths;
}

void binary_check(struct work *work, struct verdict *verdict)
{
	const struct binary *binary = work->job->binary;

	if (binary->checks.exports.count)
		gate_exports(instrumented_symbols_file(work), &binary->checks.exports, verdict);
	if (binary->checks.entries.count)
		gate_entries(work->product, &binary->checks.entries, verdict);
	if (binary->checks.max_glibc && !work->job->rule->archive)
		gate_glibc(work->product, binary->checks.max_glibc, verdict);
}

uint64_t binary_checks_key(const struct job *job)
{
	const struct binary *binary = job->binary;

	return hash_text(
		hash_list(hash_list((uint64_t)binary->checks.max_glibc, &binary->checks.exports),
	                  &binary->checks.entries),
		binary->checks.verify ? binary->checks.verify : "");
}

#define DEPENDENCY_FLAG "--dependency-file"

static void add_libraries(struct command *command, const struct job *job)
{
	struct list said = command_words(command, WORD_FLAG),
		    libraries = binary_link_flags(job->binary);

	if (job->binary->link.own_run_path)
		libraries = without_run_paths(&libraries);
	/* The flag changes only the -lstdc++ that g++ adds by itself. */
	for (size_t i = 0; i < libraries.count; i++)
		if (equal(libraries.items[i], "-lstdc++") &&
		    host_words_last(&said, "-static-libstdc++"))
			libraries.items[i] = "-l:libstdc++.a";
	command_extend(command, WORD_TRIED, &job->binary->link.tried_runtime_words);
	command_extend(command, WORD_FLAG, &libraries);
}

static void drop_refused_try_flags(struct work *work)
{
	struct list tried = command_words(&work->command, WORD_TRIED), taken = {0};

	for (size_t i = 0; i < tried.count; i++) {
		struct list argv = {0};

		list_add_all(&argv, work->job->toolkit->host, "-Werror", tried.items[i],
		             "-fsyntax-only", "-x", "c++", "/dev/null", NULL);
		if (work_ask(work, &argv))
			list_add(&taken, tried.items[i]);
	}
	command_replace(&work->command, WORD_TRIED, &taken);
}

static const char *chosen_need(const struct job *job, const struct list *options)
{
	struct list said = {0};

	list_extend(&said, &job->config->host.ldflags);
	list_extend(&said, options);
	return link_final_need(&said);
}

struct command host_link_command(const struct job *job, const struct list *form)
{
	const struct binary *binary = job->binary;
	struct list options = binary_link_options(binary);
	struct list run_path = run_path_flags(job);
	struct command command = {0};

	command_add(&command, WORD_PROGRAM, job->toolkit->host, NULL);
	command_extend(&command, WORD_FLAG, form);
	for (size_t i = 0; i < binary->link.first_run_path.count; i++)
		library_add_run_path(binary->link.first_run_path.items[i], &run_path);
	command_extend(&command, WORD_FLAG, &run_path);
	/* A sibling's own link has shown it whole, and what it needs may be only a stub here. */
	if (binary_has_shared_sibling(binary))
		command_add(&command, WORD_FLAG, "-Wl,--allow-shlib-undefined", NULL);
	command_extend(&command, WORD_FLAG, &job->config->host.cxxflags);
	command_extend(&command, WORD_FLAG, &job->config->host.ldflags);
	/* What the user's flags choose holds for the siblings and the .libs too. */
	const char *need = chosen_need(job, &options);
	command_add(&command, WORD_FLAG, need, NULL);
	command_add_parts(&command, job);
	if (binary->checks.exports.count) {
		const char *script = job_temporary(job, "exports.map");

		command_add_file(&command, script, exports_version_script(&binary->checks.exports));
		command_add(&command, WORD_PLUMBING, concat("-Wl,--version-script=", script, NULL),
		            NULL);
	}
	command_extend(&command, WORD_FLAG, &options);
	command_add(&command, WORD_FLAG, need ? need : "-Wl,--as-needed", NULL);
	add_libraries(&command, job);
	command_add(&command, WORD_OUTPUT, "-o", job_draft(job), NULL);
	command_add(&command, WORD_PLUMBING,
	            concat("-Wl," DEPENDENCY_FLAG "=", depfile_path(job), NULL), NULL);
	return command;
}

static enum result host_link_step(struct work *work, struct list *files)
{
	if (link_is_empty(work))
		return RESULT_SKIPPED;

	struct list words = command_words(&work->command, WORD_FLAG);
	tool_words_opened(&words, files);
	drop_refused_try_flags(work);

	enum result result = work_run_command(work);
	/* binutils has that flag, which is the last word, since 2.35. */
	if (result == RESULT_REJECTED && strstr(buffer_text(&work->log), DEPENDENCY_FLAG)) {
		work->command.count--;
		work->log = (struct buffer){0};
		result = work_run_command(work);
	}

	const char *text = file_text(depfile_path(work->job));
	struct list read = depfile_parse(text ? text : "", WRITTEN_BY_LINKER);
	for (size_t i = 0; i < read.count; i++)
		if (!path_below(read.items[i], work->folder) && file_exists(read.items[i]))
			list_add(files, read.items[i]);
	return result;
}

enum result host_link_run(struct work *work)
{
	return link_run(work, host_link_step);
}
