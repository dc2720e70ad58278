/* "mpi" in .libs. */
#ifndef KMK_DECLARE_OUTSIDE_MPI_H
#define KMK_DECLARE_OUTSIDE_MPI_H

#include "declare/outside.h"

/* Adds what MPI's compiler wrapper would: that of MPICXX, under MPI_HOME, or on PATH. */
const char *outside_add_mpi(struct outside *outside);

#endif
