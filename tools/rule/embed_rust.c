/* The text of kernels.rs. */
#include <errno.h>
#include <string.h>

#include "base/asset.h"
#include "base/file.h"
#include "rule/embed.h"

/* include! takes no inner attribute, so each item has its own. */
#define RUST_ITEM "#[allow(dead_code)]\n"

ASSET(embed_rust_template, "kernels.rs");

static bool embed_is_utf8(const char *text)
{
	while (*text && utf8_length(text))
		text += utf8_length(text);
	return !*text;
}

/* All in ASCII, as rustc refuses some characters even in a string. */
const char *embed_rust_string(const char *text)
{
	struct buffer quoted = {0};

	buffer_add(&quoted, "\"");
	while (*text) {
		size_t length = utf8_length(text);
		unsigned point = (unsigned char)*text & (length > 1 ? 0xffU >> (length + 1) : 0x7f);

		for (size_t i = 1; i < length; i++)
			point = point << 6 | (text[i] & 0x3f);
		if (!length || point < ' ' || point > '~')
			buffer_printf(&quoted, "\\u{%x}", length ? point : 0xfffd);
		else
			buffer_printf(&quoted, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
		text += length ? length : 1;
	}
	buffer_add(&quoted, "\"");
	return quoted.data;
}

/* Rust's macros take only UTF-8 names and text, so anything else is spelled out. */
static void embed_rust_add_bytes(struct buffer *text, const struct job *job, const char *digest)
{
	const char *file = embed_rust_string(job->file);
	bool ptx = job->kind == JOB_PTX, plain = embed_is_utf8(job->file);
	struct buffer bytes = {0};

	if ((ptx || !plain) && !file_read(job->path, &bytes))
		die("cannot read %s: %s; run make again", job->path, strerror(errno));

	bool is_text = ptx && plain && embed_is_utf8(buffer_text(&bytes));
	if (ptx)
		buffer_printf(text, "macro_rules! text_%s { () => { %s }; }\n", digest,
		              is_text ? format("include_str!(%s)", file)
		                      : embed_rust_string(buffer_text(&bytes)));
	buffer_printf(
		text,
		"#[allow(dead_code, non_upper_case_globals)]\nstatic bytes_%s: &[u8] = ", digest);
	if (plain && !ptx) {
		buffer_printf(text, "&Aligned(*include_bytes!(%s)).0;\n", file);
	} else if (is_text) {
		buffer_printf(text, "concat!(text_%s!(), \"\\0\").as_bytes();\n", digest);
	} else {
		buffer_add(text, "&Aligned(*b\"");
		for (size_t i = 0; i < bytes.size + ptx; i++)
			buffer_printf(text, "\\x%02x", (unsigned char)bytes.data[i]);
		buffer_add(text, "\").0;\n");
	}
	buffer_free(&bytes);
}

static bool embed_is_ptx(const struct embedded *image)
{
	return image->holder->kind == JOB_PTX;
}

static void embed_rust_add_image(struct buffer *text, const struct embedded *image)
{
	buffer_printf(
		text,
		"\n/// The image of this file name.\n" RUST_ITEM "pub static %s: Image = Image {\n"
		"    name: %s,\n    file: %s,\n    kind: \"%s\",\n    archs: \"%s\",\n"
		"    skipped: %s,\n    data: %s,\n    has_nul: %s,\n};\n",
		image->identifier, embed_rust_string(image->job->name),
		embed_rust_string(image->job->file), image->job->rule->name, image->archs,
		image->skipped ? format("Some(%s)", embed_rust_string(image->skipped)) : "None",
		image->digest ? concat("bytes_", image->digest, NULL) : "&[]",
		image->digest && embed_is_ptx(image) ? "true" : "false");
}

/* A constant costs nothing unless it is used. Making one from the bytes would keep rustc busy. */
static void embed_rust_add_text(struct buffer *text, const struct embedded *image)
{
	const char *name = image->identifier;
	size_t length = strlen(name) - (ends_with(name, "_PTX") ? strlen("_PTX") : 0);

	buffer_printf(text, "    /// The PTX of this name.\n    pub const %.*s: &str = %s;\n",
	              (int)length, name,
	              image->digest ? format("text_%s!()", image->digest) : "\"\"");
}

char *embed_rust(const struct embedding *embedding)
{
	struct buffer items = {0}, texts = {0}, images = {0}, offers = {0};
	struct map included = {0};

	for (size_t i = 0; i < embedding->image_count; i++) {
		const struct embedded *image = &embedding->images[i];

		if (image->digest && map_mark(&included, image->digest))
			embed_rust_add_bytes(&items, image->holder, image->digest);
	}
	for (size_t i = 0; i < embedding->image_count; i++) {
		const struct embedded *image = &embedding->images[i];

		embed_rust_add_image(&items, image);
		if (embed_is_ptx(image))
			embed_rust_add_text(&texts, image);
		buffer_printf(&images, "    &%s,\n", image->identifier);
	}
	for (size_t i = 0; i < embedding->offer_count; i++)
		buffer_printf(&offers, "    (&%s, %d, %d),\n",
		              embedding->offers[i].image->identifier, embedding->offers[i].first,
		              embedding->offers[i].last);
	return text_filled(embed_rust_template, "// @ITEMS@\n", buffer_text(&items),
	                   "    // @TEXTS@\n", buffer_text(&texts), "    // @IMAGES@\n",
	                   buffer_text(&images), "    // @OFFERS@\n", buffer_text(&offers), NULL);
}
