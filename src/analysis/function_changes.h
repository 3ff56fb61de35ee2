/* Compares the functions of two profiles, and the lines of exact ones. */
#pragma once

#include "analysis/change.h"

/*
 * Adds the changes of functions to those of the totals. Both results have a profile. After the
 * listed changes come those for gates: one for each name that both sides have, real or inlined.
 */
void compare_functions(struct arena *arena, struct comparison *comparison,
                       const struct result *before, const struct result *after);
