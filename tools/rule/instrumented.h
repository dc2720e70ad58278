/* Checks of a binary that kmk cannot load or read as it is: under a sanitizer, or -flto. */
#ifndef KMK_RULE_INSTRUMENTED_H
#define KMK_RULE_INSTRUMENTED_H

#include "run/work.h"

/* As gate_call. A sanitizer's runtime must be in the program, so such a library gets a loader. */
void instrumented_call(struct work *work, const char *function, const struct list *first,
                       struct verdict *verdict);
/*
 * The file to read the product's symbols from. Objects of -flto have none until they are linked,
 * so for an archive of those this is a trial link.
 */
const char *instrumented_symbols_file(struct work *work);

#endif
