/* --fail-if: rules on values and on changes. */
#pragma once

#include "result/findings.h"

struct rule {
	const char *text;
	const char *name, *region; /* as the result spells the name; region may be NULL */
	bool above;                /* > rather than < */
	bool relative;             /* the bound is on the change, as a fraction */
	bool depends_on_time;      /* its column does */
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
