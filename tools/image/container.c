#include "image/container.h"

#include <ctype.h>

#include "base/text.h"
#include "image/archive.h"
#include "image/cubin.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "image/ptx.h"

#define EMBEDDED_PTX_MARK ".version "

static bool embedded_is_text(unsigned char c)
{
	return c >= ' ' || isspace(c);
}

static const unsigned char *embedded_find(struct span bytes, const char *mark)
{
	return memmem(bytes.data, bytes.size, mark, strlen(mark));
}

/* PTX has no length, and a Rust string no NUL: it ends at its last brace that starts a line. */
static struct span embedded_ptx_extent(struct span text)
{
	for (size_t size = text.size; size > 1; size--)
		if (text.data[size - 1] == '}' && text.data[size - 2] == '\n')
			return (struct span){text.data, size};
	return text;
}

static void embedded_search_ptx(struct span rest, struct fatbin_walk *walk)
{
	for (const unsigned char *hit; (hit = embedded_find(rest, EMBEDDED_PTX_MARK));) {
		struct span text = span_from(rest, hit);
		const unsigned char *next =
			embedded_find(span_from(rest, hit + 1), EMBEDDED_PTX_MARK);
		size_t room = next ? (size_t)(next - hit) : text.size;
		struct image image, trial;

		for (text.size = 0; text.size < room && embedded_is_text(hit[text.size]);)
			text.size++;
		rest = span_from(rest, hit + room);
		text = embedded_ptx_extent(text);
		if (ptx_describe(text, &image))
			continue;
		/* Compilers hold scraps of PTX, so only whole text with a kernel counts. */
		trial = image;
		if (!ptx_read(text, &trial) && trial.kernel_count)
			fatbin_visit_lone(walk, &image);
		image_free(&trial);
	}
}

/* A cubin ends with its section table or its program headers. Empty if this is no cubin. */
static struct span embedded_cubin_extent(struct span bytes)
{
	struct span sections, programs;
	Elf64_Ehdr header;

	if (bytes.size < sizeof(header))
		return (struct span){0};
	memcpy(&header, bytes.data, sizeof(header));
	if (header.e_machine != ELF_MACHINE_CUDA ||
	    !span_part(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), &sections) ||
	    !span_part(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), &programs))
		return (struct span){0};
	size_t one = header.e_shoff + sections.size, other = header.e_phoff + programs.size;
	return (struct span){bytes.data, one > other ? one : other};
}

/* Cubins first, since one that was built with -G or -lineinfo holds its own PTX. */
static void embedded_search_images(struct span rest, struct fatbin_walk *walk)
{
	const unsigned char *unclaimed = rest.data;

	for (const unsigned char *hit; (hit = embedded_find(rest, ELFMAG));) {
		struct span cubin = embedded_cubin_extent(span_from(rest, hit));
		struct image image;

		rest = span_from(rest, hit + (cubin.size ? cubin.size : SELFMAG));
		if (!cubin.size || cubin_describe(cubin, &image))
			continue;
		embedded_search_ptx((struct span){unclaimed, (size_t)(hit - unclaimed)}, walk);
		fatbin_visit_lone(walk, &image);
		unclaimed = rest.data;
	}
	embedded_search_ptx(span_from(rest, unclaimed), walk);
}

void embedded_search(struct span bytes, struct fatbin_walk *walk)
{
	struct span rest = bytes, container;

	while (fatbin_find(&rest, &container)) {
		embedded_search_images(
			(struct span){bytes.data, (size_t)(container.data - bytes.data)}, walk);
		fatbin_walk(container, walk);
		bytes = rest;
	}
	embedded_search_images(bytes, walk);
}

#define IF_SKIPPED                                                                                 \
	"; if it is the placeholder of a skipped kernel, the build's kernels.json gives the "      \
	"reason"

struct container_walk {
	struct fatbin_walk images;
	enum container_scope scope;
	symbol_visitor *visit_symbol;
};

static bool container_has_section(const struct elf *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (equal(elf_section(elf, i).name, name))
			return true;
	return false;
}

static const char *container_identify_elf(struct span bytes, enum container_format *format)
{
	struct elf elf;
	const char *problem = elf_open(bytes, &elf);

	if (problem)
		return problem;
	if (elf.header.e_machine == ELF_MACHINE_CUDA)
		*format = CONTAINER_CUBIN;
	else if (elf.header.e_type == ET_REL)
		*format = CONTAINER_OBJECT;
	else if (elf.header.e_type == ET_DYN && !container_has_section(&elf, ".interp"))
		*format = CONTAINER_SHARED;
	else
		*format = CONTAINER_EXECUTABLE;
	return NULL;
}

#define NOT_UTF8(encoding)                                                                         \
	"the file is text in " encoding                                                            \
	", and kmk reads UTF-8; convert it with iconv -f " encoding " -t UTF-8"

/* Windows PowerShell saves what a program prints as UTF-16. Our text starts with ASCII. */
static const char *wide_encoding(struct span bytes)
{
	char shape[9] = {0}; /* for each byte: zero, ASCII, or part of a byte-order mark */

	for (size_t i = 0; i < 8 && i < bytes.size; i++)
		shape[i] = "0a?m"[(bytes.data[i] > 0) + (bytes.data[i] >= 0x7f) +
		                  (bytes.data[i] >= 0xfe)];
	return one_of(shape, "mm00a000 00mm000a")   ? NOT_UTF8("UTF-32")
	       : one_of(shape, "mma0a0a0 mm0a0a0a") ? NOT_UTF8("UTF-16")
	       : equal(shape, "a0a0a0a0")           ? NOT_UTF8("UTF-16LE")
	       : equal(shape, "0a0a0a0a")           ? NOT_UTF8("UTF-16BE")
	       : equal(shape, "a000a000")           ? NOT_UTF8("UTF-32LE")
	       : equal(shape, "000a000a")           ? NOT_UTF8("UTF-32BE")
	                                            : NULL;
}

const char *container_identify(struct span bytes, enum container_format *format)
{
	if (!bytes.size)
		return "the file is empty" IF_SKIPPED;
	if (span_starts(bytes, ELFMAG))
		return container_identify_elf(bytes, format);
	const char *encoding = wide_encoding(bytes);
	if (encoding)
		return encoding;
	if (span_starts(bytes, "!<thin>\n"))
		return "a thin archive holds only the names of its members; name those files "
		       "instead";
	*format = span_starts(bytes, FATBIN_MAGIC)    ? CONTAINER_FATBIN
	          : span_starts(bytes, ARCHIVE_MAGIC) ? CONTAINER_ARCHIVE
	                                              : CONTAINER_PTX;
	enum ptx_likeness likeness = *format == CONTAINER_PTX ? ptx_likeness(bytes) : PTX_LIKE;
	if (likeness == PTX_ONLY_COMMENTS)
		return "the file holds only comments" IF_SKIPPED;
	if (likeness == PTX_UNLIKE)
		return "it is not a cubin, PTX, fatbin, object, archive, shared library or "
		       "executable; name a file that a compiler or linker made";
	return NULL;
}

/*
 * Relocatable code calls a function that only the device link defines. `ld -r` can join such an
 * object to an ordinary one, and then .nv_fatbin is no sign that the link was made.
 */
static bool container_awaits_device_link(const struct elf *elf)
{
	struct elf_symbols symbols;

	if (!container_has_section(elf, "__nv_relfatbin") ||
	    elf_symbols(elf, elf->header.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM, &symbols))
		return false;
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol(&symbols, i);

		if (symbol.entry.st_shndx == SHN_UNDEF &&
		    starts_with(symbol.name, "__cudaRegisterLinkedBinary"))
			return true;
	}
	return false;
}

static const char *container_host_images(struct span bytes, struct container_walk *walk)
{
	struct elf elf;
	const char *problem = elf_open(bytes, &elf);
	size_t room = bytes.size;

	/* A linked file keeps its relocatable code beside the result. */
	bool linked =
		container_has_section(&elf, ".nv_fatbin") && !container_awaits_device_link(&elf);
	for (size_t i = 0; i < elf.section_count && !problem; i++) {
		struct elf_section section = elf_section(&elf, i);
		bool is_relocatable = equal(section.name, "__nv_relfatbin");
		bool is_fatbin = is_relocatable ? !linked || walk->scope != SCOPE_FINAL
		                                : equal(section.name, ".nv_fatbin");
		bool is_data = !is_relocatable && section.header.sh_type == SHT_PROGBITS &&
		               section.header.sh_flags & SHF_ALLOC;
		struct span content;

		if (!is_fatbin && !(walk->scope == SCOPE_ALL && is_data))
			continue;
		if ((problem = elf_content(&elf, section, &content)))
			break;
		if (content.size > room)
			return "the ELF file is damaged: its sections overlap" GET_IT_AGAIN;
		room -= content.size;
		walk->images.relocatable = is_relocatable;

		if (is_fatbin)
			problem = fatbin_walk(content, &walk->images);
		else
			embedded_search(content, &walk->images);
	}
	walk->images.relocatable = false;
	return problem;
}

static const char *container_lone_image(struct span bytes, bool is_cubin, struct fatbin_walk *walk)
{
	struct image image;
	const char *problem =
		is_cubin ? cubin_describe(bytes, &image) : ptx_describe(bytes, &image);

	if (!problem)
		fatbin_visit_lone(walk, &image);
	return problem;
}

static const char *container_host_symbols(struct span bytes, enum container_format format,
                                          const struct container_walk *walk)
{
	struct elf elf;
	struct elf_symbols symbols = {0};
	const char *problem = elf_open(bytes, &elf);

	if (!problem && format != CONTAINER_SHARED)
		problem = elf_symbols(&elf, SHT_SYMTAB, &symbols);
	if (!problem && !symbols.count)
		problem = elf_symbols(&elf, SHT_DYNSYM, &symbols);
	for (size_t i = 0; i < symbols.count && !problem; i++) {
		struct elf_symbol symbol = elf_symbol(&symbols, i);
		unsigned type = ELF64_ST_TYPE(symbol.entry.st_info);
		unsigned binding = ELF64_ST_BIND(symbol.entry.st_info);
		unsigned visibility = ELF64_ST_VISIBILITY(symbol.entry.st_other);
		/* The name of each symbol version is itself a symbol, absolute and 0. */
		bool is_version = symbol.entry.st_shndx == SHN_ABS && !symbol.entry.st_value;

		if (symbol.entry.st_shndx == SHN_UNDEF || binding == STB_LOCAL || is_version)
			continue;
		walk->visit_symbol(&(struct host_symbol){symbol.name, walk->images.member,
		                                         type == STT_FUNC || type == STT_GNU_IFUNC,
		                                         binding == STB_WEAK,
		                                         visibility == STV_HIDDEN ||
		                                                 visibility == STV_INTERNAL},
		                   walk->images.context);
	}
	return problem;
}

static const char *container_visit(struct span bytes, enum container_format format,
                                   struct container_walk *walk)
{
	bool is_host = format >= CONTAINER_OBJECT;

	if (walk->visit_symbol)
		return is_host ? container_host_symbols(bytes, format, walk) : NULL;
	if (is_host)
		return container_host_images(bytes, walk);
	if (format == CONTAINER_FATBIN)
		return fatbin_walk(bytes, &walk->images);
	return container_lone_image(bytes, format == CONTAINER_CUBIN, &walk->images);
}

static const char *container_visit_member(struct span name, struct span content, void *context)
{
	struct container_walk *walk = context;
	enum container_format format;
	const char *problem = container_identify(content, &format);

	/* Archives also hold bitcode, Rust metadata and 32-bit code, which are passed over. */
	if (problem)
		return span_starts(content, ELFMAG) && !elf_is_foreign(content) ? problem : NULL;
	walk->images.member = name;
	return format == CONTAINER_ARCHIVE ? NULL : container_visit(content, format, walk);
}

static const char *container_walk(struct span bytes, struct container_walk *walk)
{
	enum container_format format;
	const char *problem = container_identify(bytes, &format);

	if (problem)
		return problem;
	if (format == CONTAINER_ARCHIVE)
		return archive_walk(bytes, container_visit_member, walk);
	return container_visit(bytes, format, walk);
}

const char *container_images(struct span bytes, enum container_scope scope, image_visitor *visit,
                             void *context)
{
	struct container_walk walk = {.images = {.visit = visit, .context = context},
	                              .scope = scope};

	return container_walk(bytes, &walk);
}

const char *container_symbols(struct span bytes, symbol_visitor *visit, void *context)
{
	struct container_walk walk = {.images = {.context = context}, .visit_symbol = visit};

	return container_walk(bytes, &walk);
}
