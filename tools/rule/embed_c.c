/* The text of kernels_embed.h and kernels_embed.c. */
#include <inttypes.h>
#include <string.h>

#include "base/asset.h"
#include "base/path.h"
#include "rule/embed.h"

ASSET(embed_c_declarations, "kernels_embed.h");
ASSET(embed_c_definitions, "kernels_embed.c");

/* A string for C or the assembler, which read octal alike. "?" could start a trigraph. */
const char *embed_c_string(const char *text)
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

char *embed_c_header(const struct embedding *embedding)
{
	struct buffer images = {0};

	for (size_t i = 0; i < embedding->image_count; i++)
		buffer_printf(&images, "#define KERNELS_IMAGE_%s (kernels_at(%zu))\n",
		              embedding->images[i].identifier, i);
	return replaced(embed_c_declarations, "/* @IMAGES@ */\n", buffer_text(&images));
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

char *embed_c_tables(const char *text, const struct embedding *embedding)
{
	struct buffer bytes = {0}, images = {0}, offers = {0};
	struct map included = {0};

	for (size_t i = 0; i < embedding->image_count; i++) {
		const struct embedded *image = &embedding->images[i];

		if (image->digest && map_mark(&included, image->digest))
			embed_c_add_bytes(&bytes, image);
		embed_c_add_row(&images, image);
	}
	for (size_t i = 0; i < embedding->offer_count; i++) {
		const struct embed_offer *offer = &embedding->offers[i];

		buffer_printf(&offers, "\t{&kernels_images[%td], %d, %d},\n",
		              offer->image - embedding->images, offer->first, offer->last);
	}
	return text_filled(text, "/* @BYTES@ */\n", buffer_text(&bytes), "\t/* @IMAGES@ */\n",
	                   buffer_text(&images), "\t/* @OFFERS@ */\n", buffer_text(&offers), NULL);
}

char *embed_c_source(const struct embedding *embedding)
{
	return embed_c_tables(embed_c_definitions, embedding);
}
