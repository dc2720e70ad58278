/* The tasks that stand for each of nvcc's steps after the preprocessor, in the order to add them.
 */
#ifndef KMK_STEPS_STAGES_H
#define KMK_STEPS_STAGES_H

#include "base/text.h"
#include "config/only.h"
#include "steps/pipeline.h"

/* cudafe++. Nothing for an output without host code. */
void host_side_add_split(struct pipeline *pipeline);
/* cicc for every arch, lowest first. */
void device_side_add(struct pipeline *pipeline);
/* ptxas for every arch. */
void ptxas_add(struct pipeline *pipeline);
/* The host compiler. Nothing for an output without host code. */
void host_side_add_compile(struct pipeline *pipeline);

/* After they have run: false if the archs made different module ids, where nvcc would use one. */
bool device_side_agrees(const struct pipeline *pipeline);

/*
 * Compiling some kernels only. Each of the others gets a first statement that prints its name,
 * traps and returns, so cicc drops its body early. It still exists, and the host code is unchanged.
 */

/*
 * The preprocessed device text with those statements, or an empty buffer if it needs none. The text
 * shows only a kernel's bare name; `matched` gains each word without template arguments that fits
 * one.
 */
struct buffer partial_text(const struct buffer *text, const struct only *only,
                           const struct list *also_keep, struct list *matched);
/*
 * Holds the words against the symbols in the PTX of such a text, as kmk's --kernel does, and adds
 * to `matched`. True if a kernel that is wanted was left out: `also_keep` has its id, for another
 * try.
 */
bool partial_review(const struct buffer *ptx, const struct only *only, struct list *also_keep,
                    struct list *matched);

/*
 * What the store holds of cicc's work, and whose work an arch may take. cicc is a quick front end
 * and a slow optimiser. The front end's IR is all that the optimiser sees, so the PTX of another
 * text still holds if that text had the same tokens, or gave the same IR. There are three keys:
 *
 *   tokens, module id, arch  ->  cicc_entry
 *   IR, arch                 ->  the key of a cicc_entry
 *   source, arch             ->  baseline_entry
 */

/* What cicc made of a text. Each digest but the last two names content in the store. */
struct cicc_entry {
	struct digest ptx, stub, module_id, log;
	struct digest positions; /* of the rows that the log speaks of: see text_positions */
	struct digest bytes;     /* of the whole text, whose line numbers are in the stub */
};

/* The last text of this source and arch that was slow to compile, to compare the next one with. */
struct baseline_entry {
	struct digest text;      /* as the front end is to read it; unset once its IR is known */
	struct digest module_id; /* most likely the next text's too */
	struct digest result;    /* the key of its cicc_entry; unset if the source is quick now */
	char arch[16];           /* for which IR is compared */
};

/* One arch's search for its PTX. */
struct ptx_query {
	struct stage *stage;
	struct buffer text; /* with the changes of KERNELS_ONLY, if any */
	struct digest content;
	bool keeps_lines;  /* its line numbers may reach the PTX */
	struct list archs; /* its own, then each lower one whose PTX would do */
	struct baseline_entry baseline;

	bool found; /* `entry` has PTX that holds for this text */
	struct cicc_entry entry;
	struct buffer ptx, log;
};

/* For a device stage whose text has been preprocessed. */
struct ptx_query query_for(struct stage *stage);
void query_set_text(struct ptx_query *query, struct buffer text);
/* The key of this text's cicc_entry. */
struct digest query_key(const struct ptx_query *query, const char *arch, struct digest module_id);
/* Takes the entry under that key, with its PTX and log, if all of that is in the store. */
bool query_take(struct ptx_query *query, struct digest key);
/* As query_take, for the entry of this text under any of the query's archs. */
bool query_find(struct ptx_query *query, struct digest module_id);
/* The text to give the front end for a comparison. The caller frees it. */
struct buffer query_comparable_text(const struct ptx_query *query);

/* Loads its own baseline, or a lower arch's. False if neither was slow. */
bool baseline_load(struct ptx_query *query);
/* Makes this text the baseline, once its stage has a key. */
void baseline_keep(const struct ptx_query *query, struct buffer module_id, bool ir_is_known);
void baseline_drop(const struct ptx_query *query);
/* Whether the PTX, which took cicc that long, is worth a baseline. */
bool query_was_slow(const struct ptx_query *query, uint64_t cpu_ms);
/* Whether the optimiser had no part in these diagnostics, so that the front end can renew them. */
bool only_front_end_spoke(struct buffer *log);

/* A rule's `leader`: the job of the same source that may leave this one's PTX in the store. */
struct job *share_leader(const struct job *job);

#endif
