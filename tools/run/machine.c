#include "run/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"

/* The number after `label` in a file; 0 for "max", -1 or no file. */
static uint64_t number_in(const char *folder, const char *name, const char *label)
{
	const char *text = file_text(path_join(folder, name));
	const char *at = text ? strstr(text, label) : NULL;
	long long number = at ? strtoll(at + strlen(label), NULL, 10) : 0;

	return number > 0 ? (uint64_t)number : 0;
}

static bool names_controller(const char *names, const char *controller)
{
	struct list words = list_split(names, ",");

	return list_has(&words, controller);
}

/*
 * Our place in the tree that has a controller, from lines of "ID:CONTROLLERS:PATH". Version 1 has
 * a tree for each controller. Version 2 has one for all the rest, and its line names none.
 */
static const char *own_cgroup(const char *controller, bool *version_2)
{
	char *rest = file_text("/proc/self/cgroup");
	const char *unified = NULL;

	for (const char *line; rest && (line = next_line(&rest));) {
		const char *names = strchr(line, ':'), *path = names ? strchr(++names, ':') : NULL;

		if (path == names && path)
			unified = path + 1;
		else if (path &&
		         names_controller(copy_span(names, (size_t)(path - names)), controller))
			return path + 1;
	}
	*version_2 = true;
	return unified;
}

/*
 * The folders of our cgroup and of those above it, any of which may hold the limit. A line of
 * mountinfo is "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". In a container, ROOT is
 * often the container's own cgroup.
 */
static struct list cgroup_folders(const char *controller)
{
	bool version_2 = false;
	const char *own = own_cgroup(controller, &version_2);
	char *rest = own ? file_text("/proc/self/mountinfo") : NULL;
	struct list folders = {0};

	for (const char *line; rest && (line = next_line(&rest));) {
		if (!strstr(line, version_2 ? " - cgroup2 " : " - cgroup "))
			continue;

		struct list fields = list_split(line, " ");
		if (fields.count < 6 ||
		    !(version_2 || names_controller(fields.items[fields.count - 1], controller)))
			continue;

		const char *root = replaced(fields.items[3], "\\040", " ");
		const char *top = replaced(fields.items[4], "\\040", " ");
		const char *below = equal(root, "/") ? own + 1 : path_below(own, root);
		for (const char *folder = path_fold(path_join(top, below ? below : "."));
		     path_below(folder, top) && !equal(folder, top); folder = path_folder(folder))
			list_add(&folders, folder);
		list_add(&folders, top);
	}
	return folders;
}

static void lower_to(struct supply *supply, uint64_t amount, const char *folder, const char *file)
{
	if (amount < supply->amount)
		*supply = (struct supply){amount, path_join(folder, file)};
}

struct supply machine_core_supply(void)
{
	static const struct {
		const char *quota_file, *period_file, *before_period;
	} versions[] = {{"cpu.max", "cpu.max", " "}, {"cpu.cfs_quota_us", "cpu.cfs_period_us", ""}};
	struct list folders = cgroup_folders("cpu");
	struct supply cores = {1, NULL};
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		cores.amount = (uint64_t)CPU_COUNT(&allowed);
	for (size_t i = 0; i < folders.count; i++) {
		for (size_t j = 0; j < COUNT_OF(versions); j++) {
			const char *folder = folders.items[i];
			uint64_t quota = number_in(folder, versions[j].quota_file, "");
			uint64_t period = quota ? number_in(folder, versions[j].period_file,
			                                    versions[j].before_period)
			                        : 0;

			if (period)
				lower_to(&cores, (quota + period - 1) / period, folder,
				         versions[j].quota_file);
		}
	}
	return cores;
}

int machine_cores(void)
{
	static int cores;

	if (!cores)
		cores = (int)machine_core_supply().amount;
	return cores;
}

struct supply machine_memory_supply(void)
{
	/* Past memory.high nothing is killed, but all is slowed to a crawl. */
	static const struct {
		const char *file, *label, *used_file, *cache_prefix;
	} limits[] = {
		{"memory.max", "", "memory.current", "\n"},
		{"memory.high", "", "memory.current", "\n"},
		{"memory.limit_in_bytes", "", "memory.usage_in_bytes", "\ntotal_"},
		/* The least of the limits above, which a container cannot see one by one. */
		{"memory.stat", "hierarchical_memory_limit ", "memory.usage_in_bytes", "\ntotal_"},
	};
	uint64_t available = number_in("/proc", "meminfo", "MemAvailable:") * 1024;
	struct supply memory = {available ? available : UINT64_MAX / 4, NULL};
	struct list folders = cgroup_folders("memory");

	for (size_t i = 0; i < folders.count; i++) {
		for (size_t j = 0; j < COUNT_OF(limits); j++) {
			const char *folder = folders.items[i], *prefix = limits[j].cache_prefix;
			uint64_t limit = number_in(folder, limits[j].file, limits[j].label);

			if (!limit)
				continue;

			/* Cached files count as used, but are given back on demand. */
			uint64_t used = number_in(folder, limits[j].used_file, "");
			uint64_t cached = number_in(folder, "memory.stat",
			                            concat(prefix, "inactive_file ", NULL)) +
			                  number_in(folder, "memory.stat",
			                            concat(prefix, "active_file ", NULL));
			used = used > cached ? used - cached : 0;
			lower_to(&memory, limit > used ? limit - used : 1, folder, limits[j].file);
		}
	}
	return memory;
}

uint64_t machine_free_memory(void)
{
	return machine_memory_supply().amount;
}

void machine_confine(int cores)
{
	cpu_set_t allowed, chosen;
	int first = sched_getcpu();

	if (first < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	CPU_ZERO(&chosen);
	for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(&chosen) < cores; i++)
		if (CPU_ISSET((first + i) % CPU_SETSIZE, &allowed))
			CPU_SET((first + i) % CPU_SETSIZE, &chosen);
	sched_setaffinity(0, sizeof(chosen), &chosen);
}
