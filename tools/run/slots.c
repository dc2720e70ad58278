#include "run/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"
#include "base/sealed.h"
#include "config/layout.h"
#include "run/machine.h"

/* The file is an array of 64-bit numbers: these three, then the bytes that each slot reserves. */
enum { CELL_NEXT_TICKET, CELL_LARGEST_PEAK, CELL_SLOTS_USED, CELL_FIRST_SLOT };

/* Locks lie far apart, and need no data under them. */
#define LOCK_CELLS ((off_t)0)
#define LOCK_SLOTS ((off_t)1 << 10)
#define LOCK_TICKETS ((off_t)1 << 24)
#define LOCK_OUTPUTS ((off_t)1 << 40)
#define MOST_SLOTS 4096
#define FIRST_GUESS ((uint64_t)512 << 20)

static struct {
	int fd;
	struct jobserver server;
	uint64_t peak, budget;
	int most; /* slots in all; Make counts them itself when it has a jobserver */
	bool held[MOST_SLOTS];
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
	slots.fd = open(layout_path(state, PLACE_SLOTS, NULL), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	slots.server = jobserver_open();
	slots.most = slots.server.named ? MOST_SLOTS : machine_cores();
}

const struct jobserver *slots_jobserver(void)
{
	return &slots.server;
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
void slots_enter(uint64_t peak, uint64_t budget)
{
	slots.peak = peak;
	slots.budget = budget;
	slots_lock(LOCK_CELLS, F_WRLCK, true);
	off_t ticket = (off_t)(cell_read(CELL_NEXT_TICKET) & 0xffffffff);
	cell_write(CELL_NEXT_TICKET, (uint64_t)ticket + 1);
	slots_lock(LOCK_TICKETS + ticket, F_WRLCK, false);
	slots_lock(LOCK_CELLS, F_UNLCK, false);

	slots_lock(LOCK_TICKETS + ticket - 1, F_WRLCK, true);
	slots_lock(LOCK_TICKETS + ticket - 1, F_UNLCK, false);
	while (!slot_take())
		sleep_ms(4);
	slots_lock(LOCK_TICKETS + ticket, F_UNLCK, false);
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
