/* The goals by which the package kernels_mk learns what is declared, and what was built. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/table.h"
#include "compiler/run_path.h"
#include "cuda/target.h"
#include "graph/module.h"
#include "ship/goals.h"
#include "ship/make_text.h"
#include "ship/shipment.h"
#include "state/manifest.h"
#include "state/stale.h"

/* These belong to the process that imports an editable install, and not to the install. */
#define PROCESS_VARIABLES "PATH HOME PYTHONPATH PWD CUDA_VISIBLE_DEVICES"

struct json answer_begin(void)
{
	struct json answer = {.out = allocate(sizeof(struct buffer))};

	buffer_add(answer.out, "kernels-answer: ");
	json_document(&answer, 1);
	return answer;
}

int answer_print(struct json *answer)
{
	json_finish(answer);
	print_buffer(answer->out);
	return 0;
}

/* The names that the build may take from the environment, and a hash of all that it was told. */
static void outline_add_variables(const struct request *request, struct json *answer)
{
	struct list read = makefile_variables(&request->make.makefiles), names = {0}, told = {0};

	list_extend(&read, &request->make.inputs);
	list_add_all(&told, request->make.build, request->make.debug, NULL);
	for (size_t i = 0; i < request->count; i++) {
		const struct variable *variable = request->variables[i];

		list_add(&told, concat(variable->name, "=", variable->value, NULL));
		if (variable->origin == FROM_ENVIRONMENT)
			list_add(&read, variable->name);
	}
	list_sort(&read);
	for (size_t i = 0; i < read.count; i++)
		if (!one_of(read.items[i], PROCESS_VARIABLES) &&
		    (getenv(read.items[i]) || !starts_with(read.items[i], "KERNELS_")))
			list_add(&names, read.items[i]);
	list_sort(&told);
	json_texts(answer, "variables", &names);
	json_text(answer, "key", hash_name(hash_list(0, &told)));
}

int outline_goal(struct plan *plan)
{
	struct json answer = answer_begin();
	struct list modules = {0}, programs = {0};
	bool has_headers = false;

	for (size_t i = 0; i < plan->jobs.count; i++) {
		const struct job *job = plan->jobs.items[i];

		if (!job->listed || !job->rule->binary || !shipment_takes(plan, &wheel_dirs, job))
			continue;
		if (job->rule->module)
			list_add(&modules, job->name);
		else if (job->rule->program && !strchr(job->file, '/'))
			list_add(&programs, job->file);
		else if (job->rule->library)
			has_headers |= job->binary->headers.count > 0;
	}
	json_text(&answer, "package", wheel_package(plan->config.request));
	json_bool(&answer, "chosen", request_value(plan->config.request, "KERNELS_PACKAGE"));
	json_texts(&answer, "modules", &modules);
	json_texts(&answer, "programs", &programs);
	json_bool(&answer, "has_headers", has_headers);
	outline_add_variables(plan->config.request, &answer);
	return answer_print(&answer);
}

/* Where Python is to take the file from. What was built or written as it is stays where it is. */
static const char *wheel_stage(const struct configuration *config, const struct shipped_file *file)
{
	if (file->from && !file->run_path)
		return path_absolute(file->from);

	const char *path = layout_path(config->state, STATE_WHEEL, file->path + 1);
	struct buffer bytes = shipped_content(file);
	if (!file_update(path, bytes.data, bytes.size) || chmod(path, file->mode) != 0)
		die("cannot write %s: %s; check the folder's permissions and the free space", path,
		    strerror(errno));
	buffer_free(&bytes);
	return path_absolute(path);
}

static void wheel_add_module(struct json *answer, const struct shipped_file *file)
{
	const struct binary *binary = file->job->binary;
	struct list imports = module_imports(binary);

	json_object(answer, binary->name);
	json_text(answer, "file", file->path + 1);
	json_text(answer, "path", wheel_stage(file->job->config, file));
	json_integer(answer, "abi3", binary->deps.abi3);
	json_texts(answer, "imports", &imports);
	json_object(answer, "digests");
	json_text(answer, path_absolute(file->from), job_record(file->job)->sha256);
	for (size_t i = 0; i < binary->sibling_count; i++) {
		struct job *library = binary->siblings[i].binary->jobs.shared;

		if (library && binary->siblings[i].linked && !binary->siblings[i].as_archive)
			json_text(answer, path_absolute(library->path),
			          job_record(library)->sha256);
	}
	json_end(answer);
	json_end(answer);
}

static int wheel_answer(const struct plan *plan, const struct install_dirs *dirs)
{
	struct shipment shipment = shipment_of(plan, dirs);
	struct json answer = answer_begin();
	const char *cpu = NULL;

	json_object(&answer, "modules");
	for (size_t i = 0; i < shipment.count; i++)
		if (shipment.files[i].job && shipment.files[i].job->rule->module)
			wheel_add_module(&answer, &shipment.files[i]);
	json_end(&answer);
	json_object(&answer, "files");
	for (size_t i = 0; i < shipment.count; i++) {
		struct shipped_file file = shipment.files[i];
		const struct job *job = file.job;

		if (job && job->rule->binary)
			cpu = target_cpu(plan->toolkit.target);
		if (dirs->in_place && equal(file.path + 1, MANIFEST_NAME))
			file.from = path_join(plan->config.build, MANIFEST_NAME);
		if (!job || !job->rule->module)
			json_text(&answer, file.path + 1, wheel_stage(&plan->config, &file));
		if (job && job->binary && job == job->binary->jobs.shared &&
		    !equal(job->file, job->binary->soname))
			json_text(&answer, job->file, path_absolute(job->path));
	}
	json_end(&answer);
	/* Wheel tags spell it as uname does. */
	json_text(&answer, "cpu", cpu ? replaced(cpu, "powerpc", "ppc") : NULL);
	return answer_print(&answer);
}

int python_goal(struct plan *plan)
{
	struct install_dirs dirs = wheel_dirs;

	if (plan->toolkit.cross && plan->binary_count)
		die("the host compiler %s builds for %s, so this Python cannot load the result; "
		    "build a wheel instead, or unset CUDAHOSTCXX",
		    plan->toolkit.host, target_cpu(plan->toolkit.target));
	dirs.in_place = true;
	return wheel_answer(plan, &dirs);
}

int wheel_goal(struct plan *plan)
{
	struct jobs all = manifest_jobs(plan);

	for (size_t i = 0; i < all.count; i++) {
		const struct job *job = all.items[i];

		if (job->record->status == STATUS_BUILT)
			continue;
		if (job->rule->module)
			die("the module %s was skipped (%s), and the wheel is no use without it; "
			    "build it with nvcc, or take it out of KERNELS_PYTHON",
			    job->name, job->record->reason);
		warn("%s was skipped, so the wheel lacks it; KERNELS_STRICT=1 refuses that",
		     job->binary && job->unit ? job->unit->source : job->file);
	}
	remove_tree(layout_path(plan->config.state, STATE_WHEEL, NULL));
	return wheel_answer(plan, &wheel_dirs);
}
