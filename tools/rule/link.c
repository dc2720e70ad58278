#include "rule/link.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "check/glibc.h"
#include "compiler/depfile.h"
#include "compiler/link_search.h"
#include "state/inputs.h"

/* A skipped member is an empty file, and has no place in the library. */
static struct list built_objects(const struct job *job)
{
	struct list paths = {0};

	for (size_t i = 0; i < job->parts.count; i++)
		if (sight(job->parts.items[i]->path)->size)
			list_add(&paths, job->parts.items[i]->path);
	return paths;
}

static const char *undefined_advice(const struct job *job)
{
	const struct jobs *members = &job->binary->members;
	struct list skipped = {0};

	for (size_t i = 0; i < members->count; i++)
		if (!sight(members->items[i]->path)->size)
			list_add(&skipped, members->items[i]->unit->source);
	return format("a symbol is undefined; add the file that defines it to %s.sources, or its "
	              "library to %s.libs%s",
	              job->name, job->name,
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
		               job->name, job->name);
	else if (strstr(log, "__cudaRegisterLinkedBinary") && !job->binary->device_link)
		work->advice =
			format("one of its libraries holds relocatable device code; set %s.rdc = 1",
		               job->name);
	else if (strstr(log, "ndefined reference") || strstr(log, "undefined symbol"))
		work->advice = undefined_advice(job);
}

bool link_is_empty(struct work *work)
{
	const struct job *job = work->job;

	if (built_objects(job).count ||
	    (job->rule->binary && (job->binary->exports.count || job->binary->entries.count)))
		return false;
	work->record.reason = "none of its sources was built";
	return true;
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

void binary_check(struct work *work, struct verdict *verdict)
{
	const struct binary *binary = work->job->binary;

	if (binary->exports.count)
		gate_exports(work->product, &binary->exports, verdict);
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
