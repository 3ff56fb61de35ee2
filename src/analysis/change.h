/* The change between two cells: the ratio of their means, and how well that is known. */
#pragma once

#include "result/findings.h"

/* A cell, with its row and its result. */
struct table_place {
	const struct result *result;
	const struct row *row;
	size_t column;
};

/* There is no verdict unless the two are counted `alike`. */
struct change change_between_cells(struct table_place before, struct table_place after, bool alike);
/*
 * The least variance of a cell's mean. Runs that repeat exactly are sampled at the same places, so
 * a function's values may agree far better than they are known.
 */
double least_variance(const struct row *row, const struct cell *cell);

/* The values that a cell had in the runs of a series; empty for a single run or a job. */
struct stats runs_of(const struct result *result, const struct cell *cell);
/* The variance of their mean; NAN for fewer than two. */
double variance_of_mean(const struct stats *runs);

/* The most of a run's wall time that it may have spent waiting for other programs, from 0 to 1. */
double share_lost_to_load(const struct result *result);
