#include "region/ledger.h"

#include <math.h>
#include <stdio.h>

#include "base/names.h"

enum { KEY_BYTES = 48 };

struct sum {
	uint64_t calls, elapsed_ns;
	struct amount *amounts;
	struct stats *stats;
	uint64_t *unmeasured_ns; /* the time of calls in which the event never ran */
	bool *measured;
};

struct thread_sum {
	struct named key;
	struct caller caller;
	struct sum sum;
};

struct lane {
	struct named key;
	uint64_t elapsed_ns;
};

struct region_sum {
	struct named key;
	size_t index;
	struct sum sum;
	uint64_t longest_lane_ns, unfinished, stray_ends, recursive;
	enum status *marks;
	struct thread_sum **threads;
	size_t thread_count;
};

struct ledger {
	struct arena *arena;
	size_t column_count;
	bool per_thread, statistics;
	struct names by_name, threads, lanes;
	struct region_sum **regions;
	size_t region_count;
	enum status *marks;    /* of every region */
	long double *overhead; /* summed over overhead_calls */
	uint64_t overhead_calls;
	struct amount *call_amounts; /* room for ledger_add_call() */
	struct stats *call_stats;
};

struct ledger *ledger_make(struct arena *arena, size_t column_count, bool per_thread,
                           bool statistics)
{
	struct ledger *ledger = ARENA_NEW(arena, struct ledger, 1);

	*ledger = (struct ledger){
		.arena = arena,
		.column_count = column_count,
		.per_thread = per_thread,
		.statistics = statistics,
		.by_name = names_make(arena),
		.threads = names_make(arena),
		.lanes = names_make(arena),
		.marks = ARENA_NEW(arena, enum status, column_count),
		.overhead = ARENA_NEW(arena, long double, column_count),
		.call_amounts = ARENA_NEW(arena, struct amount, column_count),
		.call_stats = ARENA_NEW(arena, struct stats, column_count),
	};
	return ledger;
}

static struct sum sum_make(const struct ledger *ledger)
{
	return (struct sum){
		.amounts = ARENA_NEW(ledger->arena, struct amount, ledger->column_count),
		.stats = ARENA_NEW(ledger->arena, struct stats, ledger->column_count),
		.unmeasured_ns = ARENA_NEW(ledger->arena, uint64_t, ledger->column_count),
		.measured = ARENA_NEW(ledger->arena, bool, ledger->column_count),
	};
}

static void sum_add(const struct ledger *ledger, struct sum *sum, const struct calls *calls)
{
	sum->calls += calls->count;
	sum->elapsed_ns += calls->elapsed_ns;
	for (size_t i = 0; calls->amounts && i < ledger->column_count; i++) {
		const struct amount *amount = &calls->amounts[i];

		if (isnan(amount->value)) {
			sum->unmeasured_ns[i] += amount->lost_ns;
			continue;
		}
		sum->measured[i] = true;
		amounts_add(&sum->amounts[i], amount, 1);
		if (calls->stats)
			stats_pool(&sum->stats[i], &calls->stats[i]);
	}
}

static struct region_sum *region_named(struct ledger *ledger, const char *name)
{
	struct region_sum *region = names_find(&ledger->by_name, name);

	if (region)
		return region;
	region = names_add(ledger->arena, &ledger->by_name, name, sizeof *region);
	region->index = ledger->region_count;
	region->sum = sum_make(ledger);
	region->marks = ARENA_NEW(ledger->arena, enum status, ledger->column_count);
	*ARENA_PUSH(ledger->arena, ledger->regions, ledger->region_count) = region;
	return region;
}

/* Finds or adds the region's thing of that number. */
static void *part_of(struct ledger *ledger, struct names *names, const struct region_sum *region,
                     long number, size_t size)
{
	char key[KEY_BYTES];

	snprintf(key, sizeof key, "%zu %ld", region->index, number);

	void *part = names_find(names, key);

	return part ? part : names_add(ledger->arena, names, key, size);
}

static void add_to_thread(struct ledger *ledger, struct region_sum *region,
                          const struct caller *caller, const struct calls *calls)
{
	struct thread_sum *thread =
		part_of(ledger, &ledger->threads, region, caller->id, sizeof *thread);
	const char *name = caller->name ? caller->name : "";

	if (!thread->caller.name) {
		thread->sum = sum_make(ledger);
		*ARENA_PUSH(ledger->arena, region->threads, region->thread_count) = thread;
	}
	if (!thread->caller.name || strcmp(thread->caller.name, name))
		thread->caller.name = arena_strdup(ledger->arena, name);
	thread->caller.id = caller->id;
	sum_add(ledger, &thread->sum, calls);
}

static void add_overhead(struct ledger *ledger, const struct calls *calls)
{
	ledger->overhead_calls += calls->count;
	for (size_t i = 0; i < ledger->column_count; i++)
		if (!isnan(calls->overhead[i].value))
			ledger->overhead[i] += calls->overhead[i].value * calls->count;
}

void ledger_add(struct ledger *ledger, const char *name, const struct caller *caller,
                const struct calls *calls)
{
	struct region_sum *region = region_named(ledger, name);

	region->unfinished += calls->unfinished;
	region->stray_ends += calls->stray_ends;
	region->recursive += calls->recursive;
	if (!calls->count)
		return;

	struct lane *lane =
		part_of(ledger, &ledger->lanes, region, (long)caller->lane, sizeof *lane);

	lane->elapsed_ns += calls->elapsed_ns;
	region->longest_lane_ns = MAX(region->longest_lane_ns, lane->elapsed_ns);
	sum_add(ledger, &region->sum, calls);
	if (ledger->per_thread)
		add_to_thread(ledger, region, caller, calls);
	if (calls->overhead)
		add_overhead(ledger, calls);
}

void ledger_add_call(struct ledger *ledger, const char *region, const struct caller *caller,
                     uint64_t elapsed_ns, const struct amount *amounts,
                     const struct amount *overhead)
{
	const struct calls call = {
		.count = 1,
		.elapsed_ns = elapsed_ns,
		.amounts = ledger->call_amounts,
		.stats = ledger->statistics ? ledger->call_stats : NULL,
		.overhead = overhead,
	};

	for (size_t i = 0; i < ledger->column_count; i++) {
		struct amount *net = &ledger->call_amounts[i];

		*net = amounts[i];
		if (overhead && !isnan(net->value) && !isnan(overhead[i].value))
			net->value -= MIN(net->value, overhead[i].value);
		ledger->call_stats[i] = (struct stats){0};
		stats_add(&ledger->call_stats[i], (double)net->value);
	}
	ledger_add(ledger, region, caller, &call);
}

void ledger_mark(struct ledger *ledger, const char *region, size_t column, enum status status)
{
	enum status *marks = region ? region_named(ledger, region)->marks : ledger->marks;

	for (size_t i = 0; i < ledger->column_count; i++)
		if (column == NO_INDEX || column == i)
			marks[i] = MAX(marks[i], status);
}

void ledger_mark_refusals(struct ledger *ledger, const struct access *access)
{
	for (size_t i = 0; i < ledger->column_count; i++)
		ledger_mark(ledger, NULL, i, access[i].status);
}

/* The measured calls' amount, stretched over the calls in which the event never ran. */
static struct amount whole_amount(const struct sum *sum, size_t column)
{
	struct amount amount = sum->amounts[column];
	const uint64_t measured_ns = amount.running_ns + amount.lost_ns;
	const uint64_t unmeasured_ns = sum->unmeasured_ns[column];

	if (!sum->measured[column] || (unmeasured_ns && !measured_ns))
		amount.value = NAN;
	else if (unmeasured_ns)
		amount.value += amount.value * unmeasured_ns / measured_ns;
	amount.lost_ns += unmeasured_ns;
	return amount;
}

static struct figures figures_of(const struct ledger *ledger, const struct region_sum *region,
                                 const struct sum *sum, uint64_t elapsed_ns,
                                 const struct result *result)
{
	struct figures figures = {0};

	for (size_t i = 0; i < ledger->column_count; i++)
		ledger->call_amounts[i] = whole_amount(sum, i);
	figures_set(result, &figures, ledger->call_amounts, (double)elapsed_ns / NS_PER_S);
	for (size_t i = 0; i < ledger->column_count; i++) {
		figures.counts[i].stats = sum->stats[i];
		count_degrade(&figures.counts[i], MAX(region->marks[i], ledger->marks[i]));
	}
	return figures;
}

static struct region region_of(const struct ledger *ledger, const struct region_sum *source,
                               const struct result *result)
{
	struct region region = {
		.name = source->key.name,
		.calls = source->sum.calls,
		.thread_time_s = (double)source->sum.elapsed_ns / NS_PER_S,
		.figures =
			figures_of(ledger, source, &source->sum, source->longest_lane_ns, result),
	};

	for (size_t i = 0; i < source->thread_count; i++) {
		const struct caller *caller = &source->threads[i]->caller;
		const struct sum *sum = &source->threads[i]->sum;

		*ARENA_PUSH(result->arena, region.threads, region.thread_count) =
			(struct region_thread){
				caller->id, caller->name, sum->calls,
				figures_of(ledger, source, sum, sum->elapsed_ns, result)};
	}
	return region;
}

static void list_region(struct arena *arena, struct strings *list, const char *name, uint64_t times)
{
	if (times)
		strings_add(arena, list,
		            arena_format(arena, "'%s' (%llu)", name, (unsigned long long)times));
}

static void note_list(struct result *result, const char *what, const struct strings *list)
{
	if (list->count)
		RESULT_NOTE(result, "%s: %s", what, strings_summary(result->arena, list));
}

static void note_unusual_calls(const struct ledger *ledger, struct result *result)
{
	struct strings unfinished = {0}, stray = {0}, recursive = {0};

	for (size_t i = 0; i < ledger->region_count; i++) {
		const struct region_sum *region = ledger->regions[i];

		list_region(result->arena, &unfinished, region->key.name, region->unfinished);
		list_region(result->arena, &stray, region->key.name, region->stray_ends);
		list_region(result->arena, &recursive, region->key.name, region->recursive);
	}
	note_list(result, "unbalanced calls that began and never ended are left out", &unfinished);
	note_list(result, "unbalanced ends, with no begin in the same thread, are ignored", &stray);
	note_list(result, "recursive calls count as part of the outermost call", &recursive);
}

static void note_overhead(const struct ledger *ledger, const char *instrument,
                          struct result *result)
{
	struct strings costs = {0};

	for (size_t i = 0; ledger->overhead_calls && i < ledger->column_count; i++) {
		const struct column *column = &result->columns[i];
		const double mean = (double)(ledger->overhead[i] / ledger->overhead_calls);

		if (mean >= 0.5 && !column->unasked)
			strings_add(result->arena, &costs,
			            arena_format(result->arena, "%.0f %s%s%s", mean, column->unit,
			                         *column->unit ? " of " : "", column->name));
	}
	if (costs.count)
		RESULT_NOTE(result, "the overhead of %s was measured and taken off each call: %s",
		            instrument, strings_join(result->arena, &costs, ", "));
}

static void note_gaps(const struct ledger *ledger, struct result *result)
{
	bool from_wait4 = false, estimated = false;

	for (size_t i = 0; i < result->region_count; i++) {
		for (size_t j = 0; j < ledger->column_count; j++) {
			const struct count *count = &result->regions[i].figures.counts[j];

			from_wait4 |= result->columns[j].total_only;
			estimated |= count->status == STATUS_ESTIMATED && isnan(count->error95);
		}
	}
	if (from_wait4)
		RESULT_NOTE(result, "a count from wait4 is the whole run's: regions have none");
	if (estimated)
		RESULT_NOTE(result, "estimates in regions have no error bound where events shared "
		                    "the counters: ask for fewer at a time to get exact counts");
}

void ledger_fold(const struct ledger *ledger, const char *instrument, struct result *result)
{
	for (size_t i = 0; i < ledger->region_count; i++) {
		const struct region_sum *source = ledger->regions[i];

		/* Stray ends alone make no region. */
		if (source->sum.calls || source->unfinished || !source->stray_ends)
			*ARENA_PUSH(result->arena, result->regions, result->region_count) =
				region_of(ledger, source, result);
	}
	note_gaps(ledger, result);
	note_unusual_calls(ledger, result);
	note_overhead(ledger, instrument, result);
}
