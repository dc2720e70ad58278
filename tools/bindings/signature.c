#include "bindings/signature.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/kernel_name.h"
#include "base/map.h"
#include "base/memory.h"

/* Past this, a template's name stands without its arguments. */
enum { LONGEST_IDENTIFIER = 64 };

#define BUILT_IN(sort, spelling, bytes)                                                            \
	{                                                                                          \
		.kind = (sort), .name = (spelling), .size = (bytes), .mirror_align = (bytes)       \
	}

static struct type built_in_types[] = {
	BUILT_IN(TYPE_VOID, "void", 0),
	BUILT_IN(TYPE_INTEGER, "bool", 1),
	BUILT_IN(TYPE_INTEGER, "char", 1),
	BUILT_IN(TYPE_INTEGER, "i8", 1),
	BUILT_IN(TYPE_INTEGER, "u8", 1),
	BUILT_IN(TYPE_INTEGER, "i16", 2),
	BUILT_IN(TYPE_INTEGER, "u16", 2),
	BUILT_IN(TYPE_INTEGER, "i32", 4),
	BUILT_IN(TYPE_INTEGER, "u32", 4),
	BUILT_IN(TYPE_INTEGER, "i64", 8),
	BUILT_IN(TYPE_INTEGER, "u64", 8),
	BUILT_IN(TYPE_INTEGER, "isize", 8),
	BUILT_IN(TYPE_INTEGER, "usize", 8),
	BUILT_IN(TYPE_INTEGER, "i128", 16),
	BUILT_IN(TYPE_INTEGER, "u128", 16),
	BUILT_IN(TYPE_REAL, "f32", 4),
	BUILT_IN(TYPE_REAL, "f64", 8),
	BUILT_IN(TYPE_BITS, "f16", 2),
	BUILT_IN(TYPE_BITS, "bf16", 2),
	BUILT_IN(TYPE_BITS, "f8e4m3", 1),
	BUILT_IN(TYPE_BITS, "f8e5m2", 1),
	/* The driver asks for 64. CUDA 13 declares 128, which a field under CUDA 12 would miss. */
	{TYPE_TENSOR_MAP, .name = "tensor_map", .size = 128, .mirror_align = 64,
         .over_aligned = true},
};

struct type *type_built_in(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(built_in_types); i++)
		if (equal(built_in_types[i].name, name))
			return &built_in_types[i];
	return NULL;
}

struct type *type_pointer(struct type *element, bool to_const)
{
	struct type *type = allocate(sizeof(*type));

	*type = (struct type){TYPE_POINTER,      .name = "",         .size = 8,
	                      .mirror_align = 8, .element = element, .to_const = to_const};
	return type;
}

struct type *type_array(struct type *element, size_t count)
{
	struct type *type = allocate(sizeof(*type));

	*type = (struct type){TYPE_ARRAY, .name = "", .size = element->size * count,
	                      .element = element, .count = count};
	return type;
}

bool type_is_named(const struct type *type)
{
	return type->kind >= TYPE_ENUM;
}

struct type *type_innermost(struct type *type)
{
	while (type->kind == TYPE_ARRAY)
		type = type->element;
	return type;
}

size_t type_gap(const struct type *type, size_t end, const struct member *field)
{
	size_t next = field ? field->offset : type->size;
	size_t align = type->packed ? 1
	               : field      ? type_innermost(field->type)->mirror_align
	                            : type->mirror_align;

	return (end + align - 1) / align * align >= next ? 0 : next - end;
}

struct member *member_add(struct members *members, const char *name, struct type *type)
{
	members->items = grow(members->items, members->count, sizeof(*members->items));
	members->items[members->count] = (struct member){.name = name, .type = type};
	return &members->items[members->count++];
}

static struct digest type_digest(struct type *type, int depth);

static struct digest members_digest_to(const struct members *members, int depth)
{
	struct digest digest = digest_number(NO_DIGEST, members->count);

	for (size_t i = 0; i < members->count; i++) {
		const struct member *member = &members->items[i];

		digest = digest_text(digest, member->name);
		digest = digest_number(digest, member->offset * 8 + member->bit);
		digest = digest_number(digest, member->bits);
		digest = member->type ? digest_join(digest, type_digest(member->type, depth))
		                      : digest_text(digest, member->value);
	}
	return digest;
}

struct digest members_digest(const struct members *members)
{
	return members_digest_to(members, POINTER_DEPTH);
}

static struct digest type_digest(struct type *type, int depth)
{
	int below = depth - (type->kind == TYPE_POINTER);

	if (digest_is_set(type->digests[depth]))
		return type->digests[depth];

	struct digest digest = digest_text(members_digest_to(&type->members, depth), type->name);
	digest = digest_number(digest_number(digest, type->size), type->kind * 2u + type->to_const);
	if (type->element && below >= 0)
		digest = digest_join(digest, type_digest(type->element, below));
	return type->digests[depth] = digest;
}

const char *kernel_title(const struct signature *kernel)
{
	return kernel_name_clip(copy_text(kernel->name));
}

const char *kernel_identity(const struct signature *kernel)
{
	return kernel_unhashed_symbol(kernel->symbol);
}

struct kernel_set *signatures_add(struct signatures *all, const char *name)
{
	all->sets = grow(all->sets, all->count, sizeof(*all->sets));
	all->sets[all->count] = (struct kernel_set){.name = name};
	return &all->sets[all->count++];
}

struct kernel_set *signatures_find(const struct signatures *all, const char *name)
{
	for (size_t i = 0; i < all->count; i++)
		if (equal(all->sets[i].name, name))
			return &all->sets[i];
	return NULL;
}

struct signature *kernel_set_add(struct kernel_set *set, struct signature kernel)
{
	set->kernels = grow(set->kernels, set->count, sizeof(kernel));
	set->kernels[set->count] = kernel;
	return &set->kernels[set->count++];
}

char *identifier_of(const char *text)
{
	struct buffer name = {0};
	bool parted = false;

	while (starts_with(text, "__"))
		text++;
	for (; *text; text++) {
		bool minus = *text == '-' && isdigit((unsigned char)text[1]) && parted;

		if (!minus && *text != '*' && *text != '_' && !isalnum((unsigned char)*text)) {
			parted = true;
			continue;
		}
		if (name.size ? parted || *text == '*' : isdigit((unsigned char)*text))
			buffer_add(&name, "_");
		buffer_add_bytes(&name, minus ? "m" : *text == '*' ? "p" : text, 1);
		parted = false;
	}
	return name.size && !equal(name.data, "_") ? name.data : copy_text("unnamed");
}

/* A leading underscore is left to the runtimes, which share a scope with these. */
static const char *outer_identifier(const char *text)
{
	const char *name = identifier_of(text + strspn(text, "_"));

	return strlen(name) > LONGEST_IDENTIFIER
	               ? identifier_of(copy_span(text, strcspn(text, "<")))
	               : name;
}

void scope_add(struct scope *scope, const char **identifier, const char *first, const char *second,
               const char *unique)
{
	const char *last = format("%s_%.8s", first, digest_name(digest_text(NO_DIGEST, unique)));

	scope->names = grow(scope->names, scope->count, sizeof(*scope->names));
	scope->names[scope->count++] =
		(struct scope_name){identifier, {first, second ? second : first, last}, 0};
}

/* Moves on each name that another of the same or an earlier choice has too. False if none did. */
static bool scope_round(struct scope *scope)
{
	struct map owners = {0}, shared = {0};
	bool moved = false;

	for (size_t i = 0; i < scope->count; i++) {
		struct scope_name *name = &scope->names[i];
		const struct scope_name *owner = map_get(&owners, *name->identifier);

		if (owner && owner->choice == name->choice)
			map_put(&shared, *name->identifier, name);
		if (!owner || name->choice < owner->choice) {
			map_put(&shared, *name->identifier, NULL);
			map_put(&owners, *name->identifier, name);
		}
	}
	for (size_t i = 0; i < scope->count; i++) {
		struct scope_name *name = &scope->names[i];
		const char *now = *name->identifier;

		if (map_get(&owners, now) == name && !map_get(&shared, now))
			continue;
		name->choice++;
		*name->identifier = name->choice < COUNT_OF(name->choices)
		                            ? name->choices[name->choice]
		                            : format("%s_%zu", now, i);
		moved = true;
	}
	map_free(&owners);
	map_free(&shared);
	return moved;
}

void scope_settle(struct scope *scope, const char *reserved)
{
	for (size_t i = 0; i < scope->count; i++) {
		struct scope_name *name = &scope->names[i];

		if (one_of(name->choices[0], reserved))
			name->choices[++name->choice] = concat(name->choices[0], "_", NULL);
		else if (one_of(name->choices[1], reserved))
			name->choices[1] = name->choices[0];
		*name->identifier = name->choices[name->choice];
	}
	while (scope_round(scope))
		continue;
	free(scope->names);
	*scope = (struct scope){0};
}

void members_identify(struct members *members, const char *reserved)
{
	struct scope scope = {0};

	for (size_t i = 0; i < members->count; i++) {
		const char *name = members->items[i].name;
		const char *first = *name ? identifier_of(name) : format("arg%zu", i);
		const char *numbered = format("%s_%zu", first, i);

		scope_add(&scope, &members->items[i].identifier, first, numbered, numbered);
	}
	scope_settle(&scope, reserved);
}

void kernel_set_identify(struct kernel_set *set, const char *reserved, const char *for_params)
{
	struct scope scope = {0};

	for (size_t i = 0; i < set->count; i++) {
		struct signature *kernel = &set->kernels[i];

		if (kernel->problem)
			continue;

		const char *whole = kernel_stable_name(kernel->symbol);
		const char *first = identifier_of(kernel->name), *params = strrchr(whole, '(');
		const char *overload = params ? identifier_of(concat(first, params, NULL)) : first;
		if (strlen(first) > LONGEST_IDENTIFIER)
			first = outer_identifier(kernel->name);
		scope_add(&scope, &kernel->identifier, first,
		          strlen(overload) > LONGEST_IDENTIFIER ? NULL : overload, whole);
		members_identify(&kernel->params, for_params);
	}
	scope_settle(&scope, reserved);
}

void signatures_identify(struct signatures *all, const char *reserved)
{
	struct scope scope = {0};

	for (size_t i = 0; i < all->count; i++)
		scope_add(&scope, &all->sets[i].identifier, all->sets[i].key, NULL,
		          all->sets[i].name);
	for (size_t i = 0; i < all->type_count; i++)
		scope_add(&scope, &all->types[i]->identifier, all->types[i]->key, NULL,
		          all->types[i]->key);
	scope_settle(&scope, reserved);
}

struct linking {
	struct signatures *all;
	struct map by_digest;
	struct scope keys;
	const char *user;      /* the key of the set at hand */
	struct type **pending; /* pointers whose targets are yet to be linked */
	size_t pending_count;
};

static void link_members(struct linking *linking, struct members *members);

static struct type *link_type(struct linking *linking, struct type *type)
{
	struct signatures *all = linking->all;

	if (type->kind == TYPE_ARRAY)
		type->element = link_type(linking, type->element);
	if (type->kind == TYPE_POINTER) {
		linking->pending = grow(linking->pending, linking->pending_count, sizeof(type));
		linking->pending[linking->pending_count++] = type;
	}
	if (!type_is_named(type))
		return type;

	const char *digest = digest_name(type_digest(type, POINTER_DEPTH));
	struct type *first = map_get(&linking->by_digest, digest);
	if (first) {
		first->align = first->align > type->align ? first->align : type->align;
		return first;
	}
	map_put(&linking->by_digest, digest, type);
	link_members(linking, &type->members);
	all->types = grow(all->types, all->type_count, sizeof(type));
	all->types[all->type_count++] = type;

	const char *name = outer_identifier(type->name);
	scope_add(&linking->keys, &type->key, name, concat(linking->user, "_", name, NULL), digest);
	return type;
}

static void link_members(struct linking *linking, struct members *members)
{
	for (size_t i = 0; i < members->count; i++)
		if (members->items[i].type)
			members->items[i].type = link_type(linking, members->items[i].type);
}

/* A mirror is packed if the natural rules could not put every field in its place. */
static void type_lay_out(struct type *type)
{
	size_t natural = type->kind == TYPE_ENUM ? type->size : 1;

	for (size_t i = 0; type->kind != TYPE_ENUM && i < type->members.count; i++) {
		const struct member *field = &type->members.items[i];
		size_t align = type_innermost(field->type)->mirror_align;

		type->packed |= field->bits || field->offset % align;
		natural = natural > align ? natural : align;
	}
	type->packed |= type->size % natural != 0;
	type->over_aligned = !type->packed && type->align > natural;
	type->mirror_align = type->packed ? 1 : type->over_aligned ? type->align : natural;
}

static int kernel_set_order(const void *a, const void *b)
{
	return strcmp(((const struct kernel_set *)a)->name, ((const struct kernel_set *)b)->name);
}

static int signature_order(const void *left, const void *right)
{
	const struct signature *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->symbol, b->symbol);
}

void signatures_link(struct signatures *all)
{
	struct linking linking = {.all = all};
	struct list built_in = {0};

	if (all->count)
		qsort(all->sets, all->count, sizeof(*all->sets), kernel_set_order);
	for (size_t i = 0; i < all->count; i++)
		scope_add(&linking.keys, &all->sets[i].key, outer_identifier(all->sets[i].name),
		          NULL, all->sets[i].name);
	scope_settle(&linking.keys, "");
	for (struct kernel_set *set = all->sets; set != END_OF(all->sets, all->count); set++) {
		if (set->count)
			qsort(set->kernels, set->count, sizeof(*set->kernels), signature_order);
		linking.user = set->key;
		for (size_t i = 0; i < set->count; i++)
			link_members(&linking, &set->kernels[i].params);
		while (linking.pending_count) {
			struct type *pointer = linking.pending[--linking.pending_count];

			pointer->element = link_type(&linking, pointer->element);
		}
	}
	for (size_t i = 0; i < COUNT_OF(built_in_types); i++)
		list_add(&built_in, built_in_types[i].name);
	scope_settle(&linking.keys, list_join(&built_in, " "));
	for (size_t i = 0; i < all->type_count; i++)
		type_lay_out(all->types[i]);
}
