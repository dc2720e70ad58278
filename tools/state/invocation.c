#include "state/invocation.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/sealed.h"
#include "base/words.h"
#include "compiler/command.h"
#include "config/names.h"
#include "state/stale.h"

#define INVOCATION_HEADING "kmk-invocation 1"

enum { MOST_WORDS_SHOWN = 12 };

struct invocation {
	const char *nvcc, *host, *archs;
	const char *gpus;      /* NULL if there was no probe */
	struct list words;     /* of the command */
	struct list variables; /* NAME=VALUE, for those that the compilers read by themselves */
	/* NAME=HASH, for what came from the environment or the command line. It may be a secret. */
	struct list given;
};

static char *assigned_name(const char *assignment)
{
	return copy_span(assignment, strcspn(assignment, ":+?!="));
}

/* An install is given these afresh, and they have no part in a build. */
static bool only_says_where(const char *name)
{
	return ends_with(lowered(name), "dir") || ends_with(lowered(name), "prefix") ||
	       one_of(name, "V KERNELS_VERBOSE KERNELS_MEMORY");
}

static void add_given(struct list *given, const char *name, const char *value)
{
	if (*value && (!only_says_where(name) || equal(name, "CONDA_PREFIX")))
		list_add(given, concat(name, "=", hash_name(hash_text(0, value)), NULL));
}

/* Even the hash of a short password would give it away, so one that is not ours has none. */
static struct list given_on_command_line(const struct request *request)
{
	struct list given = {0};

	for (size_t i = 0; i < request->make.assigned.count; i++) {
		const char *name = request->make.assigned.items[i];

		add_given(&given, name,
		          request_value(request, name) ? request_value(request, name) : "given");
	}
	return given;
}

static struct invocation invocation_now(const struct job *job, const char *gpus)
{
	const struct toolkit *toolkit = job->toolkit;
	struct list archs = archs_names(&job->archs);
	struct invocation now = {.nvcc = "no nvcc",
	                         .gpus = gpus,
	                         .given = given_on_command_line(job->config->request)};

	for (size_t i = 0; i < job->config->request->count; i++) {
		const struct variable *variable = job->config->request->variables[i];

		if (variable->origin == FROM_ENVIRONMENT)
			add_given(&now.given, variable->name, variable->value);
		if (*variable->value && variable_is(variable->name, VAR_IMPLICIT))
			list_add(&now.variables,
			         concat(variable->name, "=", variable->value, NULL));
	}
	if (toolkit->problem || !job_runs_tools(job))
		return now;

	struct command command = job->rule->command(job);
	now.words = command_words(&command, WORDS_DECISIVE);
	now.nvcc = format("CUDA %s (%s)", toolkit->version, toolkit->nvcc.items[0]);
	now.host = format("%s (%s)", toolkit->host_version, toolkit->host);
	now.archs = list_join(&archs, " ");
	return now;
}

/* Ties the file to one record, since a run can be cut short between the two. */
static char *invocation_tie(const uint64_t keys[BY_COUNT])
{
	return hash_name(hash_bytes(0, keys, BY_CHECKS * sizeof(*keys)));
}

void invocation_save(const struct job *job)
{
	struct invocation now = invocation_now(job, job->config->request->planned.gpus);
	struct buffer lines = {0};
	uint64_t keys[BY_COUNT];

	job_keys(job, keys);
	sealed_add(&lines, "keys", invocation_tie(keys));
	sealed_add(&lines, "nvcc", now.nvcc);
	sealed_add(&lines, "host", now.host);
	sealed_add(&lines, "archs", now.archs);
	sealed_add(&lines, "gpus", now.gpus);
	sealed_add_each(&lines, "word", &now.words);
	sealed_add_each(&lines, "variable", &now.variables);
	sealed_add_each(&lines, "given", &now.given);
	sealed_write(layout_path(job->config->state, STATE_INVOCATIONS, job->id),
	             INVOCATION_HEADING, &lines);
}

static bool invocation_load(struct job *job, struct invocation *old)
{
	char *lines = sealed_read(layout_path(job->config->state, STATE_INVOCATIONS, job->id),
	                          INVOCATION_HEADING);
	bool tied = false;

	*old = (struct invocation){0};
	for (const char *key, *value; lines && (key = sealed_next(&lines, &value));) {
		if (equal(key, "keys"))
			tied = equal(value, invocation_tie(job_record(job)->keys));
		else if (equal(key, "nvcc"))
			old->nvcc = value;
		else if (equal(key, "host"))
			old->host = value;
		else if (equal(key, "archs"))
			old->archs = value;
		else if (equal(key, "gpus"))
			old->gpus = value;
		else if (equal(key, "word"))
			list_add(&old->words, value);
		else if (equal(key, "variable"))
			list_add(&old->variables, value);
		else if (equal(key, "given"))
			list_add(&old->given, value);
	}
	return tied;
}

/* A word that `others` has fewer times counts too, as the -Xptxas before a new -v does. */
static struct list words_not_in(const struct list *words, const struct list *others)
{
	struct list rest = {0};
	struct map counts = {0};

	for (size_t i = 0; i < others->count; i++) {
		size_t *count = map_get(&counts, others->items[i]);

		if (!count)
			map_put(&counts, others->items[i], count = allocate(sizeof(*count)));
		++*count;
	}
	for (size_t i = 0; i < words->count; i++) {
		size_t *count = map_get(&counts, words->items[i]);

		if (count && *count)
			--*count;
		else
			list_add(&rest, words->items[i]);
	}
	map_free(&counts);
	return rest;
}

static const char *some_words(struct list words)
{
	size_t more = words.count > MOST_WORDS_SHOWN ? words.count - MOST_WORDS_SHOWN : 0;

	words.count -= more;
	return more ? format("%s and %zu more words", words_join(&words), more)
	            : words_join(&words);
}

static void add_word_change(struct list *changes, const struct list *old, const struct list *now)
{
	struct list gone = words_not_in(old, now), added = words_not_in(now, old);

	if (gone.count && added.count)
		list_add(changes, format("%s became %s", some_words(gone), some_words(added)));
	else if (gone.count)
		list_add(changes, format("%s was removed", some_words(gone)));
	else if (added.count)
		list_add(changes, format("%s was added", some_words(added)));
	else if (hash_list(0, old) != hash_list(0, now))
		list_add(changes, "the flags are in another order");
}

static void add_text_change(struct list *changes, const char *old, const char *now)
{
	if (old && now && !equal(old, now))
		list_add(changes, format("%s became %s", old, now));
}

/* Another toolkit takes other flags of ours, which would only hide the point. */
static struct list invocation_changes(const struct invocation *old, const struct invocation *now)
{
	struct list changes = {0};

	add_text_change(&changes, old->nvcc, now->nvcc);
	bool same_toolkit = !changes.count;
	add_text_change(&changes, old->host, now->host);
	add_text_change(&changes, old->archs, now->archs);
	add_word_change(&changes, &old->variables, &now->variables);
	if (same_toolkit)
		add_word_change(&changes, &old->words, &now->words);
	return changes;
}

const char *invocation_why(struct job *job)
{
	struct invocation old;

	if (job->staleness != STALE_WHOLLY || !job_keys_changed(job) || !invocation_load(job, &old))
		return job->why;

	struct invocation now = invocation_now(job, NULL);
	struct list changes = invocation_changes(&old, &now);
	return changes.count ? concat(job->why, ": ", list_join(&changes, "; "), NULL) : job->why;
}

/* Whether a new assignment on the command line accounts for the keys that differ. */
static bool change_is_asked_for(const struct request *request, const struct invocation *old,
                                const bool differs[BY_COUNT])
{
	struct list assigned = given_on_command_line(request),
		    fresh = words_not_in(&assigned, &old->given);
	bool toolkit = false, archs = false;

	for (size_t i = 0; i < fresh.count; i++) {
		const char *name = assigned_name(fresh.items[i]);

		toolkit = toolkit || variable_is(name, VAR_TOOLKIT);
		archs = archs || variable_is(name, VAR_ARCHS) || ends_with(name, ".arch") ||
		        ends_with(name, ".min_arch");
	}
	return fresh.count && (toolkit || !differs[BY_TOOLCHAIN]) && (archs || !differs[BY_ARCHS]);
}

static struct list names_assigned(const struct list *assignments)
{
	struct list names = {0};

	for (size_t i = 0; i < assignments->count; i++)
		list_add(&names, assigned_name(assignments->items[i]));
	list_sort(&names);
	return names;
}

static struct list drift_causes(const struct invocation *old, const struct invocation *now)
{
	struct list was = words_not_in(&old->given, &now->given), causes = {0};
	struct list is = words_not_in(&now->given, &old->given);

	was = names_assigned(&was);
	is = names_assigned(&is);

	struct list gone = words_not_in(&was, &is);
	if (gone.count)
		list_add(&causes, concat("no longer set: ", list_join(&gone, " "), NULL));
	if (is.count)
		list_add(&causes, concat("set otherwise: ", list_join(&is, " "), NULL));
	if (old->gpus && now->gpus && !equal(old->gpus, now->gpus))
		list_add(&causes, "the driver finds other GPUs");
	return causes;
}

struct list invocation_drift(struct job *job, const char *gpus)
{
	const struct record *record = job_record(job);
	bool differs[BY_COUNT] = {[BY_TOOLCHAIN] = true}, any = job->toolkit->problem;
	struct list none = {0};
	struct invocation old;
	uint64_t keys[BY_COUNT];

	if (record->status != STATUS_BUILT || !job->rule->command)
		return none;
	if (!any) {
		job_keys(job, keys);
		for (size_t i = 0; i < BY_MEMBERS; i++)
			any |= differs[i] = keys[i] != record->keys[i];
	}
	if (!any || !invocation_load(job, &old) ||
	    change_is_asked_for(job->config->request, &old, differs))
		return none;

	struct invocation now = invocation_now(job, gpus);
	struct list changes = invocation_changes(&old, &now), causes = drift_causes(&old, &now);
	if (!changes.count && differs[BY_TOOLCHAIN])
		list_add(&changes,
		         "a program that the compilers run, such as the linker, is another");
	if (!changes.count || !causes.count)
		return none;
	list_add(&changes, list_join(&causes, "; "));
	return changes;
}
