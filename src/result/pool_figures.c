#include "result/pool_figures.h"

#include <math.h>

static void pad(const struct pooling *pooling, struct spread *spread, double filler)
{
	while (spread->count < pooling->parts)
		*ARENA_PUSH(pooling->result->arena, spread->values, spread->count) = filler;
}

static void push(const struct pooling *pooling, struct spread **slot, double value, double filler)
{
	struct arena *arena = pooling->result->arena;

	if (!*slot)
		*slot = ARENA_NEW(arena, struct spread, 1);
	pad(pooling, *slot, filler);
	*ARENA_PUSH(arena, (*slot)->values, (*slot)->count) = value;
}

static void close_spread(const struct pooling *pooling, struct spread *spread, double filler)
{
	pad(pooling, spread, filler);
	spread_summarize(spread);
}

void pool_value(const struct pooling *pooling, struct spread **spread, double value)
{
	push(pooling, spread, value, 0);
}

double pool_value_end(const struct pooling *pooling, struct spread *spread)
{
	close_spread(pooling, spread, 0);
	if (!spread->stats.n)
		return NAN;
	return pooling->kind == POOL_RUNS ? spread->stats.mean : spread->stats.max;
}

static double bound_of(const struct count *count)
{
	return count->status == STATUS_EXACT ? 0 : count->error95;
}

static double joint_coverage(const struct count *a, const struct count *b)
{
	const double a_ns = (double)a->running_ns, b_ns = (double)b->running_ns;
	const double coverage = (a_ns + b_ns) / (a_ns / a->coverage + b_ns / b->coverage);

	return coverage > 0 ? coverage : MIN(a->coverage, b->coverage);
}

static void add_detail(struct arena *arena, struct count *sum, const struct detail *part)
{
	if (!sum->detail)
		sum->detail = ARENA_NEW(arena, struct detail, 1);
	stats_pool(&sum->detail->per_cycle, &part->per_cycle);
	if (part->histogram && !sum->detail->histogram)
		sum->detail->histogram = ARENA_NEW(arena, struct histogram, 1);
	for (size_t i = 0; part->histogram && i < part->histogram->bin_count; i++)
		histogram_add(arena, sum->detail->histogram, part->histogram->bins[i]);
}

static void take_count(struct count *sum, const struct count *part)
{
	sum->value = part->value;
	sum->status = part->status;
	sum->coverage = part->coverage;
	sum->error95 = part->error95;
	sum->running_ns = part->running_ns;
}

/* The parts may all err the same way, so their bounds are added in full. */
static void add_count(struct count *sum, const struct count *part)
{
	if (status_has_value(sum->status) != status_has_value(part->status)) {
		if (status_has_value(part->status))
			take_count(sum, part);
		sum->status = STATUS_INCOMPLETE;
		return;
	}
	sum->value += part->value;
	sum->error95 = bound_of(sum) + bound_of(part);
	sum->coverage = joint_coverage(sum, part);
	sum->running_ns += part->running_ns;
	sum->status = MAX(sum->status, part->status);
}

/* A region that a part never entered truly has no events there, if they could be counted. */
static double filler_for(const struct column *column, const struct count *count)
{
	return status_has_value(count->status) && !column->is_level ? 0 : NAN;
}

void pool_figures(const struct pooling *pooling, struct figures *sum, const struct figures *part,
                  bool with_spreads, const bool *left_out)
{
	const struct result *result = pooling->result;
	const bool first = !sum->counts;

	figures_allocate(result, sum);
	sum->elapsed_s = pooling->kind == POOL_RUNS ? sum->elapsed_s + part->elapsed_s
	                                            : MAX(sum->elapsed_s, part->elapsed_s);
	for (size_t i = 0; i < result->column_count; i++) {
		const struct count *added = &part->counts[i];
		struct count *count = &sum->counts[i];
		const bool wanted = first || !left_out || !left_out[i];

		if (with_spreads)
			push(pooling, &count->spread, wanted ? (double)added->value : NAN,
			     filler_for(&result->columns[i], added));
		if (!wanted)
			continue;
		(first ? take_count : add_count)(count, added);
		stats_pool(&count->stats, &added->stats);
		if (added->detail)
			add_detail(result->arena, count, added->detail);
	}
	for (size_t i = 0; with_spreads && i < result->metric_count; i++)
		push(pooling, &sum->metrics[i].spread, part->metrics[i].value, NAN);
}

static void end_count(const struct pooling *pooling, const struct column *column,
                      struct count *count)
{
	size_t divisor = pooling->kind == POOL_RUNS ? pooling->parts : 1;

	if (count->spread) {
		close_spread(pooling, count->spread, filler_for(column, count));
		if (pooling->kind == POOL_RUNS || column->is_level)
			divisor = MAX(count->spread->stats.n, 1);
	}
	count->value /= divisor;
	count->running_ns /= divisor;
	count->error95 = count->status == STATUS_ESTIMATED ? count->error95 / (double)divisor : NAN;
}

void pool_figures_end(const struct pooling *pooling, struct figures *sum)
{
	const struct result *result = pooling->result;

	if (pooling->kind == POOL_RUNS)
		sum->elapsed_s /= (double)pooling->parts;
	for (size_t i = 0; i < result->column_count; i++)
		end_count(pooling, &result->columns[i], &sum->counts[i]);
}

void pool_metrics_end(const struct pooling *pooling, struct figures *sum)
{
	for (size_t i = 0; i < pooling->result->metric_count; i++) {
		struct derived *metric = &sum->metrics[i];

		close_spread(pooling, metric->spread, NAN);
		if (pooling->kind == POOL_RUNS)
			metric->value = metric->spread->stats.n ? metric->spread->stats.mean : NAN;
	}
}
