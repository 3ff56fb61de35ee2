/*
 * A gap is filled at the rate observed on its two sides, so a program's phases keep their own
 * rates. How much neighbouring rates differ says how wrong that can be.
 */
#include "analysis/estimate.h"

#include <linux/perf_event.h>
#include <math.h>

enum { FEWEST_OBSERVATIONS = 5, LONG_GAP_FACTOR = 5, SLIVER_NS = 500000, SLIVER_SHARE = 2 };

static double square(double value)
{
	return value * value;
}

/* Too short to scale up: most of what it saw may be the cost of reading the counter. */
static bool is_sliver(const struct scaled_count *scaled)
{
	return scaled->running_ns < SLIVER_NS &&
	       scaled->running_ns * SLIVER_SHARE < scaled->lost_ns;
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

/* For a gap that its sides say little about: it may be wrong by all that it could hold. */
static double blind_variance(const struct estimate *estimate, double rate, double unseen_ns)
{
	return square(MAX(rate, mean_rate(estimate)) * unseen_ns / 2);
}

/* Start-up and exit differ from the rest. */
static void fill_edge(struct estimate *estimate, double rate)
{
	estimate->total += rate * (double)estimate->gap_ns;
	estimate->edge_variance += blind_variance(estimate, rate, (double)estimate->gap_ns);
}

/* Such as a pause of the whole virtual machine, which the kernel takes for the task's time. */
static bool is_unusually_long(const struct estimate *estimate, double unseen_ns)
{
	const double earlier_gaps = (double)estimate->observations - 1;

	return earlier_gaps > 1 &&
	       unseen_ns > LONG_GAP_FACTOR * ((double)estimate->lost_ns - unseen_ns) / earlier_gaps;
}

/* The variance is that of independent noise; it also covers a change of phase in the gap. */
static void fill_between(struct estimate *estimate, double rate, const struct scaled_count *scaled)
{
	const double seen_ns = (double)scaled->running_ns;
	const double unseen_ns = (double)(estimate->gap_ns + scaled->lost_ns);
	const double step = rate - estimate->rate;
	const double middle = estimate->rate + step * seen_ns / (seen_ns + estimate->rate_ns);

	estimate->total += middle * (double)estimate->gap_ns;
	add_variance(estimate, square(step) / 2 * unseen_ns * (unseen_ns + seen_ns));
	if (is_unusually_long(estimate, unseen_ns))
		add_variance(estimate, blind_variance(estimate, MAX(middle, rate), unseen_ns));
}

static void observe(struct estimate *estimate, double rate, const struct scaled_count *scaled)
{
	if (estimate->observations++)
		fill_between(estimate, rate, scaled);
	else
		fill_edge(estimate, rate);
	estimate->rate = rate;
	estimate->rate_ns = (double)scaled->running_ns;
	estimate->gap_ns = 0;
}

static void add_times(struct estimate *estimate, const struct scaled_count *scaled)
{
	estimate->running_ns += scaled->running_ns;
	estimate->lost_ns += scaled->lost_ns;
	estimate->has_value |= !isnan(scaled->value);
}

void estimate_add(struct estimate *estimate, const struct scaled_count *scaled)
{
	const uint64_t meant_ns = scaled->running_ns + scaled->lost_ns;

	add_times(estimate, scaled);
	if (isnan(scaled->value)) {
		estimate->gap_ns += scaled->lost_ns;
		return;
	}
	if (!meant_ns) {
		estimate->total += scaled->value;
		return;
	}

	const double rate = (double)scaled->value / (double)meant_ns;
	const double seen = rate * (double)scaled->running_ns;

	estimate->seen += seen;
	estimate->seen_by_rate += seen * rate;
	if (is_sliver(scaled)) {
		estimate->total += seen;
		estimate->gap_ns += scaled->lost_ns;
	} else {
		estimate->total += scaled->value;
		observe(estimate, rate, scaled);
	}
}

void estimate_add_level(struct estimate *estimate, const struct scaled_count *scaled,
                        uint64_t duration_ns)
{
	const double weight = (double)MAX(duration_ns, 1);

	add_times(estimate, scaled);
	if (isnan(scaled->value))
		return;
	estimate->total += scaled->value * weight;
	estimate->level_ns += weight;
}

void estimate_break(struct estimate *estimate)
{
	if (!estimate->running_ns)
		return;
	fill_edge(estimate, estimate->observations ? estimate->rate : mean_rate(estimate));
	estimate->gap_ns = 0;
}

struct scaled_count estimate_total(const struct estimate *estimate)
{
	struct scaled_count scaled = {estimate->total, estimate->running_ns, estimate->lost_ns};

	/* The true zeros of a sleeping command say nothing about the time that was lost. */
	if (!estimate->has_value || (estimate->lost_ns && !estimate->running_ns))
		scaled.value = NAN;
	else if (estimate->level_ns > 0)
		scaled.value /= estimate->level_ns;
	return scaled;
}

bool estimate_is_thin(const struct estimate *estimate)
{
	return estimate->observations < FEWEST_OBSERVATIONS;
}

/* Chance alone, by Poisson's law; an event that was never seen may still have happened. */
static double rare_event_variance(const struct estimate *estimate)
{
	const double unseen = (double)estimate->lost_ns / (double)estimate->running_ns;

	return (estimate->seen + 2) * unseen * (1 + unseen);
}

/* Satterthwaite's: a variance that rests on a few bursts is itself uncertain. */
static double degrees_of_freedom(const struct estimate *estimate)
{
	return fmax(square(estimate->variance) / estimate->squared_terms, FEWEST_OBSERVATIONS - 1);
}

/* What the kernel counts in software slows the program, which therefore does more in a gap. */
static double observer_effect(const struct estimate *estimate, double hit_cost_ns)
{
	const double busy = hit_cost_ns * estimate->seen_by_rate / MAX(estimate->seen, 1);

	return busy < 0.8 ? ((double)estimate->total - estimate->seen) * busy / (1 - busy) : NAN;
}

double estimate_hit_cost_ns(const struct event *event)
{
	if (*event->unit || !event->encoding_count)
		return 0;
	switch (event->encodings->type) {
	case PERF_TYPE_SOFTWARE:
		return 60;
	case PERF_TYPE_TRACEPOINT:
		return 1000;
	case PERF_TYPE_BREAKPOINT:
		return 50000;
	default:
		return 0;
	}
}

double estimate_error95(const struct estimate *estimate, const struct column *column)
{
	if (estimate_is_thin(estimate))
		return NAN;

	const double least = *column->unit ? 0 : rare_event_variance(estimate);
	const double inside =
		student_t95(degrees_of_freedom(estimate)) * sqrt(MAX(estimate->variance, least));
	/* The edges' variance is assumed, so it needs no allowance for few samples. */
	const double edges = 2 * sqrt(estimate->edge_variance);

	return hypot(inside, edges) + observer_effect(estimate, column->hit_cost_ns);
}
