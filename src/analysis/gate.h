/* --fail-if: bounds on a quantity, or on its change. */
#pragma once

#include "result/result.h"

struct rule {
	const char *text;
	const char *name, *region; /* as the result spells the name; region may be NULL */
	bool above;                /* > rather than < */
	bool relative;             /* the bound is on the change, as a fraction */
	double bound;
};

/* Reads "NAME[@REGION] > BOUND". The name must be one that `layout` has. */
int rule_parse(const struct result *layout, const char *text, struct rule *rule);
/*
 * Adds a gate to `result`. A relative rule is held to each of its comparisons, and an absolute one
 * to the result and to each of the others.
 */
void rule_judge(const struct rule *rule, struct result *result, const struct result *others,
                size_t other_count);
