/*
 * The parameters of kernels, with their types as the device lays them out. probe.h finds them, and
 * the writers at the end turn them into source. docs/bindings.md describes the file that holds
 * them.
 */
#ifndef KMK_BINDINGS_SIGNATURE_H
#define KMK_BINDINGS_SIGNATURE_H

#include "base/hash.h"
#include "base/text.h"

#define SIGNATURES_FILE "kernels_bindings.json"

/* Two types count as the same if they agree this many pointers deep. */
enum { POINTER_DEPTH = 4 };

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER, /* bool too */
	TYPE_REAL,
	TYPE_BITS, /* a number that C and Rust lack, as f16 */
	TYPE_TENSOR_MAP,
	TYPE_POINTER,
	TYPE_ARRAY, /* only as a field */
	/* The rest are named by the user. */
	TYPE_ENUM,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_OPAQUE, /* only declared */
};

/* Parameters, fields or enumerators. */
struct members {
	struct member {
		const char *name; /* may be empty, or repeat */
		struct type *type;
		size_t offset;
		unsigned bit,
			bits;      /* of a bit-field: where it starts in that byte, and its width */
		const char *value; /* of an enumerator, in decimal */
		const char *identifier;
	} * items;
	size_t count;
};

struct type {
	enum type_kind kind;
	bool to_const; /* of a pointer */
	/* Of its mirror, once linked: every gap is spelled out, or it has an attribute to align it.
	 */
	bool packed, over_aligned;
	const char *name;   /* "f32", or the C++ name without namespaces */
	size_t size, align; /* the alignment of a struct is 0 where the compiler did not show it */
	struct type *element; /* of a pointer or an array; the integer that holds an enum */
	size_t count;         /* of an array */
	struct members members;

	/* Filled in by signatures_link, for a named type. */
	const char *key;     /* unique, and how the file refers to it */
	size_t mirror_align; /* of its mirror, which is its counterpart in C or Rust */
	struct digest digests[POINTER_DEPTH + 1];
	const char *identifier;
};

struct signature {
	const char *name, *symbol;
	int min_arch; /* the lowest arch that has it, as 80 */
	struct members params;
	const char *problem; /* why it has no types, or NULL */
	const char *identifier;
};

/* The kernels of the cubins, PTX and fatbin that share a name. */
struct kernel_set {
	const char *name;
	struct signature *kernels;
	size_t count;
	const char *key; /* an identifier, filled in by signatures_link */
	const char *identifier;
};

struct signatures {
	struct kernel_set *sets;
	size_t count;
	struct type **types; /* the named ones, each after those that it contains */
	size_t type_count;
};

/* The built-in type of that name, as "u32", or NULL. */
struct type *type_built_in(const char *name);
struct type *type_pointer(struct type *element, bool to_const);
struct type *type_array(struct type *element, size_t count);
bool type_is_named(const struct type *type);
/* What an array holds, however many dimensions it has. Any other type comes back as it is. */
struct type *type_innermost(struct type *type);
/* As the file has it, once the type is linked: "*const f32", "[4]Params". */
const char *type_spelling(const struct type *type);
/* The bytes of padding to spell out between `end` and a field, or the type's end for NULL. */
size_t type_gap(const struct type *type, size_t end, const struct member *field);
struct member *member_add(struct members *members, const char *name, struct type *type);
/* Equal for equal names and layouts. Alignment does not count, as it is not always known. */
struct digest members_digest(const struct members *members);
/* Its name, cut to a length that suits a message. */
const char *kernel_title(const struct signature *kernel);
/* What it is known by in any build: its symbol, without the hashes in private names. */
const char *kernel_identity(const struct signature *kernel);

/* Each of the two that add returns the new item, which is good until the next is added. */
struct kernel_set *signatures_add(struct signatures *all, const char *name);
struct kernel_set *signatures_find(const struct signatures *all, const char *name);
struct signature *kernel_set_add(struct kernel_set *set, struct signature kernel);
/* Sorts the sets, makes equal types one, and lists them. It must come before any writing. */
void signatures_link(struct signatures *all);

char *signatures_json(const struct signatures *all);
/* Adds the sets of a file's text. Returns NULL, or a phrase that says what is wrong. */
const char *signatures_parse(struct signatures *all, const char *text, size_t size);

/* Giving things identifiers that differ from each other and from a language's own words. */

struct scope {
	struct scope_name {
		const char **identifier;
		const char *choices[3];
		size_t choice;
	} * names;
	size_t count;
};

/* Letters, digits and underscores: "fill<float, -4>" gives "fill_float_m4". */
char *identifier_of(const char *text);
/* `second` is for a clash, and may be NULL. The last resort has a hash of `unique`. */
void scope_add(struct scope *scope, const char **identifier, const char *first, const char *second,
               const char *unique);
/* All that want one name lose it, so that none comes to mean another. `reserved` has spaces. */
void scope_settle(struct scope *scope, const char *reserved);
/* Sets the identifiers of parameters, fields or enumerators. */
void members_identify(struct members *members, const char *reserved);
/* Sets the identifiers of the kernels that have types, and those of their parameters. */
void kernel_set_identify(struct kernel_set *set, const char *reserved, const char *for_params);
/* Sets those of the sets and the named types, for a language that has both in one scope. */
void signatures_identify(struct signatures *all, const char *reserved);

/* The generated source. Each sets the identifiers, and leaves the marks for the images in place. */

/* A string literal of the language. */
typedef const char *quoter(const char *text);

char *bindings_c_header(struct signatures *all);
char *bindings_c_source(struct signatures *all, quoter *quote);
char *bindings_rust(struct signatures *all, quoter *quote);
char *bindings_python(struct signatures *all, quoter *quote);

#endif
