/* The parts of kernels_bindings.h and kernels_bindings.c that differ between builds. */
#include <string.h>

#include "base/asset.h"
#include "base/memory.h"
#include "bindings/signature.h"

ASSET(bindings_c_declarations, "kernels_bindings.h");
ASSET(bindings_c_definitions, "kernels_bindings.c");

/* The source was C++, so only C's own keywords can come, and macros that it had not included. */
#define C_RESERVED                                                                                 \
	"restrict typeof typeof_unqual asm complex imaginary I linux unix errno noreturn "         \
	"stdin stdout stderr NULL EOF major minor"
#define C_RESERVED_OUTER                                                                           \
	"kernels_launch kernels_error kernels_images kernels_offers kernels_image "                \
	"kernels_find kernels_file kernels_skipped kernels_at"

/* Its name in C, and another type whose pointers do for its own. */
static const char *const c_built_in[][3] = {
	{"i8", "int8_t"},
	{"u8", "uint8_t"},
	{"i16", "int16_t"},
	{"u16", "uint16_t"},
	{"i32", "int32_t"},
	{"u32", "uint32_t"},
	{"i64", "int64_t", "long long"},
	{"u64", "uint64_t", "unsigned long long"},
	{"isize", "ptrdiff_t", "long long"},
	{"usize", "size_t", "unsigned long long"},
	{"i128", "kernels_i128"},
	{"u128", "kernels_u128"},
	{"f32", "float"},
	{"f64", "double"},
	{"f16", "kernels_f16", "struct __half"},
	{"bf16", "kernels_bf16", "struct __nv_bfloat16"},
	{"f8e4m3", "kernels_f8e4m3", "struct __nv_fp8_e4m3"},
	{"f8e5m2", "kernels_f8e5m2", "struct __nv_fp8_e5m2"},
	{"tensor_map", "kernels_tensor_map", "struct CUtensorMap_st"},
};

static const char *c_look_up(const struct type *type, size_t column, const char *otherwise)
{
	for (size_t i = 0; !type_is_named(type) && i < COUNT_OF(c_built_in); i++)
		if (equal(type->name, c_built_in[i][0]) && c_built_in[i][column])
			return c_built_in[i][column];
	return otherwise;
}

/* As "const float *x". The name may be empty. */
static const char *c_declare(const struct type *type, bool constant, const char *name)
{
	if (type->kind == TYPE_ARRAY)
		return c_declare(type->element, constant, format("%s[%zu]", name, type->count));
	if (type->kind == TYPE_POINTER)
		return c_declare(type->element, type->to_const,
		                 concat(constant ? "*const " : "*", name, NULL));
	return concat(constant ? "const " : "",
	              c_look_up(type, 1, type_is_named(type) ? type->identifier : type->name),
	              *name ? " " : "", name, NULL);
}

/* gcc prints a note on its ABI wherever an over-aligned struct is passed by value. */
static bool c_goes_by_address(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION ||
	       type->kind == TYPE_TENSOR_MAP;
}

/* C has one scope for functions, types and enumerators, so each name holds those around it. */
static void c_add_name(struct scope *scope, const char **identifier, const char *key)
{
	const char *outer = key + (*key == '_'), *inner = *identifier;
	const char *apart = concat("kernels_", outer, "__", inner, NULL);

	scope_add(scope, identifier, concat("kernels_", outer, "_", inner, NULL), apart, apart);
}

static void c_identify(struct signatures *all)
{
	struct scope scope = {0};

	for (size_t i = 0; i < all->type_count; i++) {
		struct type *type = all->types[i];

		scope_add(&scope, &type->identifier, concat("kernels_", type->key, NULL), NULL,
		          type->key);
		members_identify(&type->members, type->kind == TYPE_ENUM ? "" : C_RESERVED);
		for (size_t j = 0; type->kind == TYPE_ENUM && j < type->members.count; j++)
			c_add_name(&scope, &type->members.items[j].identifier, type->key);
	}
	for (struct kernel_set *set = all->sets; set != END_OF(all->sets, all->count); set++) {
		kernel_set_identify(set, "", "at " C_RESERVED);
		for (size_t i = 0; i < set->count; i++)
			if (!set->kernels[i].problem)
				c_add_name(&scope, &set->kernels[i].identifier, set->key);
	}
	scope_settle(&scope, C_RESERVED_OUTER);
}

static void c_add_enum(struct buffer *text, const struct type *type)
{
	for (size_t i = 0; i < type->members.count; i++) {
		const struct member *value = &type->members.items[i];
		bool lowest = equal(value->value, "-9223372036854775808");

		buffer_printf(text, "#define %s ((%s)%s%s)\n", value->identifier, type->identifier,
		              lowest ? "INT64_MIN" : value->value, *value->value == '-' ? "" : "U");
	}
}

static void c_add_fields(struct buffer *text, const struct type *type)
{
	bool is_union = type->kind == TYPE_UNION;
	size_t end = 0; /* in bits */

	for (size_t i = 0; i < type->members.count; i++) {
		const struct member *field = &type->members.items[i];
		size_t start = field->offset * 8 + field->bit;
		size_t gap = field->bits ? 0 : type_gap(type, (end + 7) / 8, field);

		if (gap && !is_union)
			buffer_printf(text, "\tunsigned char kernels_padding%zu[%zu];\n", i, gap);
		for (size_t bits; field->bits && end < start; end += bits) {
			bits = start - end < 32 ? start - end : 32;
			buffer_printf(text, "\tunsigned : %zu;\n", bits);
		}
		buffer_printf(text, "\t%s%s%s;\n", field->bits ? "__extension__ " : "",
		              c_declare(field->type, false, field->identifier),
		              field->bits ? format(" : %u", field->bits) : "");
		start += field->bits ? field->bits : field->type->size * 8;
		end = start > end ? start : end;
	}

	size_t gap = type_gap(type, (end + 7) / 8, NULL);
	if (gap)
		buffer_printf(text, "\tunsigned char kernels_padding[%zu];\n",
		              is_union ? type->size : gap);
}

static void c_add_record(struct buffer *text, const struct type *type)
{
	const char *name = type->identifier;

	buffer_printf(text, "%s %s%s {\n", type->kind == TYPE_UNION ? "union" : "struct",
	              type->packed         ? "__attribute__((packed)) "
	              : type->over_aligned ? format("__attribute__((aligned(%zu))) ", type->align)
	                                   : "",
	              name);
	c_add_fields(text, type);
	buffer_printf(text, "};\nKERNELS_ASSERT_(sizeof(%s) == %zu);\n", name, type->size);
	for (size_t i = 0; i < type->members.count; i++)
		if (type->members.items[i].offset && !type->members.items[i].bits)
			buffer_printf(text, "KERNELS_ASSERT_(offsetof(%s, %s) == %zu);\n", name,
			              type->members.items[i].identifier,
			              type->members.items[i].offset);
}

static char *c_types(const struct signatures *all)
{
	struct buffer names = {0}, bodies = {0};

	for (size_t i = 0; i < all->type_count; i++) {
		const struct type *type = all->types[i];

		if (type->kind == TYPE_ENUM) {
			buffer_printf(&names, "typedef %s;\n",
			              c_declare(type->element, false, type->identifier));
			c_add_enum(&bodies, type);
		} else {
			buffer_printf(&names, "typedef %s %s %s;\n",
			              type->kind == TYPE_UNION ? "union" : "struct",
			              type->identifier, type->identifier);
		}
		if (c_goes_by_address(type))
			c_add_record(&bodies, type);
		buffer_add(&bodies, type->kind == TYPE_OPAQUE ? "" : "\n");
	}
	return concat(buffer_text(&names), "\n", buffer_text(&bodies), NULL);
}

static char *c_parameters(const struct signature *kernel)
{
	struct buffer text = {0};

	buffer_add(&text, "const struct kernels_launch *at");
	for (size_t i = 0; i < kernel->params.count; i++) {
		const struct member *param = &kernel->params.items[i];
		const struct type *type = c_goes_by_address(param->type)
		                                  ? type_pointer(param->type, true)
		                                  : param->type;

		buffer_printf(&text, ", %s", c_declare(type, false, param->identifier));
	}
	return text.data;
}

/* An argument inside the macro that checks it. */
static const char *c_checked(const struct type *type, const char *name)
{
	bool points = type->kind == TYPE_POINTER;
	const struct type *target = points ? type->element : type;
	const char *way = !points ? "STRUCT" : type->to_const ? "IN" : "OUT";

	if (type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM)
		return format("KERNELS_INTEGER_(%s)", name);
	if (!points && !c_goes_by_address(type))
		return name;
	if (target->kind == TYPE_VOID)
		return format("KERNELS_%s_ANY_(%s)", way, name);
	return format("KERNELS_%s_(%s, %s, %s)", way, name, c_declare(target, false, ""),
	              c_look_up(target, 2, "struct kernels_none_"));
}

/* The macro's parameters are numbered, since one called `long` or `size_t` would be replaced. */
static void c_add_prototype(struct buffer *text, const struct signature *kernel)
{
	struct buffer names = {0}, checks = {0};
	const char *name = kernel->identifier;

	for (size_t i = 0; i < kernel->params.count; i++) {
		const char *argument = format("a%zu", i + 1);

		buffer_printf(&names, ", %s", argument);
		buffer_printf(&checks, ", \\\n\t%s",
		              c_checked(kernel->params.items[i].type, argument));
	}
	buffer_printf(text,
	              "\nint %s(%s)\n\tKERNELS_SYMBOL_(%s);\n"
	              "#define %s(at%s) (%s)(KERNELS_AT_(at)%s)\n",
	              name, c_parameters(kernel), name, name, buffer_text(&names), name,
	              buffer_text(&checks));
}

char *bindings_c_header(struct signatures *all)
{
	struct buffer functions = {0};

	c_identify(all);
	for (size_t i = 0; i < all->count; i++)
		for (size_t j = 0; j < all->sets[i].count; j++)
			if (!all->sets[i].kernels[j].problem)
				c_add_prototype(&functions, &all->sets[i].kernels[j]);
	return text_filled(bindings_c_declarations, "/* @TYPES@ */\n", c_types(all),
	                   "/* @FUNCTIONS@ */\n", buffer_text(&functions), NULL);
}

static void c_add_function(struct buffer *text, const struct kernel_set *set,
                           const struct signature *kernel, quoter *quote)
{
	buffer_printf(text,
	              "\nKERNELS_OWN_ int (%s)(%s)\n{\n"
	              "\tstatic struct kernels_kernel_ kernels_this_ = {%s, %s, %s, NULL};\n"
	              "\tconst void *kernels_arguments_[] = {",
	              kernel->identifier, c_parameters(kernel), quote(set->name),
	              quote(kernel_title(kernel)), quote(kernel->symbol));
	for (size_t i = 0; i < kernel->params.count; i++)
		buffer_printf(text, "%s%s, ",
		              c_goes_by_address(kernel->params.items[i].type) ? "" : "&",
		              kernel->params.items[i].identifier);
	buffer_add(text, "NULL};\n\n"
	                 "\treturn kernels_run_(&kernels_this_, at, kernels_arguments_);\n}\n");
}

char *bindings_c_source(struct signatures *all, quoter *quote)
{
	struct buffer functions = {0};

	c_identify(all);
	for (size_t i = 0; i < all->count; i++)
		for (size_t j = 0; j < all->sets[i].count; j++)
			if (!all->sets[i].kernels[j].problem)
				c_add_function(&functions, &all->sets[i], &all->sets[i].kernels[j],
				               quote);
	return replaced(bindings_c_definitions, "/* @FUNCTIONS@ */\n", buffer_text(&functions));
}
