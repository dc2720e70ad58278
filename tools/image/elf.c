#include "image/elf.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const char *elf_string(struct span table, uint32_t offset)
{
	return offset < table.size ? (const char *)table.data + offset : "";
}

/* With its last NUL checked once, any offset inside a table starts a whole string. */
static const char *elf_strings(const struct elf *elf, size_t index, struct span *table)
{
	if (index >= elf->section_count)
		return "the ELF file is damaged: it names a string table that it does not "
		       "have" GET_IT_AGAIN;
	const char *problem = elf_content(elf, elf_section(elf, index), table);
	if (!problem && table->size && table->data[table->size - 1])
		return "the ELF file is damaged: a string table has no end" GET_IT_AGAIN;
	return problem;
}

bool elf_is_foreign(struct span file)
{
	return span_starts(file, ELFMAG) && file.size >= EI_NIDENT &&
	       (file.data[EI_CLASS] != ELFCLASS64 || file.data[EI_DATA] != ELFDATA2LSB);
}

const char *elf_open(struct span file, struct elf *elf)
{
	static const char cut[] =
		"the ELF file is cut short: its section table lies past the end" GET_IT_AGAIN;
	const Elf64_Ehdr *header = &elf->header;
	struct span names = {0};

	*elf = (struct elf){.file = file};
	if (!span_starts(file, ELFMAG))
		return "it should hold an ELF file, and holds something else" GET_IT_AGAIN;
	if (file.size < sizeof(*header))
		return "the ELF file is cut short inside its header" GET_IT_AGAIN;
	memcpy(&elf->header, file.data, sizeof(*header));
	if (elf_is_foreign(file))
		return "the ELF file is 32-bit or big-endian, which CUDA does not use; name a "
		       "64-bit build";
	if (!header->e_shoff || header->e_shentsize != sizeof(Elf64_Shdr))
		return "the ELF file has no section table, by which device code is found; name a "
		       "copy from before that was stripped";
	if (!span_part(file, header->e_shoff, sizeof(Elf64_Shdr), &elf->sections))
		return cut;

	/* Numbers too large for the header are kept in section 0. */
	Elf64_Shdr first = elf_section(elf, 0).header;
	uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
	if (count > file.size ||
	    !span_part(file, header->e_shoff, count * sizeof(Elf64_Shdr), &elf->sections))
		return cut;
	elf->section_count = count;
	const char *problem = elf_strings(
		elf, header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx, &names);
	elf->names = names;
	return problem;
}

struct elf_section elf_section(const struct elf *elf, size_t index)
{
	struct elf_section section;

	memcpy(&section.header, elf->sections.data + index * sizeof(Elf64_Shdr),
	       sizeof(Elf64_Shdr));
	section.name = elf_string(elf->names, section.header.sh_name);
	return section;
}

const char *elf_content(const struct elf *elf, struct elf_section section, struct span *content)
{
	*content = (struct span){elf->file.data, 0};
	if (section.header.sh_type == SHT_NOBITS ||
	    span_part(elf->file, section.header.sh_offset, section.header.sh_size, content))
		return NULL;
	return "the ELF file is cut short or damaged: a section lies past the end" GET_IT_AGAIN;
}

static const char *elf_large_numbers(const struct elf *elf, size_t table, struct span *numbers)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		struct elf_section section = elf_section(elf, i);

		if (section.header.sh_type == SHT_SYMTAB_SHNDX && section.header.sh_link == table)
			return elf_content(elf, section, numbers);
	}
	return NULL;
}

const char *elf_symbols(const struct elf *elf, uint32_t type, struct elf_symbols *symbols)
{
	*symbols = (struct elf_symbols){0};
	for (size_t i = 0; i < elf->section_count; i++) {
		struct elf_section section = elf_section(elf, i);

		if (section.header.sh_type != type)
			continue;
		const char *problem = elf_content(elf, section, &symbols->entries);
		symbols->count = symbols->entries.size / sizeof(Elf64_Sym);
		if (!problem)
			problem = elf_large_numbers(elf, i, &symbols->sections);
		return problem ? problem
		               : elf_strings(elf, section.header.sh_link, &symbols->names);
	}
	return NULL;
}

struct elf_symbol elf_symbol(const struct elf_symbols *symbols, size_t index)
{
	struct elf_symbol symbol;

	memcpy(&symbol.entry, symbols->entries.data + index * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
	symbol.name = elf_string(symbols->names, symbol.entry.st_name);
	symbol.section = symbol.entry.st_shndx < SHN_LORESERVE ? symbol.entry.st_shndx : 0;
	if (symbol.entry.st_shndx == SHN_XINDEX)
		symbol.section = span_u32(symbols->sections, index * sizeof(Elf64_Word));
	return symbol;
}

const char *elf_cpu_name(unsigned machine)
{
	return machine == EM_X86_64    ? "x86-64"
	       : machine == EM_AARCH64 ? "AArch64"
	       : machine == EM_PPC64   ? "POWER"
	       : machine == EM_RISCV   ? "RISC-V"
	                               : "another processor";
}

/* A symbol names its version by a number of 15 bits. */
enum { VERSION_NUMBERS = 0x8000 };

struct linkage_version {
	const char *name;
	bool has_symbol;
};

/* A section's content, and the strings that it refers to. */
struct linkage_table {
	struct span entries, strings;
};

static struct linkage_table linkage_find_table(const struct elf *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		struct elf_section section = elf_section(elf, i);
		struct linkage_table table;

		if (section.header.sh_type == type && section.header.sh_link < elf->section_count &&
		    !elf_content(elf, section, &table.entries) &&
		    !elf_content(elf, elf_section(elf, section.header.sh_link), &table.strings))
			return table;
	}
	return (struct linkage_table){0};
}

static const char *linkage_string(const struct linkage_table *table, uint64_t offset)
{
	struct span strings = table->strings;

	if (offset >= strings.size || strings.data[strings.size - 1])
		return NULL;
	return (const char *)strings.data + offset;
}

/*
 * The table is a chain of libraries, each with a chain of versions. Links are relative offsets.
 * Returns the highest number that a version has.
 */
static size_t linkage_read_versions(const struct elf *elf, struct linkage_version *versions)
{
	struct linkage_table table = linkage_find_table(elf, SHT_GNU_verneed);
	struct span entries = table.entries;
	size_t room = entries.size / sizeof(Elf64_Vernaux), highest = 0;

	for (size_t library = 0, next = 1; next && library < entries.size; library += next) {
		size_t at = library + span_u32(entries, library + offsetof(Elf64_Verneed, vn_aux));

		for (size_t step = 1; step && room && at < entries.size; at += step, room--) {
			size_t number = span_u16(entries, at + offsetof(Elf64_Vernaux, vna_other)) %
			                VERSION_NUMBERS;

			highest = number > highest ? number : highest;
			versions[number].name = linkage_string(
				&table, span_u32(entries, at + offsetof(Elf64_Vernaux, vna_name)));
			step = span_u32(entries, at + offsetof(Elf64_Vernaux, vna_next));
		}
		next = span_u32(entries, library + offsetof(Elf64_Verneed, vn_next));
	}
	return highest;
}

static void linkage_read_run_path(const struct elf *elf, struct linkage *linkage)
{
	struct linkage_table table = linkage_find_table(elf, SHT_DYNAMIC);
	struct span rest = table.entries, entry;

	while (rest.size && span_take(&rest, sizeof(Elf64_Dyn), &entry) &&
	       span_u64(entry, 0) != DT_NULL) {
		uint64_t tag = span_u64(entry, 0);
		uint64_t offset = span_u64(entry, offsetof(Elf64_Dyn, d_un));

		/* Where a file has both, the loader ignores DT_RPATH. */
		if (tag != DT_RUNPATH && (tag != DT_RPATH || linkage->run_path))
			continue;
		linkage->run_path = linkage_string(&table, offset);
		linkage->run_path_at = (size_t)(table.strings.data - elf->file.data) + offset;
		linkage->entry_at = (size_t)(entry.data - elf->file.data);
		linkage->bytes_after_entry = rest.size;
	}
}

static void linkage_add(struct linkage *linkage, struct import import)
{
	linkage->imports = grow(linkage->imports, linkage->count, sizeof(import));
	linkage->imports[linkage->count++] = import;
}

const char *linkage_read(struct span file, struct linkage *linkage)
{
	struct elf elf;
	struct elf_symbols symbols;
	const char *problem = elf_open(file, &elf);

	*linkage = (struct linkage){0};
	if (problem || (problem = elf_symbols(&elf, SHT_DYNSYM, &symbols)))
		return problem;

	struct linkage_version *versions = allocate(VERSION_NUMBERS * sizeof(*versions));
	struct span numbers = linkage_find_table(&elf, SHT_GNU_versym).entries;
	size_t highest = linkage_read_versions(&elf, versions);
	for (size_t i = 1; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol(&symbols, i);
		struct linkage_version *version =
			&versions[span_u16(numbers, 2 * i) % VERSION_NUMBERS];
		bool weak = ELF64_ST_BIND(symbol.entry.st_info) == STB_WEAK;

		/* A program's copy of a library's variable is defined, and has its version. */
		if (*symbol.name && (symbol.entry.st_shndx == SHN_UNDEF || version->name)) {
			linkage_add(linkage, (struct import){symbol.name, version->name, weak});
			version->has_symbol = true;
		}
	}
	for (size_t i = 0; i <= highest; i++)
		if (versions[i].name && !versions[i].has_symbol)
			linkage_add(linkage, (struct import){.version = versions[i].name});
	free(versions);
	linkage_read_run_path(&elf, linkage);
	return NULL;
}

/*
 * A linker stores a symbol's name inside any longer string that ends with it. So the last name in
 * the run path must stay where it is: the new text either ends with that name, or lies before it.
 */
void linkage_set_run_path(const struct linkage *linkage, unsigned char *file, const char *folders)
{
	unsigned char *text = file + linkage->run_path_at, *entry = file + linkage->entry_at;
	size_t room = strlen(linkage->run_path), head = room;
	uint64_t offset =
		span_u64((struct span){entry, sizeof(Elf64_Dyn)}, offsetof(Elf64_Dyn, d_un));

	while (head && !strchr("/:", linkage->run_path[head - 1]))
		head--;

	size_t shift = ends_with(folders, linkage->run_path + head) ? room - strlen(folders) : 0;
	memset(text, 0, head);
	/* Some loaders take an empty run path for the current folder, so its entry goes. */
	if (!*folders) {
		memmove(entry, entry + sizeof(Elf64_Dyn), linkage->bytes_after_entry);
		return;
	}
	memcpy(text + shift, folders, strlen(folders) + 1);
	offset += shift;
	memcpy(entry + offsetof(Elf64_Dyn, d_un), &offset, sizeof(offset));
}
