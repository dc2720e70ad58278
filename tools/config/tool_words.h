/* What can be told from the words for the host compiler, the linker or a step of nvcc. */
#ifndef KMK_CONFIG_TOOL_WORDS_H
#define KMK_CONFIG_TOOL_WORDS_H

#include "base/list.h"

/* The ways in which nvcc cuts text into words. None of them is the shell's. */

/* The values of a list option: commas part them, unless quoted or after a backslash. */
struct list nvcc_items(const char *value);
/*
 * The words of an options file, as nvcc, ptxas, nvlink and fatbinary read one. Double quotes group,
 * a backslash protects the next character, and a single quote is a letter. False for an open quote.
 */
bool nvcc_file_words(const char *text, struct list *words);
/* The words of NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS, which keep their quotes and backslashes. */
bool nvcc_variable_words(const char *text, struct list *words);

/*
 * The words as the program will see them: with the content of each @FILE and --options-file in its
 * place, at any depth. `files`, unless NULL, gains those and every other file that a word makes the
 * program read, such as a profile or a linker script. Some of them may not exist.
 */
struct list tool_words_opened(const struct list *words, struct list *files);

struct unwrapped {
	struct list words;
	bool *wrapped; /* for each word: whether the compiler only hands it on */
};

/*
 * The words that the compiler and one of its programs will see. Those behind `joined` (-Wl,) or
 * `apart` (-Xlinker) come bare, and the @FILEs of both are opened.
 */
struct unwrapped tool_words_unwrapped(const struct list *words, const char *joined,
                                      const char *apart);

/*
 * The words, with -MD for each that would spoil our list of the files that a compile read: -MMD
 * leaves out system headers, and -Wp,-MD,FILE sends the list elsewhere. An @FILE with such a word
 * is replaced by its words.
 */
struct list host_words_listing_all(const struct list *words);
/* The extensions of the files that such a compile names after its object; "" for any others. */
struct list host_words_byproducts(const struct list *words);
/* Whether a compile with these words writes more than its object, as --coverage does. */
bool host_words_write_byproducts(const struct list *words);
/* The last word that starts with the prefix, looking into response files; or NULL. */
const char *host_words_last(const struct list *words, const char *prefix);
/*
 * Adds, once each, those of a compile's words that its link needs as well: -fopenmp and
 * -fsanitize=address, for instance, make code that calls a library of the compiler's.
 */
void host_words_add_runtimes(const struct list *words, struct list *link);
/* Whether the word brings in such a library, so that the user of an archive needs it too. */
bool host_word_needs_runtime(const char *word);

#endif
