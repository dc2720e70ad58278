#include "config/help.h"

#include <string.h>

#include "base/memory.h"

enum { HELP_WIDTH = 80 };

/* Text for a terminal, or for roff. Terms wait in the lists until their column's width is known. */
struct help_page {
	bool roff;
	struct buffer text;
	struct list terms, meanings;
};

static const char *roff_escaped(const char *text)
{
	text = replaced(replaced(replaced(text, "-", "\\-"), "'", "\\(aq"), "`", "\\(ga");
	return *text == '.' ? concat("\\&", text, NULL) : text;
}

static void help_wrap(struct buffer *text, const char *sentences, int indent)
{
	struct list words = list_split(sentences, " ");
	size_t column = (size_t)indent;

	for (size_t i = 0; i < words.count; i++) {
		size_t length = strlen(words.items[i]);

		if (i && column + 1 + length > HELP_WIDTH) {
			buffer_printf(text, "\n%*s", indent, "");
			column = (size_t)indent;
		} else if (i) {
			buffer_add(text, " ");
			column++;
		}
		buffer_add(text, words.items[i]);
		column += length;
	}
	buffer_add(text, "\n");
}

static void help_paragraph(struct help_page *page, const char *sentences)
{
	if (page->roff) {
		buffer_printf(&page->text, ".PP\n%s\n", roff_escaped(sentences));
		return;
	}
	buffer_add(&page->text, page->text.size ? "\n" : "");
	help_wrap(&page->text, sentences, 0);
}

static void help_term(struct help_page *page, const char *term, const char *meaning)
{
	list_add(&page->terms, term);
	list_add(&page->meanings, meaning);
}

static void help_end_terms(struct help_page *page, const char *before)
{
	int width = 0;

	for (size_t i = 0; i < page->terms.count; i++)
		if ((int)strlen(page->terms.items[i]) > width)
			width = (int)strlen(page->terms.items[i]);
	buffer_add(&page->text, page->roff || !width ? "" : before);
	for (size_t i = 0; i < page->terms.count; i++) {
		const char *term = page->terms.items[i], *meaning = page->meanings.items[i];

		if (page->roff) {
			buffer_printf(&page->text, ".TP\n\\fB%s\\fR\n%s\n", roff_escaped(term),
			              roff_escaped(meaning));
		} else {
			buffer_printf(&page->text, "  %-*s  ", width, term);
			help_wrap(&page->text, meaning, width + 4);
		}
	}
	page->terms.count = page->meanings.count = 0;
}

static void help_command(struct help_page *page, const struct command_name *command)
{
	help_paragraph(page, command->description);
	for (const struct term *term = command->terms; term && term->name; term++)
		help_term(page, term->name, term->help);
	help_end_terms(page, "\n");
	for (const struct option_name *option = command->options; option->name; option++)
		help_term(page, concat(option->name, option->value ? " " : "", option->value, NULL),
		          option->help);
	help_end_terms(page, "\n");
	if (!command->example)
		return;
	help_paragraph(page, concat("For example, to ", command->example_purpose, ":", NULL));
	if (page->roff)
		buffer_printf(&page->text, ".IP\n.nf\n%s\n.fi\n", roff_escaped(command->example));
	else
		buffer_printf(&page->text, "  %s\n", replaced(command->example, "\n", "\n  "));
}

static void help_variables(struct help_page *page, enum variable_group group, const char *heading)
{
	struct list bare = {0};

	for (const struct variable_name *row = variable_names; row->name; row++) {
		if (row->group == group && row->help)
			help_term(page, row->name, row->help);
		else if (row->group == group)
			list_add(&bare, row->name);
	}
	help_paragraph(page, concat(heading, " ", list_join(&bare, " "), NULL));
	help_end_terms(page, "");
}

static void help_keys(struct help_page *page, enum key_scope scope, const char *heading)
{
	help_paragraph(page, heading);
	for (size_t i = 0; i < KEY_COUNT; i++)
		if (key_names[i].scope == scope)
			help_term(page, concat(".", key_names[i].name, NULL), key_names[i].help);
	help_end_terms(page, "");
}

static void help_make(struct help_page *page)
{
	help_variables(page, GROUP_PRODUCTS,
	               "What to build. Set these before the include. If you set none, "
	               "kernels/**/*.cu become cubins.");
	help_variables(page, GROUP_BUILD, "For the whole build, with the defaults in brackets:");
	help_variables(page, GROUP_TO_READ, "For you to read:");
	help_keys(page, ON_BOTH,
	          "A setting is a key on a source, a pattern, or a library or program, as in "
	          "src/k.cu.flags, src/%.cu.flags or scan.flags. Flags add up. For other keys, the "
	          "most specific setting wins.");
	help_keys(page, ON_SOURCE, "Keys for sources and patterns only:");
	help_keys(page, ON_BINARY,
	          "Keys for libraries, programs and modules. A program that is one source takes "
	          "them on that source.");
	help_variables(page, GROUP_OUTSIDE, "These variables of other tools are obeyed too:");
	help_variables(page, GROUP_RUN, "On the command line:");
	help_paragraph(page, "Targets:");
	for (const struct term *target = target_names; target->name; target++)
		help_term(page, target->name, target->help);
	help_end_terms(page, "");
}

char *help_for_kmk(void)
{
	struct help_page page = {0};

	help_paragraph(&page, "usage: kmk COMMAND [ARGUMENT]...");
	for (const struct command_name *command = command_names; command->name; command++)
		help_term(&page, command->name, command->summary);
	help_end_terms(&page, "\n");
	help_paragraph(&page, "Each takes --help and --json. kmk --version prints the release. The "
	                      "exit status is 0 for success, 1 if a check failed or there is no "
	                      "GPU, and 2 for wrong arguments or unreadable input.");
	return page.text.data;
}

char *help_for_command(const struct command_name *command)
{
	struct help_page page = {0};

	buffer_printf(&page.text, "usage: kmk %s %s\n", command->name, command->synopsis);
	help_command(&page, command);
	return page.text.data;
}

char *help_for_make(void)
{
	struct help_page page = {0};

	help_make(&page);
	return page.text.data;
}

static void help_man_part(struct help_page *page, const char *part)
{
	if (equal(part, "makefile"))
		help_make(page);
	for (const struct command_name *command = command_names; command->name; command++) {
		if (equal(part, "synopsis")) {
			buffer_printf(&page->text, "\\fBkmk %s\\fR %s\n",
			              roff_escaped(command->name), roff_escaped(command->synopsis));
		} else if (equal(part, "commands")) {
			buffer_printf(&page->text, ".SS %s\n", roff_escaped(command->name));
			help_command(page, command);
		}
	}
}

char *help_in_man_page(char *text)
{
	struct help_page page = {.roff = true};
	const char *part = NULL;

	for (const char *line; (line = next_line(&text));) {
		if (part && !equal(line, ".\\\" end"))
			continue;
		buffer_printf(&page.text, "%s\n", line);
		part = after_prefix(line, ".\\\" begin ");
		if (part)
			help_man_part(&page, part);
	}
	return buffer_text(&page.text);
}

char *help_as_list(void)
{
	static const struct {
		enum variable_trait trait;
		const char *word;
	} traits[] = {
		{VAR_LIST, "list"},           {VAR_PRIVATE, "private"},
		{VAR_READ_ONLY, "read-only"}, {VAR_IN_MAKE, "in-make"},
		{VAR_IN_RECIPE, "in-recipe"}, {VAR_WITH_HOST_CODE, "host-code"},
	};
	struct buffer text = {0};

	for (const struct variable_name *row = variable_names; row->name; row++) {
		buffer_printf(&text, "variable %s", row->name);
		for (size_t i = 0; i < COUNT_OF(traits); i++)
			if (row->traits & traits[i].trait)
				buffer_printf(&text, " %s", traits[i].word);
		buffer_add(&text, "\n");
	}
	for (size_t i = 0; i < KEY_COUNT; i++)
		buffer_printf(&text, "key .%s\n", key_names[i].name);
	for (const struct term *target = target_names; target->name; target++)
		buffer_printf(&text, "target %s\n", target->name);
	for (const struct command_name *command = command_names; command->name; command++)
		for (const struct option_name *option = command->options; option->name; option++)
			buffer_printf(&text, "option %s %s\n", option->name, command->name);
	return text.data;
}
