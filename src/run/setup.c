#include "run/setup.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/tasks.h"
#include "collect/validate.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "counter/refusal.h"
#include "sys/perf.h"

static enum sharing sharing_of(const struct request *request)
{
	if (request->exact)
		return SHARE_BY_PASSES;
	return request->rotate ? SHARE_BY_ROTATION : SHARE_BY_KERNEL;
}

/*
 * Whether tasks are counted on each CPU apart. Under -C that is every CPU, as a program may move
 * its threads; and an inherited counter can have a ring buffer only if it is bound to a CPU.
 */
static bool needs_each_cpu(const struct setup *setup)
{
	const struct request *request = setup->request;

	return request->pin || request->breakdown & ROWS_OF_CPUS ||
	       plan_needs_each_cpu(&setup->plan) ||
	       (request_follows_tasks(request) && !request->no_inherit && !setup->adopts_tasks);
}

int setup_plan(struct machine *machine, const struct request *request, struct setup *setup)
{
	const struct plan_options options = {
		.sharing = sharing_of(request),
		.sampler = request->every ? &setup->trigger.event : NULL,
		.cycles_column = request->tally.statistics,
		.fall_back = !request->strict,
		.dry = machine->described_only,
	};
	struct choice choice = request->choice;

	choice.all_cpus = request->all_cpus && !request->cpus && !request->cgroup &&
	                  !(request->breakdown & 1 << ROW_CPU);
	setup->machine = machine;
	setup->request = request;
	setup->saved_state.signals.fd = -1;
	TRY(target_resolve(machine, request, &setup->target));
	TRY(selection_resolve(machine, &choice, options.dry ? NULL : event_opens,
	                      &setup->selection));
	if (request->every)
		TRY(trigger_parse(request->every, &setup->selection, &setup->trigger));
	TRY(plan_make(&setup->selection, &options, &setup->plan));
	if (setup->target.kind != TARGET_CPUS && needs_each_cpu(setup))
		setup->target.cpus = *machine_online(machine);
	return request->strict ? audit_strict_plan(&setup->plan) : 0;
}

static void leave_pinned_cpus(struct setup *setup)
{
	const struct cpulist *pin = &setup->target.pin;
	const struct cpulist *allowed = pin->count ? machine_allowed(setup->machine) : pin;
	struct cpulist others = {0};

	for (size_t i = 0; i < allowed->count; i++)
		if (!cpulist_has(pin, allowed->ids[i]))
			cpulist_add(setup->machine->arena, &others, allowed->ids[i]);
	if (others.count && !cpulist_pin(&others, 0))
		setup->saved_state.affinity = allowed;
}

static void raise_descriptor_limit(struct rlimit *before)
{
	getrlimit(RLIMIT_NOFILE, before);
	if (before->rlim_cur != before->rlim_max)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){before->rlim_max, before->rlim_max});
}

/* Linux 5.13 to 6.18 send no report as an inheriting thread exits, unless they have 6.19's fix. */
static bool kernel_reports_exits(const struct plan *plan)
{
	bool on_core = false;
	struct perf_event_attr attr = dummy_attr();
	struct perf_event_mmap_page *page;
	bool reports = false;
	/* One that is not inherited keeps the kernel from swapping ours with the child's. */
	const int anchor = perf_open(&attr, 0, -1, -1, 0);

	for (size_t i = 0; i < plan->group_count; i++)
		on_core |= plan->groups[i].pmu->kind == PMU_CORE;
	attr.inherit = 1;
	tasks_ask_for_exit_record(&attr, on_core);

	const int fd = perf_open(&attr, 0, MAX(sched_getcpu(), 0), -1, 0);

	if (!perf_map(fd, 1, &page)) {
		const pid_t child = fork();

		if (!child)
			_exit(0);
		if (child > 0)
			waitpid(child, NULL, 0);
		reports = page->data_head;
		perf_unmap(page, 1);
	}
	perf_close(fd);
	perf_close(anchor);
	return reports;
}

static int prepare_for_rows(struct setup *setup)
{
	const struct request *request = setup->request;
	struct selection *selection = &setup->selection;
	const int error = probe_privilege(false);

	if (error)
		return FAIL(error, "cannot break the counts down: %s",
		            explain_denial(selection->arena, error, NEED_USER_MODE));
	if (!(request->breakdown & ROWS_OF_TASKS) || request->no_inherit ||
	    kernel_reports_exits(&setup->plan))
		return 0;
	setup->lacks_exit_records = true;
	setup->adopts_tasks = setup->target.kind == TARGET_COMMAND && !request->every;
	if (!needs_each_cpu(setup))
		setup->target.cpus.count = 0;
	if (!setup->adopts_tasks)
		strings_add(selection->arena, &selection->notes,
		            "this kernel cannot report a new thread's own counts; Linux 6.19 can");
	return 0;
}

int setup_open(struct machine *machine, const struct request *request, struct setup *setup)
{
	raise_descriptor_limit(&setup->saved_state.descriptors);
	TRY(setup_plan(machine, request, setup));
	TRY(target_attach(machine->arena, request, &setup->target));
	if (request->breakdown)
		TRY(prepare_for_rows(setup));
	if (request->every)
		TRY(trigger_check(&setup->trigger, &setup->plan, !request->no_inherit));

	const size_t copies = 1U + request->markers + (request->functions.count > 0);

	setup->regions_need_core = copies > 1 && !plan_fits_copies(&setup->plan, copies);
	leave_pinned_cpus(setup);
	return 0;
}

void setup_close(struct setup *setup)
{
	counters_close(&setup->spent);
	target_close(&setup->target);
}
