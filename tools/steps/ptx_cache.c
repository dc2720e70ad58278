#include "steps/stages.h"

#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "compiler/launcher.h"
#include "steps/preprocessed.h"

/*
 * A comparison costs a run of the front end, which takes three to seven times as long as the
 * preprocessor. So it pays where cicc took much longer than that, or wrote much for its input.
 */
enum { SLOW_MS = 1000, SLOW_TIMES_PREPROCESSOR = 8, TEXT_BYTES_PER_PTX_BYTE = 8 };

/*
 * Within each of these families cicc writes the same PTX from the same text, but for the .target
 * line. Across families it does not.
 */
static bool same_family(struct arch a, struct arch b)
{
	return !a.suffix && !b.suffix && a.number / 10 == b.number / 10 &&
	       (a.number / 10 == 8 || a.number / 10 == 12);
}

static bool serves(const struct job *job, struct arch lower, struct arch arch)
{
	return job->config->share_ptx && lower.number < arch.number && same_family(lower, arch);
}

void query_set_text(struct ptx_query *query, struct buffer text)
{
	const struct stage *source = stage_source(query->stage);

	query->text = text;
	query->keeps_lines = query->stage->pipeline->steps.leaks.device_lines;
	if (query->keeps_lines)
		query->content = digest_bytes(digest_text(NO_DIGEST, working_folder()), text.data,
		                              text.size);
	else
		query->content =
			text.data == source->text.data ? source->tokens : text_tokens(&text);
}

struct ptx_query query_for(struct stage *stage)
{
	const struct job *job = stage->pipeline->work->job;
	const struct archs *declared = &job->unit->archs;
	struct ptx_query query = {.stage = stage};
	struct list lower = {0};
	struct arch arch;

	query_set_text(&query, stage_source(stage)->text);
	list_add(&query.archs, stage->step->arch);
	for (size_t i = 0; arch_parse(stage->step->arch, &arch) && i < declared->count; i++)
		if (serves(job, declared->items[i], arch))
			list_add(&lower, arch_name("", declared->items[i]));
	if (lower.count && !stage->pipeline->steps.leaks.file_names &&
	    !list_has(&stage->step->argv, "-lto") && !text_reads_arch(&query.text))
		list_extend(&query.archs, &lower);
	return query;
}

struct digest query_key(const struct ptx_query *query, const char *arch, struct digest module_id)
{
	struct digest key = digest_text(stage_key(query->stage, "device"), arch);

	return digest_join(digest_join(key, query->content), module_id);
}

/* Within a family, that line is all that cicc writes differently. */
static bool retarget(struct buffer *ptx, const char *arch)
{
	static const char directive[] = "\n.target sm_";
	const char *found = strstr(buffer_text(ptx), directive);
	struct buffer changed = {0};

	if (!found)
		return false;
	found += strlen(directive);
	buffer_add_bytes(&changed, ptx->data, (size_t)(found - ptx->data));
	buffer_add(&changed, arch);
	found += strcspn(found, ", \r\n");
	buffer_add_bytes(&changed, found, (size_t)(ptx->data + ptx->size - found));
	buffer_free(ptx);
	*ptx = changed;
	return true;
}

bool query_take(struct ptx_query *query, struct digest key)
{
	const struct store *store = &query->stage->pipeline->store;

	query->found = store_find(store, key, &query->entry, sizeof(query->entry)) &&
	               store_fetch(store, query->entry.log, &query->log) &&
	               store_fetch(store, query->entry.ptx, &query->ptx) && query->ptx.size &&
	               (query->archs.count == 1 || retarget(&query->ptx, query->stage->step->arch));
	return query->found;
}

bool query_find(struct ptx_query *query, struct digest module_id)
{
	for (size_t i = 0; i < query->archs.count; i++)
		if (query_take(query, query_key(query, query->archs.items[i], module_id)))
			return true;
	return false;
}

static struct digest baseline_key(const struct ptx_query *query, const char *arch)
{
	const struct pipeline *pipeline = query->stage->pipeline;
	struct digest key = digest_text(stage_key(query->stage, "baseline"), arch);

	return digest_number(key, steps_find(&pipeline->steps, STEP_SPLIT) != NULL);
}

bool baseline_load(struct ptx_query *query)
{
	struct baseline_entry *baseline = &query->baseline;

	for (size_t i = 0; i < query->archs.count; i++)
		if (store_find(&query->stage->pipeline->store,
		               baseline_key(query, query->archs.items[i]), baseline,
		               sizeof(*baseline)) &&
		    digest_is_set(baseline->result) &&
		    !baseline->arch[sizeof(baseline->arch) - 1] &&
		    list_has(&query->archs, baseline->arch))
			return true;
	*baseline = (struct baseline_entry){0};
	return false;
}

static void baseline_save(const struct ptx_query *query, const struct baseline_entry *baseline)
{
	store_put(&query->stage->pipeline->store, baseline_key(query, query->stage->step->arch),
	          baseline, sizeof(*baseline));
}

void baseline_keep(const struct ptx_query *query, struct buffer module_id, bool ir_is_known)
{
	const struct store *store = &query->stage->pipeline->store;
	struct baseline_entry baseline = {.module_id = store_keep(store, &module_id),
	                                  .result = query->stage->key};

	snprintf(baseline.arch, sizeof(baseline.arch), "%s",
	         ir_is_known ? query->baseline.arch : query->stage->step->arch);
	if (!ir_is_known) {
		struct buffer text = query_comparable_text(query);

		baseline.text = store_keep(store, &text);
		buffer_free(&text);
	}
	baseline_save(query, &baseline);
}

void baseline_drop(const struct ptx_query *query)
{
	baseline_save(query, &(struct baseline_entry){0});
}

bool query_was_slow(const struct ptx_query *query, uint64_t cpu_ms)
{
	uint64_t preprocessing = stage_source(query->stage)->task->child.outcome.cpu_ms;

	return (cpu_ms >= SLOW_MS && cpu_ms >= SLOW_TIMES_PREPROCESSOR * preprocessing) ||
	       query->ptx.size >= query->text.size / TEXT_BYTES_PER_PTX_BYTE;
}

/* The front end numbers its diagnostics, as in "warning #177-D", and indents what they quote. */
bool only_front_end_spoke(struct buffer *log)
{
	char *rest = copy_text(buffer_text(log));

	for (const char *line; (line = next_line(&rest));)
		if (*line && *line != ' ' && !strstr(line, "): warning #") &&
		    !strstr(line, "): remark #") && !strstr(line, "): note #") &&
		    !starts_with(line, "Remark: The warnings can be"))
			return false;
	return true;
}

struct buffer query_comparable_text(const struct ptx_query *query)
{
	struct buffer text = {0};

	if (!query->keeps_lines)
		return text_without_lines(&query->text);
	buffer_add_bytes(&text, query->text.data, query->text.size);
	return text;
}

/* A fatbin has every arch. Else it is the lowest cubin that would do. */
struct job *share_leader(const struct job *job)
{
	const struct jobs *siblings = &job->unit->jobs;
	struct job *leader = NULL;

	if (siblings->count < 2 || job->skip || job->extra || !job->archs.count ||
	    job->config->debug || !job->config->steps || launcher_name(job))
		return NULL;
	for (size_t i = 0; i < siblings->count; i++) {
		struct job *sibling = siblings->items[i];

		if (sibling == job || sibling->extra || !sibling->archs.count)
			continue;
		if (sibling->rule->compiles && sibling->rule->image && !sibling->rule->one_arch)
			return sibling;

		struct arch theirs = sibling->archs.items[0], ours = job->archs.items[0];
		if (!leader && sibling->rule->per_arch &&
		    (serves(job, theirs, ours) || arch_compare(theirs, ours) == 0))
			leader = sibling;
	}
	return leader;
}
