#include "run/work.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/words.h"
#include "run/slots.h"
#include "state/inputs.h"

static const struct request *progress_request;

void progress_open(const struct request *request)
{
	progress_request = request;
}

static char *progress_path(void)
{
	return concat(progress_request->path, ".progress", NULL);
}

static size_t count_events(enum event event, size_t within)
{
	const char *events = file_text(progress_path());
	size_t count = 0;

	for (size_t i = 0; events && events[i] && i < within; i++)
		count += events[i] == (char)event;
	return count;
}

size_t progress_count(enum event event)
{
	return count_events(event, SIZE_MAX);
}

size_t progress_add(enum event event)
{
	int fd = open(progress_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	char byte = (char)event;

	if (fd < 0)
		return 1;
	off_t end = write_all(fd, &byte, 1) ? lseek(fd, 0, SEEK_CUR) : 0;
	close(fd);
	return end > 0 ? count_events(event, (size_t)end) : 1;
}

void progress_remove(void)
{
	unlink(progress_path());
	unlink(concat(progress_request->path, SCCACHE_RUN_SUFFIX, NULL));
}

int take_spare_slots(int wanted, int width)
{
	size_t planned = progress_request->planned.compiles, ended = progress_count(EVENT_COMPILED);
	int left = planned > ended ? (int)(planned - ended) : 1;
	int share = ((width < slots_width() ? width : slots_width()) - 1) / left;

	return slots_widen(share < wanted ? share : wanted);
}

void progress_say(const char *pattern, ...)
{
	struct buffer line = {0};
	va_list args;

	if (request_has_option(progress_request, "s"))
		return;
	va_start(args, pattern);
	buffer_vprintf(&line, pattern, args);
	va_end(args);
	buffer_add(&line, "\n");
	write_all(goal_prints_result(progress_request) ? STDERR_FILENO : STDOUT_FILENO, line.data,
	          line.size);
}

void progress_announce(const struct job *job, const char *verb, const char *note)
{
	if (job->rule->alias)
		return;

	/* A generated header can make more jobs stale than were planned. */
	size_t number = progress_add(EVENT_ANNOUNCED),
	       planned = progress_request->planned.announced;
	progress_say("[%zu/%zu] %s %s%s%s", number, planned > number ? planned : number,
	             verb ? verb : job->rule->verb, job_title(job),
	             note ? format(" [%s]", note) : "",
	             job->config->verbose > 1 ? format(" (because %s)", job->why) : "");
}

#define MEMORY_ADVICE "lower -j, or set KERNELS_MEMORY"

void work_announce(struct work *work, const char *verb)
{
	if (work->announced)
		return;
	progress_announce(work->job, verb, work->journal.note);
	if (work->shown.count && work->job->config->verbose)
		progress_say("%s", words_join(&work->shown));
	work->announced = true;
}

char *work_file(const struct work *work, const char *name)
{
	return path_join(work->folder, name);
}

static const char *full_disk_advice(const struct work *work)
{
	return format("no space is left on the disk of %s; free some, and run make again",
	              work->job->config->build);
}

enum result work_cannot_write(struct work *work, const char *path)
{
	work->advice = errno == ENOSPC || errno == EDQUOT
	                       ? full_disk_advice(work)
	                       : format("cannot write %s: %s; check the folder's owner and mode",
	                                path, strerror(errno));
	return RESULT_BROKEN;
}

/* Indented lines quote the source, which may hold any words. */
static const char *line_with(const char *log, const char *phrases, const char *without)
{
	struct list wanted = list_split(phrases, "|");
	char *rest = copy_text(log);

	for (const char *line; (line = next_line(&rest));)
		for (size_t i = 0; !strchr(" \t", *line) && i < wanted.count; i++)
			if (strstr(line, wanted.items[i]) && !(without && strstr(line, without)))
				return line;
	return NULL;
}

const char *first_error(const char *log)
{
	return line_with(log,
	                 ": error|: Error: |error:|error   :|fatal   :|: fatal|; error|; fatal|"
	                 "catastrophic error|undefined reference",
	                 ": warning");
}

static bool disk_is_full(const struct work *work, const char *log)
{
	struct statvfs disk;

	return line_with(log, "No space left|Disk quota exceeded", NULL) ||
	       (statvfs(work->folder, &disk) == 0 && disk.f_blocks &&
	        disk.f_bavail * disk.f_frsize < 256 << 10);
}

/* What failed, if it was the machine rather than the input. */
static const char *machine_fault(const struct work *work, const char *tool,
                                 const struct outcome *outcome)
{
	const char *log = outcome->output.data;

	if (disk_is_full(work, log))
		return full_disk_advice(work);
	/* nvcc's shell reports a step's death by signal N as status 128 + N. */
	if (outcome->status == 128 + SIGKILL ||
	    line_with(log, "due to signal 9|Killed signal|error 0x89", NULL) ||
	    starts_with(log, "Killed"))
		return format("%s was killed, most likely for lack of memory; " MEMORY_ADVICE,
		              tool);
	if (line_with(log,
	              "ut of memory|Cannot allocate memory|bad_alloc|Memory allocation failure|"
	              "memory exhausted",
	              "#error"))
		return format("%s ran out of memory; " MEMORY_ADVICE, tool);
	if ((outcome->status > 128 && outcome->status < 160) ||
	    line_with(log, "died due to signal|killed by signal|Segmentation fault", "#error"))
		return format("%s died of a signal%s", tool,
		              outcome->signal ? format(" (%s)", strsignal(outcome->signal)) : "");
	if (outcome->status == 126 || outcome->status == 127)
		return format("%s or one of its steps could not be run; see make kernels-doctor",
		              tool);
	return NULL;
}

enum result work_failed(struct work *work, const char *tool, const struct outcome *outcome)
{
	work->advice = machine_fault(work, path_base(tool), outcome);
	return work->advice ? RESULT_BROKEN : RESULT_REJECTED;
}

enum result work_record_inputs(struct work *work, const struct list *files,
                               const struct list *others, enum result result)
{
	if (!inputs_record(work->job, files, others, work->began, &work->record))
		return work_cannot_write(work, work->job->config->state);

	struct outcome failures = questions_take_failures();
	const char *fault = failures.status ? machine_fault(work, "the compiler", &failures) : NULL;
	if (fault)
		work->advice = fault;
	return fault ? RESULT_BROKEN : result;
}

static bool work_start(struct work *work, const struct list *argv, struct outcome *outcome)
{
	if (work->job->config->verbose)
		progress_say("%s", words_join(argv));
	slots_serve_program(argv);

	bool passed = process_run(argv, &work->environment, outcome);
	if (outcome->peak > work->record.peak)
		work->record.peak = outcome->peak;
	return passed;
}

bool work_ask(struct work *work, const struct list *argv)
{
	struct outcome outcome;

	if (process_interrupted())
		return false;
	if (!work_start(work, argv, &outcome))
		question_failed(outcome.status, outcome.output.data);
	return outcome.status == 0;
}

enum result work_run(struct work *work, const struct list *argv)
{
	struct outcome outcome;

	if (process_interrupted())
		return RESULT_BROKEN;
	work_announce(work, NULL);

	bool passed = work_start(work, argv, &outcome);
	buffer_add(&work->log, outcome.output.data);
	return passed ? RESULT_MADE : work_failed(work, argv->items[0], &outcome);
}

enum result work_run_command(struct work *work)
{
	struct list argv = command_words(&work->command, WORDS_ALL);

	return work_run(work, &argv);
}
