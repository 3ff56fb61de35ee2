/* Turns the samples of --profile into rows of functions, and merges the stacks of runs or ranks. */
#pragma once

#include "result/profile.h"

/* Some samples of one event. A sample's weight is the count that it stands for. */
struct sample_sum {
	double weight, squares, samples;
};

/* What the collector knows of how an event was sampled. */
struct event_sampling {
	bool is_sampled;
	double scale; /* the total over what the samplers counted; above 1 if multiplexed */
	/* The most user time that was missed, if the total has unsampled kernel time; else NAN. */
	double most_missed;
	double lost_share; /* of its samples, to full buffers */
};

/* For each function of a profile, a sum for each count of its stacks, and then one of its calls. */
static inline size_t sums_per_function(const struct result *result)
{
	return blocked_index(result) + 2;
}

/*
 * Adds a row for each function of result->profile, whose stacks hold the samples' weights. What is
 * missing from each total goes to UNSAMPLED. Exact counts come with no `events`.
 */
void profile_add_rows(struct result *result, const struct sample_sum *sums,
                      const struct event_sampling *events);
/* The same from the stacks alone, whose events are already described. */
void profile_rebuild_rows(struct result *result, const bool *is_partial);
/* The sum of an event that UNSAMPLED has. */
double profile_unsampled(struct profile *profile, size_t count);

/* Turns a saved run into the part of it that the filter picks, by its log of samples. */
int profile_cut(struct result *result, struct profile_filter filter);
/* The sum of all rows with that short name, or else the row with that full name, or NULL. */
const struct row *profile_named_row(struct arena *arena, const struct result *result,
                                    const char *name);

/* Call these after merge_add() and merge_end(). They do nothing if there is no profile. */
void profile_merge_add(struct result *merged, const struct result *part);
void profile_merge_end(struct result *merged);

/* The rows of functions: the greatest first, by first_profiled_event(). */
struct rows functions_in_order(struct arena *arena, const struct result *result);
/* The finished sum of some rows of functions. It has the first one's name and module. */
struct row *functions_sum(struct arena *arena, const struct result *result, struct rows rows);
