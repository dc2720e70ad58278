/*
 * For KERNELS_ONLY, at the end of a preprocessed text. One thread speaks, and the others leave,
 * since a trap of theirs would cut it short. An argument for printf would take local memory, of
 * which ptxas can be told to warn.
 */
static inline __attribute__((device, always_inline)) void kmk_only_leave(const char *name)
{
	if (threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z)
		return;
	printf("kernels.mk: KERNELS_ONLY left out ");
	printf(name);
	printf("\n");
	__trap();
}
