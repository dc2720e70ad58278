/* Turning the lists of sources and globs that a makefile declares into files. */
#ifndef KMK_CONFIG_SOURCES_H
#define KMK_CONFIG_SOURCES_H

#include "config/configuration.h"
#include "config/settings.h"

/* What all the lists of one makefile have come to so far. */
struct sources {
	const struct configuration *config;
	struct settings *settings;
	struct list excluded; /* KERNELS_EXCLUDE */
	struct list names;    /* of every source that became a unit */
	struct list missing;  /* listed sources that do not exist, unless a rule makes them */
	struct list searched; /* the folders that globs looked in */
	/* The .needs of globs and of missing sources. Making them may change what the lists hold.
	 */
	struct list generators;
	struct list awaited; /* the errors that they may yet remove: of globs that match nothing */
};

struct sources sources_begin(const struct configuration *config, struct settings *settings);
/*
 * The sorted names of the files that the words stand for, but for those that a !GLOB among them or
 * KERNELS_EXCLUDE takes out. `variable` is for messages.
 */
struct list sources_expand(struct sources *sources, const char *variable, const struct list *words);
/* The same for a list of a binary that has those .needs. */
struct list sources_expand_after(struct sources *sources, const char *variable,
                                 const struct list *words, const struct list *needs);
/* A hash of what the lists came to. */
uint64_t sources_key(const struct sources *sources);
/* Where a file is: here, or else under VPATH. */
const char *source_locate(const struct request *request, const char *name);
/* The folders of VPATH. */
struct list vpath_folders(const struct request *request);
/* The error for one of the missing sources, once no rule has made it. */
const char *missing_source_error(const char *path);

#endif
