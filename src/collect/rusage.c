/*
 * wait4 as a source of counts. It has the totals of the events that no counter gives, and the
 * command's resources.
 */
#include "collect/source.h"

#include <math.h>

#include "counter/attr.h"

static bool is_duration(const struct event *event)
{
	return event_time(event) == TIME_DURATION;
}

/* Rounds to whole microseconds, which is all that wait4 has. */
static double nanoseconds(double seconds)
{
	return round(seconds * 1e6) * 1e3;
}

/* NAN if wait4 does not know the event. */
static double from_usage(const struct event *event, const struct usage *usage)
{
	if (event_time(event) == TIME_USER)
		return nanoseconds(usage->user_s);
	if (event_time(event) == TIME_SYSTEM)
		return nanoseconds(usage->system_s);
	if ((event->modes & (MODE_USER | MODE_KERNEL)) == MODE_KERNEL)
		return NAN;
	if (event_is_cpu_time(event))
		return nanoseconds(usage->user_s + usage->system_s);
	if (event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return usage->voluntary_switches + usage->involuntary_switches;
	if (event->modes & PRIVILEGE_MODES && !(event->modes & MODE_KERNEL))
		return NAN;
	if (event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS))
		return usage->minor_faults + usage->major_faults;
	if (event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MIN))
		return usage->minor_faults;
	return event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MAJ) ? usage->major_faults : NAN;
}

struct rusage_source {
	struct source source;
	bool counts_whole_command; /* so wait4 covers the same work as the counters */
};

static bool can_count(const struct source *self, size_t index)
{
	const struct event *event = &self->collector.pass->plan->selection->events[index];

	return is_duration(event) || (((const struct rusage_source *)self)->counts_whole_command &&
	                              !isnan(from_usage(event, &(struct usage){0})));
}

static struct scaled_count total_of(const struct source *self, size_t index)
{
	const struct pass *pass = self->collector.pass;
	const struct event *event = &pass->plan->selection->events[index];
	const struct usage *usage = &pass->command.usage;
	const double time_ns = is_duration(event) ? round(row_seconds(pass->result->total) * 1e9)
	                                          : nanoseconds(usage->user_s + usage->system_s);

	return (struct scaled_count){.value = is_duration(event) ? time_ns
	                                                         : from_usage(event, usage),
	                             .running_ns = (uint64_t)time_ns};
}

static void note_wait4_events(const struct pass *pass)
{
	struct result *result = pass->result;

	for (size_t i = 0; i < result->event_count; i++) {
		const struct event *event = &pass->plan->selection->events[i];

		if (!result->columns[i].total_only || is_duration(event))
			continue;
		if (!event_is_run_time(event))
			NOTE(result, NOTE_FROM_WAIT4, .subject = event->name);
		if (pass->command.left_children)
			NOTE(result, NOTE_WAIT4_MISSES_CHILDREN, .subject = event->name);
	}
}

static void take_usage(struct collector *self)
{
	const struct pass *pass = self->pass;
	const struct command *command = &pass->command;
	struct cell *resources = pass->result->total->resources;

	note_wait4_events(pass);
	if (command->left_children)
		rusage_mark_partial(pass);
	/* Leave the resources empty beside -p or -a, where the command is not what was counted. */
	if (pass->target->kind != TARGET_COMMAND)
		return;
	if (command->left_children && pass->begin_ns)
		NOTE(pass->result, NOTE_LEFT_CHILDREN);
	resources[RESOURCE_USER_TIME].value = command->usage.user_s;
	resources[RESOURCE_SYSTEM_TIME].value = command->usage.system_s;
	resources[RESOURCE_REAL_TIME].value =
		(double)(command->end_ns - MIN(command->start_ns, command->end_ns)) / 1e9;
	resources[RESOURCE_MINOR_FAULTS].value = command->usage.minor_faults;
	resources[RESOURCE_MAJOR_FAULTS].value = command->usage.major_faults;
	resources[RESOURCE_VOLUNTARY_SWITCHES].value = command->usage.voluntary_switches;
	resources[RESOURCE_INVOLUNTARY_SWITCHES].value = command->usage.involuntary_switches;
	resources[RESOURCE_READ_BYTES].value = command->usage.read_bytes;
	resources[RESOURCE_WRITTEN_BYTES].value = command->usage.written_bytes;
	resources[RESOURCE_PEAK_MEMORY].value = command->usage.peak_kib;
}

void rusage_mark_partial(const struct pass *pass)
{
	struct result *result = pass->result;

	for (size_t i = 0; i < result->event_count; i++)
		if (result->columns[i].total_only &&
		    !is_duration(&pass->plan->selection->events[i]))
			result->total->cells[i].flaws |= FLAW_PARTIAL;
}

void rusage_add(struct pass *pass, bool counts_whole_command)
{
	const struct source calls = {
		.collector.finish = take_usage, .can_count = can_count, .total = total_of};
	struct rusage_source *rusage = source_add(pass, sizeof *rusage, calls);

	rusage->counts_whole_command = counts_whole_command;
}
