#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/message.h"

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
enum { KEPT_OUTPUT = 1 << 20, GRACE_MS = 5000 };

static volatile sig_atomic_t stop_signal;
/* As kill takes it: 0 for none, and negative for the whole group of process_run_within. */
static volatile sig_atomic_t running_child;

static uint64_t milliseconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t clock_ms(void)
{
	return milliseconds_of(CLOCK_REALTIME);
}

uint64_t stopwatch_ms(void)
{
	return milliseconds_of(CLOCK_MONOTONIC);
}

void sleep_ms(unsigned duration)
{
	poll(NULL, 0, (int)duration);
}

int process_interrupted(void)
{
	return stop_signal;
}

static void pass_signal_on(int number)
{
	stop_signal = number;
	/* A whole group may hold a process that would not listen. */
	if (running_child)
		kill(running_child, running_child < 0 ? SIGKILL : number);
}

static void environment_apply(const struct list *environment)
{
	for (size_t i = 0; environment && i < environment->count; i++) {
		if (strchr(environment->items[i], '='))
			putenv(copy_text(environment->items[i]));
		else
			unsetenv(environment->items[i]);
	}
}

/* As fork, with a pipe: *fd is the write end in the child and the read end in the parent. */
static pid_t fork_with_pipe(int *fd)
{
	int ends[2];

	fflush(NULL);
	if (pipe2(ends, O_CLOEXEC) != 0)
		die("cannot make a pipe: %s", strerror(errno));
	pid_t child = fork();
	if (child < 0)
		die("cannot start a process: %s", strerror(errno));
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		int nowhere = open("/dev/null", O_RDWR);
		for (int stream = 0; stream < 3; stream++)
			dup2(nowhere, stream);
	}
	close(ends[child != 0]);
	*fd = ends[child == 0];
	return child;
}

static bool reap(pid_t child, int options, struct outcome *outcome)
{
	struct rusage usage;
	int status;
	pid_t ended;

	do
		ended = wait4(child, &status, options, &usage);
	while (ended < 0 && errno == EINTR);
	if (ended == 0)
		return false;
	if (ended < 0)
		die("cannot wait for a process: %s", strerror(errno));
	outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + outcome->signal;
	outcome->peak = (uint64_t)usage.ru_maxrss * 1024;
	outcome->cpu_ms = (uint64_t)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
	                             (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000);
	return true;
}

static void keep_end_of(struct buffer *output)
{
	struct buffer end = {0};

	buffer_add(&end, "(earlier output is left out)\n");
	buffer_add_bytes(&end, output->data + output->size - KEPT_OUTPUT, KEPT_OUTPUT);
	buffer_free(output);
	*output = end;
}

/* Does not wait for the pipe to close: a launcher's server may hold it open for ever. */
static bool collect(pid_t child, int fd, int deadline_ms, struct outcome *outcome)
{
	uint64_t deadline = stopwatch_ms() + (uint64_t)deadline_ms;
	bool ended = false, closed = false;
	char block[16384];

	for (;;) {
		struct pollfd readable = {.fd = closed ? -1 : fd, .events = POLLIN};
		bool ready = poll(&readable, 1, ended ? 0 : closed ? 1 : 100) > 0;
		ssize_t size = ready ? read(fd, block, sizeof(block)) : -1;

		closed = closed || size == 0;
		if (size > 0)
			buffer_add_bytes(&outcome->output, block, (size_t)size);
		else if (ended)
			break;
		else
			ended = reap(child, closed && !deadline_ms ? 0 : WNOHANG, outcome);
		if (running_child < 0 && outcome->output.size > 2 * (size_t)KEPT_OUTPUT)
			keep_end_of(&outcome->output);
		if (running_child < 0 && ended)
			kill(running_child, SIGKILL);
		if (!ended && deadline_ms && stopwatch_ms() >= deadline) {
			kill(child, SIGKILL);
			outcome->timed_out = true;
			break;
		}
	}
	close(fd);
	buffer_text(&outcome->output);
	return ended && outcome->status == 0;
}

static _Noreturn void become(const struct list *argv, const struct list *environment, int fd)
{
	char **arguments = allocate((argv->count + 1) * sizeof(*arguments));

	memcpy(arguments, argv->items, argv->count * sizeof(*arguments));
	environment_apply(environment);
	dup2(fd, STDOUT_FILENO);
	dup2(fd, STDERR_FILENO);
	execvp(arguments[0], arguments);
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], strerror(errno));
	_exit(127);
}

void process_catch_signals(bool on)
{
	static struct sigaction before[COUNT_OF(stop_signals)];
	static int depth;
	struct sigaction pass = {.sa_handler = pass_signal_on};

	if (on ? depth++ : --depth)
		return;
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		sigaction(stop_signals[i], on ? NULL : &before[i], on ? &before[i] : NULL);
		if (on && before[i].sa_handler != SIG_IGN)
			sigaction(stop_signals[i], &pass, NULL);
	}
}

void child_start(struct child *child, const struct list *argv, const struct list *environment)
{
	*child = (struct child){0};
	child->pid = fork_with_pipe(&child->fd);
	if (child->pid == 0)
		become(argv, environment, child->fd);
}

struct child *children_wait(struct child *const *children, size_t count, int patience_ms)
{
	struct pollfd readable[count];
	char block[16384];

	for (size_t i = 0; i < count; i++)
		readable[i] = (struct pollfd){.fd = children[i]->fd, .events = POLLIN};
	poll(readable, count, patience_ms);
	for (size_t i = 0; i < count; i++) {
		struct child *child = children[i];
		ssize_t size = readable[i].revents ? read(child->fd, block, sizeof(block)) : -1;
		struct pollfd rest = {.fd = child->fd, .events = POLLIN};

		if (size > 0) {
			buffer_add_bytes(&child->outcome.output, block, (size_t)size);
			continue;
		}
		/* A driver that was killed leaves its own children holding the pipe. */
		if (!reap(child->pid, size == 0 ? 0 : WNOHANG, &child->outcome))
			continue;
		while (poll(&rest, 1, 0) > 0 && (size = read(child->fd, block, sizeof(block))) > 0)
			buffer_add_bytes(&child->outcome.output, block, (size_t)size);
		close(child->fd);
		buffer_text(&child->outcome.output);
		return child;
	}
	return NULL;
}

bool process_run(const struct list *argv, const struct list *environment, struct outcome *outcome)
{
	struct child child;

	*outcome = (struct outcome){0};
	child_start(&child, argv, environment);
	running_child = child.pid;
	process_catch_signals(true);
	bool passed = collect(child.pid, child.fd, 0, outcome);
	running_child = 0;
	process_catch_signals(false);
	return passed;
}

bool process_run_within(const struct list *argv, const struct list *environment, int deadline_ms,
                        struct outcome *outcome)
{
	int fd;

	*outcome = (struct outcome){0};
	pid_t child = fork_with_pipe(&fd);
	/* Both sides do this, so that neither can come too late. */
	setpgid(child, 0);
	if (child == 0)
		become(argv, environment, fd);
	running_child = -child;
	process_catch_signals(true);
	bool passed = collect(child, fd, deadline_ms, outcome);
	kill(-child, SIGKILL);
	running_child = 0;
	process_catch_signals(false);
	/* The next program may want the GPU, but one that is stuck in the driver never ends. */
	for (int waited = 0;
	     outcome->timed_out && waited < GRACE_MS && !reap(child, WNOHANG, outcome);
	     waited += 10)
		sleep_ms(10);
	return passed;
}

bool process_call(int (*work)(int report, const void *context), const void *context,
                  int deadline_ms, struct outcome *outcome)
{
	int fd;

	*outcome = (struct outcome){0};
	pid_t child = fork_with_pipe(&fd);
	if (child == 0)
		_exit(work(fd, context));
	return collect(child, fd, deadline_ms, outcome);
}
