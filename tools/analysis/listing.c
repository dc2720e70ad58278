#include "analysis/listing.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cuda/toolkit_find.h"
#include "image/contents.h"

/* Thousands of lines name the same few files, so each name is kept once, for good. */
static const char *listing_file(const char *name, size_t size)
{
	static struct map known;
	char *file = copy_span(name, size), *kept = map_get(&known, file);

	if (!kept)
		map_put(&known, file, file);
	else
		free(file);
	return kept ? kept : file;
}

/* Adds the text at the line's place, with each run of blanks as one space. */
static void listing_add(struct listing *listing, struct listing_line line, const char *text,
                        size_t size)
{
	char *to = line.text = allocate(size + 1);

	for (const char *from = text; from < text + size; from++)
		if (!isspace((unsigned char)*from))
			*to++ = *from;
		else if (to > line.text && to[-1] != ' ')
			*to++ = ' ';
	while (to > line.text && strchr(" ;", to[-1]))
		*--to = '\0';
	if (!*line.text) {
		free(line.text);
		return;
	}
	listing->lines = grow(listing->lines, listing->count, sizeof(line));
	listing->lines[listing->count++] = line;
}

bool listing_is_label(const struct listing_line *line)
{
	return ends_with(line->text, ":");
}

char *listing_opcode(const struct listing_line *line)
{
	const char *word = line->text + strspn(line->text, "{ ");

	if (*word == '@')
		word += strcspn(word, " ");
	word += strspn(word, " ");
	return copy_span(word, strcspn(word, ". ;"));
}

/* nvdisasm also labels the places that the cubin's tables point to, which mean nothing here. */
static void listing_tidy(struct listing *listing)
{
	struct list labels = {0};
	struct map named = {0};
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++) {
		const char *at = listing->lines[i].text;

		while (!listing_is_label(&listing->lines[i]) && (at = strstr(at, ".L_"))) {
			size_t size = strcspn(at, " ),\"");

			list_add(&labels, format("%.*s:", (int)size, at));
			map_mark(&named, labels.items[labels.count - 1]);
			at += size;
		}
	}
	for (size_t i = 0; i < listing->count; i++)
		if (starts_with(listing->lines[i].text, ".L_") &&
		    !map_get(&named, listing->lines[i].text))
			free(listing->lines[i].text);
		else
			listing->lines[kept++] = listing->lines[i];
	while (kept && (equal(listing->lines[kept - 1].text, "NOP") ||
	                listing_is_label(&listing->lines[kept - 1])))
		free(listing->lines[--kept].text);
	listing->count = kept;
	for (size_t i = 0; i < labels.count; i++)
		free((char *)labels.items[i]);
	free(labels.items);
	map_free(&named);
}

/* `place` carries the source line from one line of the output to the next. */
static void listing_read_sass_line(struct listing *listing, const char *line,
                                   struct listing_line *place)
{
	const char *text = line + strspn(line, BLANKS), *file = after_prefix(text, "//## File \"");
	const char *file_end = file ? strstr(file, "\", line ") : NULL;
	char *end;

	if (file_end) {
		place->file = listing_file(file, (size_t)(file_end - file));
		place->number = strtol(file_end + strlen("\", line "), NULL, 10);
	} else if (starts_with(text, "/*")) {
		place->address = strtol(text + 2, &end, 16);
		if (starts_with(end, "*/"))
			listing_add(listing, *place, end + 2, strlen(end + 2));
	} else if (text == line && (*text == '$' || starts_with(text, ".L_")) &&
	           ends_with(text, ":")) {
		listing_add(listing, (struct listing_line){.address = UNKNOWN}, text, strlen(text));
	}
}

void listings_read_sass(char *output, struct listing *listings, size_t count)
{
	struct listing_line place = {0};
	struct listing *listing = NULL;
	struct map by_symbol = {0};

	for (size_t i = 0; i < count; i++)
		map_put(&by_symbol, listings[i].symbol, &listings[i]);
	for (char *line; (line = next_line(&output));) {
		char *section = (char *)after_prefix(line + strspn(line, BLANKS), ".section");

		if (section && isblank((unsigned char)*section)) {
			section[strcspn(section, ",")] = '\0';
			const char *symbol =
				after_prefix(section + strspn(section, BLANKS), ".text.");

			listing = symbol ? map_get(&by_symbol, symbol) : NULL;
			place = (struct listing_line){0};
		} else if (listing) {
			listing_read_sass_line(listing, line, &place);
		}
	}
	for (size_t i = 0; i < count; i++)
		listing_tidy(&listings[i]);
	map_free(&by_symbol);
}

/* From each number to its name, out of the lines `.file 1 "k.cu"`. The keys point into `text`. */
static struct map listing_ptx_files(char *text)
{
	struct map files = {0};

	for (char *line; (line = next_line(&text));) {
		char *number = (char *)after_prefix(line + strspn(line, BLANKS), ".file");
		char *name = number ? strchr(number, '"') : NULL;

		if (!name)
			continue;
		const char *file = listing_file(name + 1, strcspn(name + 1, "\""));
		number += strspn(number, BLANKS);
		number[strspn(number, "0123456789")] = '\0';
		map_put(&files, number, (char *)file);
	}
	return files;
}

/* Takes one statement off the text, and returns what follows it. A call runs over several lines. */
static char *listing_read_statement(struct listing *listing, char *text, const struct map *files,
                                    struct listing_line *place)
{
	size_t word = strcspn(text, BLANKS ";");

	if (word == strlen(".loc") && starts_with(text, ".loc")) {
		char *number = text + word + strspn(text + word, " \t"),
		     *end = number + strspn(number, "0123456789");
		char *file = copy_span(number, (size_t)(end - number));

		place->file = map_get(files, file);
		place->number = strtol(end, NULL, 10);
		free(file);
		return end + strcspn(end, "\n");
	}
	if (word && text[word - 1] == ':') {
		listing_add(listing, (struct listing_line){.address = UNKNOWN}, text, word);
		return text + word;
	}
	size_t size = strcspn(text, ";");
	if (*text != '.')
		listing_add(listing, *place, text, size);
	return text + size;
}

static void listing_blank_comments(char *text)
{
	while ((text = strchr(text, '/'))) {
		char *end = text[1] == '/'   ? text + strcspn(text, "\n")
		            : text[1] == '*' ? strstr(text + 2, "*/")
		                             : text;

		end = !end ? text + strlen(text) : text[1] == '*' ? end + 2 : end;
		memset(text, ' ', (size_t)(end - text));
		text = end > text ? end : text + 1;
	}
}

void listings_read_ptx(struct span text, const struct image *image, struct listing *listings)
{
	char *whole = copy_span((const char *)text.data, text.size);
	struct map files = listing_ptx_files(whole);

	for (size_t i = 0; i < image->kernel_count; i++) {
		struct listing_line place = {.address = UNKNOWN};
		char *entry = copy_span((const char *)text.data + image->kernels[i].place,
		                        image->kernels[i].footprint);

		listing_blank_comments(entry);
		for (char *at = entry + strcspn(entry, "{"); *(at += strspn(at, BLANKS "{};"));)
			at = listing_read_statement(&listings[i], at, &files, &place);
		free(entry);
	}
	map_free(&files);
	free(whole);
}

void listings_keep(struct listing *listing, void *listings)
{
	struct listings *kept = listings;

	kept->items = grow(kept->items, kept->count, sizeof(*kept->items));
	kept->items[kept->count++] = *listing;
}

void listing_free(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->lines[i].text);
	free(listing->lines);
	listing->lines = NULL;
	listing->count = 0;
}

/* With more functions than this, nvdisasm lists them all, and the command stays short. */
enum { DISASSEMBLY_MOST_NAMED = 2000 };
/* nvdisasm takes nearly half a second to start, so several run at once. */
enum { DISASSEMBLY_AT_ONCE = 8 };

/* One image on its way to listings. */
struct disassembly {
	const struct image *image;
	struct listing *listings; /* one for each function */
	const char *problem;
	pid_t child; /* nvdisasm, or 0 */
	int output;
};

/* A version manager's python3 is a script that is far from its packages, so it has to be asked. */
static const char *disassembler_ask_python(void)
{
	struct list argv = {0};
	struct outcome outcome;

	list_add_all(&argv, "python3", "-c",
	             "import sysconfig; print(sysconfig.get_path('purelib'))", NULL);
	return process_run(&argv, NULL, &outcome)
	               ? path_join(trimmed(outcome.output.data), "nvidia")
	               : NULL;
}

static const char *disassembler_in_wheel(const char *folder)
{
	struct list found = {0};

	if (folder)
		glob_expand(path_join(folder, "cu[0-9]*/bin/nvdisasm"), NULL, &found, NULL);
	return found.count ? found.items[found.count - 1] : NULL;
}

const char *disassembler_find(const struct variables *variables, const char *nvcc)
{
	const char *named = variable_value(variables, "NVDISASM"), *found = NULL;

	if (named && !(found = find_program(named, variable_value(variables, "PATH"))))
		die("NVDISASM is '%s', which is not a program; correct it, or unset it", named);
	if (!found && nvcc)
		found = find_program("nvdisasm", concat(path_folder(nvcc), ":",
		                                        path_folder(path_real(nvcc)), NULL));
	if (!found)
		found = find_program("nvdisasm", variable_value(variables, "PATH"));

	struct list wheels = found ? (struct list){0} : wheel_folders(variables);
	for (size_t i = 0; i < wheels.count && !found; i++)
		found = disassembler_in_wheel(wheels.items[i]);
	if (!found && !(found = disassembler_in_wheel(disassembler_ask_python())))
		die("machine code is shown by NVIDIA's nvdisasm, which is not beside nvcc or on "
		    "PATH; run 'pip install nvidia-cuda-nvdisasm' or 'conda install -c conda-forge "
		    "cuda-nvdisasm', or set NVDISASM");
	return found;
}

static const char *disassembly_failure(const char *nvdisasm, const struct image *image,
                                       struct buffer *output)
{
	char *said = buffer_text(output), *fatal = strstr(said, "nvdisasm fatal");

	said = fatal ? fatal : said;
	said[strcspn(said, "\n")] = '\0';
	return format("%s cannot read its %s code (%s); set NVDISASM to one from %s", nvdisasm,
	              image_arch_name(image), trimmed(said),
	              image->sm < 75 ? "CUDA 12" : "the toolkit that built it, or a newer one");
}

/* nvdisasm takes only a bare cubin. Files in memory leave nothing behind after a Ctrl-C. */
static void disassembly_spawn(const char *nvdisasm, struct span cubin, struct disassembly *work)
{
	size_t count = image_function_count(work->image);
	int fd = memfd_create("cubin", MFD_CLOEXEC);
	posix_spawn_file_actions_t streams;
	struct buffer symbols = {0};

	work->output = memfd_create("listing", MFD_CLOEXEC);
	if (fd < 0 || work->output < 0 || !write_all(fd, cubin.data, cubin.size))
		die("cannot hand a cubin to nvdisasm: %s", strerror(errno));
	for (size_t i = 0; i < count; i++)
		buffer_printf(&symbols, "%s%zu", i ? "," : "",
		              image_function(work->image, i)->place);
	const char *argv[] = {nvdisasm,
	                      "-c",
	                      "-g",
	                      "/proc/self/fd/0",
	                      count <= DISASSEMBLY_MOST_NAMED ? "-fun" : NULL,
	                      symbols.data,
	                      NULL};

	posix_spawn_file_actions_init(&streams);
	posix_spawn_file_actions_adddup2(&streams, fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&streams, work->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&streams, work->output, STDERR_FILENO);
	int cause = posix_spawn(&work->child, nvdisasm, &streams, NULL, (char **)argv, environ);
	if (cause)
		die("cannot run %s: %s; set NVDISASM to one that runs here", nvdisasm,
		    strerror(cause));
	posix_spawn_file_actions_destroy(&streams);
	buffer_free(&symbols);
	close(fd);
}

static struct disassembly disassembly_start(const char *nvdisasm, const char *path,
                                            const struct image *image, struct scratch *scratch)
{
	size_t count = image_function_count(image);
	struct disassembly work = {.image = image,
	                           .listings = allocate(count * sizeof(*work.listings))};
	const char *member = image_member(image), *arch = image_arch_name(image);
	struct span bytes;

	if (!count || (work.problem = image_unpack(image, scratch, &bytes)))
		return work;
	path = member ? format("%s(%s)", path, member) : path;
	for (size_t i = 0; i < count; i++)
		work.listings[i] = (struct listing){
			.path = path, .arch = arch, .symbol = image_function(image, i)->name};
	if (image->kind == IMAGE_PTX)
		listings_read_ptx(bytes, image, work.listings);
	else
		disassembly_spawn(nvdisasm, bytes, &work);
	return work;
}

static void disassembly_collect(const char *nvdisasm, struct disassembly *work)
{
	struct buffer output = {0};
	int status = -1;

	while (waitpid(work->child, &status, 0) < 0 && errno == EINTR)
		;
	if (lseek(work->output, 0, SEEK_SET) != 0 || !read_all(work->output, &output) ||
	    status != 0)
		work->problem = disassembly_failure(nvdisasm, work->image, &output);
	else
		listings_read_sass(buffer_text(&output), work->listings,
		                   image_function_count(work->image));
	for (size_t i = 0; i < image_function_count(work->image) && !work->problem; i++)
		if (!work->listings[i].count && image_function(work->image, i)->instructions > 0)
			work->problem = format("%s listed no code for %s; set NVDISASM to another",
			                       nvdisasm, work->listings[i].symbol);
	close(work->output);
	buffer_free(&output);
}

bool disassemble(const char *nvdisasm, const struct input *input, listing_visitor *visit,
                 void *context)
{
	struct disassembly running[DISASSEMBLY_AT_ONCE] = {0};
	struct scratch scratch = {0};
	bool all = true;
	cpu_set_t cores;
	size_t width =
		sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;

	width = width < DISASSEMBLY_AT_ONCE ? width : DISASSEMBLY_AT_ONCE;
	for (size_t started = 0, done = 0; done < input->count; done++) {
		struct disassembly *work = &running[done % DISASSEMBLY_AT_ONCE];

		for (; started < input->count && started < done + width; started++)
			running[started % DISASSEMBLY_AT_ONCE] = disassembly_start(
				nvdisasm, input->path, &input->images[started], &scratch);
		if (work->child)
			disassembly_collect(nvdisasm, work);
		if (work->problem)
			complain("%s: %s", input->path, work->problem);
		for (size_t i = 0; !work->problem && i < image_function_count(work->image); i++)
			visit(&work->listings[i], context);
		all = all && !work->problem;
		free(work->listings);
	}
	free(scratch.data);
	return all;
}
