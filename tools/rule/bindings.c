/*
 * KERNELS_BINDINGS. Each source's images give a file of signatures in the state folder. Those and
 * the user's copy give kernels_bindings.json, and that gives the source for each language.
 */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/version.h"
#include "base/words.h"
#include "bindings/probe.h"
#include "config/sources.h"
#include "rule/embed.h"
#include "rule/kinds.h"
#include "state/stale.h"

/* Warnings name this many things, and count the rest. */
enum { FEW_NAMES = 3 };

static enum result bindings_finish(struct work *work, const char *text, const struct list *others)
{
	if (!file_write(work->product, text, strlen(text)))
		return work_cannot_write(work, work->product);
	return work_record_inputs(work, NULL, others, RESULT_MADE);
}

/* NULL, or a phrase that follows the file's name. */
static const char *signatures_load(struct signatures *all, const char *path)
{
	struct buffer text = {0};
	const char *problem = file_read(path, &text)
	                              ? signatures_parse(all, buffer_text(&text), text.size)
	                              : strerror(errno);

	buffer_free(&text);
	return problem;
}

static bool load_part(struct work *work, struct signatures *all, const struct job *part)
{
	const char *problem = signatures_load(all, part->path);

	if (problem)
		work->advice = format("cannot read %s: %s; run make again", part->path, problem);
	return !problem;
}

/* The commands come from the images' dry runs. Having one gives the job a slot, as a compile has.
 */
static struct command signatures_command(const struct job *job)
{
	struct command command = {0};

	command_add(&command, WORD_PROGRAM, job->toolkit->nvcc.items[0], NULL);
	return command;
}

/* A name or a sign can change while the image stays the same, so what the compile read counts. */
static uint64_t signatures_key(const struct job *job, uint64_t key)
{
	key = hash_text(key, KMK_VERSION);
	for (size_t i = 0; i < job->parts.count; i++)
		key = hash_number(key, probe_source_key(job_record(job->parts.items[i])));
	return key;
}

static bool any_was_built(const struct jobs *images)
{
	for (size_t i = 0; i < images->count; i++)
		if (job_record(images->items[i])->status == STATUS_BUILT)
			return true;
	return false;
}

/* A source that was skipped gives no set at all. */
static enum result signatures_run(struct work *work)
{
	struct signatures all = {0};
	enum result result = RESULT_MADE;

	work_announce(work, NULL);
	if (any_was_built(&work->job->parts))
		result = probe_images(work, signatures_add(&all, work->job->name));
	if (result != RESULT_MADE)
		return result;
	signatures_link(&all);
	return bindings_finish(work, signatures_json(&all), NULL);
}

const struct rule signatures_rule = {
	.verb = "TYPES",
	.failure = "could not be typed",
	.by_host = true,
	.command = signatures_command,
	.key = signatures_key,
	.run = signatures_run,
};

/* Joining the sources' signatures, and the copy's. */

struct joined {
	struct signatures all;
	const char *copy;     /* its path; NULL if there is none */
	struct list outdated; /* what the copy has otherwise than the build */
	struct list unknown;  /* skipped sources that it lacks */
	const char *unreadable;
};

static const char *few_of(const struct list *names)
{
	struct list few = {names->items, names->count < FEW_NAMES ? names->count : FEW_NAMES};
	const char *text = list_join(&few, ", ");

	return few.count < names->count ? format("%s and %zu more", text, names->count - few.count)
	                                : text;
}

/* A kernel that the copy has only for later archs than this build's keeps its function. */
static void join_set(struct joined *joined, struct kernel_set *built,
                     const struct kernel_set *copied, int max_arch)
{
	struct map in_copy = {0}, in_build = {0};

	for (size_t i = 0; i < copied->count; i++)
		map_put(&in_copy, kernel_identity(&copied->kernels[i]), &copied->kernels[i]);
	for (size_t i = 0; i < built->count; i++) {
		struct signature *kernel = &built->kernels[i];
		const struct signature *old = map_get(&in_copy, kernel_identity(kernel));

		map_mark(&in_build, kernel_identity(kernel));
		if (!old || !old->problem != !kernel->problem ||
		    !digest_equal(members_digest(&old->params), members_digest(&kernel->params)))
			list_add(&joined->outdated,
			         format("%s.%s %s", built->name, kernel_title(kernel),
			                old ? "has changed" : "is new"));
		else if (old->min_arch < kernel->min_arch)
			kernel->min_arch = old->min_arch;
	}
	for (size_t i = 0; i < copied->count; i++) {
		const struct signature *old = &copied->kernels[i];

		if (!map_mark(&in_build, kernel_identity(old)))
			continue;
		if (old->min_arch > max_arch)
			kernel_set_add(built, *old);
		else
			list_add(&joined->outdated,
			         format("%s.%s is gone", built->name, kernel_title(old)));
	}
}

static void join_source(struct joined *joined, const struct signatures *copy,
                        const struct unit *unit)
{
	struct kernel_set *built = signatures_find(&joined->all, unit->name);
	const struct kernel_set *copied = signatures_find(copy, unit->name);
	const struct archs *archs = &unit->archs;

	if (built && joined->copy)
		join_set(joined, built, copied ? copied : &(struct kernel_set){0},
		         archs->count ? archs->items[archs->count - 1].number : 0);
	else if (!built)
		*signatures_add(&joined->all, unit->name) =
			copied ? *copied : (struct kernel_set){.name = unit->name};
	if (!built && !(copied && copied->count) && !unit->absent)
		list_add(&joined->unknown, unit->name);
}

static const char *copy_path(const struct request *request)
{
	return source_locate(request, SIGNATURES_FILE);
}

/* With BUILD_DIR=. the output is its own copy, and is brought up to date without a word. */
static bool is_own_copy(const struct job *job)
{
	return equal(path_real_folder(copy_path(job->config->request)),
	             path_real_folder(job->path));
}

static bool signatures_join(struct work *work, struct joined *joined)
{
	const struct job *job = work->job;
	struct signatures copy = {0};
	struct map declared = {0};

	joined->copy = file_exists(copy_path(work->job->config->request))
	                       ? copy_path(work->job->config->request)
	                       : NULL;
	joined->unreadable = joined->copy ? signatures_load(&copy, joined->copy) : NULL;
	if (joined->unreadable)
		copy = (struct signatures){0};
	for (size_t i = 0; i < job->parts.count; i++)
		if (!load_part(work, &joined->all, job->parts.items[i]))
			return false;
	for (size_t i = 0; i < job->parts.count + job->absent_parts.count; i++) {
		const struct unit *unit =
			i < job->parts.count ? job->parts.items[i]->unit
					     : job->absent_parts.items[i - job->parts.count]->unit;

		if (map_mark(&declared, unit->name))
			join_source(joined, &copy, unit);
	}
	for (size_t i = 0; i < copy.count; i++)
		if (!map_get(&declared, copy.sets[i].name))
			list_add(&joined->outdated, format("%s is gone", copy.sets[i].name));
	signatures_link(&joined->all);
	return true;
}

/* It runs after any edit, even one that changes no type, so that every build has its warnings. */
static uint64_t signatures_file_key(const struct job *job, uint64_t key)
{
	key = hash_text(key, KMK_VERSION);
	for (size_t i = 0; i < job->parts.count; i++) {
		const struct archs *archs = &job->parts.items[i]->unit->archs;

		key = hash_number(key, job_record(job->parts.items[i])->keys[BY_COMMAND]);
		key = hash_number(key, archs->count ? archs->items[archs->count - 1].number : 0);
	}
	for (size_t i = 0; i < job->absent_parts.count; i++)
		key = hash_text(key, job->absent_parts.items[i]->name);
	return key;
}

static enum result signatures_file_run(struct work *work)
{
	struct joined joined = {0};
	struct list copies = {0};

	work_announce(work, NULL);
	if (!is_own_copy(work->job)) {
		list_add(&copies, SIGNATURES_FILE);
		list_add_new(&copies, copy_path(work->job->config->request));
		stamp_take(copy_path(work->job->config->request));
	}
	if (!signatures_join(work, &joined))
		return RESULT_BROKEN;
	return bindings_finish(work, signatures_json(&joined.all), &copies);
}

/* One for each reason in a source, since a source of PTX may have hundreds of kernels. */
static void list_untyped(const struct kernel_set *set, struct list *flaws)
{
	struct map told = {0};

	for (size_t i = 0; i < set->count; i++) {
		const char *problem = set->kernels[i].problem;
		struct list names = {0};

		if (!problem || !map_mark(&told, problem))
			continue;
		for (size_t j = i; j < set->count; j++)
			if (set->kernels[j].problem && equal(set->kernels[j].problem, problem))
				list_add(&names, kernel_title(&set->kernels[j]));
		list_add(flaws, format("%s has no function for %s: %s", set->name, few_of(&names),
		                       problem));
	}
}

static void signatures_file_check(struct work *work, struct verdict *verdict)
{
	const struct job *job = work->job;
	bool strict = job->config->strict;
	struct joined joined = {0};
	struct list flaws = {0};

	if (!signatures_join(work, &joined)) {
		list_add(&verdict->failures, work->advice);
		return;
	}

	const char *fix = words_join(
		&(struct list){(const char *[]){"cp", strict ? job_held_path(job) : job->path,
	                                        copy_path(work->job->config->request)},
	                       3});
	for (size_t i = 0; i < joined.all.count; i++)
		list_untyped(&joined.all.sets[i], &flaws);
	if (joined.unreadable && !is_own_copy(job))
		list_add(&flaws,
		         format("cannot read its committed copy: %s; restore that, or run `%s`",
		                joined.unreadable, fix));
	else if (joined.outdated.count && !is_own_copy(job))
		list_add(&flaws, format("its committed copy is out of date: %s; run `%s`",
		                        few_of(&joined.outdated), fix));
	work->record.flaw = flaws.count ? flaws.items[0] : NULL;
	list_extend(strict ? &verdict->failures : &verdict->unchecked, &flaws);
	if (joined.unknown.count)
		list_add(&verdict->unchecked,
		         format("there are no functions for %s, which this build skips; "
		                "copy %s beside the Makefile from a build that does not",
		                few_of(&joined.unknown), job->path));
}

const struct rule signatures_file_rule = {
	.verb = "BIND",
	.by_host = true,
	.key = signatures_file_key,
	.run = signatures_file_run,
	.check = signatures_file_check,
};

/* The source for each language. */

/* JSON's escapes are Python's too. */
static const char *python_string(const char *text)
{
	struct buffer quoted = {0};

	json_text(&(struct json){.out = &quoted}, NULL, text);
	return quoted.data;
}

static char *python_with_images(const char *text, const struct embedding *embedding)
{
	struct buffer offers = {0}, skipped = {0};
	struct map told = {0};

	for (size_t i = 0; i < embedding->offer_count; i++) {
		const struct embed_offer *offer = &embedding->offers[i];

		buffer_printf(&offers, "    (%s, %s, \"%s\", \"%s\", %d, %d),\n",
		              python_string(offer->image->job->name),
		              python_string(offer->image->job->file), offer->image->archs,
		              offer->image->digest, offer->first, offer->last);
	}
	for (size_t i = 0; i < embedding->image_count; i++) {
		const struct embedded *image = &embedding->images[i];

		if (image->skipped && map_mark(&told, image->job->name))
			buffer_printf(&skipped, "    %s: %s,\n", python_string(image->job->name),
			              python_string(image->skipped));
	}
	return text_filled(text, "    # @OFFERS@\n", buffer_text(&offers), "    # @SKIPPED@\n",
	                   buffer_text(&skipped), NULL);
}

/* Its first part has the signatures, and the others are the images. */
static enum result bindings_run(struct work *work)
{
	const struct job *job = work->job;
	struct embedding embedding = embedding_of(job);
	struct signatures all = {0};
	const char *text;

	work_announce(work, NULL);
	if (!load_part(work, &all, job->parts.items[0]))
		return RESULT_BROKEN;
	signatures_link(&all);
	if (ends_with(job->file, ".h"))
		text = bindings_c_header(&all);
	else if (ends_with(job->file, ".c"))
		text = embed_c_tables(bindings_c_source(&all, embed_c_string), &embedding);
	else if (ends_with(job->file, ".rs"))
		text = replaced(bindings_rust(&all, embed_rust_string), "    // @IMAGES@\n",
		                embed_rust(&embedding));
	else
		text = python_with_images(bindings_python(&all, python_string), &embedding);
	return bindings_finish(work, text, NULL);
}

const struct rule bindings_rule = {
	.verb = "BIND",
	.by_host = true,
	.key = embed_key,
	.run = bindings_run,
};
