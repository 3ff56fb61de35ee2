/*
 * Shared counters are scaled by time, but much of a short call's time is the markers' own, and that
 * depends on which groups are running. So short calls are given equal weight instead.
 */
#pragma once

#include "lib/recorder.h"

/* Rewrites the times in recorder.now, for a call that began with the reading `start`. */
void weigh_call(const struct recorder *recorder, struct mark *mark, const uint64_t *start);
