/*
 * usage: frames [jit | unlink | moved]
 * Makes a call of each kind that an unwinder must follow, between two SIGUSR2 for step-stacks.
 * With jit it calls through generated code instead. With unlink it first deletes its own file.
 * With moved it first moves its code to anonymous memory at the same address.
 */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT static __attribute__((noinline))
#elif defined(__aarch64__)
#define KEPT static __attribute__((noipa, target("branch-protection=pac-ret")))
#else
#define KEPT static __attribute__((noipa))
#endif
/* After a call, this keeps the compiler from making it a jump. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

KEPT void leaf(void)
{
	USE(0);
}

KEPT void realigned(size_t size)
{
	_Alignas(64) char aligned[64];
	const char *variable = alloca(size);

	leaf();
	USE(aligned);
	USE(variable);
}

KEPT void large(void)
{
	char buffer[10000];

	realigned(100);
	USE(buffer);
}

KEPT int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

KEPT void handler(int number)
{
	leaf();
	USE(number);
}

KEPT void every_kind(void)
{
	char letters[] = "ba";
	struct timespec now;

	large();
	qsort(letters, 2, 1, compare);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	USE(kill(getpid(), SIGUSR1));
}

/* Its callers have no instruction after the call. */
KEPT _Noreturn void last(void)
{
	kill(getpid(), SIGUSR2);
	_exit(0);
}

/* Sets up a frame pointer, and calls its argument. */
#ifdef __aarch64__
static const unsigned code[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
#else
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif

KEPT void through_generated_code(void)
{
	char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

	FILE *map = page == MAP_FAILED ? NULL : fopen(path, "w");

	if (!map)
		exit(1);
	memcpy(page, code, sizeof code);
	__builtin___clear_cache(page, page + sizeof code);
	kill(getpid(), SIGUSR2);
	((void (*)(void (*)(void)))page)(leaf);
	/* As some compilers do, it names the code only after running it. */
	fprintf(map, "%lx 1000 replaced\n%lx %zx JS:*hot app.js:1\n", (unsigned long)page,
	        (unsigned long)page, sizeof code);
	fclose(map);
	kill(getpid(), SIGUSR2);
	unlink(path);
	_exit(0);
}

KEPT void move_code(void)
{
	const uintptr_t page = (uintptr_t)getpagesize();
	char *start = (char *)((uintptr_t)leaf & -page);
	char *copy = mmap(NULL, page, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, start, page);
	__builtin___clear_cache(copy, copy + page);
	if (mremap(copy, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
		exit(1);
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, handler);
	signal(SIGUSR2, SIG_IGN);
	if (argc > 1 && !strcmp(argv[1], "jit"))
		through_generated_code();
	if (argc > 1 && !strcmp(argv[1], "moved"))
		move_code();
	else if (argc > 1)
		unlink(argv[0]);
	kill(getpid(), SIGUSR2);
	every_kind();
	last();
}
