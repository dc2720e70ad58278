/* GNU Make's limit on parallel jobs, as a recipe sees it in MAKEFLAGS. */
#ifndef KMK_RUN_JOBSERVER_H
#define KMK_RUN_JOBSERVER_H

#include <stdbool.h>

struct jobserver {
	int limit;             /* the N of -jN; 1 without -j; 0 if it is not stated */
	bool named;            /* Make or cargo counts the jobs */
	int read_fd, write_fd; /* -1 if the tokens are out of reach */
	int taken;
	char tokens[64];
};

/* Call it once. It may respell MAKEFLAGS, so that the compilers can find the tokens too. */
struct jobserver jobserver_open(void);
/* Takes a token if one is free now. */
bool jobserver_take(struct jobserver *server);
/* Each gives back what was taken, if anything: the last token, or all. */
void jobserver_return_one(struct jobserver *server);
void jobserver_return(struct jobserver *server);

#endif
