/*
 * usage: direct EVENTS STEP...
 *   start, stop, reset, pages N, loop N, cpu N, close-files, fork (the child goes on)
 *   read            prints pcount_read()'s outcome and the values
 *   read-elsewhere  the same from another thread
 *   counts          prints a line for each event: name, value, status, coverage, user only
 * A call that fails prints its errno and pcount_error() to stderr.
 */
#include <errno.h>
#include <inttypes.h>
#include <pcount.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "workloads/work.h"

enum { MAX_EVENTS = 32, MANY_FILES = 40000 };

static struct pcount *counters;

static int check(int outcome)
{
	if (errno != EILSEQ)
		errx(2, "a call changed errno");
	if (outcome)
		fprintf(stderr, "%d %s\n", -outcome, pcount_error());
	return outcome;
}

#define CALL(call) (errno = EILSEQ, check(call))

static void *print_values(void *unused)
{
	uint64_t values[MAX_EVENTS] = {0};

	fputs(CALL(pcount_read(counters, values, MAX_EVENTS)) ? "failed" : "exact", stdout);
	for (size_t i = 0; i < pcount_size(counters); i++)
		printf(" %" PRIu64, values[i]);
	putchar('\n');
	return unused;
}

static void print_counts(void)
{
	static const char *const statuses[] = {"exact", "estimated", "incomplete", "not-counted"};
	struct pcount_count counts[MAX_EVENTS];

	if (CALL(pcount_read_counts(counters, counts, MAX_EVENTS)))
		return;
	for (size_t i = 0; i < pcount_size(counters); i++)
		printf("%s %" PRIu64 " %s %.3f %d\n", counts[i].name, counts[i].value,
		       statuses[counts[i].status], counts[i].coverage, counts[i].user_only);
}

#define IS(word) (!strcmp(*step, word))

int main(int argc, char **argv)
{
	pthread_t thread;

	touch_pages(0);
	if (argc < 2 || CALL(pcount_open(&counters, argv[1])))
		return 1;
	for (char **step = argv + 2; *step; step++) {
		if (IS("start") || IS("stop"))
			CALL(IS("start") ? pcount_start(counters) : pcount_stop(counters));
		else if (IS("reset"))
			CALL(pcount_reset(counters));
		else if (IS("pages"))
			touch_pages(strtoul(*++step, NULL, 0));
		else if (IS("loop"))
			loop(strtoul(*++step, NULL, 0));
		else if (IS("cpu"))
			move_to_cpu(strtoul(*++step, NULL, 0));
		else if (IS("read"))
			print_values(NULL);
		else if (IS("read-elsewhere") && !pthread_create(&thread, NULL, print_values, NULL))
			pthread_join(thread, NULL);
		else if (IS("counts"))
			print_counts();
		else if (IS("close-files"))
			for (int fd = STDERR_FILENO + 1; fd < MANY_FILES; fd++)
				close(fd);
		else if (IS("fork") && !fflush(stdout) && fork())
			_exit(wait(NULL) < 0);
	}
	pcount_close(counters);
	return 0;
}
