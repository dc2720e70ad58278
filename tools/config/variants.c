#include "config/variants.h"

#include <ctype.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"

#define NO_VALUE "none"

static bool is_macro_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

bool is_macro_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!is_macro_character(*c))
			return false;
	return *name && !isdigit((unsigned char)*name);
}

/* A comma inside brackets, as in Tile<16,8>, is part of a value. */
static struct list axis_values(const char *text)
{
	struct list values = {0};
	const char *start = text;
	int depth = 0;

	for (const char *c = text; *c; c++) {
		if (*c == '(' || *c == '{' || (*c == '<' && c > start && is_macro_character(c[-1])))
			depth++;
		else if (depth && strchr(")}>", *c))
			depth--;
		if (*c == ',' && !depth) {
			list_add(&values, copy_span(start, (size_t)(c - start)));
			start = c + 1;
		}
	}
	list_add(&values, start);
	return values;
}

static const char *value_in_names(const char *value)
{
	char *name = copy_text(value);

	for (char *c = name; *c; c++)
		if (!is_macro_character(*c) && !strchr(".+-", *c))
			*c = '_';
	return name;
}

static const char *axis_parse(const char *word, struct axis *axis)
{
	const char *equals = strchr(word, '=');
	struct map names = {0};

	axis->macro = equals ? copy_span(word, (size_t)(equals - word)) : NULL;
	axis->values = axis_values(equals ? equals + 1 : word);
	for (size_t i = 0; i < axis->values.count; i++) {
		const char *value = axis->values.items[i];
		const char *twin = map_get(&names, value_in_names(value));

		if (!*value || strchr(value, '=') || !is_macro_name(equals ? axis->macro : value))
			return format("has '%s'; write each axis as one word, either "
			              "MACRO=VALUE,VALUE or MACRO,MACRO",
			              word);
		if (twin)
			return format("has '%s' and '%s', which give one name to two outputs; drop "
			              "one, or use a typedef",
			              twin, value);
		map_put(&names, value_in_names(value), copy_text(value));
	}
	map_free(&names);
	return NULL;
}

const char *variants_parse(const char *text, struct variants *variants)
{
	struct list words = {0};
	struct map macros = {0};

	*variants = (struct variants){.count = 1};
	if (!words_split(text, &words))
		return "has a quote that is never closed; close it";
	for (size_t i = 0; i < words.count; i++) {
		struct axis axis;
		const char *problem = axis_parse(words.items[i], &axis);

		if (problem)
			return problem;
		if (axis.macro && !map_mark(&macros, axis.macro))
			return format("has two axes for %s; join their values with commas",
			              axis.macro);
		variants->count *= axis.values.count;
		if (variants->count > MOST_VARIANTS)
			return format("gives more than %d combinations, which is the limit; drop "
			              "some values, or sweep in several runs",
			              MOST_VARIANTS);
		variants->axes = grow(variants->axes, variants->axis_count, sizeof(axis));
		variants->axes[variants->axis_count++] = axis;
	}
	return NULL;
}

size_t variants_count(const struct variants *variants)
{
	return variants ? variants->count : 1;
}

static const char *axis_choice(const struct axis *axis, const char *value)
{
	return axis->macro ? concat(axis->macro, "=", value, NULL) : value;
}

struct variant variant_at(const struct variants *variants, size_t index)
{
	struct variant variant = {.index = index, .suffix = ""};
	size_t stride = variants_count(variants);

	for (size_t i = 0; variants && i < variants->axis_count; i++) {
		const struct axis *axis = &variants->axes[i];

		stride /= axis->values.count;

		const char *value = axis->values.items[index / stride % axis->values.count];
		const char *choice = axis_choice(axis, value);
		list_add(&variant.choices, choice);
		variant.suffix = concat(variant.suffix, "-", value_in_names(value), NULL);
		if (!equal(value, NO_VALUE))
			list_add(&variant.defines, choice);
	}
	if (variant.choices.count)
		variant.label = list_join(&variant.choices, " ");
	return variant;
}

bool variant_like(const struct variants *variants, const struct variant *other, size_t *index)
{
	*index = 0;
	if (variants_count(variants) == 1)
		return true;
	for (size_t i = 0; i < variants->axis_count; i++) {
		const struct axis *axis = &variants->axes[i];
		size_t found = axis->values.count;

		/* Several axes may have a bare "none", so any other match is better. */
		for (size_t j = 0; j < axis->values.count; j++)
			if (list_has(&other->choices, axis_choice(axis, axis->values.items[j])) &&
			    (found == axis->values.count ||
			     !equal(axis->values.items[j], NO_VALUE)))
				found = j;
		if (found == axis->values.count)
			return false;
		*index = *index * axis->values.count + found;
	}
	return true;
}
