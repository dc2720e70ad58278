#include "cuda/arch.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

bool arch_parse(const char *word, struct arch *arch)
{
	bool ptx = strncasecmp(word, "compute_", 8) == 0;
	int number = 0, digits = 0;

	if (ptx)
		word += 8;
	else if (strncasecmp(word, "sm", 2) == 0)
		word += word[2] == '_' ? 3 : 2;
	for (; isdigit((unsigned char)*word) && digits < 3; digits++)
		number = number * 10 + *word++ - '0';
	if (*word == '.' && digits && digits < 3 && isdigit((unsigned char)word[1])) {
		number = number * 10 + word[1] - '0';
		word += 2;
	}
	char suffix = (char)tolower((unsigned char)*word);
	/* sm_90a and sm_100f were the first of their kinds. */
	bool suffix_fits = (suffix == 'a' && number >= 90) || (suffix == 'f' && number >= 100);
	if (number < 20 || (suffix && (!suffix_fits || word[1])))
		return false;
	*arch = (struct arch){number, suffix, !ptx, ptx};
	return true;
}

char *arch_name(const char *prefix, struct arch arch)
{
	return format("%s%d%.1s", prefix, arch.number, &arch.suffix);
}

static int suffix_rank(char suffix)
{
	return suffix == 'a' ? 2 : suffix == 'f';
}

int arch_compare(struct arch a, struct arch b)
{
	if (a.number != b.number)
		return a.number - b.number;
	return suffix_rank(a.suffix) - suffix_rank(b.suffix);
}

void archs_add(struct archs *set, struct arch arch)
{
	size_t at = 0;

	while (at < set->count && arch_compare(set->items[at], arch) < 0)
		at++;
	if (at < set->count && arch_compare(set->items[at], arch) == 0) {
		set->items[at].real |= arch.real;
		set->items[at].ptx |= arch.ptx;
		return;
	}
	set->items = grow(set->items, set->count, sizeof(arch));
	memmove(set->items + at + 1, set->items + at, (set->count++ - at) * sizeof(arch));
	set->items[at] = arch;
}

const struct arch *archs_find(const struct archs *set, struct arch arch)
{
	for (size_t i = 0; i < set->count; i++)
		if (arch_compare(set->items[i], arch) == 0)
			return &set->items[i];
	return NULL;
}

struct list archs_names(const struct archs *set)
{
	struct list names = {0};

	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].real)
			list_add(&names, arch_name("sm_", set->items[i]));
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].ptx)
			list_add(&names, arch_name("compute_", set->items[i]));
	return names;
}
