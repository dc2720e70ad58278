/*
 * Parsed flags as the words of each program. nvcc compiles only the CUDA sources and does no final
 * link, so what it would hand to the host compiler and the linker is worked out here.
 */
#ifndef KMK_COMPILER_FLAG_WORDS_H
#define KMK_COMPILER_FLAG_WORDS_H

#include "config/flags.h"

enum nvcc_task { NVCC_COMPILES, NVCC_LINKS_DEVICE_CODE };

/*
 * Escaped for nvcc and the shell that it runs, without the language, the archs and -dlto.
 * `host_words` is what else the host pass will get, from CXXFLAGS and .host_flags; or NULL.
 */
struct list flag_words_for_nvcc(const struct flags *flags, const struct list *host_words,
                                enum nvcc_task task);
/* An nvcc flag that hands one word, whole, to the step that `option` (-Xcompiler) names. */
char *flag_passed_on(const char *option, const char *word);
/* The reverse: what that step gets from this flag. Empty if the flag is not for that step. */
struct list flag_handed_words(const char *option, const char *flag);
/* Takes all the flags for that step out of nvcc's words, and returns what the step gets. */
struct list flag_words_take_handed(const char *option, struct list *words);

/* The macros and header search alone, as gcc and clang spell them. */
struct list flag_words_for_preprocessor(const struct flags *flags);
/* All that the host compiler gets for a file in that language, "c" or "c++", but for .std. */
struct list flag_words_for_host(const struct flags *flags, const char *language);
/* What the host compiler gets when it links, but for the libraries of -l. */
struct list flag_words_for_link(const struct flags *flags);

#endif
