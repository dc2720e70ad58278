/* A kernel's symbol in the forms that people read and type. Each result is allocated. */
#ifndef KMK_ANALYSIS_KERNEL_NAME_H
#define KMK_ANALYSIS_KERNEL_NAME_H

/*
 * The symbol without the hashes of the source's path that nvcc puts in the names of static
 * and anonymous things. It is the same wherever the project was built.
 */
char *kernel_unhashed_symbol(const char *symbol);
/* The C++ signature of that symbol, or the symbol if it has none. */
char *kernel_stable_name(const char *symbol);
/* "ops::fill<int>": without the result, the parameters, and nameless namespaces. */
char *kernel_short_name(const char *symbol);
/* "ops::fill", which all instances of one template share. */
char *kernel_template_name(const char *symbol);
/* Shortens an allocated name in place, to what a row of a table has room for. */
char *kernel_name_clip(char *name);

#endif
