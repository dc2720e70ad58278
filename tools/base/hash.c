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

static const uint64_t blake2b_start[8] = {
	0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
	0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

/* The order in which each round takes a block's words: a hex digit for each, first on the left. */
static const uint64_t blake2b_orders[12] = {
	0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8,
	0x905724afe1bc683d, 0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a,
	0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0, 0x0123456789abcdef, 0xea489fd61c02b753};

/* Macros and plain variables, since a compiler that does not optimise inlines nothing. */
#define BLAKE2B_HALF(a, b, c, d, first, second)                                                    \
	((a) += (b) + block[order >> 60], order <<= 4, (d) ^= (a),                                 \
	 (d) = ROTATE64(d, 64 - (first)), (c) += (d), (b) ^= (c),                                  \
	 (b) = ROTATE64(b, 64 - (second)))
#define BLAKE2B_MIX(a, b, c, d) (BLAKE2B_HALF(a, b, c, d, 32, 24), BLAKE2B_HALF(a, b, c, d, 16, 63))

/* `total` counts the bytes up to the end of this block. */
HOT_LOOP static void blake2b_block(uint64_t state[8], const unaligned_word *block, uint64_t total,
                                   bool last)
{
	uint64_t a0 = state[0], a1 = state[1], a2 = state[2], a3 = state[3];
	uint64_t b0 = state[4], b1 = state[5], b2 = state[6], b3 = state[7];
	uint64_t c0 = blake2b_start[0], c1 = blake2b_start[1], c2 = blake2b_start[2];
	uint64_t c3 = blake2b_start[3], d0 = blake2b_start[4] ^ total, d1 = blake2b_start[5];
	uint64_t d2 = last ? ~blake2b_start[6] : blake2b_start[6], d3 = blake2b_start[7];

	for (int round = 0; round < 12; round++) {
		uint64_t order = blake2b_orders[round];

		BLAKE2B_MIX(a0, b0, c0, d0), BLAKE2B_MIX(a1, b1, c1, d1);
		BLAKE2B_MIX(a2, b2, c2, d2), BLAKE2B_MIX(a3, b3, c3, d3);
		BLAKE2B_MIX(a0, b1, c2, d3), BLAKE2B_MIX(a1, b2, c3, d0);
		BLAKE2B_MIX(a2, b3, c0, d1), BLAKE2B_MIX(a3, b0, c1, d2);
	}
	state[0] ^= a0 ^ c0, state[1] ^= a1 ^ c1, state[2] ^= a2 ^ c2, state[3] ^= a3 ^ c3;
	state[4] ^= b0 ^ d0, state[5] ^= b1 ^ d1, state[6] ^= b2 ^ d2, state[7] ^= b3 ^ d3;
}

struct digest digest_bytes(struct digest digest, const void *bytes, size_t size)
{
	uint64_t state[8], last[16] = {0};
	size_t done = 0;

	/* The parameter block: 16 bytes of output, no key, no tree, and the salt. */
	memcpy(state, blake2b_start, sizeof(state));
	state[0] ^= 0x01010000 | sizeof(digest);
	state[4] ^= digest.words[0];
	state[5] ^= digest.words[1];
	for (; size - done > sizeof(last); done += sizeof(last))
		blake2b_block(state, (const void *)((const char *)bytes + done),
		              done + sizeof(last), false);
	if (size)
		memcpy(last, (const char *)bytes + done, size - done);
	blake2b_block(state, last, size, true);
	return (struct digest){{state[0], state[1]}};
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
	return memcmp(&a, &b, sizeof(a)) == 0;
}

bool digest_is_set(struct digest digest)
{
	return digest.words[0] || digest.words[1];
}

char *digest_name(struct digest digest)
{
	return concat(hash_name(__builtin_bswap64(digest.words[0])),
	              hash_name(__builtin_bswap64(digest.words[1])), NULL);
}
