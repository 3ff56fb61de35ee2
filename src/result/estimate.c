/*
 * A gap is filled at the mean of the rates on its two sides, so a program's phases keep their own
 * rates. How much neighbouring rates differ says how wrong that can be.
 */
#include "result/estimate.h"

#include <math.h>

enum { FEWEST_OBSERVATIONS = 5, SLIVER_NS = 500000, SLIVER_SHARE = 20 };

static double square(double value)
{
	return value * value;
}

/* Too short to scale up: most of what it saw may be the cost of reading the counter. */
static bool is_sliver(const struct amount *amount)
{
	return amount->running_ns < SLIVER_NS &&
	       amount->running_ns * SLIVER_SHARE < amount->lost_ns;
}

/* Start-up and exit differ from the rest, so a gap with one side may be wrong by all it holds. */
static void fill_edge(struct estimate *estimate, double rate)
{
	const double filling = rate * (double)estimate->gap_ns;

	estimate->total += filling;
	estimate->edge_variance += square(filling / 2);
}

/* The variance is that of independent noise; it also covers a change of phase in the gap. */
static void fill_between(struct estimate *estimate, double rate, const struct amount *amount)
{
	const double unseen_ns = (double)(estimate->gap_ns + amount->lost_ns);
	const double term = square(rate - estimate->rate) / 2 * unseen_ns *
	                    (unseen_ns + (double)amount->running_ns);

	estimate->total += (estimate->rate + rate) / 2 * (double)estimate->gap_ns;
	estimate->variance += term;
	estimate->squared_terms += square(term);
}

static void observe(struct estimate *estimate, double rate, const struct amount *amount)
{
	if (estimate->observations++)
		fill_between(estimate, rate, amount);
	else
		fill_edge(estimate, rate);
	estimate->rate = rate;
	estimate->gap_ns = 0;
}

static void add_times(struct estimate *estimate, const struct amount *amount)
{
	estimate->running_ns += amount->running_ns;
	estimate->lost_ns += amount->lost_ns;
	estimate->has_value |= !isnan(amount->value);
}

void estimate_add(struct estimate *estimate, const struct amount *amount)
{
	const uint64_t meant_ns = amount->running_ns + amount->lost_ns;

	add_times(estimate, amount);
	if (isnan(amount->value)) {
		estimate->gap_ns += amount->lost_ns;
		return;
	}
	if (!meant_ns) {
		estimate->total += amount->value;
		return;
	}

	const double rate = (double)amount->value / (double)meant_ns;
	const double seen = rate * (double)amount->running_ns;

	estimate->seen += seen;
	if (is_sliver(amount)) {
		estimate->total += seen;
		estimate->gap_ns += amount->lost_ns;
	} else {
		estimate->total += amount->value;
		observe(estimate, rate, amount);
	}
}

void estimate_add_level(struct estimate *estimate, const struct amount *amount,
                        uint64_t duration_ns)
{
	const double weight = (double)MAX(duration_ns, 1);

	add_times(estimate, amount);
	if (isnan(amount->value))
		return;
	estimate->total += amount->value * weight;
	estimate->level_ns += weight;
}

void estimate_break(struct estimate *estimate)
{
	if (!estimate->running_ns)
		return;
	fill_edge(estimate, estimate->observations ? estimate->rate
	                                           : estimate->seen / (double)estimate->running_ns);
	estimate->gap_ns = 0;
}

struct amount estimate_total(const struct estimate *estimate)
{
	struct amount amount = {estimate->total, estimate->running_ns, estimate->lost_ns};

	/* The true zeros of a sleeping command say nothing about the time that was lost. */
	if (!estimate->has_value || (estimate->lost_ns && !estimate->running_ns))
		amount.value = NAN;
	else if (estimate->level_ns)
		amount.value /= estimate->level_ns;
	return amount;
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

double estimate_error95(const struct estimate *estimate, const struct column *column)
{
	if (estimate->observations < FEWEST_OBSERVATIONS)
		return NAN;

	const double least = *column->unit ? 0 : rare_event_variance(estimate);

	return student_t95(degrees_of_freedom(estimate)) *
	       sqrt(MAX(estimate->variance, least) + estimate->edge_variance);
}
