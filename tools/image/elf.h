/* 64-bit little-endian ELF, which is the form of both cubins and host files. */
#ifndef KMK_IMAGE_ELF_H
#define KMK_IMAGE_ELF_H

#include <elf.h>

#include "image/span.h"

#define ELF_MACHINE_CUDA 190

struct elf {
	struct span file, sections, names;
	Elf64_Ehdr header;
	size_t section_count;
};

struct elf_section {
	const char *name;
	Elf64_Shdr header;
};

struct elf_symbols {
	struct span entries, names;
	struct span sections; /* the numbers that are too large for an entry */
	size_t count;
};

struct elf_symbol {
	const char *name;
	Elf64_Sym entry;
	size_t section; /* that it lies in; 0 for none, as for an absolute symbol */
};

/* Whether the bytes start an ELF file that is 32-bit or big-endian, and so has no CUDA code. */
bool elf_is_foreign(struct span file);
/* Checks the header, and that the section table and its names lie inside the file. */
const char *elf_open(struct span file, struct elf *elf);
/* The index must be below section_count. A name that lies outside its table reads as "". */
struct elf_section elf_section(const struct elf *elf, size_t index);
/* The section's bytes, which are empty for a section that takes no room in the file. */
const char *elf_content(const struct elf *elf, struct elf_section section, struct span *content);
/* The table of type SHT_SYMTAB or SHT_DYNSYM. It is empty if the file has none. */
const char *elf_symbols(const struct elf *elf, uint32_t type, struct elf_symbols *symbols);
/* The index must be below the count. */
struct elf_symbol elf_symbol(const struct elf_symbols *symbols, size_t index);

/* The processor of an e_machine value, as "AArch64". */
const char *elf_cpu_name(unsigned machine);

/* What a shared library or a program asks of the loader. */

/* A symbol that another file must define. One with no name is a version that is needed bare. */
struct import {
	const char *name;
	const char *version; /* as "GLIBC_2.34"; NULL if it has none */
	bool weak;
};

/* The strings point into the file. */
struct linkage {
	struct import *imports; /* to be freed */
	size_t count;
	const char *run_path;     /* folders with ':' between them, or NULL */
	size_t run_path_at;       /* the offset of that text in the file */
	size_t entry_at;          /* and of its entry in the dynamic section */
	size_t bytes_after_entry; /* in that section */
};

/* NULL, or what is wrong with the file. A file that is linked statically needs nothing. */
const char *linkage_read(struct span file, struct linkage *linkage);
/* Changes the run path of the file that was read. The new one may be empty, but not longer. */
void linkage_set_run_path(const struct linkage *linkage, unsigned char *file, const char *folders);

#endif
