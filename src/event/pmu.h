/* The kernel's event sources, as sysfs describes them. */
#pragma once

#include <stdint.h>

#include "machine/machine.h"

enum pmu_kind {
	PMU_SOFTWARE, /* software, tracepoint, breakpoint: needs no counter */
	PMU_FREE,     /* msr and the like: follows a task, needs no counter, refuses exclude bits */
	PMU_CORE,     /* one type of core, with a few counters to share */
	PMU_SHARED,   /* uncore and energy: opened once on each of `cpus`, refuses exclude bits */
};

struct pmu {
	const char *name;
	uint32_t type;
	enum pmu_kind kind;
	struct cpulist cpus; /* a core PMU with none covers every CPU */
};
