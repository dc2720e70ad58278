/* What this machine, or the cgroup that we run in, has to give. */
#ifndef KMK_RUN_MACHINE_H
#define KMK_RUN_MACHINE_H

#include <stdint.h>

int machine_cores(void);
uint64_t machine_free_memory(void);
/* Keeps this process and its children on that many cores, starting with the one it is on. */
void machine_confine(int cores);

#endif
