#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "build/command.h"
#include "build/depfile.h"
#include "build/inputs.h"
#include "build/share.h"
#include "build/stale.h"
#include "build/work.h"

/* A skipped member is an empty file, and has no place in the library. */
static struct list built_objects(const struct job *job)
{
	struct list paths = {0};

	for (size_t i = 0; i < job->needs.count; i++)
		if (sight(job->needs.items[i]->path)->size)
			list_add(&paths, job->needs.items[i]->path);
	return paths;
}

static const char *sources_holding(const struct job *job, const char *symbol)
{
	struct list sources = {0};

	for (size_t i = 0; i < job->needs.count; i++) {
		struct buffer bytes = {0};

		if (job->needs.items[i]->unit && file_read(job->needs.items[i]->path, &bytes) &&
		    memmem(bytes.data, bytes.size, symbol, strlen(symbol) + 1))
			list_add(&sources, job->needs.items[i]->unit->source);
		buffer_free(&bytes);
	}
	return sources.count ? list_join(&sources, ", ") : NULL;
}

/* nvlink names a kernel, but not the file that it came from. */
static const char *device_link_advice(const struct job *job, const char *error)
{
	const char *quote = strchr(error, '\'');
	const char *symbol = quote ? copy_span(quote + 1, strcspn(quote + 1, "'")) : NULL;
	const char *sources = symbol && *symbol ? sources_holding(job, symbol) : NULL;

	if (!sources || strstr(error, "Undefined reference"))
		return NULL;
	return format("%s comes from %s; correct it there, or take that file out of %s.sources",
	              symbol, sources, job->name);
}

static const char *undefined_advice(const struct job *job)
{
	const struct jobs *members = &job->library->members;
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

static void explain_link(struct work *work)
{
	const struct job *job = work->job;
	const char *log = buffer_text(&work->log);

	for (size_t i = 0; i < job->needs.count; i++)
		if (job->needs.items[i]->unit)
			log = replaced(log, job->needs.items[i]->path,
			               job->needs.items[i]->unit->source);
	work->log = (struct buffer){0};
	buffer_add(&work->log, log);
	if (job->kind == JOB_DEVICE_LINK && first_error(log))
		work->advice = device_link_advice(job, first_error(log));
	if (strstr(log, "hidden symbol") && !job->library->rdc)
		work->advice =
			format("if that is a kernel template from another file, set %s.rdc = 1, or "
		               "add -static-global-template-stub=false to %s.flags",
		               job->name, job->name);
	else if (strstr(log, "ndefined reference") || strstr(log, "undefined symbol"))
		work->advice = undefined_advice(job);
}

static bool write_version_script(const char *path, const struct list *exports)
{
	char *text =
		concat("{ global: \"", list_join(exports, "\"; \""), "\"; local: *; };\n", NULL);

	return file_write(path, text, strlen(text));
}

/* `files` gains what the linker read besides: other libraries, and scripts in .ldflags. */
static enum result link_shared(struct work *work, struct list *argv, struct list *files)
{
	const struct library *library = work->job->library;
	const char *script = work_file(work, "exports.map"),
		   *depfile = work_file(work, "depends.d");
	struct list libraries = library_link_flags(library);

	if (library->exports.count && !write_version_script(script, &library->exports))
		return work_cannot_write(work, script);
	if (library->exports.count)
		list_add(argv, concat("-Wl,--version-script=", script, NULL));
	list_extend(argv, &library->ldflags);
	list_add(argv, "-Wl,--as-needed");
	list_extend(argv, &libraries);
	list_add_all(argv, "-o", work->product, concat("-Wl,--dependency-file=", depfile, NULL),
	             NULL);

	enum result result = work_run(work, argv);
	/* binutils has it since 2.35. */
	if (result == RESULT_REJECTED && strstr(buffer_text(&work->log), "--dependency-file")) {
		argv->count--;
		work->log = (struct buffer){0};
		result = work_run(work, argv);
	}

	const char *text = file_text(depfile);
	struct list read = depfile_parse(text ? text : "", WRITTEN_BY_LINKER);
	for (size_t i = 0; i < read.count; i++)
		if (!path_below(read.items[i], work->folder) && file_exists(read.items[i]))
			list_add(files, read.items[i]);
	return result;
}

static enum result link_objects(struct work *work, struct list *files)
{
	const struct job *job = work->job;
	struct list argv = job_command(work->plan, job), objects = built_objects(job);

	if (!objects.count && (job->kind == JOB_DEVICE_LINK ||
	                       (!job->library->exports.count && !job->library->entries.count))) {
		work->record.reason = "none of its sources was built";
		return RESULT_SKIPPED;
	}
	if (job->kind == JOB_STATIC)
		list_add(&argv, work->product);
	list_extend(&argv, &objects);
	if (job->kind == JOB_SHARED)
		return link_shared(work, &argv, files);
	if (job->kind == JOB_DEVICE_LINK) {
		struct list gencodes = share_gencodes(work->plan, job, NULL);

		list_extend(&argv, &gencodes);
		list_add_all(&argv, "--objdir-as-tempdir", "-o", work->product, NULL);
		for (size_t i = 0; i < job->library->lib_count; i++) {
			const struct found_library *found = &job->library->libs[i];

			if (found->folder && list_has(&argv, concat("-L", found->folder, NULL)) &&
			    ends_with(found->file, ".a") && !equal(found->name, "cudart_static"))
				list_add(files, path_join(found->folder, found->file));
		}
	}
	return work_run(work, &argv);
}

static enum result link_alias(struct work *work)
{
	struct job *original = work->job->needs.items[0];
	const struct record *record = job_record(work->plan, original);
	bool made = work->job->kind == JOB_COPY ? file_copy(original->path, work->product)
	                                        : symlink(original->file, work->product) == 0;

	if (!made)
		return work_cannot_write(work, work->product);
	if (record->status != STATUS_SKIPPED || work->job->kind != JOB_COPY)
		return RESULT_MADE;
	work->record.reason = record->reason;
	return RESULT_SKIPPED;
}

enum result link_job(struct work *work)
{
	const struct job *job = work->job;
	struct list files = {0};

	for (size_t i = 0; i < job->needs.count; i++) {
		list_add(&files, job->needs.items[i]->path);
		if (!sight(job->needs.items[i]->path)->exists) {
			work->advice = format("%s was removed while the build ran; run make again",
			                      job->needs.items[i]->path);
			return RESULT_BROKEN;
		}
	}

	enum result result = job_is_quiet(job) ? link_alias(work) : link_objects(work, &files);
	if (result == RESULT_REJECTED)
		explain_link(work);
	else if (!inputs_record(work->plan, job, &files, NULL, work->began, &work->record))
		return work_cannot_write(work, work->plan->options.state);
	return result;
}
