/* The distribution of an event's interval counts, in bounded memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct histogram;

struct histogram_bin {
	double low, high;
	uint64_t count;
};

/* The value below which that fraction lies, within 1%; NAN if the histogram is NULL or empty. */
double histogram_quantile(const struct histogram *histogram, double fraction);
/* Walks the bins that are not empty, ascending. Start with *cursor at 0; 0 at the end. */
int histogram_next(const struct histogram *histogram, size_t *cursor, struct histogram_bin *bin);
