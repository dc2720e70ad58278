#include "run/progress.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

static char *progress_path(void)
{
	return concat(request.path, ".progress", NULL);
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
}

/* Whoever asked for such a goal collects standard output, and would see progress only at the end.
 */
static bool a_goal_prints_a_result(void)
{
	for (size_t i = 0; i < request.make.goals.count; i++)
		if (one_of(request.make.goals.items[i],
		           "kernels-cargo kernels-usage kernels-python kernels-wheel "
		           "kernels-sdist"))
			return true;
	return false;
}

void progress_say(const char *pattern, ...)
{
	struct buffer line = {0};
	va_list args;

	if (make_has_option("s"))
		return;
	va_start(args, pattern);
	buffer_vprintf(&line, pattern, args);
	va_end(args);
	buffer_add(&line, "\n");
	write_all(a_goal_prints_a_result() ? STDERR_FILENO : STDOUT_FILENO, line.data, line.size);
}

void progress_announce(const struct job *job, const char *verb, const char *note)
{
	if (job->rule->alias)
		return;

	/* A generated header can make more jobs stale than were planned. */
	size_t number = progress_add(EVENT_ANNOUNCED), planned = request.planned.announced;
	progress_say("[%zu/%zu] %s %s%s%s", number, planned > number ? planned : number,
	             verb ? verb : job->rule->verb, job_title(job),
	             note ? format(" [%s]", note) : "",
	             job->config->verbose > 1 ? format(" (because %s)", job->why) : "");
}
