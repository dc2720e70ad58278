#include "rule/embed_rust.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"

/* include! takes no inner attribute, so each item has its own. */
#define RUST_ITEM "#[allow(dead_code)]\n"

static const char embed_rust_items[] =
	"// Written by kernels.mk. Use it with include! inside a module of its own.\n"
	"\n"
	"// So that every edition finds it.\n#[allow(unused_extern_crates)]\nextern crate core;\n\n"
	"/// A cubin, PTX file or fatbin.\n" RUST_ITEM "#[derive(Clone, Copy)]\n"
	"pub struct Image {\n"
	"    /// As in `gemv`.\n"
	"    pub name: &'static str,\n"
	"    /// As in `gemv.sm_89.cubin`.\n"
	"    pub file: &'static str,\n"
	"    /// `cubin`, `ptx` or `fatbin`.\n"
	"    pub kind: &'static str,\n"
	"    /// As in `sm_89 compute_89`.\n"
	"    pub archs: &'static str,\n"
	"    /// Why it has no bytes.\n"
	"    pub skipped: Option<&'static str>,\n"
	"    data: &'static [u8],\n"
	"    has_nul: bool,\n"
	"}\n"
	"\n" RUST_ITEM "impl Image {\n"
	"    /// The file's exact bytes. Their address suits `cuModuleLoadData`: a NUL follows "
	"PTX.\n"
	"    pub const fn bytes(&self) -> &'static [u8] {\n"
	"        match self.data {\n"
	"            [bytes @ .., _] if self.has_nul => bytes,\n"
	"            bytes => bytes,\n"
	"        }\n"
	"    }\n"
	"\n"
	"    /// The text with its NUL, if this is PTX that was built.\n"
	"    pub const fn ptx(&self) -> Option<&'static self::core::ffi::CStr> {\n"
	"        let text = if self.has_nul { self.data } else { &[] };\n"
	"        match self::core::ffi::CStr::from_bytes_with_nul(text) {\n"
	"            Ok(text) => Some(text),\n"
	"            Err(_) => None,\n"
	"        }\n"
	"    }\n"
	"}\n"
	"\n"
	"impl self::core::fmt::Debug for Image {\n"
	"    fn fmt(&self, f: &mut self::core::fmt::Formatter<'_>) -> self::core::fmt::Result {\n"
	"        f.write_str(self.file)\n"
	"    }\n"
	"}\n"
	"\n"
	"/// The best image of that name for a compute capability, if any runs on it.\n" RUST_ITEM
	"pub fn find(name: &str, major: i32, minor: i32) -> Option<&'static Image> {\n"
	"    if !(0..1000).contains(&major) || !(0..10).contains(&minor) {\n"
	"        return None;\n"
	"    }\n"
	"    let gpu = major * 10 + minor;\n"
	"    let offer = OFFERS.iter().find(|o| o.1 <= gpu && gpu <= o.2 && o.0.name == name);\n"
	"    offer.map(|o| o.0)\n"
	"}\n"
	"\n"
	"/// The image with that file name, even a skipped one.\n" RUST_ITEM
	"pub fn file(file: &str) -> Option<&'static Image> {\n"
	"    IMAGES.iter().copied().find(|image| image.file == file)\n"
	"}\n"
	"\n"
	"/// Why an image of that name was skipped, if one was.\n" RUST_ITEM
	"pub fn skipped(name: &str) -> Option<&'static str> {\n"
	"    IMAGES.iter().filter(|image| image.name == name).find_map(|image| image.skipped)\n"
	"}\n\n";

static bool embed_is_utf8(const char *text)
{
	while (*text && utf8_length(text))
		text += utf8_length(text);
	return !*text;
}

/* All in ASCII, as rustc refuses some characters even in a string. */
static const char *embed_rust_string(const char *text)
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

void embed_rust(const struct embedding *embedding, struct buffer *text)
{
	struct map included = {0};

	buffer_printf(text, "%s" RUST_ITEM "#[repr(C, align(%d))]\nstruct Aligned<T>(T);\n\n",
	              embed_rust_items, EMBED_ALIGNMENT);
	for (size_t i = 0; i < embedding->image_count; i++) {
		const struct embedded *image = &embedding->images[i];

		if (image->digest && map_mark(&included, image->digest))
			embed_rust_add_bytes(text, image->holder, image->digest);
	}
	for (size_t i = 0; i < embedding->image_count; i++)
		embed_rust_add_image(text, &embedding->images[i]);
	buffer_add(
		text,
		"\n/// Each PTX file as text, which is empty if the file was skipped.\n" RUST_ITEM
		"pub mod ptx {\n");
	for (size_t i = 0; i < embedding->image_count; i++)
		if (embed_is_ptx(&embedding->images[i]))
			embed_rust_add_text(text, &embedding->images[i]);
	buffer_add(text, "}\n\n/// Every image, in order of file name.\n" RUST_ITEM
	                 "pub static IMAGES: &[&Image] = &[\n");
	for (size_t i = 0; i < embedding->image_count; i++)
		buffer_printf(text, "    &%s,\n", embedding->images[i].identifier);
	buffer_add(text, "];\n\n// The GPUs that each image runs on, best image first.\n" RUST_ITEM
	                 "static OFFERS: &[(&Image, i32, i32)] = &[\n");
	for (size_t i = 0; i < embedding->offer_count; i++)
		buffer_printf(text, "    (&%s, %d, %d),\n", embedding->offers[i].image->identifier,
		              embedding->offers[i].first, embedding->offers[i].last);
	buffer_add(text, "];\n");
}
