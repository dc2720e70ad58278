#include "compiler/launcher.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

/* A script that only starts nvcc is far shorter than this. */
#define LONGEST_SCRIPT 4096
/* One such script may start another. */
#define LONGEST_CHAIN 8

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

	const char *program = path_base(real_nvcc_path(job->toolkit));
	return one_of(program, "ccache sccache") ? program : NULL;
}

bool launcher_is(const struct job *job, const char *program)
{
	return launcher_name(job) && equal(launcher_name(job), program);
}

/*
 * The program that a script hands over to, if that is all it does, and otherwise NULL. Debian's
 * /usr/bin/nvcc is such a script: comments, and one line `exec /path/nvcc "$@"`.
 */
static const char *handed_to(char *script)
{
	const char *program = NULL;

	for (const char *line; (line = next_line(&script));) {
		struct list words = list_split(line, BLANKS);

		if (!words.count || *words.items[0] == '#')
			continue;

		size_t place = equal(words.items[0], "exec");
		if (program || words.count != place + 2 || !equal(words.items[place + 1], "\"$@\""))
			return NULL;
		program = replaced(words.items[place], "\"", "");
	}
	/* The shell would expand any other name, or look for it on PATH. */
	return program && *program == '/' && !strpbrk(program, "$`\\'*?[;&|<>(")
	               ? path_real(program)
	               : NULL;
}

bool nvcc_is_wrapped(const struct toolkit *toolkit)
{
	const char *called = real_nvcc_path(toolkit),
		   *nvcc = path_real(path_join(toolkit->bin, "nvcc"));
	struct mapping program;

	for (int i = 0; i < LONGEST_CHAIN && called && mapping_open(called, &program); i++) {
		bool is_binary = program.size > 4 && memcmp(program.data, "\177ELF", 4) == 0;
		char *script = is_binary || program.size > LONGEST_SCRIPT
		                       ? NULL
		                       : copy_span((const char *)program.data, program.size);

		mapping_close(&program);
		if (equal(called, nvcc))
			return !is_binary;
		called = script ? handed_to(script) : NULL;
	}
	return true;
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
