#include "analysis/kernel_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/dynamic.h"
#include "base/hash.h"
#include "base/text.h"

#define NAME_INTERNAL "_INTERNAL"
#define NAME_ANONYMOUS "_GLOBAL__N"

enum { NAME_CLIP_HEAD = 60, NAME_CLIP_TAIL = 27 };

/*
 * `mark` starts an identifier such as _INTERNAL_011c800a_4_k_cu_plain: a hash, the file's name
 * after its length, and more. Its own length comes before it, perhaps after digits that end the
 * last identifier, so this takes the fewest digits that leave room for the file's name.
 */
static size_t kernel_name_digits(const char *from, const char *mark, size_t prefix, size_t *length)
{
	size_t least = prefix + 1, hash = strspn(mark + prefix, "_");

	hash += strspn(mark + prefix + hash, "0123456789abcdef");
	if (hash > 8 && mark[prefix + hash] == '_')
		least += hash + strtoul(mark + prefix + hash + 1, NULL, 10) % 1000;
	for (size_t digits = 1; digits <= 3 && digits <= (size_t)(mark - from) &&
	                        isdigit((unsigned char)*(mark - digits));
	     digits++) {
		*length = strtoul(mark - digits, NULL, 10);
		if (*length >= least && strnlen(mark, *length) == *length)
			return digits;
	}
	return 0;
}

/* Each such identifier becomes `constant`. The mangling stays valid, as it counts identifiers. */
static char *kernel_name_unhash(const char *symbol, const char *prefix, const char *constant)
{
	struct buffer plain = {0};

	for (const char *mark; (mark = strstr(symbol, prefix));) {
		size_t length = 0,
		       digits = kernel_name_digits(symbol, mark, strlen(prefix), &length);

		buffer_add_bytes(&plain, symbol, (size_t)(mark - symbol) - digits);
		buffer_add(&plain, digits ? constant : prefix);
		symbol = mark + (digits ? length : strlen(prefix));
	}
	buffer_add(&plain, symbol);
	return plain.data;
}

char *kernel_unhashed_symbol(const char *symbol)
{
	char *half =
		kernel_name_unhash(symbol_without_source(symbol), NAME_INTERNAL, "9" NAME_INTERNAL);
	char *mangled = kernel_name_unhash(half, NAME_ANONYMOUS, "12" NAME_ANONYMOUS "_1");

	free(half);
	return mangled;
}

char *kernel_stable_name(const char *symbol)
{
	char *mangled = kernel_unhashed_symbol(symbol), *name = demangle(mangled);

	if (!name)
		return mangled;
	free(mangled);
	return name;
}

/* Going back from `end`, the first `stop` outside all brackets, or the start of the text. */
static char *kernel_name_back_to(char *text, char *end, char stop)
{
	long round = 0, angle = 0;

	while (end > text) {
		char c = *--end;

		round += (c == ')') - (c == '(');
		angle += round ? 0 : (c == '>') - (c == '<');
		if (c == stop && round <= 0 && angle <= 0)
			break;
	}
	return end;
}

static void kernel_name_erase(char *text, const char *part)
{
	char *to = text;

	for (const char *from = text; *from;)
		if (*from == *part && starts_with(from, part))
			from += strlen(part);
		else
			*to++ = *from++;
	*to = '\0';
}

char *kernel_short_name(const char *symbol)
{
	char *name = kernel_stable_name(symbol);

	/* The demangler refuses the longest symbols. A number tells such instances apart. */
	if (starts_with(name, "_Z"))
		return format("%s<#%.6s>", kernel_template_name(symbol),
		              hash_name(hash_text(0, name)));
	if (!ends_with(name, ")"))
		return name;
	kernel_name_erase(name, NAME_INTERNAL "::");
	kernel_name_erase(name, "(anonymous namespace)::");
	char *end = kernel_name_back_to(name, name + strlen(name), '(');
	if (end == name)
		return name;
	*end = '\0';
	char *start = kernel_name_back_to(name, end, ' ');
	start += *start == ' ';
	return memmove(name, start, strlen(start) + 1);
}

/*
 * A kernel is never a member of a class, so its symbol starts with namespaces and its own name,
 * each after its length. That needs no demangler, which is slow and refuses the longest names.
 */
char *kernel_template_name(const char *symbol)
{
	const char *own = symbol_without_source(symbol), *rest = after_prefix(own, "_Z");
	bool nested = rest && *rest == 'N';
	struct buffer name = {0};

	/* A device function may be a member, with letters here for const and the like. */
	if (nested)
		rest += 1 + strspn(rest + 1, "rVKRO");
	for (; rest; rest = nested ? rest : NULL) {
		char *word;

		rest += *rest == 'L';
		if (!isdigit((unsigned char)*rest))
			break;
		size_t length = strtoul(rest, &word, 10);
		if (strnlen(word, length) != length)
			break;
		rest = word + length;
		if (starts_with(word, NAME_INTERNAL) || starts_with(word, NAME_ANONYMOUS))
			continue;
		buffer_add(&name, name.size ? "::" : "");
		buffer_add_bytes(&name, word, length);
	}
	return name.data ? name.data : copy_text(own);
}

/* Instances of one template often differ only in their last arguments, so the middle goes. */
char *kernel_name_clip(char *name)
{
	size_t size = strlen(name);

	if (size > NAME_CLIP_HEAD + strlen("...") + NAME_CLIP_TAIL)
		memmove(stpcpy(name + NAME_CLIP_HEAD, "..."), name + size - NAME_CLIP_TAIL,
		        NAME_CLIP_TAIL + 1);
	return name;
}
