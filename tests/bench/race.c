/*
 * usage: race ROUNDS 'COMMAND'...
 * Runs the commands in turn, so that drift hits all alike, with their output thrown away. Prints a
 * line for each: the medians of its wall time (ms), CPU time (ms) and peak memory (KiB).
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "sys/clock.h"

enum { WALL, CPU, MEMORY, MEASURES };

struct racer {
	struct strings words;
	double *values[MEASURES];
};

static double milliseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

static void run_once(const struct racer *racer, size_t round,
                     const posix_spawn_file_actions_t *quiet)
{
	const char *const *words = racer->words.items;
	const uint64_t start = monotonic_ns();
	struct rusage usage;
	int status;
	pid_t pid;

	if (posix_spawnp(&pid, words[0], quiet, NULL, (char *const *)words, environ) ||
	    wait4(pid, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", words[0]);
	racer->values[WALL][round] = (double)(monotonic_ns() - start) / 1e6;
	racer->values[CPU][round] = milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime);
	racer->values[MEMORY][round] = (double)usage.ru_maxrss;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	const size_t rounds = argc > 2 ? strtoul(argv[1], NULL, 10) : 0, count = (size_t)argc - 2;
	struct arena arena = {0};
	posix_spawn_file_actions_t quiet;

	if (!rounds)
		errx(2, "usage: race ROUNDS 'COMMAND'...");

	struct racer *racers = ARENA_NEW(&arena, struct racer, count);

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
	for (size_t i = 0; i < count; i++) {
		racers[i].words = strings_split(&arena, argv[i + 2], ' ');
		strings_add(&arena, &racers[i].words, NULL);
		for (int m = 0; m < MEASURES; m++)
			racers[i].values[m] = ARENA_NEW(&arena, double, rounds);
	}
	for (size_t round = 0; round < rounds; round++)
		for (size_t i = 0; i < count; i++)
			run_once(&racers[(i + round) % count], round, &quiet);
	for (size_t i = 0; i < count * MEASURES; i++) {
		double *values = racers[i / MEASURES].values[i % MEASURES];

		qsort(values, rounds, sizeof *values, compare);
		printf("%.6g%c", values[rounds / 2], i % MEASURES == MEASURES - 1 ? '\n' : ' ');
	}
	posix_spawn_file_actions_destroy(&quiet);
	arena_free(&arena);
	return 0;
}
