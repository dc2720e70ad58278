/* What this machine, or the cgroup that we run in, has to give. */
#ifndef KMK_RUN_MACHINE_H
#define KMK_RUN_MACHINE_H

#include <stdint.h>

struct supply {
	uint64_t amount;
	const char *limit; /* the cgroup's file that holds it down to this, or NULL */
};

/* The cores that we may run on, and the bytes of memory that are free now. */
struct supply machine_core_supply(void);
struct supply machine_memory_supply(void);
/* Their amounts alone. */
int machine_cores(void);
uint64_t machine_free_memory(void);
/* Keeps this process and its children on that many cores, starting with the one it is on. */
void machine_confine(int cores);

#endif
