/* Functions of system libraries that kmk does not link to. */
#ifndef KMK_BASE_DYNAMIC_H
#define KMK_BASE_DYNAMIC_H

/* Cast it to the real type. */
typedef void (*dynamic_function)(void);

/* NULL if the handle is NULL or lacks the function. */
dynamic_function dynamic_find(void *handle, const char *name);
/* The symbol without the prefix that -rdc gives to a static kernel. */
const char *symbol_without_source(const char *symbol);
/* The C++ name that a symbol stands for, allocated. NULL if it is not mangled. */
char *demangle(const char *symbol);
/* The C++ name if there is one, else the symbol. Remembered, so never freed. */
const char *demangled(const char *symbol);

#endif
