/*
 * Decides before the run whether each event can be counted, and in which modes. When the kernel
 * refuses an event, this gives the cause and the smallest fix.
 */
#pragma once

#include "counter/plan.h"

/* Finds out in which modes the kernel lets us count at all. Only the first call does so. */
void access_begin(struct plan *plan);
/* Appends the event's entry to plan.access, and drops the encodings that do not open. */
int access_probe(struct plan *plan, size_t index);

/* Each is the highest perf_event_paranoid that allows it. */
enum need { NEED_WHOLE_CPUS = 0, NEED_KERNEL_MODE = 1, NEED_USER_MODE = 2 };

#define WATCHDOG_HOLDS_COUNTER \
	"the NMI watchdog holds a counter: sudo sysctl kernel.nmi_watchdog=0 frees it"

bool watchdog_is_on(void);
/* Explains a positive errno from perf_event_open for which is_denial() is true. */
const char *explain_denial(struct arena *arena, int error, enum need need);
/* Records that the kernel refused a counter of that type for an event. */
void access_refuse(struct arena *arena, struct access *access, uint32_t type,
                   enum pmu_kind pmu_kind, int error);
/* Whether the error is a lack of descriptors or memory, which is no event's fault. */
bool is_shortage(int error);
/* Whether the error is about the caller: the paranoid level, seccomp, or a kernel without perf. */
bool is_denial(int error);
