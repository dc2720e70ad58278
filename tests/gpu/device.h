/* The first GPU, through the CUDA runtime. Any failure ends the test with its reason. */
#ifndef DEVICE_H
#define DEVICE_H

#include <stdbool.h>
#include <stddef.h>

/* False, after printing a skip line for `test`, when there is no driver or no GPU. */
bool device_open(const char *test);

/* Such as 90. */
int device_capability(void);

/* A buffer lives until the test ends. One made from NULL is all NaN, as FP32 or as BF16. */
void *device_buffer(const void *content, size_t size);

/* Waits for the GPU, and reads a whole buffer. A write just past its end fails the test. */
void *device_read(const void *buffer, size_t size);

/* Takes what a function of kernels_bindings.h returned. */
void device_launched(int status);

#endif
