/* The commands of the host compiler: for C and C++ sources, and for links. */
#ifndef KMK_COMPILER_HOST_H
#define KMK_COMPILER_HOST_H

#include "compiler/command.h"
#include "graph/job.h"

#define WHOLE_ARCHIVE_ON "-Wl,--whole-archive"
#define WHOLE_ARCHIVE_OFF "-Wl,--no-whole-archive"

/* The whole command for a job that compiles a C or C++ source. */
struct command host_compile_command(const struct job *job);
/* "c" or "c++", as -x takes it. The host code of a CUDA source is C++. */
const char *host_language(const struct unit *unit);
/* CPPFLAGS, then CFLAGS or CXXFLAGS, whichever the language of the job's unit takes. */
const struct list *packager_flags(const struct job *job);
/* The flags that find the headers of a binary's .libs. `binary` may be NULL. */
struct list binary_include_flags(const struct binary *binary);
/* Its words for the host link, before the libraries: from its flags, its members' and .ldflags. */
struct list binary_link_options(const struct binary *binary);
/* Those options that fall to the user of an archive, which is never linked itself. */
struct list archive_link_options(const struct binary *binary);
/* What a program that holds the binary's objects and siblings must link after them. */
struct list binary_link_flags(const struct binary *binary);
/* Adds the outputs of the job's parts, in order. */
void command_add_parts(struct command *command, const struct job *job);
/* Where a compiler or linker is told to list the files that it read. */
char *depfile_path(const struct job *job);

#endif
