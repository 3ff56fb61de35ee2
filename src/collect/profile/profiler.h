/*
 * --profile: finds out in which functions each event happens, and where threads wait.
 *
 * Only an event's own overflows are spread as the event is, so each counter takes its own samples.
 * samplers.h opens them, stack_samples.h unwinds them, and address_tree.h names them at the end.
 */
#pragma once

#include "collect/collector.h"
#include "symbol/kallsyms.h"

/* A prime, so that the samples do not keep step with a program's own timers. */
enum { DEFAULT_PROFILE_HZ = 977 };

/* Adds task-clock unless a clock is selected, since rates by function need CPU time. */
int profiler_select_clock(struct selection *selection);
/* The counters must be bound to CPUs. A series shares one `kallsyms`; a single run gives NULL. */
int profiler_add(struct pass *pass, uint64_t rate_hz, struct kallsyms *kallsyms);
