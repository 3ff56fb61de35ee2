/*
 * Probes, on what no guest has: a PMU that insists on exclude_guest, as Apple's does, and a
 * scheduler that moves the thread whenever it may. CPU 0 and CPU 1 are different types of core.
 * This file stands in for the system calls.
 */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

#include "check.h"
#include "cli/perf_events.h"
#include "counter/counters.h"
#include "counter/probe.h"

enum { FIRST_FD = 1000, MAX_FDS = 1000, FIRST_TYPE = 10, BOTH_CPUS = 3 };

static struct fake_kernel {
	int cpu, mask;
	int cpu_of[MAX_FDS]; /* where each counter runs; -1 for software */
	int fd_count, open_on_cores, reservations;
} kernel;

static long open_event(const struct perf_event_attr *attr)
{
	const bool on_core = attr->type != PERF_TYPE_SOFTWARE;

	if (on_core && !attr->exclude_guest) {
		errno = EOPNOTSUPP;
		return -1;
	}
	kernel.reservations += on_core && !kernel.open_on_cores++;
	kernel.cpu_of[kernel.fd_count] = on_core ? attr->config >> 32 == FIRST_TYPE + 1 : -1;
	return FIRST_FD + kernel.fd_count++;
}

static long read_event(int fd, uint64_t *words)
{
	if (kernel.mask == BOTH_CPUS)
		kernel.cpu = !kernel.cpu_of[fd - FIRST_FD];
	words[0] = words[1] = 1;
	words[2] = kernel.cpu == kernel.cpu_of[fd - FIRST_FD];
	return 3 * sizeof *words;
}

long syscall(long number, ...);
long syscall(long number, ...)
{
	va_list arguments;
	long outcome;

	va_start(arguments, number);
	if (number == SYS_perf_event_open) {
		outcome = open_event(va_arg(arguments, const struct perf_event_attr *));
	} else {
		const int fd = va_arg(arguments, int);

		outcome = read_event(fd, va_arg(arguments, uint64_t *));
	}
	va_end(arguments);
	return outcome;
}

int ioctl(int fd, unsigned long request, ...);
int ioctl(int fd, unsigned long request, ...)
{
	(void)fd, (void)request;
	return 0;
}

/* Real files stay open, which does no harm here. */
int close(int fd);
int close(int fd)
{
	kernel.open_on_cores -= fd >= FIRST_FD && kernel.cpu_of[fd - FIRST_FD] >= 0;
	return 0;
}

int sched_getcpu(void)
{
	return kernel.cpu;
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
	(void)pid;
	memset(cpuset, 0, cpusetsize);
	for (size_t cpu = 0; cpu < 2; cpu++)
		if (kernel.mask >> cpu & 1)
			CPU_SET(cpu, cpuset);
	return 0;
}

int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset)
{
	(void)pid, (void)cpusetsize;
	kernel.mask = (CPU_ISSET(0, cpuset) ? 1 : 0) | (CPU_ISSET(1, cpuset) ? 2 : 0);
	if (!(kernel.mask >> kernel.cpu & 1))
		kernel.cpu = !kernel.cpu;
	return 0;
}

static struct selection selection;
static struct plan plan;

static int make_plan(const char *group, const char *events, int cpu)
{
	struct machine *machine = ARENA_NEW(&test_arena, struct machine, 1);
	struct choice choice = {0};

	probe_release_pmu();
	kernel = (struct fake_kernel){.cpu = cpu, .mask = BOTH_CPUS};
	*machine = (struct machine){.arena = &test_arena, .root = "tests/machines/two-core-types"};
	strings_add(&test_arena, group ? &choice.groups : &choice.events, group ? group : events);

	const int outcome = selection_resolve(machine, &choice, event_opens, &selection);

	return outcome < 0 ? outcome : plan_make(&selection, &(struct plan_options){0}, &plan);
}

TEST(every_open_leaves_guests_out_where_the_pmu_insists)
{
	struct counters counters;

	CHECK_OK(make_plan("IPC", NULL, 0));
	CHECK_OK(counters_open(plan.schedule, &(struct sites){.pids = &(pid_t){0}, .pid_count = 1},
	                       &counters));
	for (size_t i = 0; i < selection.event_count; i++)
		CHECK_EQUAL(MAX(plan.access[i].status, counters.access[i].status), STATUS_EXACT);
	counters_close(&counters);
}

TEST(perf_stats_dialect_leaves_guests_out_where_perf_does)
{
	struct machine machine = {.arena = &test_arena, .root = "tests/machines/two-core-types"};
	const struct perf_choice perf = {perf_stat_rules, .merges_core_types = true};
	struct choice choice = {.rules = &perf.rules};
	const bool excludes[] = {true, true, true, false, false, false};

	strings_add(&test_arena, &choice.events, "cycles,cycles:u,cycles:kp,cycles:k,cycles:uG,cs");
	CHECK_OK(selection_resolve(&machine, &choice, NULL, &selection));
	CHECK(selection.event_count == LENGTH(excludes));
	for (size_t i = 0; i < LENGTH(excludes); i++)
		CHECK_EQUAL((selection.events[i].modes & MODE_HOST) != 0, excludes[i]);
}

TEST(guests_that_were_asked_for_are_not_left_out)
{
	CHECK_OK(make_plan(NULL, "cycles:G,instructions:GH,branches:H", 0));
	CHECK_EQUAL(plan.access[0].status, STATUS_NOT_SUPPORTED);
	CHECK_EQUAL(plan.access[1].status, STATUS_NOT_SUPPORTED);
	CHECK_EQUAL(plan.access[2].status, STATUS_EXACT);
}

#ifdef __x86_64__
TEST(the_pmu_is_reserved_once)
{
	CHECK_OK(make_plan("IPC,BRANCH", NULL, 0));
	CHECK_EQUAL(kernel.reservations, 1);
	probe_release_pmu();
	CHECK_EQUAL(kernel.open_on_cores, 0);
}
#endif

TEST(probes_stay_on_their_type_of_core_and_then_go_back)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		CHECK_OK(make_plan(NULL, "cycles,instructions", cpu));
		CHECK_EQUAL(plan_core_sets(&plan), 1);
		CHECK_EQUAL(kernel.cpu, cpu);
		CHECK_EQUAL(kernel.mask, BOTH_CPUS);
	}
}

TEST(an_event_of_one_core_type_names_its_domain)
{
	CHECK_OK(make_plan(NULL, "cpu_core/cycles/,cpu_atom/cycles/", 0));
	CHECK_TEXT(catalog_cpus_for(selection.catalog, &selection.events[0]), "P");
	CHECK_TEXT(catalog_cpus_for(selection.catalog, &selection.events[1]), "E");
}
