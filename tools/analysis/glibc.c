#include "analysis/glibc.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/mapping.h"
#include "base/memory.h"
#include "base/text.h"
#include "image/elf.h"
#include "image/linkage.h"

enum { GLIBC_SYMBOLS_SHOWN = 12, GLIBC_WITH_RELR = 36 };

/* The newest versions that each manylinux allows. The compiler's libraries go with a glibc. */
static const struct manylinux {
	int glibc, glibc_on_arm; /* the minor number from which it holds */
	const char *versions;
} manylinuxes[] = {
	{0, 0, "GLIBCXX_3.4.8 CXXABI_1.3.1 GCC_4.2.0"},
	{12, 12, "GLIBCXX_3.4.13 CXXABI_1.3.3 GCC_4.3.0"},
	{17, 17, "GLIBCXX_3.4.19 CXXABI_1.3.7 GCC_4.8.0"},
	{24, 24, "GLIBCXX_3.4.22 CXXABI_1.3.10 GCC_4.8.0"},
	{27, 26, "GLIBCXX_3.4.24 CXXABI_1.3.11 GCC_7.0.0"},
	{31, 31, "GLIBCXX_3.4.28 CXXABI_1.3.12 GCC_7.0.0"},
	{34, 34, "GLIBCXX_3.4.29 CXXABI_1.3.13 GCC_11.0"},
	{35, 35, "GLIBCXX_3.4.30 CXXABI_1.3.13 GCC_12.0.0"},
	{39, 39, "GLIBCXX_3.4.33 CXXABI_1.3.15 GCC_14.0.0"},
};

static struct list glibc_limits(int minor, bool arm)
{
	size_t last = COUNT_OF(manylinuxes) - 1;

	while (last && minor < (arm ? manylinuxes[last].glibc_on_arm : manylinuxes[last].glibc))
		last--;
	return list_split(format("GLIBC_2.%d %s", minor, manylinuxes[last].versions), " ");
}

static bool glibc_is_too_new(const char *version, int minor, const struct list *limits)
{
	if (equal(version, "GLIBC_ABI_DT_RELR"))
		return minor < GLIBC_WITH_RELR;
	for (size_t i = 0; i < limits->count; i++) {
		const char *limit = limits->items[i];
		size_t family = strcspn(limit, "_") + 1;

		if (strncmp(version, limit, family) == 0 && isdigit((unsigned char)version[family]))
			return strverscmp(version, limit) > 0;
	}
	/* Such as GLIBC_PRIVATE, which no other release promises to keep. */
	return starts_with(version, "GLIBC_");
}

static char *glibc_failure(struct list *symbols, int minor, bool of_glibc)
{
	list_sort(symbols);

	size_t more =
		symbols->count > GLIBC_SYMBOLS_SHOWN ? symbols->count - GLIBC_SYMBOLS_SHOWN : 0;
	symbols->count -= more;
	return format("it needs a newer %s than .max_glibc = 2.%d allows, for %s%s; build on an "
	              "older system, such as a manylinux image, %sor raise the limit",
	              of_glibc ? "glibc" : "libstdc++ or libgcc", minor, list_join(symbols, ", "),
	              more ? format(" and %zu more", more) : "",
	              of_glibc ? "" : "link with -static-libstdc++ -static-libgcc, ");
}

static void glibc_check(const struct linkage *linkage, int minor, bool arm, struct verdict *verdict)
{
	struct list limits = glibc_limits(minor, arm), of_glibc = {0}, of_compiler = {0};

	for (size_t i = 0; i < linkage->count; i++) {
		const struct import *import = &linkage->imports[i];

		if (import->version && glibc_is_too_new(import->version, minor, &limits))
			list_add(starts_with(import->version, "GLIBC_") ? &of_glibc : &of_compiler,
			         import->name ? concat(import->name, "@", import->version, NULL)
			                      : import->version);
	}
	if (of_glibc.count)
		list_add(&verdict->failures, glibc_failure(&of_glibc, minor, true));
	if (of_compiler.count)
		list_add(&verdict->failures, glibc_failure(&of_compiler, minor, false));
}

void gate_glibc(const char *path, int minor, struct verdict *verdict)
{
	struct mapping mapping;
	struct linkage linkage;

	if (!mapping_open(path, &mapping)) {
		list_add(&verdict->failures, format("it cannot be read: %s", strerror(errno)));
		return;
	}

	struct span file = {mapping.data, mapping.size};
	const char *problem = linkage_read(file, &linkage);
	if (problem)
		list_add(&verdict->failures, format("its symbols cannot be read: %s", problem));
	else
		glibc_check(&linkage, minor,
		            span_u16(file, offsetof(Elf64_Ehdr, e_machine)) == EM_AARCH64, verdict);
	free(linkage.imports);
	mapping_close(&mapping);
}
