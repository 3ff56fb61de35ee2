/* The clocks and timers, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/timerfd.h>
#include <time.h>

#include "base/error.h"
#include "base/macros.h"

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t thread_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns a descriptor that is readable once the timer has expired, until it is read or set. */
static inline int timer_open(void)
{
	const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	return fd < 0 ? FAIL_ERRNO("cannot make a timer") : fd;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

/* It expires at that time of monotonic_ns(), and then at each period. Either may be 0 for never. */
static inline int timer_set(int fd, uint64_t time_ns, uint64_t period_ns)
{
	const struct itimerspec when = {timespec_of(period_ns), timespec_of(time_ns)};

	return timerfd_settime(fd, TFD_TIMER_ABSTIME, &when, NULL) ? negative_errno() : 0;
}
