/* --vs and --baseline: compares two results cell by cell. */
#pragma once

#include "analysis/change.h"

/*
 * Adds the change from `before` to `after` to the comparisons of `into`, which is one of the two.
 * `baseline` is the file that `before` came from, or NULL.
 */
void result_compare(struct result *into, const struct result *before, const struct result *after,
                    const char *baseline);
/*
 * function_changes.c: adds the changes of two profiles to those of the totals. After the listed
 * changes come those for gates: one for each name that both sides have, real or inlined.
 */
void compare_functions(struct arena *arena, struct comparison *comparison,
                       const struct result *before, const struct result *after);
