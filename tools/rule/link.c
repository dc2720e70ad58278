#include "rule/link.h"

#include <string.h>

#include "analysis/glibc.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/depfile.h"
#include "compiler/link_search.h"
#include "rule/instrumented.h"
#include "state/inputs.h"
#include "state/stale.h"

/* A skipped member is an empty file, and has no place in the library. */
static struct list built_objects(const struct job *job)
{
	struct list paths = {0};

	for (size_t i = 0; i < job->parts.count; i++)
		if (sight(job->parts.items[i]->path)->size)
			list_add(&paths, job->parts.items[i]->path);
	return paths;
}

/* A shared sibling that holds relocatable code, or NULL. */
static const struct binary *relocatable_out_of_reach(const struct binary *binary)
{
	for (size_t i = 0; i < binary->sibling_count; i++)
		if (!binary->siblings[i].as_archive && binary->siblings[i].binary->rdc)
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
	if (binary->declaration->forms[JOB_STATIC] && !binary->open)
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
		if (!sight(job->parts.items[i]->path)->size &&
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
	if (strstr(log, "hidden symbol") && !job->binary->rdc)
		work->advice =
			format("if that is a kernel template from another file, set %s.rdc = 1, or "
		               "add -static-global-template-stub=false to %s.flags",
		               job->binary->subject, job->binary->subject);
	else if (strstr(log, "__cudaRegisterLinkedBinary") && !job->binary->device_link)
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
		if (!sight(job->parts.items[i]->path)->size)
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
		if (sight(binary->members.items[i]->path)->size)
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
	else if (job->rule->binary ? !has_built_member(binary) && !binary->exports.count &&
	                                     !binary->entries.count
	                           : !built_objects(job).count)
		work->record.reason = "none of its sources was built";
	else
		return false;
	return true;
}

uint64_t link_key(const struct job *job, uint64_t key)
{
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
		if (!sight(job->parts.items[i]->path)->exists) {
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
	if (!inputs_record(job, &headers, &files, work->began, &work->record))
		return work_cannot_write(work, job->config->state);
	return result;
}

struct list shared_sibling_paths(const struct binary *binary)
{
	struct list paths = {0};

	for (size_t i = binary->sibling_count; i--;)
		if (!binary->siblings[i].as_archive)
			list_add(&paths, path_absolute(binary->siblings[i].binary->shared->path));
	return paths;
}

void binary_check(struct work *work, struct verdict *verdict)
{
	const struct binary *binary = work->job->binary;

	if (binary->exports.count)
		gate_exports(instrumented_symbols_file(work), &binary->exports, verdict);
	if (binary->entries.count)
		gate_entries(work->product, &binary->entries, verdict);
	if (binary->max_glibc && !work->job->rule->archive)
		gate_glibc(work->product, binary->max_glibc, verdict);
}

uint64_t binary_checks_key(const struct job *job)
{
	const struct binary *binary = job->binary;

	return hash_text(hash_list(hash_list((uint64_t)binary->max_glibc, &binary->exports),
	                           &binary->entries),
	                 binary->verify ? binary->verify : "");
}
