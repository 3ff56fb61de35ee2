/*
 * Opens the events that take the samples of --profile, and switches them as the program needs.
 *
 * Usually the counters that give the totals take their own samples, since a second set would not
 * fit the PMU. With rows of tasks their rings are needed for exit records, so copies take them.
 *
 * Some events also get a standby sampler, whose samples replace the usual ones while it is on:
 * - A new task starts with a whole period, so short tasks miss the clock. Its standby samples whole
 *   CPUs, whose clocks run on from task to task, or without that privilege has a short period.
 * - The kernel adapts a rare hardware event's period to less than x86 can count. Its standby has
 *   the shortest period that works.
 */
#pragma once

#include "collect/profile/sample_periods.h"
#include "collect/profile/stack_samples.h"
#include "collect/profile/switch_records.h"

struct standby {
	struct perf_fds fds;
	uint64_t period;
	bool is_on, has_been_on, whole_cpu;
	bool is_rare;     /* a hardware event needs it now, or once needed it and had none */
	uint64_t samples; /* of either sampler, since it was last judged */
	double last_count, last_running_ns;
};

struct samplers {
	struct pass *pass;
	struct records *records;
	uint64_t rate_hz;
	struct sample_period *periods; /* for each counter of the schedule */
	size_t clock_event;
	size_t switch_event; /* the column that the samples at switches fill, or NO_INDEX */
	uint64_t clock_period_ns;

	/* A burst of one kind of record cannot fill the rings of the others. */
	struct cpu_rings samples, switch_stacks;
	uint32_t most_stack;
	struct sampler *all; /* in order of id */
	size_t count;
	struct perf_fds copies, switch_samplers;
	struct standby *standbys; /* for each event */
	uint64_t *snapshot;       /* of the counters, at the last tick */

	bool is_counting;
	struct switch_records *switch_records; /* NULL if whole CPUs are the target */
	unsigned paused_ticks;                 /* until stacks are taken at switches again */
	bool has_paused;
	uint64_t exits;              /* since the clock's standby was last judged */
	uint64_t at_switches;        /* since the last tick */
	uint64_t switch_stacks_lost; /* up to the last drain */
};

/* Chooses the periods and opens the rings. Set `pass`, `records` and `rate_hz` first. */
int samplers_prepare(struct samplers *samplers);
/* The collector's `adjust`. */
void samplers_adjust(const struct samplers *samplers, const struct scheduled_counter *counter,
                     struct perf_event_attr *attr);
int samplers_open(struct samplers *samplers);
/* `at_exec` leaves the switching to the command's exec. */
void samplers_switch(struct samplers *samplers, bool on, bool at_exec);
/* NULL if the id is unknown. */
const struct sampler *samplers_find(const struct samplers *samplers, uint64_t id);
/* Counts a sample. Returns false if another sampler stands for its event just now. */
bool samplers_accept(struct samplers *samplers, const struct sampler *sampler);
/* Call it after each drain. It switches the standbys and the samples at switches. */
void samplers_adapt(struct samplers *samplers, bool is_tick);
/* The most that a task can run now without a sample of the clock. */
uint64_t samplers_clock_gap_ns(const struct samplers *samplers);
/* After the run: which events were sampled, and their scales. */
struct event_sampling *samplers_describe(const struct samplers *samplers);
void samplers_close(struct samplers *samplers);
