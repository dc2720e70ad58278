/* The DWARF that cicc writes into PTX: one unit, with inline strings, as lists of .b8 to .b64. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/dynamic.h"
#include "base/memory.h"
#include "bindings/probe.h"

enum {
	DW_TAG_ARRAY = 0x01,
	DW_TAG_CLASS = 0x02,
	DW_TAG_ENUM = 0x04,
	DW_TAG_PARAMETER = 0x05,
	DW_TAG_MEMBER = 0x0d,
	DW_TAG_POINTER = 0x0f,
	DW_TAG_REFERENCE = 0x10,
	DW_TAG_STRUCT = 0x13,
	DW_TAG_TYPEDEF = 0x16,
	DW_TAG_UNION = 0x17,
	DW_TAG_INHERITANCE = 0x1c,
	DW_TAG_BASE = 0x24,
	DW_TAG_CONST = 0x26,
	DW_TAG_FUNCTION = 0x2e,
	DW_TAG_VOLATILE = 0x35,
	DW_TAG_RESTRICT = 0x37,
	DW_TAG_RVALUE_REFERENCE = 0x42,
};

enum {
	DW_AT_NAME = 0x03,
	DW_AT_BYTE_SIZE = 0x0b,
	DW_AT_BIT_OFFSET = 0x0c,
	DW_AT_BIT_SIZE = 0x0d,
	DW_AT_CONST_VALUE = 0x1c,
	DW_AT_COUNT = 0x37,
	DW_AT_MEMBER_LOCATION = 0x38,
	DW_AT_ENCODING = 0x3e,
	DW_AT_TYPE = 0x49,
	DW_AT_DATA_BIT_OFFSET = 0x6b,
	DW_AT_LINKAGE_NAME = 0x6e,
	DW_AT_MIPS_LINKAGE_NAME = 0x2007,
};

enum { DW_ATE_BOOL = 2, DW_ATE_FLOAT = 4, DW_ATE_SIGNED = 5, DW_ATE_SIGNED_CHAR = 6 };
enum { DW_UNIT_HEADER = 11, DW_MOST_ABBREVIATIONS = 4096, DW_MOST_LEVELS = 1000 };

#define PLAIN_ARGUMENTS                                                                            \
	"true false void bool char short int long signed unsigned float double "                   \
	"__half __nv_bfloat16 __nv_fp8_e4m3 __nv_fp8_e5m2"

/* A debugging information entry. Its children follow it, one level deeper. */
struct die {
	size_t offset;
	unsigned tag, level, encoding;
	const char *name, *symbol;
	uint64_t refers_to, size, count, location, bit_size;
	int64_t bit_offset, value;
	struct type *type; /* once it has been made */
};

struct dwarf {
	struct die *dies;
	size_t count;
	int level; /* of recursion */
};

/* Past the end it reads zeros. */
struct dwarf_cursor {
	const unsigned char *at, *end;
};

/* A label counts as 0: only addresses are written so. */
static struct buffer dwarf_section(const char *ptx, const char *name)
{
	struct buffer bytes = {0};
	const char *at = ptx;

	while ((at = strstr(at, ".section"))) {
		at += strlen(".section");
		at += strspn(at, BLANKS);
		if (starts_with(at, name))
			break;
	}
	for (size_t width = 0; at && *at && *at != '}'; at += strspn(at, BLANKS ",")) {
		if (at[0] == '.' && at[1] == 'b' && isdigit((unsigned char)at[2])) {
			width = strtoul(at + 2, NULL, 10) / 8;
		} else {
			uint64_t value = strtoull(at, NULL, 0);

			for (size_t i = 0; i < width && i < 8; i++)
				buffer_add_bytes(&bytes, &(unsigned char){value >> 8 * i}, 1);
		}
		at += strcspn(at, BLANKS ",");
	}
	buffer_add(&bytes, "");
	return bytes;
}

static uint64_t dwarf_fixed(struct dwarf_cursor *cursor, size_t width)
{
	uint64_t value = 0;

	for (size_t i = 0; i < width && cursor->at < cursor->end; i++)
		value |= (uint64_t)*cursor->at++ << 8 * i;
	return value;
}

static uint64_t dwarf_leb(struct dwarf_cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;

	do {
		byte = dwarf_fixed(cursor, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | ~(uint64_t)0 << shift : value;
}

/* The only block that matters is a member's place: one operator, and the offset. */
static uint64_t dwarf_block(struct dwarf_cursor *cursor, uint64_t size)
{
	size_t left = (size_t)(cursor->end - cursor->at);
	struct dwarf_cursor block = {cursor->at, cursor->at + (size < left ? size : left)};

	cursor->at = block.end;
	dwarf_fixed(&block, 1);
	return dwarf_leb(&block, false);
}

/* False for a form that cicc is not known to write. */
static bool dwarf_value(struct dwarf_cursor *cursor, uint64_t form, uint64_t *value)
{
	static const unsigned char widths[] = {
		[0x01] = 8, [0x05] = 2, [0x06] = 4, [0x07] = 8,
		[0x0b] = 1, [0x0c] = 1, [0x13] = 4, [0x17] = 4,
	};

	if (form < COUNT_OF(widths) && widths[form])
		*value = dwarf_fixed(cursor, widths[form]);
	else if (form == 0x0d || form == 0x0f)
		*value = dwarf_leb(cursor, form == 0x0d);
	else if (form == 0x0a || form == 0x03 || form == 0x04)
		*value = dwarf_block(cursor, dwarf_fixed(cursor, form == 0x0a ? 1 : 2 * form - 4));
	else if (form == 0x09 || form == 0x18)
		*value = dwarf_block(cursor, dwarf_leb(cursor, false));
	else if (form == 0x08)
		while (dwarf_fixed(cursor, 1))
			continue;
	else
		return form == 0x19;
	return true;
}

static void die_set(struct die *die, uint64_t attribute, uint64_t value, const char *text)
{
	switch (attribute) {
	case DW_AT_NAME:
		die->name = text;
		break;
	case DW_AT_LINKAGE_NAME:
	case DW_AT_MIPS_LINKAGE_NAME:
		die->symbol = text;
		break;
	case DW_AT_BYTE_SIZE:
		die->size = value;
		break;
	case DW_AT_BIT_OFFSET:
	case DW_AT_DATA_BIT_OFFSET:
		die->bit_offset = (int64_t)value;
		break;
	case DW_AT_BIT_SIZE:
		die->bit_size = value;
		break;
	case DW_AT_CONST_VALUE:
		die->value = (int64_t)value;
		break;
	case DW_AT_COUNT:
		die->count = value;
		break;
	case DW_AT_MEMBER_LOCATION:
		die->location = value;
		break;
	case DW_AT_ENCODING:
		die->encoding = (unsigned)value;
		break;
	case DW_AT_TYPE:
		die->refers_to = value;
		break;
	default:
		break;
	}
}

static struct dwarf_cursor dwarf_cursor_of(struct buffer bytes)
{
	const unsigned char *start = (const unsigned char *)bytes.data;

	return (struct dwarf_cursor){start, start + bytes.size};
}

static const char *dwarf_read(struct dwarf *dwarf, const char *ptx)
{
	struct dwarf_cursor *forms = allocate(DW_MOST_ABBREVIATIONS * sizeof(*forms));
	struct dwarf_cursor table = dwarf_cursor_of(dwarf_section(ptx, ".debug_abbrev"));
	struct dwarf_cursor unit = dwarf_cursor_of(dwarf_section(ptx, ".debug_info")), info = unit;
	unsigned level = 0;

	for (uint64_t code; (code = dwarf_leb(&table, false)) && code < DW_MOST_ABBREVIATIONS;) {
		forms[code] = table;
		dwarf_leb(&table, false);
		dwarf_fixed(&table, 1);
		while (dwarf_leb(&table, false) + dwarf_leb(&table, false))
			continue;
	}
	for (size_t i = 0; i < DW_UNIT_HEADER; i++)
		dwarf_fixed(&info, 1);
	while (info.at < info.end) {
		struct die die = {(size_t)(info.at - unit.at), .level = level, .name = ""};
		uint64_t code = dwarf_leb(&info, false);

		if (!code) {
			level -= level > 0;
			continue;
		}
		if (code >= DW_MOST_ABBREVIATIONS || !forms[code].at)
			return "an entry of unknown shape";

		struct dwarf_cursor shape = forms[code];
		die.tag = (unsigned)dwarf_leb(&shape, false);
		level += dwarf_fixed(&shape, 1) != 0;
		for (uint64_t attribute; (attribute = dwarf_leb(&shape, false));) {
			uint64_t form = dwarf_leb(&shape, false), value = 0;
			const char *text = form == 0x08 ? (const char *)info.at : "";

			if (!dwarf_value(&info, form, &value))
				return format("the unknown form %#x", (unsigned)form);
			die_set(&die, attribute, value, text);
		}
		dwarf->dies = grow(dwarf->dies, dwarf->count, sizeof(die));
		dwarf->dies[dwarf->count++] = die;
	}
	return NULL;
}

/* The child after `child`, which is the parent itself at first. NULL after the last. */
static struct die *die_next(const struct dwarf *dwarf, const struct die *parent, struct die *child)
{
	while (++child < dwarf->dies + dwarf->count && child->level > parent->level)
		if (child->level == parent->level + 1)
			return child;
	return NULL;
}

static int die_order(const void *offset, const void *die)
{
	uint64_t a = *(const uint64_t *)offset, b = ((const struct die *)die)->offset;

	return (a > b) - (a < b);
}

/* The entry of its type, or NULL for void. */
static struct die *die_referent(const struct dwarf *dwarf, const struct die *die)
{
	return bsearch(&die->refers_to, dwarf->dies, dwarf->count, sizeof(*die), die_order);
}

/* Scoped enums, their values and types without a name come mangled. "" stands for no name. */
static const char *die_plain_name(const struct die *die)
{
	const char *name = starts_with(die->name, "_Z") ? demangled(die->name) : die->name;
	const char *last = name;
	long angle = 0;

	for (const char *at = name; name != die->name && *at; at++) {
		angle += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (!angle && starts_with(at, "::"))
			last = at + 2;
	}
	if (starts_with(last, "{lambda") || starts_with(last, "__nv_dl_wrapper") ||
	    starts_with(last, "__nv_hdl_wrapper"))
		return "lambda";
	return *last == '{' || (starts_with(last, "__C") && isdigit((unsigned char)last[3])) ? ""
	                                                                                     : last;
}

/* Toolkits spell a template's arguments in different ways, so only the plainest are kept. */
static const char *portable_name(const char *name)
{
	const char *bare = copy_span(name, strcspn(name, "<"));
	struct list arguments = list_split(name + strlen(bare), "<,>");

	for (size_t i = 0; i < arguments.count; i++) {
		const char *argument = trimmed(arguments.items[i]);
		size_t digits = strspn(argument, "-0123456789");
		struct list words = list_split(argument, " *");

		for (size_t j = 0; !digits && j < words.count; j++)
			if (!one_of(words.items[j], PLAIN_ARGUMENTS))
				return bare;
		arguments.items[i] = digits ? copy_span(argument, digits) : argument;
	}
	return arguments.count ? concat(bare, "<", list_join(&arguments, ","), ">", NULL) : bare;
}

static struct type *dwarf_type(struct dwarf *dwarf, struct die *die, const char *otherwise);

static struct type *type_named(enum type_kind kind, const char *name, size_t size)
{
	struct type *type = allocate(sizeof(*type));

	*type = (struct type){kind, .name = name, .size = size};
	return type;
}

static struct type *dwarf_base_type(const struct die *die)
{
	bool is_signed = die->encoding == DW_ATE_SIGNED || die->encoding == DW_ATE_SIGNED_CHAR;
	const char *letter = die->encoding == DW_ATE_FLOAT ? "f" : is_signed ? "i" : "u";
	struct type *type = type_built_in(die->encoding == DW_ATE_BOOL ? "bool"
	                                  : equal(die->name, "char")   ? "char"
	                                  : strstr(die->name, "__bf16")
	                                          ? "bf16"
	                                          : format("%s%d", letter, (int)die->size * 8));

	if (type || !die->size)
		return type ? type : type_built_in("void");
	type = type_named(TYPE_STRUCT, format("f%d", (int)die->size * 8), die->size);
	member_add(&type->members, "bytes", type_array(type_built_in("u8"), die->size));
	return type;
}

/* DWARF has no sign for an enum. It gets that of an int, unless its values need the top bit. */
static struct type *dwarf_enum(struct dwarf *dwarf, struct die *die, const char *name)
{
	struct type *type = type_named(TYPE_ENUM, name, die->size);
	bool negative = false, high = false;

	for (struct die *value = die; (value = die_next(dwarf, die, value));) {
		negative |= value->value < 0;
		high |= die->size - 1 < 7 && value->value >= (int64_t)1 << (die->size * 8 - 1);
		member_add(&type->members, die_plain_name(value), NULL)->value =
			format("%lld", (long long)value->value);
	}
	type->element =
		type_built_in(format("%c%d", high && !negative ? 'u' : 'i', (int)die->size * 8));
	return type->element ? type : type_built_in("void");
}

/* Adds the fields of `inner` in its place: for a base, whose padding its heir may use. */
static void fields_splice(struct members *fields, const struct member *inner)
{
	for (size_t i = 0; i < inner->type->members.count; i++) {
		struct member field = inner->type->members.items[i];

		field.offset += inner->offset;
		*member_add(fields, NULL, NULL) = field;
	}
}

static size_t field_start(const struct member *field)
{
	return field->offset * 8 + field->bit;
}

static int field_order(const void *a, const void *b)
{
	return (field_start(a) > field_start(b)) - (field_start(a) < field_start(b));
}

/* Under [[no_unique_address]] a member lends its padding too. What still overlaps is left out. */
static void fields_part(struct type *type)
{
	struct members all = type->members, *fields = &type->members;
	bool spliced = false;

	if (all.count)
		qsort(all.items, all.count, sizeof(*all.items), field_order);
	*fields = (struct members){0};
	for (const struct member *field = all.items; field != END_OF(all.items, all.count);
	     field++) {
		size_t end =
			field_start(field) + (field->bits ? field->bits : field->type->size * 8);
		size_t limit =
			field + 1 < all.items + all.count ? field_start(field + 1) : type->size * 8;

		if (end <= limit) {
			*member_add(fields, NULL, NULL) = *field;
		} else if (field->type->kind == TYPE_STRUCT) {
			fields_splice(fields, field);
			spliced = true;
		}
	}
	if (spliced)
		fields_part(type);
}

/* Older toolkits write a base class as a member. */
static void dwarf_add_field(struct dwarf *dwarf, struct type *type, struct die *die)
{
	bool is_base = die->tag == DW_TAG_INHERITANCE || starts_with(die->name, "__b_");
	const char *name = is_base ? "base" : *die->name ? die->name : "anonymous";
	struct type *held =
		dwarf_type(dwarf, die_referent(dwarf, die), concat(type->name, "_", name, NULL));
	struct member field = {name, held, die->location, .bits = (unsigned)die->bit_size};
	bool is_record = held->kind == TYPE_STRUCT || held->kind == TYPE_UNION;

	/* A bit offset counts from the top of a unit of `size` bytes, or else from the struct's
	 * start. */
	if (field.bits) {
		size_t start =
			die->size ? (die->location + die->size) * 8 - die->bit_offset - field.bits
				  : (size_t)die->bit_offset;

		field.offset = start / 8;
		field.bit = start % 8;
		field.bits = !field.bit && field.bits >= held->size * 8 ? 0 : field.bits;
	}
	if (held->kind == TYPE_STRUCT && type->kind == TYPE_STRUCT && (is_base || !*die->name))
		fields_splice(&type->members, &field);
	else if (held->size && (is_record ? held->members.count : *die->name || is_base) &&
	         !starts_with(die->name, "__nv_no_debug_dummy"))
		*member_add(&type->members, NULL, NULL) = field;
}

/* DWARF has no alignment, and a vector's is what a caller most easily gets wrong. */
static size_t vector_align(const char *name, size_t size)
{
	const char *count = name + strcspn(name, "0123456789");

	if (one_of(name, "__half2 __nv_bfloat162"))
		return size;
	if (!one_of(copy_span(name, (size_t)(count - name)),
	            "char uchar short ushort int uint long ulong longlong ulonglong float "
	            "double") ||
	    !one_of(count, "2 4 4_16a 4_32a") || size & (size - 1))
		return 0;
	return size < 16 || equal(count, "4_32a") ? size : 16;
}

static struct type *dwarf_record(struct dwarf *dwarf, struct die *die, const char *name)
{
	static const char *const known[][2] = {
		{"__half", "f16"},
		{"__nv_bfloat16", "bf16"},
		{"__nv_fp8_e4m3", "f8e4m3"},
		{"__nv_fp8_e5m2", "f8e5m2"},
		{"half_t", "f16"},
		{"bfloat16_t", "bf16"},
		{"float_e4m3_t", "f8e4m3"},
		{"float_e5m2_t", "f8e5m2"},
		{"CUtensorMap_st", "tensor_map"},
	};
	enum type_kind kind = die->tag == DW_TAG_UNION ? TYPE_UNION : TYPE_STRUCT;

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (equal(name, known[i][0]) && type_built_in(known[i][1])->size == die->size)
			return type_built_in(known[i][1]);
	die->type = type_named(die->size ? kind : TYPE_OPAQUE, name, die->size);
	die->type->align = vector_align(name, die->size);
	for (struct die *member = die; die->size && (member = die_next(dwarf, die, member));)
		if (member->tag == DW_TAG_MEMBER || member->tag == DW_TAG_INHERITANCE)
			dwarf_add_field(dwarf, die->type, member);
	if (kind == TYPE_STRUCT)
		fields_part(die->type);
	return die->type;
}

/* A pointer to an array becomes one to its elements, and one to a function points to void. */
static struct type *dwarf_pointer(struct dwarf *dwarf, struct die *die, const char *otherwise)
{
	struct die *target = die_referent(dwarf, die), *layer = target;
	bool to_const = false;

	for (int i = 0; layer && i < DW_MOST_LEVELS; i++, layer = die_referent(dwarf, layer)) {
		to_const |= layer->tag == DW_TAG_CONST;
		if (layer->tag != DW_TAG_TYPEDEF && layer->tag != DW_TAG_VOLATILE &&
		    layer->tag != DW_TAG_ARRAY)
			break;
	}
	return type_pointer(type_innermost(dwarf_type(dwarf, target, otherwise)), to_const);
}

static struct type *dwarf_array(struct dwarf *dwarf, const struct die *die, struct die *range,
                                const char *otherwise)
{
	range = die_next(dwarf, die, range);
	return range ? type_array(dwarf_array(dwarf, die, range, otherwise), range->count)
	             : dwarf_type(dwarf, die_referent(dwarf, die), otherwise);
}

static struct type *dwarf_new_type(struct dwarf *dwarf, struct die *die, const char *otherwise)
{
	const char *name = *die_plain_name(die) ? portable_name(die_plain_name(die)) : otherwise;
	struct type *type;

	switch (die->tag) {
	case DW_TAG_BASE:
		return dwarf_base_type(die);
	case DW_TAG_ENUM:
		return dwarf_enum(dwarf, die, name);
	case DW_TAG_STRUCT:
	case DW_TAG_CLASS:
	case DW_TAG_UNION:
		return dwarf_record(dwarf, die, name);
	case DW_TAG_POINTER:
	case DW_TAG_REFERENCE:
	case DW_TAG_RVALUE_REFERENCE:
		return dwarf_pointer(dwarf, die, otherwise);
	case DW_TAG_ARRAY:
		return dwarf_array(dwarf, die, die, otherwise);
	case DW_TAG_TYPEDEF:
	case DW_TAG_CONST:
	case DW_TAG_VOLATILE:
	case DW_TAG_RESTRICT:
		type = dwarf_type(dwarf, die_referent(dwarf, die), name);
		if (equal(die->name, "size_t") && type == type_built_in("u64"))
			return type_built_in("usize");
		return equal(die->name, "ptrdiff_t") && type == type_built_in("i64")
		               ? type_built_in("isize")
		               : type;
	default:
		return type_built_in("void");
	}
}

/* `otherwise` names a type that has no name of its own. */
static struct type *dwarf_type(struct dwarf *dwarf, struct die *die, const char *otherwise)
{
	if (!die || dwarf->level > DW_MOST_LEVELS)
		return type_built_in("void");
	if (!die->type) {
		dwarf->level++;
		die->type = dwarf_new_type(dwarf, die, otherwise);
		dwarf->level--;
	}
	return die->type;
}

const char *dwarf_kernels(const char *ptx, struct kernel_set *set)
{
	struct dwarf dwarf = {0};
	struct map wanted = {0};
	const char *problem = dwarf_read(&dwarf, ptx);

	for (size_t i = 0; i < set->count; i++)
		map_put(&wanted, set->kernels[i].symbol, &set->kernels[i]);
	for (size_t i = 0; i < dwarf.count && !problem; i++) {
		struct die *die = &dwarf.dies[i];
		struct signature *kernel =
			die->tag != DW_TAG_FUNCTION
				? NULL
				: map_get(&wanted, die->symbol ? die->symbol : die->name);

		if (!kernel || kernel->params.count)
			continue;
		for (struct die *param = die; (param = die_next(&dwarf, die, param));) {
			const char *name =
				starts_with(param->name, UNNAMED_PARAMETER) ? "" : param->name;

			if (param->tag == DW_TAG_PARAMETER)
				member_add(&kernel->params, name,
				           dwarf_type(&dwarf, die_referent(&dwarf, param),
				                      *name ? name : "unnamed"));
		}
	}
	free(dwarf.dies);
	return problem;
}
