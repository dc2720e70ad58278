/* The goals and the command that give a build to others. Each returns the exit status. */
#ifndef KMK_SHIP_GOALS_H
#define KMK_SHIP_GOALS_H

#include "base/json.h"
#include "graph/plan.h"
#include "ship/usage.h"

/* Every check comes before the first write. */
int install_goal(struct plan *plan);
int uninstall_goal(struct plan *plan);
/* The lines that use each library from C, Python, Rust and Haskell. */
int usage_goal(struct plan *plan);
/* The directives that a crate's build script prints. */
int cargo_goal(struct plan *plan);
/* compile_commands.json, for clangd. */
int compdb_goal(struct plan *plan);

/* The package kernels_mk runs these. Each prints one line of JSON, which its _make.py describes. */

/* What a wheel's metadata needs. It builds nothing, and so answers on any machine. */
int outline_goal(struct plan *plan);
/* The files of a wheel, where they were built. */
int python_goal(struct plan *plan);
/* The same, fit for another machine. Dies on what a wheel must not hold. */
int wheel_goal(struct plan *plan);
/* Dies if the build needs a file that a source distribution cannot hold. */
int sdist_goal(struct plan *plan);
struct json answer_begin(void);
int answer_print(struct json *answer);

/* The files by which CMake's find_package(NAME) finds a library, as the target NAME::NAME. */

/* Side by side. The names are relative to the folder for CMake's packages. */
struct cmake_files {
	struct list names, texts;
};

/* Adds those of one library, if it was built. */
void cmake_files_add(struct cmake_files *files, const struct plan *plan,
                     const struct binary *library, const struct install_dirs *dirs);
/* Whether the build folder has the files of the libraries that it has, and no others. */
bool cmake_files_are_current(const struct plan *plan);
void cmake_files_write(const struct plan *plan);

#endif
