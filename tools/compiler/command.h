/*
 * A command line whose words say what they are for. A rule makes it in one function, and staleness,
 * the run, V=1 and compile_commands.json all read that one value, so they cannot disagree.
 */
#ifndef KMK_COMPILER_COMMAND_H
#define KMK_COMPILER_COMMAND_H

#include <stdint.h>

#include "base/list.h"
#include "base/process.h"

/* Bits, so that several can be named at once. */
enum word_role {
	WORD_FLAG = 1 << 0,
	WORD_TRIED = 1 << 1, /* from .try_flags: left out of the run if the compiler refuses it */
	WORD_LAUNCHER = 1 << 2, /* stands before the program */
	WORD_PHASE = 1 << 3,    /* says where the compiler stops, as -c */
	WORD_SOURCE = 1 << 4,
	WORD_ARCH = 1 << 5,
	WORD_PROGRAM = 1 << 6,  /* counts by its content, in the toolkit's identity */
	WORD_PART = 1 << 7,     /* another job's output, which counts by its name and content */
	WORD_OUTPUT = 1 << 8,   /* says where the product goes */
	WORD_PLUMBING = 1 << 9, /* cannot affect the product: temporary files and thread counts */

	WORDS_DECISIVE = WORD_FLAG | WORD_TRIED | WORD_LAUNCHER | WORD_PHASE | WORD_SOURCE,
	WORDS_OF_COMPILER = WORD_PROGRAM | WORD_FLAG, /* to start another call of the same tool */
	WORDS_ALL = (WORD_PLUMBING << 1) - 1,
};

struct command {
	struct command_word {
		const char *text;
		enum word_role role;
	} * words;
	size_t count;
	struct list file_paths, file_texts; /* side by side: files to write before it runs */
};

/* Adds each argument up to a NULL. */
void command_add(struct command *command, enum word_role role, ...) __attribute__((sentinel));
void command_extend(struct command *command, enum word_role role, const struct list *words);
/* Notes a file that the command reads and that kmk writes for it, as a linker's version script. */
void command_add_file(struct command *command, const char *path, const char *text);
/* Puts these words in place of all with that role. Does nothing if there are none of those. */
void command_replace(struct command *command, enum word_role role, const struct list *words);
/* The words that have one of the roles, in order. */
struct list command_words(const struct command *command, unsigned roles);

/* What a compile writes into its output of where its sources are. */
enum provenance {
	PROVENANCE_NONE,
	PROVENANCE_FOLDER, /* the working folder, as in debug information and for --coverage */
	PROVENANCE_DATES,  /* also each source's size and time, which ptxas puts in a line table */
};

enum provenance command_provenance(const struct command *command);
/* A hash of the working folder, and of the size and time of those files. It is never 0. */
uint64_t provenance_hash(const struct list *dated);
/* Adds to a hash the words that have one of the roles. */
uint64_t command_hash(uint64_t hash, const struct command *command, unsigned roles);
/* Adds this machine's processor, if the command has a flag such as -march=native. */
uint64_t command_hash_processor(uint64_t hash, const struct command *command);

/*
 * A question runs a tool to learn what a job reads, or whether a flag is known. Bad input may make
 * it fail, and that is an answer too. One that the machine cut short must fail the job.
 */
void question_failed(int status, const char *messages);
/* Those failures as one, with the highest status. They are forgotten. */
struct outcome questions_take_failures(void);
/* Returns all that the tool printed. */
char *question_ask(const struct list *argv, const struct list *environment);

#endif
