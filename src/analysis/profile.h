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
	bool misses_kernel; /* the total includes kernel mode, but no samples are taken there */
	double scale;       /* the total over what the counters saw; above 1 if multiplexed */
};

struct function_sums {
	const struct event_sampling *events;
	/* For each function of the profile, a sum for each count of its stacks. */
	const struct sample_sum *sums;
	double lost_share;         /* of all samples, to full buffers */
	size_t clock_event;        /* the one that measures CPU time */
	const char *kernel_denial; /* why kernel mode cannot be sampled; NULL if it can */
	bool has_blocked_stacks;
};

/*
 * Adds a row for each function of result->profile, whose stacks hold the samples' weights. What is
 * missing from each total goes to the function UNSAMPLED, which must be in the profile already.
 * Notes say what is missing, and why.
 */
void profile_add_rows(struct result *result, const struct function_sums *functions);

/* Call these after merge_add() and merge_end(). They do nothing if there is no profile. */
void profile_merge_add(struct result *merged, const struct result *part);
void profile_merge_end(struct result *merged);

/* The rows of functions: the greatest first, by first_profiled_event(). */
struct rows functions_in_order(struct arena *arena, const struct result *result);
