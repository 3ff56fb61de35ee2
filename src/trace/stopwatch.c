#include "trace/stopwatch.h"

#include <math.h>
#include <sys/resource.h>

#include "base/error.h"
#include "count/attr.h"
#include "count/meter.h"
#include "region/ledger.h"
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

struct accounts {
	const struct watch *watch;
	const struct strings *names;
	struct ledger *ledger;
	struct strings notes;
	bool *is_marked; /* for each function */
	size_t event_count;
	struct cost *costs[STOP_KINDS]; /* for each event, and last for the wall time */
	uint64_t (*stops)[STOP_KINDS];  /* for each function, during its calls */
	struct amount *overhead;        /* room for one call's */
	bool *lanes_taken;
	size_t lane_count;
};

/* A thread's progress up to some moment. */
struct mark {
	uint64_t *snapshot;
	uint64_t running_ns, stops[STOP_KINDS];
};

struct stopwatch {
	struct arena arena;
	struct accounts *accounts;
	struct counters counters;
	struct meter *meter; /* NULL until the counters are open */
	size_t lane;
	uint64_t resumed_ns;
	long sleeps;               /* pcount's own, up to then */
	struct mark now, *entries; /* one for each function */
};

struct accounts *accounts_make(const struct watch *watch, const struct strings *names)
{
	struct accounts *accounts = ARENA_NEW(watch->arena, struct accounts, 1);
	const size_t events = watch->plan->selection->event_count;

	*accounts = (struct accounts){
		.watch = watch,
		.names = names,
		.ledger = ledger_make(watch->arena, events,
	                              watch->request->breakdown & 1U << ROW_THREAD,
	                              watch->request->stats_level > 0),
		.is_marked = ARENA_NEW(watch->arena, bool, names->count),
		.event_count = events,
		.stops = arena_alloc(watch->arena, names->count, sizeof *accounts->stops),
		.overhead = ARENA_NEW(watch->arena, struct amount, events),
	};
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		accounts->costs[kind] = ARENA_NEW(watch->arena, struct cost, events + 1);
	for (size_t i = 0; i < names->count; i++)
		ledger_add(accounts->ledger, names->items[i], &(struct caller){0},
		           &(struct calls){0});
	return accounts;
}

void accounts_note(struct accounts *accounts, size_t function, const char *text)
{
	strings_add_once(accounts->watch->arena, &accounts->notes, "%s: %s",
	                 accounts->names->items[function], text);
}

void accounts_mark(struct accounts *accounts, size_t function, const char *why)
{
	if (accounts->is_marked[function])
		return;
	accounts->is_marked[function] = true;
	ledger_mark(accounts->ledger, accounts->names->items[function], NO_INDEX,
	            STATUS_INCOMPLETE);
	accounts_note(accounts, function,
	              arena_format(accounts->watch->arena, "its counts are incomplete: %s", why));
}

bool accounts_is_marked(const struct accounts *accounts, size_t function)
{
	return accounts->is_marked[function];
}

struct stopwatch *stopwatch_make(struct accounts *accounts)
{
	struct arena arena = {0};
	struct stopwatch *stopwatch = ARENA_NEW(&arena, struct stopwatch, 1);

	*stopwatch = (struct stopwatch){.arena = arena, .accounts = accounts};
	return stopwatch;
}

static size_t take_lane(struct accounts *accounts)
{
	size_t lane = 0;

	while (lane < accounts->lane_count && accounts->lanes_taken[lane])
		lane++;
	if (lane == accounts->lane_count)
		(void)ARENA_PUSH(accounts->watch->arena, accounts->lanes_taken,
		                 accounts->lane_count);
	accounts->lanes_taken[lane] = true;
	return lane;
}

static int open_counters(struct stopwatch *stopwatch, pid_t thread)
{
	struct accounts *accounts = stopwatch->accounts;
	struct arena *arena = &stopwatch->arena;
	const struct sites sites = {.pids = &thread, .pid_count = 1, .tasks_only = true};
	const int outcome = counters_open(accounts->watch->plan, &sites, &stopwatch->counters);

	if (outcome < 0) {
		counters_close(&stopwatch->counters);
		return outcome;
	}
	counters_switch(&stopwatch->counters, true);
	stopwatch->meter = meter_make(arena, &stopwatch->counters, NULL);
	stopwatch->lane = take_lane(accounts);
	stopwatch->now.snapshot = ARENA_NEW(arena, uint64_t, stopwatch->counters.words);
	stopwatch->entries = ARENA_NEW(arena, struct mark, accounts->names->count);
	for (size_t i = 0; i < accounts->names->count; i++)
		stopwatch->entries[i].snapshot =
			ARENA_NEW(arena, uint64_t, stopwatch->counters.words);
	return 0;
}

static long own_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

void stopwatch_stopped(struct stopwatch *stopwatch, bool after_step)
{
	if (stopwatch->resumed_ns)
		stopwatch->now.running_ns += monotonic_ns() - stopwatch->resumed_ns;
	stopwatch->resumed_ns = 0;
	stopwatch->now.stops[(after_step ? STOP_STEPS : 0) |
	                     (own_sleeps() != stopwatch->sleeps ? STOP_WAKES : 0)]++;
}

void stopwatch_resumed(struct stopwatch *stopwatch)
{
	stopwatch->sleeps = own_sleeps();
	stopwatch->resumed_ns = monotonic_ns();
}

int stopwatch_enter(struct stopwatch *stopwatch, pid_t thread, size_t function)
{
	if (!stopwatch->meter)
		TRY(open_counters(stopwatch, thread));

	struct mark *entry = &stopwatch->entries[function];
	uint64_t *snapshot = entry->snapshot;

	*entry = stopwatch->now;
	entry->snapshot = snapshot;
	return counters_read(&stopwatch->counters, snapshot);
}

/* Turns a function's entry into the progress since then, and gives the amounts of that. */
static int measure_since(struct stopwatch *stopwatch, struct mark *entry,
                         const struct amount **amounts)
{
	const struct mark *now = &stopwatch->now;

	TRY(counters_read(&stopwatch->counters, now->snapshot));
	for (size_t i = 0; i < stopwatch->counters.words; i++)
		entry->snapshot[i] = now->snapshot[i] - entry->snapshot[i];
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		entry->stops[kind] = now->stops[kind] - entry->stops[kind];
	entry->running_ns = now->running_ns - entry->running_ns;
	*amounts = meter_measure(stopwatch->meter, entry->snapshot);
	return 0;
}

static struct cost cost_of(const struct accounts *accounts, const uint64_t *stops, size_t measure)
{
	struct cost sum = {0};

	for (unsigned kind = 0; kind < STOP_KINDS; kind++) {
		sum.typical += (double)stops[kind] * accounts->costs[kind][measure].typical;
		sum.doubt += (double)stops[kind] * accounts->costs[kind][measure].doubt;
	}
	return sum;
}

int stopwatch_leave(struct stopwatch *stopwatch, pid_t thread, size_t function)
{
	struct accounts *accounts = stopwatch->accounts;
	struct mark *call = &stopwatch->entries[function];
	struct caller caller = {.id = thread, .lane = stopwatch->lane};
	const struct amount *amounts;
	struct arena scratch = {0};

	TRY(measure_since(stopwatch, call, &amounts));
	for (size_t i = 0; i < accounts->event_count; i++)
		accounts->overhead[i].value = cost_of(accounts, call->stops, i).typical;
	for (unsigned kind = 0; kind < STOP_KINDS; kind++)
		accounts->stops[function][kind] += call->stops[kind];
	if (accounts->watch->request->breakdown & 1U << ROW_THREAD)
		caller.name = sys_read(&scratch, LIVE_ROOT, "/proc/%d/comm", thread);

	const uint64_t lost_ns =
		(uint64_t)cost_of(accounts, call->stops, accounts->event_count).typical;

	ledger_add_call(accounts->ledger, accounts->names->items[function], &caller,
	                call->running_ns - MIN(lost_ns, call->running_ns), amounts,
	                accounts->overhead);
	arena_free(&scratch);
	return 0;
}

void stopwatch_close(struct stopwatch *stopwatch)
{
	struct arena arena = stopwatch->arena;

	if (stopwatch->meter)
		stopwatch->accounts->lanes_taken[stopwatch->lane] = false;
	counters_close(&stopwatch->counters);
	arena_free(&arena);
}

/* Things that the kernel counts one by one, as it does neither time nor a core's events. */
static bool is_kernel_count(const struct accounts *accounts, size_t measure)
{
	if (measure == accounts->event_count)
		return false;

	const struct event *event = &accounts->watch->plan->selection->events[measure];

	return !event->encoding_count ||
	       (event->encodings->pmu->kind != PMU_CORE && !encoding_is_clock(event->encodings));
}

static bool is_migrations(const struct accounts *accounts, size_t measure)
{
	const struct event *event = &accounts->watch->plan->selection->events[measure];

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

static int time_stop(struct stopwatch *stopwatch, struct errand *errand, uint64_t code,
                     unsigned kind, const struct amount **amounts)
{
	struct registers registers = errand->registers;

	registers.at[ISA.pc] = kind & STOP_STEPS ? code : code + ISA.nop.size;
	errand->stays_awake = !(kind & STOP_WAKES);
	TRY(stopwatch_enter(stopwatch, errand->thread, 0));
	stopwatch_resumed(stopwatch);
	TRY(errand_run(errand, &registers, kind & STOP_STEPS));
	stopwatch_stopped(stopwatch, kind & STOP_STEPS);
	return measure_since(stopwatch, &stopwatch->entries[0], amounts);
}

static int calibrate_kind(struct stopwatch *stopwatch, struct errand *errand, uint64_t code,
                          unsigned kind)
{
	struct accounts *accounts = stopwatch->accounts;
	const size_t events = accounts->event_count;
	double(*samples)[CALIBRATION_STOPS] =
		arena_alloc(&stopwatch->arena, events + 1, sizeof *samples);

	for (size_t stop = 0; stop < CALIBRATION_STOPS; stop++) {
		const struct amount *amounts;

		TRY(time_stop(stopwatch, errand, code, kind, &amounts));
		/* An event that waits for a counter now is shown as an estimate in any case. */
		for (size_t i = 0; i < events; i++)
			samples[i][stop] = isnan(amounts[i].value) ? 0 : (double)amounts[i].value;
		samples[events][stop] = (double)stopwatch->entries[0].running_ns;
	}
	for (size_t i = 0; i <= events; i++) {
		accounts->costs[kind][i] = summarize(samples[i], is_kernel_count(accounts, i));
		/* A thread may wake on another CPU after any stop. */
		if (i < events && is_migrations(accounts, i))
			accounts->costs[kind][i] = (struct cost){.doubt = 1};
	}
	return 0;
}

int accounts_calibrate(struct accounts *accounts, struct errand *errand, uint64_t code)
{
	struct stopwatch *stopwatch = stopwatch_make(accounts);
	int outcome = 0;

	for (unsigned kind = 0; kind < STOP_KINDS && !outcome; kind++)
		outcome = calibrate_kind(stopwatch, errand, code, kind);
	stopwatch_close(stopwatch);
	return outcome;
}

/* `share` is these figures' part of the function's stops. True if any count is marked. */
static bool add_doubt(const struct accounts *accounts, const uint64_t *stops, double share,
                      struct figures *figures)
{
	bool any = false;

	for (size_t i = 0; i < accounts->event_count; i++) {
		struct count *count = &figures->counts[i];
		const struct cost cost = cost_of(accounts, stops, i);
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

static void review_region(const struct accounts *accounts, const uint64_t *stops,
                          struct region *region, struct result *result)
{
	const double stopping_s =
		cost_of(accounts, stops, accounts->event_count).typical / NS_PER_S;

	if (add_doubt(accounts, stops, 1, &region->figures))
		RESULT_NOTE(result,
		            "a function's count is marked as estimated where the tracer's stops "
		            "may have moved it by over 1%%; markers (-m) cost far less");
	for (size_t i = 0; i < region->thread_count; i++)
		add_doubt(accounts, stops, (double)region->threads[i].calls / (double)region->calls,
		          &region->threads[i].figures);
	if (stopping_s > SHORT_CALL_SHARE * region->thread_time_s)
		RESULT_NOTE(
			result,
			"calls of %s are too short to trace well: the stops in each take %.0f us, "
			"which blurs its time and disturbs its caches; markers (-m) cost far less",
			region->name, stopping_s * 1e6 / (double)region->calls);
}

void accounts_fold(struct accounts *accounts, struct result *result)
{
	const size_t first = result->region_count;

	ledger_mark_refusals(accounts->ledger, accounts->watch->plan->access);
	ledger_fold(accounts->ledger, "tracing", result);
	for (size_t i = 0; i < accounts->names->count; i++)
		review_region(accounts, accounts->stops[i], &result->regions[first + i], result);
	for (size_t i = 0; i < accounts->notes.count; i++)
		RESULT_NOTE(result, "%s", accounts->notes.items[i]);
}
