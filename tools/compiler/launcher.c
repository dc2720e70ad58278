#include "compiler/launcher.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "compiler/command.h"
#include "cuda/toolkit_find.h"

#define SCCACHE_KEY "SCCACHE_C_CUSTOM_CACHE_BUSTER"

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

bool launcher_takes_steps(const struct configuration *config)
{
	return config->launcher.count && equal(path_base(config->launcher.items[0]), "sccache");
}

void launcher_begin(struct command *command, const struct configuration *config)
{
	if (!launcher_takes_steps(config))
		command_extend(command, WORD_LAUNCHER, &config->launcher);
}

const char *launcher_name(const struct job *job)
{
	if (job->config->launcher.count && !launcher_takes_steps(job->config))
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

void launcher_add_script(const struct job *job, struct list *files)
{
	const struct list *launcher = &job->config->launcher;
	const char *program = launcher->count
	                              ? find_program(launcher->items[0],
	                                             request_value(job->config->request, "PATH"))
	                              : NULL;
	const char *binary = program ? binary_behind(program, files) : NULL;

	if (program && !(binary && equal(binary, path_real(program))))
		list_add(files, path_clean(program));
}

bool launcher_may_cache(const struct job *job)
{
	return launcher_name(job) || job->toolkit->host_wrapped ||
	       (job->rule->by_host && launcher_takes_steps(job->config)) ||
	       is_compiler_cache(path_real(job->toolkit->host)) ||
	       (!job->rule->by_host && nvcc_is_wrapped(job->toolkit));
}

void launcher_bypass(struct list *environment)
{
	list_add_all(environment, "CCACHE_DISABLE=1", "CCACHE_NODISABLE", "SCCACHE_RECACHE=1",
	             NULL);
}

bool launcher_is_bypassed(const struct list *environment)
{
	return list_has(environment, "CCACHE_DISABLE=1");
}

void launcher_key_sccache(uint64_t key, struct list *environment)
{
	list_add(environment,
	         concat(SCCACHE_KEY "=", getenv(SCCACHE_KEY) ? getenv(SCCACHE_KEY) : "",
	                hash_name(key), NULL));
}

void launcher_configure(const struct job *job, const struct list *files, uint64_t needed,
                        struct list *environment)
{
	uint64_t key = hash_number(job->toolkit->identity, job->config->environment_key);
	struct command command = job->rule->command(job);
	enum provenance provenance =
		job->rule->by_host ? PROVENANCE_NONE : command_provenance(&command);

	key = command_hash_processor(hash_number(key, needed), &command);
	/* ccache knows which of the host compiler's flags name the folder, but none of nvcc's. */
	if (provenance != PROVENANCE_NONE)
		key = hash_number(key, provenance_hash(provenance == PROVENANCE_DATES
		                                               ? files
		                                               : &(struct list){0}));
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
	/* For C and C++, sccache too may go by the files that it knows. */
	if (job->rule->by_host)
		launcher_key_sccache(key, environment);
	if (!job->rule->by_host && launcher_is(job, "ccache"))
		list_add(environment, "CCACHE_COMPILERTYPE=nvcc");
}
