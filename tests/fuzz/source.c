/* What reads CUDA source as text: comments, tests of the arch, and the preprocessor's output. */
#include "build/arch_use.h"
#include "build/includes.h"
#include "build/preprocessed.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct arch_use use = {0};
	size_t size = strlen(text);

	hash_preprocessed(0, text);
	require(strlen(without_comments(text)) <= size);
	arch_use_scan(&use, text);
	require(arch_use_separates(&use, 80, 89) ==
	        (arch_use_separates(&use, 80, 86) || arch_use_separates(&use, 86, 89)));
}
