/* Regions with no pcount around the program: chosen by PCOUNT_EVENTS, and reported at exit. */
#pragma once

#include "lib/lanes.h"

bool standalone_wanted(void);
/* These are guarded work. */
int standalone_start(struct board *board, holder_id self);
int standalone_report(const struct board *board, holder_id self);
