#include "build/launcher.h"

#include "base/hash.h"
#include "base/path.h"
#include "build/inputs.h"

bool launcher_is(const struct plan *plan, const char *program)
{
	return plan->options.launcher.count &&
	       equal(path_base(plan->options.launcher.items[0]), program);
}

void launcher_configure(struct work *work, const struct list *files)
{
	const struct plan *plan = work->plan;
	uint64_t key = hash_number(plan->toolkit.identity, plan->options.environment_key);

	if (!launcher_is(plan, "ccache"))
		return;
	key = inputs_needed_key(work->job->unit, key);
	/* ccache does not notice a new header that shadows one it knows; the list of names does. */
	for (size_t i = 0; i < files->count; i++) {
		const char *below = path_below(files->items[i], working_folder());

		key = hash_text(key, below ? below : files->items[i]);
	}
	/*
	 * Its default is to hash `nvcc -E`, which shows one device pass and no host code; in depend
	 * mode it hashes the files instead. It also knows nothing of cicc, ptxas and their
	 * variables.
	 */
	list_add_all(&work->environment, "CCACHE_DEPEND=1", "CCACHE_NODEPEND", "CCACHE_DIRECT=1",
	             "CCACHE_NODIRECT",
	             concat("CCACHE_COMPILERCHECK=string:", hash_name(key), NULL), NULL);
	if (work->job->kind != JOB_HOST)
		list_add(&work->environment, "CCACHE_COMPILERTYPE=nvcc");
}

struct list launcher_wrap(const struct plan *plan, const struct list *argv)
{
	struct list wrapped = {0};

	list_extend(&wrapped, &plan->options.launcher);
	list_extend(&wrapped, argv);
	return wrapped;
}
