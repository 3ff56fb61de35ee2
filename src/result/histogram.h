/* The distribution of an event's interval counts, in bounded memory. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* low and high are the extremes that it has seen: less than 1/64 apart, and often equal. */
struct histogram_bin {
	double low, high;
	uint64_t count;
};

/* Zeroed is empty. */
struct histogram {
	struct histogram_bin *bins; /* ascending; none is empty */
	size_t bin_count;
};

/* Takes one value as {value, value, 1}, or a bin of another histogram. */
void histogram_add(struct arena *arena, struct histogram *histogram, struct histogram_bin bin);
/* The value below which that fraction lies, within 1%; NAN if the histogram is NULL or empty. */
double histogram_quantile(const struct histogram *histogram, double fraction);
