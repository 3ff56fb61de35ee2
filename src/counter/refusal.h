/* Why the kernel said no, and the smallest fix. */
#pragma once

#include "counter/plan.h"

/* Each is the highest perf_event_paranoid that allows it. */
enum need { NEED_WHOLE_CPUS = 0, NEED_KERNEL_MODE = 1, NEED_USER_MODE = 2 };

#define WATCHDOG_HOLDS_COUNTER \
	"the NMI watchdog holds a counter: sudo sysctl kernel.nmi_watchdog=0 frees it"

bool watchdog_is_on(void);
/* For an error of perf_event_open (positive) that concerns the caller, not the event. */
const char *explain_denial(struct arena *arena, int error, enum need need);
/* Records that the kernel refused a counter of that type for an event. */
void access_refuse(struct arena *arena, struct access *access, uint32_t type,
                   enum pmu_kind pmu_kind, int error);
/* Whether the error is a lack of descriptors or memory, which is no event's fault. */
bool is_shortage(int error);
/* Whether it concerns the caller: the paranoid level, a filter, a kernel without perf. */
bool is_denial(int error);
