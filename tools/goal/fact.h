/* The values of the read-only variables, which kernels.mk asks for on first use. */
#ifndef KMK_GOAL_FACT_H
#define KMK_GOAL_FACT_H

/* Prints that variable's value for the loaded request, and removes its file. Returns 0. */
int fact_print(const char *variable);

#endif
