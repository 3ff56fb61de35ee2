/* A measure over the runs of a series, or the ranks of a job. */
#pragma once

#include "base/arena.h"
#include "result/stats.h"

struct spread {
	double *values; /* NAN where a run or rank has none */
	size_t count;
	struct stats stats;
	double median;
	size_t outliers; /* by Tukey's rule: over 1.5 times the quartiles' distance beyond them */
};

/* Sets the fields that follow from the values. */
void spread_summarize(struct spread *spread);
/* Ascending; none may be NAN. */
void sort_doubles(double *values, size_t count);
