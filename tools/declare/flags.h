/* Users' compiler flags: checked, sorted by what they mean, and escaped for nvcc. */
#ifndef KMK_DECLARE_FLAGS_H
#define KMK_DECLARE_FLAGS_H

#include "base/list.h"

struct flags {
	struct list nvcc;    /* ready for nvcc's command line */
	struct list host;    /* the -I, -D and the like, which host files get too */
	struct list folders; /* -I, then -isystem: where headers are searched */
	struct list system_folders;
	struct list included;     /* -include */
	struct list option_files; /* already read into the rest */
	/* What a library takes as part of its .ldflags, .libs and .cudart. */
	struct list link, libraries;
	const char *cudart;
	/* nvcc warns when these are given twice, so only the last is kept. */
	const char *ccbin, *optimize, *standard, *max_registers;
	bool keeps_lines; /* the output holds line numbers */
	bool rdc, lto, own_threads, any_host, compress_mode;
};

/* Adds the flags in `text`. Returns what is wrong with one, or NULL. */
const char *flags_parse(const char *text, struct flags *flags);
void flags_extend(struct flags *flags, const struct flags *more);
void flags_add_to_command(const struct flags *flags, struct list *argv);
/* Notes the header folders and debug options among flags for the host compiler. */
void flags_note_host(struct flags *flags, const struct list *words);
/* An nvcc flag that hands one word, whole, to the step that `option` (-Xcompiler) names. */
char *flag_passed_on(const char *option, const char *word);

#endif
