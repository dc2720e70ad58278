#include "compiler/launcher.h"

#include "base/hash.h"
#include "base/path.h"
#include "cuda/toolkit_find.h"

/* A plan asks once for each of its jobs. */
static const char *real_nvcc_path(const struct toolkit *toolkit)
{
	static const char *asked, *real;

	if (asked != toolkit->nvcc.items[0]) {
		asked = toolkit->nvcc.items[0];
		real = path_real(asked);
	}
	return real;
}

const char *launcher_name(const struct job *job)
{
	if (job->config->launcher.count)
		return path_base(job->config->launcher.items[0]);
	if (job->rule->by_host || !job->rule->compiles || !job->toolkit->nvcc.count)
		return NULL;

	const char *program = real_nvcc_path(job->toolkit);
	return is_compiler_cache(program) ? path_base(program) : NULL;
}

bool launcher_is(const struct job *job, const char *program)
{
	return launcher_name(job) && equal(launcher_name(job), program);
}

bool nvcc_is_wrapped(const struct toolkit *toolkit)
{
	return toolkit->nvcc_wrapped || is_compiler_cache(real_nvcc_path(toolkit));
}

void launcher_configure(const struct job *job, const struct list *files, uint64_t needed,
                        struct list *environment)
{
	uint64_t key = hash_number(job->toolkit->identity, job->config->environment_key);

	/* A wrapper of either kind may have ccache inside. */
	if (!launcher_name(job) && (job->rule->by_host || !nvcc_is_wrapped(job->toolkit)))
		return;
	key = hash_number(key, needed);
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
	list_add_all(environment, "CCACHE_DEPEND=1", "CCACHE_NODEPEND", "CCACHE_DIRECT=1",
	             "CCACHE_NODIRECT",
	             concat("CCACHE_COMPILERCHECK=string:", hash_name(key), NULL), NULL);
	if (!job->rule->by_host && launcher_is(job, "ccache"))
		list_add(environment, "CCACHE_COMPILERTYPE=nvcc");
}
