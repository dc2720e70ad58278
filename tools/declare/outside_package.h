/* The .packages setting. */
#ifndef KMK_DECLARE_OUTSIDE_PACKAGE_H
#define KMK_DECLARE_OUTSIDE_PACKAGE_H

#include "declare/outside.h"

/* Adds what pkg-config gives for the words: names, each perhaps with a version, as "zlib>=1.2". */
const char *outside_add_packages(struct outside *outside, const struct list *words);

#endif
