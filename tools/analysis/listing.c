#include "analysis/listing.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

/* Thousands of lines name the same few files, so each name is kept once, for good. */
static const char *listing_file(const char *name, size_t size)
{
	static struct map known;
	char *file = copy_span(name, size), *kept = map_get(&known, file);

	if (!kept)
		map_put(&known, file, file);
	else
		free(file);
	return kept ? kept : file;
}

/* Adds the text at the line's place, with each run of blanks as one space. */
static void listing_add(struct listing *listing, struct listing_line line, const char *text,
                        size_t size)
{
	char *to = line.text = allocate(size + 1);

	for (const char *from = text; from < text + size; from++)
		if (!isspace((unsigned char)*from))
			*to++ = *from;
		else if (to > line.text && to[-1] != ' ')
			*to++ = ' ';
	while (to > line.text && strchr(" ;", to[-1]))
		*--to = '\0';
	if (!*line.text) {
		free(line.text);
		return;
	}
	listing->lines = grow(listing->lines, listing->count, sizeof(line));
	listing->lines[listing->count++] = line;
}

bool listing_is_label(const struct listing_line *line)
{
	return ends_with(line->text, ":");
}

char *listing_opcode(const struct listing_line *line)
{
	const char *word = line->text + strspn(line->text, "{ ");

	if (*word == '@')
		word += strcspn(word, " ");
	word += strspn(word, " ");
	return copy_span(word, strcspn(word, ". ;"));
}

/* nvdisasm also labels the places that the cubin's tables point to, which mean nothing here. */
static void listing_tidy(struct listing *listing)
{
	struct list labels = {0};
	struct map named = {0};
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++) {
		const char *at = listing->lines[i].text;

		while (!listing_is_label(&listing->lines[i]) && (at = strstr(at, ".L_"))) {
			size_t size = strcspn(at, " ),\"");

			list_add(&labels, format("%.*s:", (int)size, at));
			map_mark(&named, labels.items[labels.count - 1]);
			at += size;
		}
	}
	for (size_t i = 0; i < listing->count; i++)
		if (starts_with(listing->lines[i].text, ".L_") &&
		    !map_get(&named, listing->lines[i].text))
			free(listing->lines[i].text);
		else
			listing->lines[kept++] = listing->lines[i];
	while (kept && (equal(listing->lines[kept - 1].text, "NOP") ||
	                listing_is_label(&listing->lines[kept - 1])))
		free(listing->lines[--kept].text);
	listing->count = kept;
	for (size_t i = 0; i < labels.count; i++)
		free((char *)labels.items[i]);
	free(labels.items);
	map_free(&named);
}

/* `place` carries the source line from one line of the output to the next. */
static void listing_read_sass_line(struct listing *listing, const char *line,
                                   struct listing_line *place)
{
	const char *text = line + strspn(line, BLANKS), *file = after_prefix(text, "//## File \"");
	const char *file_end = file ? strstr(file, "\", line ") : NULL;
	char *end;

	if (file_end) {
		place->file = listing_file(file, (size_t)(file_end - file));
		place->number = strtol(file_end + strlen("\", line "), NULL, 10);
	} else if (starts_with(text, "/*")) {
		place->address = strtol(text + 2, &end, 16);
		if (starts_with(end, "*/"))
			listing_add(listing, *place, end + 2, strlen(end + 2));
	} else if (text == line && (*text == '$' || starts_with(text, ".L_")) &&
	           ends_with(text, ":")) {
		listing_add(listing, (struct listing_line){.address = UNKNOWN}, text, strlen(text));
	}
}

void listings_read_sass(char *output, struct listing *listings, size_t count)
{
	struct listing_line place = {0};
	struct listing *listing = NULL;
	struct map by_symbol = {0};

	for (size_t i = 0; i < count; i++)
		map_put(&by_symbol, listings[i].symbol, &listings[i]);
	for (char *line; (line = next_line(&output));) {
		char *section = (char *)after_prefix(line + strspn(line, BLANKS), ".section");

		if (section && isblank((unsigned char)*section)) {
			section[strcspn(section, ",")] = '\0';
			const char *symbol =
				after_prefix(section + strspn(section, BLANKS), ".text.");

			listing = symbol ? map_get(&by_symbol, symbol) : NULL;
			place = (struct listing_line){0};
		} else if (listing) {
			listing_read_sass_line(listing, line, &place);
		}
	}
	for (size_t i = 0; i < count; i++)
		listing_tidy(&listings[i]);
	map_free(&by_symbol);
}

/* From each number to its name, out of the lines `.file 1 "k.cu"`. The keys point into `text`. */
static struct map listing_ptx_files(char *text)
{
	struct map files = {0};

	for (char *line; (line = next_line(&text));) {
		char *number = (char *)after_prefix(line + strspn(line, BLANKS), ".file");
		char *name = number ? strchr(number, '"') : NULL;

		if (!name)
			continue;
		const char *file = listing_file(name + 1, strcspn(name + 1, "\""));
		number += strspn(number, BLANKS);
		number[strspn(number, "0123456789")] = '\0';
		map_put(&files, number, (char *)file);
	}
	return files;
}

/* Takes one statement off the text, and returns what follows it. A call runs over several lines. */
static char *listing_read_statement(struct listing *listing, char *text, const struct map *files,
                                    struct listing_line *place)
{
	size_t word = strcspn(text, BLANKS ";");

	if (word == strlen(".loc") && starts_with(text, ".loc")) {
		char *number = text + word + strspn(text + word, " \t"),
		     *end = number + strspn(number, "0123456789");
		char *file = copy_span(number, (size_t)(end - number));

		place->file = map_get(files, file);
		place->number = strtol(end, NULL, 10);
		free(file);
		return end + strcspn(end, "\n");
	}
	if (word && text[word - 1] == ':') {
		listing_add(listing, (struct listing_line){.address = UNKNOWN}, text, word);
		return text + word;
	}
	size_t size = strcspn(text, ";");
	if (*text != '.')
		listing_add(listing, *place, text, size);
	return text + size;
}

static void listing_blank_comments(char *text)
{
	while ((text = strchr(text, '/'))) {
		char *end = text[1] == '/'   ? text + strcspn(text, "\n")
		            : text[1] == '*' ? strstr(text + 2, "*/")
		                             : text;

		end = !end ? text + strlen(text) : text[1] == '*' ? end + 2 : end;
		memset(text, ' ', (size_t)(end - text));
		text = end > text ? end : text + 1;
	}
}

void listings_read_ptx(struct span text, const struct image *image, struct listing *listings)
{
	char *whole = copy_span((const char *)text.data, text.size);
	struct map files = listing_ptx_files(whole);

	for (size_t i = 0; i < image->kernel_count; i++) {
		struct listing_line place = {.address = UNKNOWN};
		char *entry = copy_span((const char *)text.data + image->kernels[i].place,
		                        image->kernels[i].footprint);

		listing_blank_comments(entry);
		for (char *at = entry + strcspn(entry, "{"); *(at += strspn(at, BLANKS "{};"));)
			at = listing_read_statement(&listings[i], at, &files, &place);
		free(entry);
	}
	map_free(&files);
	free(whole);
}

void listings_keep(struct listing *listing, void *listings)
{
	struct listings *kept = listings;

	kept->items = grow(kept->items, kept->count, sizeof(*kept->items));
	kept->items[kept->count++] = *listing;
}

void listing_free(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->lines[i].text);
	free(listing->lines);
	listing->lines = NULL;
	listing->count = 0;
}
