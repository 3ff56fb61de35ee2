#include "counter/counters.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "sys/files.h"

/* Descriptors for other uses: the standard streams, outputs, and watching the command. */
enum { SPARE_DESCRIPTORS = 16 };

#define STAT_FILE "/proc/stat"

/*
 * No perf event counts idle-time. A dummy event takes its place in a group and supplies the times,
 * and the value comes from /proc/stat. This is the state of one such dummy.
 */
struct idle_clock {
	const struct open_group *open;
	size_t member;
	uint64_t kernel_ns, running_ns; /* at the last reading */
	uint64_t total_ns;
};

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

static bool is_in_turn(const struct counters *counters, const struct scheduled_group *group)
{
	return !schedule_rotates(counters->schedule, group) || group->turn == counters->turn;
}

static bool is_inherited(const struct sites *sites, const struct open_group *open)
{
	return sites->inherit && !sites->cgroup && open->pid >= 0;
}

/*
 * A group needs a clock group if its time_enabled is not the time that it should have run. That is
 * so if it is rotated, is pinned and so can fail, or covers only some of a task's CPUs.
 */
static bool needs_clock(const struct schedule *schedule, const struct sites *sites,
                        const struct scheduled_group *group)
{
	const bool follows_task = sites->pid_count && !sites->cgroup;

	if (schedule_rotates(schedule, group))
		return true;
	/* Linux 5.13 to 6.14 may forget how long a group had waited when a child exits. */
	if (follows_task && sites->inherit && schedule->multiplexed)
		return true;
	return group->pmu_kind == PMU_CORE &&
	       (group->pinned || (follows_task && (sites->cpus.count || schedule->has_core_types)));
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

/* Lists the groups of one unit, with its clock groups first. */
static void list_unit(struct counters *counters, const struct sites *sites, size_t unit, pid_t pid,
                      int cpu)
{
	const struct schedule *schedule = counters->schedule;
	const struct scheduled_group *groups = schedule_groups(schedule);
	const size_t cgroup_number = sites->cgroup ? 1 + unit / sites->cpus.count : 0;
	bool clock = false;

	for (size_t i = 0; !clock && i < schedule->group_count; i++)
		clock = needs_clock(schedule, sites, &groups[i]);
	if (clock)
		list_on_cpus(counters, sites, NULL, unit, pid, cpu);
	for (size_t i = 0; i < schedule->group_count; i++)
		if (!is_shared(&groups[i]) && is_wanted(counters, &groups[i]) &&
		    (!groups[i].cgroup_number || groups[i].cgroup_number == cgroup_number))
			list_on_cpus(counters, sites, &groups[i], unit, pid, cpu);
}

static void list_shared(struct counters *counters, const struct sites *sites,
                        const struct scheduled_group *group, size_t *unit)
{
	const struct scheduled_counter *members = schedule_members(counters->schedule, group);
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
		for (size_t i = 0; i < MAX(sites->pid_count, 1); i++)
			for (size_t j = 0; j < sites->cpus.count; j++)
				list_unit(counters, sites, unit++,
				          sites->cgroup ? sites->pids[i] : -1, sites->cpus.ids[j]);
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

	attr.read_format = PERF_FORMAT_TIMES | (reads ? PERF_FORMAT_GROUP : 0);
	attr.inherit = is_inherited(sites, open);
	/* Only the leader is disabled, since x86 skips disabled members when it checks for room. */
	attr.disabled = leads;
	attr.pinned = leads && open->group && open->group->pinned;
	attr.exclusive = leads && open->group && open->group->exclusive;
	attr.enable_on_exec =
		leads && sites->from_exec && open->pid >= 0 && is_in_turn(counters, open->group);
	if (sites->adjust)
		sites->adjust(sites->context, member, &attr);

	const int fd = perf_open(&attr, open->pid, open->cpu, open->leader,
	                         sites->cgroup && open->pid >= 0 ? PERF_FLAG_PID_CGROUP : 0);

	TRY(fd);
	open->fds[open->fd_count++] = fd;
	open->leader = open->fds[0];
	if (reads)
		open->reader = fd;
	if (member)
		open->members[open->member_count++] = member;
	return 0;
}

static void close_group(struct open_group *open)
{
	for (size_t i = open->fd_count; i--;) {
		if (open->fds[i] >= 0)
			perf_close(open->fds[i]);
		open->fds[i] = -1;
	}
	open->leader = open->reader = -1;
}

/* The thread has exited, or the CPU has gone offline. */
static bool site_is_gone(int error)
{
	return error == ESRCH || error == ENODEV;
}

/* Why idle-time cannot be counted at these sites. NULL if it can, and for any other counter. */
static const char *idle_refusal(const struct scheduled_counter *counter, const struct sites *sites)
{
	if (counter->time != TIME_IDLE)
		return NULL;
	if (sites->pid_count)
		return "only whole CPUs are idle, so it needs -a or -c, with no counts by task";
	return access(STAT_FILE, R_OK) ? "it comes from " STAT_FILE ", which cannot be read" : NULL;
}

static int open_members(struct counters *counters, const struct sites *sites,
                        struct open_group *open)
{
	const size_t count = open->group ? open->group->counter_count : 0;

	open->members = ARENA_NEW(&counters->arena, const struct scheduled_counter *, count);
	open->fds = ARENA_NEW(&counters->arena, int, count + 1);
	for (size_t i = 0; i < count; i++) {
		const struct scheduled_counter *member =
			&schedule_members(counters->schedule, open->group)[i];
		struct access *access =
			member->event == NO_INDEX ? NULL : &counters->access[member->event];
		const char *refusal = idle_refusal(member, sites);

		if (access && refusal)
			*access =
				(struct access){.status = STATUS_NOT_SUPPORTED, .reason = refusal};
		if ((access && access->status != STATUS_EXACT) ||
		    (sites->without_core && member->pmu_kind == PMU_CORE))
			continue;

		const int error = -open_counter(counters, sites, open, member);

		if (error && (!access || is_shortage(error) || site_is_gone(error)))
			return -error;
		if (error)
			access_refuse(&counters->arena, access, member->attr.type, member->pmu_kind,
			              error);
	}
	if (open->reader < 0 && (open->member_count || !open->group))
		TRY(open_counter(counters, sites, open, NULL));
	return 0;
}

static int explain_failure(const struct counters *counters, const struct sites *sites, int error)
{
	/* A running thread has one more event while its counters are opened. */
	size_t needed = SPARE_DESCRIPTORS + (sites->inherit ? sites->pid_count : 0);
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
static size_t find_clock_word(const struct schedule *schedule, const struct open_group *first,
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

static void add_idle_clocks(struct counters *counters, const struct open_group *open)
{
	for (size_t i = 0; i < open->member_count; i++)
		if (open->members[i]->time == TIME_IDLE)
			*ARENA_PUSH(&counters->arena, counters->idle, counters->idle_count) =
				(struct idle_clock){.open = open, .member = i};
}

/* Drops the groups that have nothing open, and gives the others an offset in the snapshot. */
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
		open->words = WORD_VALUES + open->fd_count;
		open->clock = find_clock_word(counters->schedule, first, open);
		counters->words += open->words;
		counters->fd_count += open->fd_count;
		add_idle_clocks(counters, open);
	}
	counters->group_count = kept;
}

int counters_open(const struct schedule *schedule, const struct sites *sites,
                  struct counters *counters)
{
	*counters = (struct counters){.schedule = schedule,
	                              .turn = sites->turn,
	                              .inherit = sites->inherit,
	                              .from_exec = sites->from_exec};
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
	return 0;
}

void counters_close_on_tasks(struct counters *counters)
{
	for (size_t i = 0; i < counters->group_count; i++)
		if (counters->groups[i].pid >= 0)
			close_group(&counters->groups[i]);
}

void counters_close(struct counters *counters)
{
	for (size_t i = 0; i < counters->group_count; i++)
		close_group(&counters->groups[i]);
	arena_free(&counters->arena);
	*counters = (struct counters){0};
}

/* The idle time of each CPU since the machine started, by id; 0 for one that is offline. */
static uint64_t *read_idle_ns(struct arena *arena, size_t cpu_count)
{
	const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t *idle_ns = ARENA_NEW(arena, uint64_t, cpu_count);
	char *rest = sys_read(arena, LIVE_ROOT, STAT_FILE);

	strsep(&rest, "\n"); /* the sum over all CPUs */
	while (rest) {
		uint64_t idle, waiting;
		size_t cpu;

		if (sscanf(strsep(&rest, "\n"), "cpu%zu %*s %*s %*s %" SCNu64 " %" SCNu64, &cpu,
		           &idle, &waiting) == 3 &&
		    cpu < cpu_count)
			idle_ns[cpu] = (idle + waiting) * tick_ns;
	}
	return idle_ns;
}

/*
 * Writes idle-time into a fresh snapshot. It grows only if its group has run since the last
 * reading. With a NULL snapshot, this only sets the starting point.
 */
static void read_idle(const struct counters *counters, uint64_t *snapshot)
{
	SCRATCH_ARENA(scratch);
	int last_cpu = 0;

	for (size_t i = 0; i < counters->idle_count; i++)
		last_cpu = MAX(last_cpu, counters->idle[i].open->cpu);

	const uint64_t *idle_ns = read_idle_ns(&scratch, (size_t)last_cpu + 1);

	for (size_t i = 0; i < counters->idle_count; i++) {
		struct idle_clock *clock = &counters->idle[i];
		const uint64_t kernel_ns = MAX(idle_ns[clock->open->cpu], clock->kernel_ns);

		if (snapshot) {
			struct group_reading *group = snapshot_group(snapshot, clock->open);

			if (group->running_ns > clock->running_ns)
				clock->total_ns += kernel_ns - clock->kernel_ns;
			clock->running_ns = group->running_ns;
			group->values[clock->member] = clock->total_ns;
		}
		clock->kernel_ns = kernel_ns;
	}
}

/*
 * A clock group is enabled last, and is disabled and read first. The delay between groups then
 * never looks like lost time.
 */
void counters_switch(struct counters *counters, bool on)
{
	if (on && counters->idle_count)
		read_idle(counters, NULL);
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open =
			&counters->groups[on ? counters->group_count - 1 - i : i];

		if (open->leader >= 0 && is_in_turn(counters, open->group) &&
		    !(on && counters->from_exec && open->pid >= 0))
			perf_switch(open->leader, on);
	}
	counters->from_exec = false;
}

void counters_switch_turn(struct counters *counters, bool on)
{
	assert(counters->schedule->turn_count > 0);
	if (on)
		counters->turn = (counters->turn + 1) % counters->schedule->turn_count;
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (open->leader >= 0 && schedule_rotates(counters->schedule, open->group) &&
		    is_in_turn(counters, open->group))
			perf_switch(open->leader, on);
	}
}

/* Reads the members one by one. The leader comes last, so its times are the ones kept. */
static int read_singly(const struct open_group *open, struct group_reading *group)
{
	for (size_t i = open->member_count; i--;) {
		struct counter_reading own;

		if (open->fds[i] == open->reader)
			continue;
		TRY(perf_read_counter(open->fds[i], &own));
		group->values[i] = own.value;
		group->enabled_ns = own.enabled_ns;
		group->running_ns = own.running_ns;
	}
	return 0;
}

static int read_group(const struct open_group *open, uint64_t *snapshot)
{
	if (open->reader < 0)
		return 0;

	const int got = perf_read(open->reader, snapshot + open->offset, open->words);

	if (got == (int)open->words)
		return 0;
	/* A short read: the kernel breaks groups up when their CPU goes offline. */
	return got ? read_singly(open, snapshot_group(snapshot, open)) : -ENODATA;
}

int counters_read(const struct counters *counters, uint64_t *snapshot)
{
	int outcome = 0;

	for (size_t i = 0; i < counters->group_count; i++)
		if (read_group(&counters->groups[i], snapshot) < 0)
			outcome = -ENODATA;
	if (counters->idle_count)
		read_idle(counters, snapshot);
	return outcome;
}

void group_subtract(const struct open_group *open, const struct group_reading *later,
                    const struct group_reading *earlier, struct group_reading *difference)
{
	const uint64_t *to = (const void *)later, *from = (const void *)earlier;

	for (size_t i = 0; i < open->words; i++)
		((uint64_t *)difference)[i] = to[i] - MIN(from[i], to[i]);
}
