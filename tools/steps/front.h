/*
 * One arch's way from preprocessed text to PTX, and what the store holds for it. cicc is a quick
 * front end and a slow optimiser. The front end's IR is all that the optimiser sees, so the PTX of
 * an earlier text still holds if that text had the same tokens, or gave the same IR.
 */
#ifndef KMK_STEPS_FRONT_H
#define KMK_STEPS_FRONT_H

#include "steps/pipeline.h"

/* What cicc made of a text. Each digest but the last two names content in the store. */
struct device_entry {
	struct digest ptx, stub, module_id, log;
	struct digest positions; /* of the rows that the log speaks of: see text_positions */
	struct digest bytes;     /* of the whole text, whose line numbers are in the stub */
};

/* The last text of this source and arch that was slow to compile, to compare the next one with. */
struct history_entry {
	struct digest text;      /* as the front end is to read it; unset once its IR is known */
	struct digest module_id; /* most likely the next text's too */
	struct digest result;    /* the key of its device_entry; unset if the source is quick now */
	char arch[16];           /* for which IR is compared */
};

struct front {
	struct stage *stage;
	struct buffer text; /* with the changes of KERNELS_ONLY, if any */
	struct digest content;
	bool keeps_lines; /* its line numbers may reach the PTX */
	bool partial;
	struct list archs;  /* its own, then each lower one whose PTX would do */
	struct front *twin; /* a lower arch of this job with the same text, or NULL */

	struct history_entry history;
	struct task *compare_new, *compare_old, *refresh;
	struct digest ir; /* the key under which this text's IR leads to a result */

	bool found, found_by_ir; /* `entry` has PTX that holds for this text */
	struct device_entry entry;
	struct buffer ptx, log;
};

/* Gives the front another text. */
void front_set_text(struct front *front, struct buffer text);
/* Reads the module id that cudafe++ made; empty where cicc makes its own. */
struct buffer front_module_id(const struct front *front);
/* The key of this text's device_entry. */
struct digest front_key(const struct front *front, const char *arch, struct digest module_id);
/* Takes the entry under that key, with its PTX and log, if all of that is in the store. */
bool front_take(struct front *front, struct digest key);
/* As front_take, for the entry of this text under any of the front's archs. */
bool front_find(struct front *front, struct digest module_id);

/* Loads its own history, or a lower arch's. False if neither was slow. */
bool history_load(struct front *front);
void history_save(const struct front *front, const struct history_entry *history);
/* The text to give the front end for a comparison. The caller frees it. */
struct buffer front_comparable_text(const struct front *front);
/* Whether the optimiser had no part in these diagnostics, so that the front end can renew them. */
bool only_front_end_spoke(const char *log);

#endif
