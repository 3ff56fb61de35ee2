/* Learns what the kernel will do by trying it on the calling thread. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "counter/plan.h"

/* Returns 0 if perf_event_open succeeds, or else a positive errno. */
int probe_attr(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);
/* The same for a dummy event, to find out whether we may count at all. */
int probe_privilege(bool kernel_mode);
/* The same for one counter. */
int probe_encoding(const struct encoding *encoding, unsigned modes);
/* Probes of a core PMU leave one descriptor open. This closes it. */
void probe_release_pmu(void);

/* A group that opens may still never run, if something else holds a counter. */
enum fit { FIT_NONE, FIT_OPENS, FIT_RUNS };

/* Whether that many copies of the group get counters at the same time. */
enum fit probe_fit(const struct plan *plan, const struct counter_group *group, size_t copies);
/*
 * Why a count of 0 for the event cannot be trusted, or NULL if it can. On a PMU that works, the
 * first call for a core event opens one counter, and later calls open none.
 */
const char *probe_false_zero(struct catalog *catalog, const struct event *event);
