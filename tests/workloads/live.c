/*
 * usage: live THREADS [orphan]
 * Starts that many threads, which each call tick(), wait for all the others, and call it again.
 * With `orphan` a child does that, and its threads still wait when the first process ends.
 */
#include <pthread.h>
#include <stdio.h>

#include "work.h"

static pthread_barrier_t all;

void tick(void);
__attribute__((noinline)) void tick(void)
{
	__asm__ volatile("" : : : "memory");
}

static void *run(void *unused)
{
	tick();
	pthread_barrier_wait(&all);
	tick();
	return unused;
}

/* The first process ends once the returned descriptor is closed. */
static int become_orphan(void)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		err(1, "pipe");
	if (!fork())
		return ends[1];
	close(ends[1]);
	exit(read(ends[0], &byte, 1) != 0);
}

int main(int argc, char **argv)
{
	const size_t count = number_argument(argc, argv, 1, 1);
	const int first_process = argc > 2 ? become_orphan() : -1;
	const pid_t parent = getppid();
	pthread_t *threads = calloc(count, sizeof *threads);
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_barrier_init(&all, NULL, (unsigned)count + 1);
	for (size_t i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, run, NULL))
			errx(1, "cannot start thread %zu", i);
	while (first_process >= 0 && getppid() == parent) {
		close(first_process);
		usleep(10000);
	}
	pthread_barrier_wait(&all);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return puts("done") < 0;
}
