/*
 * usage: work [-t THREADS] [-c CHILDREN] STEP N [STEP N]...
 * Does the steps in each of that many threads and children, or else itself. The steps:
 *   pages N    faults        writes N   write calls      stores N   stores to WATCHED
 *   loop N     2N instructions   spin N     ms of CPU    sleep N    ms asleep
 *   forks N    children that exit at once, one after another
 *   keep N     pages that stay until the exit
 *   cpu N      moves to that CPU
 *   exec N     becomes `work pages N`
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

#define WATCHED ((void *)0x10000000)

static char **steps;

static void store(size_t count)
{
	for (size_t i = 0; i < count; i++)
		*(volatile uint64_t *)WATCHED = i;
}

static void write_nothing(size_t count)
{
	while (count--)
		if (write(STDOUT_FILENO, "", 0))
			err(1, "write");
}

static void fork_in_turn(size_t count)
{
	while (count--) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
}

static void *do_steps(void *unused)
{
	for (char **step = steps; step[0] && step[1]; step += 2) {
		const size_t n = strtoul(step[1], NULL, 0);

		if (!strcmp(*step, "pages"))
			touch_pages(n);
		else if (!strcmp(*step, "keep"))
			keep_pages(n);
		else if (!strcmp(*step, "writes"))
			write_nothing(n);
		else if (!strcmp(*step, "stores"))
			store(n);
		else if (!strcmp(*step, "loop"))
			loop(n);
		else if (!strcmp(*step, "spin"))
			spin((double)n / 1e3);
		else if (!strcmp(*step, "sleep"))
			usleep((useconds_t)n * 1000);
		else if (!strcmp(*step, "forks"))
			fork_in_turn(n);
		else if (!strcmp(*step, "cpu"))
			move_to_cpu(n);
		else if (!strcmp(*step, "exec"))
			execlp("work", "work", "pages", step[1], NULL);
		else
			errx(2, "unknown step %s", *step);
	}
	return unused;
}

int main(int argc, char **argv)
{
	size_t threads = 0, children = 0;

	for (int option; (option = getopt(argc, argv, "t:c:")) != -1;)
		*(option == 't' ? &threads : &children) = strtoul(optarg, NULL, 0);
	steps = argv + optind;
	if (mmap(WATCHED, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
	         0) != WATCHED)
		err(1, "mmap");
	if (!threads && !children)
		do_steps(NULL);
	for (size_t i = 0; i < children; i++)
		if (!fork())
			_exit(do_steps(NULL) != NULL);

	pthread_t *ids = calloc(threads + 1, sizeof *ids);

	for (size_t i = 0; i < threads; i++)
		if (pthread_create(&ids[i], NULL, do_steps, NULL))
			errx(1, "cannot start thread %zu", i);
	for (size_t i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	free(ids);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
