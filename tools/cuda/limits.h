/* What each GPU offers a kernel, what code it takes, and what each driver takes. */
#ifndef KMK_CUDA_LIMITS_H
#define KMK_CUDA_LIMITS_H

#include "cuda/arch.h"

struct chip {
	int number;
	int threads, blocks, shared_kb, barriers; /* for one SM; 0 barriers: not a limit */
	const char *products;
};

/* What one block of a kernel takes. */
struct demand {
	long registers, shared, barriers, virtual_resources;
	int threads;
};

struct occupancy {
	int threads; /* in a block; 0 if occupancy is not known */
	int blocks;  /* on one SM at a time */
	int warps, max_warps;
	const char *limiter; /* warps, blocks, registers, shared, barriers or tensor memory */
};

/* In order of number, ending with a number of 0. */
extern const struct chip chips[];

/* NULL for a chip that is not in the table. */
const struct chip *chip_find(int number);
/* How many such blocks fit on one SM, with the default carve-out and no clusters. */
struct occupancy chip_occupancy(const struct chip *chip, struct demand demand);
/* Resident warps as a rounded share of the most that an SM holds. */
int occupancy_percent(struct occupancy occupancy);

/* Whether the GPU takes that code, which is machine code if it is `real`, and else PTX. */
bool code_runs_on(struct arch code, int gpu);

/* CUDA versions read 13020 for 13.2, and PTX ISA versions 92 for 9.2. */
int cuda_version_parse(const char *text);
char *cuda_version_name(int version);
/* The first CUDA version whose driver compiles that PTX. */
int cuda_for_isa(int isa);
/* The first CUDA version whose driver knows the GPU, or 0. */
int cuda_for_gpu(int gpu);
/* The last CUDA version whose driver knows the GPU, or 0 if none has dropped it. */
int last_cuda_for_gpu(int gpu);

struct driver {
	int version;      /* the CUDA version that it supports; 0 for any that is new enough */
	bool past_tables; /* newer than kmk knows: `version` may be low, and GPUs dropped */
	bool sees_gpu; /* it is the running driver of the GPU in question, so it knows that GPU */
};

/* The driver of a CUDA version, and of a Linux release such as 580. Too old a one has version 0. */
struct driver driver_from_version(int version);
struct driver driver_from_release(int release);
/* The first Linux driver release for a CUDA version, or 0 if it is not known. */
int driver_release_for_cuda(int version);

#endif
