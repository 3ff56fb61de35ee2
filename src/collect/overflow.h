/* --every: the kernel samples each thread's counters, and the samples become the intervals. */
#pragma once

#include "analysis/totals.h"
#include "collect/tasks.h"

/* What ends an interval. */
struct trigger {
	uint64_t period;
	struct event event;
	size_t index; /* of the event in the selection; NO_INDEX for CPU time */
};

/* "100us" or "10M:cycles". Selects the event. */
int trigger_parse(const char *text, struct selection *selection, struct trigger *trigger);
/* Whether this plan can be sampled on this kernel. */
int trigger_check(const struct trigger *trigger, const struct plan *plan, bool inherit);
/* Makes a sampler of a counter. */
void trigger_prepare(const struct trigger *trigger, const struct plan *plan,
                     struct perf_event_attr *attr);

struct every {
	const struct trigger *trigger;
	const struct plan *plan;
	struct tasks *tasks;
	struct tally *tally;
	const uint64_t *begin_ns;

	struct scaler **scalers; /* one per open group */
	struct scaled_count *tail;
	uint64_t *difference;
	uint64_t samples, missed, sampled_ns;
};

/* Call between tasks_open() and tasks_follow_births(). */
int every_open(struct every *every, struct rings *rings);
/* Says what was missed and why. */
void every_finish(const struct every *every, const struct rings *rings, struct result *result);
