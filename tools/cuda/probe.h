/* Which GPUs and driver this machine has. Each question is asked in a child, with a deadline. */
#ifndef KMK_CUDA_PROBE_H
#define KMK_CUDA_PROBE_H

#include "base/arguments.h"
#include "cuda/arch.h"

struct gpus {
	struct archs archs;  /* of the visible GPUs */
	int driver;          /* the CUDA version it supports, as 13000; 0 if unknown */
	const char *library; /* the driver library that answered, or NULL */
	const char *cause;   /* with no GPU: a word or two, as docs/toolchain.md lists */
	const char *reason;  /* with no GPU: the cause and its fix, in a sentence */
	bool slow;           /* the driver missed its first deadline, though NVML knows a GPU */
};

/* Starts the driver, which takes about 200 ms. If it takes seconds, NVML may answer for it. */
struct gpus gpus_probe(void);
/* Asks NVML instead: ten times as fast, but blind to CUDA_VISIBLE_DEVICES. */
struct archs gpus_installed(void);
/* The driver's CUDA version without starting it, or 0. */
int gpus_driver_version(void);

/* kmk probe. Returns the exit status. */
int probe_command(struct arguments arguments);

#endif
