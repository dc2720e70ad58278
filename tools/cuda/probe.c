#include "cuda/probe.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arguments.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/process.h"
#include "base/sealed.h"
#include "cuda/limits.h"

enum { DRIVER_DEADLINE_MS = 4000, NVML_DEADLINE_MS = 1500, PATIENT_DEADLINE_MS = 30000 };
/* From cuda.h and nvml.h, so that kmk builds without them. */
enum { CU_CAPABILITY_MAJOR = 75, CU_CAPABILITY_MINOR = 76, NVML_VERSION_MISMATCH = 18 };

/* What a child found. `status` is the first call's failure, or -1 with no library. */
struct probe_answer {
	struct gpus gpus;
	int status, devices;
	struct outcome child;
};

static void *open_driver_library(const char *name, int report)
{
	/* The loader's own search, then WSL, Jetson and NixOS. */
	static const char *const folders[] = {"", "/usr/lib/wsl/lib/",
	                                      "/usr/lib/aarch64-linux-gnu/tegra/",
	                                      "/run/opengl-driver/lib/"};

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		void *library = dlopen(concat(folders[i], name, NULL), RTLD_LAZY);
		struct link_map *loaded;

		if (library && dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0)
			dprintf(report, "library %s\n", loaded->l_name);
		if (library)
			return library;
	}
	return NULL;
}

/* ISO C has no cast from dlsym's result to a function pointer. */
static bool bind_function(void *library, const char *name, void *function)
{
	void *address = library ? dlsym(library, name) : NULL;

	memcpy(function, &address, sizeof(address));
	return address != NULL;
}

/* With a NULL context, stops before cuInit. */
static int ask_driver(int report, const void *start)
{
	int (*get_version)(int *), (*init)(unsigned), (*get_count)(int *), (*get)(int *, int);
	int (*get_attribute)(int *, int, int), version, count = 0;
	void *library = open_driver_library("libcuda.so.1", report);

	if (bind_function(library, "cuDriverGetVersion", &get_version) && !get_version(&version))
		dprintf(report, "driver %d\n", version);
	if (!start || !bind_function(library, "cuInit", &init))
		return 0;

	int status = init(0);
	if (!status && bind_function(library, "cuDeviceGetCount", &get_count) &&
	    bind_function(library, "cuDeviceGet", &get) &&
	    bind_function(library, "cuDeviceGetAttribute", &get_attribute)) {
		status = get_count(&count);
		for (int i = 0, device, major, minor; !status && i < count; i++) {
			status = get(&device, i);
			status = status ? status
			                : get_attribute(&major, CU_CAPABILITY_MAJOR, device);
			status = status ? status
			                : get_attribute(&minor, CU_CAPABILITY_MINOR, device);
			if (!status)
				dprintf(report, "gpu %d\n", major * 10 + minor);
		}
	}
	dprintf(report, "status %d\n", status);
	return 0;
}

static int ask_nvml(int report, const void *unused)
{
	int (*init)(void), (*get_count)(unsigned *), (*get)(unsigned, void **);
	int (*get_capability)(void *, int *, int *), major, minor;
	void *library = open_driver_library("libnvidia-ml.so.1", report), *device;
	unsigned count = 0;

	(void)unused;
	if (!bind_function(library, "nvmlInit_v2", &init))
		return 0;

	int status = init();
	if (!status && bind_function(library, "nvmlDeviceGetCount_v2", &get_count) &&
	    bind_function(library, "nvmlDeviceGetHandleByIndex_v2", &get) &&
	    bind_function(library, "nvmlDeviceGetCudaComputeCapability", &get_capability)) {
		status = get_count(&count);
		for (unsigned i = 0; !status && i < count; i++)
			if (!get(i, &device) && !get_capability(device, &major, &minor))
				dprintf(report, "gpu %d\n", major * 10 + minor);
	}
	dprintf(report, "status %d\n", status);
	return 0;
}

static struct probe_answer probe_ask(int (*question)(int, const void *), const void *context,
                                     int deadline_ms)
{
	struct probe_answer answer = {.status = -1};
	const char *key, *value;

	process_call(question, context, deadline_ms, &answer.child);
	for (char *rest = answer.child.output.data; (key = sealed_next(&rest, &value));) {
		int number = (int)strtol(value, NULL, 10);

		answer.devices += equal(key, "gpu");
		if (equal(key, "library"))
			answer.gpus.library = value;
		else if (equal(key, "driver"))
			answer.gpus.driver = number;
		else if (equal(key, "status"))
			answer.status = number;
		else if (equal(key, "gpu"))
			archs_add(&answer.gpus.archs,
			          (struct arch){.number = number, .real = true});
	}
	return answer;
}

static void probe_explain(struct gpus *gpus, const char *cause, const char *reason)
{
	gpus->archs = (struct archs){0};
	gpus->cause = cause;
	gpus->reason = reason;
}

static void explain_mismatch(struct gpus *gpus)
{
	probe_explain(gpus, "mismatch",
	              "the driver library and the kernel module mismatch (CUDA error 803); reboot "
	              "after a driver update");
}

/* The driver gives one answer for absent and for hidden GPUs; NVML can tell them apart. */
static void explain_no_device(struct gpus *gpus)
{
	struct probe_answer nvml = probe_ask(ask_nvml, NULL, NVML_DEADLINE_MS);
	struct list installed = archs_names(&nvml.gpus.archs);
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");

	if (nvml.status == NVML_VERSION_MISMATCH)
		explain_mismatch(gpus);
	else if (visible && (installed.count || nvml.status < 0))
		probe_explain(gpus, "hidden",
		              format("%s hidden by CUDA_VISIBLE_DEVICES='%s'; change or unset it",
		                     installed.count
		                             ? concat(list_join(&installed, " "), " is", NULL)
		                             : "any GPU is",
		                     visible));
	else if (installed.count)
		probe_explain(gpus, "hidden",
		              format("%s is hidden from CUDA; check access to /dev/nvidia*",
		                     list_join(&installed, " ")));
	else
		probe_explain(gpus, "no device", "the driver finds no device (CUDA error 100)");
}

static void explain_status(struct gpus *gpus, int status)
{
	const char *meaning = status == 802   ? "the system is not ready; start the fabric manager"
	                      : status == 304 ? "the system refused; check access to /dev/nvidia*"
	                      : status == 804
	                              ? "this GPU cannot use a forward-compatibility library"
	                              : "an unknown fault; see nvidia-smi and dmesg";

	if (status < 0)
		probe_explain(gpus, "no driver", "no driver: libcuda.so.1 cannot be loaded");
	else if (status == 34)
		probe_explain(
			gpus, "stub",
			format("%s is the toolkit's stub (CUDA error 34); take its folder off "
		               "LD_LIBRARY_PATH",
		               gpus->library));
	else if (status == 803)
		explain_mismatch(gpus);
	else if (status == 0 || status == 100 || status == 101)
		explain_no_device(gpus);
	else
		probe_explain(gpus, "error",
		              format("the driver failed with CUDA error %d: %s", status, meaning));
}

/* Whether CUDA sees the archs that NVML does. The two number the GPUs in different orders. */
static bool all_archs_visible(const struct probe_answer *nvml)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	char *end;

	if (!visible)
		return true;

	long first = strtol(visible, &end, 10);
	return nvml->gpus.archs.count == 1 &&
	       (starts_with(visible, "GPU-") || starts_with(visible, "MIG-") ||
	        (end > visible && first >= 0 && first < nvml->devices));
}

/* Without persistence mode, the driver can take many seconds to wake a machine's GPUs. */
static void ask_around_slow_driver(struct probe_answer *answer)
{
	struct probe_answer nvml = probe_ask(ask_nvml, NULL, DRIVER_DEADLINE_MS);

	if (!nvml.gpus.archs.count)
		return;
	if (all_archs_visible(&nvml))
		*answer = (struct probe_answer){.gpus = {.archs = nvml.gpus.archs,
		                                         .driver = answer->gpus.driver,
		                                         .library = answer->gpus.library}};
	else
		*answer = probe_ask(ask_driver, "start", PATIENT_DEADLINE_MS);
	answer->gpus.slow = true;
}

struct gpus gpus_probe(void)
{
	struct probe_answer answer = probe_ask(ask_driver, "start", DRIVER_DEADLINE_MS);

	if (answer.child.timed_out)
		ask_around_slow_driver(&answer);
	if (answer.child.timed_out)
		probe_explain(
			&answer.gpus, "timeout",
			format("timeout: the driver gave no answer in %d s; try again, or turn on "
		               "persistence mode",
		               (answer.gpus.slow ? PATIENT_DEADLINE_MS : DRIVER_DEADLINE_MS) /
		                       1000));
	else if (answer.child.signal)
		probe_explain(&answer.gpus, "error",
		              format("the driver crashed (%s); see nvidia-smi and dmesg",
		                     strsignal(answer.child.signal)));
	else if (answer.status || !answer.gpus.archs.count)
		explain_status(&answer.gpus, answer.status);
	return answer.gpus;
}

struct archs gpus_installed(void)
{
	return probe_ask(ask_nvml, NULL, NVML_DEADLINE_MS).gpus.archs;
}

int gpus_driver_version(void)
{
	return probe_ask(ask_driver, NULL, NVML_DEADLINE_MS).gpus.driver;
}

static void probe_print_json(const struct gpus *gpus, const struct list *names)
{
	struct json json = {.out = &(struct buffer){0}};

	json_document(&json, 1);
	json_texts(&json, "archs", names);
	json_text(&json, "driver", gpus->driver ? cuda_version_name(gpus->driver) : NULL);
	json_text(&json, "cause", gpus->cause);
	json_text(&json, "reason", gpus->reason);
	json_finish(&json);
	fputs(json.out->data, stdout);
}

int probe_command(struct arguments arguments)
{
	if (arguments.operands.count)
		die("probe does not take '%s'; see kmk probe --help", arguments.operands.items[0]);

	struct gpus gpus = gpus_probe();
	struct list names = archs_names(&gpus.archs);
	if (arguments_get(&arguments, "--json"))
		probe_print_json(&gpus, &names);
	else if (names.count)
		puts(list_join(&names, " "));
	else
		complain("no GPU: %s", gpus.reason);
	return names.count ? 0 : EXIT_CHECK_FAILED;
}
