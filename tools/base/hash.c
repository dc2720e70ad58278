#include "base/hash.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define ROTATE64(x, n) ((x) << (n) | (x) >> (64 - (n)))
#define ROTATE32(x, n) ((x) >> (n) | (x) << (32 - (n)))
#define ODD_A 0x9e3779b97f4a7c15U
#define ODD_B 0xd6e8feb86659fd93U
/* One-to-one in each argument, so a change to a single word always shows. */
#define STIR(state, word) (ROTATE64((state) + (word)*ODD_A, 29) * ODD_B)

typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned_word;

HOT_LOOP uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const unaligned_word *word = bytes;
	uint64_t tail = 0;

	hash = STIR(hash, size + 1);
	if (size >= 32) {
		uint64_t a = hash, b = ~hash, c = ODD_A, d = ODD_B;

		for (; size >= 32; size -= 32, word += 4) {
			a = STIR(a, word[0]);
			b = STIR(b, word[1]);
			c = STIR(c, word[2]);
			d = STIR(d, word[3]);
		}
		hash = STIR(a, b);
		hash = STIR(hash, c);
		hash = STIR(hash, d);
	}
	for (; size >= 8; size -= 8, word++)
		hash = STIR(hash, *word);
	for (; size; size--)
		tail = tail << 8 | ((const unsigned char *)word)[size - 1];
	hash = STIR(hash, tail);
	hash = (hash ^ hash >> 32) * ODD_A;
	return hash ^ hash >> 29;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, strlen(text));
}

uint64_t hash_number(uint64_t hash, uint64_t number)
{
	return hash_bytes(hash, &number, sizeof(number));
}

uint64_t hash_list(uint64_t hash, const struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		hash = hash_text(hash, list->items[i]);
	return hash_number(hash, list->count);
}

static void write_hex(char *to, uint64_t number, int digits)
{
	for (; digits--; number >>= 4)
		to[digits] = "0123456789abcdef"[number & 15];
}

char *hash_name(uint64_t hash)
{
	char *name = allocate(17);

	write_hex(name, hash, 16);
	return name;
}

/* The first 32 bits after the point of a square or cube root. */
static uint32_t root_fraction(unsigned number, int degree)
{
	double root = 2;

	for (int step = 0; step < 40; step++)
		root = ((degree - 1) * root + number / (degree == 2 ? root : root * root)) / degree;
	return (uint32_t)((root - (unsigned)root) * 4294967296.0);
}

/* FIPS 180-4 takes its constants from the roots of the first primes. */
static void sha256_constants(uint32_t state[8], uint32_t rounds[64])
{
	for (unsigned number = 2, found = 0; found < 64; number++) {
		unsigned divisor = 2;

		while (number % divisor)
			divisor++;
		if (divisor < number)
			continue;
		if (found < 8)
			state[found] = root_fraction(number, 2);
		rounds[found++] = root_fraction(number, 3);
	}
}

HOT_LOOP static void sha256_block(uint32_t state[8], const uint32_t rounds[64], const uint8_t *in)
{
	uint32_t w[64], a = state[0], b = state[1], c = state[2], d = state[3];
	uint32_t e = state[4], f = state[5], g = state[6], h = state[7];

	for (int i = 0; i < 16; i++, in += 4)
		w[i] = (uint32_t)in[0] << 24 | (uint32_t)in[1] << 16 | (uint32_t)in[2] << 8 | in[3];
	for (int i = 16; i < 64; i++)
		w[i] = w[i - 16] + w[i - 7] +
		       (ROTATE32(w[i - 15], 7) ^ ROTATE32(w[i - 15], 18) ^ w[i - 15] >> 3) +
		       (ROTATE32(w[i - 2], 17) ^ ROTATE32(w[i - 2], 19) ^ w[i - 2] >> 10);
	for (int i = 0; i < 64; i++) {
		uint32_t first = h + (ROTATE32(e, 6) ^ ROTATE32(e, 11) ^ ROTATE32(e, 25)) +
		                 ((e & f) ^ (~e & g)) + rounds[i] + w[i];
		uint32_t second = (ROTATE32(a, 2) ^ ROTATE32(a, 13) ^ ROTATE32(a, 22)) +
		                  ((a & b) ^ (a & c) ^ (b & c));

		h = g, g = f, f = e, e = d + first;
		d = c, c = b, b = a, a = first + second;
	}
	state[0] += a, state[1] += b, state[2] += c, state[3] += d;
	state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

char *sha256_hex(const void *bytes, size_t size)
{
	uint32_t state[8], rounds[64];
	uint8_t last[128] = {0};
	size_t rest = size % 64, padded = rest < 56 ? 64 : 128;
	char *hex = allocate(65);

	sha256_constants(state, rounds);
	for (size_t at = 0; at + 64 <= size; at += 64)
		sha256_block(state, rounds, (const uint8_t *)bytes + at);
	if (rest)
		memcpy(last, (const uint8_t *)bytes + size - rest, rest);
	last[rest] = 0x80;
	for (size_t i = 0; i < 8; i++)
		last[padded - 1 - i] = (uint8_t)((uint64_t)size * 8 >> 8 * i);
	for (size_t at = 0; at < padded; at += 64)
		sha256_block(state, rounds, last + at);
	for (size_t i = 0; i < 8; i++)
		write_hex(hex + 8 * i, state[i], 8);
	return hex;
}

/* The halves start from different seeds, so bytes that collide in one do not in the other. */
struct digest digest_bytes(struct digest digest, const void *bytes, size_t size)
{
	return (struct digest){hash_bytes(digest.high, bytes, size),
	                       hash_bytes(digest.low ^ 0x5851f42d4c957f2dU, bytes, size)};
}

struct digest digest_text(struct digest digest, const char *text)
{
	return digest_bytes(digest, text, strlen(text));
}

struct digest digest_number(struct digest digest, uint64_t number)
{
	return digest_bytes(digest, &number, sizeof(number));
}

struct digest digest_list(struct digest digest, const struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		digest = digest_text(digest, list->items[i]);
	return digest_number(digest, list->count);
}

struct digest digest_join(struct digest digest, struct digest other)
{
	return digest_bytes(digest, &other, sizeof(other));
}

bool digest_equal(struct digest a, struct digest b)
{
	return a.high == b.high && a.low == b.low;
}

bool digest_is_set(struct digest digest)
{
	return digest.high || digest.low;
}

char *digest_name(struct digest digest)
{
	return concat(hash_name(digest.high), hash_name(digest.low), NULL);
}
