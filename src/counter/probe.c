#include "counter/probe.h"

#include <sched.h>

#include "base/error.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "sys/perf.h"

/*
 * x86 reserves its PMU for the first counter and releases it after the last, with buffers for
 * every CPU each time. This disabled counter keeps it reserved from one probe to the next.
 */
static int reservation = -1;

static void reserve_pmu(void)
{
#ifdef __x86_64__
	struct perf_event_attr attr = dummy_attr();

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.disabled = 1;
	if (reservation < 0)
		reservation = perf_open(&attr, 0, -1, -1, 0);
#endif
}

void probe_release_pmu(void)
{
	if (reservation >= 0)
		perf_close(reservation);
	reservation = -1;
}

int probe_attr(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	const int fd = perf_open(attr, pid, cpu, -1, flags);

	if (fd < 0)
		return -fd;
	perf_close(fd);
	return 0;
}

int probe_privilege(bool kernel_mode)
{
	struct perf_event_attr attr = dummy_attr();

	attr.disabled = 1;
	attr.exclude_kernel = !kernel_mode;
	return probe_attr(&attr, 0, -1, 0);
}

static int open_here(const struct pmu *pmu, struct perf_event_attr attr, int leader, bool disabled)
{
	attr.disabled = disabled;
	attr.read_format = PERF_FORMAT_TIMES;
	if (pmu->kind == PMU_CORE)
		reserve_pmu();
	if (pmu->kind == PMU_SHARED)
		return perf_open(&attr, -1, pmu->cpus.count ? pmu->cpus.ids[0] : 0, leader, 0);
	return perf_open(&attr, 0, -1, leader, 0);
}

/* Returns a disabled counter, or -errno. If the encoding needs a leader, it returns the leader. */
static int open_encoding(const struct encoding *encoding, unsigned modes)
{
	const struct pmu *pmu = encoding->pmu;

	if (!encoding->leader)
		return open_here(pmu, encoding_attr(encoding, modes), -1, true);

	const int leader = open_here(pmu, encoding_attr(encoding->leader, modes), -1, true);

	if (leader < 0)
		return leader;

	const int fd = open_here(pmu, encoding_attr(encoding, modes), leader, false);

	perf_close(fd < 0 ? leader : fd);
	return fd < 0 ? fd : leader;
}

int probe_encoding(const struct encoding *encoding, unsigned modes)
{
	const bool generic =
		encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE;
	const int fd = open_encoding(encoding, modes);

	if (fd >= 0) {
		perf_close(fd);
		return 0;
	}
	/* x86 returns either EINVAL or ENOENT for a generic event that it has no code for. */
	return generic && fd == -EINVAL ? ENOENT : -fd;
}

/* Opens the hardware members and returns the leader. Software events need no counter. */
static int open_hardware(struct arena *arena, struct perf_fds *fds, const struct plan *plan,
                         const struct counter_group *group, bool disabled)
{
	int leader = -1;

	for (size_t i = 0; i < group->member_count; i++) {
		const struct member *member = &group->members[i];

		if (member->encoding->pmu != group->pmu)
			continue;

		const int fd = open_here(group->pmu, member_attr(plan, member), leader,
		                         disabled && leader < 0);

		TRY(perf_fds_add(arena, fds, fd));
		if (leader < 0)
			leader = fd;
	}
	return leader;
}

static bool group_opens(const struct plan *plan, const struct counter_group *group)
{
	SCRATCH_ARENA(scratch);
	struct perf_fds fds = {0};
	/* Arm skips a disabled leader when it checks that a group fits. */
	const bool opens = open_hardware(&scratch, &fds, plan, group, false) >= 0;

	perf_fds_close(&fds);
	return opens;
}

static enum fit fit_here(const struct plan *plan, const struct counter_group *group, size_t copies)
{
	SCRATCH_ARENA(scratch);
	struct perf_fds fds = {0};
	enum fit fit = FIT_RUNS;

	while (fit == FIT_RUNS && copies--) {
		const int leader = open_hardware(&scratch, &fds, plan, group, true);
		struct counter_reading reading;

		if (leader < 0)
			fit = FIT_NONE;
		else if (perf_switch(leader, true) < 0 || perf_read_counter(leader, &reading) < 0 ||
		         !reading.running_ns)
			fit = FIT_OPENS;
	}
	perf_fds_close(&fds);
	return fit == FIT_OPENS && !group_opens(plan, group) ? FIT_NONE : fit;
}

enum fit probe_fit(const struct plan *plan, const struct counter_group *group, size_t copies)
{
	cpu_set_t before[8]; /* 8192 CPUs */

	if (group->pmu->kind != PMU_CORE || catalog_cores(plan->selection->catalog)->count < 2)
		return fit_here(plan, group, copies);

	/* The group runs on one core type. If we cannot move there, only test that it opens. */
	int cpu = sched_getcpu();

	if (sched_getaffinity(0, sizeof before, before) || cpulist_pin(&group->pmu->cpus, 0) < 0)
		return group_opens(plan, group) ? FIT_RUNS : FIT_NONE;

	const enum fit fit = fit_here(plan, group, copies);

	/* Move back first, or we and the command would stay on that core type. */
	if (cpu >= 0)
		cpulist_pin(&(struct cpulist){&cpu, 1}, 0);
	sched_setaffinity(0, sizeof before, before);
	return fit;
}

/* A little of everything that the events of pmu_fault() count. */
static void do_some_work(void)
{
	volatile double sum = 0;

	for (volatile int i = 0; i < 16; i++)
		sum = sum + 0.5;
}

enum response { DOES_NOT_RUN, STAYS_AT_ZERO, COUNTS };

static enum response try_counting(const struct event *event)
{
	enum response response = DOES_NOT_RUN;

	for (size_t i = 0; response != COUNTS && i < event->encoding_count; i++) {
		const int fd = open_encoding(&event->encodings[i], MODE_USER);
		struct counter_reading reading;

		if (fd < 0)
			continue;
		perf_switch(fd, true);
		do_some_work();
		perf_read_counter(fd, &reading);
		perf_close(fd);
		if (reading.value)
			response = COUNTS;
		else if (reading.running_ns && reading.running_ns == reading.enabled_ns)
			response = STAYS_AT_ZERO;
	}
	return response;
}

static enum response try_counting_name(struct catalog *catalog, const char *name)
{
	struct event event;

	return catalog_try(catalog, name, &event) ? DOES_NOT_RUN : try_counting(&event);
}

/* Tests the rarest event that runs, since a hypervisor's filter often allows the common ones. */
static const char *pmu_fault(struct catalog *catalog)
{
	const char *const names[] = {
		model_setting(catalog->arena, catalog_model(catalog, NULL), "test-event"),
		"branches", "instructions"};
	enum response response = DOES_NOT_RUN;

	for (size_t i = 0; response == DOES_NOT_RUN && i < LENGTH(names); i++)
		response = try_counting_name(catalog, names[i]);
	if (response != STAYS_AT_ZERO)
		return NULL;
	if (try_counting_name(catalog, "instructions") == STAYS_AT_ZERO)
		return "this machine's PMU opens counters but counts no instructions: the "
		       "hypervisor only pretends to pass it through";
	return "this machine's PMU counts only some events, and leaves the others at 0: the "
	       "hypervisor filters them";
}

const char *probe_false_zero(struct catalog *catalog, const struct event *event)
{
	static const char *fault;
	static bool known;

	if (!event_is_on_core(event))
		return NULL;
	if (!known)
		fault = pmu_fault(catalog);
	known = true;
	return fault && try_counting(event) != COUNTS ? fault : NULL;
}

bool event_opens(struct catalog *catalog, const struct event *event, bool must_move)
{
	struct access access = {.reason = event->absent, .modes = MODE_USER};
	SCRATCH_ARENA(scratch);
	int error = ENOENT;

	for (size_t i = 0; error && i < event->encoding_count; i++) {
		error = probe_encoding(&event->encodings[i], MODE_USER);
		if (error)
			access_refuse(&scratch, &access, event->encodings[i].type,
			              event->encodings[i].pmu->kind, error);
	}
	if (!error && must_move && (access.reason = probe_false_zero(catalog, event)))
		error = ENODEV;
	if (error)
		error_set("%s", access.reason);
	return !error;
}
