/* SOURCE.key, PATTERN.key and LIBRARY.key: reading them, and choosing among them. */
#ifndef KMK_DECLARE_SETTINGS_H
#define KMK_DECLARE_SETTINGS_H

#include <stdint.h>

#include "base/map.h"
#include "declare/flags.h"
#include "declare/notices.h"

enum key {
	KEY_FLAGS,
	KEY_HOST_FLAGS,
	KEY_TRY_FLAGS,
	KEY_STD,
	KEY_NEEDS,
	KEY_ARCH,
	KEY_MIN_ARCH,
	KEY_SPLIT,
	KEY_ENTRIES,
	KEY_MAX_REGS,
	KEY_MAX_STACK,
	KEY_MAX_SHARED,
	KEY_MAX_SPILLS,
	KEY_MAX_INSTRUCTIONS,
	KEY_NAME,
	KEY_OPTIONAL,
	KEY_IF_PRESENT,
	KEY_SOURCES,
	KEY_RDC,
	KEY_EXPORTS,
	KEY_VERIFY,
	KEY_LIBS,
	KEY_OPTIONAL_LIBS,
	KEY_PACKAGES,
	KEY_LDFLAGS,
	KEY_CUDART,
	KEY_VERSION,
	KEY_HEADERS,
	KEY_MAX_GLIBC,
	KEY_ABI3,
	KEY_COUNT
};

struct setting {
	const char *variable, *value;
	struct list words;
	uint64_t number;     /* a size, or 1 for a switch that is on */
	struct flags *flags; /* of KEY_FLAGS and KEY_STD */
};

/* The source, pattern or library before the dot. */
struct subject {
	const char *name;
	struct setting *settings[KEY_COUNT];
	const char *variable; /* any one of its settings, to name in a message */
	const char *unknown;  /* a variable of its with a key that does not exist */
	bool library, matched;
};

struct settings {
	struct map by_name, libraries;
	struct subject **all, **patterns;
	size_t count, pattern_count;
	struct notices *notices;
};

/* The subjects that apply to one source: library, patterns by falling stem length, exact name. */
struct layers {
	const char *source;
	struct notices *notices; /* for a tie between patterns */
	struct layer {
		const struct subject *subject;
		const char *stem; /* what % matched, or NULL */
	} * items;
	size_t count;
};

void settings_load(struct settings *settings, const struct list *libraries,
                   struct notices *notices);
/* Either name may be NULL. */
struct layers settings_for(struct settings *settings, const char *source, const char *library);
/* The most specific layer with that key, or NULL. A tie is an error. */
const struct layer *layer_with(const struct layers *layers, enum key key);
/* That layer's setting, or NULL; its words, or none; its number, or the preset. */
const struct setting *setting_for(const struct layers *layers, enum key key);
struct list setting_words(const struct layers *layers, enum key key);
long setting_number(const struct layers *layers, enum key key, long preset);
/* The number after the dot of a release such as `example`, or 0. Another first part is an error. */
int setting_release(const struct layers *layers, enum key key, const char *example);
/* The words of every layer, from the least specific on. */
struct list setting_sum(const struct layers *layers, enum key key);
/* Counts the exact subjects that a glob could match as used. */
void settings_excuse(struct settings *settings, const char *glob);
/* Reports settings that matched nothing, and unknown keys. */
void settings_check_use(const struct settings *settings, const struct list *sources);

bool is_cuda_source(const char *path);
bool is_host_source(const char *path);

#endif
