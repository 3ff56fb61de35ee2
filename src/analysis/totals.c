#include "analysis/totals.h"

#include <math.h>

#include "analysis/estimate.h"
#include "analysis/interval_stats.h"

struct tally {
	struct result *result;
	struct tally_options options;
	size_t row_count;           /* watchers may add rows that readings do not fill */
	struct estimate *estimates; /* one per column: for the total, then for each row */
	struct intervals *intervals;
	struct interval live;
	struct row *live_rows;
};

struct tally *tally_begin(struct result *result, const struct tally_options *options)
{
	struct arena *arena = result->arena;
	struct tally *tally = ARENA_NEW(arena, struct tally, 1);

	tally->result = result;
	tally->options = *options;
	tally->row_count = result->row_count;
	tally->estimates =
		ARENA_NEW(arena, struct estimate, (1 + tally->row_count) * result->column_count);
	if (options->statistics || options->ratios || options->shape)
		tally->intervals = intervals_begin(result, options);
	if (options->on_interval) {
		tally->live_rows =
			arena_copy(arena, result->rows, tally->row_count, sizeof(struct row));
		for (size_t i = 0; i < tally->row_count; i++)
			tally->live_rows[i].figures = (struct figures){0};
	}
	return tally;
}

static struct estimate *row_estimates(const struct tally *tally, size_t row)
{
	return &tally->estimates[(1 + row) * tally->result->column_count];
}

static void accumulate(const struct result *result, struct estimate *estimates,
                       const struct scaled_count *counts, uint64_t duration_ns)
{
	for (size_t i = 0; i < result->column_count; i++) {
		if (result->columns[i].is_level)
			estimate_add_level(&estimates[i], &counts[i], duration_ns);
		else
			estimate_add(&estimates[i], &counts[i]);
	}
}

static void announce(struct tally *tally, const struct reading *reading)
{
	const struct result *result = tally->result;
	struct interval *live = &tally->live;

	live->end_s = (double)reading->end_ns / NS_PER_S;
	live->duration_s = (double)reading->duration_ns / NS_PER_S;
	live->thread = reading->thread;
	live->rows = tally->live_rows;
	live->row_count = reading->row_counts ? tally->row_count : 0;
	figures_set(result, &live->figures, reading->counts, live->duration_s);
	figures_derive(result, &live->figures);
	for (size_t i = 0; i < live->row_count; i++) {
		struct figures *figures = &tally->live_rows[i].figures;

		figures_set(result, figures, &reading->row_counts[i * result->column_count],
		            live->duration_s);
		figures_derive(result, figures);
	}
	tally->options.on_interval(tally->options.context, result, live);
}

void tally_add(struct tally *tally, const struct reading *reading)
{
	struct result *result = tally->result;

	result->sampling.taken++;
	accumulate(result, tally->estimates, reading->counts, reading->duration_ns);
	for (size_t i = 0; reading->row_counts && i < tally->row_count; i++)
		accumulate(result, row_estimates(tally, i),
		           &reading->row_counts[i * result->column_count], reading->duration_ns);
	if (tally->intervals)
		intervals_add(tally->intervals, reading);
	if (tally->options.on_interval)
		announce(tally, reading);
}

void tally_break(struct tally *tally)
{
	for (size_t i = 0; i < (1 + tally->row_count) * tally->result->column_count; i++)
		estimate_break(&tally->estimates[i]);
	if (tally->intervals)
		intervals_break(tally->intervals);
}

static void settle(const struct result *result, struct figures *figures,
                   const struct estimate *estimates, double elapsed_s)
{
	struct scaled_count *counts =
		ARENA_NEW(result->arena, struct scaled_count, result->column_count);

	for (size_t i = 0; i < result->column_count; i++)
		counts[i] = estimate_total(&estimates[i]);
	figures_set(result, figures, counts, elapsed_s);
	for (size_t i = 0; i < result->column_count; i++)
		if (figures->counts[i].status == STATUS_ESTIMATED)
			figures->counts[i].error95 =
				estimate_error95(&estimates[i], &result->columns[i]);
}

static void reconcile(const struct tally *tally, enum row_kind kind, size_t column)
{
	const struct result *result = tally->result;
	long double rest = result->total.counts[column].value, estimated = 0;

	for (size_t i = 0; i < tally->row_count; i++) {
		const struct count *count = &result->rows[i].figures.counts[column];

		if (result->rows[i].kind != kind)
			continue;
		if (count->status == STATUS_EXACT)
			rest -= count->value;
		else if (count->status == STATUS_ESTIMATED)
			estimated += count->value;
		else if (row_estimates(tally, i)[column].lost_ns)
			return;
	}
	for (size_t i = 0; rest > 0 && estimated > 0 && i < tally->row_count; i++) {
		struct count *count = &result->rows[i].figures.counts[column];

		if (result->rows[i].kind != kind || count->status != STATUS_ESTIMATED)
			continue;

		const long double scaled = count->value * rest / estimated;

		count->error95 += fabs((double)(scaled - count->value));
		count->value = scaled;
	}
}

static void note_weak_counts(const struct tally *tally)
{
	struct result *result = tally->result;
	struct strings unbounded = {0}, biased = {0}, starved = {0};

	for (size_t i = 0; i < result->column_count; i++) {
		const struct count *count = &result->total.counts[i];

		if (count->status == STATUS_ESTIMATED && isnan(count->error95))
			strings_add(result->arena,
			            estimate_is_thin(&tally->estimates[i]) ? &unbounded : &biased,
			            result->columns[i].name);
		if (count->status == STATUS_NOT_COUNTED && tally->estimates[i].lost_ns)
			strings_add(result->arena, &starved, result->columns[i].name);
	}
	if (unbounded.count)
		RESULT_NOTE(result,
		            "%s: too few samples for an error bound; raise -sample, or use --exact",
		            strings_summary(result->arena, &unbounded));
	if (biased.count)
		RESULT_NOTE(result,
		            "%s: the program runs slower while these are counted, so estimates are "
		            "too low and have no bound; count without -rotate",
		            strings_summary(result->arena, &biased));
	if (starved.count)
		RESULT_NOTE(result, "%s: never got a counter; count fewer events, or use --exact",
		            strings_summary(result->arena, &starved));
}

void tally_end(struct tally *tally, double elapsed_s)
{
	struct result *result = tally->result;

	tally_break(tally);
	settle(result, &result->total, tally->estimates, elapsed_s);
	for (size_t i = 0; i < tally->row_count; i++)
		settle(result, &result->rows[i].figures, row_estimates(tally, i), elapsed_s);
	if (tally->intervals)
		intervals_end(tally->intervals);
	note_weak_counts(tally);
}

void tally_reconcile(const struct tally *tally)
{
	const struct result *result = tally->result;

	for (size_t i = 0; i < result->column_count; i++)
		if (result->total.counts[i].status == STATUS_ESTIMATED &&
		    !result->columns[i].is_level)
			for (enum row_kind kind = ROW_CPU; kind <= ROW_NODE; kind++)
				reconcile(tally, kind, i);
}
