/* SOURCE.key, PATTERN.key and LIBRARY.key: reading them, and choosing among them. */
#ifndef KMK_CONFIG_SETTINGS_H
#define KMK_CONFIG_SETTINGS_H

#include <stdint.h>

#include "base/map.h"
#include "base/message.h"
#include "config/flags.h"
#include "config/names.h"
#include "config/request.h"
#include "config/variants.h"

/* The number of a .rdc setting. */
enum { RDC_OFF, RDC_ON, RDC_OPEN };

struct setting {
	const char *variable, *value;
	struct list words;
	uint64_t number;     /* a size, or 1 for a switch that is on */
	struct flags *flags; /* of KEY_FLAGS and KEY_STD */
	struct variants *variants;
};

/* The source, pattern or binary's name before the dot. */
struct subject {
	const char *name;
	const struct variable **unread; /* its variables, which are parsed on first use */
	size_t unread_count;
	struct setting *settings[KEY_COUNT];
	const char *variable;   /* any one of its settings, to name in a message */
	const char *unknown;    /* a variable of its with a key that does not exist */
	const char *binary_key; /* a source's variable that only a program can use */
	bool named_binary, matched, of_binary;
	struct subject *next_pattern; /* with the same folders before the % */
};

struct settings {
	struct map by_name, binaries;
	struct map patterns; /* by the folders before the % */
	struct subject **all;
	size_t count;
	struct notices *notices;
};

/* The subjects that apply to one source: binary, patterns by falling stem length, exact name. */
struct layers {
	const char *source;
	struct notices *notices; /* for a tie between patterns */
	struct layer {
		struct subject *subject;
		const char *stem; /* what % matched, or NULL */
		bool of_binary;   /* it describes the binary that the source is a member of */
	} * items;
	size_t count;
};

/* `binaries` are the names that the makefile declares. */
void settings_load(const struct request *request, struct settings *settings,
                   const struct list *binaries, struct notices *notices);
/* Either name may be NULL. */
struct layers settings_for(struct settings *settings, const char *source, const char *binary);
/* The layers of a member: those of its binary, then the rest of its own. */
struct layers layers_stacked(const struct layers *binary, const struct layers *source);
/* A member's layers without those of its binary. */
struct layers layers_of_member_alone(const struct layers *layers);
/* Notes that these layers describe a binary, so that a source among them may have its keys. */
void layers_allow_binary_keys(const struct layers *layers);
/* The most specific layer with that key, or NULL. A tie is an error. */
const struct layer *layer_with(const struct layers *layers, enum key key);
/* That layer's setting, or NULL; its words, or none; its number, or the preset. */
const struct setting *setting_for(const struct layers *layers, enum key key);
struct list setting_words(const struct layers *layers, enum key key);
long setting_number(const struct layers *layers, enum key key, long preset);
/* The number after the dot of a release such as `example`, or 0. Another first part is an error. */
int setting_release(const struct layers *layers, enum key key, const char *example);
/* That layer's .variants, or NULL. */
const struct variants *setting_variants(const struct layers *layers);
/* The words of every layer, from the least specific on. */
struct list setting_sum(const struct layers *layers, enum key key);
/* Counts the exact subjects that a glob could match as used. */
void settings_excuse(struct settings *settings, const char *glob);
/* Reports settings that matched nothing, and unknown keys. */
void settings_check_use(const struct settings *settings, const struct list *sources);

bool is_cuda_source(const char *path);
bool is_host_source(const char *path);

#endif
