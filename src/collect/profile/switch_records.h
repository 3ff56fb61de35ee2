/*
 * Gives a profile the records of its threads' context switches. Each switch then costs the command
 * about a microsecond. So in a burst the records pause, and readings of /proc take their place.
 *
 * While any such event is open, even a disabled one, the kernel walks all of a task's events at
 * each switch. An inherited one must not be closed, since the kernel would then stop swapping the
 * contexts of related tasks, which costs far more. With privilege, a command's switches therefore
 * come from events on whole CPUs, which a pause closes.
 */
#pragma once

#include "base/number_map.h"
#include "collect/tasks/records.h"

struct switch_records {
	struct collector collector;
	struct records *records;
	/* The profiler opens and closes the rings, and subscribes to the switches and readings. */
	struct cpu_rings rings;
	struct subscriber subscriber;

	struct perf_fds fds;
	struct number_map living; /* the followed threads; only the keys matter */
	bool whole_cpus, is_counting, is_paused;
	const char *cause; /* who switched too often; NULL if there was no pause */
	bool cannot_pause; /* the kernel keeps no schedstat */

	/* What has happened since `window_ns`: */
	uint64_t window_ns, switches, foreign_switches, exits;
	uint64_t read_switches; /* their sum over the threads, at the last reading */
};

/* Add it before the profiler, which must get the last readings while it still counts. */
struct switch_records *switch_records_add(struct records *records);
