/* --vs, --baseline and --fail-if: changes between results, and rules on values and changes. */
#pragma once

#include "result/findings.h"

/*
 * Adds the change from `before` to `after` to the comparisons of `into`, which is one of the two.
 * `baseline` is the file that `before` came from, or NULL.
 */
void result_compare(struct result *into, const struct result *before, const struct result *after,
                    const char *baseline);

/* A cell, with its row and its result. */
struct table_place {
	const struct result *result;
	const struct row *row;
	size_t column;
};

/* There is no verdict unless the two are counted `alike`. */
struct change change_between_cells(struct table_place before, struct table_place after, bool alike);
/* Adds the changes of functions to those of the totals. Both results have a profile. */
void compare_functions(struct arena *arena, struct comparison *comparison,
                       const struct result *before, const struct result *after);
/*
 * The least variance of a cell's mean. Runs that repeat exactly are sampled at the same places, so
 * a function's values may agree far better than they are known.
 */
double least_variance(const struct row *row, const struct cell *cell);

/* The values that a cell had in the runs of a series; empty for a single run or a job. */
struct stats runs_of(const struct result *result, const struct cell *cell);
/* The variance of their mean; NAN for fewer than two. */
double variance_of_mean(const struct stats *runs);

struct rule {
	const char *text;
	const char *name, *region; /* as the result spells the name; region may be NULL */
	bool above;                /* > rather than < */
	bool relative;             /* the bound is on the change, as a fraction */
	double bound;
};

/* Reads "NAME[@REGION] > BOUND". The name must be that of a column of `layout`. */
int rule_parse(const struct result *layout, const char *text, struct rule *rule);
/*
 * Adds a gate to `result`. A relative rule is applied to each of its comparisons. An absolute one
 * is applied to the result and to each of the others.
 */
void rule_apply(const struct rule *rule, struct result *result, const struct result *others,
                size_t other_count);
/* The worst outcome among the result's gates. */
enum gate_outcome worst_gate(const struct result *result);
