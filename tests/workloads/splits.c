/*
 * Programs that measure their own split, for --profile. Each prints the true own count of `hot`:
 * its CPU time in nanoseconds, or in the modes with faults their number.
 *
 *   splits steady MS       `hot` and `cold` in turns of random lengths
 *   splits periodic MS     `hot` in the first 30% of each millisecond
 *   splits processes N     `cold` for 30 ms, then N children that spend 0.5 ms each in `hot`
 *   splits threads N       the same with threads
 *   splits slow N          N such children, with a sleep of 20 ms after each
 *   splits forking N       0.25 ms in `hot`, then a fork and a wait, N times
 *   splits pool N          four threads take N jobs of random lengths, a third of them `hot`
 *   splits switching N     two processes pass a byte back and forth, with 20 us in `hot` each time
 *   splits sleepy N        sleeps for 0.2 ms, then 0.1 ms in `hot`, N times
 *   splits rare N          N faults in `cold`, then 90 in `hot`
 *   splits bursts N        N bursts of faults of random sizes, a quarter of them in `hot`
 *
 * These print nothing:
 *
 *   splits pipes N         as `switching`, with no work
 *   splits nap MS          as `pipes`, while a thread begins a sleep of that length in `nap`
 *   splits idle MS         three threads wait for ever, while the first works and sleeps in `nap`
 *   splits recursion MS    1,000 deep, by random paths through `left` and `right`
 *
 * Times become rounds of a loop, by its speed at the start. A third argument gives the rounds in a
 * millisecond instead, so that every run does the same work.
 */
#include <pthread.h>
#include <stdbool.h>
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

enum { US = 1000, MS = 1000 * US };

static long *truth; /* shared with the children */
static long rounds_per_ms, jobs_left;

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* Each function has its own constant, so that no linker folds them into one. */
#define WORK(name, constant)                                                          \
	KEPT static void name(long rounds, volatile char *pages, long count)          \
	{                                                                             \
		for (long i = 0, sum = 0; i < rounds; i++)                            \
			__asm__ volatile("" : "=r"(sum) : "0"(sum * 3 + (constant))); \
		for (long i = 0; i < count; i++)                                      \
			pages[i * getpagesize()] = 1;                                 \
	}

WORK(hot, 1)
WORK(cold, 2)

static void spend_cold(long ns)
{
	cold(ns * rounds_per_ms / MS, NULL, 0);
}

/* Half of each reading of the clock lies inside the time measured, so one more is taken off. */
static void spend_hot(long ns)
{
	const long before = now_ns(CLOCK_THREAD_CPUTIME_ID),
		   start = now_ns(CLOCK_THREAD_CPUTIME_ID);

	hot(ns * rounds_per_ms / MS, NULL, 0);
	__atomic_fetch_add(truth, now_ns(CLOCK_THREAD_CPUTIME_ID) - start - (start - before),
	                   __ATOMIC_RELAXED);
}

static void fault(bool is_hot, long count)
{
	const size_t size = (size_t)(count * getpagesize() + 1);
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size, MADV_NOHUGEPAGE);
	(is_hot ? hot : cold)(0, pages, count);
	munmap(pages, size);
	*truth += is_hot ? count : 0;
}

KEPT static void nap(long ns)
{
	nanosleep(&(struct timespec){ns / 1000 / MS, ns % (1000L * MS)}, NULL);
}

static void steady(long ms)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < ms * MS) {
		spend_hot(random() % (300L * US));
		spend_cold(random() % (700L * US));
	}
}

static void periodic(long ms)
{
	for (long next = now_ns(CLOCK_MONOTONIC); ms--;) {
		spend_hot(300L * US);
		for (next += MS; now_ns(CLOCK_MONOTONIC) < next;)
			spend_cold(5L * US);
	}
}

static void in_child(long ns)
{
	if (!fork()) {
		if (ns)
			spend_hot(ns);
		_exit(0);
	}
	wait(NULL);
}

static void processes(long count)
{
	spend_cold(30L * MS);
	while (count--)
		in_child(500L * US);
}

static void slow(long count)
{
	while (count--) {
		in_child(500L * US);
		nap(20L * MS);
	}
}

static void *short_thread(void *unused)
{
	spend_hot(500L * US);
	return unused;
}

static void threads(long count)
{
	spend_cold(30L * MS);
	for (pthread_t thread; count--; pthread_join(thread, NULL))
		pthread_create(&thread, NULL, short_thread, NULL);
}

static void forking(long count)
{
	while (count--) {
		spend_hot(250L * US);
		in_child(0);
	}
}

static void *take_jobs(void *unused)
{
	for (long job; (job = __atomic_fetch_sub(&jobs_left, 1, __ATOMIC_RELAXED)) > 0;)
		(job % 3 ? spend_cold : spend_hot)(random() % MS);
	return unused;
}

static void pool(long count)
{
	pthread_t workers[4];

	jobs_left = count;
	for (int i = 0; i < 4; i++)
		pthread_create(&workers[i], NULL, take_jobs, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(workers[i], NULL);
}

static void pass_byte(long count, long work_ns)
{
	int there[2], back[2];
	char byte = 0;

	if (pipe(there) || pipe(back))
		exit(1);
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			continue;
		_exit(0);
	}
	while (count-- && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
		if (work_ns)
			spend_hot(work_ns);
	close(there[1]);
	wait(NULL);
}

static void switching(long count)
{
	pass_byte(count, 20L * US);
}

static void pipes(long count)
{
	pass_byte(count, 0);
}

static void sleepy(long count)
{
	while (count--) {
		nap(200L * US);
		spend_hot(100L * US);
	}
}

static void rare(long count)
{
	fault(false, count);
	fault(true, 90);
}

static void bursts(long count)
{
	while (count--) {
		fault(count % 4 == 0, random() % 300);
		spend_cold(MS);
	}
}

/* It waits until the switches have begun. */
static void *nap_later(void *ms)
{
	spend_cold(20L * MS);
	nap(*(long *)ms * MS);
	return NULL;
}

static void nap_in_burst(long ms)
{
	pthread_t thread;

	pthread_create(&thread, NULL, nap_later, &ms);
	pipes(30000);
	pthread_join(thread, NULL);
}

static void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

static void idle(long ms)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, wait_for_ever, NULL);
	for (long i = 0; i < ms; i += 5) {
		spend_cold(MS);
		nap(4L * MS);
	}
}

static void right(int depth);

KEPT static void left(int depth)
{
	if (depth)
		(random() & 1 ? left : right)(depth - 1);
	else
		spend_hot(100L * US);
}

KEPT static void right(int depth)
{
	if (depth)
		(random() & 2 ? left : right)(depth - 1);
	else
		spend_cold(100L * US);
}

static void recursion(long ms)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < ms * MS)
		left(1000);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long);
		bool prints;
	} modes[] = {{"steady", steady, true},       {"periodic", periodic, true},
	             {"processes", processes, true}, {"threads", threads, true},
	             {"forking", forking, true},     {"pool", pool, true},
	             {"switching", switching, true}, {"sleepy", sleepy, true},
	             {"rare", rare, true},           {"bursts", bursts, true},
	             {"pipes", pipes, false},        {"nap", nap_in_burst, false},
	             {"slow", slow, true},           {"idle", idle, false},
	             {"recursion", recursion, false}};
	const long start = now_ns(CLOCK_THREAD_CPUTIME_ID);

	cold(1000000, NULL, 0);
	rounds_per_ms = 1000000L * MS / (now_ns(CLOCK_THREAD_CPUTIME_ID) - start);
	if (argc > 3)
		rounds_per_ms = strtol(argv[3], NULL, 10);
	truth = mmap(NULL, sizeof *truth, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
	             0);
	srandom(argc > 3 ? 1 : (unsigned)getpid());
	for (size_t i = 0; argc >= 3 && i < sizeof modes / sizeof *modes; i++) {
		if (strcmp(argv[1], modes[i].name))
			continue;
		modes[i].run(strtol(argv[2], NULL, 10));
		if (modes[i].prints)
			printf("%ld\n", *truth);
		return 0;
	}
	return 2;
}
