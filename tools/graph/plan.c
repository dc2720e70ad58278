#include "graph/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/path.h"

static const char *job_origin(const struct job *job)
{
	return job->unit ? job->unit->source : job->binary ? job->binary->subject : job->file;
}

static void report_collision(struct plan *plan, const struct job *first, const struct job *second)
{
	const char *source = job_origin(second);

	/* NAME.cubin collides too, and one message is enough. */
	if ((second->rule->per_arch && second->archs.count) ||
	    (layout_is_private(second->file) && first->binary != second->binary))
		return;
	if (second->binary && !second->binary->declaration->is_source)
		notice(&plan->notices.errors, "%s and %s would both be %s; rename one",
		       job_origin(first), source, second->path);
	else
		notice(&plan->notices.errors,
		       "%s and %s would both be %s; give one another name, as in\n"
		       "  %s.name = %s_%s",
		       job_origin(first), source, second->path, source,
		       strchr(source, '/') ? path_base(path_folder(source)) : "other",
		       second->name);
}

struct job *job_new(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit)
{
	struct job *job = allocate(sizeof(*job));

	*job = (struct job){.kind = kind, .name = file, .file = file, .skip = plan->skip_all};
	job->rule = plan->rules[kind];
	if (unit && unit->language == LANGUAGE_PTX && job->rule->for_ptx)
		job->rule = job->rule->for_ptx;
	job->config = &plan->config;
	job->toolkit = &plan->toolkit;
	job->path = path_join(plan->config.build, file);
	job->id = job_id(file);
	if (unit) {
		job->unit = unit;
		job->name = unit->name;
		job->binary = unit->binary;
		job->archs = unit->archs;
		job->skip = unit->skip;
		job->listed = !unit->binary;
		job->dormant = unit->binary && unit->binary->dormant;
	}
	return job;
}

struct job *job_enter(struct plan *plan, struct job *job)
{
	const struct job *twin = map_get(&plan->by_file, job->file);
	struct unit *unit = job->unit;

	if (unit && unit->absent) {
		jobs_add(&plan->absent, job);
	} else if (twin) {
		report_collision(plan, twin, job);
	} else {
		map_put(&plan->by_file, job->file, job);
		jobs_add(&plan->jobs, job);
		if (unit && job->rule->compiles)
			jobs_add(&unit->jobs, job);
	}
	return job;
}

struct job *job_add(struct plan *plan, enum job_kind kind, const char *file, struct unit *unit)
{
	return job_enter(plan, job_new(plan, kind, file, unit));
}

struct job *plan_job_at(const struct plan *plan, const char *path)
{
	const char *file = path_below(path, plan->config.build);

	return file ? map_get(&plan->by_file, file) : NULL;
}

/* Past this, the words would near the limit of a command line, and save little anyway. */
enum { MOST_LENDERS = 100 };

static const char *with_variant(const char *name, const struct variant *variant)
{
	return variant->index ? format("%s:%zu", name, variant->index) : name;
}

static void focus_add_binary(struct list *words, const struct plan *plan,
                             const struct binary *binary)
{
	list_add_all(words, "of", with_variant(binary->subject, &binary->variant), NULL);
	/* Every plan reads the lists of libraries. */
	for (size_t kind = 0; !binary->declaration->is_library && kind < JOB_KIND_COUNT; kind++)
		if (binary->declaration->forms[kind])
			list_add(words, plan->rules[kind]->variable);
}

static bool focus_add_lenders(struct list *words, const struct plan *plan,
                              const struct binary *binary)
{
	struct map lenders = {0};

	for (size_t i = 0; i < binary->members.count && lenders.count <= MOST_LENDERS; i++) {
		const struct binary *lender = binary->members.items[i]->binary;

		if (lender == binary || !map_mark(&lenders, lender ? lender->folder : ""))
			continue;
		if (lender)
			focus_add_binary(words, plan, lender);
		else
			list_add(words, "objects");
	}

	bool few = lenders.count <= MOST_LENDERS;
	map_free(&lenders);
	return few;
}

struct list focus_words(const struct plan *plan, const struct job *job)
{
	struct list words = {0};

	if (job->extra)
		return words;
	if (job->unit)
		list_add_all(&words, "unit", with_variant(job->unit->source, &job->unit->variant),
		             NULL);
	for (size_t i = 0; job->unit && !job->binary && i < job->unit->jobs.count; i++)
		if (!job->unit->jobs.items[i]->extra)
			list_add_new(&words, job->unit->jobs.items[i]->rule->variable);
	if (job->binary)
		focus_add_binary(&words, plan, job->binary);
	if (job->binary && !job->unit && !focus_add_lenders(&words, plan, job->binary))
		words.count = 0;
	return words;
}

static struct focused focused_parse(const char *word)
{
	size_t length = strcspn(word, ":");

	return (struct focused){.name = copy_span(word, length),
	                        .variant = word[length] ? strtoul(word + length + 1, NULL, 10) : 0};
}

const struct focus *focus_parse(int count, char **words)
{
	struct focus *focus = count > 1 ? allocate(sizeof(*focus)) : NULL;

	for (int i = 0; focus && i < count; i++) {
		size_t binaries = focus->binary_count;

		if (equal(words[i], "unit") && i + 1 < count) {
			focus->unit = focused_parse(words[++i]);
		} else if (equal(words[i], "of") && i + 1 < count) {
			focus->binaries = grow(focus->binaries, binaries, sizeof(struct focused));
			focus->binaries[focus->binary_count++] = focused_parse(words[++i]);
		} else if (equal(words[i], "objects")) {
			focus->lone_objects = true;
		} else {
			list_add(binaries ? &focus->binaries[binaries - 1].lists
			                  : &focus->unit.lists,
			         words[i]);
		}
	}
	return focus;
}
