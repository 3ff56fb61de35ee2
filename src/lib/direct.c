/* pcount_open() and its family: counters that the program opens and reads itself. */
#include "lib/direct.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "lib/guard.h"
#include "lib/uncounted.h"
#include "result/result.h"

/*
 * Numbers the threads that have opened counters, from 1. An address would not do, since a new
 * thread often gets the memory of one that has ended.
 */
static _Thread_local uint64_t this_thread;
static uint64_t threads_numbered;

static void forget_thread(void)
{
	this_thread = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_thread);
}

static int destroy(void *context)
{
	struct pcount *counters = context;

	reader_close(&counters->reader);
	arena_free(&counters->planning.arena);
	free(counters);
	return 0;
}

static int check_access(const struct plan *plan, const struct counters *opened)
{
	for (size_t i = 0; i < plan->selection->event_count; i++) {
		const struct access *access =
			opened->access[i].reason ? &opened->access[i] : &plan->access[i];

		if (access->status != STATUS_EXACT)
			return FAIL(access->status == STATUS_NOT_PERMITTED ? EACCES : EOPNOTSUPP,
			            "%s is %s: %s", plan->selection->events[i].name,
			            status_names[access->status], access->reason);
		if (plan->selection->events[i].modes & MODE_KERNEL &&
		    event_is_translated(&plan->selection->events[i]))
			return FAIL(EACCES, "--instrument cannot count %s in kernel mode",
			            plan->selection->events[i].name);
	}
	return 0;
}

static size_t *find_value_words(struct arena *arena, const struct counters *opened)
{
	const struct open_group *group = opened->groups;
	const size_t event_count = opened->schedule->event_count;
	size_t *words = ARENA_NEW(arena, size_t, event_count);

	if (opened->group_count != 1 || group->member_count != event_count)
		return NULL;
	for (size_t i = 0; i < event_count; i++) {
		const struct scheduled_counter *member = group->members[i];

		if (member->event == NO_INDEX || member->weight != 1 || words[member->event])
			return NULL;
		words[member->event] = WORD_VALUES + i;
	}
	return words;
}

struct open_request {
	struct pcount *counters;
	const char *events;
	unsigned modes;
};

static int open_counters(void *context)
{
	struct open_request *request = context;
	struct pcount *counters = request->counters = allocate_zeroed(1, sizeof *counters);

	struct arena *arena = &counters->planning.arena;
	const struct plan *plan = &counters->planning.plan;
	struct choice choice = {0};

	strings_add(arena, &choice.events, arena_strdup(arena, request->events));
	if (request->modes) {
		choice.user = request->modes & MODE_USER ? "1" : "0";
		choice.os = request->modes & MODE_KERNEL ? "1" : "0";
	}
	TRY(planning_make(&counters->planning, choice, false));
	if (plan->selection->repeated)
		return FAIL(EEXIST, "%s is named more than once", plan->selection->repeated);
	TRY(reader_open(&counters->reader, plan->schedule));
	TRY(check_access(plan, &counters->reader.counters));
	counters->scaler = scaler_make(arena, &counters->reader.counters, NULL);
	counters->zero = ARENA_NEW(arena, uint64_t, counters->reader.wall + 1);
	counters->now = ARENA_NEW(arena, uint64_t, counters->reader.wall + 1);
	counters->value_words = find_value_words(arena, &counters->reader.counters);
	if (!this_thread)
		this_thread = ++threads_numbered;
	counters->thread = this_thread;
	reader_switch(&counters->reader, true);
	reader_exclude_checks(&counters->reader);
	reader_switch(&counters->reader, false);
	return 0;
}

int direct_open(struct pcount **out, const char *events, unsigned modes)
{
	struct open_request request = {NULL, events, modes};

	if (out)
		*out = NULL;
	if (!out || !events)
		return fail_keeping_errno(EINVAL, "pcount_open() was given NULL", "");

	const int outcome = guarded(open_counters, &request);

	if (outcome < 0 || !request.counters) {
		pcount_close(request.counters);
		return outcome;
	}
	*out = request.counters;
	pcount_reset(*out);
	/* Read once, so that the program's first read causes no page faults. */
	pcount_read(*out, NULL, 0);
	return 0;
}

int pcount_open(struct pcount **out, const char *events)
{
	return direct_open(out, events, 0);
}

bool direct_counts_this_thread(const struct pcount *counters)
{
	return counters && counters->thread == this_thread && !reader_is_lost(&counters->reader);
}

void pcount_close(struct pcount *counters)
{
	if (counters)
		guarded(destroy, counters);
}

static int check_open(const struct pcount *counters)
{
	if (!counters)
		return fail_keeping_errno(EINVAL, "the counters are NULL", "");
	if (reader_is_lost(&counters->reader))
		return fail_keeping_errno(EBADF, "the counters are gone: ",
		                          "their descriptors were closed, or opened before a fork");
	if (UNLIKELY(counters->reader.translated) && counters->thread != this_thread)
		return fail_keeping_errno(EBADF, "under --instrument, ",
		                          "only the thread that opened the counters can use them");
	return 0;
}

static int switch_to(struct pcount *counters, bool on)
{
	TRY(check_open(counters));
	counters->reader.is_other_thread = counters->thread != this_thread;
	reader_switch(&counters->reader, on);
	return check_open(counters);
}

static int start(struct pcount *counters)
{
	return switch_to(counters, true);
}

static int stop(struct pcount *counters)
{
	return switch_to(counters, false);
}

static int take_snapshot(struct pcount *counters, uint64_t *snapshot, bool starting)
{
	TRY(check_open(counters));
	counters->reader.is_other_thread = counters->thread != this_thread;
	counters->reader.use_syscall = counters->reader.is_other_thread;
	if (reader_read_groups(&counters->reader, starting, snapshot,
	                       snapshot + counters->reader.wall))
		return 0;
	return fail_keeping_errno(
		EBADF, "the counters cannot be read: ",
		"their descriptors were closed, or a pinned event lost its counter");
}

static int reset(struct pcount *counters)
{
	return take_snapshot(counters, counters ? counters->zero : NULL, true);
}

size_t pcount_size(const struct pcount *counters)
{
	return counters ? counters->planning.selection.event_count : 0;
}

/* Leaves the difference from the last reset in `now`. */
static int measure(struct pcount *counters)
{
	TRY(take_snapshot(counters, counters ? counters->now : NULL, false));
	/* Clamp at zero, since a group that missed a check of the descriptors seems to go back. */
	for (size_t i = 0; i <= counters->reader.wall; i++)
		counters->now[i] =
			(uint64_t)MAX((int64_t)(counters->now[i] - counters->zero[i]), 0);
	return 0;
}

static const struct scaled_count *scale(const struct pcount *counters)
{
	return reading_measure(counters->scaler, counters->planning.plan.schedule, counters->now,
	                       counters->reader.wall);
}

static struct pcount_count count_of(const struct pcount *counters,
                                    const struct scaled_count *counts, size_t event)
{
	return public_count(&counts[event], counters->planning.selection.events[event].name,
	                    counters->planning.plan.access[event].modes);
}

static int read_counts(struct pcount *counters, struct pcount_count *counts, size_t n)
{
	TRY(measure(counters));

	const struct scaled_count *scaled = scale(counters);

	for (size_t i = 0; i < MIN(n, pcount_size(counters)); i++)
		counts[i] = count_of(counters, scaled, i);
	return 0;
}

NOINLINE int store_scaled(struct pcount *counters, uint64_t *values, size_t n,
                          enum pcount_status allowed)
{
	static const char *const reasons[] = {
		[PCOUNT_ESTIMATED] = " is estimated: it had to share a counter",
		[PCOUNT_INCOMPLETE] = " is incomplete: one type of core cannot count it",
		[PCOUNT_NOT_COUNTED] = " was not counted: it never got a counter",
	};
	const struct scaled_count *counts = scale(counters);
	struct pcount_count worst = {.status = PCOUNT_EXACT};

	for (size_t i = 0; i < MIN(n, pcount_size(counters)); i++) {
		const struct pcount_count count = count_of(counters, counts, i);

		values[i] = count.value;
		if (count.status > worst.status)
			worst = count;
	}
	if (worst.status <= (int)allowed)
		return 0;
	return fail_keeping_errno(ENODATA, worst.name, reasons[worst.status]);
}

/* Scales only where it must, since that costs several times as much as a user-space read. */
int direct_read(struct pcount *counters, uint64_t *values, size_t n, enum pcount_status allowed)
{
	TRY(measure(counters));

	const uint64_t *now = counters->now;

	if (!counters->value_words || now[WORD_RUNNING] < now[WORD_ENABLED])
		return store_scaled(counters, values, n, allowed);
	for (size_t i = 0; i < MIN(n, pcount_size(counters)); i++)
		values[i] = now[counters->value_words[i]];
	return 0;
}

static int read_values(struct pcount *counters, uint64_t *values, size_t n)
{
	return direct_read(counters, values, n, PCOUNT_EXACT);
}

static int count_counters(void *context)
{
	struct planning *planning = context;
	struct choice choice = {0};
	unsigned least = INT_MAX;

	strings_add(&planning->arena, &choice.events, "instructions");
	TRY(planning_make(planning, choice, false));

	struct catalog *catalog = planning->selection.catalog;
	const struct pmus *cores = catalog_cores(catalog);

	if (catalog_lacks_pmu(catalog) || planning->plan.access->status == STATUS_NOT_SUPPORTED)
		return 0;
	for (size_t i = 0; i < cores->count; i++)
		least = MIN(least, catalog_counters(catalog, cores->items[i]));
	return (int)least;
}

int pcount_hardware_counters(void)
{
	if (thread_is_translated())
		return TRANSLATOR_EVENTS;

	struct planning planning = {0};
	const int count = guarded(count_counters, &planning);

	arena_free(&planning.arena);
	return MAX(count, 0);
}

UNCOUNTED(pcount_start, start);
UNCOUNTED(pcount_stop, stop);
UNCOUNTED(pcount_reset, reset);
UNCOUNTED(pcount_read, read_values);
UNCOUNTED(pcount_read_counts, read_counts);
