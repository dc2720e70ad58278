/* What a source's text leads to before any compile: a forecast, from every #include line in it. */
#ifndef KMK_COMPILER_REACH_H
#define KMK_COMPILER_REACH_H

#include "compiler/search.h"

/* Whose headers to follow further: the project's, or the system's too. */
enum reach_depth { REACH_PROJECT, REACH_SYSTEM };

struct reach {
	struct list files;   /* the source, and all that it includes */
	struct list probed;  /* files that a __has_include finds */
	struct list unfound; /* the names that no folder has */
	struct list wanted;  /* where in the project those would be */
	bool computed;       /* some #include names its header through a macro */
};

struct reach reach_of(const struct job *job, enum reach_depth depth);

#endif
