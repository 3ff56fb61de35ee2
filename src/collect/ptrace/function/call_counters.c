#include "collect/ptrace/function/call_counters.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/region_totals.h"
#include "base/error.h"
#include "collect/function_search.h"
#include "collect/ptrace/function/stop_clock.h"
#include "counter/attr.h"
#include "counter/scaler.h"
#include "sys/clock.h"
#include "sys/files.h"

/* Flags for the kind of a ptrace stop: it ends a single step, or it has to wake pcount up. */
enum { STOP_STEPS = 1, STOP_WAKES = 2, STOP_KINDS = 4 };
enum { CALIBRATION_STOPS = 11 };
/* Calls that spend more than this share of their time in stopping are called short. */
#define SHORT_CALL_SHARE 0.1
/* The user is told at once if the stops in one second took more than this share of it. */
#define SLOWING_SHARE 0.1
/* If the stops may account for more than this share of a time, they may account for all of it. */
#define MANY_STOPS_SHARE 0.1

/* What one stop adds to an event or to the wall time, and the possible error in that. */
struct stop_cost {
	double typical, uncertainty;
};

struct function_totals {
	struct pass *pass;
	bool per_thread;
	const struct strings *names;
	struct region_totals *totals;
	struct access *access; /* for each event, the worst refusal in any thread */
	size_t event_count;
	struct stop_cost *costs[STOP_KINDS]; /* for each event, and last for the wall time */
	uint64_t (*stops)[STOP_KINDS];       /* for each function, during its calls */
	uint64_t *unnoticed_ns;              /* the same */
	uint64_t all_stops[STOP_KINDS];
	/* The present second, for telling of a slow-down: */
	uint64_t window_start_ns, window_stops[STOP_KINDS];
	uint64_t *window_calls; /* for each function */
	bool may_warn;
	struct scaled_count *overhead; /* scratch space for one call */
	size_t *free_slots;
	size_t free_count, slot_count;
};

/* A thread's counts, running time and stops at one moment. */
struct checkpoint {
	uint64_t *snapshot;
	uint64_t running_ns, stops[STOP_KINDS];
	uint64_t unnoticed_ns; /* how much of running_ns it may have been stopped already */
};

struct call_counters {
	struct arena arena;
	struct function_totals *functions;
	struct counters counters;
	struct scaler *scaler; /* NULL until the counters are open */
	size_t slot;
	uint64_t resumed_ns;
	long sleeps;                     /* pcount's voluntary switches at that time */
	struct checkpoint now, *entries; /* one for each function */
};

struct function_totals *function_totals_make(const struct trace_options *options,
                                             const struct strings *names)
{
	struct pass *pass = options->pass;
	struct function_totals *functions = ARENA_NEW(pass->arena, struct function_totals, 1);
	const size_t events = pass->plan->selection->event_count;

	*functions = (struct function_totals){
		.pass = pass,
		.per_thread = options->regions.per_thread,
		.names = names,
		.totals = region_totals_begin(pass->result, options->regions),
		.access =
			arena_copy(pass->arena, pass->plan->access, events, sizeof(struct access)),
		.event_count = events,
		.unnoticed_ns = ARENA_NEW(pass->arena, uint64_t, names->count),
		.window_calls = ARENA_NEW(pass->arena, uint64_t, names->count),
		.may_warn = options->may_warn,
		.stops = arena_alloc(pass->arena, names->count, sizeof *functions->stops),
		.overhead = ARENA_NEW(pass->arena, struct scaled_count, events),
	};
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		functions->costs[kind] = ARENA_NEW(pass->arena, struct stop_cost, events + 1);
	for (size_t i = 0; i < names->count; i++)
		region_totals_row(functions->totals, names->items[i]);
	return functions;
}

void function_totals_note(struct function_totals *functions, size_t function, const char *text)
{
	NOTE(functions->pass->result, NOTE_FUNCTION, .subject = functions->names->items[function],
	     .cause = text);
}

void function_totals_mark(struct function_totals *functions, size_t function, const char *why)
{
	mark_function(functions->pass->result,
	              region_totals_row(functions->totals, functions->names->items[function]), why);
}

struct call_counters *call_counters_make(struct function_totals *functions)
{
	struct arena arena = {0};
	struct call_counters *calls = ARENA_NEW(&arena, struct call_counters, 1);

	*calls = (struct call_counters){.arena = arena, .functions = functions};
	return calls;
}

static size_t take_slot(struct function_totals *functions)
{
	return functions->free_count ? functions->free_slots[--functions->free_count]
	                             : functions->slot_count++;
}

static int open_counters(struct call_counters *calls, pid_t thread)
{
	struct function_totals *functions = calls->functions;
	struct arena *arena = &calls->arena;
	const struct sites sites = {.pids = &thread, .pid_count = 1, .tasks_only = true};
	const int outcome =
		counters_open(functions->pass->plan->schedule, &sites, &calls->counters);

	if (outcome < 0) {
		counters_close(&calls->counters);
		return outcome;
	}
	for (size_t i = 0; i < functions->event_count; i++) {
		const struct access *access = &calls->counters.access[i];

		if (access->reason && !functions->access[i].reason)
			functions->access[i] = (struct access){
				.status = access->status,
				.reason = arena_strdup(functions->pass->arena, access->reason)};
	}
	counters_switch(&calls->counters, true);
	calls->scaler = scaler_make(arena, &calls->counters, NULL);
	calls->slot = take_slot(functions);
	calls->now.snapshot = ARENA_NEW(arena, uint64_t, calls->counters.words);
	calls->entries = ARENA_NEW(arena, struct checkpoint, functions->names->count);
	for (size_t i = 0; i < functions->names->count; i++)
		calls->entries[i].snapshot = ARENA_NEW(arena, uint64_t, calls->counters.words);
	return 0;
}

static struct stop_cost cost_of(const struct function_totals *functions, const uint64_t *stops,
                                size_t column)
{
	struct stop_cost sum = {0};

	for (unsigned kind = 0; kind < STOP_KINDS; kind++) {
		sum.typical += (double)stops[kind] * functions->costs[kind][column].typical;
		sum.uncertainty += (double)stops[kind] * functions->costs[kind][column].uncertainty;
	}
	return sum;
}

/* A run can take hundreds of times as long as usual, so this cannot wait for the report. */
static void tell_of_slowdown(struct function_totals *functions, uint64_t now_ns)
{
	const uint64_t elapsed_ns = now_ns - functions->window_start_ns;
	const uint64_t *calls = functions->window_calls;
	const size_t count = functions->names->count;
	size_t most = 0;

	if (!functions->may_warn || elapsed_ns < NS_PER_S)
		return;
	for (size_t i = 1; i < count; i++)
		most = calls[i] > calls[most] ? i : most;
	if (calls[most] &&
	    cost_of(functions, functions->window_stops, functions->event_count).typical >
	            SLOWING_SHARE * (double)elapsed_ns) {
		fprintf(stderr,
		        "pcount: tracing is slowing the command down: %s is called %" PRIu64
		        " times a second, and each call stops it; leave that function out, or use "
		        "--profile or markers (-m)\n",
		        functions->names->items[most],
		        (uint64_t)(calls[most] * NS_PER_S / elapsed_ns));
		functions->may_warn = false;
	}
	functions->window_start_ns = now_ns;
	memset(functions->window_stops, 0, sizeof functions->window_stops);
	memset(functions->window_calls, 0, count * sizeof *calls);
}

void call_counters_stopped(struct call_counters *calls, bool after_step, uint64_t earliest_ns)
{
	struct function_totals *functions = calls->functions;
	const uint64_t now_ns = monotonic_ns();
	const unsigned kind =
		(after_step ? STOP_STEPS : 0) | (own_sleeps() != calls->sleeps ? STOP_WAKES : 0);

	if (calls->resumed_ns) {
		calls->now.running_ns += now_ns - calls->resumed_ns;
		calls->now.unnoticed_ns += now_ns - MAX(calls->resumed_ns, earliest_ns);
	}
	calls->resumed_ns = 0;
	calls->now.stops[kind]++;
	functions->all_stops[kind]++;
	functions->window_stops[kind]++;
	tell_of_slowdown(functions, now_ns);
}

void call_counters_resumed(struct call_counters *calls)
{
	calls->sleeps = own_sleeps();
	calls->resumed_ns = monotonic_ns();
}

int call_counters_enter(struct call_counters *calls, pid_t thread, size_t function)
{
	if (!calls->scaler)
		TRY(open_counters(calls, thread));

	struct checkpoint *entry = &calls->entries[function];
	uint64_t *snapshot = entry->snapshot;

	*entry = calls->now;
	entry->snapshot = snapshot;
	return counters_read(&calls->counters, snapshot);
}

/* Replaces `entry` with the change since it was taken, and returns the scaled counts of that. */
static int measure_since(struct call_counters *calls, struct checkpoint *entry,
                         const struct scaled_count **counts)
{
	const struct checkpoint *now = &calls->now;

	TRY(counters_read(&calls->counters, now->snapshot));
	for (size_t i = 0; i < calls->counters.words; i++)
		entry->snapshot[i] = now->snapshot[i] - entry->snapshot[i];
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		entry->stops[kind] = now->stops[kind] - entry->stops[kind];
	entry->running_ns = now->running_ns - entry->running_ns;
	entry->unnoticed_ns = now->unnoticed_ns - entry->unnoticed_ns;
	*counts = scaler_measure(calls->scaler, entry->snapshot);
	return 0;
}

int call_counters_leave(struct call_counters *calls, pid_t thread, size_t function)
{
	struct function_totals *functions = calls->functions;
	struct checkpoint *call = &calls->entries[function];
	struct caller caller = {.id = thread, .slot = calls->slot};
	const struct scaled_count *counts;
	SCRATCH_ARENA(scratch);

	TRY(measure_since(calls, call, &counts));
	for (size_t i = 0; i < functions->event_count; i++)
		functions->overhead[i].value = cost_of(functions, call->stops, i).typical;
	functions->window_calls[function]++;
	functions->unnoticed_ns[function] += call->unnoticed_ns;
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		functions->stops[function][kind] += call->stops[kind];
	if (functions->per_thread)
		caller.name = sys_read(&scratch, LIVE_ROOT, "/proc/%d/comm", thread);

	const uint64_t lost_ns =
		(uint64_t)cost_of(functions, call->stops, functions->event_count).typical;

	region_totals_add_call(functions->totals, functions->names->items[function], &caller,
	                       call->running_ns - MIN(lost_ns, call->running_ns), counts,
	                       functions->overhead);
	return 0;
}

void call_counters_close(struct call_counters *calls)
{
	struct arena arena = calls->arena;
	struct function_totals *functions = calls->functions;

	if (calls->scaler)
		*ARENA_PUSH(functions->pass->arena, functions->free_slots, functions->free_count) =
			calls->slot;
	counters_close(&calls->counters);
	arena_free(&arena);
}

/*
 * Calibration stops run in a tight loop, so a real stop may cost twice as much. The cost is certain
 * only if the kernel counted the same each time. The extreme samples are ignored, since they come
 * from warm-up or interrupts.
 */
static struct stop_cost summarize(double *samples, bool is_counted_by_kernel)
{
	sort_doubles(samples, CALIBRATION_STOPS);

	const double median = samples[CALIBRATION_STOPS / 2];
	const double spread = samples[CALIBRATION_STOPS - 3] - samples[1];

	return (struct stop_cost){median,
	                          is_counted_by_kernel && spread == 0 ? 0 : MAX(spread, median)};
}

static int time_stop(struct call_counters *calls, struct remote_thread *remote, uint64_t code,
                     unsigned kind, const struct scaled_count **counts)
{
	struct registers registers = remote->registers;

	registers.at[ISA.pc] = kind & STOP_STEPS ? code : code + ISA.nop.size;
	remote->stays_awake = !(kind & STOP_WAKES);
	TRY(call_counters_enter(calls, remote->thread, 0));
	call_counters_resumed(calls);
	TRY(remote_run(remote, &registers, kind & STOP_STEPS));
	call_counters_stopped(calls, kind & STOP_STEPS, 0);
	return measure_since(calls, &calls->entries[0], counts);
}

static int calibrate_kind(struct call_counters *calls, struct remote_thread *remote, uint64_t code,
                          unsigned kind)
{
	struct function_totals *functions = calls->functions;
	const size_t events = functions->event_count;
	double(*samples)[CALIBRATION_STOPS] =
		arena_alloc(&calls->arena, events + 1, sizeof *samples);

	for (size_t stop = 0; stop < CALIBRATION_STOPS; stop++) {
		const struct scaled_count *counts;

		TRY(time_stop(calls, remote, code, kind, &counts));
		/* An event that waits for a counter now is shown as an estimate in any case. */
		for (size_t i = 0; i < events; i++)
			samples[i][stop] = isnan(counts[i].value) ? 0 : (double)counts[i].value;
		samples[events][stop] = (double)calls->entries[0].running_ns;
	}
	for (size_t i = 0; i < events; i++) {
		const struct event *event = &functions->pass->plan->selection->events[i];

		functions->costs[kind][i] = summarize(
			samples[i], !event_is_on_core(event) && !event_is_cpu_time(event));
		/* A thread may wake on another CPU after any stop. */
		if (event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS))
			functions->costs[kind][i] = (struct stop_cost){.uncertainty = 1};
	}
	functions->costs[kind][events] = summarize(samples[events], false);
	return 0;
}

int function_totals_calibrate(struct function_totals *functions, struct remote_thread *remote,
                              uint64_t code)
{
	struct call_counters *calls = call_counters_make(functions);
	int outcome = 0;

	for (unsigned kind = 0; kind < STOP_KINDS && !outcome; kind++)
		outcome = calibrate_kind(calls, remote, code, kind);
	call_counters_close(calls);
	return outcome;
}

/*
 * A stop lasts until pcount has woken up, which can take many times as long as in calibration. So
 * if there were many stops, all of the time may be theirs.
 */
static void set_time_error(struct cell *cell, double uncertainty_ns)
{
	const double error_s = uncertainty_ns / NS_PER_S, value_s = (double)cell->value;

	cell->tracing_error =
		error_s > MANY_STOPS_SHARE * value_s ? MAX(error_s, value_s) : error_s;
}

/* `share` is the row's part of the function's stops. */
static void set_tracing_errors(const struct function_totals *functions, size_t function,
                               double share, struct row *row)
{
	const uint64_t *stops = functions->stops[function];
	const double time_ns =
		share * (cost_of(functions, stops, functions->event_count).uncertainty +
	                 (double)functions->unnoticed_ns[function]);

	set_time_error(&row->resources[RESOURCE_TIME], time_ns);
	set_time_error(&row->resources[RESOURCE_THREAD_TIME], time_ns);
	for (size_t i = 0; i < functions->event_count; i++) {
		struct cell *cell = &row->cells[i];
		const struct stop_cost cost = cost_of(functions, stops, i);

		cell->tracing_error = share * cost.uncertainty;
		/* If nothing was subtracted, the true value is between 0 and the count. */
		if (cost.typical == 0)
			cell->tracing_error = MIN(cell->tracing_error, (double)cell->value);
	}
}

static void finish_region(const struct function_totals *functions, size_t function,
                          struct row *region)
{
	const uint64_t *stops = functions->stops[function];
	const double stopping_s =
		cost_of(functions, stops, functions->event_count).typical / NS_PER_S;
	const double calls = row_resource(region, RESOURCE_CALLS);

	set_tracing_errors(functions, function, 1, region);
	for (size_t i = 0; i < region->children.count; i++) {
		struct row *thread = region->children.items[i];

		set_tracing_errors(functions, function,
		                   row_resource(thread, RESOURCE_CALLS) / calls, thread);
	}
	if (stopping_s > SHORT_CALL_SHARE * row_resource(region, RESOURCE_THREAD_TIME))
		NOTE(functions->pass->result, NOTE_SHORT_CALLS, .cause = region->name,
		     .figures = {round(stopping_s * 1e6 / calls)});
}

/* Nothing was subtracted from this row, and all the stops of the run may lie within it. */
static void bound_by_all_stops(const struct function_totals *functions, struct row *row)
{
	for (size_t i = 0; i < functions->event_count; i++) {
		const struct stop_cost cost = cost_of(functions, functions->all_stops, i);
		struct cell *cell = &row->cells[i];

		cell->tracing_error += MIN(cost.typical + cost.uncertainty, (double)cell->value);
	}
}

static void finish_others(const struct function_totals *functions, struct rows marked)
{
	struct result *result = functions->pass->result;
	const double time_ns =
		cost_of(functions, functions->all_stops, functions->event_count).uncertainty;
	uint64_t stops = 0;

	bound_by_all_stops(functions, result->total);
	for (size_t i = 0; i < marked.count; i++) {
		bound_by_all_stops(functions, marked.items[i]);
		set_time_error(&marked.items[i]->resources[RESOURCE_TIME], time_ns);
		set_time_error(&marked.items[i]->resources[RESOURCE_THREAD_TIME], time_ns);
	}
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		stops += functions->all_stops[kind];
	NOTE(result, NOTE_TRACER_STOPS, .figures = {(double)stops});
}

struct rows function_totals_end(struct function_totals *functions, struct rows marked)
{
	const struct rows regions =
		region_totals_end(functions->totals, functions->access, "tracing");

	for (size_t i = 0; i < regions.count; i++)
		finish_region(functions, i, regions.items[i]);
	finish_others(functions, marked);
	return regions;
}
