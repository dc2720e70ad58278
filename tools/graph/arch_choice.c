#include "graph/arch_choice.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/sealed.h"

#define GPUS_HEADING "kmk-gpus 1"
#define FALLBACK_ARCH "sm_80"

/* A GPU arrives only with a boot or a new device file; the variables choose among them. */
static uint64_t machine_key(const char *library)
{
	static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
	                                    "LD_LIBRARY_PATH"};
	const char *boot = file_text("/proc/sys/kernel/random/boot_id");
	struct list devices = {0};

	glob_expand("/dev/nvidia*", NULL, &devices, NULL);
	uint64_t key = hash_list(hash_text(stat_cached(library)->stamp.metadata, boot ? boot : ""),
	                         &devices);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		key = hash_text(key, getenv(names[i]) ? getenv(names[i]) : "(unset)");
	return key;
}

/* "DRIVER ARCH...", as the state folder and the request both keep it. */
static char *gpus_spelled(const struct gpus *gpus)
{
	struct list names = archs_names(&gpus->archs);

	return format("%d %s", gpus->driver, list_join(&names, " "));
}

static void gpus_read(struct gpus *gpus, const char *text)
{
	struct arch_list list = {0};
	char *rest;

	gpus->driver = (int)strtol(text, &rest, 10);
	arch_list_parse(rest, GRAMMAR_OWN, &list);
	gpus->archs = list.archs;
}

static void gpus_recall_or_probe(struct gpus *gpus, const char *path)
{
	char *rest = sealed_read(path, GPUS_HEADING);
	const char *library, *key, *answer;
	struct buffer lines = {0};

	if (rest && sealed_next(&rest, &library) && sealed_next(&rest, &key) &&
	    sealed_next(&rest, &answer) && next_hex(&key) == machine_key(library)) {
		gpus_read(gpus, answer);
		return;
	}
	*gpus = gpus_probe();
	if (!gpus->archs.count || !gpus->library)
		return;
	sealed_add(&lines, "library", gpus->library);
	sealed_add(&lines, "machine", hash_name(machine_key(gpus->library)));
	sealed_add(&lines, "gpus", gpus_spelled(gpus));
	sealed_write(path, GPUS_HEADING, &lines);
}

const struct gpus *choice_gpus(struct arch_choice *choice)
{
	const struct variable *visible =
		request_variable(choice->config->request, "CUDA_VISIBLE_DEVICES");

	if (choice->gpus)
		return choice->gpus;
	choice->gpus = allocate(sizeof(*choice->gpus));
	if (choice->toolkit->cross) {
		choice->gpus->reason = "those of this machine do not count in a cross build";
		return choice->gpus;
	}
	if (choice->config->request->planned.gpus) {
		gpus_read(choice->gpus, choice->config->request->planned.gpus);
		choice->gpus->reason = choice->config->request->planned.no_gpu
		                               ? choice->config->request->planned.no_gpu
		                               : "";
		return choice->gpus;
	}
	/* Make 4.3 keeps command-line variables from $(shell). */
	if (visible)
		setenv(visible->name, visible->value, 1);
	gpus_recall_or_probe(choice->gpus, layout_path(choice->config->state, STATE_GPUS, NULL));
	return choice->gpus;
}

void choice_pass_on(const struct arch_choice *choice, struct plan_facts *facts)
{
	facts->gpus = choice->gpus ? gpus_spelled(choice->gpus) : NULL;
	facts->no_gpu = choice->gpus ? choice->gpus->reason : NULL;
}

static const char *newer_toolkit_advice(const struct toolkit *toolkit, struct arch arch)
{
	const char *release = arch_first_release(arch);

	return release && strverscmp(release, toolkit->version) > 0
	               ? format("CUDA %s or later", release)
	               : format("a CUDA newer than %s", toolkit->version);
}

const char *archs_unsupported(const struct toolkit *toolkit, const struct archs *archs)
{
	struct list unknown = {0};
	struct buffer advice = {0};

	for (size_t i = 0; toolkit->archs.count && i < archs->count; i++) {
		struct arch arch = archs->items[i], thor = {.number = 211 - arch.number};
		const char *release = arch_first_release(arch);

		if (archs_find(&toolkit->archs, arch))
			continue;
		const char *name = arch_name("sm_", arch);
		list_add(&unknown, name);
		if ((arch.number == 101 || arch.number == 110) && archs_find(&toolkit->archs, thor))
			buffer_printf(&advice, "; this release calls %s sm_%d", name, thor.number);
		else if (release && strverscmp(release, toolkit->version) > 0)
			buffer_printf(&advice, "; %s needs CUDA %s or later", name, release);
		else if (arch.number < toolkit->archs.items[0].number)
			buffer_printf(&advice, "; %s needs an older toolkit", name);
	}
	if (!unknown.count)
		return NULL;

	struct list valid = archs_names(&toolkit->archs);
	return format("CUDA %s cannot build for %s%s\n  choose among %s", toolkit->version,
	              list_join(&unknown, " "), buffer_text(&advice), list_join(&valid, " "));
}

/* For a GPU newer than the toolkit: machine code of its family if there is any, else PTX. */
static struct arch nearest_buildable(struct arch_choice *choice, struct arch gpu)
{
	const struct toolkit *toolkit = choice->toolkit;
	struct arch best = gpu;

	if (archs_find(&toolkit->archs, gpu))
		return gpu;
	for (size_t i = 0; i < toolkit->archs.count; i++) {
		struct arch arch = toolkit->archs.items[i];

		if (!arch.suffix && arch.number < gpu.number && arch.number != 101)
			best = arch;
	}
	if (best.number == gpu.number)
		return gpu;
	best.ptx = true;
	best.real = best.number / 10 == gpu.number / 10;

	const char *problem =
		format("the GPU is sm_%d, which CUDA %s does not know (it needs %s)", gpu.number,
	               toolkit->version, newer_toolkit_advice(toolkit, gpu));
	if (choice->config->strict)
		notice(&choice->notices->errors,
		       "%s, and KERNELS_STRICT refuses to build for an older arch in its place; "
		       "set ARCH, or use that toolkit",
		       problem);
	notice(&choice->notices->notes, "%s; building %s", problem,
	       best.real ? format("for sm_%d, which it runs", best.number)
	                 : format("PTX for compute_%d, which its driver compiles", best.number));
	if (!best.real)
		choice->gpu_too_new = problem;
	return best;
}

/* As nvcc does, this gives PTX to the highest X.0, which runs on more GPUs than a later X.Y. */
static void add_toolkit_archs(const struct arch_choice *choice, struct arch_list *list)
{
	const struct archs *known = &choice->toolkit->archs;

	for (size_t i = known->count; i--;) {
		struct arch arch = known->items[i];
		bool major = arch.number % 10 == 0;

		if (arch.suffix || !(list->all || major || i == 0))
			continue;
		arch.ptx = major && list->wants_ptx;
		list->wants_ptx = list->wants_ptx && !major;
		archs_add(&list->archs, arch);
	}
}

static void add_gpu_archs(struct arch_choice *choice, const char *variable, struct arch_list *list)
{
	const struct gpus *gpus = choice_gpus(choice);

	if (!gpus->archs.count)
		notice(&choice->notices->errors,
		       "%s is native, but no GPU was found (%s); name the archs, "
		       "as in %s=sm_89",
		       variable, gpus->reason, variable);
	for (size_t i = 0; i < gpus->archs.count; i++)
		archs_add(&list->archs, nearest_buildable(choice, gpus->archs.items[i]));
}

struct archs choice_parse(struct arch_choice *choice, const char *variable, const char *text,
                          enum arch_grammar grammar)
{
	struct arch_list list = {0};
	const char *bad = arch_list_parse(text, grammar, &list);

	if (bad) {
		notice(&choice->notices->errors,
		       "%s has '%s', which is not an arch; write sm_89, 89, 8.9, sm_90a, 8.6+PTX, "
		       "compute_80, 80-real, all or native",
		       variable, bad);
		list = (struct arch_list){0};
	}
	if (list.all || list.all_major)
		add_toolkit_archs(choice, &list);
	if (list.native && !choice->skipping)
		add_gpu_archs(choice, variable, &list);
	/* After an error, or with no toolkit to ask, outputs still need names. */
	if (!list.archs.count)
		arch_list_parse(FALLBACK_ARCH, GRAMMAR_OWN, &list);
	if (list.wants_ptx)
		archs_add_top_ptx(&list.archs);
	return list.archs;
}

static bool choice_take(struct arch_choice *choice, const char *variable, const char *text,
                        enum arch_grammar grammar)
{
	if (text) {
		choice->origin = variable;
		choice->archs = choice_parse(choice, variable, text, grammar);
	}
	return text != NULL;
}

static bool choice_take_asked(struct arch_choice *choice)
{
	const struct variable *brief = request_variable(choice->config->request, "ARCH");
	const struct variable *asked =
		long_or_short(request_variable(choice->config->request, "KERNELS_ARCH"),
	                      brief && !is_cpu_name(brief->value) ? brief : NULL);
	const char *cmake = request_value(choice->config->request, "CUDAARCHS");
	bool on;

	if (cmake && parse_switch(cmake, &on) && !on)
		cmake = NULL;
	return (asked && choice_take(choice, asked->name, asked->value, GRAMMAR_OWN)) ||
	       choice_take(choice, "CUDA_COMPUTE_CAP",
	                   request_value(choice->config->request, "CUDA_COMPUTE_CAP"),
	                   GRAMMAR_OWN) ||
	       choice_take(choice, "CUDAARCHS", cmake, GRAMMAR_CMAKE) ||
	       choice_take(choice, "TORCH_CUDA_ARCH_LIST",
	                   request_value(choice->config->request, "TORCH_CUDA_ARCH_LIST"),
	                   GRAMMAR_TORCH);
}

/* One list of defaults serves every toolkit. If this one has none of them, that is an error later.
 */
static void choice_follow_toolkit(struct arch_choice *choice)
{
	struct archs kept = {0}, lacking = {0};
	bool had_ptx = false, has_ptx = false;

	for (size_t i = 0; i < choice->archs.count; i++) {
		struct arch arch = choice->archs.items[i];
		bool known = archs_find(&choice->toolkit->archs, arch);

		archs_add(known ? &kept : &lacking, arch);
		had_ptx |= arch.ptx && !arch.suffix;
		has_ptx |= arch.ptx && !arch.suffix && known;
	}
	if (!kept.count || !lacking.count)
		return;
	if (had_ptx && !has_ptx)
		archs_add_top_ptx(&kept);
	choice->archs = kept;

	struct list names = archs_names(&lacking);
	notice(choice->config->strict ? &choice->notices->errors : &choice->notices->notes,
	       "KERNELS_DEFAULT_ARCH has %s, which CUDA %s cannot build for, %s",
	       list_join(&names, " "), choice->toolkit->version,
	       choice->config->strict
	               ? "and KERNELS_STRICT leaves nothing out; name the archs with ARCH="
	               : "so that is left out");
}

void choice_make(struct arch_choice *choice)
{
	const char *preset = request_value(choice->config->request, "KERNELS_DEFAULT_ARCH");

	if (choice->origin || choice_take_asked(choice))
		return;
	if (!choice->skipping && choice_gpus(choice)->archs.count) {
		choice_take(choice, "the visible GPUs", "native", GRAMMAR_OWN);
		return;
	}
	if (choice_take(choice, "KERNELS_DEFAULT_ARCH", preset, GRAMMAR_OWN)) {
		choice_follow_toolkit(choice);
		return;
	}
	choice_take(choice, "the fallback", FALLBACK_ARCH, GRAMMAR_OWN);
	if (choice->config->strict && !choice->skipping)
		notice(&choice->notices->errors,
		       "no GPU was found (%s), and KERNELS_STRICT refuses the "
		       "fallback " FALLBACK_ARCH "; name the archs with ARCH=",
		       choice->gpus->reason);
	else if (!choice->skipping)
		notice(&choice->notices->warnings,
		       "no GPU was found (%s); building for " FALLBACK_ARCH
		       ", or choose with ARCH=",
		       choice->gpus->reason);
}
