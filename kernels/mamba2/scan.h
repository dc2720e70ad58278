/* What api.c needs from the CUDA side. */
#ifndef MAMBA2_SCAN_H
#define MAMBA2_SCAN_H

#include "mamba2.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Takes checked arguments; returns a cudaError_t. */
int scan_launch(const struct mamba2_args *args, int length, void *stream);
const char *scan_error_string(int cuda_error);

#ifdef __cplusplus
}
#endif

#endif
