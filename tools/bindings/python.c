/* The parts of kernels_bindings.py that differ between builds. */
#include <string.h>

#include "base/asset.h"
#include "base/memory.h"
#include "bindings/signature.h"

ASSET(bindings_python_template, "kernels_bindings.py");

#define PYTHON_KEYWORDS                                                                            \
	"False None True and as assert async await break class continue def del elif else except " \
	"finally for from global if import in is lambda nonlocal not or pass raise return try "    \
	"while with yield"
/* Inside a class, a name would hide these from the annotations and decorators after it. */
#define PYTHON_RESERVED_INNER                                                                      \
	"Pointer Sequence Size bool bytes float int object self staticmethod " PYTHON_KEYWORDS
#define PYTHON_RESERVED_PARAMS                                                                     \
	"grid block cluster shared cooperative stream _KERNELS " PYTHON_KEYWORDS
#define PYTHON_RESERVED_VALUES "name value mro " PYTHON_KEYWORDS
/* Every name that the runtime imports or defines, and each built-in that it uses. */
#define PYTHON_RESERVED_OUTER                                                                      \
	"Any Array Callable LaunchError Protocol Union annotations ctypes dataclasses enum "       \
	"functools hashlib math operator os struct sys threading Exception IndexError OSError "    \
	"OverflowError RuntimeError TypeError ValueError all any bytearray callable dict "         \
	"enumerate getattr hasattr isinstance issubclass len list map max memoryview next open "   \
	"range round sorted str super tuple type zip " PYTHON_RESERVED_INNER

static const char *python_annotation(const struct type *type)
{
	switch (type->kind) {
	case TYPE_INTEGER:
		return equal(type->name, "bool") ? "bool" : "int";
	case TYPE_REAL:
	case TYPE_BITS:
		return "float";
	case TYPE_POINTER:
		return "Pointer";
	case TYPE_ARRAY:
		return format("Sequence[%s]", python_annotation(type->element));
	case TYPE_ENUM:
		return concat(type->identifier, " | int", NULL);
	case TYPE_STRUCT:
	case TYPE_UNION:
		return concat(type->identifier, " | bytes", NULL);
	default:
		return "bytes";
	}
}

static void python_add_enum(struct buffer *text, struct type *type)
{
	members_identify(&type->members, PYTHON_RESERVED_VALUES);
	buffer_printf(text, "\n\nclass %s(enum.IntEnum):\n%s", type->identifier,
	              type->members.count ? "" : "    pass\n");
	/* The enum module keeps names of the form _x_ to itself. */
	for (size_t i = 0; i < type->members.count; i++) {
		const char *name = type->members.items[i].identifier;

		buffer_printf(text, "    %s%s = %s\n",
		              *name == '_' && ends_with(name, "_") ? "V" : "", name,
		              type->members.items[i].value);
	}
	buffer_printf(text, "\n\n_TYPES[\"%s\"] = _TYPES[\"%s\"]\n", type->key,
	              type->element->name);
}

static void python_add_record(struct buffer *text, struct type *type)
{
	struct buffer fields = {0};

	members_identify(&type->members, PYTHON_RESERVED_INNER);
	buffer_printf(text, "\n\n@dataclasses.dataclass\nclass %s:\n%s", type->identifier,
	              type->members.count ? "" : "    pass\n");
	for (size_t i = 0; i < type->members.count; i++) {
		const struct member *field = &type->members.items[i];
		bool optional = type->kind == TYPE_UNION && type->members.count > 1;

		buffer_printf(text, "    %s: %s%s\n", field->identifier,
		              python_annotation(field->type), optional ? " | None = None" : "");
		buffer_printf(&fields, ", (\"%s\", \"%s\", %zu, %u)", field->identifier,
		              type_spelling(field->type), field->offset * 8 + field->bit,
		              field->bits);
	}
	buffer_printf(text, "\n\n_TYPES[\"%s\"] = _Struct(%s, %zu, %zu%s)\n", type->key,
	              type->identifier, type->size, type->mirror_align, buffer_text(&fields));
}

static void python_add_function(struct buffer *text, const struct signature *kernel, size_t index)
{
	struct buffer params = {0}, names = {0};

	for (size_t i = 0; i < kernel->params.count; i++) {
		const struct member *param = &kernel->params.items[i];

		buffer_printf(&params, "%s: %s, ", param->identifier,
		              python_annotation(param->type));
		buffer_printf(&names, "%s%s", i ? ", " : "", param->identifier);
	}
	buffer_printf(
		text,
		"\n    @staticmethod\n"
		"    def %s(%s*, grid: Size, block: Size, cluster: Size = 0, shared: int = 0, "
		"cooperative: bool = False, stream: object = None) -> None:\n"
		"        _KERNELS[%zu].launch((%s%s), grid, block, cluster, shared, "
		"cooperative, stream)\n",
		kernel->identifier, buffer_text(&params), index, buffer_text(&names),
		kernel->params.count == 1 ? "," : "");
}

static void python_add_row(struct buffer *text, const struct kernel_set *set,
                           const struct signature *kernel, quoter *quote)
{
	buffer_printf(text, "    _Kernel(%s, %s, %s, \"", quote(set->name),
	              quote(kernel_title(kernel)), quote(kernel->symbol));
	for (size_t i = 0; i < kernel->params.count; i++)
		buffer_printf(text, "%s%s: %s", i ? ", " : "", kernel->params.items[i].identifier,
		              type_spelling(kernel->params.items[i].type));
	buffer_add(text, "\"),\n");
}

char *bindings_python(struct signatures *all, quoter *quote)
{
	struct buffer rows = {0}, items = {0};
	size_t count = 0;

	signatures_identify(all, PYTHON_RESERVED_OUTER);
	for (size_t i = 0; i < all->type_count; i++) {
		if (all->types[i]->kind == TYPE_ENUM)
			python_add_enum(&items, all->types[i]);
		else if (all->types[i]->kind == TYPE_OPAQUE)
			buffer_printf(&items, "_TYPES[\"%s\"] = _Type(0)\n", all->types[i]->key);
		else
			python_add_record(&items, all->types[i]);
	}
	for (struct kernel_set *set = all->sets; set != END_OF(all->sets, all->count); set++) {
		kernel_set_identify(set, PYTHON_RESERVED_INNER, PYTHON_RESERVED_PARAMS);
		buffer_printf(&items, "\n\nclass %s:\n    \"\"\"The kernels of one source.\"\"\"\n",
		              set->identifier);
		for (size_t i = 0; i < set->count; i++) {
			if (set->kernels[i].problem)
				continue;
			python_add_row(&rows, set, &set->kernels[i], quote);
			python_add_function(&items, &set->kernels[i], count++);
		}
	}
	return text_filled(bindings_python_template, "    # @KERNELS@\n", buffer_text(&rows),
	                   "# @ITEMS@\n", buffer_text(&items), NULL);
}
