#include "count/meter.h"

#include <math.h>
#include <stdlib.h>

/* A clock may be ahead by one part in this many: see forgive_skew. */
enum { SKEW_PARTS = 16 };

/* One open group's words for a term. */
struct tap {
	size_t value; /* NO_INDEX on a type of core that lacks the term */
	size_t enabled, running;
};

/*
 * A term in one set and place: a thread, a CPU, or a thread on a CPU. Its taps are the core types
 * that the place's time is split over, so they are added before any scaling.
 */
struct pool {
	size_t event, term, unit;
	int cpu;
	double weight;
	struct tap *taps;
	size_t tap_count;
	bool has_term; /* at any tap */
	size_t clock;
	bool expects_no_wait; /* it has a clock, but only another user could take its counters */
	const size_t *rows;
	uint64_t lost_so_far;
	double last_rate; /* NAN until it has run */
	/* Of the stretch being measured: */
	uint64_t raw, running, lost;
	bool chosen;
};

struct gauge {
	size_t first_pool, pool_count;
	bool is_level, missed_core_type;
	bool one_core_type; /* by the user's choice, and some place has that type */
};

struct meter {
	struct pool *pools;
	size_t pool_count;
	struct gauge *gauges; /* one per event */
	size_t event_count, row_count, kind_count, words;
	uint64_t *previous, *difference;
	struct amount *amounts;
};

static size_t value_word(const struct open_group *open, size_t event, size_t term)
{
	for (size_t i = 0; i < open->member_count; i++)
		if (open->members[i].event == event && open->members[i].encoding->term == term)
			return open->offset + WORD_VALUES + i;
	return NO_INDEX;
}

static bool expects_no_wait(const struct plan *plan, const struct open_group *open)
{
	const bool rotates = plan->options.sharing == SHARE_BY_ROTATION && plan->turn_count;

	return open->clock != NO_INDEX && open->clock != open->offset + WORD_ENABLED &&
	       !open->group->pinned && !rotates && !plan_is_multiplexed(plan);
}

/* The open groups [first, end) are one set in one place. */
static void add_pool(struct meter *meter, struct arena *arena, const struct counters *counters,
                     size_t first, size_t end, const struct member *member, const size_t *rows)
{
	const struct open_group *groups = &counters->groups[first];
	struct pool *pool = ARENA_PUSH(arena, meter->pools, meter->pool_count);

	*pool = (struct pool){
		.event = member->event,
		.term = member->encoding->term,
		.unit = groups->unit,
		.cpu = groups->cpu,
		.weight = member->encoding->weight,
		.taps = ARENA_NEW(arena, struct tap, end - first),
		.tap_count = end - first,
		.clock = groups->clock,
		.expects_no_wait = expects_no_wait(counters->plan, groups),
		.rows = rows ? rows + first * meter->kind_count : NULL,
		.last_rate = NAN,
	};
	for (size_t i = 0; i < pool->tap_count; i++) {
		pool->taps[i] = (struct tap){value_word(&groups[i], pool->event, pool->term),
		                             groups[i].offset + WORD_ENABLED,
		                             groups[i].offset + WORD_RUNNING};
		pool->has_term |= pool->taps[i].value != NO_INDEX;
	}
}

static bool has_pool(const struct meter *meter, size_t since, const struct member *member)
{
	for (size_t i = since; i < meter->pool_count; i++)
		if (meter->pools[i].event == member->event &&
		    meter->pools[i].term == member->encoding->term)
			return true;
	return false;
}

/* Goes by the plan, since a CPU of the wrong type has no open member for the term. */
static void add_pools(struct meter *meter, struct arena *arena, const struct counters *counters,
                      size_t first, size_t end, const size_t *rows)
{
	const struct plan *plan = counters->plan;
	const size_t since = meter->pool_count;

	for (size_t i = 0; i < plan->group_count; i++) {
		const struct counter_group *group = &plan->groups[i];

		if (group->set != counters->groups[first].group->set)
			continue;
		for (size_t j = 0; j < group->member_count; j++) {
			const struct member *member = &group->members[j];

			if (member->event != NO_INDEX &&
			    plan->access[member->event].status == STATUS_EXACT &&
			    !has_pool(meter, since, member))
				add_pool(meter, arena, counters, first, end, member, rows);
		}
	}
}

static bool same_set_and_place(const struct open_group *a, const struct open_group *b)
{
	return b->group && a->group->set == b->group->set && a->unit == b->unit && a->cpu == b->cpu;
}

static int compare_places(const struct pool *a, const struct pool *b)
{
	if (a->unit != b->unit)
		return a->unit < b->unit ? -1 : 1;
	return a->cpu - b->cpu;
}

static int compare_pools(const void *left, const void *right)
{
	const struct pool *a = left, *b = right;

	if (a->event != b->event)
		return a->event < b->event ? -1 : 1;
	if (a->term != b->term)
		return a->term < b->term ? -1 : 1;
	return compare_places(a, b);
}

/* Sorts the pools, so that each event's lie together. */
static void add_gauges(struct meter *meter, const struct selection *selection)
{
	if (meter->pool_count)
		qsort(meter->pools, meter->pool_count, sizeof *meter->pools, compare_pools);
	for (size_t i = meter->pool_count; i--;) {
		const size_t event = meter->pools[i].event;
		struct gauge *gauge = &meter->gauges[event];

		gauge->first_pool = i;
		gauge->pool_count++;
		gauge->is_level = selection->events[event].is_level;
		gauge->one_core_type |=
			selection->events[event].one_core_type && meter->pools[i].has_term;
	}
}

struct meter *meter_make(struct arena *arena, const struct counters *counters,
                         const struct meter_rows *rows)
{
	const struct selection *selection = counters->plan->selection;
	struct meter *meter = ARENA_NEW(arena, struct meter, 1);

	meter->event_count = selection->event_count;
	meter->row_count = rows ? rows->row_count : 0;
	meter->kind_count = rows ? rows->kind_count : 0;
	meter->words = counters->words;
	meter->previous = ARENA_NEW(arena, uint64_t, meter->words);
	meter->difference = ARENA_NEW(arena, uint64_t, meter->words);
	meter->gauges = ARENA_NEW(arena, struct gauge, meter->event_count);
	meter->amounts =
		ARENA_NEW(arena, struct amount, (1 + meter->row_count) * meter->event_count);
	for (size_t first = 0, end; first < counters->group_count; first = end) {
		const struct open_group *open = &counters->groups[first];

		end = first + 1;
		if (!open->group)
			continue;
		while (end < counters->group_count &&
		       same_set_and_place(open, &counters->groups[end]))
			end++;
		add_pools(meter, arena, counters, first, end, rows ? rows->rows : NULL);
	}
	add_gauges(meter, selection);
	return meter;
}

/*
 * Groups are read one after another, so their running times can pass the clock for a moment. Lost
 * time is therefore the growth of the shortfall beyond its highest so far, if `totals` are known.
 */
static void read_pool(struct pool *pool, struct gauge *gauge, const uint64_t *difference,
                      const uint64_t *totals)
{
	const uint64_t *times = totals ? totals : difference;
	const uint64_t wanted = pool->clock == NO_INDEX ? 0 : times[pool->clock];
	uint64_t running = 0;

	if (!totals) {
		pool->lost_so_far = 0;
		pool->last_rate = NAN;
	}
	pool->raw = pool->running = pool->lost = 0;
	for (size_t i = 0; i < pool->tap_count; i++) {
		const struct tap *tap = &pool->taps[i];

		running += times[tap->running];
		pool->running += difference[tap->running];
		if (tap->value != NO_INDEX)
			pool->raw += difference[tap->value];
		else if (difference[tap->running] && !gauge->one_core_type)
			gauge->missed_core_type = true;
	}
	if (wanted > running + pool->lost_so_far)
		pool->lost = wanted - running - pool->lost_so_far;
	pool->lost_so_far += pool->lost;
	if (pool->running)
		pool->last_rate = (double)pool->raw / (double)pool->running;
}

/*
 * Before Linux 6.2 a task's hardware and software events keep separate time, so a clock gains at
 * each switch and exit. A thread has lost nothing if its groups, between them, ran for all of
 * their own time. That time can be too short (see needs_clock), so the clock must nearly agree.
 */
static void forgive_skew(struct pool *pools, size_t count, const uint64_t *times)
{
	uint64_t clock = 0, enabled = UINT64_MAX, running = 0;

	for (size_t i = 0; i < count; i++) {
		if (!pools[i].expects_no_wait)
			return;
		clock += times[pools[i].clock];
		for (size_t j = 0; j < pools[i].tap_count; j++) {
			enabled = MIN(enabled, times[pools[i].taps[j].enabled]);
			running += times[pools[i].taps[j].running];
		}
	}
	if (running >= enabled && clock <= running + running / SKEW_PARTS)
		for (size_t i = 0; i < count; i++)
			pools[i].lost = 0;
}

/* A place that never ran goes by its own last rate, or else by that of the places that did. */
static void add_pool_amount(struct meter *meter, const struct pool *pool, double others_rate)
{
	struct amount amount = {pool->raw, pool->running, pool->lost};

	if (pool->running)
		amount.value *= 1 + (long double)pool->lost / pool->running;
	else if (pool->lost)
		amount.value = (isnan(pool->last_rate) ? others_rate : pool->last_rate) *
		               (double)pool->lost;
	amount.value *= pool->weight;
	amounts_add(&meter->amounts[pool->event], &amount, 1);
	for (size_t i = 0; i < meter->kind_count; i++)
		if (pool->rows[i] != NO_INDEX)
			amounts_add(&meter->amounts[(1 + pool->rows[i]) * meter->event_count +
			                            pool->event],
			            &amount, 1);
}

/* Adds one term's pools; of several in one place, the one that ran longest. False: none ran. */
static bool add_term(struct meter *meter, struct pool *pools, size_t count)
{
	uint64_t raw = 0, running = 0, lost = 0;

	for (size_t i = 0, best = 0; i < count; i++) {
		pools[i].chosen = false;
		if (pools[i].running > pools[best].running)
			best = i;
		if (i + 1 < count && !compare_places(&pools[i], &pools[i + 1]))
			continue;
		if (pools[best].has_term) {
			pools[best].chosen = true;
			raw += pools[best].raw;
			running += pools[best].running;
			lost += pools[best].lost;
		}
		best = i + 1;
	}
	for (size_t i = 0; i < count; i++)
		if (pools[i].chosen)
			add_pool_amount(meter, &pools[i],
			                running ? (double)raw / (double)running : 0);
	return running || !lost;
}

static void measure_event(struct meter *meter, size_t event, const uint64_t *difference,
                          const uint64_t *totals)
{
	struct gauge *gauge = &meter->gauges[event];
	struct pool *pools = meter->pools + gauge->first_pool;
	bool ran = !gauge->is_level || totals;

	if (!totals)
		gauge->missed_core_type = false;
	if (gauge->is_level && totals)
		for (size_t i = 0; i < gauge->pool_count; i++)
			meter->difference[pools[i].taps->value] = totals[pools[i].taps->value];
	for (size_t end = 1, term = 0, unit = 0; end <= gauge->pool_count; end++) {
		const bool term_ends =
			end == gauge->pool_count || pools[end].term != pools[term].term;

		read_pool(&pools[end - 1], gauge, difference, totals);
		if (term_ends || pools[end].unit != pools[unit].unit) {
			forgive_skew(pools + unit, end - unit, totals ? totals : difference);
			unit = end;
		}
		if (term_ends) {
			ran &= add_term(meter, pools + term, end - term);
			term = end;
		}
	}
	if (gauge->is_level)
		meter->amounts[event].value /= gauge->pool_count;
	for (size_t row = 0; !ran && row <= meter->row_count; row++) {
		struct amount *amount = &meter->amounts[row * meter->event_count + event];

		*amount = (struct amount){NAN, 0, amount->running_ns + amount->lost_ns};
	}
}

static const struct amount *measure(struct meter *meter, const uint64_t *difference,
                                    const uint64_t *totals)
{
	for (size_t i = 0; i < (1 + meter->row_count) * meter->event_count; i++)
		meter->amounts[i] = (struct amount){.value = NAN};
	for (size_t i = 0; i < meter->event_count; i++)
		if (meter->gauges[i].pool_count)
			measure_event(meter, i, difference, totals);
	return meter->amounts;
}

const struct amount *meter_advance(struct meter *meter, const uint64_t *snapshot)
{
	/* A sum over tasks can dip while one exits; the next reading makes it up. */
	for (size_t i = 0; i < meter->words; i++) {
		meter->difference[i] = MAX(snapshot[i], meter->previous[i]) - meter->previous[i];
		meter->previous[i] += meter->difference[i];
	}
	return measure(meter, meter->difference, snapshot);
}

const struct amount *meter_measure(struct meter *meter, const uint64_t *difference)
{
	return measure(meter, difference, NULL);
}

const struct amount *meter_excess(struct meter *meter, const uint64_t *snapshot)
{
	for (size_t i = 0; i < meter->words; i++)
		meter->difference[i] = MAX(meter->previous[i], snapshot[i]) - snapshot[i];
	return measure(meter, meter->difference, NULL);
}

bool meter_missed_core_type(const struct meter *meter, size_t event)
{
	return meter->gauges[event].missed_core_type;
}
