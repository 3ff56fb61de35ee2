/* Keeps a sum of calls for each region and each of its threads, and makes rows of them last. */
#include "analysis/region_totals.h"

#include <stdio.h>
#include <string.h>

#include "analysis/estimate.h"

enum { KEY_BYTES = 48 };

/* The calls of a region, or of one of its threads or slots. */
struct call_sum {
	struct named key;
	struct row *row; /* NULL for a slot, which has only a time */
	uint64_t calls, elapsed_ns;
	struct scaled_count *counts;
	struct call_stats *stats;
};

struct region_sum {
	struct call_sum sum;
	size_t index;
	uint64_t busiest_slot_ns, unfinished, stray_ends, recursive;
	struct call_sum **threads;
	size_t thread_count;
};

struct region_totals {
	struct result *result;
	struct region_options options;
	struct names by_name, threads, slots;
	struct region_sum **regions;
	size_t region_count;
	long double *overhead; /* for each event, summed over overhead_calls */
	uint64_t overhead_calls;
	/* Room for one call. */
	struct scaled_count *call_counts;
	struct call_stats *call_stats;
};

void call_stats_add(struct call_stats *stats, const struct scaled_count *count)
{
	if (!isnan(count->value))
		stats_add(&stats->counts, (double)count->value);
	call_rates_add(&stats->rates, count);
}

struct region_totals *region_totals_begin(struct result *result, struct region_options options)
{
	struct arena *arena = result->arena;
	struct region_totals *totals = ARENA_NEW(arena, struct region_totals, 1);

	*totals = (struct region_totals){
		.result = result,
		.options = options,
		.by_name = names_make(arena),
		.threads = names_make(arena),
		.slots = names_make(arena),
		.overhead = ARENA_NEW(arena, long double, result->event_count),
		.call_counts = ARENA_NEW(arena, struct scaled_count, result->event_count),
		.call_stats = ARENA_NEW(arena, struct call_stats, result->event_count),
	};
	return totals;
}

static void sum_init(const struct result *result, struct call_sum *sum, enum row_kind kind)
{
	sum->row = row_make(result, result->arena, kind);
	sum->counts = ARENA_NEW(result->arena, struct scaled_count, result->event_count);
	sum->stats = ARENA_NEW(result->arena, struct call_stats, result->event_count);
	for (size_t i = 0; i < result->event_count; i++)
		sum->counts[i].value = NAN;
}

static void sum_add(const struct result *result, struct call_sum *sum, const struct calls *calls)
{
	/* The overhead covers a part of each marker, and a whole marker may cost twice that. */
	for (size_t i = 0; calls->overlaps && calls->overhead && i < result->event_count; i++)
		if (!isnan(calls->overhead[i].value))
			sum->row->cells[i].tracing_error +=
				2 * (double)(calls->overlaps * calls->overhead[i].value);
	sum->calls += calls->count;
	sum->elapsed_ns += calls->elapsed_ns;
	if (calls->counts)
		counts_add(sum->counts, calls->counts, result->event_count);
	for (size_t i = 0; calls->stats && i < result->event_count; i++) {
		stats_merge(&sum->stats[i].counts, &calls->stats[i].counts);
		stats_merge(&sum->stats[i].rates, &calls->stats[i].rates);
	}
}

static struct region_sum *find_region(struct region_totals *totals, const char *name)
{
	struct arena *arena = totals->result->arena;
	struct region_sum *region = names_find(&totals->by_name, name);

	if (region)
		return region;
	region = names_add(arena, &totals->by_name, name, sizeof *region);
	region->index = totals->region_count;
	sum_init(totals->result, &region->sum, ROW_REGION);
	region->sum.row->name = region->sum.key.name;
	*ARENA_PUSH(arena, totals->regions, totals->region_count) = region;
	return region;
}

struct row *region_totals_row(struct region_totals *totals, const char *name)
{
	return find_region(totals, name)->sum.row;
}

/* Finds or adds the region's thread or slot of that number. */
static struct call_sum *find_part(struct arena *arena, struct names *parts,
                                  const struct region_sum *region, long number)
{
	char key[KEY_BYTES];

	snprintf(key, sizeof key, "%zu %ld", region->index, number);
	return names_get(arena, parts, key, sizeof(struct call_sum));
}

static void add_to_thread(struct region_totals *totals, struct region_sum *region,
                          const struct caller *caller, const struct calls *calls)
{
	struct arena *arena = totals->result->arena;
	struct call_sum *thread = find_part(arena, &totals->threads, region, caller->id);

	if (!thread->row) {
		sum_init(totals->result, thread, ROW_REGION_THREAD);
		thread->row->id = caller->id;
		*ARENA_PUSH(arena, region->threads, region->thread_count) = thread;
	}
	if (!same_text(thread->row->name, caller->name ?: ""))
		thread->row->name = arena_strdup(arena, caller->name ?: "");
	sum_add(totals->result, thread, calls);
}

static void add_overhead(struct region_totals *totals, const struct calls *calls)
{
	totals->overhead_calls += calls->count;
	for (size_t i = 0; i < totals->result->event_count; i++)
		if (!isnan(calls->overhead[i].value))
			totals->overhead[i] += calls->overhead[i].value * calls->count;
}

void region_totals_add(struct region_totals *totals, const char *name, const struct caller *caller,
                       const struct calls *calls)
{
	struct region_sum *region = find_region(totals, name);

	region->unfinished += calls->unfinished;
	region->stray_ends += calls->stray_ends;
	region->recursive += calls->recursive;
	if (!calls->count)
		return;
	struct call_sum *slot =
		find_part(totals->result->arena, &totals->slots, region, (long)caller->slot);

	slot->elapsed_ns += calls->elapsed_ns;
	region->busiest_slot_ns = MAX(region->busiest_slot_ns, slot->elapsed_ns);
	sum_add(totals->result, &region->sum, calls);
	if (totals->options.per_thread)
		add_to_thread(totals, region, caller, calls);
	if (calls->overhead)
		add_overhead(totals, calls);
}

void region_totals_add_call(struct region_totals *totals, const char *name,
                            const struct caller *caller, uint64_t elapsed_ns,
                            const struct scaled_count *counts, const struct scaled_count *overhead)
{
	for (size_t i = 0; i < totals->result->event_count; i++) {
		struct scaled_count *net = &totals->call_counts[i];

		*net = counts[i];
		if (overhead && !isnan(net->value) && !isnan(overhead[i].value))
			net->value -= MIN(net->value, overhead[i].value);
		totals->call_stats[i] = (struct call_stats){0};
		call_stats_add(&totals->call_stats[i], net);
	}
	region_totals_add(totals, name, caller,
	                  &(struct calls){1, elapsed_ns, totals->call_counts, totals->call_stats,
	                                  .overhead = overhead});
}

static void fill_row(const struct region_totals *totals, const struct call_sum *sum,
                     uint64_t elapsed_ns)
{
	const struct result *result = totals->result;

	row_set_counts(result, sum->row, sum->counts, (double)elapsed_ns / NS_PER_S);
	sum->row->resources[RESOURCE_CALLS].value = sum->calls;
	for (size_t i = 0; i < result->event_count; i++) {
		struct cell *cell = &sum->row->cells[i];

		if (cell->flaws & FLAW_MULTIPLEXED)
			cell->error95 = call_rates_error95(&sum->stats[i].rates, &sum->counts[i],
			                                   &result->columns[i]);
		if (totals->options.statistics) {
			cell->distribution = ARENA_NEW(result->arena, struct distribution, 1);
			cell->distribution->stats = sum->stats[i].counts;
		}
	}
}

static struct row *add_rows(const struct region_totals *totals, const struct region_sum *region,
                            const struct access *access)
{
	struct result *result = totals->result;
	struct row *row = row_add(result, result->total, region->sum.row);

	fill_row(totals, &region->sum, region->busiest_slot_ns);
	row->resources[RESOURCE_THREAD_TIME].value = (double)region->sum.elapsed_ns / NS_PER_S;
	for (size_t i = 0; i < result->event_count; i++) {
		if (access[i].status != STATUS_EXACT)
			result_refuse(result, row, i, &access[i]);
		if (result->columns[i].total_only)
			NOTE(result, NOTE_WAIT4_HAS_NO_REGIONS);
	}
	for (size_t i = 0; i < region->thread_count; i++) {
		row_add(result, row, region->threads[i]->row);
		fill_row(totals, region->threads[i], region->threads[i]->elapsed_ns);
	}
	return row;
}

static void note_calls(struct result *result, enum note_code code, const struct region_sum *region,
                       uint64_t times)
{
	if (times)
		NOTE(result, code, .subject = region->sum.key.name, .figures = {(double)times});
}

static void note_overhead(const struct region_totals *totals, const char *instrument)
{
	struct result *result = totals->result;

	for (size_t i = 0; totals->overhead_calls && i < result->event_count; i++) {
		const double mean = (double)(totals->overhead[i] / totals->overhead_calls);

		if (mean >= 0.5 && !result->columns[i].unasked)
			NOTE(result, NOTE_OVERHEAD, .subject = result->columns[i].name,
			     .cause = instrument, .figures = {rint(mean)});
	}
}

struct rows region_totals_end(struct region_totals *totals, const struct access *access,
                              const char *instrument)
{
	struct result *result = totals->result;
	struct rows rows = {0};

	for (size_t i = 0; i < totals->region_count; i++) {
		const struct region_sum *region = totals->regions[i];

		/* Stray ends alone make no region. */
		if (region->sum.calls || region->unfinished || !region->stray_ends)
			*ARENA_PUSH(result->arena, rows.items, rows.count) =
				add_rows(totals, region, access);
		note_calls(result, NOTE_UNFINISHED_CALLS, region, region->unfinished);
		note_calls(result, NOTE_STRAY_ENDS, region, region->stray_ends);
		note_calls(result, NOTE_RECURSIVE_CALLS, region, region->recursive);
	}
	note_overhead(totals, instrument);
	return rows;
}
