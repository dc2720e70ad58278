/* What reads CUDA source as text: comments, tests of the arch, and the preprocessor's output. */
#include "compiler/arch_use.h"
#include "compiler/includes.h"
#include "compiler/preprocessed.h"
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
