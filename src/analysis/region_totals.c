#include "analysis/region_totals.h"

#include <math.h>
#include <stdio.h>

#include "base/names.h"

enum { KEY_BYTES = 48 };

struct sum {
	uint64_t calls, elapsed_ns;
	struct scaled_count *counts;
	struct stats *stats;
	uint64_t *unmeasured_ns; /* the time of calls in which the event never ran */
	bool *measured;
};

struct thread_sum {
	struct named key;
	struct caller caller;
	struct sum sum;
};

struct slot {
	struct named key;
	uint64_t elapsed_ns;
};

struct region_sum {
	struct named key;
	size_t index;
	struct sum sum;
	uint64_t longest_slot_ns, unfinished, stray_ends, recursive;
	enum status *marks;
	struct thread_sum **threads;
	size_t thread_count;
};

struct region_totals {
	struct arena *arena;
	size_t column_count;
	bool per_thread, statistics;
	struct names by_name, threads, slots;
	struct region_sum **regions;
	size_t region_count;
	enum status *marks;    /* of every region */
	long double *overhead; /* summed over overhead_calls */
	uint64_t overhead_calls;
	struct scaled_count *call_counts; /* room for ledger_add_call() */
	struct stats *call_stats;
};

struct region_totals *region_totals_make(struct arena *arena, size_t column_count, bool per_thread,
                                         bool statistics)
{
	struct region_totals *totals = ARENA_NEW(arena, struct region_totals, 1);

	*totals = (struct region_totals){
		.arena = arena,
		.column_count = column_count,
		.per_thread = per_thread,
		.statistics = statistics,
		.by_name = names_make(arena),
		.threads = names_make(arena),
		.slots = names_make(arena),
		.marks = ARENA_NEW(arena, enum status, column_count),
		.overhead = ARENA_NEW(arena, long double, column_count),
		.call_counts = ARENA_NEW(arena, struct scaled_count, column_count),
		.call_stats = ARENA_NEW(arena, struct stats, column_count),
	};
	return totals;
}

static struct sum sum_make(const struct region_totals *totals)
{
	return (struct sum){
		.counts = ARENA_NEW(totals->arena, struct scaled_count, totals->column_count),
		.stats = ARENA_NEW(totals->arena, struct stats, totals->column_count),
		.unmeasured_ns = ARENA_NEW(totals->arena, uint64_t, totals->column_count),
		.measured = ARENA_NEW(totals->arena, bool, totals->column_count),
	};
}

static void sum_add(const struct region_totals *totals, struct sum *sum, const struct calls *calls)
{
	sum->calls += calls->count;
	sum->elapsed_ns += calls->elapsed_ns;
	for (size_t i = 0; calls->counts && i < totals->column_count; i++) {
		const struct scaled_count *scaled = &calls->counts[i];

		if (isnan(scaled->value)) {
			sum->unmeasured_ns[i] += scaled->lost_ns;
			continue;
		}
		sum->measured[i] = true;
		counts_add(&sum->counts[i], scaled, 1);
		if (calls->stats)
			stats_pool(&sum->stats[i], &calls->stats[i]);
	}
}

static struct region_sum *region_named(struct region_totals *totals, const char *name)
{
	struct region_sum *region = names_find(&totals->by_name, name);

	if (region)
		return region;
	region = names_add(totals->arena, &totals->by_name, name, sizeof *region);
	region->index = totals->region_count;
	region->sum = sum_make(totals);
	region->marks = ARENA_NEW(totals->arena, enum status, totals->column_count);
	*ARENA_PUSH(totals->arena, totals->regions, totals->region_count) = region;
	return region;
}

/* Finds or adds the region's thing of that number. */
static void *part_of(struct region_totals *totals, struct names *names,
                     const struct region_sum *region, long number, size_t size)
{
	char key[KEY_BYTES];

	snprintf(key, sizeof key, "%zu %ld", region->index, number);

	void *part = names_find(names, key);

	return part ? part : names_add(totals->arena, names, key, size);
}

static void add_to_thread(struct region_totals *totals, struct region_sum *region,
                          const struct caller *caller, const struct calls *calls)
{
	struct thread_sum *thread =
		part_of(totals, &totals->threads, region, caller->id, sizeof *thread);
	const char *name = caller->name ? caller->name : "";

	if (!thread->caller.name) {
		thread->sum = sum_make(totals);
		*ARENA_PUSH(totals->arena, region->threads, region->thread_count) = thread;
	}
	if (!thread->caller.name || strcmp(thread->caller.name, name))
		thread->caller.name = arena_strdup(totals->arena, name);
	thread->caller.id = caller->id;
	sum_add(totals, &thread->sum, calls);
}

static void add_overhead(struct region_totals *totals, const struct calls *calls)
{
	totals->overhead_calls += calls->count;
	for (size_t i = 0; i < totals->column_count; i++)
		if (!isnan(calls->overhead[i].value))
			totals->overhead[i] += calls->overhead[i].value * calls->count;
}

void region_totals_add(struct region_totals *totals, const char *name, const struct caller *caller,
                       const struct calls *calls)
{
	struct region_sum *region = region_named(totals, name);

	region->unfinished += calls->unfinished;
	region->stray_ends += calls->stray_ends;
	region->recursive += calls->recursive;
	if (!calls->count)
		return;

	struct slot *slot =
		part_of(totals, &totals->slots, region, (long)caller->slot, sizeof *slot);

	slot->elapsed_ns += calls->elapsed_ns;
	region->longest_slot_ns = MAX(region->longest_slot_ns, slot->elapsed_ns);
	sum_add(totals, &region->sum, calls);
	if (totals->per_thread)
		add_to_thread(totals, region, caller, calls);
	if (calls->overhead)
		add_overhead(totals, calls);
}

void region_totals_add_call(struct region_totals *totals, const char *region,
                            const struct caller *caller, uint64_t elapsed_ns,
                            const struct scaled_count *counts, const struct scaled_count *overhead)
{
	const struct calls call = {
		.count = 1,
		.elapsed_ns = elapsed_ns,
		.counts = totals->call_counts,
		.stats = totals->statistics ? totals->call_stats : NULL,
		.overhead = overhead,
	};

	for (size_t i = 0; i < totals->column_count; i++) {
		struct scaled_count *net = &totals->call_counts[i];

		*net = counts[i];
		if (overhead && !isnan(net->value) && !isnan(overhead[i].value))
			net->value -= MIN(net->value, overhead[i].value);
		totals->call_stats[i] = (struct stats){0};
		stats_add(&totals->call_stats[i], (double)net->value);
	}
	region_totals_add(totals, region, caller, &call);
}

void region_totals_mark(struct region_totals *totals, const char *region, size_t column,
                        enum status status)
{
	enum status *marks = region ? region_named(totals, region)->marks : totals->marks;

	for (size_t i = 0; i < totals->column_count; i++)
		if (column == NO_INDEX || column == i)
			marks[i] = MAX(marks[i], status);
}

void region_totals_mark_refusals(struct region_totals *totals, const struct access *access)
{
	for (size_t i = 0; i < totals->column_count; i++)
		region_totals_mark(totals, NULL, i, access[i].status);
}

/* The measured calls' amount, stretched over the calls in which the event never ran. */
static struct scaled_count whole_count(const struct sum *sum, size_t column)
{
	struct scaled_count scaled = sum->counts[column];
	const uint64_t measured_ns = scaled.running_ns + scaled.lost_ns;
	const uint64_t unmeasured_ns = sum->unmeasured_ns[column];

	if (!sum->measured[column] || (unmeasured_ns && !measured_ns))
		scaled.value = NAN;
	else if (unmeasured_ns)
		scaled.value += scaled.value * unmeasured_ns / measured_ns;
	scaled.lost_ns += unmeasured_ns;
	return scaled;
}

static struct figures figures_of(const struct region_totals *totals,
                                 const struct region_sum *region, const struct sum *sum,
                                 uint64_t elapsed_ns, const struct result *result)
{
	struct figures figures = {0};

	for (size_t i = 0; i < totals->column_count; i++)
		totals->call_counts[i] = whole_count(sum, i);
	figures_set(result, &figures, totals->call_counts, (double)elapsed_ns / NS_PER_S);
	for (size_t i = 0; i < totals->column_count; i++) {
		figures.counts[i].stats = sum->stats[i];
		count_degrade(&figures.counts[i], MAX(region->marks[i], totals->marks[i]));
	}
	return figures;
}

static struct region region_of(const struct region_totals *totals, const struct region_sum *source,
                               const struct result *result)
{
	struct region region = {
		.name = source->key.name,
		.calls = source->sum.calls,
		.thread_time_s = (double)source->sum.elapsed_ns / NS_PER_S,
		.figures =
			figures_of(totals, source, &source->sum, source->longest_slot_ns, result),
	};

	for (size_t i = 0; i < source->thread_count; i++) {
		const struct caller *caller = &source->threads[i]->caller;
		const struct sum *sum = &source->threads[i]->sum;

		*ARENA_PUSH(result->arena, region.threads, region.thread_count) =
			(struct region_thread){
				caller->id, caller->name, sum->calls,
				figures_of(totals, source, sum, sum->elapsed_ns, result)};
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

static void note_unusual_calls(const struct region_totals *totals, struct result *result)
{
	struct strings unfinished = {0}, stray = {0}, recursive = {0};

	for (size_t i = 0; i < totals->region_count; i++) {
		const struct region_sum *region = totals->regions[i];

		list_region(result->arena, &unfinished, region->key.name, region->unfinished);
		list_region(result->arena, &stray, region->key.name, region->stray_ends);
		list_region(result->arena, &recursive, region->key.name, region->recursive);
	}
	note_list(result, "unbalanced calls that began and never ended are left out", &unfinished);
	note_list(result, "unbalanced ends, with no begin in the same thread, are ignored", &stray);
	note_list(result, "recursive calls count as part of the outermost call", &recursive);
}

static void note_overhead(const struct region_totals *totals, const char *instrument,
                          struct result *result)
{
	struct strings costs = {0};

	for (size_t i = 0; totals->overhead_calls && i < totals->column_count; i++) {
		const struct column *column = &result->columns[i];
		const double mean = (double)(totals->overhead[i] / totals->overhead_calls);

		if (mean >= 0.5 && !column->unasked)
			strings_add(result->arena, &costs,
			            arena_format(result->arena, "%.0f %s%s%s", mean, column->unit,
			                         *column->unit ? " of " : "", column->name));
	}
	if (costs.count)
		RESULT_NOTE(result, "the overhead of %s was measured and taken off each call: %s",
		            instrument, strings_join(result->arena, &costs, ", "));
}

static void note_gaps(const struct region_totals *totals, struct result *result)
{
	bool from_wait4 = false, estimated = false;

	for (size_t i = 0; i < result->region_count; i++) {
		for (size_t j = 0; j < totals->column_count; j++) {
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

void region_totals_fold(const struct region_totals *totals, const char *instrument,
                        struct result *result)
{
	for (size_t i = 0; i < totals->region_count; i++) {
		const struct region_sum *source = totals->regions[i];

		/* Stray ends alone make no region. */
		if (source->sum.calls || source->unfinished || !source->stray_ends)
			*ARENA_PUSH(result->arena, result->regions, result->region_count) =
				region_of(totals, source, result);
	}
	note_gaps(totals, result);
	note_unusual_calls(totals, result);
	note_overhead(totals, instrument, result);
}
