/*
 * usage: marker-cost software|hardware|none NAMES PAIRS
 * Prints nanoseconds, which in the guest are instructions: for the first begin and end, for a later
 * pair that goes round NAMES names, and for two bare reads of a like group, if any. Batches of the
 * two take turns, and the best of each stands.
 */
#include <linux/perf_event.h>
#include <math.h>
#include <pcount.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "workloads/work.h"

enum { BATCHES = 100, NAME_BYTES = 32 };

static int open_group(uint32_t type, const uint64_t *configs, size_t count)
{
	long leader = -1;

	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = {
			.size = sizeof attr,
			.type = type,
			.config = configs[i],
			.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
		                       PERF_FORMAT_TOTAL_TIME_RUNNING,
		};
		const long fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

		if (fd < 0)
			err(1, "perf_event_open");
		leader = i ? leader : fd;
	}
	return (int)leader;
}

static int open_bare(const char *kind)
{
	static const uint64_t hardware[] = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS};
	static const uint64_t software[] = {
		PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
		PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS};

	return strcmp(kind, "hardware") ? open_group(PERF_TYPE_SOFTWARE, software, 4)
	                                : open_group(PERF_TYPE_HARDWARE, hardware, 2);
}

static double now_ns(void)
{
	return seconds_on(CLOCK_MONOTONIC) * 1e9;
}

static double time_markers(char (*names)[NAME_BYTES], size_t name_count, size_t pairs)
{
	const double start = now_ns();

	for (size_t round = 0; round < pairs / name_count; round++) {
		for (size_t i = 0; i < name_count; i++) {
			pcount_region_begin(names[i]);
			pcount_region_end(names[i]);
		}
	}
	return (now_ns() - start) / (double)pairs;
}

static double time_reads(int fd, size_t pairs)
{
	const double start = now_ns();
	uint64_t words[8];

	for (size_t i = 0; i < 2 * pairs; i++)
		if (read(fd, words, sizeof words) < 0)
			err(1, "read");
	return (now_ns() - start) / (double)pairs;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: marker-cost software|hardware|none NAMES PAIRS");

	const size_t name_count = strtoul(argv[2], NULL, 0), pairs = strtoul(argv[3], NULL, 0);
	char(*names)[NAME_BYTES] = calloc(name_count, NAME_BYTES);
	double pair = INFINITY, bare = INFINITY;

	for (size_t i = 0; i < name_count; i++)
		snprintf(names[i], NAME_BYTES, "solve%zu", i);

	const double first = time_markers(names, 1, 1);
	const int fd = strcmp(argv[1], "none") ? open_bare(argv[1]) : -1;

	for (int batch = 0; batch < BATCHES; batch++) {
		pair = fmin(pair, time_markers(names, name_count, pairs));
		if (fd >= 0)
			bare = fmin(bare, time_reads(fd, pairs));
	}
	printf("first %.0f\npair %.1f\nbare %.1f\n", first, pair, bare);
	free(names);
	return 0;
}
