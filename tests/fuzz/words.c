/* Shell words must survive being quoted and read again. */
#include "base/words.h"
#include "text.h"

static void fuzz_text(char *text)
{
	struct list words = {0}, again = {0}, whole = {0};

	require(words_split(word_quote(text), &whole) && whole.count == 1 &&
	        equal(whole.items[0], text));
	if (!words_split(text, &words))
		return;
	require(words_split(words_join(&words), &again));
	require_same(&words, &again);
}
