/*
 * Functions whose shares are known, for --profile.
 *
 *   phases alternate ROUNDS  `compute` for 0.1 ms, then 2 page faults in `touch`, and again
 *   phases split MS PERCENT  `first` for that share of the CPU time and `second` for the rest, in
 *                            turns of random lengths; prints the share that `first` really had
 *   phases loops N M         N rounds of a loop in `first`, then M in `second`
 *   phases wait MS           sleeps that long in `doze`, and computes for as long
 *   phases deep MS           computes under more stack than a sample copies
 *   phases threads MS        `first` in one thread and `second` in a child process, each that long
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline, disable_tail_calls))
#else
#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

/* Each use has its own constant, so that no linker folds the functions into one. */
#define SPIN(rounds, constant)                       \
	for (long i = 0, sum = 0; i < (rounds); i++) \
	__asm__ volatile("" : "=r"(sum) : "0"(sum * 3 + (constant)))

KEPT static void compute(long rounds)
{
	SPIN(rounds, 1);
}

KEPT static void first(long rounds)
{
	SPIN(rounds, 2);
}

KEPT static void second(long rounds)
{
	SPIN(rounds, 3);
}

KEPT static void touch(volatile char *pages, long page_size)
{
	pages[0] = pages[page_size] = 1;
}

KEPT static void doze(long ms)
{
	nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

KEPT static void descend(int levels, long rounds)
{
	char frame[4000];

	__asm__ volatile("" : : "r"(frame) : "memory");
	if (levels)
		descend(levels - 1, rounds);
	else
		compute(rounds);
}

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static long rounds_per_ms(void)
{
	const double start = cpu_ms();

	compute(1000000);
	return (long)(1000000 / (cpu_ms() - start));
}

static void spin_for(void (*function)(long), long ms)
{
	for (const double end = cpu_ms() + (double)ms; cpu_ms() < end;)
		function(500000);
}

static void alternate(long count)
{
	const long page_size = sysconf(_SC_PAGESIZE), rounds = rounds_per_ms() / 10;
	const size_t size = (size_t)(2 * count * page_size);
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++) {
		compute(rounds);
		touch(pages + 2 * i * page_size, page_size);
	}
}

static void split(long ms, long percent)
{
	double in_first = 0, now;

	srandom((unsigned)getpid());
	while ((now = cpu_ms()) < (double)ms) {
		first(random() % 10000 * percent);
		in_first += cpu_ms() - now;
		second(random() % 10000 * (100 - percent));
	}
	printf("%.2f\n", 100 * in_first / cpu_ms());
}

static void *run_first(void *ms)
{
	spin_for(first, *(long *)ms);
	return NULL;
}

static void threads(long ms)
{
	pthread_t thread;

	if (!fork()) {
		spin_for(second, ms);
		_exit(0);
	}
	pthread_create(&thread, NULL, run_first, &ms);
	pthread_join(thread, NULL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";
	const long a = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	const long b = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	if (!strcmp(mode, "alternate")) {
		alternate(a);
	} else if (!strcmp(mode, "split")) {
		split(a, b);
	} else if (!strcmp(mode, "loops")) {
		first(a);
		second(b);
	} else if (!strcmp(mode, "wait")) {
		doze(a);
		spin_for(compute, a);
	} else if (!strcmp(mode, "deep")) {
		descend(40, a * rounds_per_ms());
	} else if (!strcmp(mode, "threads")) {
		threads(a);
	} else {
		return 2;
	}
	return 0;
}
