/* Running statistics in constant memory. */
#pragma once

#include <stdint.h>

/* Zeroed is empty. With n == 0 the other fields mean nothing. */
struct stats {
	uint64_t n;
	double min, max, mean;
	double squares; /* the sum of squared distances from the mean */
};

void stats_add(struct stats *stats, double value);
/* As if `into` had seen the other's values too. */
void stats_pool(struct stats *into, const struct stats *other);
/* The sample standard deviation; NAN for n < 2. */
double stats_stddev(const struct stats *stats);

/* How many standard errors a two-sided 95% interval reaches; degrees need not be whole. */
double student_t95(double degrees);
