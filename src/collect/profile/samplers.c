#include "collect/profile/samplers.h"

#include <stdlib.h>

#include "base/error.h"
#include "collect/tasks/tasks.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "sys/perf.h"

enum {
	/* The sizes of the rings of samples, in bytes. */
	LARGEST_RING = 4 << 20,
	SMALLEST_RING = 32 << 10,
	ALL_RINGS = 128 << 20,
	SMALL_RING_SHARE = 16, /* the rings of tasks and switches are this many times smaller */
	/* A sample reserves its whole stack, which is made so small that a ring lasts this long. */
	RING_MS = 24,
	FEWEST_SAMPLES_IN_RING = 16,
	SMALLEST_STACK = 512,
	BURST_SPEED = 8, /* a burst of faults gives samples this many times faster */
	/* Stacks at switches pause if a tick has more, or if they filled a ring. */
	SWITCH_STACKS_PER_TICK = 1000,
	PAUSE_TICKS = 3,
	/* The clock's standby is on after so many exits, each within so many periods. */
	FEWEST_SHORT_TASKS = 8,
	SHORT_TASK_PERIODS = 10,
	STANDBY_CLOCK_SPEED = 20, /* without privilege, it is this many times faster */
	SHORTEST_CLOCK_NS = 20000,
	RARE_PERIOD = 37, /* Haswell cannot count fewer than 32 */
};

static bool follows_threads(const struct pass *pass)
{
	return pass->target->kind != TARGET_CPUS;
}

static bool takes_switch_stacks(const struct pass *pass)
{
	return follows_threads(pass) && !pass->plan->user_only;
}

/* Two samplers of one software event can get each other's ids, so this column has none. */
static size_t find_switch_event(const struct pass *pass)
{
	const struct plan *plan = pass->plan;

	for (size_t i = 0; takes_switch_stacks(pass) && i < plan->asked_count; i++)
		if (plan->access[i].status == STATUS_EXACT && plan->access[i].modes & MODE_KERNEL &&
		    event_is_software(&plan->selection->events[i], PERF_COUNT_SW_CONTEXT_SWITCHES))
			return i;
	return NO_INDEX;
}

static struct sample_period period_of(const struct samplers *samplers,
                                      const struct scheduled_counter *counter)
{
	return samplers->periods[counter - schedule_counters(samplers->pass->plan->schedule)];
}

static uint32_t stack_size_for(const struct cpu_rings *rings, uint64_t rate_hz)
{
	const uint64_t samples = MAX(rate_hz * RING_MS / 1000, FEWEST_SAMPLES_IN_RING);

	return (uint32_t)MAX(rings->bytes / samples / 8 * 8, SMALLEST_STACK);
}

static void close_rings(struct samplers *samplers)
{
	records_close_rings(samplers->records, &samplers->samples);
	if (samplers->switch_records)
		records_close_rings(samplers->records, &samplers->switch_records->rings);
	records_close_rings(samplers->records, &samplers->switch_stacks);
}

void samplers_close(struct samplers *samplers)
{
	perf_fds_close(&samplers->copies);
	perf_fds_close(&samplers->switch_samplers);
	for (size_t i = 0; samplers->standbys && i < samplers->pass->result->event_count; i++)
		perf_fds_close(&samplers->standbys[i].fds);
	close_rings(samplers);
}

static int open_rings_of(struct samplers *samplers, size_t bytes)
{
	struct records *records = samplers->records;

	close_rings(samplers);
	records_close_rings(records, &records->task_rings);
	TRY(records_open_rings(records, &records->task_rings, bytes / SMALL_RING_SHARE));
	if (samplers->switch_records)
		TRY(records_open_rings(records, &samplers->switch_records->rings,
		                       bytes / SMALL_RING_SHARE * 2));
	if (takes_switch_stacks(samplers->pass))
		TRY(records_open_rings(records, &samplers->switch_stacks, bytes / 2));
	return records_open_rings(records, &samplers->samples, bytes);
}

/* The user's other processes share the lockable memory, so only trying tells what fits. */
int samplers_prepare(struct samplers *samplers)
{
	const struct pass *pass = samplers->pass;
	const struct schedule *schedule = pass->plan->schedule;
	size_t bytes = LARGEST_RING, interrupting = 0;
	int outcome;

	samplers->clock_event = find_clock(pass->plan->selection);
	samplers->switch_event = find_switch_event(pass);
	samplers->periods = sample_periods_choose(pass->arena, pass->plan, samplers->rate_hz,
	                                          samplers->switch_event);
	samplers->standbys = ARENA_NEW(pass->arena, struct standby, pass->result->event_count);
	for (size_t i = 0; i < schedule->counter_count; i++) {
		const struct scheduled_counter *counter = &schedule_counters(schedule)[i];

		interrupting +=
			takes_samples(samplers->periods[i]) && counter->pmu_kind == PMU_CORE;
		if (counter->event == samplers->clock_event)
			samplers->clock_period_ns = samplers->periods[i].period;
	}
	while (bytes > SMALLEST_RING && bytes * samplers->records->cpus->count > ALL_RINGS)
		bytes /= 2;
	while ((outcome = open_rings_of(samplers, bytes)) == -ENOMEM && bytes > SMALLEST_RING)
		bytes /= 2;
	samplers->most_stack =
		stack_size_for(&samplers->samples, samplers->rate_hz * (1 + MIN(interrupting, 3)));
	return outcome;
}

static uint32_t most_stack_of(const struct samplers *samplers,
                              const struct scheduled_counter *counter)
{
	if (counter->pmu_kind != PMU_SOFTWARE || counter->event == samplers->clock_event)
		return samplers->most_stack;
	return stack_size_for(&samplers->samples, samplers->rate_hz * BURST_SPEED);
}

static void make_sampler(struct perf_event_attr *attr, struct sample_period period,
                         uint32_t most_stack)
{
	sample_period_apply(period, attr);
	attr->sample_stack_user = MIN(attr->sample_stack_user, most_stack);
}

static uint64_t highest_rate_hz(void)
{
	return (uint64_t)MAX(sample_rate_limit() / 2, 1);
}

/*
 * Intel's driver guesses the first period from the rate. If that is too long, a group's member
 * keeps it, since Linux 6.12 adapts it only at samples less than two ticks apart. So a counter
 * opens at a high rate, and add_group() sets the real one. That is not safe for a task that runs
 * already, whose new child would keep the high rate.
 */
void samplers_adjust(const struct samplers *samplers, const struct scheduled_counter *counter,
                     struct perf_event_attr *attr)
{
	rings_prepare(attr);
	if (!counter || samplers->pass->tasks)
		return;
	make_sampler(attr, period_of(samplers, counter), most_stack_of(samplers, counter));
	if (period_of(samplers, counter).rate_hz && samplers->pass->target->kind != TARGET_TASKS)
		attr->sample_freq = MAX(attr->sample_freq, highest_rate_hz());
}

static int add_sampler(struct samplers *samplers, int fd, struct sampler sampler)
{
	const int outcome = perf_id(fd, &sampler.id);

	if (outcome < 0)
		return FAIL(-outcome, "--profile cannot open its events: %s", strerror(-outcome));
	sampler.fd = fd;
	*ARENA_PUSH(samplers->pass->arena, samplers->all, samplers->count) = sampler;
	return 0;
}

/* Opens a sampler on one CPU, disabled. */
static int open_sampler(struct samplers *samplers, struct perf_event_attr attr, int cpu,
                        struct sampler sampler, struct perf_fds *fds)
{
	const size_t first = fds->count;

	attr.disabled = 1;
	attr.enable_on_exec = !sampler.is_standby && samplers->pass->sites.from_exec;
	attr.read_format = PERF_FORMAT_TIMES;
	TRY(records_open_events(samplers->records,
	                        sampler.at_switch ? &samplers->switch_stacks : &samplers->samples,
	                        &attr, cpu, sampler.whole_cpu, fds));
	for (size_t i = first; i < fds->count; i++)
		TRY(add_sampler(samplers, fds->items[i], sampler));
	return 0;
}

/* The profile does without a standby that cannot be opened. */
static void open_standby(struct samplers *samplers, const struct scheduled_counter *counter,
                         int cpu)
{
	struct standby *standby = &samplers->standbys[counter->event];
	struct perf_event_attr attr = counter->attr;
	const bool is_clock = counter->event == samplers->clock_event;
	uint32_t most_stack = samplers->most_stack;

	standby->period = RARE_PERIOD;
	if (is_clock && standby->whole_cpu) {
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.exclude_idle = 1;
		standby->period = samplers->clock_period_ns;
	} else if (is_clock) {
		standby->period = MAX(samplers->clock_period_ns / STANDBY_CLOCK_SPEED,
		                      MAX(SHORTEST_CLOCK_NS, NS_PER_S / highest_rate_hz()));
		standby->period = MIN(standby->period, samplers->clock_period_ns);
		most_stack = stack_size_for(&samplers->samples, NS_PER_S / standby->period);
	}
	make_sampler(&attr, (struct sample_period){.period = standby->period}, most_stack);
	open_sampler(samplers, attr, cpu,
	             (struct sampler){.event = counter->event,
	                              .weight = counter->weight,
	                              .period = standby->period,
	                              .is_standby = true,
	                              .whole_cpu = standby->whole_cpu},
	             &standby->fds);
}

static bool needs_standby(const struct samplers *samplers, const struct scheduled_counter *counter)
{
	const struct pass *pass = samplers->pass;

	if (counter->event == samplers->clock_event)
		return follows_threads(pass) && samplers->records->follows_descendants;
	return period_of(samplers, counter).rate_hz && !pass->target->cgroups.count &&
	       plan_fits_copies(pass->plan, pass->tasks ? 3 : 2);
}

/* The stream opens an event on all threads at once, so only the first one's groups are copied. */
static int add_group(struct samplers *samplers, const struct open_group *open, bool is_first_thread)
{
	const size_t count_before = samplers->count;

	for (size_t i = 0; i < open->member_count; i++) {
		const struct scheduled_counter *counter = open->members[i];
		const struct sample_period period = period_of(samplers, counter);
		struct sampler sampler = {.event = counter->event,
		                          .weight = counter->weight,
		                          .period = period.period};
		struct perf_event_attr attr = counter->attr;

		if (!takes_samples(period))
			continue;
		if (!samplers->pass->tasks) {
			sampler.group = open;
			sampler.member = i;
			if (period.rate_hz && perf_set_rate(open->fds[i], period.rate_hz) < 0)
				return FAIL_ERRNO("--profile cannot set the rate of its samples");
			TRY(add_sampler(samplers, open->fds[i], sampler));
			TRY(records_attach(samplers->records, &samplers->samples, open->fds[i],
			                   open->cpu));
		} else if (is_first_thread) {
			make_sampler(&attr, period, most_stack_of(samplers, counter));
			TRY(open_sampler(samplers, attr, open->cpu, sampler, &samplers->copies));
		}
		if (is_first_thread && needs_standby(samplers, counter))
			open_standby(samplers, counter, open->cpu);
	}
	if (samplers->pass->tasks || samplers->count == count_before ||
	    takes_samples(period_of(samplers, open->members[0])))
		return 0;
	/* A leader that takes no samples still reports the throttling of its group. */
	TRY(add_sampler(samplers, open->leader,
	                (struct sampler){.event = NO_INDEX, .group = open}));
	return records_attach(samplers->records, &samplers->samples, open->leader, open->cpu);
}

static int sample_switches(struct samplers *samplers, int cpu)
{
	struct perf_event_attr stacks = {.type = PERF_TYPE_SOFTWARE,
	                                 .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
	                                 .sample_period = 1};

	stack_samples_prepare(&stacks, true);
	stacks.sample_stack_user =
		MIN(stacks.sample_stack_user,
	            stack_size_for(&samplers->switch_stacks, samplers->rate_hz * 3));
	return open_sampler(samplers, stacks, cpu,
	                    (struct sampler){.event = samplers->switch_event,
	                                     .weight = 1,
	                                     .period = 1,
	                                     .at_switch = true},
	                    &samplers->switch_samplers);
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct sampler *)left)->id, ((const struct sampler *)right)->id);
}

int samplers_open(struct samplers *samplers)
{
	const struct pass *pass = samplers->pass;
	const struct counters *counters = pass->counters.first;
	const struct cpulist *cpus = samplers->records->cpus;
	struct perf_event_attr trial = dummy_attr();

	trial.disabled = 1;
	samplers->snapshot = ARENA_NEW(pass->arena, uint64_t, counters->words);
	if (samplers->clock_event != NO_INDEX && !pass->plan->user_only)
		samplers->standbys[samplers->clock_event].whole_cpu =
			!probe_attr(&trial, -1, cpus->ids[0], 0);
	for (size_t i = 0; i < counters->group_count; i++)
		TRY(add_group(samplers, &counters->groups[i],
		              !follows_threads(pass) ||
		                      counters->groups[i].unit == counters->groups[0].unit));
	for (size_t i = 0; takes_switch_stacks(pass) && i < cpus->count; i++)
		TRY(sample_switches(samplers, cpus->ids[i]));
	if (samplers->count)
		qsort(samplers->all, samplers->count, sizeof *samplers->all, compare_ids);
	return 0;
}

const struct sampler *samplers_find(const struct samplers *samplers, uint64_t id)
{
	return samplers->count ? bsearch(&(struct sampler){.id = id}, samplers->all,
	                                 samplers->count, sizeof *samplers->all, compare_ids)
	                       : NULL;
}

static void switch_standby(struct standby *standby, bool on)
{
	on &= standby->fds.count > 0;
	if (standby->is_on != on)
		perf_fds_switch(&standby->fds, on);
	standby->is_on = on;
	standby->has_been_on |= on;
}

void samplers_switch(struct samplers *samplers, bool on, bool at_exec)
{
	samplers->is_counting = on;
	if (at_exec)
		return;
	perf_fds_switch(&samplers->copies, on);
	perf_fds_switch(&samplers->switch_samplers, on && !samplers->paused_ticks);
	for (size_t i = 0; !on && i < samplers->pass->result->event_count; i++)
		switch_standby(&samplers->standbys[i], false);
}

bool samplers_accept(struct samplers *samplers, const struct sampler *sampler)
{
	if (sampler->at_switch) {
		samplers->at_switches++;
		return true;
	}

	struct standby *standby = &samplers->standbys[sampler->event];

	standby->samples += sampler->is_standby == (standby->is_on && !standby->whole_cpu);
	return sampler->is_standby == standby->is_on;
}

static void pause_switch_stacks(struct samplers *samplers, unsigned ticks)
{
	if (!samplers->paused_ticks != !ticks)
		perf_fds_switch(&samplers->switch_samplers, !ticks);
	samplers->paused_ticks = ticks;
	samplers->has_paused |= ticks > 0;
}

/* A program that switches very often would be slowed by a stack at each switch. */
static void adapt_switch_stacks(struct samplers *samplers, bool is_tick)
{
	const uint64_t lost = samplers->switch_stacks.losses.lost;

	if (lost > samplers->switch_stacks_lost || samplers->at_switches > SWITCH_STACKS_PER_TICK ||
	    samplers->switch_records->is_paused)
		pause_switch_stacks(samplers, PAUSE_TICKS);
	else if (is_tick && samplers->paused_ticks)
		pause_switch_stacks(samplers, samplers->paused_ticks - 1);
	samplers->switch_stacks_lost = lost;
}

/* It goes by CPU time and not by ticks, since short tasks may come slowly. */
static void adapt_clock(struct samplers *samplers, bool is_tick)
{
	struct standby *standby = &samplers->standbys[samplers->clock_event];
	const uint64_t periods =
		standby->is_on ? standby->samples * standby->period / samplers->clock_period_ns
			       : standby->samples;
	const uint64_t short_periods = samplers->exits * SHORT_TASK_PERIODS;

	if (samplers->exits >= FEWEST_SHORT_TASKS && short_periods > periods)
		switch_standby(standby, true);
	else if (!is_tick || periods < FEWEST_SHORT_TASKS * SHORT_TASK_PERIODS)
		return;
	else if (2 * short_periods <= periods)
		switch_standby(standby, false);
	samplers->exits = standby->samples = 0;
}

/* What an event's usual samplers have counted so far, and for how long. */
static double read_count(const struct samplers *samplers, const uint64_t *snapshot, size_t event,
                         double *running_ns)
{
	double count = 0;

	for (const struct sampler *sampler = samplers->all;
	     sampler < samplers->all + samplers->count; sampler++) {
		struct counter_reading reading;

		if (sampler->event != event || sampler->is_standby)
			continue;
		if (sampler->group) {
			const struct group_reading *group =
				snapshot_group(snapshot, sampler->group);

			reading.value = group->values[sampler->member];
			reading.running_ns = group->running_ns;
		} else {
			perf_read_counter(sampler->fd, &reading);
		}
		count += sampler->weight * (double)reading.value;
		*running_ns += (double)reading.running_ns;
	}
	return count;
}

static void adapt_rare_event(struct samplers *samplers, size_t event)
{
	struct standby *standby = &samplers->standbys[event];
	double running_ns = 0;
	const double count = read_count(samplers, samplers->snapshot, event, &running_ns);
	const double per_second =
		1e9 * (count - standby->last_count) / (running_ns - standby->last_running_ns);
	const bool is_rare = per_second < (double)(samplers->rate_hz * RARE_PERIOD);

	if (running_ns > standby->last_running_ns) {
		switch_standby(standby, is_rare);
		standby->is_rare = is_rare || (standby->is_rare && !standby->fds.count);
	}
	standby->last_count = count;
	standby->last_running_ns = running_ns;
	standby->samples = 0;
}

static bool is_adapted_by_kernel(const struct samplers *samplers, size_t event)
{
	const struct schedule *schedule = samplers->pass->plan->schedule;

	for (size_t i = 0; i < schedule->counter_count; i++)
		if (schedule_counters(schedule)[i].event == event && samplers->periods[i].rate_hz)
			return true;
	return false;
}

void samplers_adapt(struct samplers *samplers, bool is_tick)
{
	if (!samplers->is_counting)
		return;
	if (takes_switch_stacks(samplers->pass))
		adapt_switch_stacks(samplers, is_tick);
	if (samplers->clock_period_ns)
		adapt_clock(samplers, is_tick);
	for (size_t i = 0, reads = 0; i < samplers->pass->result->event_count; i++) {
		const struct standby *standby = &samplers->standbys[i];
		/* In a burst the standby would interrupt far too often to wait for the tick. */
		const bool is_bursting = standby->is_on && standby->samples > samplers->rate_hz / 4;

		if ((is_tick || is_bursting) && is_adapted_by_kernel(samplers, i)) {
			if (!reads++)
				counters_read(samplers->pass->counters.first, samplers->snapshot);
			adapt_rare_event(samplers, i);
		}
	}
	if (is_tick)
		samplers->at_switches = 0;
}

uint64_t samplers_clock_gap_ns(const struct samplers *samplers)
{
	if (samplers->clock_period_ns && samplers->standbys[samplers->clock_event].is_on)
		return samplers->standbys[samplers->clock_event].period;
	return samplers->clock_period_ns;
}

/* Scales by the raw counts, so that it works for every way of sharing the counters. */
struct event_sampling *samplers_describe(const struct samplers *samplers)
{
	const struct result *result = samplers->pass->result;
	struct event_sampling *events =
		ARENA_NEW(samplers->pass->arena, struct event_sampling, result->event_count);

	for (size_t i = 0; i < samplers->count; i++)
		if (samplers->all[i].event != NO_INDEX)
			events[samplers->all[i].event].is_sampled = true;
	for (size_t i = 0; i < result->event_count; i++) {
		double running_ns = 0;
		const double counted =
			i == samplers->switch_event
				? 0
				: read_count(samplers, samplers->pass->snapshot, i, &running_ns);

		events[i].scale = counted > 0 ? (double)result->total->cells[i].value / counted : 1;
		events[i].most_missed = NAN;
	}
	return events;
}
