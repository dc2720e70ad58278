/* The parts of kernels_bindings.rs that differ between builds. */
#include <string.h>

#include "base/asset.h"
#include "base/memory.h"
#include "bindings/signature.h"

ASSET(bindings_rust_template, "kernels_bindings.rs");

#define RUST_KEYWORDS                                                                              \
	"Self abstract as async await become box break const continue crate do dyn else enum "     \
	"extern false final fn for gen if impl in let loop macro match mod move mut override "     \
	"priv pub ref return self static struct super trait true try type typeof unsafe unsized "  \
	"use virtual where while yield"
/* A parameter with the name of a variant or a static would be a pattern. */
#define RUST_RESERVED_PARAMS "at None Some Ok Err KERNEL " RUST_KEYWORDS
#define RUST_RESERVED_OUTER                                                                        \
	"Launch Size Error Ptr PtrMut F16 Bf16 F8E4M3 F8E5M2 TensorMap Kernel Default c_void std " \
	"kernels_images kernels_runtime kernels_generated kernels_argument kernels_set_bits "      \
	"rustfmt clippy "                                                                          \
	"bool i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 isize usize f32 f64 " RUST_KEYWORDS

/* `path` leads to the module that has the types. */
static const char *rust_type(const struct type *type, const char *path)
{
	static const char *const own[][2] = {
		{"void", "c_void"},   {"f16", "F16"},       {"bf16", "Bf16"},
		{"f8e4m3", "F8E4M3"}, {"f8e5m2", "F8E5M2"}, {"tensor_map", "TensorMap"},
	};

	if (type->kind == TYPE_ARRAY)
		return format("[%s; %zu]", rust_type(type->element, path), type->count);
	if (type->kind == TYPE_POINTER)
		return format("%s%s<%s>", path, type->to_const ? "Ptr" : "PtrMut",
		              rust_type(type->element, path));
	if (type_is_named(type))
		return concat(path, type->identifier, NULL);
	for (size_t i = 0; i < COUNT_OF(own); i++)
		if (equal(type->name, own[i][0]))
			return concat(path, own[i][1], NULL);
	return equal(type->name, "char") ? "i8" : type->name;
}

/* Not a Rust enum, since C++ allows values that have no name. */
static void rust_add_enum(struct buffer *text, const struct type *type)
{
	const char *integer = rust_type(type->element, "");

	buffer_printf(text,
	              "    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]\n"
	              "    #[repr(transparent)]\n    pub struct %s(pub %s);\n\n    impl %s {\n",
	              type->identifier, integer, type->identifier);
	for (size_t i = 0; i < type->members.count; i++)
		buffer_printf(text, "        pub const %s: Self = Self(%s_i128 as %s);\n",
		              type->members.items[i].identifier, type->members.items[i].value,
		              integer);
	buffer_add(text, "    }\n");
}

/* Rust allows no such thing inside a packed struct. */
static bool holds_over_aligned(struct type *type)
{
	bool holds = type_innermost(type)->over_aligned;

	type = type_innermost(type);
	for (size_t i = 0; !type->packed && type->kind != TYPE_ENUM && i < type->members.count; i++)
		holds = holds || holds_over_aligned(type->members.items[i].type);
	return holds;
}

static void rust_add_setter(struct buffer *text, const struct member *field)
{
	buffer_printf(text,
	              "        pub fn set_%s(&mut self, value: %s) {\n"
	              "            kernels_set_bits(self, %zu, %u, value%s as u128);\n        }\n",
	              identifier_of(field->identifier), rust_type(field->type, ""),
	              field->offset * 8 + field->bit, field->bits,
	              field->type->kind == TYPE_ENUM ? ".0" : "");
}

/* Bit-fields lie in arrays of bytes, and each has a method that sets it. */
static void rust_add_record(struct buffer *text, const struct type *type)
{
	bool is_union = type->kind == TYPE_UNION;
	struct buffer offsets = {0}, setters = {0};
	size_t end = 0;

	buffer_printf(text, "    #[derive(Clone, Copy)]\n    #[repr(C%s)]\n    pub %s %s {\n",
	              type->packed         ? ", packed"
	              : type->over_aligned ? format(", align(%zu)", type->align)
	                                   : "",
	              is_union ? "union" : "struct", type->identifier);
	for (size_t i = 0; i < type->members.count; i++) {
		const struct member *field = &type->members.items[i];
		size_t past = field->offset + (field->bits ? (field->bit + field->bits + 7) / 8
		                                           : field->type->size);
		size_t gap = is_union || field->bits ? 0 : type_gap(type, end, field);

		if (gap)
			buffer_printf(text, "        pub kernels_padding%zu: [u8; %zu],\n", i, gap);
		if (field->bits && past > end)
			buffer_printf(text, "        pub kernels_bits%zu: [u8; %zu],\n", i,
			              is_union ? past : past - end);
		end = past > end ? past : end;
		if (field->bits) {
			rust_add_setter(&setters, field);
			continue;
		}
		buffer_printf(text, "        pub %s: %s,\n", field->identifier,
		              type->packed && holds_over_aligned(field->type)
		                      ? format("[u8; %zu]", field->type->size)
		                      : rust_type(field->type, ""));
		buffer_printf(&offsets, ", %s at %zu", field->identifier, field->offset);
	}
	if (type_gap(type, end, NULL))
		buffer_printf(text, "        pub kernels_padding: [u8; %zu],\n",
		              is_union ? type->size : type_gap(type, end, NULL));
	buffer_printf(text, "    }\n    layout!(%s, %zu%s);\n", type->identifier, type->size,
	              buffer_text(&offsets));
	if (setters.size)
		buffer_printf(text, "\n    impl %s {\n%s    }\n", type->identifier, setters.data);
}

static void rust_add_function(struct buffer *text, const struct kernel_set *set,
                              const struct signature *kernel, quoter *quote)
{
	struct buffer params = {0}, arguments = {0};

	for (size_t i = 0; i < kernel->params.count; i++) {
		const struct member *param = &kernel->params.items[i];

		buffer_printf(&params, ", %s: %s", param->identifier,
		              rust_type(param->type, "super::"));
		buffer_printf(&arguments, "%ssuper::kernels_argument(&%s)", i ? ", " : "",
		              param->identifier);
	}
	buffer_printf(
		text,
		"        /// # Safety\n"
		"        /// The stream and all memory that the kernel touches must be valid "
		"until it ends.\n"
		"        pub unsafe fn %s(at: &super::Launch%s) -> Result<(), super::Error> {\n"
		"            static KERNEL: super::Kernel = super::Kernel::new(%s, %s, %s);\n"
		"            unsafe { KERNEL.launch(at, &[%s]) }\n        }\n",
		kernel->identifier, buffer_text(&params), quote(set->name),
		quote(kernel_title(kernel)), format("concat!(%s, '\\0')", quote(kernel->symbol)),
		buffer_text(&arguments));
}

char *bindings_rust(struct signatures *all, quoter *quote)
{
	struct buffer items = {0};

	signatures_identify(all, RUST_RESERVED_OUTER);
	for (size_t i = 0; i < all->type_count; i++) {
		struct type *type = all->types[i];

		members_identify(&type->members, RUST_KEYWORDS);
		if (type->kind == TYPE_ENUM)
			rust_add_enum(&items, type);
		else if (type->kind == TYPE_OPAQUE)
			buffer_printf(&items, "    pub enum %s {}\n", type->identifier);
		else
			rust_add_record(&items, type);
		buffer_add(&items, "\n");
	}
	for (struct kernel_set *set = all->sets; set != END_OF(all->sets, all->count); set++) {
		kernel_set_identify(set, RUST_KEYWORDS, RUST_RESERVED_PARAMS);
		buffer_printf(&items, "    pub mod %s {\n", set->identifier);
		for (size_t i = 0; i < set->count; i++)
			if (!set->kernels[i].problem)
				rust_add_function(&items, set, &set->kernels[i], quote);
		buffer_add(&items, "    }\n");
	}
	return replaced(bindings_rust_template, "    // @ITEMS@\n", buffer_text(&items));
}
