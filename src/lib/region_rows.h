/* From a board to a result's regions. */
#pragma once

#include "lib/region_shm.h"
#include "result/result.h"

/*
 * Takes the lanes for which `taken` is true, or all if it is NULL. The result has the layout of the
 * board's plan. Nothing on the board is trusted: the program may have written over it.
 */
void collect_regions(const struct region_shm *shm, const bool *taken, struct result *result);
