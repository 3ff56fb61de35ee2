/* --every: the kernel samples each thread's counters on overflow. The samples are the intervals. */
#pragma once

#include "collect/collector.h"

/* The event whose overflow ends an interval. */
struct sample_event {
	uint64_t period;
	struct event event;
	size_t index; /* of the event in the selection; NO_INDEX for CPU time */
};

/* Reads "100us" or "10M:cycles", and selects the event. */
int sample_event_parse(const char *text, struct selection *selection, struct sample_event *sample);
/* Fails unless this kernel can sample the plan on that event. */
int sample_event_check(const struct sample_event *sample, const struct plan *plan, bool inherit);
/* It comes after tasks_add(). With `live`, the intervals are printed as the run goes. */
void overflow_add(struct pass *pass, const struct sample_event *sample, bool live);
