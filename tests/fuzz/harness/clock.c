/*
 * Limits a target by the CPU time that it has used. libFuzzer's own limits go by the clock, so on
 * a busy machine they would cut a run short, and take a quick input for a hang.
 */
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

enum { SECONDS_FOR_ONE_INPUT = 25 };

/* The linker's --wrap puts the second between libFuzzer and the target. */
int __real_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static long limit; /* in seconds; 0 if there is none */

static long cpu_seconds(void)
{
	return clock() / CLOCKS_PER_SEC;
}

static void report(void)
{
	fprintf(stderr, "stat::cpu_seconds: %ld\n", cpu_seconds());
}

/* libFuzzer then prints the stack, and keeps the input. */
static void give_up(int number)
{
	(void)number;
	abort();
}

__attribute__((constructor)) static void start(void)
{
	const char *seconds = getenv("FUZZ_CPU_SECONDS");

	limit = seconds ? strtol(seconds, NULL, 10) : 0;
	signal(SIGPROF, give_up);
	atexit(report);
}

int __wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_FOR_ONE_INPUT}, NULL);
	int result = __real_LLVMFuzzerTestOneInput(data, size);

	/* On this signal libFuzzer prints its counts, and ends without what exit() would do. */
	if (limit && cpu_seconds() >= limit) {
		limit = 0;
		__lsan_do_leak_check();
		report();
		raise(SIGUSR1);
	}
	return result;
}
