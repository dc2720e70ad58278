#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "cuda/fetch.h"
#include "cuda/target.h"
#include "cuda/toolkit_find.h"

/* A script that only starts a compiler is far shorter than the first, and may start another. */
enum { LONGEST_SCRIPT = 4096, LONGEST_CHAIN = 8 };

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)b, *(const char *const *)a);
}

static struct list matches_newest_first(const char *pattern)
{
	struct list matches = {0};

	glob_expand(pattern, NULL, &matches, NULL);
	if (matches.count)
		qsort(matches.items, matches.count, sizeof(*matches.items), newest_first);
	return matches;
}

struct list wheel_folders(const struct variables *variables)
{
	const char *python = find_program("python3", variable_value(variables, "PATH")),
		   *home = variable_value(variables, "HOME");
	const char *prefixes[] = {variable_value(variables, "VIRTUAL_ENV"),
	                          variable_value(variables, "CONDA_PREFIX"),
	                          python ? path_folder(path_folder(python)) : NULL,
	                          home ? path_join(home, ".local") : NULL, "/usr/local"};
	struct list folders = {0}, sites = {0};

	if (variable_value(variables, "PYTHONPATH"))
		sites = list_split(variable_value(variables, "PYTHONPATH"), ":");
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (!prefixes[i])
			continue;
		struct list found =
			matches_newest_first(path_join(prefixes[i], "lib*/python3*/*-packages"));
		list_extend(&sites, &found);
	}
	for (size_t i = 0; i < sites.count; i++)
		if (is_folder(path_join(sites.items[i], "nvidia")))
			list_add_new(&folders, path_join(sites.items[i], "nvidia"));
	return folders;
}

static bool toolkit_take(struct toolkit *toolkit, const char *nvcc, const char *origin)
{
	if (!nvcc || !is_program(nvcc))
		return false;
	list_add(&toolkit->nvcc, nvcc);
	toolkit->origin = origin;
	return true;
}

static bool toolkit_take_root(struct toolkit *toolkit, const char *root, const char *origin)
{
	return root && toolkit_take(toolkit, path_join(root, "bin/nvcc"), origin);
}

static void toolkit_take_command(struct toolkit *toolkit, const char *name, const char *value,
                                 const char *path)
{
	struct list words = {0};

	if (toolkit_take(toolkit, find_program(value, path), name))
		return;
	if (words_split(value, &words) && words.count &&
	    toolkit_take(toolkit, find_program(words.items[0], path), name)) {
		for (size_t i = 1; i < words.count; i++)
			list_add(&toolkit->nvcc, words.items[i]);
		return;
	}
	toolkit->problem = format(
		"%s is '%s', which is not a program; point it at nvcc, or unset it", name, value);
}

static const char *ptxas_only_advice(const char *root)
{
	if (!is_program(path_join(root, "bin/ptxas")))
		return "";
	return format("\n  %s has ptxas but no nvcc, as CUDA 12's nvcc wheel does; "
	              "the CUDA 13 wheel, nvidia-cuda-nvcc, has both",
	              root);
}

static bool toolkit_take_named(struct toolkit *toolkit, const struct variables *variables)
{
	const char *const commands[] = {cargo_name_in_use("NVCC", variables), "CUDACXX"};
	static const char *const roots[] = {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"};

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (variable_value(variables, commands[i])) {
			toolkit_take_command(toolkit, commands[i],
			                     variable_value(variables, commands[i]),
			                     variable_value(variables, "PATH"));
			return true;
		}
	}
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		const char *root = variable_value(variables, roots[i]);

		if (root && !toolkit_take_root(toolkit, root, roots[i]))
			toolkit->problem = format(
				"%s is '%s', which %s; point it at a CUDA toolkit, or unset it%s",
				roots[i], root,
				is_folder(root) ? "has no bin/nvcc" : "does not exist",
				ptxas_only_advice(root));
		if (root)
			return true;
	}
	return false;
}

static bool toolkit_take_first(struct toolkit *toolkit, const char *pattern, const char *origin)
{
	struct list roots = matches_newest_first(pattern);

	for (size_t i = 0; i < roots.count; i++)
		if (toolkit_take_root(toolkit, roots.items[i], origin))
			return true;
	return false;
}

void toolkit_find(struct toolkit *toolkit, const struct variables *variables)
{
	if (toolkit_take_named(toolkit, variables) ||
	    toolkit_take(toolkit, find_program("nvcc", variable_value(variables, "PATH")),
	                 "PATH") ||
	    toolkit_take_root(toolkit, variable_value(variables, "CONDA_PREFIX"), "CONDA_PREFIX"))
		return;

	struct list wheels = wheel_folders(variables);
	const char *advice = "";
	for (size_t i = 0; i < wheels.count; i++) {
		if (toolkit_take_first(toolkit, path_join(wheels.items[i], "cu[0-9]*"),
		                       "a pip wheel"))
			return;
		if (!*advice)
			advice = ptxas_only_advice(path_join(wheels.items[i], "cuda_nvcc"));
	}

	const char *search = variable_value(variables, "KERNELS_CUDA_SEARCH");
	if (!search)
		search = "/usr/local/cuda /usr/local/cuda-* /opt/cuda";
	struct list places = list_split(search, BLANKS);
	for (size_t i = 0; i < places.count; i++)
		if (toolkit_take_first(toolkit, places.items[i], "a standard place"))
			return;

	const char *policy = variable_value(variables, "KERNELS_MISSING_NVCC");
	if (policy && equal(lowered(policy), "fetch") &&
	    toolkit_take_root(toolkit, fetched_toolkit(), "KERNELS_MISSING_NVCC=fetch"))
		return;
	toolkit->missing = true;
	toolkit->problem = format("no nvcc on PATH, in a conda or Python environment, or in %s\n"
	                          "  install the CUDA toolkit, set CUDA_HOME or NVCC, or use "
	                          "KERNELS_MISSING_NVCC=fetch%s",
	                          search, advice);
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

const char *binary_behind(const char *program, struct list *scripts)
{
	struct mapping file;

	program = path_real(program);
	for (int i = 0; i < LONGEST_CHAIN && program && mapping_open(program, &file); i++) {
		bool is_binary = file.size > 4 && memcmp(file.data, "\177ELF", 4) == 0;
		char *script = is_binary || file.size > LONGEST_SCRIPT
		                       ? NULL
		                       : copy_span((const char *)file.data, file.size);

		mapping_close(&file);
		if (is_binary)
			return program;
		if (i)
			list_add(scripts, program);
		program = script ? handed_to(script) : NULL;
	}
	return NULL;
}

bool is_compiler_cache(const char *real_path)
{
	return one_of(path_base(real_path), "ccache sccache");
}
