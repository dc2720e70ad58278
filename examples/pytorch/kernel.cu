/* In one file, the kernel's call of reduce_block needs no relocatable device code. */
#include "kernels/rowwise/reduce.cu"
#include "kernels/rowwise/rmsnorm.cu"
