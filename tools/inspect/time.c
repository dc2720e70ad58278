#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/trace.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "cuda/toolkit_find.h"
#include "inspect/commands.h"

enum { TIME_SCHEMA = 1, TIME_MOST_ROWS = 100 };

static char *time_folder;
static volatile sig_atomic_t time_child;

static const struct variables time_environment = {.or_environment = true};

static void time_remove_folder(void)
{
	remove_tree(time_folder);
}

static const char *time_make_folder(void)
{
	const char *parent = variable_value(&time_environment, "TMPDIR")
	                             ? variable_value(&time_environment, "TMPDIR")
	                             : "/tmp";

	time_folder = path_join(path_absolute(parent), "kmk-time-XXXXXX");
	if (!mkdtemp(time_folder))
		die("cannot make a folder in %s: %s; set TMPDIR to another", parent,
		    strerror(errno));
	atexit(time_remove_folder);
	return time_folder;
}

/* What a terminal sends has reached the program too. Either way, the times so far are shown. */
static void time_pass_signal_on(int number, siginfo_t *details, void *unused)
{
	(void)unused;
	if (time_child && details->si_code != SI_KERNEL)
		kill(time_child, number);
}

static void time_catch_signals(bool on)
{
	static const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
	static struct sigaction before[COUNT_OF(numbers)];
	struct sigaction pass = {.sa_sigaction = time_pass_signal_on,
	                         .sa_flags = SA_SIGINFO | SA_RESTART};

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		sigaction(numbers[i], on ? NULL : &before[i], on ? &before[i] : NULL);
		if (on && before[i].sa_handler != SIG_IGN)
			sigaction(numbers[i], &pass, NULL);
	}
}

/* The program keeps the standard streams, but for the one that JSON needs. Returns as wait does. */
static int time_run(const struct list *command, const struct list *variables, bool as_json)
{
	char **argv = allocate((command->count + 1) * sizeof(*argv));
	posix_spawn_file_actions_t actions;
	int status;
	pid_t child;

	memcpy(argv, command->items, command->count * sizeof(*argv));
	for (size_t i = 0; i < variables->count; i++)
		putenv(copy_text(variables->items[i]));
	posix_spawn_file_actions_init(&actions);
	if (as_json)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	time_catch_signals(true);
	errno = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
	if (errno)
		die("cannot run %s: %s; check that it is a program, or a script that starts with "
		    "#!",
		    argv[0], strerror(errno));
	time_child = child;
	if (waitpid(child, &status, 0) != child)
		die("cannot wait for %s: %s", argv[0], strerror(errno));
	time_child = 0;
	time_catch_signals(false);
	return status;
}

static void time_add_json(struct buffer *out, const struct trace *trace, const struct list *command,
                          int status)
{
	struct json json = {.out = out};

	json_document(&json, TIME_SCHEMA);
	json_texts(&json, "command", command);
	json_count(&json, "exit_status", WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN);
	json_count(&json, "signal", WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN);
	json_integer(&json, "processes", (long long)trace->processes);
	json_integer(&json, "dropped", (long long)trace->dropped);
	json_integer(&json, "unfinished", (long long)trace->unfinished);
	json_text(&json, "missing", trace_gap(trace));
	json_text(&json, "note", TRACE_CAVEAT);
	json_rows(&json, "kernels");
	for (size_t i = 0; i < trace->count; i++) {
		json_object(&json, NULL);
		kernel_time_write(&json, &trace->kernels[i]);
		json_end(&json);
	}
	json_finish(&json);
}

static void time_add_table(struct buffer *out, const struct trace *trace, struct traced_gpu gpu,
                           bool among_others)
{
	struct table table = {.headings = ">TOTAL " KERNEL_TIME_HEADINGS " " KERNEL_SHAPE_HEADINGS};
	double launches = 0, total = 0;
	size_t rows = 0;

	for (const struct kernel_time *kernel = trace->kernels;
	     kernel != trace->kernels + trace->count; kernel++) {
		if (!equal(kernel->gpu.uuid, gpu.uuid))
			continue;
		launches += kernel->launches;
		total += kernel->total;
		if (rows++ >= TIME_MOST_ROWS)
			continue;
		table_add(&table, format_nanoseconds(kernel->total));
		kernel_time_add_cells(&table, kernel);
		kernel_shape_add_cells(&table, kernel);
	}
	table_finish(&table, "", out);
	if (rows > TIME_MOST_ROWS)
		buffer_printf(out, "%zu smaller rows are left out; see --kernel and --json.\n",
		              rows - TIME_MOST_ROWS);
	buffer_add_printable(out,
	                     format("%.0f launch%s took %s on %s%s.", launches,
	                            launches == 1 ? "" : "es", format_nanoseconds(total), gpu.name,
	                            among_others ? format(" (GPU-%.8s)", gpu.uuid) : ""));
	buffer_add(out, among_others ? "\n\n" : "\n");
}

static void time_add_tables(struct buffer *out, const struct trace *trace)
{
	struct map all = {0}, shown = {0};

	for (size_t i = 0; i < trace->count; i++)
		map_mark(&all, trace->kernels[i].gpu.uuid);
	for (size_t i = 0; i < trace->count; i++)
		if (map_mark(&shown, trace->kernels[i].gpu.uuid))
			time_add_table(out, trace, trace->kernels[i].gpu, all.count > 1);
	buffer_add(out, trace->count ? TRACE_CAVEAT "\n" : "");
}

static void time_keep_wanted(struct trace *trace, const struct selection *wanted)
{
	size_t kept = 0;

	for (size_t i = 0; i < trace->count; i++)
		if (selection_has_kernel(wanted, trace->kernels[i].symbol))
			trace->kernels[kept++] = trace->kernels[i];
	trace->count = kept;
}

static int time_conclude(const char *name, int status, const char *empty, const char *gap)
{
	const char *times = empty ? "no kernel was timed"
	                    : gap ? "some of its launches have no time"
	                          : "the times are those up to then";

	if (WIFSIGNALED(status))
		complain("%s was killed by signal %d (%s); %s", name, WTERMSIG(status),
		         strsignal(WTERMSIG(status)), times);
	else if (status)
		complain("%s failed with exit status %d; %s", name, WEXITSTATUS(status), times);
	else if (empty)
		complain("%s %s", name, empty);
	else if (gap)
		warn("some launches have no time: %s", gap);
	return status || empty ? EXIT_CHECK_FAILED : 0;
}

int time_command(struct arguments arguments)
{
	const struct list *command = &arguments.operands;
	struct selection wanted = selection_read(&arguments);
	bool as_json = arguments_get(&arguments, "--json");
	struct toolkit toolkit = {0};
	struct buffer out = {0};

	if (!command->count)
		die("time needs a command, as in kmk time -- ./program; see kmk time --help");

	const char *name = command->items[0], *program = find_program(name, getenv("PATH"));
	if (!program || !is_program(program))
		die("%s is not a program%s", name,
		    !file_exists(name) || is_folder(name) ? "; check its name, and PATH"
		    : is_program(name)                    ? format(" on PATH; write ./%s", name)
		                       : "; make it executable, or put its interpreter before it");

	struct gpus gpus = gpus_probe();
	if (!gpus.archs.count) {
		complain("timing needs a GPU: %s", gpus.reason);
		return EXIT_CHECK_FAILED;
	}
	toolkit_find(&toolkit, &time_environment);

	struct tracer *tracer = tracer_new((struct tracer_request){
		&gpus, &toolkit, &time_environment, program, time_make_folder()});
	struct list variables = tracer_start(tracer);
	int status = time_run(command, &variables, as_json);
	struct trace trace = tracer_stop(tracer);
	const char *empty = trace_why_empty(&trace, &wanted);

	/* Now, since a closed pipe would end this process without it. */
	time_remove_folder();
	time_keep_wanted(&trace, &wanted);
	if (as_json)
		time_add_json(&out, &trace, command, status);
	else
		time_add_tables(&out, &trace);
	print_buffer(&out);
	return time_conclude(name, status, empty, trace_gap(&trace));
}
