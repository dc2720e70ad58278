#include "run/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/sealed.h"
#include "base/words.h"
#include "config/layout.h"
#include "run/machine.h"

static bool is_pipe(int fd)
{
	struct stat info;

	return fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode);
}

/* "fifo:PATH" from Make 4.4, "R,W" from 4.3 and cargo. */
static void jobserver_connect(struct jobserver *server, const char *address)
{
	const char *fifo = after_prefix(address, "fifo:");
	char *rest;

	if (fifo) {
		server->read_fd = server->write_fd = open(fifo, O_RDWR | O_NONBLOCK | O_CLOEXEC);
		return;
	}
	int read_fd = (int)strtol(address, &rest, 10);
	int write_fd = *rest ? (int)strtol(rest + 1, NULL, 10) : -1;
	if (!is_pipe(read_fd) || !is_pipe(write_fd))
		return;
	/* Opened anew, since O_NONBLOCK on the shared descriptor would reach Make too. */
	server->read_fd =
		open(format("/proc/self/fd/%d", read_fd), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	server->write_fd = write_fd;
}

/* ptxas gives up on an address that leads nowhere, and on one with a space in it. */
static void jobserver_pass_on(const struct jobserver *server, const char *address)
{
	if (server->read_fd < 0)
		unsetenv("MAKEFLAGS");
	else if (strpbrk(address, " \t\\$"))
		setenv("MAKEFLAGS",
		       format(" -j --jobserver-auth=fifo:/proc/%ld/fd/%d", (long)getpid(),
		              server->read_fd),
		       1);
}

struct jobserver jobserver_open(void)
{
	struct jobserver server = {.limit = 1, .read_fd = -1, .write_fd = -1};
	struct list words = words_from_make(getenv("MAKEFLAGS"));
	const char *address = NULL;

	for (size_t i = 0; i < words.count && !equal(words.items[i], "--"); i++) {
		if (starts_with(words.items[i], "-j"))
			server.limit = (int)strtol(words.items[i] + 2, NULL, 10);
		else if (starts_with(words.items[i], "--jobserver-auth="))
			address = after_prefix(words.items[i], "--jobserver-auth=");
	}
	if (!address)
		return server;
	server.named = true;
	if (server.limit == 1)
		server.limit = 0;
	jobserver_connect(&server, address);
	jobserver_pass_on(&server, address);
	return server;
}

bool jobserver_take(struct jobserver *server)
{
	if (server->read_fd < 0 || (size_t)server->taken == sizeof(server->tokens) ||
	    read(server->read_fd, &server->tokens[server->taken], 1) != 1)
		return false;
	server->taken++;
	return true;
}

void jobserver_return_one(struct jobserver *server)
{
	if (server->taken)
		write_all(server->write_fd, &server->tokens[--server->taken], 1);
}

void jobserver_return(struct jobserver *server)
{
	write_all(server->write_fd, server->tokens, (size_t)server->taken);
	server->taken = 0;
}

/* The file is an array of 64-bit numbers: these four, then the bytes that each slot reserves. */
enum { CELL_NEXT_TICKET, CELL_LARGEST_PEAK, CELL_SLOTS_USED, CELL_NEXT_ADMISSION, CELL_FIRST_SLOT };

/* Locks lie far apart, and need no data under them. */
#define LOCK_CELLS ((off_t)0)
#define LOCK_SLOTS ((off_t)1 << 10)
#define LOCK_ADMITTED ((off_t)1 << 14)
#define LOCK_REMOTE ((off_t)1 << 16)
#define LOCK_TICKETS ((off_t)1 << 24)
#define LOCK_ADMISSION_TICKETS ((off_t)1 << 36)
#define LOCK_OUTPUTS ((off_t)1 << 40)
#define MOST_SLOTS 4096
#define FIRST_GUESS ((uint64_t)512 << 20)

static struct {
	int fd;
	struct jobserver server;
	uint64_t peak, budget;
	int most; /* slots in all; Make counts them itself when it has a jobserver */
	int most_admitted;
	bool held[MOST_SLOTS], held_remote[MOST_SLOTS];
} slots = {.fd = -1};

static bool slots_lock(off_t at, short type, bool wait)
{
	struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = at, .l_len = 1};

	while (fcntl(slots.fd, wait ? F_SETLKW : F_SETLK, &lock) != 0)
		if (errno != EINTR)
			/* Where the file system has no locks, we go on without. */
			return errno != EAGAIN && errno != EACCES;
	return true;
}

static bool slot_is_busy(int slot)
{
	struct flock lock = {
		.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = LOCK_SLOTS + slot, .l_len = 1};

	return slots.held[slot] || (fcntl(slots.fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
}

static uint64_t cell_read(int cell)
{
	uint64_t number;

	return pread(slots.fd, &number, 8, (off_t)8 * cell) == 8 ? number : 0;
}

static bool cell_write(int cell, uint64_t number)
{
	return pwrite(slots.fd, &number, 8, (off_t)8 * cell) == 8;
}

void slots_open(const char *state)
{
	if (slots.fd >= 0)
		return;
	slots.fd = open(layout_path(state, STATE_SLOTS, NULL), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	slots.server = jobserver_open();
	slots.most = slots.server.named ? MOST_SLOTS : machine_cores();
}

const struct jobserver *slots_jobserver(void)
{
	return &slots.server;
}

void slots_serve_program(const struct list *argv)
{
	static bool serving;
	int ends[2];

	if (serving || slots.server.read_fd >= 0 ||
	    !(list_has(argv, "--jobserver") || list_has(argv, "-jobserver")) || pipe(ends) != 0)
		return;
	serving = true;
	for (int i = 1; i < machine_cores(); i++)
		write_all(ends[1], "+", 1);
	setenv("MAKEFLAGS", format(" -j --jobserver-auth=%d,%d", ends[0], ends[1]), 1);
}

int slots_width(void)
{
	return slots.server.limit ? slots.server.limit : machine_cores();
}

bool slots_claim(const char *id, bool wait)
{
	return slots_lock(LOCK_OUTPUTS + (off_t)(next_hex(&id) >> 20), F_WRLCK, wait);
}

/* A job that is too big for the budget runs alone. */
static bool slot_take(void)
{
	slots_lock(LOCK_CELLS, F_WRLCK, true);

	uint64_t largest = cell_read(CELL_LARGEST_PEAK), reserved = 0;
	uint64_t need = slots.peak ? slots.peak : largest ? largest : FIRST_GUESS;
	int used = (int)(cell_read(CELL_SLOTS_USED) % MOST_SLOTS), slot = used, busy = 0;

	for (int i = used; i--;) {
		bool taken = slot_is_busy(i);

		busy += taken;
		reserved += taken ? cell_read(CELL_FIRST_SLOT + i) : 0;
		slot = taken ? slot : i;
	}

	bool fits = !busy || (busy < slots.most && reserved + need <= slots.budget);
	if (fits) {
		slots.held[slot] = slots_lock(LOCK_SLOTS + slot, F_WRLCK, false);
		cell_write(CELL_FIRST_SLOT + slot, need);
		cell_write(CELL_SLOTS_USED, (uint64_t)(slot == used ? used + 1 : used));
	}
	slots_lock(LOCK_CELLS, F_UNLCK, false);
	return fits;
}

/* Each sleeps on the ticket before its own, so only the head of the queue polls. */
static void wait_in_line(int counter, off_t tickets, bool (*take)(void))
{
	slots_lock(LOCK_CELLS, F_WRLCK, true);
	off_t ticket = (off_t)(cell_read(counter) & 0xffffffff);
	cell_write(counter, (uint64_t)ticket + 1);
	slots_lock(tickets + ticket, F_WRLCK, false);
	slots_lock(LOCK_CELLS, F_UNLCK, false);

	slots_lock(tickets + ticket - 1, F_WRLCK, true);
	slots_lock(tickets + ticket - 1, F_UNLCK, false);
	while (!take())
		sleep_ms(4);
	slots_lock(tickets + ticket, F_UNLCK, false);
}

void slots_enter(uint64_t peak, uint64_t budget)
{
	slots.peak = peak;
	slots.budget = budget;
	wait_in_line(CELL_NEXT_TICKET, LOCK_TICKETS, slot_take);
}

bool slots_resume(void)
{
	return slot_take();
}

static bool admission_take(void)
{
	for (int i = 0; i < slots.most_admitted; i++)
		if (slots_lock(LOCK_ADMITTED + i, F_WRLCK, false))
			return true;
	return false;
}

void slots_admit(int most)
{
	slots.most = machine_cores();
	slots.most_admitted = most < MOST_SLOTS ? most : MOST_SLOTS;
	wait_in_line(CELL_NEXT_ADMISSION, LOCK_ADMISSION_TICKETS, admission_take);
}

int slots_take_remote(int cores)
{
	for (int i = 0; i < cores && i < MOST_SLOTS; i++) {
		if (!slots.held_remote[i] && slots_lock(LOCK_REMOTE + i, F_WRLCK, false)) {
			slots.held_remote[i] = true;
			return i;
		}
	}
	return -1;
}

void slots_return_remote(int core)
{
	slots.held_remote[core] = !slots_lock(LOCK_REMOTE + core, F_UNLCK, false);
}

int slots_widen(int wanted)
{
	int gained = 0;

	for (; gained < wanted && slots.server.limit != 1; gained++) {
		if (slots.server.named && !jobserver_take(&slots.server))
			break;
		if (!slot_take()) {
			jobserver_return_one(&slots.server);
			break;
		}
	}
	return gained;
}

void slots_narrow(void)
{
	for (int i = MOST_SLOTS; i--;) {
		if (slots.held[i]) {
			slots.held[i] = !slots_lock(LOCK_SLOTS + i, F_UNLCK, false);
			break;
		}
	}
	jobserver_return_one(&slots.server);
}

void slots_leave(uint64_t peak)
{
	slots_lock(LOCK_CELLS, F_WRLCK, true);
	if (peak > cell_read(CELL_LARGEST_PEAK))
		cell_write(CELL_LARGEST_PEAK, peak);
	for (int i = 0; i < MOST_SLOTS; i++)
		if (slots.held[i])
			slots.held[i] = !slots_lock(LOCK_SLOTS + i, F_UNLCK, false);
	slots_lock(LOCK_CELLS, F_UNLCK, false);
	jobserver_return(&slots.server);
}
