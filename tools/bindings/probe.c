#include "bindings/probe.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/input.h"
#include "analysis/kernel_name.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/version.h"
#include "base/words.h"
#include "image/ptx.h"
#include "state/stale.h"
#include "steps/preprocessed.h"
#include "steps/stored_output.h"

/* Options of cicc whose value is a file of the real compile, or names one. */
#define CICC_FILE_OPTIONS                                                                          \
	"-o --module_id_file_name --gen_c_file_name --stub_file_name --gen_device_file_name "      \
	"--include_file_name"
/* Beginnings of those that a probe sets itself, or that cannot stand beside its own. */
#define CICC_OWN_OPTIONS "--gen_module_id_file --debug_mode -O -opt= -generate-line-info"

enum probe_copy { COPY_SLICE, COPY_HOLLOW, COPY_WHOLE, COPY_COUNT };

/* One arch's way from the source to PTX. */
struct device_pass {
	struct arch arch;
	const char *preprocessor; /* a line for the shell */
	const char *input;        /* which that writes */
	struct list cicc;         /* without its files and its arch */
	struct buffer text, slice;
};

/* One image's compile, as nvcc's dry run shows it. */
struct device_passes {
	struct device_pass *items;
	size_t count;
	struct list environment;
	bool preprocessed; /* the texts have been read */
};

/* What cicc made of one copy. */
struct debug_build {
	struct image image;    /* its kernels, with the sizes and alignments of their parameters */
	struct kernel_set set; /* the same kernels, with their types */
	struct map by_symbol;  /* to those of the set, without the hashes in private names */
	const char *problem;
};

struct typing {
	struct work *work;
	struct kernel_set *set;
	struct map indexes; /* of the set's kernels, plus 1, by symbol without hashes */
	struct map answers; /* by their keys in the store */
	enum result result;
};

static void passes_add(struct device_passes *passes, const struct list *argv,
                       const struct list *lines)
{
	struct device_pass pass = {0};

	for (size_t i = 0; i < argv->count; i++) {
		const char *word = argv->items[i],
			   *next = i + 1 < argv->count ? argv->items[i + 1] : "";

		if (equal(word, "-arch") ? arch_parse(next, &pass.arch)
		                         : one_of(word, CICC_FILE_OPTIONS))
			i++;
		else if (ends_with(word, ".ii"))
			pass.input = word;
		else if (!starts_with_any(word, CICC_OWN_OPTIONS) && !equal(word, "-g"))
			list_add(&pass.cicc, word);
	}
	for (size_t i = 0; pass.input && i < lines->count; i++) {
		struct list words = {0};

		if (words_split(lines->items[i], &words) && list_has(&words, "-E") &&
		    list_has(&words, pass.input))
			pass.preprocessor = lines->items[i];
	}
	if (!pass.preprocessor)
		return;
	passes->items = grow(passes->items, passes->count, sizeof(pass));
	passes->items[passes->count++] = pass;
}

/* Unlike steps_parse it takes any flags, since nothing of this reaches an image. */
static struct device_passes passes_of(const char *dry_run)
{
	struct device_passes passes = {0};
	struct list lines = {0};
	const char *folder = "";
	char *rest = copy_text(dry_run);

	for (const char *line; (line = next_line(&rest));) {
		const char *body = after_prefix(line, "#$ ");
		struct list argv = {0};

		if (body && body[strcspn(body, "= \"'")] == '=') {
			list_add(&passes.environment, body);
			folder = starts_with(body, "CICC_PATH=") ? strchr(body, '=') + 1 : folder;
		} else if (body && words_split(body, &argv) && argv.count &&
		           equal(path_base(argv.items[0]), "cicc")) {
			argv.items[0] = replaced(argv.items[0], "$CICC_PATH", folder);
			passes_add(&passes, &argv, &lines);
		} else if (body) {
			list_add(&lines, body);
		}
	}
	return passes;
}

uint64_t probe_source_key(const struct record *record)
{
	uint64_t key = hash_bytes(0, record->keys, BY_MEMBERS * sizeof(*record->keys));

	for (size_t i = 0; i < record->inputs.count; i++)
		key = hash_number(hash_text(key, record->inputs.items[i].path),
		                  record->inputs.items[i].stamp.content);
	return hash_text(key, record->system ? record->system : "");
}

/* The dry run names the folders, and the toolkit by its path. */
static struct digest slices_key(const struct job *job, const struct record *record)
{
	struct digest key = digest_text(folders_digest(job), "slices " KMK_VERSION);

	return digest_number(digest_text(key, job->toolkit->bin), probe_source_key(record));
}

/* The entry is the dry run and then each pass's slice, with a NUL after each. */
void probe_keep_slices(const struct work *work, const char *dry_run)
{
	struct device_passes passes = passes_of(dry_run);
	struct store store = job_store(work->job);
	struct buffer all = {0};

	buffer_add_bytes(&all, dry_run, strlen(dry_run) + 1);
	for (size_t i = 0; i < passes.count; i++) {
		struct buffer text = {0};

		if (!file_read(passes.items[i].input, &text))
			return;

		struct buffer slice = text_slice(&text);
		if (strlen(slice.data) != slice.size)
			return;
		buffer_add_bytes(&all, slice.data, slice.size + 1);
		buffer_free(&text);
	}

	struct digest content = store_keep(&store, &all);
	store_put(&store, slices_key(work->job, &work->record), &content, sizeof(content));
}

static struct device_passes passes_from_store(struct job *image)
{
	struct store store = job_store(image);
	struct buffer all = {0};
	struct digest content;

	if (!store_find(&store, slices_key(image, job_record(image)), &content, sizeof(content)) ||
	    !store_fetch(&store, content, &all) || !all.size)
		return (struct device_passes){0};

	struct device_passes passes = passes_of(all.data);
	const char *at = all.data;
	for (size_t i = 0; i < passes.count && (at += strlen(at) + 1) < all.data + all.size; i++)
		buffer_add(&passes.items[i].slice, at);
	return passes;
}

/* Runs a tool for its answer. NULL if it passed, else its first error. */
static const char *typing_run(struct typing *typing, const struct list *argv,
                              const struct list *environment, struct outcome *outcome)
{
	struct work *work = typing->work;
	struct list all = {0};

	list_extend(&all, &work->environment);
	list_extend(&all, environment);
	if (work->job->config->verbose > 1)
		progress_say("  %s", words_join(argv));
	*outcome = (struct outcome){0};
	if (!process_interrupted() && process_run(argv, &all, outcome)) {
		work->record.peak =
			outcome->peak > work->record.peak ? outcome->peak : work->record.peak;
		return NULL;
	}
	if (process_interrupted() || work_failed(work, argv->items[0], outcome) == RESULT_BROKEN)
		typing->result = RESULT_BROKEN;

	const char *error = first_error(buffer_text(&outcome->output));
	return error ? error : format("%s failed", path_base(argv->items[0]));
}

/* A source that no longer preprocesses has changed since its compile, which is no answer. */
static void passes_preprocess(struct typing *typing, const struct job *image,
                              struct device_passes *passes)
{
	struct command command = image->rule->command(image);
	struct list argv = command_words(
		&command, WORDS_ALL & ~(WORD_PLUMBING | WORD_LAUNCHER | WORD_TRIED | WORD_OUTPUT));
	struct work *work = typing->work;
	struct outcome outcome;

	list_add_all(&argv, "-o", work_file(work, "image"), "--dryrun", "--keep", "--keep-dir",
	             work->folder, NULL);

	const char *error = typing_run(typing, &argv, &(struct list){0}, &outcome);
	*passes = passes_of(buffer_text(&outcome.output));
	passes->preprocessed = true;
	for (size_t i = 0; !error && i < passes->count; i++) {
		struct device_pass *pass = &passes->items[i];

		error = typing_run(
			typing,
			&(struct list){(const char *[]){"/bin/sh", "-c", pass->preprocessor}, 3},
			&passes->environment, &outcome);
		if (!error && (!file_read(pass->input, &pass->text) || !pass->text.size))
			error = "the preprocessor wrote nothing";
	}
	if (error && typing->result == RESULT_MADE) {
		work->advice = format("%s; run make again", error);
		typing->result = RESULT_BROKEN;
	}
}

static void debug_build_read(struct debug_build *answer, struct buffer *ptx)
{
	struct span bytes = {(const unsigned char *)buffer_text(ptx), ptx->size};
	const char *problem = ptx_read(bytes, &answer->image);

	for (size_t i = 0; i < answer->image.kernel_count; i++)
		kernel_set_add(&answer->set,
		               (struct signature){.symbol = answer->image.kernels[i].name});
	for (size_t i = 0; i < answer->set.count; i++)
		map_put(&answer->by_symbol, kernel_unhashed_symbol(answer->set.kernels[i].symbol),
		        &answer->set.kernels[i]);
	problem = problem ? problem : dwarf_kernels(ptx->data, &answer->set);
	if (problem)
		answer->problem = format("cicc's debug information cannot be read: %s", problem);
}

/* Fills in the PTX, or else the error. A type that is only pointed to would be left incomplete. */
static void typing_compile(struct typing *typing, const struct device_passes *passes,
                           const struct device_pass *pass, const struct buffer *text,
                           struct buffer *ptx, struct buffer *error)
{
	struct work *work = typing->work;
	const char *input = work_file(work, "probe.ii"), *output = work_file(work, "probe.ptx");
	struct list argv = {0};
	struct outcome outcome;

	if (!file_write(input, text->data, text->size)) {
		typing->result = work_cannot_write(work, input);
		return;
	}
	list_extend(&argv, &pass->cicc);
	list_add_all(&argv, "-arch", arch_name("compute_", pass->arch), "--gen_module_id_file",
	             "--module_id_file_name", work_file(work, "probe.id"), input, "-o", output,
	             "--debug_mode", "-g", "-O0", "-w", "--no_remove_unneeded_entities", NULL);

	const char *problem = typing_run(typing, &argv, &passes->environment, &outcome);
	if (problem || !file_read(output, ptx) || !ptx->size)
		buffer_add(error, problem ? problem : "cicc wrote nothing");
}

/* cicc lays a text out alike for every arch, so archs with the same text share one answer. */
static struct debug_build *typing_ask(struct typing *typing, const struct device_passes *passes,
                                      struct device_pass *pass, enum probe_copy copy)
{
	if (copy == COPY_SLICE && !pass->slice.size)
		pass->slice = text_slice(&pass->text);

	struct buffer text =
		text_for_probe(copy == COPY_SLICE ? &pass->slice : &pass->text, copy == COPY_WHOLE);
	struct digest key = digest_list(toolchain_digest(typing->work), &pass->cicc);
	key = digest_text(key, text_reads_arch(&text) ? arch_name("probe ", pass->arch) : "probe");
	key = digest_join(key, text_tokens(&text));

	struct debug_build *answer = map_get(&typing->answers, digest_name(key));
	struct store store = job_store(typing->work->job);
	struct buffer ptx = {0}, error = {0};
	struct digest kept[2];

	if (!answer &&
	    !(store_find(&store, key, kept, sizeof(kept)) && store_fetch(&store, kept[0], &ptx) &&
	      store_fetch(&store, kept[1], &error))) {
		buffer_free(&ptx);
		typing_compile(typing, passes, pass, &text, &ptx, &error);
		kept[0] = store_keep(&store, &ptx);
		kept[1] = store_keep(&store, &error);
		if (typing->result == RESULT_MADE)
			store_put(&store, key, kept, sizeof(kept));
	}
	if (!answer) {
		map_put(&typing->answers, digest_name(key), answer = allocate(sizeof(*answer)));
		if (error.size)
			answer->problem = format("its debug build fails: %s", error.data);
		else
			debug_build_read(answer, &ptx);
	}
	buffer_free(&ptx);
	buffer_free(&text);
	return answer;
}

/* A cubin shows an alignment only through the offsets. */
static const char *params_disagree(const struct signature *typed, const struct kernel *probed,
                                   const struct kernel *real)
{
	if (typed->params.count != real->param_count || probed->param_count != real->param_count)
		return format("the debug information has %zu parameters, and the image has %zu",
		              typed->params.count, real->param_count);
	for (size_t i = 0; i < real->param_count; i++) {
		const struct param *a = &probed->params[i], *b = &real->params[i];
		size_t size = typed->params.items[i].type->size;

		if (size != (size_t)b->size || a->size != b->size)
			return format(
				"parameter %zu has %zu bytes in the debug information, and %d "
				"in the image",
				i + 1, size, b->size);
		if ((b->align && a->align != b->align) ||
		    (a->offset != UNKNOWN && b->offset != UNKNOWN && a->offset != b->offset))
			return format("parameter %zu has another alignment in the debug build",
			              i + 1);
	}
	return NULL;
}

/* Fills in the parameters, or the problem. */
static void debug_build_apply(const struct debug_build *answer, const struct kernel *real,
                              struct signature *kernel)
{
	const struct signature *typed =
		map_get(&answer->by_symbol, kernel_unhashed_symbol(real->name));

	if (answer->problem || !typed) {
		kernel->problem = answer->problem ? answer->problem : "its debug build lacks it";
		return;
	}

	const struct kernel *probed = &answer->image.kernels[typed - answer->set.kernels];
	kernel->problem = params_disagree(typed, probed, real);
	for (size_t i = 0; !kernel->problem && i < typed->params.count; i++) {
		struct type *type = typed->params.items[i].type;

		if ((type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) &&
		    type->size % (size_t)probed->params[i].align == 0)
			type->align = (size_t)probed->params[i].align;
	}
	if (!kernel->problem)
		kernel->params = typed->params;
}

static struct device_pass *pass_for(const struct device_passes *passes, const struct image *image)
{
	for (size_t i = 0; i < passes->count; i++)
		if (arch_compare(passes->items[i].arch, image_arch(image)) == 0)
			return &passes->items[i];
	/* A flag of the user's may have one arch assembled from another's PTX. */
	for (size_t i = passes->count; i--;)
		if (passes->items[i].arch.number <= image->sm)
			return &passes->items[i];
	return NULL;
}

/* Takes in what one image says of a kernel. All that have it must say the same. */
static void typing_merge(struct typing *typing, struct signature kernel)
{
	struct kernel_set *set = typing->set;
	const char *stable = kernel_unhashed_symbol(kernel.symbol);
	size_t *index = map_get(&typing->indexes, stable);

	if (!index) {
		map_put(&typing->indexes, stable, index = allocate(sizeof(*index)));
		*index = set->count;
		kernel.name = kernel_short_name(kernel.symbol);
		kernel_set_add(set, kernel);
		return;
	}

	struct signature *known = &set->kernels[*index];
	if (!kernel.problem && !equal(known->symbol, kernel.symbol))
		kernel.problem = "its private name differs between archs; take it out of its "
				 "anonymous namespace";
	if (!kernel.problem &&
	    !digest_equal(members_digest(&known->params), members_digest(&kernel.params)))
		kernel.problem = format("its parameters differ between sm_%d and sm_%d; take the "
		                        "#if __CUDA_ARCH__ out of them and their types",
		                        known->min_arch, kernel.min_arch);
	if (!known->problem && kernel.problem) {
		known->problem = kernel.problem;
		known->params = (struct members){0};
	}
	known->min_arch = kernel.min_arch < known->min_arch ? kernel.min_arch : known->min_arch;
}

static void typing_image(struct typing *typing, struct job *job, struct device_passes *passes,
                         const struct image *image)
{
	struct signature *kernels = allocate((image->kernel_count + 1) * sizeof(*kernels));
	bool from_ptx = job->unit->language == LANGUAGE_PTX;
	size_t left = image->kernel_count;

	for (size_t i = 0; i < image->kernel_count; i++)
		kernels[i] = (struct signature){
			.symbol = copy_text(image->kernels[i].name),
			.min_arch = image->sm,
			.problem = from_ptx ? "its source is PTX, which has no types"
		                            : "nvcc's dry run has no step of cicc for it"};
	for (enum probe_copy copy = 0; !from_ptx && left && copy < COPY_COUNT; copy++) {
		if (!passes->preprocessed && (copy != COPY_SLICE || !passes->count))
			passes_preprocess(typing, job, passes);

		struct device_pass *pass = pass_for(passes, image);
		if (!pass || typing->result != RESULT_MADE)
			break;

		const struct debug_build *answer = typing_ask(typing, passes, pass, copy);
		for (size_t i = 0; i < image->kernel_count; i++) {
			if (!kernels[i].problem)
				continue;
			debug_build_apply(answer, &image->kernels[i], &kernels[i]);
			left -= !kernels[i].problem;
		}
	}
	for (size_t i = 0; i < image->kernel_count; i++)
		typing_merge(typing, kernels[i]);
	free(kernels);
}

static bool image_inputs_changed(struct job *image)
{
	struct stamped *inputs = &job_record(image)->inputs;
	bool renewed = false;

	for (size_t i = 0; i < inputs->count; i++)
		stat_again(inputs->items[i].path);
	return stamped_changed(inputs, &renewed);
}

enum result probe_images(struct work *work, struct kernel_set *set)
{
	struct typing typing = {work, set, .result = RESULT_MADE};
	const struct jobs *parts = &work->job->parts;

	for (size_t i = 0; i < parts->count && typing.result == RESULT_MADE; i++) {
		struct job *job = parts->items[i];
		struct input input;

		if (job_record(job)->status != STATUS_BUILT)
			continue;

		struct device_passes passes = passes_from_store(job);
		const char *problem = input_load(job->path, &input);
		if (problem) {
			work->advice = format("cannot read %s: %s", job->path, problem);
			return RESULT_BROKEN;
		}
		for (size_t j = 0; j < input.count; j++)
			typing_image(&typing, job, &passes, &input.images[j]);
		input_close(&input);
		/* Types from a text that was edited after the compile must not pass for the
		 * image's. */
		if (passes.preprocessed && image_inputs_changed(job))
			work->record.keys[BY_COMMAND]++;
		for (size_t j = 0; j < passes.count; j++)
			buffer_free(&passes.items[j].text);
	}
	return typing.result;
}
