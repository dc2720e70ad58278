/* The commands of nvcc. */
#ifndef KMK_COMPILER_NVCC_H
#define KMK_COMPILER_NVCC_H

#include "compiler/command.h"
#include "cuda/toolkit.h"
#include "graph/job.h"

/* nvcc, its host compiler and these flags: how each of its commands starts. */
void nvcc_begin(struct command *command, const struct toolkit *toolkit, const struct flags *flags);
/* The same, with the flags that only a device link reads. */
void nvcc_begin_device_link(struct command *command, const struct toolkit *toolkit,
                            const struct flags *flags);
/* The whole command for a job that compiles a CUDA source. */
struct command nvcc_compile_command(const struct job *job);
/* Those of the host compiler's flags that are fit for a .cu file, each behind -Xcompiler. */
struct list nvcc_host_flags(const struct list *words);
/* Adds the flags that build `arch` from the PTX of `ptx_arch`, as IR for the device link if `lto`.
 */
void nvcc_add_arch(struct list *flags, struct arch ptx_arch, struct arch arch, bool lto);
/*
 * Whether the host compiler, as the preprocessor, lists the files that a compile reads. nvcc would
 * add a host pass for that, which a cubin or PTX file never has.
 */
bool nvcc_preprocesses_once(const struct job *job);
/* Whether the compile is spread over several cores with --split-compile. */
bool job_splits(const struct job *job);

/*
 * For -dlto, nvcc tells nvlink to load nvvm/lib64/libnvvm.so from its toolkit, and no flag can
 * overrule that. NVIDIA's wheels have the library in lib/.
 */

/* The toolkit's libnvvm if it lies where nvlink will not look; else NULL. */
const char *nvvm_misplaced(const struct toolkit *toolkit);
/*
 * Fills a new folder with symbolic links that make up the same toolkit, with that library in its
 * place. Returns the path of the nvcc in it, or NULL with the cause in errno.
 */
const char *nvvm_mend_toolkit(const struct toolkit *toolkit, const char *folder);

#endif
