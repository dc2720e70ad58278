/* What reads CUDA source as text: comments, the preprocessor's output, and nvcc's dry run. */
#include "compiler/includes.h"
#include "compiler/partial.h"
#include "compiler/steps.h"
#include "compiler/unit_text.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct buffer whole = {.data = text, .size = strlen(text)};
	struct buffer flat = text_without_lines(&whole);
	struct only only;
	struct list matched = {0};
	struct steps steps = {0};

	require(strlen(without_comments(text)) <= whole.size);
	require(digest_is_set(text_meaning(&whole)) && digest_is_set(text_meaning(&flat)));
	text_positions(NO_DIGEST, &whole, "k.cu(1): warning");
	require(!only_parse(&only, "a* k:N=1"));

	struct buffer partial = partial_text(&whole, &only, &matched);
	require(!partial.size || partial.size > whole.size);
	only_parse(&only, text);
	steps_parse(&steps, text, "k.cu", "D");
}
