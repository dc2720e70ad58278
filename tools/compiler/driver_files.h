/*
 * The files that the host compiler's driver reads for its flags, or hands to its programs: specs,
 * plugins, profiles, lists and the like. It names them itself under -###, so that no table of
 * options has to be complete.
 */
#ifndef KMK_COMPILER_DRIVER_FILES_H
#define KMK_COMPILER_DRIVER_FILES_H

#include "compiler/command.h"
#include "graph/job.h"

/* For a job that has its temporary folder. Some of the paths must stay absent. */
struct list driver_files(const struct job *job, const struct command *command);
/* The file system's time when the job made that folder. */
int64_t job_began(const struct job *job);
/*
 * Adds the file that an option's value names, if it does. One that was written since the job began
 * is an output, such as a listing or a map.
 */
void add_named_file(const struct job *job, const char *value, struct list *files);
/* Adds a program, and the one that it starts if it is a script that does no more. */
void add_program(const struct job *job, const char *path, struct list *files);

#endif
