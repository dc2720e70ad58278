#include "image/elf.h"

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
