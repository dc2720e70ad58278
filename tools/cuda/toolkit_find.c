#include "cuda/toolkit_find.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"
#include "base/words.h"
#include "cuda/target.h"

#define FETCH_VERSION "13.0.88"
#define FETCH_ROOT "nvidia/cu13"

/* Each with the SHA-256 of its file for both processors. pip refuses any other content. */
static const struct {
	const char *requirement, *x86_64, *aarch64;
} fetch_wheels[] = {
	{"nvidia-cuda-nvcc==" FETCH_VERSION,
         "56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03",
         "c7ff28f86a24effdc6c034fa15230c549a273e4771b10a7fec14996f8cf3307f"},
	{"nvidia-cuda-crt==" FETCH_VERSION,
         "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4",
         "ee2ea2a97073e02ee62bb27841f437332be2c248e3eac013df07997ada39c003"},
	{"nvidia-nvvm==" FETCH_VERSION,
         "c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0",
         "c4376a291d72d22a315d9d2f69bdae8f8cd83a627f75bad395cee49a0fe65dc1"},
	{"nvidia-cuda-runtime==13.0.96",
         "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
         "ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55"},
	{"nvidia-cuda-cccl==13.0.85",
         "e0da7ad981f3a8aff08241b5bfc1af868742a63e2762f53a5171c492ef242649",
         "6f0203e29fed809ee2b7fe9b1344df66ecab990c37d6a2e0e189b26d6c97ed7c"},
};

static const char *fetch_folder(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (!cache || *cache != '/')
		cache = home && *home ? path_join(home, ".cache") : NULL;
	return cache ? path_join(cache, "kernels.mk/cuda-" FETCH_VERSION) : NULL;
}

const char *fetched_toolkit(void)
{
	return fetch_folder() ? path_join(fetch_folder(), FETCH_ROOT) : NULL;
}

static struct list find_pip(void)
{
	static const char *const spellings[] = {"pip3", "pip", "python3 -m pip"};
	struct outcome outcome;

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		struct list pip = list_split(spellings[i], " ");

		list_add(&pip, "--version");
		if (process_run(&pip, NULL, &outcome))
			return list_split(spellings[i], " ");
	}
	return (struct list){0};
}

const char *fetch_obstacle(void)
{
	if (!fetch_folder())
		return "cannot fetch nvcc: there is no cache folder; set HOME or XDG_CACHE_HOME";
	return find_pip().count
	               ? NULL
	               : "cannot fetch nvcc: pip was not found; install pip, or the CUDA toolkit";
}

static const char *write_requirements(const char *folder)
{
	const char *path = path_join(folder, "requirements.txt");
	struct buffer text = {0};

	for (size_t i = 0; i < COUNT_OF(fetch_wheels); i++)
		buffer_printf(&text, "%s --hash=sha256:%s --hash=sha256:%s\n",
		              fetch_wheels[i].requirement, fetch_wheels[i].x86_64,
		              fetch_wheels[i].aarch64);
	if (!file_write(path, text.data, text.size))
		die("cannot write %s: %s; set XDG_CACHE_HOME to a writable folder", path,
		    strerror(errno));
	return path;
}

/*
 * The user's settings for reaching an index still hold. Those that say what to install, or where,
 * are meant for Python environments. They are overridden, since unsetting would not reach pip.conf.
 */
static bool run_pip(const char *scratch, const char *target, struct outcome *outcome)
{
	struct list argv = find_pip();
	struct list options = list_split("install --quiet --no-deps --no-compile --no-user "
	                                 "--prefix= --root=/ --only-binary=:all: --require-hashes "
	                                 "--disable-pip-version-check",
	                                 " ");
	struct list environment =
		list_split("PIP_REQUIRE_VIRTUALENV=0 PIP_REQUIRE_VENV=0 PIP_DRY_RUN=0 "
	                   "PIP_CONSTRAINT=/dev/null PIP_REQUIREMENT=/dev/null",
	                   " ");

	list_extend(&argv, &options);
	list_add_all(&argv, "--requirement", write_requirements(scratch), "--target", target, NULL);
	list_add(&environment, concat("TMPDIR=", scratch, NULL));
	return process_run(&argv, &environment, outcome);
}

void fetch_toolkit(void)
{
	const char *folder = fetch_folder(), *obstacle = fetch_obstacle();

	if (obstacle)
		die("%s", obstacle);
	make_folders(path_folder(folder));
	int lock = open(concat(folder, ".lock", NULL), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (lock < 0 || flock(lock, LOCK_EX) != 0)
		die("cannot fetch nvcc into %s: %s; set XDG_CACHE_HOME to a writable folder",
		    folder, strerror(errno));
	if (is_program(path_join(folder, FETCH_ROOT "/bin/nvcc")))
		return;

	/* The folder gets its name only when it is whole. */
	const char *partial = concat(folder, ".partial", NULL),
		   *target = path_join(partial, "site");
	struct outcome outcome;

	note("no nvcc was found; fetching CUDA " FETCH_VERSION
	     " from NVIDIA's wheels into %s, once",
	     folder);
	remove_tree(partial);
	make_folders(partial);
	bool whole = run_pip(partial, target, &outcome) &&
	             is_program(path_join(target, FETCH_ROOT "/bin/nvcc"));
	if (whole)
		remove_tree(folder);
	whole = whole && rename(target, folder) == 0;
	remove_tree(partial);
	if (!whole)
		die("pip could not fetch nvcc, and nothing was installed\n%s\n"
		    "  run make again, or install the CUDA toolkit",
		    trimmed(outcome.output.data));
}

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
	struct list candidates = list_split(search, BLANKS);
	for (size_t i = 0; i < candidates.count; i++)
		if (toolkit_take_first(toolkit, candidates.items[i], "a standard place"))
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
