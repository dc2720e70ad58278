#include "rule/share.h"

#include "base/hash.h"
#include "compiler/flag_words.h"
#include "compiler/nvcc.h"
#include "compiler/reach.h"

/*
 * Within each of these families cicc writes the same PTX, but for the .target line, and ptxas
 * the same machine code from it. Across families it does not.
 */
static bool same_family(struct arch a, struct arch b)
{
	return !a.suffix && !b.suffix && a.number / 10 == b.number / 10 &&
	       (a.number / 10 == 8 || a.number / 10 == 12);
}

static struct job *sibling_of_kind(const struct job *job, enum job_kind kind)
{
	for (size_t i = 0; i < job->unit->jobs.count; i++) {
		struct job *sibling = job->unit->jobs.items[i];

		if (sibling->kind == kind && !sibling->extra)
			return sibling;
	}
	return NULL;
}

static bool may_share(const struct job *job)
{
	const struct flags *flags = &job->unit->flags;

	return job->config->share_ptx && !job->config->debug && !flags->lto &&
	       job->kind != JOB_PTX && !job->extra;
}

/* PTX that is shipped must name its own arch. A cubin follows the fatbin, to reuse its work. */
static bool needs_own_front(const struct job *job, struct arch arch)
{
	const struct arch *declared = archs_find(&job->unit->archs, arch);

	return declared && declared->ptx &&
	       (job->kind != JOB_CUBIN || sibling_of_kind(job, JOB_FATBIN));
}

struct arch share_front(const struct job *job, const struct arch_use *use, struct arch arch)
{
	const struct archs *archs = &job->unit->archs;

	if (!may_share(job) || needs_own_front(job, arch))
		return arch;
	for (size_t i = 0; i < archs->count && archs->items[i].number < arch.number; i++) {
		struct arch lower = archs->items[i];

		if (lower.real && same_family(lower, arch) &&
		    !arch_use_separates(use, lower.number, arch.number))
			return lower;
	}
	return arch;
}

uint64_t share_key(const struct job *job, uint64_t key)
{
	static const struct arch_use blind;

	for (size_t i = 0; i < job->archs.count; i++) {
		struct arch arch = job->archs.items[i];
		const struct archs *all = &job->unit->archs;

		if (share_front(job, &blind, arch).number == arch.number)
			continue;
		for (size_t j = 0; j < all->count && all->items[j].number < arch.number; j++)
			if (all->items[j].real && same_family(all->items[j], arch))
				key = hash_number(key, (uint64_t)all->items[j].number);
	}
	return key;
}

struct arch_use share_confirm(const struct job *job, const struct list *files)
{
	struct list words = flag_words_for_nvcc(&job->unit->flags, NULL, NVCC_COMPILES);
	struct arch_use use = {0};

	arch_use_of_files(&use, files);
	arch_use_of_files(&use, &job->unit->flag_files);
	arch_use_scan(&use, list_join(&words, "\n"));
	arch_use_scan(&use, list_join(&job->unit->host_flags, "\n"));
	return use;
}

struct arch_use share_predict(const struct job *job)
{
	if (share_key(job, 0) == 0)
		return (struct arch_use){.opaque = true};

	struct reach reach = reach_of(job, REACH_TOOLKIT);
	return share_confirm(job, &reach.files);
}

struct list share_gencodes(const struct job *job, const struct arch_use *use)
{
	struct list flags = {0};

	for (size_t i = 0; i < job->archs.count; i++)
		nvcc_add_arch(&flags, share_front(job, use, job->archs.items[i]),
		              job->archs.items[i], !job->rule->image && job->unit->flags.lto);
	return flags;
}

bool share_may_lead(const struct job *job)
{
	/* A cache returns the output alone, and debug information names the file compiled. */
	return (job->kind == JOB_CUBIN || job->kind == JOB_FATBIN) && job->unit->jobs.count > 1 &&
	       !job->config->launcher.count && !job->config->debug && !job->unit->flags.lto;
}

struct job *share_leader(const struct job *job, const struct arch_use *use)
{
	if ((job->kind != JOB_CUBIN && job->kind != JOB_PTX) || !job->archs.count || job->extra)
		return NULL;

	struct arch front = share_front(job, use, job->archs.items[0]);
	struct job *leader = sibling_of_kind(job, JOB_FATBIN);
	for (size_t i = 0; !leader && i < job->unit->jobs.count; i++) {
		struct job *sibling = job->unit->jobs.items[i];

		if (sibling != job && sibling->kind == JOB_CUBIN && !sibling->extra &&
		    archs_find(&sibling->archs, front))
			leader = sibling;
	}
	return leader && share_may_lead(leader) ? leader : NULL;
}

struct job *share_predicted_leader(const struct job *job)
{
	if (job->unit->jobs.count < 2 || job->skip)
		return NULL;

	struct arch_use use = share_predict(job);
	return share_leader(job, &use);
}
