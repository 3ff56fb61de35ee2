/* System calls with no libc. They return -errno, and leave errno alone. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
	                 : "+a"(number)
	                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
	                 : "rcx", "r11", "memory");
	return number;
}

/* SYSTEM_CALL(close, fd). One cannot be an argument of another. */
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
	system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* For the calls that return an address. */
static inline bool is_error(long result)
{
	return result < 0 && result > -4096;
}
