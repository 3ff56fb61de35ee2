#include "run/births.h"

#include <math.h>

#include "sys/files.h"

/* How long the kernel leaves a set on the counters, at the usual 250 Hz. */
#define TURN_NS 4e6
/* From this share of the time on, users should know why their bounds are wide. */
#define NOTABLE_SHARE 0.1

double births_so_far(void)
{
	const long births = sys_read_labelled(-1, "\nprocesses ", LIVE_ROOT, "/proc/stat");

	return births < 0 ? NAN : (double)births;
}

/* What was not seen in the unfair share of the time may be wrong by all that was put for it. */
static void widen(struct count *count, double unfair_share)
{
	if (count->status == STATUS_ESTIMATED)
		count->error95 += unfair_share * (1 - count->coverage) * (double)count->value;
}

void births_widen_bounds(struct result *result, const struct plan *plan, double births)
{
	const double unfair_ns = births * (double)(plan_core_sets(plan) - 1) * TURN_NS;

	for (size_t i = 0; unfair_ns > 0 && i < result->column_count; i++) {
		struct count *total = &result->total.counts[i];

		if (total->status != STATUS_ESTIMATED ||
		    !event_uses_core(&plan->selection->events[i]))
			continue;

		const double share =
			fmin(unfair_ns * total->coverage / (double)total->running_ns, 1);

		widen(total, share);
		for (size_t row = 0; row < result->row_count; row++)
			widen(&result->rows[row].figures.counts[i], share);
		if (share >= NOTABLE_SHARE)
			RESULT_NOTE(
				result,
				"the kernel shares counters unfairly among short threads and "
				"processes, which makes these estimates rough; -rotate 1 shares "
				"them fairly");
	}
}
