#include "ship/rust_link.h"

#include "ship/consumer.h"

/* The value of rustc's -l for the linker's. */
static const char *rust_link_library(const struct job *job, const char *flag)
{
	if (job->rule->archive && equal(flag, consumer_own_flag(job)))
		return concat("static=", job->name, NULL);
	for (size_t i = 0; i < job->binary->sibling_count; i++) {
		const struct sibling *sibling = &job->binary->siblings[i];

		if (sibling->as_archive && equal(flag, consumer_own_flag(sibling->binary->archive)))
			return concat("static=", sibling->binary->name, NULL);
	}
	/* With "dylib" the linker searches, and takes an archive if that is all it finds. */
	return starts_with(flag, "-l:") ? concat("dylib:+verbatim=", flag + 3, NULL)
	                                : concat("dylib=", flag + 2, NULL);
}

/* rustc links a library where it is named last, and refuses a repeat of one with +verbatim. */
static void rust_link_put_last(struct list *libraries, const char *library)
{
	struct list others = {0};

	for (size_t i = 0; i < libraries->count; i++)
		if (!equal(libraries->items[i], library))
			list_add(&others, libraries->items[i]);
	list_add(&others, library);
	*libraries = others;
}

void rust_link_add(struct rust_link *link, const struct plan *plan, const struct job *job)
{
	struct list flags = consumer_link_flags(plan, job);

	for (size_t i = 0; i < flags.count; i++) {
		const char *flag = flags.items[i];

		if (starts_with(flag, "-L"))
			list_add_new(&link->folders, concat("native=", flag + 2, NULL));
		else if (starts_with(flag, "-l"))
			rust_link_put_last(&link->libraries, rust_link_library(job, flag));
		else
			list_add(&link->arguments, flag);
	}
}
