/*
 * The instructions that read a counter and the clock from user space, and an inline read(2).
 *
 * Returns are mispredicted after a system call, so avoiding libc's wrapper saves time. The inline
 * version also leaves errno alone and is not a cancellation point.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#if defined(__x86_64__)

#define PROCESSOR_HAS_USER_READS 1

/* Waits for earlier instructions to finish, so that they are counted, and reads the counter. */
static inline uint64_t processor_counter(uint32_t number)
{
	uint64_t low, high;

	__asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number));
	return high << 32 | low;
}

static inline uint64_t processor_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

static inline long processor_read(int fd, void *buffer, size_t size)
{
	long outcome = SYS_read;

	__asm__ volatile("syscall"
	                 : "+a"(outcome)
	                 : "D"(fd), "S"(buffer), "d"(size)
	                 : "rcx", "r11", "memory");
	return outcome;
}

#elif defined(__aarch64__)

#define PROCESSOR_HAS_USER_READS 1

/*
 * Jumps into a table of reads, because PMSELR_EL0 is not saved when the thread is preempted. Number
 * 31 is the cycle counter, and 32 is Armv9.4's instruction counter. The barrier lets earlier
 * instructions finish, so that they are counted.
 */
static inline uint64_t processor_counter(uint32_t number)
{
	uint64_t value;

#define ENTRY(name) "hint 36 /* bti j */; mrs %0, " name "; b 2f; nop\n"
	/* clang-format off */
	__asm__ volatile("isb; adr %0, 1f; add %0, %0, %w1, uxtw 4; br %0\n"
	                 "1: .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
	                 "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
	                 ENTRY("pmevcntr\\n\\()_el0")
	                 ".endr\n"
	                 ENTRY("pmccntr_el0")
	                 ENTRY("s3_3_c9_c4_0")
	                 "2:"
	                 : "=&r"(value)
	                 : "r"(number));
	/* clang-format on */
#undef ENTRY
	return value;
}

static inline uint64_t processor_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline long processor_read(int fd, void *buffer, size_t size)
{
	register long x8 __asm__("x8") = SYS_read, x0 __asm__("x0") = fd;
	register void *x1 __asm__("x1") = buffer;
	register size_t x2 __asm__("x2") = size;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
	return x0;
}

#else

#include <errno.h>
#include <unistd.h>

#include "sys/clock.h"

#define PROCESSOR_HAS_USER_READS 0
#define processor_counter(number) ((uint64_t)(number))
#define processor_ticks() monotonic_ns()

static inline long processor_read(int fd, void *buffer, size_t size)
{
	const int host_errno = errno;
	const long outcome = syscall(SYS_read, fd, buffer, size);

	errno = host_errno;
	return outcome;
}

#endif
