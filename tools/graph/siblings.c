#include "graph/siblings.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "graph/declaration.h"

struct siblings {
	struct sibling *items;
	size_t count;
};

static void siblings_add(struct siblings *siblings, struct sibling sibling)
{
	siblings->items = grow(siblings->items, siblings->count, sizeof(sibling));
	siblings->items[siblings->count++] = sibling;
}

static struct declaration *library_declared(struct plan *plan, const char *name)
{
	struct declaration *declaration = map_get(&plan->by_subject, name);

	return declaration && declaration->is_library && declaration_read(plan, declaration)
	               ? declaration
	               : NULL;
}

/* For a name such as ops-16, which is one variant of ops. */
static struct declaration *variant_declared(struct plan *plan, const char *name, size_t *index)
{
	for (const char *dash = name; (dash = strchr(dash, '-')); dash++) {
		struct declaration *library =
			library_declared(plan, copy_span(name, (size_t)(dash - name)));

		for (*index = 0; library && *index < variants_count(library->variants); ++*index)
			if (equal(variant_at(library->variants, *index).suffix, dash))
				return library;
	}
	return NULL;
}

/* What one word of .libs comes to. */
struct mention {
	struct declaration *library; /* NULL for an outside one */
	bool exact;                  /* it names the variant too */
	size_t variant;
	const char *extension; /* ".a" or ".so" if it names the form too, else "" */
};

/* ops, -lops, libops, libops.a and libops.so all name the library ops. */
static struct mention mention_of(struct plan *plan, const char *word)
{
	const char *extension = one_of(path_extension(word), ".a .so") ? path_extension(word) : "";
	const char *stem = copy_span(word, strlen(word) - strlen(extension));
	const char *names[] = {stem, after_prefix(stem, "lib"), after_prefix(stem, "-l")};
	struct mention mention = {.extension = extension};

	for (size_t i = 0; i < COUNT_OF(names) && !mention.library; i++) {
		if (!names[i] || (mention.library = library_declared(plan, names[i])))
			continue;
		mention.library = variant_declared(plan, names[i], &mention.variant);
		mention.exact = mention.library;
	}
	return mention;
}

static bool mention_settle(struct plan *plan, const struct binary *user, const char *word,
                           struct mention *mention)
{
	const struct declaration *library = mention->library;
	enum job_kind form = equal(mention->extension, ".a") ? JOB_STATIC : JOB_SHARED;

	if (*mention->extension && !library->forms[form]) {
		notice(&plan->notices.errors, "%s.libs has %s, which is not built; add %s to %s",
		       user->subject, word, library->subject, plan->rules[form]->variable);
		return false;
	}
	if (mention->exact || variant_like(library->variants, &user->variant, &mention->variant))
		return true;
	notice(&plan->notices.errors,
	       "%s.libs has %s, which has variants; name one, as %s%s, or give %s the same axes",
	       user->subject, word, library->subject, variant_at(library->variants, 0).suffix,
	       user->subject);
	return false;
}

/* Device functions cannot be called across a shared library. */
static bool takes_archive(const struct binary *user, const struct binary *library,
                          const struct mention *mention, bool relocatable)
{
	const bool *forms = library->declaration->forms, *own = user->declaration->forms;

	if (*mention->extension)
		return equal(mention->extension, ".a");
	return forms[JOB_STATIC] && (!forms[JOB_SHARED] || (relocatable && library->device.rdc) ||
	                             (own[JOB_STATIC] && !own[JOB_SHARED]));
}

static void add_with_its_own(struct siblings *all, struct binary *library, bool as_archive)
{
	siblings_add(all,
	             (struct sibling){.binary = library, .as_archive = as_archive, .linked = true});
	for (size_t i = 0; i < library->sibling_count; i++) {
		struct sibling further = library->siblings[i];

		/* That code has had its device link, inside the shared library. */
		if (!as_archive && sibling_is_relocatable(&further))
			further.linked = false;
		further.in_shared |= !as_archive;
		siblings_add(all, further);
	}
}

/* A linker reads each archive once, so the last mention is the one to keep. */
static void keep_last_mentions(struct binary *binary, struct siblings *all)
{
	struct map kept[2] = {0};
	size_t first = all->count;

	for (size_t i = all->count; i--;) {
		struct sibling sibling = all->items[i];
		struct sibling *later = map_get(&kept[sibling.as_archive], sibling.binary->name);

		if (later) {
			later->linked |= sibling.linked;
			later->in_shared &= sibling.in_shared;
			continue;
		}
		all->items[--first] = sibling;
		map_put(&kept[sibling.as_archive], sibling.binary->name, &all->items[first]);
	}
	map_free(&kept[0]);
	map_free(&kept[1]);
	binary->sibling_count = all->count - first;
	binary->siblings = all->count ? all->items + first : NULL;
}

struct list siblings_find(struct plan *plan, struct binary *binary, const struct list *words,
                          bool relocatable, binary_opener *open)
{
	struct siblings all = {0};
	struct list others = {0};

	for (size_t i = 0; i < words->count; i++) {
		struct mention mention = mention_of(plan, words->items[i]);
		struct binary *library = NULL;

		/* A wrapper may bear the name of the library that it wraps. */
		if (!mention.library ||
		    (mention.library == binary->declaration && library_is_nvidias(binary->subject)))
			list_add(&others, words->items[i]);
		else if (mention_settle(plan, binary, words->items[i], &mention))
			library = open(plan, mention.library, mention.variant);
		if (library)
			add_with_its_own(&all, library,
			                 takes_archive(binary, library, &mention, relocatable));
	}
	keep_last_mentions(binary, &all);
	return others;
}

bool names_sibling(struct plan *plan, const char *word)
{
	return mention_of(plan, word).library;
}

bool sibling_is_relocatable(const struct sibling *sibling)
{
	return sibling->as_archive && sibling->linked && sibling->binary->device.linked;
}
