#include "collect/rusage_fallback.h"

#include <math.h>

#include "counter/attr.h"

static bool is_duration(const struct event *event)
{
	return event->encoding_count && encoding_time(event->encodings) == TIME_DURATION;
}

/* wait4 has whole microseconds. */
static double nanoseconds(double seconds)
{
	return round(seconds * 1e6) * 1e3;
}

/* NAN if wait4 does not know the event. */
static double from_usage(const struct event *event, const struct usage *usage)
{
	const struct encoding *encoding = event->encodings;

	if (!event->encoding_count || encoding->type != PERF_TYPE_SOFTWARE)
		return NAN;
	if (encoding_time(encoding) == TIME_USER)
		return nanoseconds(usage->user_s);
	if (encoding_time(encoding) == TIME_SYSTEM)
		return nanoseconds(usage->system_s);
	if ((event->modes & (MODE_USER | MODE_KERNEL)) == MODE_KERNEL)
		return NAN;
	if (encoding_is_clock(encoding))
		return nanoseconds(usage->user_s + usage->system_s);
	if (encoding->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
		return usage->voluntary_switches + usage->involuntary_switches;
	if (event->modes & PRIVILEGE_MODES && !(event->modes & MODE_KERNEL))
		return NAN;
	switch (encoding->config) {
	case PERF_COUNT_SW_PAGE_FAULTS:
		return usage->minor_faults + usage->major_faults;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return usage->minor_faults;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return usage->major_faults;
	default:
		return NAN;
	}
}

void stand_ins_choose(struct result *result, const struct plan *plan, bool has_usage)
{
	struct strings names = {0};

	for (size_t i = 0; i < result->column_count; i++) {
		const struct event *event = &plan->selection->events[i];
		struct column *column = &result->columns[i];
		const bool is_known = is_duration(event) ||
		                      (has_usage && !isnan(from_usage(event, &(struct usage){0})));

		if (plan->access[i].status == STATUS_EXACT || !is_known)
			continue;
		column->total_only = column->user = column->kernel = true;
		result->total.counts[i].status = STATUS_EXACT;
		if (!event_is_run_time(event))
			strings_add(result->arena, &names, column->name);
	}
	if (names.count)
		RESULT_NOTE(result, "%s: taken from wait4 instead, as a total with no intervals",
		            strings_summary(result->arena, &names));
}

void stand_ins_fill(struct result *result, const struct plan *plan)
{
	const struct usage *usage = result->usage;

	for (size_t i = 0; i < result->column_count; i++) {
		const struct event *event = &plan->selection->events[i];
		struct count *count = &result->total.counts[i];

		if (!result->columns[i].total_only)
			continue;
		*count = (struct count){.coverage = 1, .error95 = NAN};
		if (is_duration(event)) {
			count->running_ns = (uint64_t)llround(result->total.elapsed_s * 1e9);
			count->value = count->running_ns;
		} else {
			count->running_ns = (uint64_t)nanoseconds(usage->user_s + usage->system_s);
			count->value = from_usage(event, usage);
		}
	}
}

void stand_ins_miss_children(struct result *result, const struct plan *plan)
{
	struct strings names = {0};

	for (size_t i = 0; i < result->column_count; i++) {
		if (result->columns[i].total_only && !is_duration(&plan->selection->events[i])) {
			count_degrade(&result->total.counts[i], STATUS_INCOMPLETE);
			strings_add(result->arena, &names, result->columns[i].name);
		}
	}
	if (names.count)
		RESULT_NOTE(result, "%s: wait4 knows nothing of children that still run",
		            strings_summary(result->arena, &names));
}
