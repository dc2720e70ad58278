/* .max_glibc: whether a linked binary loads on a Linux of that age. */
#ifndef KMK_ANALYSIS_GLIBC_H
#define KMK_ANALYSIS_GLIBC_H

#include "analysis/gate.h"

/*
 * Fails if the file needs a glibc after 2.`minor`, or a libstdc++ or libgcc that is newer than the
 * wheel tag manylinux_2_`minor` allows. The failure names the symbols.
 */
void gate_glibc(const char *path, int minor, struct verdict *verdict);

#endif
