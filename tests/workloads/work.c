/*
 * usage: work [-i] [-t THREADS] [-c CHILDREN] STEP N [STEP N]...
 * Does the steps in each of that many threads and children, or else itself. The steps:
 *   pages N    faults        writes N   write calls      stores N   stores to WATCHED
 *   loop N     2N instructions   spin N     ms of CPU    sleep N    ms asleep
 *   forks N    children that exit at once, one after another
 *   keep N     pages that stay until the exit
 *   cpu N      moves to that CPU
 *   sockets N, mappings N    the same
 *   naps N     sleeps of a microsecond      zeros N    pages that the kernel fills
 *   park N     threads that sleep until the exit
 *   threads N  threads that end at once, in turn     serve N    the same, one each ms
 *   switch N   sends enable (1) or disable (0) to descriptor 3, and reads the answer from 4
 *   untraced N  ms of CPU in a child that ptrace is not told of, like a thread of io_uring
 *   flops N    on x86-64, 3N double and 4N single operations, 2N loads and N stores
 *   exec N     becomes `work pages N`
 * With -i it ignores SIGCHLD.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "work.h"

#define WATCHED ((void *)0x10000000)

static char **steps;

static void store(size_t count)
{
	for (size_t i = 0; i < count; i++)
		*(volatile uint64_t *)WATCHED = i;
}

static void add_floats(uint64_t rounds)
{
#ifdef __x86_64__
	_Alignas(16) double cells[4] = {0};

	__asm__ volatile("pxor %%xmm0, %%xmm0\n"
	                 "1: addsd (%1), %%xmm0; addpd (%1), %%xmm0; addps %%xmm0, %%xmm0\n"
	                 "movaps %%xmm0, 16(%1); dec %0; jnz 1b"
	                 : "+&r"(rounds)
	                 : "r"(cells)
	                 : "cc", "memory", "xmm0");
#else
	errx(2, "cannot do %llu rounds of flops on this processor", (unsigned long long)rounds);
#endif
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

static void keep_sockets(size_t count)
{
	while (count--)
		if (socket(AF_UNIX, SOCK_STREAM, 0) < 0)
			err(1, "socket");
}

/* Neighbours differ in their protection, or the kernel would merge them. */
static void keep_mappings(size_t count)
{
	while (count--)
		if (mmap(NULL, 1, count % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
		         -1, 0) == MAP_FAILED)
			err(1, "mmap");
}

static void nap(size_t count)
{
	while (count--)
		usleep(1);
}

static void read_zeros(size_t count)
{
	const size_t size = count * (size_t)getpagesize();
	char *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(map, size, MADV_NOHUGEPAGE);
	if (read(open("/dev/zero", O_RDONLY), map, size) < 0)
		err(1, "read");
}

static void *stay_or_end(void *stays)
{
	while (stays)
		pause();
	return NULL;
}

static void start_threads(size_t count, bool stay, useconds_t pause_us)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_attr_setguardsize(&small, 0);
	while (count--) {
		if (pthread_create(&thread, &small, stay_or_end, stay ? steps : NULL))
			errx(1, "cannot start a thread");
		if (!stay)
			pthread_join(thread, NULL);
		if (pause_us)
			usleep(pause_us);
	}
}

static void spin_untraced(double seconds)
{
	if (!syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0)) {
		spin(seconds);
		_exit(0);
	}
	wait(NULL);
}

static void switch_counting(bool on)
{
	char ack[5];

	if (dprintf(3, on ? "enable\n" : "disable\n") < 0 ||
	    read(4, ack, sizeof ack) != sizeof ack || strcmp(ack, "ack\n"))
		errx(1, "no acknowledgement");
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
		else if (!strcmp(*step, "flops"))
			add_floats(n);
		else if (!strcmp(*step, "spin"))
			spin((double)n / 1e3);
		else if (!strcmp(*step, "sleep"))
			usleep((useconds_t)n * 1000);
		else if (!strcmp(*step, "forks"))
			fork_in_turn(n);
		else if (!strcmp(*step, "cpu"))
			move_to_cpu(n);
		else if (!strcmp(*step, "sockets"))
			keep_sockets(n);
		else if (!strcmp(*step, "mappings"))
			keep_mappings(n);
		else if (!strcmp(*step, "naps"))
			nap(n);
		else if (!strcmp(*step, "zeros"))
			read_zeros(n);
		else if (!strcmp(*step, "park"))
			start_threads(n, true, 0);
		else if (!strcmp(*step, "threads"))
			start_threads(n, false, 0);
		else if (!strcmp(*step, "serve"))
			start_threads(n, false, 1000);
		else if (!strcmp(*step, "switch"))
			switch_counting(n);
		else if (!strcmp(*step, "untraced"))
			spin_untraced((double)n / 1e3);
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

	for (int option; (option = getopt(argc, argv, "it:c:")) != -1;) {
		if (option == 'i')
			signal(SIGCHLD, SIG_IGN);
		else
			*(option == 't' ? &threads : &children) = strtoul(optarg, NULL, 0);
	}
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
