#include "run/jobserver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/words.h"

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
