#include "result/stats.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/search.h"

/* Welford's update, which loses no digits when the spread is small beside the mean. */
void stats_add(struct stats *stats, double value)
{
	stats_merge(stats, &(struct stats){.n = 1, .min = value, .max = value, .mean = value});
}

void stats_merge(struct stats *into, const struct stats *other)
{
	if (!other->n)
		return;
	if (!into->n) {
		*into = *other;
		return;
	}

	const double distance = other->mean - into->mean;
	const double step = distance * (double)other->n / (double)(into->n + other->n);

	into->squares += other->squares + distance * step * (double)into->n;
	into->mean += step;
	into->min = MIN(into->min, other->min);
	into->max = MAX(into->max, other->max);
	into->n += other->n;
}

double stats_stddev(const struct stats *stats)
{
	return stats->n < 2 ? NAN : sqrt(stats->squares / (double)(stats->n - 1));
}

double stats_deviation_from(const struct stats *stats, double centre)
{
	return hypot(stats_stddev(stats), stats->mean - centre);
}

/* With t = sqrt(degrees) tan(angle), Student's density is in proportion to this. */
static double density(double angle, double degrees)
{
	return pow(cos(angle), degrees - 1);
}

/* Simpson's rule, from 0. */
static double area(double angle, double degrees)
{
	enum { STEPS = 64 };
	const double step = angle / STEPS;
	double sum = 1 + density(angle, degrees);

	for (int i = 1; i < STEPS; i++)
		sum += (i % 2 ? 4 : 2) * density(i * step, degrees);
	return sum * step / 3;
}

/* Newton's method, which climbs to the root from the normal distribution's value. */
static double student_t(double degrees, double confidence, double normal, int rounds)
{
	enum { AS_GOOD_AS_NORMAL = 1000000 };
	int sign;

	if (degrees > AS_GOOD_AS_NORMAL)
		return normal;

	const double whole =
		exp(lgamma_r(degrees / 2, &sign) - lgamma_r((degrees + 1) / 2, &sign)) / M_2_SQRTPI;
	double angle = atan(normal / sqrt(degrees));

	for (int i = 0; i < rounds; i++)
		angle += (confidence * whole - area(angle, degrees)) / density(angle, degrees);
	return sqrt(degrees) * tan(angle);
}

double student_t95(double degrees)
{
	return student_t(degrees, 0.95, 1.959963984540054, 6);
}

double student_t999(double degrees)
{
	return student_t(degrees, 0.999, 3.290526731491926, 9);
}

enum { BITS_PER_OCTAVE = 6 };

/* A double's sign, exponent and first bits, in the order of the values. */
static int64_t bin_key(double value)
{
	const union {
		double real;
		int64_t bits;
	} magnitude = {fabs(value)};
	const int64_t key = magnitude.bits >> (DBL_MANT_DIG - 1 - BITS_PER_OCTAVE);

	return value < 0 ? -key : key;
}

void histogram_add(struct arena *arena, struct histogram *histogram, struct histogram_bin bin)
{
	const int64_t key = bin_key(bin.low);
	const size_t at =
		COUNT_LEADING(i, histogram->bin_count, bin_key(histogram->bins[i].low) < key);
	const size_t later = histogram->bin_count - at;

	if (later && bin_key(histogram->bins[at].low) == key) {
		bin.low = MIN(bin.low, histogram->bins[at].low);
		bin.high = MAX(bin.high, histogram->bins[at].high);
		bin.count += histogram->bins[at].count;
	} else {
		(void)ARENA_PUSH(arena, histogram->bins, histogram->bin_count);
		memmove(&histogram->bins[at + 1], &histogram->bins[at], later * sizeof bin);
	}
	histogram->bins[at] = bin;
}

/* The value with that many others before it. */
static double value_at(const struct histogram *histogram, double rank)
{
	const struct histogram_bin *bin = histogram->bins;

	for (; bin + 1 < histogram->bins + histogram->bin_count && rank >= (double)bin->count;
	     bin++)
		rank -= (double)bin->count;
	if (rank == 0)
		return bin->low;
	return rank + 1 == (double)bin->count ? bin->high : (bin->low + bin->high) / 2;
}

double histogram_quantile(const struct histogram *histogram, double fraction)
{
	double count = 0, rank;

	if (!histogram || !histogram->bin_count)
		return NAN;
	for (size_t i = 0; i < histogram->bin_count; i++)
		count += (double)histogram->bins[i].count;

	const double beyond = modf(fraction * (count - 1), &rank);
	const double below = value_at(histogram, rank);

	return below + beyond * (value_at(histogram, rank + 1) - below);
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_doubles(double *values, size_t count)
{
	qsort(values, count, sizeof *values, compare_values);
}

static double quantile(const double *sorted, size_t count, double fraction)
{
	const double position = fraction * (double)(count - 1);
	const double below = sorted[(size_t)position], above = sorted[(size_t)ceil(position)];

	return below + (position - floor(position)) * (above - below);
}

static size_t count_outliers(const double *sorted, size_t count)
{
	const double low = quantile(sorted, count, 0.25), high = quantile(sorted, count, 0.75);
	const double reach = 1.5 * (high - low);
	size_t outliers = 0;

	for (size_t i = 0; i < count; i++)
		outliers += sorted[i] < low - reach || sorted[i] > high + reach;
	return outliers;
}

void spread_summarize(struct spread *spread)
{
	SCRATCH_ARENA(scratch);
	double *sorted = ARENA_NEW(&scratch, double, spread->count);
	size_t count = 0;

	spread->stats = (struct stats){0};
	for (size_t i = 0; i < spread->count; i++) {
		if (isnan(spread->values[i]))
			continue;
		sorted[count++] = spread->values[i];
		stats_add(&spread->stats, spread->values[i]);
	}
	sort_doubles(sorted, count);
	spread->median = count ? quantile(sorted, count, 0.5) : NAN;
	spread->outliers = count ? count_outliers(sorted, count) : 0;
}
