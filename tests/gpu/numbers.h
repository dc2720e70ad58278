/* Inputs that are the same on every run, and small floats decoded without any CUDA header. */
#ifndef NUMBERS_H
#define NUMBERS_H

#include <stddef.h>
#include <stdint.h>

uint32_t random_bits(void);
float random_between(float low, float high);
float *random_floats(size_t count, float low, float high);

/* Either sign, with a size from 1/16 to 2. */
uint16_t random_fp16(void);

/* These two take finite values only. */
double e4m3_value(uint8_t bits);
double fp16_value(uint16_t bits);

float bf16_value(uint16_t bits);
uint16_t bf16_truncate(float value);

#endif
