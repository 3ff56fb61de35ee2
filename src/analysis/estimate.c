/*
 * A gap is a time in which an event had no counter. It is filled at the rate observed on its two
 * sides, so each phase of a program keeps its own rate. The bound comes from how much neighbouring
 * rates differ.
 */
#include "analysis/estimate.h"

#include <linux/perf_event.h>
#include <math.h>

enum { FEWEST_OBSERVATIONS = 5, LONG_GAP_FACTOR = 5, TOO_SHORT_NS = 500000, TOO_SHORT_SHARE = 2 };

static double square(double value)
{
	return value * value;
}

/* Such a count is not scaled up, as most of it may be the cost of reading the counter. */
static bool is_too_short(const struct scaled_count *count)
{
	return count->running_ns < TOO_SHORT_NS &&
	       count->running_ns * TOO_SHORT_SHARE < count->lost_ns;
}

static void add_variance(struct estimate *estimate, double term)
{
	estimate->variance += term;
	estimate->squared_terms += square(term);
}

static double mean_rate(const struct estimate *estimate)
{
	return estimate->seen / (double)estimate->running_ns;
}

/* The variance if all that was put into a gap may be wrong, as when its sides say little. */
static double worst_case_variance(const struct estimate *estimate, double rate, double unseen_ns)
{
	return square(MAX(rate, mean_rate(estimate)) * unseen_ns / 2);
}

/* Fills a first or last gap, with the worst variance, since start-up and exit are not typical. */
static void fill_edge(struct estimate *estimate, double rate)
{
	estimate->total += rate * (double)estimate->gap_ns;
	estimate->edge_variance += worst_case_variance(estimate, rate, (double)estimate->gap_ns);
}

/* Whether a gap is far longer than the others, as after a pause of the whole virtual machine. */
static bool is_unusually_long(const struct estimate *estimate, double unseen_ns)
{
	const double earlier_gaps = (double)estimate->observations - 1;

	return earlier_gaps > 1 &&
	       unseen_ns > LONG_GAP_FACTOR * ((double)estimate->lost_ns - unseen_ns) / earlier_gaps;
}

/* Fills a gap from both its sides. The variance covers noise, and a change of phase in the gap. */
static void fill_between(struct estimate *estimate, double rate, const struct scaled_count *count)
{
	const double seen_ns = (double)count->running_ns;
	const double unseen_ns = (double)(estimate->gap_ns + count->lost_ns);
	const double step = rate - estimate->rate;
	const double middle = estimate->rate + step * seen_ns / (seen_ns + estimate->rate_ns);

	estimate->total += middle * (double)estimate->gap_ns;
	add_variance(estimate, square(step) / 2 * unseen_ns * (unseen_ns + seen_ns));
	if (is_unusually_long(estimate, unseen_ns))
		add_variance(estimate, worst_case_variance(estimate, MAX(middle, rate), unseen_ns));
}

static void observe(struct estimate *estimate, double rate, const struct scaled_count *count)
{
	if (estimate->observations++)
		fill_between(estimate, rate, count);
	else
		fill_edge(estimate, rate);
	estimate->rate = rate;
	estimate->rate_ns = (double)count->running_ns;
	estimate->gap_ns = 0;
}

static void add_times(struct estimate *estimate, const struct scaled_count *count)
{
	estimate->running_ns += count->running_ns;
	estimate->lost_ns += count->lost_ns;
	estimate->missed_core_type |= count->missed_core_type;
	estimate->has_value |= !isnan(count->value);
}

void estimate_add(struct estimate *estimate, const struct scaled_count *count)
{
	const uint64_t enabled_ns = count->running_ns + count->lost_ns;

	add_times(estimate, count);
	if (isnan(count->value)) {
		estimate->gap_ns += count->lost_ns;
		return;
	}
	if (!enabled_ns) {
		estimate->total += count->value;
		return;
	}

	const double rate = (double)count->value / (double)enabled_ns;
	const double seen = rate * (double)count->running_ns;

	estimate->seen += seen;
	estimate->seen_by_rate += seen * rate;
	if (is_too_short(count)) {
		estimate->total += seen;
		estimate->gap_ns += count->lost_ns;
	} else {
		estimate->total += count->value;
		observe(estimate, rate, count);
	}
}

void estimate_add_level(struct estimate *estimate, const struct scaled_count *count,
                        uint64_t duration_ns)
{
	const double weight = (double)MAX(duration_ns, 1);

	add_times(estimate, count);
	if (isnan(count->value))
		return;
	estimate->total += count->value * weight;
	estimate->level_ns += weight;
}

void estimate_break(struct estimate *estimate)
{
	if (!estimate->running_ns)
		return;
	fill_edge(estimate, estimate->observations ? estimate->rate : mean_rate(estimate));
	estimate->gap_ns = 0;
}

/* This is Poisson's variance. An event that was never seen may still have happened in a gap. */
static double rare_event_variance(double seen, uint64_t running_ns, uint64_t lost_ns,
                                  const struct column *column)
{
	const double unseen = (double)lost_ns / (double)running_ns;

	return *column->unit ? 0 : (seen + 2) * unseen * (1 + unseen);
}

/* A variance that rests on a few bursts is itself uncertain. This is Satterthwaite's formula. */
static double degrees_of_freedom(const struct estimate *estimate)
{
	return fmax(square(estimate->variance) / estimate->squared_terms, FEWEST_OBSERVATIONS - 1);
}

/* The extra work done in gaps, where the cost of a software event did not slow the program. */
static double observer_effect(const struct estimate *estimate, double hit_cost_ns)
{
	const double busy = hit_cost_ns * estimate->seen_by_rate / MAX(estimate->seen, 1);

	return busy < 0.8 ? ((double)estimate->total - estimate->seen) * busy / (1 - busy) : NAN;
}

static double error95(const struct estimate *estimate, const struct column *column)
{
	const double least = rare_event_variance(estimate->seen, estimate->running_ns,
	                                         estimate->lost_ns, column);
	const double inside =
		student_t95(degrees_of_freedom(estimate)) * sqrt(MAX(estimate->variance, least));
	/* The edges' variance is assumed, so it needs no allowance for few samples. */
	const double edges = 2 * sqrt(estimate->edge_variance);

	return hypot(inside, edges) + observer_effect(estimate, column->hit_cost_ns);
}

void estimate_store(const struct estimate *estimate, const struct column *column, struct cell *cell)
{
	struct scaled_count count = {estimate->total, estimate->running_ns, estimate->lost_ns,
	                             .missed_core_type = estimate->missed_core_type};

	/* The true zeros of a sleeping command say nothing about the time that was lost. */
	if (!estimate->has_value || (estimate->lost_ns && !estimate->running_ns))
		count.value = NAN;
	else if (estimate->level_ns > 0)
		count.value /= estimate->level_ns;
	cell_set_count(cell, &count);
	if (!(cell->flaws & FLAW_MULTIPLEXED))
		return;
	if (estimate->observations < FEWEST_OBSERVATIONS) {
		cell->flaws |= FLAW_FEW_SAMPLES;
		return;
	}
	cell->error95 = error95(estimate, column);
	if (isnan(cell->error95))
		cell->flaws |= FLAW_SLOWS_PROGRAM;
}

void call_rates_add(struct stats *rates, const struct scaled_count *count)
{
	if (count->running_ns && !isnan(count->value))
		stats_add(rates,
		          (double)count->value / (double)(count->running_ns + count->lost_ns));
}

/*
 * The counted calls are a sample of all calls. Those that ran in one slice of the multiplexing
 * followed each other, and are likely to be alike, so together they are one observation. The first
 * and last slices that were missed are not typical, as in fill_edge().
 */
double call_rates_error95(const struct stats *rates, const struct scaled_count *sum,
                          const struct column *column)
{
	const double value = (double)count_value(sum), coverage = count_coverage(sum);
	const double whole_ns = (double)(sum->running_ns + sum->lost_ns);
	const double chance = 2 * sqrt(rare_event_variance(value * coverage, sum->running_ns,
	                                                   sum->lost_ns, column));
	const double observations =
		fmin((double)rates->n, (double)sum->running_ns / MULTIPLEX_SLICE_NS);

	if (observations < FEWEST_OBSERVATIONS)
		return fmax(value * (1 - coverage), chance);
	const double inside = student_t95(observations - 1) *
	                      stats_deviation_from(rates, value / whole_ns) * whole_ns *
	                      sqrt((1 - coverage) / observations);
	const double edges = value / whole_ns * fmin((double)sum->lost_ns, 2 * MULTIPLEX_SLICE_NS);

	return hypot(fmax(inside, chance), edges);
}
