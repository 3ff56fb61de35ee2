#include "counter/attr.h"

struct perf_event_attr encoding_attr(const struct encoding *encoding, unsigned modes)
{
	struct perf_event_attr attr = {
		.type = encoding->type,
		.config = encoding->config,
		.config1 = encoding->config1,
		.config2 = encoding->config2,
		.bp_type = encoding->bp_type,
	};

	if (encoding->pmu->kind == PMU_FREE || encoding->pmu->kind == PMU_SHARED)
		return attr;
	attr.precise_ip = encoding->precise_ip & MOST_PRECISE;
	attr.exclude_user = !(modes & MODE_USER);
	attr.exclude_kernel = !(modes & MODE_KERNEL);
	attr.exclude_hv = !(modes & MODE_HYPERVISOR);
	attr.exclude_idle = (modes & MODE_NOT_IDLE) != 0;
	attr.exclude_host = (modes & (MODE_GUEST | MODE_HOST)) == MODE_GUEST;
	attr.exclude_guest = (modes & (MODE_GUEST | MODE_HOST)) == MODE_HOST;
	return attr;
}

unsigned member_modes(const struct plan *plan, const struct member *member)
{
	if (member->event != NO_INDEX)
		return plan->access[member->event].modes;
	return member->modes ? member->modes : PRIVILEGE_MODES;
}

struct perf_event_attr member_attr(const struct plan *plan, const struct member *member)
{
	unsigned modes = member_modes(plan, member);

	if (plan->user_only)
		modes &= ~(unsigned)(MODE_KERNEL | MODE_HYPERVISOR);
	return encoding_attr(member->encoding, modes);
}

struct perf_event_attr dummy_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

bool event_is_software(const struct event *event, uint64_t config)
{
	return event->encoding_count && event->encodings->type == PERF_TYPE_SOFTWARE &&
	       event->encodings->config == config;
}

bool event_is_cpu_time(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

enum dummy_time encoding_time(const struct encoding *encoding)
{
	const bool is_dummy =
		encoding->type == PERF_TYPE_SOFTWARE && encoding->config == PERF_COUNT_SW_DUMMY;

	return is_dummy && encoding->config1 <= TIME_SYSTEM ? (enum dummy_time)encoding->config1
	                                                    : TIME_NONE;
}

enum dummy_time event_time(const struct event *event)
{
	return event->encoding_count ? encoding_time(event->encodings) : TIME_NONE;
}

bool event_is_run_time(const struct event *event)
{
	return event_time(event) >= TIME_DURATION;
}
