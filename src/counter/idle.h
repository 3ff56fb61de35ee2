/*
 * idle-time, which no perf event gives. A dummy counter holds its place in a group, and so supplies
 * its times; its value is filled in from /proc/stat.
 */
#pragma once

#include "counter/counters.h"

/* Why that counter cannot be counted at these sites; NULL if it can, or is not idle-time. */
const char *idle_obstacle(const struct scheduled_counter *counter, const struct sites *sites);
/* Finds it among the groups, once they have their words. */
void idle_open(struct counters *counters);
/* Puts its values into a snapshot that has just been read. With NULL, it counts from now on. */
void idle_read(const struct counters *counters, uint64_t *snapshot);
