/* Works out the earliest time at which the stops that pcount has just found can have happened. */
#include "collect/ptrace/function/stop_clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/macros.h"
#include "sys/clock.h"

long own_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

void stop_clock_open(struct stop_clock *clock)
{
	*clock = (struct stop_clock){.schedstat_fd =
	                                     open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC)};
}

/* It is the file's second number. A kernel without the file gives 0. */
static uint64_t read_queued_ns(const struct stop_clock *clock)
{
	char text[64] = "";

	if (pread(clock->schedstat_fd, text, sizeof text - 1, 0) < 0)
		return 0;
	return strtoull(strchrnul(text, ' '), NULL, 10);
}

/* If pcount has slept since it last found no stop, then the first new one woke it. */
void stop_clock_looking(struct stop_clock *clock)
{
	if (clock->is_looking)
		return;

	const uint64_t queued_ns = read_queued_ns(clock);
	const uint64_t woken_ns = monotonic_ns() - (queued_ns - clock->queued_ns);

	if (clock->saw_all && own_sleeps() != clock->sleeps)
		clock->empty_ns = MAX(clock->empty_ns, woken_ns);
	clock->stopped_after_ns = clock->empty_ns;
	clock->queued_ns = queued_ns;
	clock->is_looking = true;
}

void stop_clock_found_none(struct stop_clock *clock, bool saw_all)
{
	clock->is_looking = false;
	clock->saw_all = saw_all;
	if (!saw_all)
		return;
	clock->empty_ns = monotonic_ns();
	clock->sleeps = own_sleeps();
}

void stop_clock_close(struct stop_clock *clock)
{
	if (clock->schedstat_fd >= 0)
		close(clock->schedstat_fd);
	clock->schedstat_fd = -1;
}
