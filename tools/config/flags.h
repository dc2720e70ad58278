/*
 * Users' nvcc flags, checked and parsed into what they mean. Nothing here is escaped:
 * compiler/flag_words.h makes the words for each program.
 */
#ifndef KMK_CONFIG_FLAGS_H
#define KMK_CONFIG_FLAGS_H

#include "base/list.h"
#include "config/nvcc_options.h"

/* One option with one value. A list of values, or of words for another program, is several. */
struct flag {
	const struct nvcc_option *option;
	const char *name, *value; /* the value is NULL for a switch */
};

/* A zeroed value holds no flags. */
struct flags {
	const struct flag **items; /* in order; a flag is shared by all that inherit it */
	size_t count;

	struct list option_files; /* already read into the rest */
	const char *ccbin;
	const char *standard;      /* for nvcc: from -std or .std */
	const char *host_standard; /* for C++ files: from .std alone */
	bool release;              /* -O3, unless any flag gives another level */
	bool rdc_chosen;           /* whether `rdc` was said, and so overrides earlier flags */
	bool rdc, lto, own_threads, any_host;
};

/* Each adds flags, and returns what is wrong with one or NULL. `text` is shell words. */
const char *flags_parse(const char *text, struct flags *flags);
/* For NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS, which nvcc reads by rules of its own. */
const char *flags_parse_variable(const char *text, struct flags *flags);
/* Takes the value of a .std setting, as "c++20" or "20". */
const char *flags_set_standard(struct flags *flags, const char *value);

/* Adds one flag, by the name of an option that takes a value. The value is taken as it is. */
void flags_add(struct flags *flags, const char *name, const char *value);
void flags_set_rdc(struct flags *flags, bool rdc);
void flags_extend(struct flags *flags, const struct flags *more);

bool flags_have(const struct flags *flags, enum meaning meaning);
/* The value that counts, which is the last; or NULL. */
const char *flags_value(const struct flags *flags, enum meaning meaning);
struct list flags_values(const struct flags *flags, enum meaning meaning);
/* What the host compiler is handed: -Xcompiler's words, and unknown flags if they are forwarded. */
struct list flags_for_compiler(const struct flags *flags);
/* The flags that only nvcc can judge, as typed: nothing else would notice a mistake in one. */
struct list flags_unjudged(const struct flags *flags);
/* Adds the files that nvcc's steps read because of these flags; nvlink's too, for a device link. */
void flags_add_files(const struct flags *flags, bool device_link, struct list *files);

enum cpp_kind {
	CPP_OTHER,
	CPP_DEFINE,
	CPP_UNDEFINE,
	CPP_QUOTE_FOLDER, /* the four kinds of folder, in the order of the search */
	CPP_FOLDER,
	CPP_SYSTEM_FOLDER,
	CPP_LAST_FOLDER,
	CPP_INCLUDE,
	CPP_MACROS,
	CPP_SYSROOT,
	CPP_KIND_COUNT
};

struct cpp_option {
	enum cpp_kind kind;
	const char *name;  /* its usual spelling, such as -I; NULL for CPP_OTHER */
	const char *value; /* "" if the words end before it */
	size_t words;      /* how many it takes up: 2 if the value stands apart, else 1 */
};

/* Reads -I, -D and their like at that index of a compiler's words, in any spelling. */
struct cpp_option cpp_option_at(const struct list *words, size_t at);

#endif
