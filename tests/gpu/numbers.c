#include "numbers.h"
#include "check.h"

#include <math.h>
#include <string.h>

/* Knuth's MMIX generator, of which only the high bits are good. */
uint32_t random_bits(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return state >> 32;
}

float random_between(float low, float high)
{
	return low + (high - low) * ldexp(random_bits(), -32);
}

float *random_floats(size_t count, float low, float high)
{
	float *values = check_allocate(count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = random_between(low, high);
	return values;
}

uint16_t random_fp16(void)
{
	unsigned exponent = 11 + random_bits() % 5;

	return (random_bits() & 0x83ff) | exponent << 10;
}

static double small_float_value(unsigned bits, int exponent_bits, int fraction_bits)
{
	int bias = (1 << (exponent_bits - 1)) - 1;
	int exponent = bits >> fraction_bits & ((1 << exponent_bits) - 1);
	double fraction = ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
	double size = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);

	return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

double e4m3_value(uint8_t bits)
{
	return small_float_value(bits, 4, 3);
}

double fp16_value(uint16_t bits)
{
	return small_float_value(bits, 5, 10);
}

float bf16_value(uint16_t bits)
{
	uint32_t wide = (uint32_t)bits << 16;
	float value;

	memcpy(&value, &wide, sizeof(value));
	return value;
}

uint16_t bf16_truncate(float value)
{
	uint32_t wide;

	memcpy(&wide, &value, sizeof(wide));
	return wide >> 16;
}
