/* usage: rate-of TYPE CONFIG. Asks the kernel for that event's count per instruction of a loop. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "work.h"

enum { ROUNDS = 500000 };

static uint64_t read_count(int fd)
{
	uint64_t count;

	if (read(fd, &count, sizeof count) != sizeof count)
		err(1, "cannot count");
	return count;
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = (uint32_t)number_argument(argc, argv, 1, 0),
		.config = number_argument(argc, argv, 2, 0),
		.exclude_kernel = 1,
	};
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");

	const uint64_t before = read_count(fd);

	loop(ROUNDS);
	printf("%g\n", (double)(read_count(fd) - before) / (2 * ROUNDS));
	return 0;
}
