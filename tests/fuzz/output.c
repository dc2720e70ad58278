/* What nvcc, its steps, the host compiler and Python print or write. */
#include "cuda/toolkit.h"
#include "deps/python.h"
#include "harness/private.h"
#include "rule/link.h"
#include "steps/dry_run.h"
#include "steps/pipeline.h"
#include "text.h"

/* A dry run that is understood has each step after the one that makes its input. */
static void fuzz_dry_run(const char *text)
{
	struct steps steps = {0};

	if (steps_parse(&steps, text, "k.cu", "D"))
		return;
	require(steps_find(&steps, STEP_DEVICE));
	for (const struct step *step = steps.items; step < steps.items + steps.count; step++) {
		if (step->kind == STEP_PREPROCESS || step->kind == STEP_BUNDLE)
			continue;

		const struct step *maker = steps_maker(&steps, step->input);
		require(maker && maker < step);
	}
}

static void fuzz_log(const char *text)
{
	struct declaration declaration = {0};
	struct binary binary = {.subject = "k", .declaration = &declaration};
	struct rule rule = {.program = true};
	struct job job = {.rule = &rule, .binary = &binary};
	struct work work = {.job = &job};
	const char *error = first_error(text);

	require(!error || (strstr(text, error) && !strchr(error, '\n')));
	buffer_add(&work.log, text);
	link_explain(&work);
	require(equal(buffer_text(&work.log), text));
}

/* cicc's stub, and fatbinary's bundle as C. */
static void fuzz_generated(const char *text)
{
	const char *path = scratch_file("generated.c", text);
	struct buffer stub = stub_read(path), frame = {0}, data = {0};

	require(equal(buffer_text(&stub), text) || strstr(stub.data, "__kmk_handle"));
	private_take_apart(path, &frame, &data);
	require(!data.size ||
	        (starts_with(data.data, ".quad ") && strstr(frame.data, ".kmk_device_code")));
}

static void fuzz_text(char *text)
{
	struct variables variables = {0};

	map_put(&variables.values, "PATH", "");

	struct python python = python_read(text, &variables);

	require(python.problem || python.suffix);
	fuzz_dry_run(text);
	fuzz_log(text);
	fuzz_generated(text);
	private_handed_to(copy_text(text));
	host_search_listed(text);
}
