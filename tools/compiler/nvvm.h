/*
 * For -dlto, nvcc tells nvlink to load nvvm/lib64/libnvvm.so from its toolkit, and no flag can
 * overrule that. NVIDIA's wheels have the library in lib/.
 */
#ifndef KMK_COMPILER_NVVM_H
#define KMK_COMPILER_NVVM_H

#include "cuda/toolkit.h"

/* The toolkit's libnvvm if it lies where nvlink will not look; else NULL. */
const char *nvvm_misplaced(const struct toolkit *toolkit);
/*
 * Fills a new folder with symbolic links that make up the same toolkit, with that library in its
 * place. Returns the path of the nvcc in it, or NULL with the cause in errno.
 */
const char *nvvm_mend_toolkit(const struct toolkit *toolkit, const char *folder);

#endif
