/*
 * The task that turns PTX into a cubin. On idle cores ptxas gets --split-compile. Unlike cicc's
 * option of that name it leaves the code as it is, but the cubin has a note of ptxas's options. So
 * the option is cut out of that note, and what follows is laid out as ptxas would have done.
 */
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "image/elf.h"
#include "run/machine.h"
#include "steps/stages.h"

/* The releases whose cubins were compared, and the PTX that takes long enough to gain. */
enum { OLDEST_THREADED = 12080, NEWEST_THREADED = 13050, THREADED_PTX_BYTES = 128 << 10 };
enum { MOST_THREADS = 16 };

struct cubin_entry {
	struct digest cubin, log;
};

struct ptxas {
	struct stage *stage;
	int threads;
	bool runs_plain; /* since the note of a run with threads could not be put right */
};

/* Where a section lay in the file, and where it goes. */
struct move {
	uint64_t from, to, size;
};

struct relayout {
	struct elf elf;
	struct move *moves; /* by section */
	size_t note;
	uint64_t note_size;        /* without the option */
	uint64_t old_end, new_end; /* of the last section */
};

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
	return alignment > 1 ? (offset + alignment - 1) / alignment * alignment : offset;
}

/* Moves an offset with the sections that start there, or end there. False unless those agree. */
static bool move_offset(const struct relayout *layout, size_t sections, bool is_end,
                        uint64_t *offset)
{
	uint64_t old = *offset;
	bool found = false;

	for (size_t i = 1; i < sections; i++) {
		const struct move *move = &layout->moves[i];
		uint64_t moved = move->to + (is_end ? move->size : 0);

		if (move->from + (is_end ? move->size : 0) != old || (!move->size && found))
			continue;
		if (found && moved != *offset)
			return false;
		found = true;
		*offset = moved;
	}
	return found;
}

/*
 * ptxas puts each section at the next offset that its alignment allows. Some sections for 10.x and
 * later share the bytes of an earlier one. False for a file that is laid out in any other way.
 */
static bool plan_moves(struct relayout *layout)
{
	for (size_t i = 1; i < layout->elf.section_count; i++) {
		Elf64_Shdr header = elf_section(&layout->elf, i).header;
		struct move *move = &layout->moves[i];

		*move = (struct move){header.sh_offset, header.sh_offset,
		                      header.sh_type == SHT_NOBITS ? 0 : header.sh_size};
		if (move->from > layout->elf.file.size ||
		    move->size > layout->elf.file.size - move->from)
			return false;
		if (i > layout->note && move->from < layout->old_end) {
			if (!move_offset(layout, i, false, &move->to))
				return false;
			continue;
		}
		if (i > layout->note && move->from != aligned(layout->old_end, header.sh_addralign))
			return false;
		if (i > layout->note)
			move->to = aligned(layout->new_end, header.sh_addralign);
		layout->old_end = move->from + move->size;
		if (i == layout->note)
			move->size = layout->note_size;
		layout->new_end = move->to + move->size;
	}
	/* The two tables follow. Only some releases align them, to 8 bytes. */
	return layout->new_end <= layout->old_end && (layout->old_end - layout->new_end) % 8 == 0 &&
	       layout->old_end <= layout->elf.header.e_shoff &&
	       (!layout->elf.header.e_phnum || layout->old_end <= layout->elf.header.e_phoff);
}

static bool move_segment(const struct relayout *layout, Elf64_Phdr *segment)
{
	uint64_t end = segment->p_offset + segment->p_filesz, size = segment->p_filesz;
	size_t count = layout->elf.section_count;

	if (segment->p_offset == layout->elf.header.e_phoff) {
		segment->p_offset -= layout->old_end - layout->new_end;
		return true;
	}
	if (!move_offset(layout, count, false, &segment->p_offset) ||
	    (size && !move_offset(layout, count, true, &end)))
		return false;
	segment->p_filesz = size ? end - segment->p_offset : 0;
	if (segment->p_memsz != size)
		return segment->p_filesz == size;
	segment->p_memsz = segment->p_filesz;
	return true;
}

/* `to` is zeroed, and has the size of the old file. */
static bool write_moved(const struct relayout *layout, const void *note, unsigned char *to)
{
	const struct span file = layout->elf.file;
	uint64_t shift = layout->old_end - layout->new_end;
	Elf64_Ehdr header = layout->elf.header;
	struct span segments;

	if (!span_part(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), &segments))
		return false;
	header.e_shoff -= shift;
	header.e_phoff -= header.e_phoff ? shift : 0;
	memcpy(to, file.data, layout->moves[layout->note].from);
	memcpy(to, &header, sizeof(header));
	memcpy(to + layout->new_end, file.data + layout->old_end, file.size - layout->old_end);
	for (size_t i = layout->note; i < layout->elf.section_count; i++) {
		const struct move *move = &layout->moves[i];
		Elf64_Shdr section = elf_section(&layout->elf, i).header;

		memcpy(to + move->to, i == layout->note ? note : file.data + move->from,
		       move->size);
		section.sh_offset = move->to;
		section.sh_size = i == layout->note ? move->size : section.sh_size;
		memcpy(to + header.e_shoff + i * sizeof(section), &section, sizeof(section));
	}
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;

		memcpy(&segment, segments.data + i * sizeof(segment), sizeof(segment));
		if (!move_segment(layout, &segment))
			return false;
		memcpy(to + header.e_phoff + i * sizeof(segment), &segment, sizeof(segment));
	}
	return true;
}

/* The note ends with the options as one string, and is padded to 4 bytes. Returns its new size. */
static size_t cut_option(struct span note, const char *option, unsigned char *to)
{
	const unsigned char *found = memmem(note.data, note.size, option, strlen(option));
	const unsigned char *end = found ? memchr(found, 0, span_from(note, found).size) : NULL;

	if (!end || aligned((size_t)(end - note.data) + 1, 4) != note.size)
		return 0;

	size_t before = (size_t)(found - note.data), after = (size_t)(end - found) - strlen(option);
	size_t size = aligned(before + after + 1, 4);
	uint32_t description_size = span_u32(note, 4) - (uint32_t)(note.size - size);

	memcpy(to, note.data, before);
	memcpy(to + before, found + strlen(option), after);
	memcpy(to + 4, &description_size, sizeof(description_size));
	return size;
}

/* Rewrites the cubin as if ptxas had not been given that option. False if it cannot be sure to. */
static bool cubin_forget_option(struct buffer *cubin, const char *option)
{
	struct span file = {(const unsigned char *)cubin->data, cubin->size}, note = {0};
	struct relayout layout = {0};

	if (elf_open(file, &layout.elf))
		return false;
	for (size_t i = 1; i < layout.elf.section_count && !layout.note; i++)
		if (equal(elf_section(&layout.elf, i).name, ".note.nv.tkinfo"))
			layout.note = i;
	/* CUDA 12 writes the note only from 10.0 on. */
	if (!layout.note)
		return !memmem(file.data, file.size, option, strlen(option));
	if (elf_content(&layout.elf, elf_section(&layout.elf, layout.note), &note))
		return false;

	unsigned char *shorter = allocate(note.size + 1), *moved = allocate(file.size);
	layout.moves = allocate(layout.elf.section_count * sizeof(*layout.moves));
	layout.note_size = cut_option(note, option, shorter);

	bool done = layout.note_size && plan_moves(&layout) && write_moved(&layout, shorter, moved);
	if (done) {
		cubin->size -= layout.old_end - layout.new_end;
		memcpy(cubin->data, moved, cubin->size);
	}
	free(shorter);
	free(moved);
	free(layout.moves);
	return done;
}

/*
 * Threads reorder device functions that are compiled apart from their kernels, as under -rdc, -ewp,
 * -G and -O0 and for calls through a pointer. They would also mix up the lines of -v.
 */
static bool threads_change_nothing(const struct step *step, const struct buffer *ptx)
{
	for (size_t i = 1; i < step->settings.count; i++)
		if (!one_of(step->settings.items[i],
		            "-m64 -O3 -w --generate-line-info -lineinfo") &&
		    !starts_with_any(step->settings.items[i],
		                     "-maxrregcount= --fmad= -fmad= --warn -warn -Werror"))
			return false;
	return !strstr(ptx->data, ".callprototype") && !strstr(ptx->data, ".calltargets");
}

/* How many threads are worth asking for. */
static int threads_wanted(const struct stage *stage, const struct buffer *ptx)
{
	const struct pipeline *pipeline = stage->pipeline;
	int release = pipeline->work->job->toolkit->release, kernels = 0, unfinished = 0;

	if (!stage->step->output || release < OLDEST_THREADED || release > NEWEST_THREADED ||
	    ptx->size < THREADED_PTX_BYTES || !threads_change_nothing(stage->step, ptx))
		return 1;
	for (const char *at = ptx->data; (at = strstr(at, ".entry ")); at++)
		kernels++;
	for (size_t i = 0; i < pipeline->steps.count; i++)
		unfinished += pipeline->steps.items[i].kind == STEP_ASSEMBLE &&
		              (&pipeline->stages[i] == stage ||
		               pipeline->stages[i].task->state == TASK_WAITING);

	int share = (machine_cores() < MOST_THREADS ? machine_cores() : MOST_THREADS) / unfinished;
	return kernels < share ? kernels : share;
}

/* The sources that lines such as `.file 1 "k.cu"` name. ptxas looks at each, escapes and all. */
static struct list line_table_files(const struct buffer *ptx)
{
	static const char directive[] = "\n\t.file\t";
	struct list files = {0};

	for (const char *at = ptx->data; at && (at = strstr(at, directive));) {
		const char *end = strchrnul(++at, '\n');
		const char *open = memchr(at, '"', (size_t)(end - at));
		const char *close = memrchr(at, '"', (size_t)(end - at));

		if (open && close > open)
			list_add(&files, copy_span(open + 1, (size_t)(close - open) - 1));
	}
	return files;
}

static struct digest cubin_key(const struct stage *stage, const struct buffer *ptx)
{
	struct digest key = digest_text(stage_key(stage, "cubin"),
	                                stage->step->output ? stage->step->arch : "");
	struct list files = line_table_files(ptx);

	return times_digest(digest_bytes(key, ptx->data, ptx->size), &files);
}

static bool ptxas_is_ready(const struct task *task)
{
	return stage_source(((const struct ptxas *)task->context)->stage)->task->state ==
	       TASK_ENDED;
}

static bool ptxas_begin(struct task *task)
{
	struct ptxas *ptxas = task->context;
	struct stage *stage = ptxas->stage;
	struct pipeline *pipeline = stage->pipeline;
	const char *output = stage->step->output;
	struct buffer ptx = {0};
	struct cubin_entry entry;

	file_read(stage->step->input, &ptx);
	stage->key = cubin_key(stage, &ptx);
	task->reused = store_find(&pipeline->store, stage->key, &entry, sizeof(entry)) &&
	               (!output || store_fetch_file(&pipeline->store, entry.cubin, output)) &&
	               store_fetch(&pipeline->store, entry.log, &task->log);
	if (!task->reused) {
		int wanted = ptxas->runs_plain ? 1 : threads_wanted(stage, &ptx);

		ptxas->threads = 1 + (wanted > 1 ? task_take_idle_cores(task, wanted - 1) : 0);
		list_extend(&task->argv, &stage->step->argv);
		if (ptxas->threads > 1)
			list_add(&task->argv, format("--split-compile=%d", ptxas->threads));
		pipeline->assembled = true;
		pipeline_announce(pipeline);
	}
	buffer_free(&ptx);
	return true;
}

static bool ptxas_passed(struct task *task)
{
	struct ptxas *ptxas = task->context;
	const struct stage *stage = ptxas->stage;
	const struct store *store = &stage->pipeline->store;
	const char *output = stage->step->output;
	struct buffer cubin = {0};

	if (output)
		file_read(output, &cubin);
	if (ptxas->threads > 1 &&
	    !(cubin_forget_option(&cubin, format("-split-compile %d ", ptxas->threads)) &&
	      file_write(output, cubin.data, cubin.size))) {
		ptxas->runs_plain = true;
		task_repeat(task);
	} else {
		struct cubin_entry entry = {store_keep(store, &cubin),
		                            store_keep(store, &task->log)};

		store_put(store, stage->key, &entry, sizeof(entry));
	}
	buffer_free(&cubin);
	return true;
}

void ptxas_add(struct pipeline *pipeline)
{
	static const struct task_kind kind = {
		.ready = ptxas_is_ready, .begin = ptxas_begin, .passed = ptxas_passed};

	for (size_t i = 0; i < pipeline->steps.count; i++) {
		struct stage *stage = &pipeline->stages[i];
		const char *arch = stage->step->arch;

		if (stage->step->kind != STEP_ASSEMBLE)
			continue;

		struct ptxas *ptxas = allocate(sizeof(*ptxas));
		ptxas->stage = stage;
		stage->task = tasks_add(&pipeline->tasks, &kind, ptxas,
		                        arch ? concat("ptxas sm_", arch, NULL) : "ptxas check");
	}
}
