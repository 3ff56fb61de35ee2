#include "result/spread.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b)
{
	const double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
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
	struct arena scratch = {0};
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
	arena_free(&scratch);
}
