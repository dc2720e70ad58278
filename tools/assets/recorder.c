/*
 * The library that the CUDA driver loads into a timed program, through CUDA_INJECTION64_PATH. It
 * has CUPTI trace the kernels, and sends these lines to the abstract socket in KMK_TIME_SOCKET:
 *
 *   gpu DEVICE ARCH UUID NAME
 *   kernel SLOT DEVICE REGISTERS SHARED GRID BLOCK CLUSTER SYMBOL    each size is three numbers
 *   SLOT NANOSECONDS    one launch of the kernel that was last given that slot
 *   buffers CHANGE      CUPTI took a buffer (1) or returned one (-1)
 *   dropped COUNT       launches that CUPTI had no room for
 *   unfinished COUNT    launches that have no time
 *   displaced           another profiler took CUPTI over
 *   error TEXT          nothing is traced
 *
 * It includes no CUDA header, so one build serves every CUPTI, also the one that torch brings.
 */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { KIND_DEVICE = 8, KIND_CONCURRENT_KERNEL = 10, FLUSH_FORCED = 1 };
enum { DOMAIN_DRIVER = 1, SITE_EXIT = 1, DRIVER_CALLS = 2048 };
enum { BUFFER_SIZE = 1 << 18, SLOTS = 4096, SEND_SIZE = 1 << 16 };

/* CUpti_ActivityKernel9, of CUDA 12.0. Versions 10 to 13 only add to its end. */
struct kernel_record {
	uint32_t kind;
	uint16_t cache, registers;
	uint32_t partitions[2];
	uint64_t start, end, completed;
	uint32_t device, context, stream, grid[3], block[3], static_shared, dynamic_shared;
	uint32_t unused1[5];
	const char *name;
	uint32_t unused2[16];
	uint32_t cluster[3];
};

/* CUpti_ActivityDevice4, likewise. */
struct device_record {
	uint32_t kind, unused1[25];
	uint32_t major, minor, id, ecc;
	uint8_t uuid[16];
	const char *name;
	uint8_t visible, is_mig, unused2[14], mig_uuid[16];
};

struct launch_shape {
	uint32_t device, registers, shared, grid[3], block[3], cluster[3];
};

typedef void buffer_request(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                           size_t used);
typedef void call_listener(void *data, int domain, uint32_t call, const int *site);

static struct {
	int (*register_buffers)(buffer_request *, buffer_return *);
	int (*enable)(int kind);
	int (*dump)(int kind);
	int (*flush)(uint32_t flags);
	int (*next_record)(uint8_t *buffer, size_t used, void **record);
	int (*count_dropped)(void *context, uint32_t stream, size_t *count);
	int (*subscribe)(void **subscriber, call_listener *, void *data);
	int (*call_name)(int domain, uint32_t call, const char **name);
	int (*listen)(uint32_t on, void *subscriber, int domain, uint32_t call);
	int (*result_name)(int result, const char **name);
} cupti;

static struct {
	struct launch_shape shape;
	char *symbol;
} slots[SLOTS];

static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;
static char unsent[SEND_SIZE];
static size_t unsent_size;
static int channel = -1;
static pid_t traced_process;
static atomic_long buffers_taken, buffers_returned;

static void send_unsent(void)
{
	for (size_t done = 0; done < unsent_size;) {
		ssize_t size = send(channel, unsent + done, unsent_size - done, MSG_NOSIGNAL);

		if (size < 0 && errno != EINTR)
			break;
		done += size < 0 ? 0 : (size_t)size;
	}
	unsent_size = 0;
}

static void put_text(const char *text)
{
	for (; *text; text++) {
		if (unsent_size == sizeof(unsent))
			send_unsent();
		unsent[unsent_size++] = *text;
	}
}

__attribute__((format(printf, 1, 2))) static void put(const char *pattern, ...)
{
	char text[1024];
	va_list args;

	va_start(args, pattern);
	vsnprintf(text, sizeof(text), pattern, args);
	va_end(args);
	put_text(text);
}

static void send_line(const char *line)
{
	pthread_mutex_lock(&sending);
	put_text(line);
	send_unsent();
	pthread_mutex_unlock(&sending);
}

static void put_device(const struct device_record *device)
{
	const uint8_t *uuid = device->is_mig ? device->mig_uuid : device->uuid;

	if (!device->visible)
		return;
	put("gpu %u %u ", device->id, device->major * 10 + device->minor);
	for (size_t i = 0; i < sizeof(device->uuid); i++)
		put("%02x", uuid[i]);
	put(" %s\n", device->name ? device->name : "GPU");
}

/* A symbol can be kilobytes long, so it is sent only when its slot held another. */
static void put_launch(const struct kernel_record *kernel)
{
	const char *symbol = kernel->name ? kernel->name : "?";
	struct launch_shape shape = {.device = kernel->device,
	                             .registers = kernel->registers,
	                             .shared = kernel->static_shared + kernel->dynamic_shared};
	uint32_t numbers[sizeof(shape) / sizeof(uint32_t)];
	uint64_t hash = (uintptr_t)symbol;

	memcpy(shape.grid, kernel->grid, sizeof(shape.grid));
	memcpy(shape.block, kernel->block, sizeof(shape.block));
	memcpy(shape.cluster, kernel->cluster, sizeof(shape.cluster));
	memcpy(numbers, &shape, sizeof(shape));
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		hash = (hash ^ numbers[i]) * 0x9e3779b97f4a7c15;

	unsigned slot = (unsigned)(hash >> 40) % SLOTS;
	if (!slots[slot].symbol || strcmp(slots[slot].symbol, symbol) != 0 ||
	    memcmp(&slots[slot].shape, &shape, sizeof(shape)) != 0) {
		free(slots[slot].symbol);
		slots[slot].symbol = strdup(symbol);
		slots[slot].shape = shape;
		put("kernel %u ", slot);
		for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
			put("%u ", numbers[i]);
		put_text(symbol);
		put_text("\n");
	}
	put("%u %" PRIu64 "\n", slot, kernel->end - kernel->start);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = malloc(BUFFER_SIZE);
	*size = *buffer ? BUFFER_SIZE : 0;
	*most_records = 0;
	if (*buffer) {
		buffers_taken++;
		send_line("buffers 1\n");
	}
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
	size_t dropped = 0, unfinished = 0;

	(void)size;
	pthread_mutex_lock(&sending);
	for (void *record = NULL; used && cupti.next_record(buffer, used, &record) == 0;) {
		const struct kernel_record *kernel = record;

		if (kernel->kind == KIND_DEVICE)
			put_device(record);
		else if (kernel->kind != KIND_CONCURRENT_KERNEL)
			continue;
		else if (!kernel->start || kernel->end < kernel->start)
			unfinished++;
		else
			put_launch(kernel);
	}
	if (cupti.count_dropped(context, stream, &dropped) == 0 && dropped)
		put("dropped %zu\n", dropped);
	if (unfinished)
		put("unfinished %zu\n", unfinished);
	put_text("buffers -1\n");
	send_unsent();
	pthread_mutex_unlock(&sending);
	buffers_returned++;
	free(buffer);
}

/*
 * A process may end by _exit, as Python's workers do, or by a signal. So whatever it has waited for
 * is sent before it goes on.
 */
static void after_wait(void *data, int domain, uint32_t call, const int *site)
{
	(void)data, (void)domain, (void)call;
	if (*site == SITE_EXIT && buffers_taken != buffers_returned)
		cupti.flush(0);
}

static bool is_wait(const char *call)
{
	return strstr(call, "Synchronize") ||
	       (strstr(call, "cuMemcpy") && !strstr(call, "Async")) || strstr(call, "cuMemFree_");
}

static void listen_to_waits(void)
{
	void *subscriber;
	const char *name;

	if (cupti.subscribe(&subscriber, after_wait, NULL) != 0)
		return;
	for (uint32_t call = 1; call < DRIVER_CALLS; call++)
		if (cupti.call_name(DOMAIN_DRIVER, call, &name) == 0 && name && is_wait(name))
			cupti.listen(1, subscriber, DOMAIN_DRIVER, call);
}

static void finish_tracing(void)
{
	if (getpid() != traced_process)
		return;
	cupti.flush(FLUSH_FORCED);

	/* CUPTI serves the last to register. Asking for the devices again shows who that is. */
	long before = buffers_returned;
	cupti.dump(KIND_DEVICE);
	cupti.flush(FLUSH_FORCED);
	if (buffers_returned == before)
		send_line("displaced\n");
}

/* ISO C has no cast from dlsym's result to a function pointer. */
static bool bind_cupti(void *library, const char *name, void *function)
{
	void *address = dlsym(library, name);

	memcpy(function, &address, sizeof(address));
	return address != NULL;
}

/* Returns NULL, or why this library cannot be used. */
static const char *start_tracing(void *library)
{
	const char *problem = "an unknown error";

	if (!library || !bind_cupti(library, "cuptiGetResultString", &cupti.result_name) ||
	    !bind_cupti(library, "cuptiActivityRegisterCallbacks", &cupti.register_buffers) ||
	    !bind_cupti(library, "cuptiActivityEnable", &cupti.enable) ||
	    !bind_cupti(library, "cuptiActivityEnableAndDump", &cupti.dump) ||
	    !bind_cupti(library, "cuptiActivityFlushAll", &cupti.flush) ||
	    !bind_cupti(library, "cuptiActivityGetNextRecord", &cupti.next_record) ||
	    !bind_cupti(library, "cuptiActivityGetNumDroppedRecords", &cupti.count_dropped) ||
	    !bind_cupti(library, "cuptiSubscribe", &cupti.subscribe) ||
	    !bind_cupti(library, "cuptiGetCallbackName", &cupti.call_name) ||
	    !bind_cupti(library, "cuptiEnableCallback", &cupti.listen))
		return dlerror();

	int result = cupti.register_buffers(give_buffer, take_buffer);
	result = result ? result : cupti.enable(KIND_DEVICE);
	result = result ? result : cupti.enable(KIND_CONCURRENT_KERNEL);
	if (result) {
		cupti.result_name(result, &problem);
		return problem;
	}
	listen_to_waits();
	traced_process = getpid();
	atexit(finish_tracing);
	return NULL;
}

static bool connect_to_kmk(const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
	channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return connect(channel, (struct sockaddr *)&address, sizeof(address)) == 0;
}

/* The driver calls this from cuInit. */
int InitializeInjection(void);
int InitializeInjection(void)
{
	const char *name = getenv("KMK_TIME_SOCKET"), *path = getenv("KMK_TIME_CUPTI");

	if (channel >= 0 || !name || !path || !connect_to_kmk(name))
		return 1;

	/* Two copies of CUPTI cannot share a process, so the program's own comes first. */
	void *library = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
	library = library ? library : dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD);

	const char *problem = start_tracing(library ? library : dlopen(path, RTLD_LAZY));
	if (problem) {
		put("error %s", problem);
		send_line("\n");
	}
	return 1;
}
