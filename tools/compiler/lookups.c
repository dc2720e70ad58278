#include "compiler/lookups.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"

/* nvcc's last step compiles a stub that includes these, and leaves them out of its report. */
#define STUB_HEADERS "crt/host_runtime.h fatbinary_section.h"

struct retracing {
	const struct search *search;
	struct lookups lookups;
	struct map read;       /* by identity */
	struct map read_sizes; /* the same files, by size and time */
	struct map reached;    /* the identities that an #include line accounts for */
	struct map noted, entered, asked, assumed;
	struct list queue;
	struct list computing; /* the folders of files that name a header through a macro */
	bool project_computes; /* one of those files is the project's */
};

static char *identity_key(const char *path)
{
	return hash_name(stat_cached(path)->identity);
}

static char *size_key(const char *path)
{
	return hash_name(hash_number(stat_cached(path)->size,
	                             (uint64_t)stat_cached(path)->modified / 1000000000));
}

static const char *real_folder(const char *folder)
{
	static struct map folders;
	char *real = map_get(&folders, folder);

	if (!real) {
		real = path_real(folder);
		map_put(&folders, folder, real);
	}
	return real;
}

/* System folders are known by their real paths, which the compiler's spelling need not be. */
static const char *with_real_folder(const char *path)
{
	return path_join(real_folder(path_folder(path)), path_base(path));
}

static void retrace_note(struct retracing *retracing, const char *path, bool shared)
{
	if (map_mark(&retracing->noted, path))
		list_add(shared || search_is_system(retracing->search, path)
		                 ? &retracing->lookups.shared
		                 : &retracing->lookups.own,
		         path);
}

static void retrace_enter(struct retracing *retracing, const char *path)
{
	retrace_note(retracing, path, false);
	map_mark(&retracing->reached, identity_key(path));
	if (map_mark(&retracing->entered, search_header_key(path)))
		list_add(&retracing->queue, path);
}

static bool is_file(const char *path)
{
	return stat_cached(path)->exists && !stat_cached(path)->folder;
}

/* gcc passes over a copy of a header that has #pragma once, and does not report it. */
static bool is_unreported_copy(const struct retracing *retracing, const char *path)
{
	const char *original = map_get(&retracing->read_sizes, size_key(path));

	return original && stamp_take(original).content == stamp_take(path).content &&
	       strstr(code_of(path), "once");
}

/* An #include that led to no file that was read lies in a branch that was not taken. */
static void retrace_include(struct retracing *retracing, const char *from,
                            const struct include *include, bool shared)
{
	struct list paths = search_candidates(retracing->search, from, include);
	size_t tried = 0;

	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];

		if (!is_file(path) || !(map_get(&retracing->read, identity_key(path)) ||
		                        is_unreported_copy(retracing, path)))
			continue;
		retrace_enter(retracing, path);
		tried = i;
		if (!include->next)
			break;
	}
	for (size_t i = 0; i < tried; i++)
		if (!stat_cached(paths.items[i])->exists)
			retrace_note(retracing, paths.items[i], shared);
}

static void retrace_queue(struct retracing *retracing, size_t *done)
{
	for (; *done < retracing->queue.count; ++*done) {
		const char *path = retracing->queue.items[*done];
		bool system = search_is_system(retracing->search, path);
		const struct includes *includes = includes_of(path, system);

		for (size_t i = 0; i < includes->count; i++) {
			const struct include *include = &includes->items[i];

			retracing->project_computes |= !include->name && !system;
			if (!include->name)
				list_add_new(&retracing->computing, path_folder(path));
			else if (map_mark(&retracing->asked,
			                  concat(include->quoted ? path_folder(path) : "",
			                         include->next ? "+" : "", "<", include->name,
			                         NULL)))
				retrace_include(retracing, path, include, system);
		}
	}
}

/* A macro or the compiler itself named this header, so any name that leads to it may be the one. */
static void retrace_unnamed(struct retracing *retracing, const char *path)
{
	const struct list *folders = &retracing->search->folders;
	const char *real = with_real_folder(path);
	bool system = search_is_system(retracing->search, real);

	for (size_t i = 0; i < folders->count; i++) {
		const char *name = path_below(real, real_folder(folders->items[i]));

		if (name)
			retrace_include(retracing, ".", &(struct include){.name = name}, system);
		for (size_t j = 0; name && j < retracing->computing.count; j++)
			retrace_include(retracing, path_join(retracing->computing.items[j], "file"),
			                &(struct include){name, .quoted = true}, system);
	}
	retrace_enter(retracing, system ? real : path);
}

/* Counts the toolkit's headers that this one leads to as read, in any branch. */
static void assume_read(struct retracing *retracing, const char *from,
                        const struct include *include)
{
	struct list paths = search_candidates(retracing->search, from, include);
	size_t at = 0;

	while (at < paths.count && !is_file(paths.items[at]))
		at++;
	if (at < paths.count && map_mark(&retracing->assumed, identity_key(paths.items[at]))) {
		const struct includes *includes = includes_of(paths.items[at], true);

		map_mark(&retracing->read, identity_key(paths.items[at]));
		for (size_t i = 0; i < includes->count; i++)
			if (includes->items[i].name &&
			    (includes->items[i].quoted ||
			     starts_with(includes->items[i].name, "crt/")))
				assume_read(retracing, paths.items[at], &includes->items[i]);
	}
}

static void retrace_stub(struct retracing *retracing)
{
	struct list names = list_split(STUB_HEADERS, " ");

	for (size_t i = 0; i < names.count; i++) {
		struct include include = {.name = names.items[i], .quoted = true};

		assume_read(retracing, ".", &include);
		retrace_include(retracing, ".", &include, true);
	}
}

static void retrace_note_all(struct retracing *retracing, const struct list *paths, bool shared)
{
	for (size_t i = 0; i < paths->count; i++)
		retrace_note(retracing, paths->items[i], shared);
}

struct unreported unreported_inputs(const struct job *job, const struct search *search,
                                    const struct list *files, enum asking asking)
{
	struct unreported inputs = {.precompiled = search_precompiled(job, search)};
	const struct includes *includes = includes_of(job->unit->path, false);
	bool first_is_unnamed = false;

	for (size_t i = 0; job->rule->by_host && i < includes->leading; i++)
		first_is_unnamed |= !includes->items[i].name;
	/* A precompiled header hides the files that its macros come from. */
	for (size_t i = 0; i < inputs.precompiled.count; i++)
		if (stat_cached(inputs.precompiled.items[i])->exists)
			asking = ASK_ALWAYS;
	inputs.probes = probes_of(job, search, files, first_is_unnamed ? ASK_ALWAYS : asking);
	for (size_t i = 0; first_is_unnamed && i < inputs.probes.entered.count; i++)
		search_add_precompiled(inputs.probes.entered.items[i], &inputs.precompiled);
	return inputs;
}

struct lookups lookups_of(const struct job *job, const struct list *read)
{
	const struct search whole = search_of(job), *search = &whole;
	struct retracing retracing = {.search = search};
	size_t done = 0;

	for (size_t i = 0; i < read->count; i++) {
		map_mark(&retracing.read, identity_key(read->items[i]));
		map_put(&retracing.read_sizes, size_key(read->items[i]), copy_text(read->items[i]));
	}
	retrace_enter(&retracing, read->items[0]);
	for (size_t i = 0; i < search->included.count; i++)
		retrace_include(&retracing, ".",
		                &(struct include){search->included.items[i], .quoted = true}, true);
	if (search->has_stub)
		retrace_stub(&retracing);
	retrace_queue(&retracing, &done);
	for (size_t i = 0; i < read->count; i++) {
		const char *path = read->items[i];

		/* A macro of the project's may also name a header that an #include names. */
		if (!map_get(&retracing.reached, identity_key(path)) ||
		    (retracing.project_computes && i))
			retrace_unnamed(&retracing, path);
		retrace_queue(&retracing, &done);
		/* The compiler's own spelling is the one that a host's rule for the header has. */
		if (*path != '/' || !search_is_system(search, with_real_folder(path)))
			retrace_note(&retracing, path, false);
	}
	if (job->rule->compiles) {
		struct unreported more =
			unreported_inputs(job, search, &retracing.queue, ASK_IF_NEEDED);

		retrace_note_all(&retracing, &more.precompiled, false);
		retrace_note_all(&retracing, &more.probes.own, false);
		retrace_note_all(&retracing, &more.probes.shared, true);
	} else {
		struct probes probes = probes_of(job, search, &retracing.queue, ASK_NEVER);

		retrace_note_all(&retracing, &probes.shared, true);
	}
	return retracing.lookups;
}
