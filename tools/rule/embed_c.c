#include "rule/embed_c.h"

#include <inttypes.h>
#include <string.h>

#include "base/path.h"

static const char embed_c_declarations[] =
	"/* Written by kernels.mk. Compile kernels_embed.c into the program. */\n"
	"#ifndef KERNELS_EMBED_H\n"
	"#define KERNELS_EMBED_H\n"
	"\n"
	"#include <stddef.h>\n"
	"\n"
	"/* For two sets of images in one program, compile each with its own -DKERNELS_PREFIX=x_. "
	"*/\n"
	"#ifdef KERNELS_PREFIX\n"
	"#define KERNELS_PASTE_(a, b) a##b\n"
	"#define KERNELS_JOIN_(a, b) KERNELS_PASTE_(a, b)\n"
	"#define kernels_find KERNELS_JOIN_(KERNELS_PREFIX, kernels_find)\n"
	"#define kernels_file KERNELS_JOIN_(KERNELS_PREFIX, kernels_file)\n"
	"#define kernels_skipped KERNELS_JOIN_(KERNELS_PREFIX, kernels_skipped)\n"
	"#define kernels_at KERNELS_JOIN_(KERNELS_PREFIX, kernels_at)\n"
	"#endif\n"
	"\n"
	"#ifdef __cplusplus\n"
	"extern \"C\" {\n"
	"#endif\n"
	"\n"
	"/* Members may be added at the end. */\n"
	"struct kernels_image {\n"
	"\tconst char *name;          /* \"gemv\" */\n"
	"\tconst char *file;          /* \"gemv.sm_89.cubin\" */\n"
	"\tconst char *kind;          /* \"cubin\", \"ptx\" or \"fatbin\" */\n"
	"\tconst char *archs;         /* \"sm_89 compute_89\" */\n"
	"\tconst char *skipped;       /* why there is no data, or NULL */\n"
	"\tconst unsigned char *data; /* for cuModuleLoadData: aligned, and followed by a NUL */\n"
	"\tsize_t size;               /* without that NUL */\n"
	"};\n"
	"\n"
	"/* The best image of that name for a compute capability, or NULL if none runs on it. */\n"
	"const struct kernels_image *kernels_find(const char *name, int major, int minor);\n"
	"/* The image with that file name, even a skipped one, or NULL. */\n"
	"const struct kernels_image *kernels_file(const char *file);\n"
	"/* Why an image of that name was skipped, or NULL if none was. */\n"
	"const char *kernels_skipped(const char *name);\n"
	"/* The images in order of file name, then NULL. */\n"
	"const struct kernels_image *kernels_at(size_t index);\n"
	"\n"
	"#ifdef __cplusplus\n"
	"}\n"
	"#endif\n"
	"\n";

static const char embed_c_functions[] =
	"/* A shared library keeps to its own images, whatever else the program has loaded. */\n"
	"#define KERNELS_OWN_ __attribute__((visibility(\"protected\")))\n"
	"\n"
	"KERNELS_OWN_ const struct kernels_image *kernels_find(const char *name, int major, int "
	"minor)\n"
	"{\n"
	"\tconst struct kernels_offer *offer = kernels_offers;\n"
	"\n"
	"\tif (major < 0 || major > 999 || minor < 0 || minor > 9)\n"
	"\t\treturn NULL;\n"
	"\tfor (; offer->image; offer++)\n"
	"\t\tif (offer->first <= major * 10 + minor && major * 10 + minor <= offer->last &&\n"
	"\t\t    strcmp(offer->image->name, name) == 0)\n"
	"\t\t\tbreak;\n"
	"\treturn offer->image;\n"
	"}\n"
	"\n"
	"KERNELS_OWN_ const struct kernels_image *kernels_file(const char *file)\n"
	"{\n"
	"\tconst struct kernels_image *image = kernels_images;\n"
	"\n"
	"\twhile (image->file && strcmp(image->file, file) != 0)\n"
	"\t\timage++;\n"
	"\treturn image->file ? image : NULL;\n"
	"}\n"
	"\n"
	"KERNELS_OWN_ const char *kernels_skipped(const char *name)\n"
	"{\n"
	"\tconst struct kernels_image *image = kernels_images;\n"
	"\n"
	"\twhile (image->file && !(image->skipped && strcmp(image->name, name) == 0))\n"
	"\t\timage++;\n"
	"\treturn image->skipped;\n"
	"}\n"
	"\n"
	"KERNELS_OWN_ const struct kernels_image *kernels_at(size_t index)\n"
	"{\n"
	"\tconst size_t rows = sizeof(kernels_images) / sizeof(kernels_images[0]);\n"
	"\n"
	"\treturn index < rows && kernels_images[index].file ? &kernels_images[index] : NULL;\n"
	"}\n";

/* A string for C or the assembler, which read octal alike. "?" could start a trigraph. */
static const char *embed_c_string(const char *text)
{
	struct buffer quoted = {0};

	if (!text)
		return "NULL";
	buffer_add(&quoted, "\"");
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '?')
			buffer_printf(&quoted, "\\%03o", *c);
		else
			buffer_printf(&quoted, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
	}
	buffer_add(&quoted, "\"");
	return quoted.data;
}

void embed_c_header(const struct embedding *embedding, struct buffer *text)
{
	buffer_add(text, embed_c_declarations);
	for (size_t i = 0; i < embedding->image_count; i++)
		buffer_printf(text, "#define KERNELS_IMAGE_%s (kernels_at(%zu))\n",
		              embedding->images[i].identifier, i);
	buffer_add(text, "\n#endif\n");
}

/*
 * The symbol is named after the bytes, so this text changes when they do, which is all that a
 * compiler cache can see. It is weak and guarded, as another set may hold the same image, and
 * not local, as LTO may part it from the table.
 */
static void embed_c_add_bytes(struct buffer *text, const struct embedded *image)
{
	const char *symbol = concat("kernels_bytes_", image->digest, NULL);
	const char *include = embed_c_string(path_absolute(image->holder->path));

	buffer_printf(text,
	              "__asm__(\".ifndef %s_here\\n.set %s_here, 1\\n\"\n"
	              "        \".pushsection .rodata\\n.balign %d\\n\"\n"
	              "        \".weak %s\\n.hidden %s\\n\"\n"
	              "        \"%s:\\n\"\n"
	              "        %s\n"
	              "        \"\\n.byte 0\\n.popsection\\n.endif\\n\");\n"
	              "extern const unsigned char %s[] __asm__(\"%s\");\n\n",
	              symbol, symbol, EMBED_ALIGNMENT, symbol, symbol, symbol,
	              embed_c_string(concat(".incbin ", include, NULL)), symbol, symbol);
}

static void embed_c_add_row(struct buffer *text, const struct embedded *image)
{
	buffer_printf(text, "\t{%s, %s, \"%s\", \"%s\", %s, %s, %" PRIu64 "},\n",
	              embed_c_string(image->job->name), embed_c_string(image->job->file),
	              image->job->rule->name, image->archs, embed_c_string(image->skipped),
	              image->digest ? concat("kernels_bytes_", image->digest, NULL) : "NULL",
	              image->digest ? image->holder->record->size : 0);
}

void embed_c_source(const struct embedding *embedding, struct buffer *text)
{
	struct map included = {0};

	buffer_add(text, "/* Written by kernels.mk. The assembler reads the images themselves. */\n"
	                 "#include \"kernels_embed.h\"\n\n#include <string.h>\n\n");
	for (size_t i = 0; i < embedding->image_count; i++)
		if (embedding->images[i].digest && map_mark(&included, embedding->images[i].digest))
			embed_c_add_bytes(text, &embedding->images[i]);
	buffer_add(text, "static const struct kernels_image kernels_images[] = {\n");
	for (size_t i = 0; i < embedding->image_count; i++)
		embed_c_add_row(text, &embedding->images[i]);
	buffer_add(text, "\t{NULL, NULL, NULL, NULL, NULL, NULL, 0},\n};\n\n"
	                 "/* The GPUs that each image runs on, best image first. */\n"
	                 "static const struct kernels_offer {\n"
	                 "\tconst struct kernels_image *image;\n"
	                 "\tint first, last;\n"
	                 "} kernels_offers[] = {\n");
	for (size_t i = 0; i < embedding->offer_count; i++) {
		const struct embed_offer *offer = &embedding->offers[i];

		buffer_printf(text, "\t{&kernels_images[%td], %d, %d},\n",
		              offer->image - embedding->images, offer->first, offer->last);
	}
	buffer_printf(text, "\t{NULL, 0, 0},\n};\n\n%s", embed_c_functions);
}
