/* Summaries of many values: running statistics, histograms, and the spread over runs or ranks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

/* Running statistics in constant memory. Zeroed is empty. With n == 0 the rest means nothing. */
struct stats {
	uint64_t n;
	double min, max, mean;
	double squares; /* the sum of squared distances from the mean */
};

void stats_add(struct stats *stats, double value);
/* Makes `into` what it would be if it had seen the other's values too. */
void stats_merge(struct stats *into, const struct stats *other);
/* The sample standard deviation; NAN for n < 2. */
double stats_stddev(const struct stats *stats);
/* How far the values typically lie from `centre`, which need not be their mean. */
double stats_deviation_from(const struct stats *stats, double centre);
/* How many standard errors a two-sided 95% interval reaches. The degrees need not be whole. */
double student_t95(double degrees);
/* The same for 99.9%. */
double student_t999(double degrees);

/* low and high are the extremes of the values in the bin. They are less than 1/64 apart. */
struct histogram_bin {
	double low, high;
	uint64_t count;
};

/* A distribution in bounded memory. Zeroed is empty. */
struct histogram {
	struct histogram_bin *bins; /* ascending; none is empty */
	size_t bin_count;
};

/* Takes one value as {value, value, 1}, or a bin of another histogram. */
void histogram_add(struct arena *arena, struct histogram *histogram, struct histogram_bin bin);
/* The value below which that fraction lies, within 1%; NAN if the histogram is NULL or empty. */
double histogram_quantile(const struct histogram *histogram, double fraction);

/* The value that each run of a series had, or each rank of a job. */
struct spread {
	double *values; /* NAN where a run or rank has none */
	size_t count;
	struct stats stats;
	double median;
	size_t outliers; /* by Tukey's rule: over 1.5 interquartile ranges beyond a quartile */
};

/* Computes the last three fields from the values. */
void spread_summarize(struct spread *spread);
/* Ascending. No value may be NAN. */
void sort_doubles(double *values, size_t count);
