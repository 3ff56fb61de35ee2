/* Pieces of work with known counts. */
#pragma once

#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Exactly `count` page faults. */
static inline char *keep_pages(size_t count)
{
	const size_t page = (size_t)getpagesize(), size = (count + 1) * page;
	char *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED)
		err(1, "mmap");
	madvise(map, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		((volatile char *)map)[i * page] = 1;
	return map;
}

static inline void touch_pages(size_t count)
{
	munmap(keep_pages(count), (count + 1) * (size_t)getpagesize());
}

/* Exactly 2 * rounds instructions, of which `rounds` are branches. rounds must not be 0. */
static inline void loop(uint64_t rounds)
{
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

/* A program that calls sched_setaffinity() by name gets no counters for single CPUs under -C. */
static inline void move_to_cpu(size_t cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (syscall(SYS_sched_setaffinity, 0, sizeof cpus, &cpus))
		err(1, "cannot move to CPU %zu", cpu);
}

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Uses this much of the thread's CPU time, nearly all in user mode. */
static inline void spin(double seconds)
{
	const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		loop(100000);
}

/* argv[index] as a number, or `fallback` if there are not that many. */
static inline size_t number_argument(int argc, char **argv, int index, size_t fallback)
{
	return index < argc ? strtoul(argv[index], NULL, 0) : fallback;
}
