#include "image/cubin.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "image/elf.h"

/*
 * From sm_100 on, a cubin has a second form of its code, in sections named "merc". Those with
 * this flag repeat the metadata with other symbol numbers.
 */
#define CUBIN_MERCURY 0x10000000U
#define CUBIN_ENTRY_SYMBOL 0x10
#define CUBIN_RESERVED_SHARED 1024

enum cubin_attribute {
	CUBIN_MAX_THREADS = 0x05,
	CUBIN_COMPAT_SPECIFIC = 0x09, /* in .nv.compat, which has its own codes */
	CUBIN_BLOCK = 0x10,
	CUBIN_FRAME = 0x11,
	CUBIN_STACK = 0x12,
	CUBIN_PARAM = 0x17,
	CUBIN_MAX_REGISTERS = 0x1b,
	CUBIN_REGISTERS = 0x2f,
	CUBIN_TOOLKIT = 0x37,
	CUBIN_CLUSTER = 0x3d,
	CUBIN_MAX_CLUSTER = 0x3f,
	CUBIN_LARGE_PARAM = 0x45,
	CUBIN_VIRTUAL_RESOURCES = 0x4a,
	CUBIN_BARRIERS = 0x4c,
	CUBIN_ANNOTATIONS = 0x55,
};

struct cubin_record {
	unsigned attribute, value;
	struct span payload;
};

/* Where a function is in the image's two arrays, which move as they grow. */
struct cubin_slot {
	uint32_t number; /* index + 1, or 0 for none */
	bool is_kernel;
};

struct cubin {
	struct elf elf;
	struct elf_symbols symbols;
	struct image *image;
	struct cubin_slot *by_section, *by_symbol;
	/* Bytes still to be read. Overlapping sections could make a small file endless work. */
	uint64_t allowance;
	uint32_t oldest_toolkit; /* major * 10 + minor, among the functions */
};

static const char cubin_overlapping[] = "the cubin is damaged: its sections overlap" GET_IT_AGAIN;
static const char cubin_bad_record[] =
	"the cubin is damaged: an attribute runs past its section" GET_IT_AGAIN;
static const char cubin_bad_size[] =
	"the cubin is damaged: a section has an impossible size" GET_IT_AGAIN;

static bool cubin_spend(struct cubin *cubin, uint64_t bytes)
{
	if (bytes > cubin->allowance)
		return false;
	cubin->allowance -= bytes;
	return true;
}

static const char *cubin_content(struct cubin *cubin, struct elf_section section,
                                 struct span *content)
{
	const char *problem = elf_content(&cubin->elf, section, content);

	return problem || cubin_spend(cubin, content->size) ? problem : cubin_overlapping;
}

static bool cubin_next_record(struct span *rest, struct cubin_record *record)
{
	struct span head;

	if (!span_take(rest, 4, &head))
		return false;
	record->attribute = head.data[1];
	record->value = head.data[0] == 2 ? head.data[2] : span_u16(head, 2);
	return span_take(rest, head.data[0] == 4 ? record->value : 0, &record->payload);
}

static bool cubin_is_abi7(const struct cubin *cubin)
{
	return cubin->elf.header.e_ident[EI_ABIVERSION] == 7;
}

/* The first note is from the last tool that ran. Only its arguments tell sm_100f from sm_100. */
static void cubin_read_note(struct span notes, struct image *image)
{
	struct span text;
	char family[32];

	if (!span_part(notes, 24, span_u32(notes, 4), &text))
		return;
	image_find_toolkit(image, text);
	snprintf(family, sizeof(family), "-arch sm_%df", image->sm);
	if (memmem(text.data, text.size, family, strlen(family)))
		image->suffix = 'f';
}

static const char *cubin_open(struct span bytes, struct cubin *cubin, struct image *image)
{
	const Elf64_Ehdr *header = &cubin->elf.header;
	const char *problem = elf_open(bytes, &cubin->elf);
	struct span content;

	if (problem)
		return problem;
	if (header->e_machine != ELF_MACHINE_CUDA)
		return "an image that should be a cubin holds code for another "
		       "processor" GET_IT_AGAIN;
	bool abi7 = cubin_is_abi7(cubin);
	if (!abi7 && header->e_ident[EI_ABIVERSION] != 8)
		return "the cubin is of an ELF ABI other than 7 and 8, which are those that kmk "
		       "knows; update kmk, or build it with CUDA 12 or 13";
	/* The driver needs the program headers, which come last. */
	if (!span_part(bytes, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize,
	               &content))
		return "the cubin is cut short: its program headers lie past the end" GET_IT_AGAIN;
	cubin->allowance = 4 * (uint64_t)bytes.size;
	image->sm = (int)(abi7 ? header->e_flags : header->e_flags >> 8) & 0xff;
	image->suffix = header->e_flags & (abi7 ? 0x800 : 0x8) ? 'a' : '\0';
	image->relocatable = header->e_type == ET_REL;
	if (abi7)
		snprintf(image->toolkit, sizeof(image->toolkit), "%u.%u", header->e_version / 10,
		         header->e_version % 10);

	for (size_t i = 0; i < cubin->elf.section_count; i++) {
		struct elf_section section = elf_section(&cubin->elf, i);
		bool is_note = equal(section.name, ".note.nv.tkinfo");

		image->debug |= equal(section.name, ".debug_info");
		if (!is_note && !equal(section.name, ".nv.compat"))
			continue;
		if ((problem = cubin_content(cubin, section, &content)))
			return problem;
		if (is_note)
			cubin_read_note(content, image);
		for (struct cubin_record record; !is_note && cubin_next_record(&content, &record);)
			if (record.attribute == CUBIN_COMPAT_SPECIFIC && record.value == 1)
				image->suffix = 'a';
	}
	return NULL;
}

const char *cubin_describe(struct span bytes, struct image *image)
{
	struct cubin cubin = {0};

	*image = image_plain(IMAGE_CUBIN, bytes);
	return cubin_open(bytes, &cubin, image);
}

static struct kernel *cubin_function(const struct cubin *cubin, struct cubin_slot slot)
{
	if (!slot.number)
		return NULL;
	return &(slot.is_kernel ? cubin->image->kernels : cubin->image->functions)[slot.number - 1];
}

static struct kernel *cubin_owner(const struct cubin *cubin, size_t section)
{
	return section < cubin->elf.section_count
	               ? cubin_function(cubin, cubin->by_section[section])
	               : NULL;
}

/*
 * From sm_70 on, an instruction is 16 bytes. On sm_5x and sm_6x it is 8, and every fourth word
 * holds the scheduling of the next three. The NOPs at the end only align the next function.
 */
static long cubin_count_instructions(struct span code, int sm)
{
	size_t width = sm >= 70 ? 16 : 8, words = code.size / width;

	if (sm < 50)
		return UNKNOWN;
	if (sm >= 70) {
		while (words && (span_u16(code, (words - 1) * width) & 0xfff) == 0x918)
			words--;
		return (long)words;
	}
	while (words && (words % 4 == 1 || span_u16(code, words * width - 2) == 0x50b0))
		words--;
	return (long)(words - (words + 3) / 4);
}

static const char *cubin_add_function(struct cubin *cubin, size_t index, struct elf_section text)
{
	struct image *image = cubin->image;
	const char *name = text.name + strlen(".text.");
	size_t symbol = text.header.sh_info & 0xffffff;
	struct span code;

	if (symbol >= cubin->symbols.count)
		return "the cubin is damaged: a function has no symbol" GET_IT_AGAIN;
	if (!cubin_spend(cubin, strlen(name)))
		return cubin_overlapping;
	bool is_kernel = elf_symbol(&cubin->symbols, symbol).entry.st_other & CUBIN_ENTRY_SYMBOL;
	struct kernel *function = image_add(image, is_kernel, copy_text(name));
	/* Older cubins keep these in the section header; attributes, read later, override them. */
	function->registers = text.header.sh_info >> 24;
	function->barriers = cubin_is_abi7(cubin) ? (long)(text.header.sh_flags >> 20) & 0x1f : 0;
	function->frame = function->spills = function->shared = function->local = 0;
	function->stack = is_kernel && !image->relocatable ? 0 : UNKNOWN;
	cubin->by_symbol[symbol] = cubin->by_section[index] = (struct cubin_slot){
		(uint32_t)(is_kernel ? image->kernel_count : image->function_count), is_kernel};
	const char *problem = cubin_content(cubin, text, &code);
	function->place = symbol;
	function->code_hash =
		image->hashes_code && !problem ? hash_bytes(0, code.data, code.size) : 0;
	function->code_size = (long)code.size;
	function->instructions = problem ? UNKNOWN : cubin_count_instructions(code, image->sm);
	return problem;
}

static const char *cubin_read_module_info(struct cubin *cubin, struct span rest)
{
	for (struct cubin_record record; rest.size;) {
		if (!cubin_next_record(&rest, &record))
			return cubin_bad_record;
		uint32_t symbol = span_u32(record.payload, 0), value = span_u32(record.payload, 4);
		if (record.payload.size < 8 || symbol >= cubin->symbols.count)
			continue;
		struct kernel *function = cubin_function(cubin, cubin->by_symbol[symbol]);
		if (function && record.attribute == CUBIN_REGISTERS)
			function->registers = value;
		else if (function && record.attribute == CUBIN_FRAME)
			function->frame = value;
		else if (function && record.attribute == CUBIN_STACK)
			function->stack = value == UINT32_MAX ? UNKNOWN : (long)value;
	}
	return NULL;
}

static bool cubin_is_param(struct cubin_record record)
{
	return record.attribute == CUBIN_PARAM || record.attribute == CUBIN_LARGE_PARAM;
}

/* ptxas lists the parameters backwards and nvlink forwards, so each goes by its ordinal. */
static const char *cubin_read_params(struct span rest, size_t count, struct kernel *function)
{
	free(function->params);
	function->params = allocate(count * sizeof(*function->params));
	function->param_count = count;
	for (struct cubin_record record; cubin_next_record(&rest, &record);) {
		if (!cubin_is_param(record))
			continue;
		uint32_t ordinal = span_u16(record.payload, 4), word = span_u32(record.payload, 8);
		if (ordinal >= count)
			return "the cubin is damaged: a kernel's parameters are "
			       "misnumbered" GET_IT_AGAIN;
		function->params[ordinal] = (struct param){
			.offset = (int)span_u16(record.payload, 6),
			.size = (int)(record.attribute == CUBIN_PARAM ? word >> 18
		                                                      : word & 0xffff)};
	}
	return NULL;
}

static void cubin_read_shape(struct span payload, int shape[3])
{
	for (size_t axis = 0; axis < 3; axis++)
		shape[axis] = (int)(span_u32(payload, 4 * axis) & INT_MAX);
}

static void cubin_apply(struct cubin *cubin, struct cubin_record record, struct kernel *function)
{
	uint32_t first = span_u32(record.payload, 0);

	switch (record.attribute) {
	case CUBIN_MAX_THREADS:
		function->max_threads =
			(int)(first * span_u32(record.payload, 4) * span_u32(record.payload, 8) &
		              INT_MAX);
		break;
	case CUBIN_BLOCK:
		cubin_read_shape(record.payload, function->block);
		break;
	case CUBIN_CLUSTER:
		cubin_read_shape(record.payload, function->cluster);
		break;
	case CUBIN_MAX_CLUSTER:
		function->max_cluster = (int)(first & INT_MAX);
		break;
	case CUBIN_MAX_REGISTERS:
		function->max_registers = record.value == 255 ? 0 : (int)record.value;
		break;
	case CUBIN_BARRIERS:
		function->barriers = record.value;
		break;
	case CUBIN_VIRTUAL_RESOURCES:
		function->virtual_resources = (int)record.value;
		break;
	case CUBIN_TOOLKIT:
		if (!cubin->oldest_toolkit || first < cubin->oldest_toolkit)
			cubin->oldest_toolkit = first;
		break;
	case CUBIN_ANNOTATIONS:
		/* Kind 1 is a spill or a refill. The length of any other kind is not known. */
		for (size_t at = 0; span_u32(record.payload, at) == 1; at += 8)
			function->spills++;
		break;
	default:
		break;
	}
}

static const char *cubin_read_function_info(struct cubin *cubin, struct span content,
                                            struct kernel *function)
{
	struct span rest = content;
	size_t params = 0;

	for (struct cubin_record record; rest.size;) {
		if (!cubin_next_record(&rest, &record))
			return cubin_bad_record;
		params += cubin_is_param(record);
		cubin_apply(cubin, record, function);
	}
	return params ? cubin_read_params(content, params, function) : NULL;
}

/* Sections go by name, since their types differ in relocatable cubins. */
static const char *cubin_read_section(struct cubin *cubin, struct elf_section section)
{
	const char *name = after_prefix(section.name, ".nv."), *bank;
	struct kernel *owner = cubin_owner(cubin, section.header.sh_info);
	struct image *image = cubin->image;
	uint64_t size = section.header.sh_size;
	struct span content;

	if (!name || section.header.sh_flags & CUBIN_MERCURY)
		return NULL;
	if (equal(name, "info") || (owner && starts_with(name, "info."))) {
		const char *problem = cubin_content(cubin, section, &content);

		if (problem)
			return problem;
		return name[4] ? cubin_read_function_info(cubin, content, owner)
		               : cubin_read_module_info(cubin, content);
	}
	if (equal(name, "global") || equal(name, "global.init")) {
		if (size > (uint64_t)(LONG_MAX / 2 - image->global))
			return cubin_bad_size;
		image->global += (long)size;
		return NULL;
	}
	if (size > INT_MAX)
		return cubin_bad_size;
	if (owner && starts_with(name, "shared.")) {
		bool reserved = image->sm >= 90 && !image->relocatable;

		owner->shared = (long)size;
		if (reserved && size >= CUBIN_RESERVED_SHARED)
			owner->shared -= CUBIN_RESERVED_SHARED;
	} else if (owner && starts_with(name, "local.")) {
		owner->local = (long)size;
	} else if ((bank = after_prefix(name, "constant")) && *bank >= '0' && *bank <= '9') {
		unsigned number = (unsigned)(bank[0] - '0');

		if (bank[1] >= '0' && bank[1] <= '9')
			number = number * 10 + (unsigned)(bank[1] - '0');
		if (number < CONSTANT_BANKS)
			(owner ? owner->banks : image->banks)[number] = (uint32_t)size;
	}
	return NULL;
}

/* Among the 16-byte instructions of sm_70 and up: IADD3, VIADD or IADD R1, R1, constant. */
static bool cubin_moves_stack_pointer(struct span code)
{
	for (size_t at = 0; at < code.size; at += 16)
		if ((span_u32(code, at) & 0xffff0f00) == 0x01010800)
			return true;
	return false;
}

/*
 * From 12.8 on, ptxas leaves recursion out of a kernel's stack and does not say so. Callees lie in
 * the kernel's own section as "$kernel$callee", and share its frame unless they are recursive.
 */
static const char *cubin_find_recursion(struct cubin *cubin)
{
	for (size_t i = 0; i < cubin->symbols.count && cubin->image->sm >= 70; i++) {
		struct elf_symbol symbol = elf_symbol(&cubin->symbols, i);
		struct kernel *caller = cubin_owner(cubin, symbol.section);
		struct span text, code;

		if (!caller || symbol.name[0] != '$' ||
		    ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC ||
		    elf_content(&cubin->elf, elf_section(&cubin->elf, symbol.section), &text) ||
		    !span_part(text, symbol.entry.st_value, symbol.entry.st_size, &code))
			continue;
		if (!cubin_spend(cubin, code.size))
			return cubin_overlapping;
		if (cubin_moves_stack_pointer(code))
			caller->stack = caller->spills = UNKNOWN;
	}
	return NULL;
}

/* Toolkits before 12.8 do not mark spills, but with no stack there is nowhere to spill to. */
static void cubin_doubt_spills(struct kernel *functions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!functions[i].spills && (functions[i].frame || functions[i].stack > 0))
			functions[i].spills = UNKNOWN;
}

/* The second copy of a function's code names its symbol, and its tables then name that copy. */
static void cubin_adopt_mercury(struct cubin *cubin, size_t index, struct elf_section section)
{
	const char *name = after_prefix(section.name, ".nv.capmerc.text.");
	size_t symbol = section.header.sh_info & 0xffffff;

	if (!name || symbol >= cubin->symbols.count)
		return;
	const struct kernel *function = cubin_function(cubin, cubin->by_symbol[symbol]);
	if (function && cubin_spend(cubin, strlen(function->name)) && equal(function->name, name))
		cubin->by_section[index] = cubin->by_symbol[symbol];
}

/* Gives each function the sections that belong to it, with their headers and names. */
static void cubin_measure_functions(struct cubin *cubin)
{
	uint64_t unclaimed = cubin->elf.file.size;

	for (size_t i = 0; i < cubin->elf.section_count; i++) {
		struct elf_section section = elf_section(&cubin->elf, i);

		cubin_adopt_mercury(cubin, i, section);
		struct kernel *owner = cubin_owner(cubin, i);
		bool is_table =
			starts_with(section.name, ".nv.") || starts_with(section.name, ".rel");
		if (!owner && is_table && !starts_with(section.name, ".nv.capmerc.") &&
		    !starts_with(section.name, ".nv.merc.symtab"))
			owner = cubin_owner(cubin, section.header.sh_info);
		if (!owner)
			continue;
		/* Shared memory has a size, and takes no room in the file. */
		bool is_stored = section.header.sh_type != SHT_NOBITS &&
		                 !starts_with(section.name, ".nv.shared.") &&
		                 !starts_with(section.name, ".nv.merc.nv.shared.");
		uint64_t size = sizeof(Elf64_Shdr) + strnlen(section.name, unclaimed);

		size += is_stored && section.header.sh_size < unclaimed ? section.header.sh_size
		                                                        : 0;
		size = size < unclaimed ? size : unclaimed;
		owner->footprint += size;
		unclaimed -= size;
	}
}

static const char *cubin_read_functions(struct cubin *cubin)
{
	const char *problem = NULL;

	for (size_t i = 0; i < cubin->elf.section_count && !problem; i++) {
		struct elf_section section = elf_section(&cubin->elf, i);

		if (starts_with(section.name, ".text.") &&
		    !(section.header.sh_flags & CUBIN_MERCURY))
			problem = cubin_add_function(cubin, i, section);
	}
	for (size_t i = 0; i < cubin->elf.section_count && !problem; i++)
		problem = cubin_read_section(cubin, elf_section(&cubin->elf, i));
	if (!problem && !(problem = cubin_find_recursion(cubin)))
		cubin_measure_functions(cubin);
	return problem;
}

const char *cubin_read(struct span bytes, struct image *image)
{
	struct cubin cubin = {.image = image};
	/* Only the fatbin's entry has every arch suffix, so the cubin's own arch is not used. */
	struct image own = {0};
	const char *problem = cubin_open(bytes, &cubin, &own);

	if (problem || (problem = elf_symbols(&cubin.elf, SHT_SYMTAB, &cubin.symbols)))
		return problem;
	image->global = 0;
	image->relocatable = own.relocatable;
	memcpy(image->toolkit, own.toolkit, sizeof(own.toolkit));
	cubin.by_section = allocate(cubin.elf.section_count * sizeof(*cubin.by_section));
	cubin.by_symbol = allocate(cubin.symbols.count * sizeof(*cubin.by_symbol));
	problem = cubin_read_functions(&cubin);
	if (cubin.oldest_toolkit < 128) {
		cubin_doubt_spills(image->kernels, image->kernel_count);
		cubin_doubt_spills(image->functions, image->function_count);
	}
	free(cubin.by_section);
	free(cubin.by_symbol);
	return problem;
}
