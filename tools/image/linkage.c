#include "image/linkage.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "image/elf.h"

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
