#include "counter/counters.h"

#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "counter/attr.h"
#include "counter/idle.h"
#include "counter/refusal.h"
#include "sys/perf.h"

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Besides counters: the standard streams, outputs, and what follows the command. */
enum { SPARE_DESCRIPTORS = 16 };

const struct sites this_thread_only = {
	.pids = &(const pid_t){0}, .pid_count = 1, .tasks_only = true};

static bool is_shared(const struct scheduled_group *group)
{
	return group && group->pmu_kind == PMU_SHARED;
}

static bool is_wanted(const struct counters *counters, const struct scheduled_group *group)
{
	return counters->schedule->sharing != SHARE_BY_PASSES || group->turn == ALWAYS_ON ||
	       group->turn == counters->turn;
}

static bool is_due(const struct counters *counters, const struct scheduled_group *group)
{
	return !schedule_rotates(counters->schedule, group) || group->turn == counters->turn;
}

static bool is_inherited(const struct sites *sites, const struct open_group *open)
{
	return sites->inherit && !sites->cgroup && open->pid >= 0;
}

/* A group's own enabled time is no measure if it takes turns, has twins, or can drop out. */
static bool needs_clock(const struct schedule *schedule, const struct sites *sites,
                        const struct scheduled_group *group)
{
	const bool follows_task = sites->pid_count && !sites->cgroup;
	const bool has_twin = group > schedule_groups(schedule) && group[-1].set == group->set;

	if (schedule_rotates(schedule, group))
		return true;
	/* Linux 5.13 to 6.14 may forget how long a group had waited when a child exits. */
	if (follows_task && sites->inherit && schedule->multiplexed)
		return true;
	return group->pmu_kind == PMU_CORE &&
	       (group->pinned || (follows_task && (sites->cpus.count || has_twin)));
}

static void list_group(struct counters *counters, const struct scheduled_group *group, size_t unit,
                       pid_t pid, int cpu)
{
	const struct cpulist cpus =
		group ? schedule_cpus(counters->schedule, group) : (struct cpulist){0};

	if (cpu >= 0 && cpus.count && !cpulist_has(&cpus, cpu))
		return;
	*ARENA_PUSH(&counters->arena, counters->groups,
	            counters->group_count) = (struct open_group){
		.group = group, .unit = unit, .pid = pid, .cpu = cpu, .leader = -1, .reader = -1};
}

static void list_on_cpus(struct counters *counters, const struct sites *sites,
                         const struct scheduled_group *group, size_t unit, pid_t pid, int cpu)
{
	if (cpu >= 0 || !sites->cpus.count)
		list_group(counters, group, unit, pid, cpu);
	else
		for (size_t i = 0; i < sites->cpus.count; i++)
			list_group(counters, group, unit, pid, sites->cpus.ids[i]);
}

/* A unit is a thread, on any of the sites' CPUs, or else all on one CPU. Clocks come first. */
static void list_unit(struct counters *counters, const struct sites *sites, size_t unit, pid_t pid,
                      int cpu)
{
	const struct schedule *schedule = counters->schedule;
	bool clock = false;

	for (size_t i = 0; !clock && i < schedule->group_count; i++)
		clock = needs_clock(schedule, sites, &schedule_groups(schedule)[i]);
	if (clock)
		list_on_cpus(counters, sites, NULL, unit, pid, cpu);
	for (size_t i = 0; i < schedule->group_count; i++)
		if (!is_shared(&schedule_groups(schedule)[i]) &&
		    is_wanted(counters, &schedule_groups(schedule)[i]))
			list_on_cpus(counters, sites, &schedule_groups(schedule)[i], unit, pid,
			             cpu);
}

static void list_shared(struct counters *counters, const struct sites *sites,
                        const struct scheduled_group *group, size_t *unit)
{
	const struct scheduled_counter *members =
		schedule_counters(counters->schedule) + group->first_counter;
	const struct cpulist cpus = schedule_cpus(counters->schedule, group);

	for (size_t i = 0; sites->tasks_only && i < group->counter_count; i++) {
		struct access *access = &counters->access[members[i].event];

		if (access->status == STATUS_EXACT) {
			access->status = STATUS_NOT_SUPPORTED;
			access->reason = "counted for a whole socket, so not for one thread";
		}
	}
	for (size_t i = 0; !sites->tasks_only && i < cpus.count; i++) {
		const int cpu = cpus.ids[i];

		if (!sites->socket_cpus.count || cpulist_has(&sites->socket_cpus, cpu))
			list_group(counters, group, (*unit)++, -1, cpu);
	}
}

static void list_groups(struct counters *counters, const struct sites *sites)
{
	const struct schedule *schedule = counters->schedule;
	size_t unit = 0;

	if (sites->pid_count && !sites->cgroup)
		for (size_t i = 0; i < sites->pid_count; i++)
			list_unit(counters, sites, unit++, sites->pids[i], -1);
	else
		for (size_t i = 0; i < sites->cpus.count; i++)
			list_unit(counters, sites, unit++, sites->cgroup ? sites->pids[0] : -1,
			          sites->cpus.ids[i]);
	for (size_t i = 0; i < schedule->group_count; i++)
		if (is_shared(&schedule_groups(schedule)[i]) &&
		    is_wanted(counters, &schedule_groups(schedule)[i]))
			list_shared(counters, sites, &schedule_groups(schedule)[i], &unit);
}

/*
 * A group read fails while an inheriting task forks or exits, and then each member must be read
 * alone. So an inherited group is read through a dummy member, and any other through its leader.
 */
static int open_counter(const struct counters *counters, const struct sites *sites,
                        struct open_group *open, const struct scheduled_counter *member)
{
	struct perf_event_attr attr = member ? member->attr : dummy_attr();
	const bool leads = open->leader < 0;
	const bool reads = !member || member->samples ||
	                   (leads && !is_inherited(sites, open) && !counters->schedule->sampled);

	attr.read_format = reads ? TIMES | PERF_FORMAT_GROUP : TIMES;
	attr.inherit = is_inherited(sites, open);
	/* Only the leader starts stopped: x86 leaves stopped members out of its check for room. */
	attr.disabled = leads;
	attr.pinned = leads && open->group && open->group->pinned;
	attr.enable_on_exec =
		leads && sites->from_exec && open->pid >= 0 && is_due(counters, open->group);
	if (sites->adjust)
		sites->adjust(sites->context, member, &attr);

	const int fd = perf_open(&attr, open->pid, open->cpu, open->leader,
	                         sites->cgroup && open->pid >= 0 ? PERF_FLAG_PID_CGROUP : 0);

	if (fd >= 0 && leads)
		open->leader = fd;
	if (fd >= 0 && reads)
		open->reader = fd;
	return fd;
}

static bool reader_is_dummy(const struct open_group *open)
{
	for (size_t i = 0; i < open->member_count; i++)
		if (open->fds[i] == open->reader)
			return false;
	return open->reader >= 0;
}

static void close_group(struct open_group *open)
{
	if (reader_is_dummy(open))
		perf_close(open->reader);
	while (open->member_count)
		perf_close(open->fds[--open->member_count]);
	open->leader = open->reader = -1;
}

/* The thread has exited, or the CPU has gone offline. */
static bool site_is_gone(int error)
{
	return error == ESRCH || error == ENODEV;
}

static int open_members(struct counters *counters, const struct sites *sites,
                        struct open_group *open)
{
	const size_t count = open->group ? open->group->counter_count : 0;

	open->members = ARENA_NEW(&counters->arena, const struct scheduled_counter *, count);
	open->fds = ARENA_NEW(&counters->arena, int, count);
	for (size_t i = 0; i < count; i++) {
		const struct scheduled_counter *member =
			&schedule_counters(counters->schedule)[open->group->first_counter + i];
		struct access *access =
			member->event == NO_INDEX ? NULL : &counters->access[member->event];
		const char *obstacle = idle_obstacle(member, sites);

		if (access && obstacle)
			*access =
				(struct access){.status = STATUS_NOT_SUPPORTED, .reason = obstacle};
		if ((access && access->status != STATUS_EXACT) ||
		    (sites->without_core && member->pmu_kind == PMU_CORE))
			continue;

		const int fd = open_counter(counters, sites, open, member);

		if (fd >= 0) {
			open->members[open->member_count] = member;
			open->fds[open->member_count++] = fd;
		} else if (!access || is_shortage(-fd) || site_is_gone(-fd)) {
			return fd;
		} else {
			access_refuse(&counters->arena, access, member->attr.type, member->pmu_kind,
			              -fd);
		}
	}
	if (open->reader < 0 && (open->member_count || !open->group))
		TRY(open_counter(counters, sites, open, NULL));
	return 0;
}

static int explain_failure(const struct counters *counters, const struct sites *sites, int error)
{
	size_t needed = SPARE_DESCRIPTORS;
	struct rlimit limit = {0};

	if (error != EMFILE)
		return FAIL(error, "cannot open the counters: %s", strerror(error));
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		needed += open->group ? open->group->counter_count + is_inherited(sites, open) : 1;
	}
	getrlimit(RLIMIT_NOFILE, &limit);
	return FAIL(error,
	            "out of file descriptors: the counters need a limit of %zu, and it is %llu; "
	            "raise it (ulimit -n), or count fewer events",
	            needed, (unsigned long long)limit.rlim_cur);
}

/* `first` is the first group of the unit. */
static size_t find_clock(const struct schedule *schedule, const struct open_group *first,
                         const struct open_group *open)
{
	if (!open->group || (open->group->pmu_kind != PMU_CORE && !is_shared(open->group) &&
	                     !schedule_rotates(schedule, open->group)))
		return NO_INDEX;
	for (const struct open_group *clock = first; !clock->group; clock++)
		if (clock->cpu == open->cpu)
			return clock->offset + WORD_RUNNING;
	return open->offset + WORD_ENABLED;
}

/* Drops the groups that have nothing open, and gives the others their words. */
static void lay_out_snapshot(struct counters *counters)
{
	const struct open_group *first = counters->groups;
	size_t kept = 0;

	for (size_t i = 0; i < counters->group_count; i++) {
		if (counters->groups[i].reader < 0)
			continue;

		struct open_group *open = &counters->groups[kept++];

		*open = counters->groups[i];
		if (open->unit != first->unit)
			first = open;
		open->offset = counters->words;
		open->words = WORD_VALUES + open->member_count + reader_is_dummy(open);
		open->clock = find_clock(counters->schedule, first, open);
		counters->words += open->words;
	}
	counters->group_count = kept;
}

int counters_open(const struct schedule *schedule, const struct sites *sites,
                  struct counters *counters)
{
	*counters = (struct counters){
		.schedule = schedule, .turn = sites->turn, .from_exec = sites->from_exec};
	counters->access = ARENA_NEW(&counters->arena, struct access, schedule->event_count);
	for (size_t i = 0; i < schedule->event_count; i++)
		counters->access[i] = (struct access){.status = schedule_events(schedule)[i].status,
		                                      .modes = schedule_events(schedule)[i].modes};
	list_groups(counters, sites);
	for (size_t i = 0; i < counters->group_count; i++) {
		const int error = -open_members(counters, sites, &counters->groups[i]);

		if (site_is_gone(error))
			close_group(&counters->groups[i]);
		else if (error)
			return explain_failure(counters, sites, error);
	}
	lay_out_snapshot(counters);
	idle_open(counters);
	return 0;
}

void counters_close(struct counters *counters)
{
	for (size_t i = 0; i < counters->group_count; i++)
		close_group(&counters->groups[i]);
	arena_free(&counters->arena);
	*counters = (struct counters){0};
}

/* A clock starts last, and stops and is read first, so that skew never looks like lost time. */
void counters_switch(struct counters *counters, bool on)
{
	if (on)
		idle_read(counters, NULL);
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open =
			&counters->groups[on ? counters->group_count - 1 - i : i];

		if (is_due(counters, open->group) && !(on && counters->from_exec && open->pid >= 0))
			perf_switch(open->leader, on);
	}
}

static void switch_turn(const struct counters *counters, bool on)
{
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (schedule_rotates(counters->schedule, open->group) &&
		    is_due(counters, open->group))
			perf_switch(open->leader, on);
	}
}

void counters_end_turn(struct counters *counters)
{
	switch_turn(counters, false);
}

void counters_next_turn(struct counters *counters)
{
	counters->turn = (counters->turn + 1) % counters->schedule->turn_count;
	switch_turn(counters, true);
}

/* The times that stay are the leader's. */
static int read_singly(const struct open_group *open, uint64_t *words)
{
	for (size_t i = open->member_count; i--;) {
		uint64_t own[WORD_VALUES]; /* as in a group's, but the value comes first */

		if (open->fds[i] == open->reader)
			continue;
		if (perf_read(open->fds[i], own, LENGTH(own)) != LENGTH(own))
			return -ENODATA;
		words[WORD_VALUES + i] = own[0];
		words[WORD_ENABLED] = own[WORD_ENABLED];
		words[WORD_RUNNING] = own[WORD_RUNNING];
	}
	return 0;
}

int counters_read_group(const struct open_group *open, uint64_t *snapshot)
{
	uint64_t *words = snapshot + open->offset;
	const int got = perf_read(open->reader, words, open->words);

	if (got == (int)open->words)
		return 0;
	/* A short read: the kernel breaks groups up when their CPU goes offline. */
	return got ? read_singly(open, words) : -ENODATA;
}

int counters_read(const struct counters *counters, uint64_t *snapshot)
{
	int outcome = 0;

	for (size_t i = 0; i < counters->group_count; i++)
		if (counters_read_group(&counters->groups[i], snapshot) < 0)
			outcome = -ENODATA;
	idle_read(counters, snapshot);
	return outcome;
}
