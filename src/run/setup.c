#include "run/setup.h"

#include <string.h>

#include "base/error.h"
#include "collect/profile/profiler.h"
#include "collect/ptrace/tracer.h"
#include "collect/tasks/tasks.h"
#include "collect/translated.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "counter/probe.h"

/* A program may leave the CPUs of -C. It is still counted if there are only this many others. */
enum { MOST_OTHER_CPUS = 2 };
/* With up to this many CPUs, a thread inherits counters for all faster than it gets its own. */
enum { MOST_CPUS_TO_INHERIT = 4 };

static enum sharing sharing_of(const struct request *request)
{
	if (request->exact)
		return SHARE_BY_PASSES;
	return request->rotate ? SHARE_BY_ROTATION : SHARE_BY_KERNEL;
}

/* Whether the counters must be bound to CPUs, as an inherited one must be to have a ring buffer. */
static bool needs_each_cpu(const struct setup *setup)
{
	const struct request *request = setup->request;

	return (request->profile && !request->instrument) || request->breakdown & ROWS_OF_CPUS ||
	       plan_needs_each_cpu(&setup->plan) ||
	       (request_follows_tasks(request) && !request->no_inherit && !setup->counts_each_task);
}

/*
 * The CPUs on which tasks get separate counters. Every new task gets a copy of them all, so -C uses
 * as few as it can: none for one CPU, whose column is the total.
 */
static struct cpulist cpus_for_tasks(const struct setup *setup)
{
	const struct cpulist pinned = cpulist_sorted(setup->machine->arena, &setup->target.pin);

	if (setup->request->instrument)
		return (struct cpulist){0};
	if (needs_each_cpu(setup))
		return *machine_online(setup->machine);
	if (pinned.count < 2)
		return (struct cpulist){0};

	const struct cpulist *online = machine_online(setup->machine);

	return online->count <= pinned.count + MOST_OTHER_CPUS ? *online : pinned;
}

static bool may_stop_inheriting(const struct setup *setup)
{
	return setup->target.cpus.count > MOST_CPUS_TO_INHERIT && !needs_each_cpu(setup) &&
	       !request_follows_tasks(setup->request) && !setup->request->no_inherit;
}

static int check_strict(const struct plan *plan, bool excludes_exact)
{
	for (size_t i = 0; i < plan->asked_count; i++) {
		const struct event *event = &plan->selection->events[i];
		const struct access *access = &plan->access[i];

		if (access->status != STATUS_EXACT && !event_is_run_time(event))
			return FAIL(EINVAL, "--strict: %s is %s: %s", event->name,
			            status_names[access->status], access->reason);
		if (access->narrowed)
			return FAIL(
				EINVAL,
				"--strict: %s can be counted in user mode only (ask for that with "
				":u): %s",
				event->name,
				explain_denial(plan->selection->arena, EACCES, NEED_KERNEL_MODE));
	}
	if (plan_is_multiplexed(plan))
		return FAIL(EINVAL,
		            "--strict: the events do not fit the counters at once and would be "
		            "estimated: %s",
		            excludes_exact ? "count fewer events"
		                           : "add --exact, or -rotate to accept estimates");
	return 0;
}

/* Fails if the first event in braces is not supported. */
static int check_leaders(const struct plan *plan)
{
	const struct selection *selection = plan->selection;

	for (size_t i = 0; i < selection->bundle_count; i++) {
		const struct bundle *bundle = &selection->bundles[i];
		const size_t first = bundle->event_count > 1 ? *bundle->events : NO_INDEX;

		if (!bundle->name && first != NO_INDEX &&
		    !event_is_run_time(&selection->events[first]) &&
		    plan->access[first].status == STATUS_NOT_SUPPORTED)
			return FAIL(ENODEV,
			            "the %s event is not supported, and so cannot lead a group: %s",
			            selection->events[first].name, plan->access[first].reason);
	}
	return 0;
}

static int check_exact_profile(const struct selection *selection)
{
	for (size_t i = 0; i < selection->event_count; i++)
		if (event_is_translated(&selection->events[i]))
			return 0;
	return FAIL(EINVAL, "under --instrument, a profile holds only instrumented events: add "
	                    "one, such as instructions, or leave out --instrument");
}

/* Adds the rows and cgroups that single events and groups ask for. */
static void add_event_rows_and_cgroups(struct setup *setup)
{
	const struct selection *selection = &setup->selection;
	struct strings *cgroups = &setup->target.cgroups;

	setup->breakdown = setup->request->breakdown;
	for (size_t i = 0; i < selection->event_count; i++) {
		struct event *event = &selection->events[i];

		if (event->per_core && setup->breakdown & 1U << ROW_CPU)
			setup->breakdown |= 1U << ROW_CORE;
		if (event->cgroup && !strings_has(cgroups, event->cgroup))
			strings_add(selection->arena, cgroups, event->cgroup);
		for (unsigned j = 0; event->cgroup && j < cgroups->count; j++)
			if (!strcmp(cgroups->items[j], event->cgroup))
				event->cgroup_number = j + 1;
	}
	if (cgroups->count > 1)
		setup->breakdown |= 1U << ROW_CGROUP;
	else if (setup->request->breakdown_by_groups)
		for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
			if (strings_has(&selection->breakdown, row_types[kind].name))
				setup->breakdown |= 1U << kind;
}

int setup_plan(struct machine *machine, const struct request *request, struct setup *setup)
{
	const struct plan_options options = {
		.sharing = sharing_of(request),
		.sample_event = request->every ? &setup->sample_event.event : NULL,
		.cycles_column = request->totals.statistics && !request->instrument,
		.fall_back = !request->strict && !request->no_fall_back && !request->instrument,
		.no_scale = request->no_scale,
		.dry = machine->described_only,
	};
	struct choice choice = request->choice;

	choice.instrument = request->instrument;
	choice.on_cpus = request->target.all_cpus || request->target.cpus;
	choice.all_cpus = request->target.all_cpus && !request->target.cpus &&
	                  !request->target.cgroup && !(request->breakdown & 1 << ROW_CPU);
	setup->machine = machine;
	setup->request = request;
	TRY(target_resolve(machine, &request->target, &setup->target));
	TRY(selection_resolve(machine, &choice, options.dry ? NULL : event_opens,
	                      &setup->selection));
	if (request->every)
		TRY(sample_event_parse(request->every, &setup->selection, &setup->sample_event));
	if (request->profile)
		TRY(request->instrument ? check_exact_profile(&setup->selection)
		                        : profiler_select_clock(&setup->selection));
	add_event_rows_and_cgroups(setup);
	if (setup->breakdown & 1U << ROW_CGROUP && request->breakdown)
		return FAIL(
			EINVAL,
			"several cgroups cannot also be broken down by CPU: count one at a time");
	TRY(plan_make(&setup->selection, &options, &setup->plan));
	if (request->instrument && request->breakdown && setup->plan.group_count)
		strings_add(machine->arena, &setup->selection.notes,
		            "under --instrument, the kernel's events have no counts by thread or "
		            "process");
	if (request->leaders_must_open)
		TRY(check_leaders(&setup->plan));
	if (setup->target.kind != TARGET_CPUS)
		setup->target.cpus = cpus_for_tasks(setup);
	return request->strict ? check_strict(&setup->plan, request->excludes_exact) : 0;
}

/* Moves pcount itself, so that its readings take no time from the command. */
static void move_off_pinned_cpus(struct setup *setup)
{
	const struct cpulist *pin = &setup->target.pin;
	const struct cpulist *allowed = pin->count ? machine_allowed(setup->machine) : pin;
	struct cpulist others = {0};

	for (size_t i = 0; i < allowed->count; i++)
		if (!cpulist_has(pin, allowed->ids[i]))
			cpulist_add(setup->machine->arena, &others, allowed->ids[i]);
	if (allowed->count)
		cpulist_pin(others.count ? &others : allowed, 0);
}

void setup_pin(struct setup *setup, const struct cpulist *cpus)
{
	setup->target.pin = *cpus;
	setup->target.cpus = cpus_for_tasks(setup);
	move_off_pinned_cpus(setup);
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur != limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int prepare_for_rows(struct setup *setup)
{
	const struct request *request = setup->request;
	const int error = probe_privilege(false);

	if (error)
		return FAIL(error, "cannot break the counts down: %s",
		            explain_denial(setup->machine->arena, error, NEED_USER_MODE));
	if (!(request->breakdown & ROWS_OF_TASKS) || request->no_inherit ||
	    kernel_sends_exit_records(&setup->plan))
		return 0;
	setup->lacks_exit_records = true;
	setup->counts_each_task = setup->target.kind == TARGET_COMMAND && !request->every;
	if (setup->counts_each_task)
		setup->target.cpus = cpus_for_tasks(setup);
	return 0;
}

int setup_open(struct machine *machine, const struct request *request, struct setup *setup)
{
	raise_descriptor_limit();
	if (request->control)
		TRY(control_open(machine->arena, request->control, &setup->control));
	TRY(setup_plan(machine, request, setup));
	TRY(target_attach(machine->arena, &setup->target));
	if (request->breakdown && !request->instrument)
		TRY(prepare_for_rows(setup));
	if (request->every)
		TRY(sample_event_check(&setup->sample_event, &setup->plan, !request->no_inherit));

	const size_t copies = 1U + request->markers + (request->functions.count > 0);

	setup->regions_need_core = copies > 1 && !plan_fits_copies(&setup->plan, copies);
	move_off_pinned_cpus(setup);
	return 0;
}

int setup_pass_count(const struct setup *setup)
{
	const struct request *request = setup->request;

	return request->exact ? MAX(setup->plan.turn_count, 1) + request->instrument : 1;
}

bool setup_instruments(const struct setup *setup, int turn)
{
	return setup->request->instrument && turn + 1 == setup_pass_count(setup);
}

static void add_translator(const struct request *request, struct pass *pass)
{
	translated_add(pass, (struct translated_options){
				     .translator = {.level = request->cpu_level,
	                                            .no_inherit = request->no_inherit,
	                                            .counts_paths = request->profile,
	                                            .follows_functions = request->functions.count,
	                                            .starts_off = request->delay_ns},
				     .row_kinds = request->breakdown & ROWS_OF_TASKS,
			     });
}

static void add_counting(struct setup *setup, struct pass *pass, int turn)
{
	const struct request *request = setup->request;
	const bool live = request->totals.on_interval;
	const bool instruments = setup_instruments(setup, turn);
	const bool from_exec = setup->target.kind == TARGET_COMMAND && !request->delay_ns;

	counting_add(pass, (struct counting_options){
				   .inherit = !request->no_inherit && !setup->counts_each_task,
				   .from_exec = from_exec,
				   .without_core = setup->regions_need_core,
				   .turn = turn,
				   .strict = request->strict,
				   .all_cpus = !request->target.cpus,
				   .gives_no_counts = instruments && request->exact,
				   .previous = &setup->previous,
			   });
	if (instruments)
		add_translator(request, pass);
	else if (request_follows_tasks(request))
		tasks_add(pass, (struct tasks_options){
					.row_kinds = request->breakdown,
					.descendants = !request->no_inherit,
					.exit_records = !setup->lacks_exit_records,
					.live_rows = setup->target.kind == TARGET_TASKS && live &&
		                                     !request->every,
				});
	if (request->breakdown & 1U << ROW_PROCESS && !instruments)
		arguments_add(pass);
	if (request->every)
		overflow_add(pass, &setup->sample_event, live);
	interval_timer_add(pass,
	                   (struct timer_options){
				   .period_ns = request->every ? 0 : request->totals.period_ns,
				   .may_lower_rate = request->default_rate,
				   .delay_ns = request->delay_ns,
				   .duration_ns = request->duration_ns,
				   .rotate = request->rotate,
				   .from_exec = from_exec,
				   .on_overflow = request->every,
				   .lost_reader = request->lost_reader,
				   .context = request->totals.context,
				   .announces = request->announces_switches,
			   });
}

int setup_add_collectors(struct setup *setup, struct pass *pass, int turn)
{
	const struct request *request = setup->request;
	const bool is_command = setup->target.kind == TARGET_COMMAND;
	const bool is_whole = is_command && request_counts_whole_command(request);
	const struct region_options regions = {request->breakdown & 1U << ROW_THREAD,
	                                       request->stats_level > 0};
	const struct strings traced =
		request->instrument ? (struct strings){0} : request->functions;

	add_counting(setup, pass, turn);
	if (request->control)
		control_add(pass, &setup->control);
	attached_tasks_add(pass);
	if (request->timeout_ns && !request->timeout_fails)
		timeout_add(pass, request->timeout_ns, false);
	/* The passes of --exact have the first one's resource usage. */
	if (!turn)
		rusage_add(pass, is_whole);
	if (is_command && (!request->instrument || (setup->plan.group_count && !turn)))
		command_check_add(pass, is_whole, !request->no_inherit);
	if (request->target.pin && !(request->instrument && turn))
		pin_check_add(pass, !request->no_inherit);
	if (setup->target.kind != TARGET_CPUS && !request->no_inherit &&
	    plan_is_multiplexed(&setup->plan))
		fork_bias_add(pass);
	if (request->markers)
		TRY(markers_add(pass, regions));
	if (request->functions.count && setup_instruments(setup, turn))
		TRY(translated_functions_add(pass, &request->functions, regions));
	if (request->target.pin || traced.count || setup->counts_each_task)
		TRY(tracer_add((struct trace_options){
			.pass = pass,
			.functions = traced,
			.may_warn = request->may_warn,
			.regions = regions,
			.on_fork = setup->counts_each_task ? tasks_give_counters : NULL,
			.may_stop_inheriting = may_stop_inheriting(setup)}));
	/* It comes last, so that a rule finds a region before a function of the same name. */
	if (request->profile && setup_instruments(setup, turn))
		exact_profile_add(pass);
	if (request->profile && !request->instrument)
		TRY(profiler_add(pass, request->profile_hz ?: DEFAULT_PROFILE_HZ,
		                 request_repeats(request) ? &setup->kallsyms : NULL));
	return 0;
}

void setup_close(struct setup *setup)
{
	counters_close(&setup->previous);
	/* Other runs skip this call, which would cost them a page fault. */
	if (setup->request && setup->request->profile)
		kallsyms_close(&setup->kallsyms);
	target_close(&setup->target);
}
