#include "collect/ptrace/call_counters.h"

#include <math.h>
#include <sys/resource.h>

#include "analysis/region_totals.h"
#include "base/error.h"
#include "counter/attr.h"
#include "counter/scaler.h"
#include "result/spread.h"
#include "sys/clock.h"
#include "sys/files.h"

/* A kind of stop is a set of these: it ends a single step, and the thread has to wake pcount. */
enum { STOP_STEPS = 1, STOP_WAKES = 2, STOP_KINDS = 4 };
enum { CALIBRATION_STOPS = 11 };
/* A count that the stops could have moved by more than this share is only an estimate. */
#define TOLERATED_DOUBT 0.01
/* Calls that spend more than this share of their time in stopping are called short. */
#define SHORT_CALL_SHARE 0.1

/* What one stop adds to a measure, and how far off that may be. */
struct cost {
	double typical, doubt;
};

struct function_totals {
	const struct watch *watch;
	const struct strings *names;
	struct region_totals *totals;
	struct strings notes;
	bool *is_marked; /* for each function */
	size_t event_count;
	struct cost *costs[STOP_KINDS]; /* for each event, and last for the wall time */
	uint64_t (*stops)[STOP_KINDS];  /* for each function, during its calls */
	struct scaled_count *overhead;  /* room for one call's */
	bool *slots_taken;
	size_t slot_count;
};

/* A thread's progress up to some moment. */
struct mark {
	uint64_t *snapshot;
	uint64_t running_ns, stops[STOP_KINDS];
};

struct call_counters {
	struct arena arena;
	struct function_totals *function_totals;
	struct counters counters;
	struct scaler *scaler; /* NULL until the counters are open */
	size_t slot;
	uint64_t resumed_ns;
	long sleeps;               /* pcount's own, up to then */
	struct mark now, *entries; /* one for each function */
};

struct function_totals *function_totals_make(const struct watch *watch, const struct strings *names)
{
	struct function_totals *function_totals =
		ARENA_NEW(watch->arena, struct function_totals, 1);
	const size_t events = watch->plan->selection->event_count;

	*function_totals = (struct function_totals){
		.watch = watch,
		.names = names,
		.totals = region_totals_make(watch->arena, events,
	                                     watch->request->breakdown & 1U << ROW_THREAD,
	                                     watch->request->stats_level > 0),
		.is_marked = ARENA_NEW(watch->arena, bool, names->count),
		.event_count = events,
		.stops = arena_alloc(watch->arena, names->count, sizeof *function_totals->stops),
		.overhead = ARENA_NEW(watch->arena, struct scaled_count, events),
	};
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		function_totals->costs[kind] = ARENA_NEW(watch->arena, struct cost, events + 1);
	for (size_t i = 0; i < names->count; i++)
		region_totals_add(function_totals->totals, names->items[i], &(struct caller){0},
		                  &(struct calls){0});
	return function_totals;
}

void function_totals_note(struct function_totals *function_totals, size_t function,
                          const char *text)
{
	strings_add_once(function_totals->watch->arena, &function_totals->notes, "%s: %s",
	                 function_totals->names->items[function], text);
}

void function_totals_mark(struct function_totals *function_totals, size_t function, const char *why)
{
	if (function_totals->is_marked[function])
		return;
	function_totals->is_marked[function] = true;
	region_totals_mark(function_totals->totals, function_totals->names->items[function],
	                   NO_INDEX, STATUS_INCOMPLETE);
	function_totals_note(
		function_totals, function,
		arena_format(function_totals->watch->arena, "its counts are incomplete: %s", why));
}

bool function_totals_is_marked(const struct function_totals *function_totals, size_t function)
{
	return function_totals->is_marked[function];
}

struct call_counters *call_counters_make(struct function_totals *function_totals)
{
	struct arena arena = {0};
	struct call_counters *calls = ARENA_NEW(&arena, struct call_counters, 1);

	*calls = (struct call_counters){.arena = arena, .function_totals = function_totals};
	return calls;
}

static size_t take_slot(struct function_totals *function_totals)
{
	size_t slot = 0;

	while (slot < function_totals->slot_count && function_totals->slots_taken[slot])
		slot++;
	if (slot == function_totals->slot_count)
		(void)ARENA_PUSH(function_totals->watch->arena, function_totals->slots_taken,
		                 function_totals->slot_count);
	function_totals->slots_taken[slot] = true;
	return slot;
}

static int open_counters(struct call_counters *calls, pid_t thread)
{
	struct function_totals *function_totals = calls->function_totals;
	struct arena *arena = &calls->arena;
	const struct sites sites = {.pids = &thread, .pid_count = 1, .tasks_only = true};
	const int outcome = counters_open(function_totals->watch->plan, &sites, &calls->counters);

	if (outcome < 0) {
		counters_close(&calls->counters);
		return outcome;
	}
	counters_switch(&calls->counters, true);
	calls->scaler = scaler_make(arena, &calls->counters, NULL);
	calls->slot = take_slot(function_totals);
	calls->now.snapshot = ARENA_NEW(arena, uint64_t, calls->counters.words);
	calls->entries = ARENA_NEW(arena, struct mark, function_totals->names->count);
	for (size_t i = 0; i < function_totals->names->count; i++)
		calls->entries[i].snapshot = ARENA_NEW(arena, uint64_t, calls->counters.words);
	return 0;
}

static long own_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

void call_counters_stopped(struct call_counters *calls, bool after_step)
{
	if (calls->resumed_ns)
		calls->now.running_ns += monotonic_ns() - calls->resumed_ns;
	calls->resumed_ns = 0;
	calls->now.stops[(after_step ? STOP_STEPS : 0) |
	                 (own_sleeps() != calls->sleeps ? STOP_WAKES : 0)]++;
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

	struct mark *entry = &calls->entries[function];
	uint64_t *snapshot = entry->snapshot;

	*entry = calls->now;
	entry->snapshot = snapshot;
	return counters_read(&calls->counters, snapshot);
}

/* Turns a function's entry into the progress since then, and gives the amounts of that. */
static int measure_since(struct call_counters *calls, struct mark *entry,
                         const struct scaled_count **counts)
{
	const struct mark *now = &calls->now;

	TRY(counters_read(&calls->counters, now->snapshot));
	for (size_t i = 0; i < calls->counters.words; i++)
		entry->snapshot[i] = now->snapshot[i] - entry->snapshot[i];
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		entry->stops[kind] = now->stops[kind] - entry->stops[kind];
	entry->running_ns = now->running_ns - entry->running_ns;
	*counts = scaler_measure(calls->scaler, entry->snapshot);
	return 0;
}

static struct cost cost_of(const struct function_totals *function_totals, const uint64_t *stops,
                           size_t measure)
{
	struct cost sum = {0};

	for (unsigned kind = 0; kind < STOP_KINDS; kind++) {
		sum.typical += (double)stops[kind] * function_totals->costs[kind][measure].typical;
		sum.doubt += (double)stops[kind] * function_totals->costs[kind][measure].doubt;
	}
	return sum;
}

int call_counters_leave(struct call_counters *calls, pid_t thread, size_t function)
{
	struct function_totals *function_totals = calls->function_totals;
	struct mark *call = &calls->entries[function];
	struct caller caller = {.id = thread, .slot = calls->slot};
	const struct scaled_count *counts;
	struct arena scratch = {0};

	TRY(measure_since(calls, call, &counts));
	for (size_t i = 0; i < function_totals->event_count; i++)
		function_totals->overhead[i].value =
			cost_of(function_totals, call->stops, i).typical;
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		function_totals->stops[function][kind] += call->stops[kind];
	if (function_totals->watch->request->breakdown & 1U << ROW_THREAD)
		caller.name = sys_read(&scratch, LIVE_ROOT, "/proc/%d/comm", thread);

	const uint64_t lost_ns =
		(uint64_t)cost_of(function_totals, call->stops, function_totals->event_count)
			.typical;

	region_totals_add_call(function_totals->totals, function_totals->names->items[function],
	                       &caller, call->running_ns - MIN(lost_ns, call->running_ns), counts,
	                       function_totals->overhead);
	arena_free(&scratch);
	return 0;
}

void call_counters_close(struct call_counters *calls)
{
	struct arena arena = calls->arena;

	if (calls->scaler)
		calls->function_totals->slots_taken[calls->slot] = false;
	counters_close(&calls->counters);
	arena_free(&arena);
}

/* Things that the kernel counts one by one, as it does neither time nor a core's events. */
static bool is_kernel_count(const struct function_totals *function_totals, size_t measure)
{
	if (measure == function_totals->event_count)
		return false;

	const struct event *event = &function_totals->watch->plan->selection->events[measure];

	return !event->encoding_count ||
	       (event->encodings->pmu->kind != PMU_CORE && !encoding_is_clock(event->encodings));
}

static bool is_migrations(const struct function_totals *function_totals, size_t measure)
{
	const struct event *event = &function_totals->watch->plan->selection->events[measure];

	return event->encoding_count &&
	       encoding_is_software(event->encodings, PERF_COUNT_SW_CPU_MIGRATIONS);
}

/*
 * Stops in a tight loop are the cheapest there are, so unless the kernel counted the same each
 * time, a real one may well cost twice as much. The extremes are warming up, or interrupts.
 */
static struct cost summarize(double *samples, bool is_counted_by_kernel)
{
	sort_doubles(samples, CALIBRATION_STOPS);

	const double median = samples[CALIBRATION_STOPS / 2];
	const double spread = samples[CALIBRATION_STOPS - 3] - samples[1];

	return (struct cost){median, is_counted_by_kernel && spread == 0 ? 0 : MAX(spread, median)};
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
	call_counters_stopped(calls, kind & STOP_STEPS);
	return measure_since(calls, &calls->entries[0], counts);
}

static int calibrate_kind(struct call_counters *calls, struct remote_thread *remote, uint64_t code,
                          unsigned kind)
{
	struct function_totals *function_totals = calls->function_totals;
	const size_t events = function_totals->event_count;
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
	for (size_t i = 0; i <= events; i++) {
		function_totals->costs[kind][i] =
			summarize(samples[i], is_kernel_count(function_totals, i));
		/* A thread may wake on another CPU after any stop. */
		if (i < events && is_migrations(function_totals, i))
			function_totals->costs[kind][i] = (struct cost){.doubt = 1};
	}
	return 0;
}

int function_totals_calibrate(struct function_totals *function_totals, struct remote_thread *remote,
                              uint64_t code)
{
	struct call_counters *calls = call_counters_make(function_totals);
	int outcome = 0;

	for (unsigned kind = 0; kind < STOP_KINDS && !outcome; kind++)
		outcome = calibrate_kind(calls, remote, code, kind);
	call_counters_close(calls);
	return outcome;
}

/* `share` is these figures' part of the function's stops. True if any count is marked. */
static bool add_doubt(const struct function_totals *function_totals, const uint64_t *stops,
                      double share, struct figures *figures)
{
	bool any = false;

	for (size_t i = 0; i < function_totals->event_count; i++) {
		struct count *count = &figures->counts[i];
		const struct cost cost = cost_of(function_totals, stops, i);
		double doubt = share * cost.doubt;

		/* With nothing taken off, the truth is between 0 and the count. */
		if (cost.typical == 0)
			doubt = MIN(doubt, (double)count->value);
		if (!status_has_value(count->status) || doubt <= TOLERATED_DOUBT * count->value)
			continue;
		count->error95 = count->status == STATUS_EXACT ? doubt : count->error95 + doubt;
		count_degrade(count, STATUS_ESTIMATED);
		any |= count->status == STATUS_ESTIMATED;
	}
	return any;
}

static void review_region(const struct function_totals *function_totals, const uint64_t *stops,
                          struct region *region, struct result *result)
{
	const double stopping_s =
		cost_of(function_totals, stops, function_totals->event_count).typical / NS_PER_S;

	if (add_doubt(function_totals, stops, 1, &region->figures))
		RESULT_NOTE(result,
		            "a function's count is marked as estimated where the tracer's stops "
		            "may have moved it by over 1%%; markers (-m) cost far less");
	for (size_t i = 0; i < region->thread_count; i++)
		add_doubt(function_totals, stops,
		          (double)region->threads[i].calls / (double)region->calls,
		          &region->threads[i].figures);
	if (stopping_s > SHORT_CALL_SHARE * region->thread_time_s)
		RESULT_NOTE(
			result,
			"calls of %s are too short to trace well: the stops in each take %.0f us, "
			"which blurs its time and disturbs its caches; markers (-m) cost far less",
			region->name, stopping_s * 1e6 / (double)region->calls);
}

void function_totals_fold(struct function_totals *function_totals, struct result *result)
{
	const size_t first = result->region_count;

	region_totals_mark_refusals(function_totals->totals, function_totals->watch->plan->access);
	region_totals_fold(function_totals->totals, "tracing", result);
	for (size_t i = 0; i < function_totals->names->count; i++)
		review_region(function_totals, function_totals->stops[i],
		              &result->regions[first + i], result);
	for (size_t i = 0; i < function_totals->notes.count; i++)
		RESULT_NOTE(result, "%s", function_totals->notes.items[i]);
}
