/* Learns what the kernel will do by trying it on the calling thread. */
#pragma once

#include "count/plan.h"

/* Whether anything may be counted, in these modes: 0 or the kernel's error (positive). */
int trial_privilege(bool kernel_mode);
/* Opens one stopped counter: a descriptor or -errno. */
int trial_open(const struct encoding *encoding, unsigned modes);

/* Whether the kernel takes the group. It may still never run: a watchdog can hold a counter. */
bool trial_group_opens(const struct plan *plan, const struct counter_group *group);
/* Whether that many copies of the group get counters at the same time. */
bool trial_group_runs(const struct plan *plan, const struct counter_group *group, size_t copies);
/* Whether a core event that must tick, such as instructions, does. */
bool trial_ticks(const struct event *event);
