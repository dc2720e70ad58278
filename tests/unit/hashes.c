/* The known answers are those of Python's hashlib, and for no salt also of b2sum -l 128. */
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "unit.h"

TEST(a_digest_is_blake2b_on_both_sides_of_a_block_and_at_any_alignment)
{
	static const struct {
		size_t size;
		const char *name;
	} known[] = {
		{0, "cae66941d9efbd404e4d88758ea67670"},
		{1, "7025e075d5e2f6cde3cc051a31f07660"},
		{127, "28b1296c7d4807883de6ee4ec04dcc0a"},
		{128, "a74787004ef589e31149183900d0294a"},
		{129, "aaf1b0371f6d4ee49ee4fb5ddd9c49ef"},
		{256, "1142c504dcd26338b7cbcf41424540d0"},
		{1000, "bca120dfd89cd95d82898473a5b01c90"},
	};
	unsigned char bytes[1 + 1000];

	for (size_t start = 0; start < 2; start++) {
		for (size_t i = 0; i < 1000; i++)
			bytes[start + i] = (unsigned char)(i % 251);
		for (size_t i = 0; i < COUNT_OF(known); i++)
			CHECK_TEXT(
				digest_name(digest_bytes(NO_DIGEST, bytes + start, known[i].size)),
				known[i].name);
	}
}

TEST(the_digest_so_far_is_the_salt_of_the_next)
{
	struct digest first = digest_text(NO_DIGEST, "abc");

	CHECK_TEXT(digest_name(first), "cf4ab791c62b8d2b2109c90275287816");
	CHECK_TEXT(digest_name(digest_text(first, "def")), "81145f3eba93529429fa855265c3717b");
}

TEST(sha256_gives_the_known_answers)
{
	static const char two_blocks[] = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";

	CHECK_TEXT(sha256_hex("", 0),
	           "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
	CHECK_TEXT(sha256_hex(two_blocks, strlen(two_blocks)),
	           "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}
