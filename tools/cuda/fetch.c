#include "cuda/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"

#define FETCH_VERSION "13.0.88"
#define FETCH_ROOT "nvidia/cu13"
#define FETCH_WHEELS                                                                               \
	"nvidia-cuda-nvcc==" FETCH_VERSION " nvidia-cuda-crt==" FETCH_VERSION                      \
	" nvidia-nvvm==" FETCH_VERSION " nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85"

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
	die("cannot fetch nvcc: pip was not found; install pip, or the CUDA toolkit");
}

void fetch_toolkit(void)
{
	const char *folder = fetch_folder();

	if (!folder)
		die("cannot fetch nvcc: there is no cache folder; set HOME or XDG_CACHE_HOME");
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
	struct list argv = find_pip(), environment = {0};
	struct list rest =
		list_split("install --quiet --no-deps --no-compile --no-user "
	                   "--only-binary=:all: --disable-pip-version-check " FETCH_WHEELS,
	                   " ");
	struct outcome outcome;

	note("no nvcc was found; fetching CUDA " FETCH_VERSION
	     " from NVIDIA's wheels into %s, once",
	     folder);
	remove_tree(partial);
	make_folders(partial);
	list_extend(&argv, &rest);
	list_add_all(&argv, "--target", target, NULL);
	list_add(&environment, concat("TMPDIR=", partial, NULL));
	bool whole = process_run(&argv, &environment, &outcome) &&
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
