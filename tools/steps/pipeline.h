/* One compile by steps while it runs: what its device side and its host side have in common. */
#ifndef KMK_STEPS_PIPELINE_H
#define KMK_STEPS_PIPELINE_H

#include "state/store.h"
#include "steps/dry_run.h"
#include "steps/tasks.h"

struct pipeline;

/* One of nvcc's steps in this run. */
struct stage {
	struct pipeline *pipeline;
	const struct step *step;
	struct task *task; /* the last of its tasks: once that has ended, its files are there */
	struct digest key; /* of its result in the store */

	/* Of a step that preprocesses. */
	struct buffer text;
	struct digest tokens; /* see text_tokens */
};

struct pipeline {
	struct work *work;
	struct steps steps;
	struct stage *stages; /* one for each step */
	struct tasks tasks;
	struct store store;
	struct digest toolchain; /* how every key starts */

	bool stub_is_ready;     /* the host side has a stub to compile, in its own folder */
	int undecided;          /* device steps that may yet have to run */
	bool compiled_device;   /* cicc ran in full */
	bool compiled_host;     /* or the host compiler did */
	bool assembled;         /* or ptxas did */
	bool compared;          /* equal IR stood in for cicc */
	bool partial;           /* KERNELS_ONLY left kernels out */
	struct list host_files; /* headers that only the host compile read */
};

struct stage *pipeline_stage(const struct pipeline *pipeline, const struct step *step);
/* The stage that makes this stage's input. */
struct stage *stage_source(const struct stage *stage);
/* Whether every stage of that kind has ended. */
bool pipeline_ended(const struct pipeline *pipeline, enum step_kind kind);
/* The device stage with the lowest arch among those that have no tasks yet. */
struct stage *pipeline_next_device_stage(const struct pipeline *pipeline);
/* The start of a key: the toolchain, what the entry is for, and the step's flags. */
struct digest stage_key(const struct stage *stage, const char *purpose);
/* The host side works in a folder of its own, on files with the names that nvcc gave them. */
char *pipeline_host_file(const struct pipeline *pipeline, const char *path);
/* The device step whose stub the host code includes, or NULL. */
const struct step *pipeline_stub_maker(const struct pipeline *pipeline);

/* A stub, without the one name in it that follows the code inside kernels. Empty if unreadable. */
struct buffer stub_read(const char *path);

/* Writes a temporary file. False, with the job's advice set, if it cannot. */
bool pipeline_write(struct pipeline *pipeline, const char *path, const struct buffer *bytes);
/*
 * As store_keep_file and store_fetch_file, for a file that spells the name of a temporary one.
 * Those names vary with the list of archs, so `name` is kept as a blank, and filled in again.
 */
struct digest pipeline_keep_named(const struct pipeline *pipeline, const char *path,
                                  const char *name);
bool pipeline_fetch_named(const struct pipeline *pipeline, struct digest digest, const char *path,
                          const char *name);

/* Prints the job's line, as soon as it is known what the line should say. */
void pipeline_announce(struct pipeline *pipeline);

#endif
