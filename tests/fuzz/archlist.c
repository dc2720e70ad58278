/* An arch list is sorted, and means the same once it is spelled out. */
#include "cuda/arch.h"
#include "text.h"

static void fuzz_text(char *text)
{
	for (enum arch_grammar grammar = GRAMMAR_OWN; grammar <= GRAMMAR_TORCH; grammar++) {
		struct arch_list list = {0}, again = {0};
		const char *bad = arch_list_parse(text, grammar, &list);

		require(!bad || strstr(text, bad));
		if (bad || !list.archs.count)
			continue;
		for (size_t i = 1; i < list.archs.count; i++)
			require(arch_compare(list.archs.items[i - 1], list.archs.items[i]) < 0);
		struct list names = archs_names(&list.archs);
		require(!arch_list_parse(list_join(&names, " "), GRAMMAR_OWN, &again));
		struct list respelled = archs_names(&again.archs);
		require_same(&names, &respelled);
		require(archs_from(&list.archs, list.archs.items[0]).count > 0);
	}
}
