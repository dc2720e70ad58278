#include "rule/embed.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "cuda/limits.h"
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
