/* What reads CUDA source as text, before the preprocessor and after it. */
#include "compiler/search.h"
#include "harness/private.h"
#include "steps/preprocessed.h"
#include "steps/stages.h"
#include "text.h"

static void fuzz_header(const char *text)
{
	const char *path = scratch_file("sm_32_intrinsics.h", text);
	const struct includes *includes = includes_of(path, false);
	struct buffer declarations = {0};

	require(strlen(code_of(path)) <= strlen(text));
	for (size_t i = 0; i < includes->count; i++)
		require(!includes->items[i].name ||
		        (strstr(code_of(path), includes->items[i].name) &&
		         !strchr(includes->items[i].name, '\n')));
	for (size_t i = 0; i < includes->directive_count; i++)
		require(!strchr(includes->directives[i].text, '\n') &&
		        (!i || includes->directives[i].line > includes->directives[i - 1].line));
	private_add_intrinsics(&declarations, scratch);
}

static void fuzz_text(char *text)
{
	struct buffer whole = {.data = text, .size = strlen(text)};
	struct buffer flat = text_without_lines(&whole);
	struct only only;
	struct list matched = {0}, also_keep = {0};

	fuzz_header(text);
	require(digest_is_set(text_tokens(&whole)) && digest_is_set(text_tokens(&flat)));
	text_reads_positions(&whole);
	text_positions(NO_DIGEST, &whole, "k.cu(1): warning");
	text_positions(NO_DIGEST, &whole, text);
	require(!only_parse(&only, "a* k:N=1"));

	struct buffer partial = partial_text(&whole, &only, &also_keep, &matched);
	require(!partial.size || partial.size > whole.size);
	partial_review(&whole, &only, &also_keep, &matched);
	require(matched.count <= only.count);
}
