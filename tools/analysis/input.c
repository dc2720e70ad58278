#include "analysis/input.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "image/contents.h"

enum {
	INPUT_THREADS = 4,
	INPUT_BYTES_A_THREAD = 16 << 20,
	INPUT_SCRATCH_BYTES = 40 << 20, /* for all threads: each may hold the largest image */
	INPUT_RELEASE_STEP = 16 << 20,
};

struct input_listing {
	struct input *input;
	const unsigned char *released;
};

struct input_work {
	struct input *input;
	pthread_mutex_t lock;
	size_t next;
	size_t failed; /* the first image with a problem, so that the answer is repeatable */
	const char *problem;
};

struct span input_bytes(const struct input *input)
{
	return (struct span){input->mapping.data, input->mapping.size};
}

static void input_add_image(const struct image *image, void *context)
{
	struct input_listing *listing = context;
	struct input *input = listing->input;

	input->images = grow(input->images, input->count, sizeof(*image));
	input->images[input->count++] = *image;
	if (image->stored.data - listing->released > INPUT_RELEASE_STEP) {
		mapping_release(&input->mapping, listing->released,
		                (size_t)(image->stored.data - listing->released));
		listing->released = image->stored.data;
	}
}

size_t input_container_end(const struct input *input, size_t index)
{
	size_t container = input->images[index].container;

	while (index < input->count && input->images[index].container == container)
		index++;
	return index;
}

void input_drop_runtime(struct input *input)
{
	struct archs linked = {0};
	size_t kept = 0;

	if (input->format < CONTAINER_SHARED)
		return;
	for (size_t i = 0; i < input->count; i++)
		if (!input->images[i].relocatable)
			archs_add(&linked, image_arch(&input->images[i]));
	for (size_t first = 0, end; first < input->count; first = end) {
		bool foreign = false;

		end = input_container_end(input, first);
		for (const struct image *image = input->images + first; image < input->images + end;
		     image++)
			foreign |= image->kind == IMAGE_CUBIN &&
			           !archs_find(&linked, image_arch(image));
		for (size_t i = first; i < end && !foreign; i++)
			input->images[kept++] = input->images[i];
	}
	input->count = kept;
	free(linked.items);
}

void input_keep_kind(struct input *input, enum image_kind kind)
{
	size_t kept = 0;

	for (size_t i = 0; i < input->count; i++)
		if (input->images[i].kind == kind)
			input->images[kept++] = input->images[i];
	input->count = kept;
}

const char *input_open(const char *path, enum container_scope scope, struct input *input)
{
	*input = (struct input){.path = path};
	return mapping_open(path, &input->mapping) ? input_list(input, scope) : strerror(errno);
}

const char *input_list(struct input *input, enum container_scope scope)
{
	struct input_listing listing = {input, input->mapping.data};
	const char *problem = container_identify(input_bytes(input), &input->format);
	if (!problem)
		problem = container_images(input_bytes(input), scope, input_add_image, &listing);
	/* A device link for PTX alone makes nothing, and leaves the work to the driver. */
	if (!problem && !input->count && scope == SCOPE_FINAL) {
		problem = container_images(input_bytes(input), SCOPE_LOADABLE, input_add_image,
		                           &listing);
		input_drop_runtime(input);
	}
	return problem;
}

static void *input_work(void *context)
{
	struct input_work *work = context;
	struct scratch scratch = {0};

	pthread_mutex_lock(&work->lock);
	while (work->next < work->input->count && !work->problem) {
		size_t index = work->next++;
		struct image *image = &work->input->images[index];

		pthread_mutex_unlock(&work->lock);
		const char *problem = image_read(image, &scratch);
		mapping_release(&work->input->mapping, image->stored.data, image->stored.size);
		pthread_mutex_lock(&work->lock);
		if (problem && (!work->problem || index < work->failed)) {
			work->problem = problem;
			work->failed = index;
		}
	}
	pthread_mutex_unlock(&work->lock);
	free(scratch.data);
	return NULL;
}

static size_t input_thread_count(const struct input *input)
{
	uint64_t size = 0, largest = 1;
	cpu_set_t cores;

	for (size_t i = 0; i < input->count; i++) {
		size += input->images[i].size;
		largest =
			input->images[i].pack_size > largest ? input->images[i].pack_size : largest;
	}
	size_t count = size / INPUT_BYTES_A_THREAD;
	count = count < INPUT_SCRATCH_BYTES / largest ? count : INPUT_SCRATCH_BYTES / largest;
	if (count < 2 || sched_getaffinity(0, sizeof(cores), &cores) != 0)
		return 1;
	count = count < INPUT_THREADS ? count : INPUT_THREADS;
	return count < (size_t)CPU_COUNT(&cores) ? count : (size_t)CPU_COUNT(&cores);
}

const char *input_read(struct input *input)
{
	struct input_work work = {.input = input, .lock = PTHREAD_MUTEX_INITIALIZER};
	size_t wanted = input_thread_count(input), helpers = 0;
	pthread_t threads[INPUT_THREADS];

	while (helpers + 1 < wanted &&
	       pthread_create(&threads[helpers], NULL, input_work, &work) == 0)
		helpers++;
	input_work(&work);
	while (helpers)
		pthread_join(threads[--helpers], NULL);
	return work.problem;
}

const char *input_load(const char *path, struct input *input)
{
	const char *problem = input_open(path, SCOPE_FINAL, input);

	return problem ? problem : input_read(input);
}

const char *input_load_hashed(const char *path, struct input *input)
{
	const char *problem = input_open(path, SCOPE_FINAL, input);

	for (size_t i = 0; i < input->count; i++)
		input->images[i].hashes_code = true;
	return problem ? problem : input_read(input);
}

void input_close(struct input *input)
{
	for (size_t i = 0; i < input->count; i++)
		image_free(&input->images[i]);
	free(input->images);
	mapping_close(&input->mapping);
	*input = (struct input){0};
}

const char *input_format_name(enum container_format format)
{
	static const char *const names[] = {"cubin",   "ptx",    "fatbin",    "object",
	                                    "archive", "shared", "executable"};

	return names[format];
}

const char *image_kind_name(enum image_kind kind)
{
	static const char *const names[] = {"cubin", "ptx", "lto", "other"};

	return names[kind];
}

const char *image_codec_name(enum image_codec codec)
{
	static const char *const names[] = {NULL, "lz4", "zstd"};

	return names[codec];
}

char *image_member(const struct image *image)
{
	return image->member.size ? copy_span((const char *)image->member.data, image->member.size)
	                          : NULL;
}

struct arch image_arch(const struct image *image)
{
	return (struct arch){image->sm, image->suffix, image->kind == IMAGE_CUBIN,
	                     image->kind == IMAGE_PTX};
}

char *image_arch_name(const struct image *image)
{
	static const char *const prefixes[] = {"sm_", "compute_", "lto_", "sm_"};

	return arch_name(prefixes[image->kind], image_arch(image));
}

char *kernel_layout(const struct kernel *kernel)
{
	struct buffer text = {0};

	for (size_t i = 0; i < kernel->param_count; i++) {
		struct param param = kernel->params[i];

		if (param.offset == UNKNOWN)
			buffer_printf(&text, "%s?:%d", i ? " " : "", param.size);
		else
			buffer_printf(&text, "%s%d:%d", i ? " " : "", param.offset, param.size);
	}
	return text.data ? text.data : copy_text("none");
}

long constant_size(const uint32_t *banks)
{
	long size = 0;

	for (size_t bank = 0; bank < CONSTANT_BANKS; bank++)
		size += banks[bank];
	return size;
}

struct occupancy kernel_occupancy(const struct image *image, const struct kernel *kernel,
                                  int threads, long dynamic_shared)
{
	const struct chip *chip = chip_find(image->sm);
	/* Unsigned, since a damaged file may hold any three numbers. */
	unsigned required = (unsigned)kernel->block[0] * (unsigned)kernel->block[1] *
	                    (unsigned)kernel->block[2];
	int bound = required && required <= 1024 ? (int)required : kernel->max_threads;

	if (!chip || image->kind != IMAGE_CUBIN || image->relocatable)
		return (struct occupancy){0};
	if (!threads)
		threads = !bound ? 256 : bound < 1024 ? bound : 1024;

	return chip_occupancy(
		chip, (struct demand){kernel->registers, kernel->shared + dynamic_shared,
	                              kernel->barriers, kernel->virtual_resources, threads});
}
