#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "analysis/trace.h"
#include "base/asset.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process.h"
#include "cuda/toolkit_find.h"

ASSET(recorder_source, "recorder.c");

/* The first two of the descriptors that are polled. One for each process follows. */
enum { TRACER_STOP, TRACER_DOOR, TRACER_FIRST_PROCESS };

struct tracer {
	const char *cupti, *recorder;
	unsigned runs;

	/* Between start and stop, these belong to the thread. */
	pthread_t thread;
	int stop_pipe[2];
	struct pollfd *polled;
	struct trace_reader **readers; /* at the same indices */
	size_t count;
	struct trace trace;
};

static void tracer_add_matches(struct list *folders, const char *root, const char *patterns)
{
	struct list words = list_split(patterns, " ");

	for (size_t i = 0; root && i < words.count; i++)
		glob_expand(path_join(root, words.items[i]), NULL, folders, NULL);
}

static struct list tracer_folders(const struct tracer_request *request)
{
	static const char in_toolkit[] = "lib64 lib extras/CUPTI/lib64 targets/*/lib";
	const char *loader = getenv("LD_LIBRARY_PATH"),
		   *search = variable_value(request->variables, "KERNELS_CUDA_SEARCH");
	const struct list *nvcc = &request->toolkit->nvcc;
	struct list folders = list_split(loader ? loader : "", ":;");
	struct list wheels = wheel_folders(request->variables);
	struct list others =
		list_split(search ? search : "/usr/local/cuda* /opt/cuda /usr", BLANKS);

	if (request->program)
		tracer_add_matches(&wheels,
		                   path_folder(path_folder(path_absolute(request->program))),
		                   "lib*/python3*/*-packages/nvidia");
	if (nvcc->count)
		tracer_add_matches(&folders, path_folder(path_folder(path_real(nvcc->items[0]))),
		                   in_toolkit);
	tracer_add_matches(&folders, variable_value(request->variables, "CONDA_PREFIX"),
	                   in_toolkit);
	for (size_t i = 0; i < wheels.count; i++)
		tracer_add_matches(&folders, wheels.items[i], "cu[0-9]*/lib cuda_cupti/lib");
	for (size_t i = 0; i < others.count; i++)
		tracer_add_matches(&folders, others.items[i],
		                   concat(in_toolkit, " lib/*-linux-gnu", NULL));
	return folders;
}

/* CUPTI 13 needs a driver for CUDA 13, and a GPU from Turing on. */
static const char *tracer_find_cupti(const struct tracer_request *request)
{
	const struct gpus *gpus = request->gpus;
	struct list folders = tracer_folders(request);
	int newest = gpus->driver && gpus->driver < 13000 ? 12 : 13;

	for (size_t i = 0; i < gpus->archs.count; i++)
		newest = gpus->archs.items[i].number < 75 ? 12 : newest;
	for (size_t i = 0; i < folders.count; i++) {
		for (int release = newest; release >= 12; release--) {
			const char *path = format("%s/libcupti.so.%d", folders.items[i], release);

			if (file_exists(path))
				return path_absolute(path);
		}
	}
	die("timing needs NVIDIA's libcupti.so.%d, which is not in LD_LIBRARY_PATH, the toolkit, "
	    "or "
	    "a conda or Python environment\n  get it with `pip install nvidia-cuda-cupti%s` or "
	    "`conda install cuda-cupti cuda-version=%d`",
	    newest, newest == 12 ? "-cu12" : "", newest);
}

static const char *tracer_build_recorder(const struct tracer_request *request)
{
	const char *names[] = {"cc", "gcc", "clang", request->toolkit->host, getenv("CC")};
	const char *source = path_join(request->folder, "recorder.c"), *compiler = NULL;
	const char *library = path_join(request->folder, "recorder.so");
	struct list argv = {0};
	struct outcome outcome;

	for (size_t i = 0; i < COUNT_OF(names) && !compiler; i++)
		compiler = names[i] ? find_program(names[i], getenv("PATH")) : NULL;
	if (!compiler)
		die("timing builds a small library, and there is no C compiler on PATH; install "
		    "gcc "
		    "or clang");
	if (!file_replace(source, recorder_source, strlen(recorder_source)))
		die("cannot write %s: %s; check the folder's permissions and the free space",
		    source, strerror(errno));
	list_add_all(&argv, compiler, "-std=gnu11", "-O1", "-shared", "-fPIC", "-pthread", "-x",
	             "c", source, "-o", library, "-ldl", NULL);
	bool built = process_run(&argv, NULL, &outcome);
	if (process_interrupted())
		exit(128 + process_interrupted());
	if (!built)
		die("%s cannot build the library that times kernels; put a working C compiler on "
		    "PATH as cc\n%s",
		    compiler, trimmed(outcome.output.data));
	if (!is_program(library))
		die("no library can be loaded from %s, as its disk is mounted noexec; choose "
		    "another "
		    "TMPDIR or BUILD_DIR",
		    request->folder);
	return library;
}

struct tracer *tracer_new(struct tracer_request request)
{
	struct tracer *tracer = allocate(sizeof(*tracer));

	tracer->cupti = tracer_find_cupti(&request);
	tracer->recorder = tracer_build_recorder(&request);
	return tracer;
}

static void tracer_poll_too(struct tracer *tracer, int fd, struct trace_reader *reader)
{
	tracer->polled = reallocate(tracer->polled, (tracer->count + 1) * sizeof(*tracer->polled));
	tracer->readers = reallocate(tracer->readers, (tracer->count + 1) * sizeof(reader));
	tracer->polled[tracer->count] = (struct pollfd){.fd = fd, .events = POLLIN};
	tracer->readers[tracer->count++] = reader;
}

/* An abstract socket has no permissions, so other users are turned away here. */
static void tracer_admit(struct tracer *tracer)
{
	for (int fd;
	     (fd = accept4(tracer->polled[TRACER_DOOR].fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		struct ucred peer;
		socklen_t size = sizeof(peer);

		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
		    (peer.uid == geteuid() || !peer.uid || !geteuid()))
			tracer_poll_too(tracer, fd, trace_reader_new(&tracer->trace));
		else
			close(fd);
	}
}

/* At the end of what that process sends, the last one takes its index. */
static void tracer_read(struct tracer *tracer, size_t index)
{
	char block[65536];
	ssize_t size = read(tracer->polled[index].fd, block, sizeof(block));

	if (size > 0) {
		trace_reader_feed(tracer->readers[index], block, (size_t)size);
		return;
	}
	close(tracer->polled[index].fd);
	trace_reader_close(tracer->readers[index]);
	tracer->count--;
	tracer->polled[index] = tracer->polled[tracer->count];
	tracer->readers[index] = tracer->readers[tracer->count];
}

static void *tracer_listen(void *context)
{
	struct tracer *tracer = context;

	while (!tracer->polled[TRACER_STOP].revents) {
		poll(tracer->polled, tracer->count, -1);
		for (size_t i = tracer->count; i-- > TRACER_FIRST_PROCESS;)
			if (tracer->polled[i].revents)
				tracer_read(tracer, i);
		tracer_admit(tracer);
	}
	/* A process that outlives the program is heard as far as it has got. */
	while (tracer->count > TRACER_FIRST_PROCESS) {
		shutdown(tracer->polled[tracer->count - 1].fd, SHUT_RD);
		tracer_read(tracer, tracer->count - 1);
	}
	return NULL;
}

struct list tracer_start(struct tracer *tracer)
{
	/* Containers may share a network and not their process numbers. */
	const char *name =
		format("kmk-time-%ld-%s-%u", (long)getpid(),
	               hash_name(hash_text(clock_ms(), tracer->recorder)), tracer->runs++);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int door = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct list variables = {0};
	sigset_t all, before;

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
	if (door < 0 || bind(door, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(door, SOMAXCONN) != 0 || pipe2(tracer->stop_pipe, O_CLOEXEC) != 0)
		die("cannot open a socket for the times: %s", strerror(errno));
	tracer->trace = (struct trace){0};
	tracer->count = 0;
	tracer_poll_too(tracer, tracer->stop_pipe[0], NULL);
	tracer_poll_too(tracer, door, NULL);

	/* Signals are for the thread that waits for the program. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&tracer->thread, NULL, tracer_listen, tracer);
	if (errno)
		die("cannot start a thread: %s", strerror(errno));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	list_add_all(&variables, concat("CUDA_INJECTION64_PATH=", tracer->recorder, NULL),
	             concat("KMK_TIME_CUPTI=", tracer->cupti, NULL),
	             concat("KMK_TIME_SOCKET=", name, NULL), NULL);
	return variables;
}

struct trace tracer_stop(struct tracer *tracer)
{
	close(tracer->stop_pipe[1]);
	pthread_join(tracer->thread, NULL);
	close(tracer->polled[TRACER_STOP].fd);
	close(tracer->polled[TRACER_DOOR].fd);
	trace_finish(&tracer->trace);
	if (tracer->trace.error)
		tracer->trace.error = format("%s, with %s or the program's own",
		                             tracer->trace.error, tracer->cupti);
	return tracer->trace;
}
