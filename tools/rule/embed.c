#include "rule/embed.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/version.h"
#include "cuda/limits.h"
#include "rule/kinds.h"
#include "rule/link.h"
#include "state/stale.h"

/* C99 promises no string longer than 4095 bytes, and a template's error can be. */
enum { EMBED_REASON_LIMIT = 1000 };

static char *embed_identifier(const char *file)
{
	char *name = concat(isdigit((unsigned char)*file) ? "_" : "", file, NULL);

	for (char *c = name; *c; c++)
		*c = isalnum((unsigned char)*c) ? (char)toupper((unsigned char)*c) : '_';
	return name;
}

static void embed_add_image(struct embedding *embedding, const struct job *job)
{
	const struct job *holder = job->rule->alias && job->parts.count ? job->parts.items[0] : job;
	struct embedded image = {job, holder, embed_identifier(job->file), "", NULL, NULL};

	if (job->unit->absent || holder->record->status != STATUS_BUILT) {
		const char *reason = job->unit->absent ? job->skip : holder->record->reason;

		image.skipped =
			format("%.*s", EMBED_REASON_LIMIT, reason ? reason : "it was not built");
	} else {
		struct list asked = archs_names(&holder->archs);

		image.archs =
			holder->record->archs ? holder->record->archs : list_join(&asked, " ");
		image.digest = copy_span(holder->record->sha256, 32);
	}
	embedding->images = grow(embedding->images, embedding->image_count, sizeof(image));
	embedding->images[embedding->image_count++] = image;
}

/* All that share an identifier lose it, so that none can come to mean another file. */
static void embed_part_identifiers(struct embedding *embedding)
{
	struct map seen = {0}, shared = {0};

	for (size_t i = 0; i < embedding->image_count; i++)
		if (!map_mark(&seen, embedding->images[i].identifier))
			map_mark(&shared, embedding->images[i].identifier);
	for (size_t i = 0; i < embedding->image_count; i++) {
		struct embedded *image = &embedding->images[i];
		const char *file = image->job->file;

		if (map_get(&shared, image->identifier))
			image->identifier = embed_identifier(
				format("%s_%.8s", file, sha256_hex(file, strlen(file))));
	}
}

static void embed_add_offers(struct embedding *embedding, const struct embedded *image,
                             struct arch code)
{
	int next_major = code.number / 10 * 10 + 10;

	for (int gpu = code.number; gpu < next_major; gpu++) {
		struct embed_offer offer = {image, code, gpu, gpu};

		if (!code_runs_on(code, gpu))
			continue;
		while (gpu < next_major && code_runs_on(code, gpu + 1))
			gpu++;
		offer.last = gpu == next_major ? EMBED_ANY_GPU : gpu;
		embedding->offers = grow(embedding->offers, embedding->offer_count, sizeof(offer));
		embedding->offers[embedding->offer_count++] = offer;
	}
}

static int embed_image_order(const void *a, const void *b)
{
	return strcmp(((const struct embedded *)a)->job->file,
	              ((const struct embedded *)b)->job->file);
}

/* As the driver chooses within a fatbin: machine code before PTX, then the highest arch. */
static int embed_offer_order(const void *left, const void *right)
{
	const struct embed_offer *a = left, *b = right;
	int order = strcmp(a->image->job->name, b->image->job->name);

	order = order ? order : b->code.real - a->code.real;
	order = order ? order : arch_compare(b->code, a->code);
	order = order ? order : (int)a->image->job->kind - (int)b->image->job->kind;
	return order ? order : a->first - b->first;
}

static void embed_gather_offers(struct embedding *embedding)
{
	for (size_t i = 0; i < embedding->image_count; i++) {
		const struct embedded *image = &embedding->images[i];
		struct list archs = list_split(image->archs, " ");
		struct arch code;

		for (size_t j = 0; image->job == image->holder && j < archs.count; j++)
			if (arch_parse(archs.items[j], &code))
				embed_add_offers(embedding, image, code);
	}
	if (embedding->offer_count)
		qsort(embedding->offers, embedding->offer_count, sizeof(*embedding->offers),
		      embed_offer_order);
}

struct embedding embedding_of(const struct job *job)
{
	struct embedding embedding = {0};

	for (size_t i = 0; i < job->parts.count; i++)
		job_record(job->parts.items[i]);
	for (size_t i = 0; i < job->parts.count; i++)
		if (job->parts.items[i]->rule->image)
			embed_add_image(&embedding, job->parts.items[i]);
	for (size_t i = 0; i < job->absent_parts.count; i++)
		embed_add_image(&embedding, job->absent_parts.items[i]);
	if (embedding.image_count)
		qsort(embedding.images, embedding.image_count, sizeof(*embedding.images),
		      embed_image_order);
	embed_part_identifiers(&embedding);
	embed_gather_offers(&embedding);
	return embedding;
}

/* Generated source names the images by their full paths, and says why each skipped one is. */
uint64_t embed_key(const struct job *job, uint64_t key)
{
	key = hash_text(hash_text(key, KMK_VERSION), path_absolute(job->config->build));
	for (size_t i = 0; i < job->parts.count; i++) {
		const char *reason = job_record(job->parts.items[i])->reason;

		key = hash_text(key, reason ? reason : "");
	}
	for (size_t i = 0; i < job->absent_parts.count; i++)
		key = hash_text(hash_text(key, job->absent_parts.items[i]->file),
		                job->absent_parts.items[i]->skip);
	return key;
}

static enum result embed_step(struct work *work, struct list *files)
{
	const struct job *job = work->job;
	struct embedding embedding = embedding_of(job);

	(void)files;
	work_announce(work, NULL);
	const char *text = ends_with(job->file, ".h")   ? embed_c_header(&embedding)
	                   : ends_with(job->file, ".c") ? embed_c_source(&embedding)
	                                                : embed_rust(&embedding);
	return file_write(work->product, text, strlen(text))
	               ? RESULT_MADE
	               : work_cannot_write(work, work->product);
}

static enum result embed_run(struct work *work)
{
	return link_run(work, embed_step);
}

const struct rule embed_rule = {
	.verb = "EMBED",
	.by_host = true,
	.key = embed_key,
	.run = embed_run,
};
