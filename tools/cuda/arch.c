#include "cuda/arch.h"

#include <ctype.h>
#include <stdlib.h>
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
	/* Planning asks this for every job, and printf would be a tenth of its time. */
	char name[16] = {0}, *start = name + sizeof(name) - 2;
	unsigned rest = (unsigned)arch.number;

	*start = arch.suffix;
	do
		*--start = (char)('0' + rest % 10);
	while (rest /= 10);
	return concat(prefix, start, NULL);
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

#define ARCH_SEPARATORS BLANKS ",;\"'"

static const char *torch_family(const char *word)
{
	static const char *const families[][2] = {
		{"maxwell", "5.0 5.2+PTX"},
		{"maxwell+tegra", "5.3"},
		{"pascal", "6.0 6.1+PTX"},
		{"volta", "7.0+PTX"},
		{"volta+tegra", "7.2"},
		{"turing", "7.5+PTX"},
		{"ampere", "8.0 8.6+PTX"},
		{"ampere+tegra", "8.7"},
		{"ada", "8.9+PTX"},
		{"hopper", "9.0+PTX"},
		{"blackwell", "10.0 10.3 12.0 12.1+PTX"},
		{"blackwell+tegra", "11.0"},
		{"rubin", "10.7+PTX"},
	};

	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (equal(word, families[i][0]))
			return families[i][1];
	return NULL;
}

static bool cut_suffix(char *word, const char *suffix)
{
	if (!ends_with(word, suffix))
		return false;
	word[strlen(word) - strlen(suffix)] = '\0';
	return true;
}

static bool arch_list_word(char *word, enum arch_grammar grammar, struct arch_list *list,
                           bool *marked)
{
	bool both = cut_suffix(word, "+ptx");
	bool real = !both && cut_suffix(word, "-real");
	bool virtual = !both && !real && cut_suffix(word, "-virtual");
	struct arch arch;

	if (!arch_parse(word, &arch) || (arch.ptx && (real || both)))
		return false;
	*marked = *marked || both || real || virtual || arch.ptx;
	arch.real = arch.real && !virtual;
	arch.ptx = arch.ptx || both || virtual || (grammar == GRAMMAR_CMAKE && !real);
	archs_add(&list->archs, arch);
	return true;
}

const char *arch_list_parse(const char *text, enum arch_grammar grammar, struct arch_list *list)
{
	struct list words = list_split(text, ARCH_SEPARATORS);
	bool marked = false;

	for (size_t i = 0; i < words.count; i++) {
		char *word = lowered(words.items[i]);

		if (equal(word, "native"))
			list->native = true;
		else if (equal(word, "all"))
			list->all = true;
		else if (one_of(word, "all-major all_major"))
			list->all_major = true;
		else if (grammar == GRAMMAR_TORCH && torch_family(word))
			arch_list_parse(torch_family(word), grammar, list);
		else if (!arch_list_word(word, grammar, list, &marked))
			return words.items[i];
	}
	if (grammar == GRAMMAR_OWN)
		list->wants_ptx = !marked;
	else
		list->wants_ptx =
			list->all || list->all_major || (grammar == GRAMMAR_TORCH && list->native);
	return words.count ? NULL : text;
}

bool is_cpu_name(const char *text)
{
	return one_of(
		lowered(text),
		"32 64 x86 x64 x86_64 x86-64 amd64 i386 i486 i586 i686 arm arm64 aarch64 armhf "
		"armel armv6l armv7l armv7 armv8 sbsa ppc ppc64 ppc64le ppc64el powerpc "
		"powerpc64 powerpc64le riscv riscv64 s390 s390x mips mips64 mips64el "
		"loongarch loongarch64 loong64 sparc sparc64 noarch");
}

void archs_add_top_ptx(struct archs *set)
{
	for (size_t i = set->count; i--;) {
		if (!set->items[i].suffix) {
			set->items[i].ptx = true;
			return;
		}
	}
}

struct archs archs_from(const struct archs *set, struct arch least)
{
	struct archs left = {0};

	for (size_t i = 0; i < set->count; i++) {
		struct arch arch = set->items[i];
		/* 10.1 is Thor, which is of no family with 10.0. */
		bool in_family = arch.number / 10 == least.number / 10 &&
		                 (arch.number == 101) == (least.number == 101);

		if (arch.number < least.number || (least.suffix == 'f' && !in_family) ||
		    (least.suffix == 'a' && arch.number != least.number))
			continue;
		if (least.suffix && arch.suffix != 'a' && arch.suffix != least.suffix) {
			arch.suffix = least.suffix;
			/* PTX for one chip adds nothing to that chip's machine code. */
			arch.ptx = arch.ptx && !(arch.real && least.suffix == 'a');
		}
		archs_add(&left, arch);
	}
	return left;
}

const char *arch_first_release(struct arch arch)
{
	const char *number = format("%d", arch.number);

	if (arch.number == 107)
		return "13.4";
	if (one_of(number, "88 110"))
		return "13.0";
	if (one_of(number, "103 121") || (arch.suffix == 'f' && one_of(number, "100 101 120")))
		return "12.9";
	if (one_of(number, "100 101 120"))
		return "12.8";
	return one_of(number, "89 90") ? "12.0" : NULL;
}

const char *arch_suffix_advice(const char *error)
{
	static const struct {
		const char *instruction;
		int chip;
	} special[] = {{"'wgmma.", 90}, {"'setmaxnreg", 90}, {"'tcgen05.", 100}};
	static const char phrase[] = "not supported on .target 'sm_";
	const char *target = strstr(error, phrase);
	char *suffix = NULL;
	int number = target ? (int)strtol(target + strlen(phrase), &suffix, 10) : 0;

	for (size_t i = 0; target && i < COUNT_OF(special); i++) {
		int chip = special[i].chip;

		if (!strstr(error, special[i].instruction))
			continue;
		if (number == chip && *suffix == '\'')
			return format(
				"that instruction needs sm_%da, and %d means plain sm_%d here, "
				"in CUDA_COMPUTE_CAP too; ask for %da, or set the source's "
				".min_arch = sm_%da",
				chip, chip, chip, chip, chip);
		return format("that instruction needs a chip such as sm_%da; set the source's "
		              ".min_arch = sm_%da to leave out the other archs",
		              chip, chip);
	}
	return NULL;
}
