/*
 * usage: where STEP...
 * Prints the CPUs that its tasks may use as they start, on one line. The steps:
 *   self    thread    nested (a thread's thread)    fork    spawn
 *   stray (a thread that frees itself)    exec (from a thread, with the remaining steps)
 *   idle, busy (threads that sleep or spin beside the later steps)    spin
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static char *self;

static void *print_cpus(void *unused)
{
	const char *separator = "";
	cpu_set_t cpus[8];

	if (sched_getaffinity(0, sizeof cpus, cpus))
		err(1, "sched_getaffinity");
	for (size_t cpu = 0; cpu < 8 * sizeof cpus; cpu++) {
		if (CPU_ISSET_S(cpu, sizeof cpus, cpus)) {
			dprintf(STDOUT_FILENO, "%s%zu", separator, cpu);
			separator = ",";
		}
	}
	dprintf(STDOUT_FILENO, " ");
	return unused;
}

static void in_thread(void *(*work)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, argument))
		errx(1, "cannot start a thread");
	pthread_join(thread, NULL);
}

static void *nest(void *unused)
{
	in_thread(print_cpus, NULL);
	return unused;
}

static void *stray(void *unused)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof all);
	sched_setaffinity(0, sizeof all, &all);
	return unused;
}

static void *work(void *unused)
{
	spin(0.15);
	return unused;
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

static void *exec_rest(void *steps)
{
	*(char **)steps = self;
	execvp(self, steps);
	err(1, "%s", self);
}

int main(int argc, char **argv)
{
	pthread_t idle, busy[8];
	size_t busy_count = 0;
	pid_t child;

	self = argv[0];
	for (char **step = argv + 1; step < argv + argc; step++) {
		if (!strcmp(*step, "self"))
			print_cpus(NULL);
		else if (!strcmp(*step, "thread"))
			in_thread(print_cpus, NULL);
		else if (!strcmp(*step, "nested"))
			in_thread(nest, NULL);
		else if (!strcmp(*step, "stray"))
			in_thread(stray, NULL);
		else if (!strcmp(*step, "idle"))
			pthread_create(&idle, NULL, rest, NULL);
		else if (!strcmp(*step, "busy"))
			pthread_create(&busy[busy_count++ % 8], NULL, work, NULL);
		else if (!strcmp(*step, "spin"))
			work(NULL);
		else if (!strcmp(*step, "exec"))
			in_thread(exec_rest, step);
		else if (!strcmp(*step, "spawn"))
			posix_spawnp(&child, self, NULL, NULL,
			             (char *[]){self, (char[]){"self"}, NULL}, environ);
		else if (strcmp(*step, "fork"))
			errx(2, "unknown step %s", *step);
		else if (!fork())
			_exit(nest(NULL) != NULL);
		wait(NULL);
	}
	while (busy_count)
		pthread_join(busy[--busy_count % 8], NULL);
	return 0;
}
