#include "compiler/command.h"

#include <stdarg.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/stamp.h"
#include "base/text.h"
#include "config/tool_words.h"
#include "cuda/target.h"

static void command_append(struct command *command, enum word_role role, const char *text)
{
	command->words = grow(command->words, command->count, sizeof(*command->words));
	command->words[command->count++] = (struct command_word){text, role};
}

void command_add(struct command *command, enum word_role role, ...)
{
	va_list args;

	va_start(args, role);
	for (const char *text; (text = va_arg(args, const char *));)
		command_append(command, role, text);
	va_end(args);
}

void command_extend(struct command *command, enum word_role role, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++)
		command_append(command, role, words->items[i]);
}

void command_add_file(struct command *command, const char *path, const char *text)
{
	list_add(&command->file_paths, path);
	list_add(&command->file_texts, text);
}

void command_replace(struct command *command, enum word_role role, const struct list *words)
{
	struct command old = *command;
	bool placed = false;

	command->words = NULL;
	command->count = 0;
	for (size_t i = 0; i < old.count; i++) {
		if (old.words[i].role != role)
			command_append(command, old.words[i].role, old.words[i].text);
		else if (!placed)
			command_extend(command, role, words);
		placed = placed || old.words[i].role == role;
	}
}

struct list command_words(const struct command *command, unsigned roles)
{
	struct list words = {0};

	for (size_t i = 0; i < command->count; i++)
		if (command->words[i].role & roles)
			list_add(&words, command->words[i].text);
	return words;
}

uint64_t command_hash(uint64_t hash, const struct command *command, unsigned roles)
{
	for (size_t i = 0; i < command->count; i++)
		if (command->words[i].role & roles)
			hash = hash_text(hash, command->words[i].text);
	return hash;
}

/* The word, or the words of the response files that it hands on, as -Xcompiler=@FILE does. */
static const char *word_with_files_opened(const char *word)
{
	static struct map known;
	const char *at = strchr(word, '@');

	if (!at || (at > word && !strchr("=,", at[-1])))
		return word;
	if (!map_get(&known, word)) {
		struct list pieces = list_split(at, ","), opened = tool_words_opened(&pieces, NULL);

		map_put(&known, word, concat(word, " ", list_join(&opened, " "), NULL));
	}
	return map_get(&known, word);
}

uint64_t command_hash_processor(uint64_t hash, const struct command *command)
{
	for (size_t i = 0; i < command->count; i++)
		hash = hash_if_native(hash, word_with_files_opened(command->words[i].text));
	return hash;
}

enum provenance command_provenance(const struct command *command)
{
	enum provenance provenance = PROVENANCE_NONE;

	for (size_t i = 0; i < command->count; i++) {
		const char *word = command->words[i].text,
			   *handed = after_prefix(word, "-Xcompiler=");

		if (!(command->words[i].role & (WORD_FLAG | WORD_TRIED)))
			continue;
		if (one_of(word, "-G --device-debug") || ends_with(word, "-lineinfo") ||
		    ends_with(word, "-generate-line-info"))
			return PROVENANCE_DATES;
		word = handed ? handed : word;
		if (starts_with_any(word,
		                    "-g --debug -flto --coverage -fprofile- -ftest-coverage") &&
		    !equal(word, "-g0"))
			provenance = PROVENANCE_FOLDER;
	}
	return provenance;
}

uint64_t provenance_hash(const struct list *dated)
{
	uint64_t hash = hash_text(0, working_folder());

	for (size_t i = 0; i < dated->count; i++) {
		const struct file_stat *file = stat_cached(dated->items[i]);

		hash = hash_number(hash_number(hash, file->size),
		                   (uint64_t)(file->modified / 1000000000));
	}
	return hash | 1;
}

static struct outcome question_failures;

void question_failed(int status, const char *messages)
{
	if (status > question_failures.status)
		question_failures.status = status;
	buffer_printf(&question_failures.output, "%s\n", messages);
}

struct outcome questions_take_failures(void)
{
	struct outcome failures = question_failures;

	question_failures = (struct outcome){0};
	return failures;
}

char *question_ask(const struct list *argv, const struct list *environment)
{
	struct outcome outcome;

	if (!process_run(argv, environment, &outcome))
		question_failed(outcome.status, outcome.output.data);
	return outcome.output.data;
}
