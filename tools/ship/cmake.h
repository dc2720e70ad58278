/* The files by which CMake's find_package(NAME) finds a library, as the target NAME::NAME. */
#ifndef KMK_SHIP_CMAKE_H
#define KMK_SHIP_CMAKE_H

#include "ship/usage.h"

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
