#include "image/embedded.h"

#include <ctype.h>

#include "image/cubin.h"
#include "image/elf.h"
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
