/*
 * perf_event_open as a source of counts. It opens the plan's counters on the target, reads and
 * scales them, and at the end checks that they missed nothing.
 */
#include <string.h>

#include "base/error.h"
#include "collect/breakdown.h"
#include "collect/source.h"
#include "counter/attr.h"
#include "sys/clock.h"
#include "sys/perf.h"

enum { ATTACH_TRIES = 20 };
/* This is long enough for an exiting child to go on, once our read has released its lock. */
enum { EXIT_PAUSE_US = 200 };
/* Counters with a larger snapshot are closed before the next pass opens, to save descriptors. */
enum { MOST_WORDS_KEPT = 256 };

struct counting {
	struct source source;
	struct counting_options options;
	struct counters counters;
	struct scaler *scaler;
	uint64_t *second_snapshot; /* NULL unless the kernel needs each reading confirmed */
	bool threads_missed;       /* the attached process kept starting new ones */
	struct perf_fds dummies;   /* see keep_contexts() */
};

static void adjust_counter(void *context, const struct scheduled_counter *counter,
                           struct perf_event_attr *attr)
{
	const struct pass *pass = context;

	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->adjust)
			pass->collectors[i]->adjust(pass->collectors[i], counter, attr);
}

/*
 * Gives each running thread an event without `inherit` until counting starts. Otherwise the kernel
 * may swap its perf context with a new thread's, and refuse the rest of a half-opened group.
 */
static void keep_contexts(struct counting *counting, const struct sites *sites)
{
	const struct perf_event_attr not_inherited = dummy_attr();

	for (size_t i = 0; i < sites->pid_count; i++)
		perf_fds_add(counting->source.collector.pass->arena, &counting->dummies,
		             perf_open(&not_inherited, sites->pids[i], -1, -1, 0));
}

static int open_at_sites(struct counting *counting)
{
	struct pass *pass = counting->source.collector.pass;
	struct sites *sites = &pass->sites;

	*sites = target_sites(pass->target, pass->arena, &pass->command.pid);
	sites->inherit = counting->options.inherit;
	sites->from_exec = counting->options.from_exec;
	sites->without_core = counting->options.without_core;
	sites->turn = counting->options.turn;
	sites->adjust = adjust_counter;
	sites->context = pass;
	perf_fds_close(&counting->dummies);
	if (pass->target->kind == TARGET_TASKS && sites->inherit)
		keep_contexts(counting, sites);
	return counters_open(pass->plan->schedule, sites, &counting->counters);
}

static bool has_countable_event(const struct counters *counters)
{
	for (size_t i = 0; i < counters->schedule->event_count; i++)
		if (counters->access[i].status == STATUS_EXACT)
			return true;
	return false;
}

/* Opens the counters again if a thread started meanwhile, since it may not have inherited them. */
static int open_on_all_threads(struct counting *counting)
{
	struct pass *pass = counting->source.collector.pass;

	for (int tries = 1;; tries++) {
		TRY(open_at_sites(counting));
		if (pass->target->kind != TARGET_TASKS)
			return 0;
		if (!counting->counters.group_count && has_countable_event(&counting->counters))
			return FAIL(ESRCH, "cannot count %s: %s", pass->target->description,
			            strerror(ESRCH));
		counting->threads_missed =
			pass->sites.inherit &&
			target_has_grown(pass->target, pass->arena, &pass->sites);
		if (!counting->threads_missed || tries == ATTACH_TRIES)
			return 0;
		counters_close(&counting->counters);
	}
}

static int set_filters(const struct selection *selection, const struct open_group *open)
{
	for (size_t i = 0; i < open->member_count; i++) {
		const size_t index = open->members[i]->event;
		const char *filter = index == NO_INDEX ? NULL : selection->events[index].filter;
		const int error = filter ? -perf_set_filter(open->fds[i], filter) : 0;

		if (error)
			return FAIL(error, "the kernel rejects the filter '%s' for %s: %s", filter,
			            selection->events[index].name, strerror(error));
	}
	return 0;
}

static int open_counters(struct collector *self)
{
	struct counting *counting = (struct counting *)self;
	struct pass *pass = self->pass;
	struct result *result = pass->result;

	if (counting->options.previous->words > MOST_WORDS_KEPT)
		counters_close(counting->options.previous);
	TRY(open_on_all_threads(counting));
	for (size_t i = 0; i < counting->counters.group_count; i++)
		TRY(set_filters(pass->plan->selection, &counting->counters.groups[i]));
	pass->snapshot = ARENA_NEW(pass->arena, uint64_t, counting->counters.words);
	for (size_t i = 0; i < result->event_count; i++) {
		const struct access *access = &counting->counters.access[i];

		if (!access->reason || result->columns[i].total_only)
			continue;
		if (counting->options.strict && !result->columns[i].unasked)
			return FAIL(EINVAL, "--strict: %s is %s: %s", result->columns[i].name,
			            status_names[access->status], access->reason);
		result_refuse(result, result->total, i, access);
	}
	return 0;
}

static bool can_count(const struct source *self, size_t event)
{
	const struct counting *counting = (const struct counting *)self;

	return !counting->options.gives_no_counts &&
	       counting->counters.access[event].status == STATUS_EXACT &&
	       !event_is_translated(&self->collector.pass->plan->selection->events[event]);
}

/* Before Linux 5.13, a read that meets an exiting child can have that child's counts twice. */
static bool must_confirm(const struct pass *pass)
{
	const struct sites *sites = &pass->sites;

	return sites->inherit && sites->pid_count && !sites->cgroup && linux_is_before("5.13");
}

static int prepare_to_read(struct collector *self)
{
	struct counting *counting = (struct counting *)self;
	struct pass *pass = self->pass;
	const struct scaler_rows rows = breakdown_map(pass);

	counting->scaler = scaler_make(pass->arena, &counting->counters, &rows);
	if (must_confirm(pass))
		counting->second_snapshot =
			ARENA_NEW(pass->arena, uint64_t, counting->counters.words);
	return 0;
}

/* Takes a snapshot at each pause, since only that adds up the idle time so far. */
static void switch_counters(struct collector *self, bool on)
{
	task_counters_switch(&self->pass->counters, on);
	if (!on && self->pass->paused_ns)
		task_counters_read(&self->pass->counters, self->pass->snapshot);
}

/* Reads again after a pause. Counts only grow, so a word that is now lower was too high before. */
static void confirm_snapshot(const struct counting *counting, uint64_t period_ns)
{
	struct pass *pass = counting->source.collector.pass;
	const size_t words = counting->counters.words;
	const uint64_t pause_ns = EXIT_PAUSE_US * NS_PER_US;
	uint64_t *second = counting->second_snapshot;

	memcpy(second, pass->snapshot, words * sizeof *second);
	nanosleep(
		&(struct timespec){0, (long)(period_ns ? MIN(pause_ns, period_ns / 8) : pause_ns)},
		NULL);
	task_counters_read(&pass->counters, second);
	for (size_t i = 0; i < words; i++)
		pass->snapshot[i] = MIN(pass->snapshot[i], second[i]);
}

/* Books half of the read's time as lost, since the program's CPU is interrupted for that long. */
static void take_snapshot_between_turns(struct pass *pass)
{
	task_counters_switch_turn(&pass->counters, false);

	const uint64_t before_ns = thread_cpu_ns();

	task_counters_read(&pass->counters, pass->snapshot);
	pass->result->between_turns_ns += (double)(thread_cpu_ns() - before_ns) / 2;
	task_counters_switch_turn(&pass->counters, true);
}

static const struct scaled_count *read_counts(struct source *self,
                                              const struct read_request *request)
{
	struct counting *counting = (struct counting *)self;
	struct pass *pass = self->collector.pass;

	if (request->ends_turn)
		take_snapshot_between_turns(pass);
	else
		task_counters_read(&pass->counters, pass->snapshot);
	if (counting->second_snapshot && request->tasks_run)
		confirm_snapshot(counting, request->period_ns);
	return (request->is_last ? scaler_finish : scaler_advance)(counting->scaler,
	                                                           pass->snapshot);
}

static void close_previous(struct collector *self, uint64_t start_ns)
{
	(void)start_ns;
	perf_fds_close(&((struct counting *)self)->dummies);
	counters_close(((struct counting *)self)->options.previous);
}

static void note_missed_cpu(struct result *result, enum note_code code, int cpu)
{
	result_mark_partial(result);
	NOTE(result, code, .subject = arena_format(result->arena, "%d", cpu));
}

/*
 * A CPU's time_enabled equals the wall time, unless it went offline. That stops its counters for
 * good.
 */
static void check_offline_cpus(const struct pass *pass, const struct counters *counters)
{
	const uint64_t elapsed_ns = pass->end_ns - pass->begin_ns;
	const uint64_t least_ns = elapsed_ns - MIN(elapsed_ns, elapsed_ns / 500 + NS_PER_MS);

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (open->pid < 0 && open->group && open->group->pmu_kind != PMU_SHARED &&
		    !schedule_rotates(counters->schedule, open->group) &&
		    snapshot_group(pass->snapshot, open)->enabled_ns < least_ns)
			note_missed_cpu(pass->result, NOTE_CPU_OFFLINE, open->cpu);
	}
}

static void check_new_cpus(const struct pass *pass)
{
	struct machine now = {.arena = pass->arena, .root = pass->machine->root};
	const struct cpulist *online = machine_online(&now);

	for (size_t i = 0; i < online->count; i++)
		if (cpulist_find(&pass->sites.cpus, online->ids[i]) == NO_INDEX)
			note_missed_cpu(pass->result, NOTE_CPU_ONLINE, online->ids[i]);
}

/* Subtracts what the intervals have beyond the last snapshot, since that was counted twice. */
static void remove_double_counts(const struct counting *counting)
{
	const struct pass *pass = counting->source.collector.pass;
	struct result *result = pass->result;
	const struct scaled_count *excess = scaler_excess(counting->scaler, pass->snapshot);

	for (size_t row = 0; row <= pass->interval_rows.count; row++) {
		struct cell *cells =
			(row ? pass->interval_rows.items[row - 1] : result->total)->cells;

		for (size_t i = 0; i < result->event_count; i++, excess++) {
			if (!(excess->value > 0) || isnan(cells[i].value))
				continue;
			cells[i].value -= MIN(excess->value, cells[i].value);
			NOTE(result, NOTE_COUNTED_TWICE);
		}
	}
}

static void check_counters(struct collector *self)
{
	const struct counting *counting = (struct counting *)self;
	struct pass *pass = self->pass;

	if (!pass->begin_ns)
		return;
	if (counting->threads_missed)
		NOTE(pass->result, NOTE_THREADS_MISSED);
	if (pass->counters.lost_threads)
		NOTE(pass->result, NOTE_THREADS_WITHOUT_COUNTERS);
	if (pass->counters.read_failed)
		NOTE(pass->result, NOTE_PINNED_EVENT_LOST);
	if (counting->threads_missed || pass->counters.lost_threads || pass->counters.read_failed)
		result_mark_partial(pass->result);
	if (counting->second_snapshot)
		remove_double_counts(counting);
	if (pass->sites.cpus.count && counting->options.all_cpus &&
	    pass->sites.cpus.count == machine_online(pass->machine)->count)
		check_new_cpus(pass);
	check_offline_cpus(pass, &counting->counters);
}

/*
 * The counters stay open until the next pass has its own, or the report is out. Closing the last
 * user of a software event patches the kernel's code, which for a tracepoint takes tens of
 * milliseconds.
 */
static void keep_open(struct collector *self)
{
	struct counting *counting = (struct counting *)self;

	perf_fds_close(&counting->dummies);
	task_counters_close(&self->pass->counters);
	if (counting->counters.schedule) {
		counters_close(counting->options.previous);
		*counting->options.previous = counting->counters;
	}
}

void counting_add(struct pass *pass, struct counting_options options)
{
	const struct source calls = {.collector = {.open = open_counters,
	                                           .enable = prepare_to_read,
	                                           .on_switch = switch_counters,
	                                           .start = close_previous,
	                                           .finish = check_counters,
	                                           .close = keep_open},
	                             .can_count = can_count,
	                             .read = read_counts};
	struct counting *counting = source_add(pass, sizeof *counting, calls);

	counting->options = options;
	pass->counters.first = &counting->counters;
}
