#include "run/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"

#define CGROUPS "/sys/fs/cgroup"

/* The number after `label` in a file; 0 for "max", -1 or no file. */
static uint64_t number_in(const char *folder, const char *name, const char *label)
{
	const char *text = file_text(path_join(folder, name));
	const char *at = text ? strstr(text, label) : NULL;
	long long number = at ? strtoll(at + strlen(label), NULL, 10) : 0;

	return number > 0 ? (uint64_t)number : 0;
}

/* Our cgroup and those above it, in version 2's single tree. */
static struct list cgroup_folders(void)
{
	const char *text = file_text("/proc/self/cgroup"),
		   *own = text ? strstr(text, "0::/") : NULL;
	const char *folder =
		own ? concat(CGROUPS, copy_span(own + 3, strcspn(own + 3, "\n")), NULL) : CGROUPS;
	struct list folders = {0};

	for (folder = path_clean(folder); starts_with(folder, CGROUPS);
	     folder = path_folder(folder))
		list_add(&folders, folder);
	return folders;
}

static int within_quota(int cores, uint64_t quota, uint64_t period)
{
	uint64_t allowed = quota && period ? (quota + period - 1) / period : UINT64_MAX;

	return allowed < (uint64_t)cores ? (int)allowed : cores;
}

int machine_cores(void)
{
	struct list folders = cgroup_folders();
	cpu_set_t allowed;
	int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;

	for (size_t i = 0; i < folders.count; i++)
		cores = within_quota(cores, number_in(folders.items[i], "cpu.max", ""),
		                     number_in(folders.items[i], "cpu.max", " "));
	return within_quota(cores, number_in(CGROUPS "/cpu", "cpu.cfs_quota_us", ""),
	                    number_in(CGROUPS "/cpu", "cpu.cfs_period_us", ""));
}

/* Cached files count as used, but are given back on demand. */
static uint64_t within_cgroup(uint64_t spare, const char *folder, const char *limit_file,
                              const char *used_file)
{
	uint64_t limit = number_in(folder, limit_file, ""), used = number_in(folder, used_file, "");
	uint64_t cached = number_in(folder, "memory.stat", "\ninactive_file ") +
	                  number_in(folder, "memory.stat", "\nactive_file ");
	uint64_t left = limit + cached > used ? limit + cached - used : 1;

	return limit && left < spare ? left : spare;
}

uint64_t machine_free_memory(void)
{
	uint64_t spare = number_in("/proc", "meminfo", "MemAvailable:") * 1024;
	struct list folders = cgroup_folders();

	if (!spare)
		spare = UINT64_MAX / 2;
	for (size_t i = 0; i < folders.count; i++)
		spare = within_cgroup(spare, folders.items[i], "memory.max", "memory.current");
	return within_cgroup(spare, CGROUPS "/memory", "memory.limit_in_bytes",
	                     "memory.usage_in_bytes");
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
