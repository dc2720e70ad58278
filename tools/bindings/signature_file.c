/* kernels_bindings.json. Users commit it, so the reader trusts nothing in it. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/map.h"
#include "base/memory.h"
#include "bindings/signature.h"

enum { SIGNATURES_SCHEMA = 1, MOST_TYPES = 10000, MOST_TYPE_LEVELS = 64 };

#define LARGEST_TYPE ((size_t)1 << 40)

static const char *const type_kind_names[] = {[TYPE_ENUM] = "enum",
                                              [TYPE_STRUCT] = "struct",
                                              [TYPE_UNION] = "union",
                                              [TYPE_OPAQUE] = "opaque"};

const char *type_spelling(const struct type *type)
{
	if (type->kind == TYPE_POINTER)
		return concat(type->to_const ? "*const " : "*mut ", type_spelling(type->element),
		              NULL);
	if (type->kind == TYPE_ARRAY)
		return format("[%zu]%s", type->count, type_spelling(type->element));
	return type_is_named(type) ? type->key : type->name;
}

static void members_json(struct json *json, const char *key, const struct members *members,
                         bool placed)
{
	json_rows(json, key);
	for (size_t i = 0; i < members->count; i++) {
		const struct member *member = &members->items[i];

		json_object(json, NULL);
		json_text(json, "name", member->name);
		if (member->type)
			json_text(json, "type", type_spelling(member->type));
		else
			json_text(json, "value", member->value);
		if (placed)
			json_integer(json, "offset", (long long)member->offset);
		if (member->bits) {
			json_integer(json, "bit", member->bit);
			json_integer(json, "bits", member->bits);
		}
		json_end(json);
	}
	json_end(json);
}

static void type_json(struct json *json, const struct type *type)
{
	json_object(json, NULL);
	json_text(json, "key", type->key);
	json_text(json, "name", type->name);
	json_text(json, "kind", type_kind_names[type->kind]);
	if (type->kind == TYPE_ENUM) {
		json_text(json, "type", type->element->name);
		members_json(json, "values", &type->members, false);
	} else if (type->kind != TYPE_OPAQUE) {
		json_integer(json, "size", (long long)type->size);
		json_count(json, "align", type->align ? (long long)type->align : -1);
		members_json(json, "fields", &type->members, true);
	}
	json_end(json);
}

static void signature_json(struct json *json, const struct signature *kernel)
{
	json_object(json, NULL);
	json_text(json, "name", kernel->name);
	json_text(json, "symbol", kernel->symbol);
	json_integer(json, "min_arch", kernel->min_arch);
	if (kernel->problem)
		json_text(json, "untyped", kernel->problem);
	else
		members_json(json, "params", &kernel->params, false);
	json_end(json);
}

char *signatures_json(const struct signatures *all)
{
	struct buffer text = {0};
	struct json json = {.out = &text};

	json_document(&json, SIGNATURES_SCHEMA);
	json_rows(&json, "types");
	for (size_t i = 0; i < all->type_count; i++)
		type_json(&json, all->types[i]);
	json_end(&json);
	json_rows(&json, "images");
	for (size_t i = 0; i < all->count; i++) {
		json_object(&json, NULL);
		json_text(&json, "name", all->sets[i].name);
		json_rows(&json, "kernels");
		for (size_t j = 0; j < all->sets[i].count; j++)
			signature_json(&json, &all->sets[i].kernels[j]);
		json_end(&json);
		json_end(&json);
	}
	json_finish(&json);
	return text.data;
}

/* After the first problem each function still returns something harmless. */
struct signature_reader {
	struct map types;    /* by key; one that has no name yet can only be pointed to */
	const char *reading; /* the name of the type or kernel at hand */
	const char *problem;
};

static void reader_refuse(struct signature_reader *reader, const char *field)
{
	if (!reader->problem)
		reader->problem =
			format("\"%s\" is missing or wrong in %s", field, reader->reading);
}

static const char *reader_text(struct signature_reader *reader, const struct json_value *object,
                               const char *key)
{
	const char *text = json_member(object, key)->text;

	if (!text)
		reader_refuse(reader, key);
	return text ? text : "";
}

/* A number that is absent or null is 0. */
static size_t reader_number(struct signature_reader *reader, const struct json_value *object,
                            const char *key, size_t most)
{
	const struct json_value *value = json_member(object, key);

	if (value->type == JSON_NUMBER && value->number >= 0 && value->number <= (double)most &&
	    value->number == (double)(size_t)value->number)
		return (size_t)value->number;
	if (value->type != JSON_NULL)
		reader_refuse(reader, key);
	return 0;
}

static struct json_value reader_array(struct signature_reader *reader,
                                      const struct json_value *object, const char *key)
{
	if (json_member(object, key)->type == JSON_ARRAY)
		return *json_member(object, key);
	reader_refuse(reader, key);
	return (struct json_value){0};
}

/* NULL if the text spells no type. One that is held by value must have been defined. */
static struct type *type_parse(const struct map *types, const char *text, bool pointed_to,
                               int level)
{
	const char *to_const = after_prefix(text, "*const "), *to_mut = after_prefix(text, "*mut ");
	struct type *type;
	char *rest;

	if (level > MOST_TYPE_LEVELS)
		return NULL;
	if (to_const || to_mut) {
		type = type_parse(types, to_const ? to_const : to_mut, true, level + 1);
		return type ? type_pointer(type, to_const) : NULL;
	}
	if (*text == '[' && !pointed_to) {
		size_t count = strtoull(text + 1, &rest, 10);

		type = *rest == ']' ? type_parse(types, rest + 1, false, level + 1) : NULL;
		return type && count && count <= LARGEST_TYPE / type->size ? type_array(type, count)
		                                                           : NULL;
	}
	type = type_built_in(text) ? type_built_in(text) : map_get(types, text);
	return type && (pointed_to || (type->name && type->size)) ? type : NULL;
}

static struct member *reader_member(struct signature_reader *reader, const struct json_value *item,
                                    struct members *members)
{
	struct type *type = type_parse(&reader->types, reader_text(reader, item, "type"), false, 0);

	if (!type)
		reader_refuse(reader, "type");
	return member_add(members, reader_text(reader, item, "name"),
	                  type ? type : type_built_in("u8"));
}

static void reader_fields(struct signature_reader *reader, const struct json_value *item,
                          struct type *type)
{
	struct json_value fields = reader_array(reader, item, "fields");
	size_t end = 0; /* in bits */

	type->size = reader_number(reader, item, "size", LARGEST_TYPE);
	type->align = reader_number(reader, item, "align", 1 << 16);
	if (!type->size)
		reader_refuse(reader, "size");
	if (type->align && (type->align & (type->align - 1) || type->size % type->align))
		reader_refuse(reader, "align");
	for (size_t i = 0; i < fields.count; i++) {
		struct member *field = reader_member(reader, &fields.items[i], &type->members);
		bool whole = field->type->kind != TYPE_INTEGER && field->type->kind != TYPE_ENUM;

		field->offset = reader_number(reader, &fields.items[i], "offset", type->size);
		field->bits = reader_number(reader, &fields.items[i], "bits",
		                            whole ? 0 : field->type->size * 8);
		field->bit = reader_number(reader, &fields.items[i], "bit", field->bits ? 7 : 0);

		size_t start = field->offset * 8 + field->bit;
		bool misplaced = type->kind == TYPE_UNION ? start != 0 : start < end;
		end = start + (field->bits ? field->bits : field->type->size * 8);
		if (misplaced || end > type->size * 8)
			reader_refuse(reader, "offset");
	}
}

static void reader_values(struct signature_reader *reader, const struct json_value *item,
                          struct type *type)
{
	struct json_value values = reader_array(reader, item, "values");

	type->element = type_built_in(reader_text(reader, item, "type"));
	if (!type->element || type->element->kind != TYPE_INTEGER)
		reader_refuse(reader, "type");
	type->size = type->element ? type->element->size : 0;
	for (size_t i = 0; i < values.count; i++) {
		const char *value = reader_text(reader, &values.items[i], "value");

		if (!equal(value, *value == '-' ? format("%lld", strtoll(value, NULL, 10))
		                                : format("%llu", strtoull(value, NULL, 10))))
			reader_refuse(reader, "value");
		member_add(&type->members, reader_text(reader, &values.items[i], "name"), NULL)
			->value = value;
	}
}

static void reader_type(struct signature_reader *reader, const struct json_value *item,
                        struct type *type)
{
	reader->reading = concat("the type ", type->key, NULL);
	for (size_t kind = TYPE_ENUM; kind < COUNT_OF(type_kind_names); kind++)
		if (equal(reader_text(reader, item, "kind"), type_kind_names[kind]))
			type->kind = (enum type_kind)kind;
	if (!type_is_named(type))
		reader_refuse(reader, "kind");
	else if (type->kind == TYPE_ENUM)
		reader_values(reader, item, type);
	else if (type->kind != TYPE_OPAQUE)
		reader_fields(reader, item, type);
	type->name = reader_text(reader, item, "name");
}

static struct signature reader_kernel(struct signature_reader *reader,
                                      const struct json_value *item)
{
	struct signature kernel = {.name = reader_text(reader, item, "name")};

	reader->reading = concat("the kernel ", kernel.name, NULL);
	kernel.symbol = reader_text(reader, item, "symbol");
	kernel.min_arch = (int)reader_number(reader, item, "min_arch", 9999);
	kernel.problem = json_member(item, "untyped")->text;

	struct json_value params =
		kernel.problem ? (struct json_value){0} : reader_array(reader, item, "params");
	for (size_t i = 0; i < params.count; i++)
		if (reader_member(reader, &params.items[i], &kernel.params)->type->kind ==
		    TYPE_ARRAY)
			reader_refuse(reader, "type");
	return kernel;
}

const char *signatures_parse(struct signatures *all, const char *text, size_t size)
{
	struct signature_reader reader = {.reading = "the outermost object"};
	struct json_value root;
	const char *problem = json_parse(text, size, &root);

	if (problem)
		return problem;

	size_t schema = reader_number(&reader, &root, "schema", 1 << 20);
	if (schema > SIGNATURES_SCHEMA)
		return format("it has schema %zu, from a later release of kernels.mk", schema);
	if (!schema)
		reader_refuse(&reader, "schema");

	struct json_value types = reader_array(&reader, &root, "types");
	struct json_value images = reader_array(&reader, &root, "images");
	if (types.count > MOST_TYPES)
		return format("it has more than the limit of %d types", MOST_TYPES);

	struct type *named = allocate((types.count + 1) * sizeof(*named));
	reader.reading = "a type";
	for (size_t i = 0; i < types.count; i++) {
		named[i].key = reader_text(&reader, &types.items[i], "key");
		map_put(&reader.types, named[i].key, &named[i]);
	}
	for (size_t i = 0; i < types.count; i++)
		reader_type(&reader, &types.items[i], &named[i]);
	for (size_t i = 0; i < images.count && !reader.problem; i++) {
		reader.reading = "an image";

		struct json_value kernels = reader_array(&reader, &images.items[i], "kernels");
		struct kernel_set *set =
			signatures_add(all, reader_text(&reader, &images.items[i], "name"));
		for (size_t j = 0; j < kernels.count; j++)
			kernel_set_add(set, reader_kernel(&reader, &kernels.items[j]));
	}
	return reader.problem;
}
