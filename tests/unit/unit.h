/* Tests of kmk's pure parts. Each TEST runs in its own process, in an empty folder. */
#ifndef KMK_TESTS_UNIT_H
#define KMK_TESTS_UNIT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"
#include "base/text.h"

#define TEST(name)                                                                                 \
	static void name(void);                                                                    \
	__attribute__((constructor)) static void name##_add(void)                                  \
	{                                                                                          \
		test_add(#name, name);                                                             \
	}                                                                                          \
	static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, #condition))
/* Either text may be NULL. */
#define CHECK_TEXT(got, wanted) test_compare(__FILE__, __LINE__, got, wanted)
/* `wanted` has the items of the list, joined by "|". */
#define CHECK_LIST(got, wanted) CHECK_TEXT(test_joined(got), wanted)

/* How often a property is tried. KMK_TEST_SEED chooses other inputs. */
enum { ROUNDS = 2000 };

void test_add(const char *name, void (*run)(void));
_Noreturn void test_fail(const char *file, int line, const char *what);
void test_compare(const char *file, int line, const char *got, const char *wanted);
const char *test_joined(struct list list);

size_t random_below(size_t bound);
/* Up to `most` of the pieces, which are separated by "|", in any order. A failure shows it. */
char *random_text(const char *pieces, size_t most);

#endif
