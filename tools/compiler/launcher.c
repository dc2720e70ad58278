#include "compiler/launcher.h"

#include "base/hash.h"
#include "base/path.h"

bool launcher_is(const struct configuration *config, const char *program)
{
	return config->launcher.count && equal(path_base(config->launcher.items[0]), program);
}

void launcher_configure(const struct job *job, const struct list *files, uint64_t needed,
                        struct list *environment)
{
	uint64_t key = hash_number(job->toolkit->identity, job->config->environment_key);

	if (!launcher_is(job->config, "ccache"))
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
	if (!job->rule->by_host)
		list_add(environment, "CCACHE_COMPILERTYPE=nvcc");
}
