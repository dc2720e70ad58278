/*
 * The host compiler's words for a link, read as options. One option has many spellings: a run path
 * may be -Wl,-rpath,DIR, or -Wl,--rpath -Wl,DIR, or -Xlinker -rpath=DIR, or lie in an @FILE.
 */
#ifndef KMK_CONFIG_LINK_OPTIONS_H
#define KMK_CONFIG_LINK_OPTIONS_H

#include "base/list.h"

enum link_role {
	LINK_FOLDER,   /* -L */
	LINK_LIBRARY,  /* -l */
	LINK_INPUT,    /* the path of an object or a library */
	LINK_RUN_PATH, /* -rpath */
	LINK_MODE,     /* it holds for the libraries that follow, as --whole-archive and -Bstatic */
	LINK_SYMBOL,   /* it changes what a symbol stands for, or asks for one: --wrap, -u */
	LINK_NAME,  /* its value may look like a file, but is not read: a soname, a map to write */
	LINK_OTHER, /* its value, if it has one, may be a file that is read */
};

struct link_options {
	struct link_option {
		enum link_role role;
		const char *name;  /* with one dash, and without what follows "=" */
		const char *value; /* "" if it has none */
		struct list words; /* that give the host compiler this option alone */
	} * items;
	size_t count;
};

/* nvlink spells its folders and libraries in the same way, so this reads its words too. */
struct link_options link_options_read(const struct list *words);
/* The values of the options that have that role, in order. */
struct list link_values(const struct list *words, enum link_role role);
/* The last --as-needed or --no-as-needed that still holds at the end, behind -Wl; or NULL. */
const char *link_final_need(const struct list *words);
/* Whether it describes one linked file, as its soname, and cannot stand for several. */
bool link_option_is_particular(const struct link_option *option);
/* Whether a word is the path of an object, an archive or a shared library, going by its name. */
bool is_link_input(const char *word);

#endif
