/* The arithmetic of a pool: sums of figures, and the spreads beside them. */
#pragma once

#include "analysis/merge.h"

struct pooling {
	struct result *result;
	enum pool_kind kind;
	size_t parts; /* added so far */
};

/* Adds the current part's value. A part that never added one has 0. */
void pool_value(const struct pooling *pooling, struct spread **spread, double value);
/* Returns the mean of a series, and the greatest of a job. */
double pool_value_end(const struct pooling *pooling, struct spread *spread);

/* `sum` starts zeroed. Spreads are kept for figures that start with `with_spreads`. */
void pool_figures(const struct pooling *pooling, struct figures *sum, const struct figures *part,
                  bool with_spreads, const bool *left_out);
void pool_figures_end(const struct pooling *pooling, struct figures *sum);
/* After result_derive(): a series' metric is the mean of its runs', not that of the means. */
void pool_metrics_end(const struct pooling *pooling, struct figures *sum);
