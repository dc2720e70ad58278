#include "analysis/fit.h"

#include <stdlib.h>

#include "base/dynamic.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

/* The first drivers that unpack zstd, and that see the images that nvcc --concat groups. */
enum { FIT_ZSTD_DRIVER = 12040, FIT_GROUP_DRIVER = 13040 };

struct fit_trial {
	const struct input *input;
	int gpu;
	struct driver driver;
	bool relinks;      /* the file is linked: its relocatable code adds no kernels of its own */
	bool stranded;     /* the file is linked, and the driver cannot relink it for this GPU */
	struct map grades; /* each kernel's best, as a pointer into fit_grades */
	struct list kernels;
	struct archs used;
	const char *unresolved;      /* a function that chosen PTX calls, and nothing defines */
	int driver_needed;           /* the oldest that would take an image that was refused */
	enum fit_grade nameless;     /* the worst among containers whose kernels cannot be read */
	enum fit_grade best_overall; /* for a file with no kernels */
};

static enum fit_grade fit_grades[] = {FIT_NATIVE,  FIT_JIT,     FIT_LINK,
                                      FIT_UNKNOWN, FIT_PARTIAL, FIT_NO};

const char *fit_name(enum fit_grade grade)
{
	static const char *const names[] = {"native", "jit", "link", "unknown", "partial", "no"};

	return names[grade];
}

/* A cubin needs only its toolkit's major release. PTX needs a driver that knows its ISA. */
static int fit_driver_for(const struct image *image)
{
	int needed = image->kind == IMAGE_PTX ? cuda_for_isa(image->isa)
	                                      : cuda_version_parse(image->toolkit) / 1000 * 1000;

	if (image->grouped && needed < FIT_GROUP_DRIVER)
		return FIT_GROUP_DRIVER;
	return image->codec == CODEC_ZSTD && needed < FIT_ZSTD_DRIVER ? FIT_ZSTD_DRIVER : needed;
}

static bool fit_gpu_was_dropped(const struct fit_trial *trial)
{
	int last = last_cuda_for_gpu(trial->gpu);

	return last && !trial->driver.sees_gpu && trial->driver.version > last;
}

/* Any GPU takes its own machine code and older plain PTX, from a driver that knows that GPU. */
static bool fit_is_past_tables(const struct fit_trial *trial, const struct image *image)
{
	bool is_certain = image->sm == trial->gpu || (image->kind == IMAGE_PTX && !image->suffix);
	bool driver_knows_it = !trial->driver.version || trial->driver.sees_gpu;

	return trial->driver.past_tables ||
	       (!chip_find(trial->gpu) && (!is_certain || !driver_knows_it));
}

static enum fit_grade fit_grade_image(struct fit_trial *trial, const struct image *image)
{
	if (fit_gpu_was_dropped(trial))
		return FIT_NO;
	if (image->kind == IMAGE_OTHER)
		return FIT_UNKNOWN;
	if (!code_runs_on(image_arch(image), trial->gpu))
		return FIT_NO;
	int needed = fit_driver_for(image);
	needed = needed > cuda_for_gpu(trial->gpu) ? needed : cuda_for_gpu(trial->gpu);
	if (trial->driver.version && !trial->driver.past_tables && trial->driver.version < needed) {
		if (!trial->driver_needed || needed < trial->driver_needed)
			trial->driver_needed = needed;
		return FIT_NO;
	}
	if (image->unresolved)
		return FIT_LINK;
	if (fit_is_past_tables(trial, image))
		return FIT_UNKNOWN;
	/* In a linked file, the driver links the relocatable code again by itself. */
	if (image->relocatable)
		return image->kind != IMAGE_LTO && trial->input->format >= CONTAINER_SHARED
		               ? FIT_JIT
		               : FIT_LINK;
	return image->kind == IMAGE_PTX ? FIT_JIT : FIT_NATIVE;
}

/* Records the grade for each kernel of the image, unless it has a better one already. */
static void fit_offer(struct fit_trial *trial, const struct image *image, enum fit_grade grade)
{
	for (size_t i = 0; i < image->kernel_count; i++) {
		const char *name = image->kernels[i].name;
		const enum fit_grade *known = map_get(&trial->grades, name);

		if (!known && trial->relinks && image->relocatable)
			continue;
		if (!known)
			list_add(&trial->kernels, name);
		if (known && *known <= grade)
			continue;
		map_put(&trial->grades, name, &fit_grades[grade]);
		if (grade != FIT_NO)
			archs_add(&trial->used, image_arch(image));
	}
}

/* Machine code before PTX, even relocatable machine code; then the highest arch. */
static bool fit_prefers(const struct image *image, const struct image *other)
{
	if (image->kind != other->kind)
		return image->kind < other->kind;
	return arch_compare(image_arch(image), image_arch(other)) > 0;
}

/* The driver loads one image of a container. */
static void fit_try_container(struct fit_trial *trial, const struct image *images, size_t count)
{
	const struct image *chosen = NULL;
	enum fit_grade best = FIT_NO;

	for (const struct image *image = images; image != END_OF(images, count); image++) {
		enum fit_grade grade = trial->stranded ? FIT_NO : fit_grade_image(trial, image);

		if (grade != FIT_NO && (!chosen || fit_prefers(image, chosen))) {
			best = grade;
			chosen = image;
		}
	}
	if (chosen && chosen->unresolved)
		trial->unresolved = chosen->unresolved;
	bool readable = false;
	for (const struct image *image = images; image != END_OF(images, count); image++) {
		fit_offer(trial, image,
		          image == chosen || (chosen && chosen->kind > IMAGE_PTX) ? best : FIT_NO);
		readable |= image->kind <= IMAGE_PTX;
	}
	if (!readable && !trial->relinks && best > trial->nameless)
		trial->nameless = best;
	if (best < trial->best_overall)
		trial->best_overall = best;
}

static void fit_try_containers(struct fit_trial *trial, bool relocatable)
{
	const struct image *images = trial->input->images;

	for (size_t first = 0, end; first < trial->input->count; first = end) {
		end = input_container_end(trial->input, first);
		if (images[first].relocatable == relocatable)
			fit_try_container(trial, images + first, end - first);
	}
}

/* A relink needs an image from each relocatable container. */
static bool fit_can_relink(struct fit_trial *trial)
{
	const struct input *input = trial->input;

	for (size_t first = 0, end; first < input->count; first = end) {
		bool served = !input->images[first].relocatable;

		end = input_container_end(input, first);
		for (size_t i = first; i < end && !served; i++)
			served = fit_grade_image(trial, &input->images[i]) != FIT_NO;
		if (!served)
			return false;
	}
	return true;
}

static const char *fit_doubt(const struct fit_trial *trial)
{
	if (trial->driver.past_tables)
		return "the driver is newer than this kmk; update kmk, or leave out --driver";
	if (!chip_find(trial->gpu))
		return format("this kmk does not know sm_%d, or the drivers for it; update kmk",
		              trial->gpu);
	return "it holds an image of a kind that this kmk cannot read; update kmk";
}

static const char *fit_reason(const struct fit_trial *trial, enum fit_grade grade)
{
	int release = driver_release_for_cuda(trial->driver_needed);
	struct arch gpu = {.number = trial->gpu, .real = true};
	struct archs held = {0};

	if (grade < FIT_LINK)
		return NULL;
	if (grade == FIT_UNKNOWN)
		return fit_doubt(trial);
	if (fit_gpu_was_dropped(trial))
		return format("release %d, for CUDA %s, is the last driver for this GPU",
		              driver_release_for_cuda(last_cuda_for_gpu(trial->gpu)),
		              cuda_version_name(last_cuda_for_gpu(trial->gpu)));
	if (grade == FIT_LINK && trial->unresolved)
		return format(
			"its PTX calls %s, which it does not define; link it to the code that does",
			demangled(trial->unresolved));
	if (grade == FIT_LINK)
		return "relocatable code needs a device link; the driver may refuse its kernels";
	if (trial->driver_needed)
		return format("it needs a driver for CUDA %s%s, and this one is for %s",
		              cuda_version_name(trial->driver_needed),
		              release ? format(" (release %d)", release) : "",
		              cuda_version_name(trial->driver.version));
	if (grade == FIT_PARTIAL)
		return "some kernels were built only for other GPUs";
	for (size_t i = 0; i < trial->input->count; i++)
		archs_add(&held, image_arch(&trial->input->images[i]));
	for (size_t i = 0; i < held.count; i++)
		if (held.items[i].real && !held.items[i].suffix &&
		    held.items[i].number < gpu.number &&
		    held.items[i].number / 10 == gpu.number / 10)
			return format("sm_%d is not guaranteed to run on it; build for sm_%d",
			              held.items[i].number, gpu.number);
	return format("no image is for this GPU; build for sm_%d", gpu.number);
}

struct fit fit_judge(const struct input *input, int gpu, struct driver driver)
{
	struct fit_trial trial = {
		.input = input, .gpu = gpu, .driver = driver, .best_overall = FIT_NO};
	struct fit fit = {0};

	fit_try_containers(&trial, false);
	trial.relinks = input->format >= CONTAINER_SHARED && trial.kernels.count;
	trial.stranded = input->format >= CONTAINER_SHARED && !fit_can_relink(&trial);
	fit_try_containers(&trial, true);

	fit.grade = trial.nameless;
	for (size_t i = 0; i < trial.kernels.count; i++) {
		enum fit_grade grade =
			*(enum fit_grade *)map_get(&trial.grades, trial.kernels.items[i]);

		if (grade == FIT_NO)
			list_add(&fit.missing, trial.kernels.items[i]);
		fit.grade = grade > fit.grade ? grade : fit.grade;
	}
	if (fit.grade == FIT_NO && fit.missing.count < trial.kernels.count)
		fit.grade = FIT_PARTIAL;
	if (!trial.kernels.count && trial.best_overall > fit.grade)
		fit.grade = trial.best_overall;
	fit.links_later = fit.grade == FIT_LINK && !trial.unresolved &&
	                  (input->format == CONTAINER_OBJECT || input->format == CONTAINER_ARCHIVE);
	list_sort(&fit.missing);
	fit.images = archs_names(&trial.used);
	fit.reason = fit_reason(&trial, fit.grade);
	map_free(&trial.grades);
	free(trial.kernels.items);
	free(trial.used.items);
	return fit;
}

bool fit_passes(const struct fit *fit)
{
	return fit->grade < FIT_LINK || fit->links_later;
}
