/*
 * The collectors that use wait4. One takes the command's resources from it, and the totals of
 * events that have no counter. The other compares its CPU time with the time that the counters saw.
 */
#include "collect/collector.h"

#include <math.h>

#include "counter/attr.h"
#include "sys/perf.h"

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

struct rusage_collector {
	struct collector collector;
	bool counts_whole_command; /* so wait4 covers the same work as the counters */
};

static int choose_fallbacks(struct collector *self)
{
	const bool has_usage = ((struct rusage_collector *)self)->counts_whole_command;
	struct result *result = self->pass->result;

	for (size_t i = 0; i < result->event_count; i++) {
		const struct event *event = &self->pass->plan->selection->events[i];
		struct column *column = &result->columns[i];
		const bool is_known = is_duration(event) ||
		                      (has_usage && !isnan(from_usage(event, &(struct usage){0})));

		if (result->total->cells[i].status == STATUS_EXACT || !is_known)
			continue;
		column->total_only = column->user = column->kernel = true;
		result->total->cells[i].status = STATUS_EXACT;
		if (!event_is_run_time(event))
			NOTE(result, NOTE_FROM_WAIT4, .subject = column->name);
	}
	return 0;
}

static void fill_fallback(const struct pass *pass, size_t index)
{
	struct result *result = pass->result;
	const struct event *event = &pass->plan->selection->events[index];
	const struct usage *usage = &pass->command.usage;
	struct cell *cell = &result->total->cells[index];
	const double time_ns = is_duration(event) ? round(row_seconds(result->total) * 1e9)
	                                          : nanoseconds(usage->user_s + usage->system_s);
	const double value = is_duration(event) ? time_ns : from_usage(event, usage);

	cell->distribution = NULL;
	cell_set_count(cell,
	               &(struct scaled_count){.value = value, .running_ns = (uint64_t)time_ns});
	if (pass->command.left_children && !is_duration(event)) {
		cell->flaws |= FLAW_PARTIAL;
		NOTE(result, NOTE_WAIT4_MISSES_CHILDREN, .subject = event->name);
	}
}

static void take_usage(struct collector *self)
{
	const struct pass *pass = self->pass;
	const struct command *command = &pass->command;
	struct cell *resources = pass->result->total->resources;

	for (size_t i = 0; i < pass->result->event_count; i++)
		if (pass->result->columns[i].total_only)
			fill_fallback(pass, i);
	/* Beside -p or -a, the command is not what was counted. */
	if (pass->target->kind != TARGET_COMMAND)
		return;
	resources[RESOURCE_USER_TIME].value = command->usage.user_s;
	resources[RESOURCE_SYSTEM_TIME].value = command->usage.system_s;
	resources[RESOURCE_REAL_TIME].value =
		(double)(command->end_ns - MIN(command->start_ns, command->end_ns)) / 1e9;
	resources[RESOURCE_MINOR_FAULTS].value = command->usage.minor_faults;
	resources[RESOURCE_MAJOR_FAULTS].value = command->usage.major_faults;
	resources[RESOURCE_VOLUNTARY_SWITCHES].value = command->usage.voluntary_switches;
	resources[RESOURCE_INVOLUNTARY_SWITCHES].value = command->usage.involuntary_switches;
	resources[RESOURCE_PEAK_MEMORY].value = command->usage.peak_kib;
}

void rusage_add(struct pass *pass, bool counts_whole_command)
{
	struct rusage_collector *rusage =
		collector_add(pass, sizeof *rusage,
	                      (struct collector){.open = choose_fallbacks, .finish = take_usage});

	rusage->counts_whole_command = counts_whole_command;
}

struct command_check {
	struct collector collector;
	bool counts_whole_command, inherit;
	int cpu_time_fd; /* measures the command's CPU time if no single group does; else -1 */
};

static int open_cpu_time(struct collector *self)
{
	struct command_check *check = (struct command_check *)self;
	struct perf_event_attr attr = dummy_attr();

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr.disabled = attr.enable_on_exec = attr.inherit = 1;
	if (self->pass->sites.cpus.count || !check->counts_whole_command)
		check->cpu_time_fd = perf_open(&attr, self->pass->command.pid, -1, -1, 0);
	return 0;
}

/*
 * An upper bound on the CPU time that counters normally miss: the start of exec, part of each
 * sleep, and the end of each exit. The kernel records an exit as a voluntary switch. An exit unmaps
 * at most the peak memory. It also frees pages and files, which takes less system time than
 * creating them did.
 */
static double unseen_seconds(const struct usage *usage)
{
	const double cpu = usage->user_s + usage->system_s;
	const double per_exit = 50e-6 + 15e-9 * usage->peak_kib;
	const double kernel = 2e-3 + per_exit * usage->voluntary_switches +
	                      5e-6 * usage->involuntary_switches + 0.35 * usage->system_s;

	return 1e-3 + 0.01 * cpu + MIN(kernel, 0.65 * cpu);
}

/*
 * The kernel silently takes the counters off a process that executes a setuid or unreadable
 * program. That shows as CPU time which wait4 has and the counters have not.
 */
static void check_cpu_time(const struct pass *pass, uint64_t counted_ns, bool with_descendants)
{
	const struct usage *usage = &pass->command.usage;
	const double cpu = usage->user_s + usage->system_s, counted = (double)counted_ns / 1e9;
	const bool most_is_missing = counted < 0.1 * cpu && counted < 100e-6;

	if (most_is_missing || (with_descendants && cpu - counted > unseen_seconds(usage))) {
		result_mark_partial(pass->result);
		NOTE(pass->result, NOTE_DETACHED, .figures = {counted * 1e3, cpu * 1e3});
	}
}

static void check_command(struct collector *self)
{
	const struct command_check *check = (struct command_check *)self;
	const struct pass *pass = self->pass;
	const struct counters *counters = pass->counters.first;
	uint64_t words[2];

	if (!pass->begin_ns)
		return;
	if (check->cpu_time_fd >= 0 &&
	    perf_read(check->cpu_time_fd, words, LENGTH(words)) == LENGTH(words))
		check_cpu_time(pass, words[WORD_ENABLED], check->inherit);
	else if (counters->group_count && counters->groups->pid >= 0)
		check_cpu_time(pass, pass->snapshot[WORD_ENABLED], true);
	if (pass->command.left_children)
		NOTE(pass->result, NOTE_LEFT_CHILDREN);
}

static void close_cpu_time(struct collector *self)
{
	const struct command_check *check = (struct command_check *)self;

	if (check->cpu_time_fd >= 0)
		perf_close(check->cpu_time_fd);
}

void command_check_add(struct pass *pass, bool counts_whole_command, bool inherit)
{
	struct command_check *check = collector_add(pass, sizeof *check,
	                                            (struct collector){.open = open_cpu_time,
	                                                               .finish = check_command,
	                                                               .close = close_cpu_time});

	*check = (struct command_check){check->collector, counts_whole_command, inherit, -1};
}
