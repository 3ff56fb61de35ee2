#include "analysis/totals.h"

#include "analysis/estimate.h"
#include "analysis/interval_stats.h"

/* How a metric varied over the intervals, which tells how far an estimate of it can be off. */
struct metric_variation {
	struct distribution values;
	bool counted_apart; /* in some interval its operands ran at different times */
};

struct row_sums {
	struct row *row;
	struct estimate *events;
	struct metric_variation *metrics;
	struct row *live; /* its part of the current interval, if intervals are printed */
};

struct totals {
	struct result *result;
	struct totals_options options;
	struct row_sums *rows; /* the total comes first */
	size_t row_count;
	bool has_lost_time;
	double *values; /* room for one of each event */
	struct interval_stats *statistics;
};

static struct row *make_live_row(const struct totals *totals, const struct row *row)
{
	struct arena *arena = totals->result->arena;
	struct row *live = row_make_like(totals->result, arena, row), *total = totals->rows->live;

	if (total)
		*ARENA_PUSH(arena, total->children.items, total->children.count) = live;
	return live;
}

struct totals *totals_begin(struct result *result, struct rows rows,
                            const struct totals_options *options)
{
	struct arena *arena = result->arena;
	struct totals *totals = ARENA_NEW(arena, struct totals, 1);

	*totals = (struct totals){
		.result = result,
		.options = *options,
		.rows = ARENA_NEW(arena, struct row_sums, 1 + rows.count),
		.row_count = 1 + rows.count,
		.values = ARENA_NEW(arena, double, result->event_count),
	};
	for (size_t i = 0; i < totals->row_count; i++) {
		struct row_sums *sums = &totals->rows[i];

		sums->row = i ? rows.items[i - 1] : result->total;
		sums->events = ARENA_NEW(arena, struct estimate, result->event_count);
		sums->metrics = ARENA_NEW(arena, struct metric_variation,
		                          result->measure_count - result->event_count);
		if (options->on_interval)
			sums->live = make_live_row(totals, sums->row);
	}
	if (options->statistics || options->ratios || options->shape)
		totals->statistics = interval_stats_begin(result, options);
	return totals;
}

static bool ran_together(const struct formula *formula, const struct scaled_count *counts)
{
	const size_t *events = formula->events;

	for (size_t i = 1; i < formula->event_count; i++)
		if (counts[events[i]].running_ns != counts[*events].running_ns)
			return false;
	return true;
}

static void add_metrics(const struct totals *totals, struct metric_variation *metrics,
                        const struct scaled_count *counts, double seconds)
{
	const struct result *result = totals->result;

	for (size_t i = 0; i < result->event_count; i++)
		totals->values[i] = (double)counts[i].value;
	for (size_t i = result->event_count; i < result->measure_count; i++, metrics++) {
		const struct formula *formula = result->columns[i].formula;
		const double value = formula_eval(formula, totals->values, seconds);

		metrics->counted_apart |= !ran_together(formula, counts);
		if (!isnan(value))
			stats_add(&metrics->values.stats, value);
	}
}

static void add_to_row(struct totals *totals, struct row_sums *sums,
                       const struct scaled_count *counts, uint64_t duration_ns)
{
	const struct result *result = totals->result;
	const double seconds = (double)duration_ns / NS_PER_S;

	for (size_t i = 0; i < result->event_count; i++) {
		if (result->columns[i].is_level)
			estimate_add_level(&sums->events[i], &counts[i], duration_ns);
		else
			estimate_add(&sums->events[i], &counts[i]);
		totals->has_lost_time |= counts[i].lost_ns > 0;
	}
	/* Only estimates need this, so runs without multiplexing are spared the work. */
	if (totals->has_lost_time)
		add_metrics(totals, sums->metrics, counts, seconds);
	if (sums->live) {
		row_clear(result, sums->live);
		row_set_counts(result, sums->live, counts, seconds);
		row_finish(result, sums->live);
	}
}

void totals_add(struct totals *totals, const struct reading *reading)
{
	struct result *result = totals->result;

	result->sampling.taken++;
	for (size_t i = 0; i < totals->row_count; i++)
		add_to_row(totals, &totals->rows[i], reading->counts + i * result->event_count,
		           reading->duration_ns);
	if (totals->statistics)
		interval_stats_add(totals->statistics, reading);
	if (totals->options.on_interval)
		totals->options.on_interval(totals->options.context, result,
		                            &(struct interval){(double)reading->end_ns / NS_PER_S,
		                                               reading->thread,
		                                               totals->rows->live});
}

void totals_break(struct totals *totals)
{
	for (size_t row = 0; row < totals->row_count; row++)
		for (size_t i = 0; i < totals->result->event_count; i++)
			estimate_break(&totals->rows[row].events[i]);
	if (totals->statistics)
		interval_stats_break(totals->statistics);
}

void totals_end(struct totals *totals, double elapsed_s)
{
	const struct result *result = totals->result;

	totals_break(totals);
	for (struct row_sums *sums = totals->rows; sums < totals->rows + totals->row_count;
	     sums++) {
		struct cell *cells = sums->row->cells, *metrics = cells + result->event_count;

		sums->row->resources[RESOURCE_TIME].value = elapsed_s;
		for (size_t i = 0; i < result->event_count; i++)
			estimate_store(&sums->events[i], &result->columns[i], &cells[i]);
		for (size_t i = 0; i < result->measure_count - result->event_count; i++)
			if (!sums->metrics[i].counted_apart)
				metrics[i].distribution = &sums->metrics[i].values;
	}
	if (totals->statistics)
		interval_stats_end(totals->statistics);
}
