#include "collect/validate.h"

#include "base/error.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "counter/refusal.h"

void audit_incomplete(struct result *result, const char *cause)
{
	RESULT_NOTE(result, "%s", cause);
	for (size_t i = 0; i < result->column_count; i++)
		if (!result->columns[i].total_only && !result->columns[i].socket_wide)
			count_degrade(&result->total.counts[i], STATUS_INCOMPLETE);
}

/*
 * The most CPU time that no counter may have seen: the start of exec, a part of each sleep, and the
 * end of each exit, which the kernel books as a voluntary switch. An exit unmaps up to the peak
 * memory, and frees pages and files, which costs less than the system time of making them.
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
 * Counters leave a process that executes a setuid or unreadable program, and say nothing; only the
 * CPU time from wait4 gives it away.
 */
void audit_detached(struct result *result, const struct usage *usage, uint64_t counted_ns,
                    bool only_the_command)
{
	const double cpu = usage->user_s + usage->system_s, counted = (double)counted_ns / 1e9;
	const bool most_is_missing = counted < 0.1 * cpu && counted < 100e-6;
	const bool some_is_missing = cpu - counted > unseen_seconds(usage);

	if (!most_is_missing && (only_the_command || !some_is_missing))
		return;
	audit_incomplete(result,
	                 arena_format(result->arena,
	                              "the counters saw %.1f ms of the command's %.1f ms of CPU "
	                              "time: the kernel takes them off a program that is setuid, "
	                              "setgid, has capabilities or is unreadable. Run pcount as "
	                              "the user that the program becomes, or make it readable",
	                              counted * 1e3, cpu * 1e3));
}

/* Some hypervisors offer a PMU whose counters open, run, and never move. */
void audit_dead_pmu(struct result *result, const struct plan *plan)
{
	const struct selection *selection = plan->selection;

	for (size_t i = 0; i < result->column_count; i++) {
		struct count *count = &result->total.counts[i];

		if (!status_has_value(count->status) || count->value != 0 || !count->running_ns)
			continue;

		const char *fault = probe_false_zero(selection->catalog, &selection->events[i]);

		if (fault) {
			count_degrade(count, STATUS_NOT_SUPPORTED);
			RESULT_NOTE(result, "%s", fault);
		}
	}
}

void audit_core_types(struct result *result, const struct scaler *scaler)
{
	struct strings names = {0};

	for (size_t i = 0; i < result->column_count; i++) {
		struct count *count = &result->total.counts[i];

		if (scaler_missed_core_type(scaler, i)) {
			count_degrade(count, STATUS_INCOMPLETE);
			strings_add(result->arena, &names, result->columns[i].name);
		}
	}
	if (names.count)
		RESULT_NOTE(result,
		            "%s: some of the work ran on a type of core that cannot count this; "
		            "keep to the other cores with -C or -c",
		            strings_summary(result->arena, &names));
}

static bool take_off(const struct result *result, struct figures *figures,
                     const struct scaled_count *excess)
{
	bool any = false;

	for (size_t i = 0; i < result->column_count; i++) {
		if (excess[i].value > 0 && status_has_value(figures->counts[i].status)) {
			figures->counts[i].value -= MIN(excess[i].value, figures->counts[i].value);
			any = true;
		}
	}
	return any;
}

void audit_excess(struct result *result, const struct scaled_count *excess)
{
	if (!take_off(result, &result->total, excess))
		return;
	for (size_t i = 0; i < result->row_count; i++)
		take_off(result, &result->rows[i].figures, excess + (1 + i) * result->column_count);
	RESULT_NOTE(result, "this kernel counted an exiting thread twice for a moment (Linux 5.13 "
	                    "does not): the totals are put right, but an interval is too high");
}

/* A CPU's counters keep wall time, until it goes offline. They do not come back with it. */
void audit_offline_cpus(struct result *result, const struct counters *counters,
                        const uint64_t *snapshot, uint64_t elapsed_ns)
{
	const uint64_t least_ns = elapsed_ns - MIN(elapsed_ns, elapsed_ns / 500 + NS_PER_MS);

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (open->pid >= 0 || !open->group || open->group->pmu->kind == PMU_SHARED ||
		    plan_rotates(counters->plan, open->group) ||
		    snapshot[open->offset + WORD_ENABLED] >= least_ns)
			continue;
		audit_incomplete(
			result,
			arena_format(result->arena,
		                     "CPU %d went offline, and was not counted from then on",
		                     open->cpu));
	}
}

void audit_new_cpus(struct result *result, const char *root, const struct cpulist *online)
{
	struct machine now = {.arena = result->arena, .root = root};
	const struct cpulist *cpus = machine_online(&now);

	for (size_t i = 0; i < cpus->count; i++)
		if (cpulist_find(online, cpus->ids[i]) == NO_INDEX)
			audit_incomplete(result,
			                 arena_format(result->arena,
			                              "CPU %d came online, and was not counted",
			                              cpus->ids[i]));
}

int audit_strict_plan(const struct plan *plan)
{
	for (size_t i = 0; i < plan->asked_count; i++) {
		const char *name = plan->selection->events[i].name;

		if (plan->access[i].status != STATUS_EXACT &&
		    !event_is_run_time(&plan->selection->events[i]))
			return FAIL(EINVAL, "--strict: %s is %s: %s", name,
			            status_name(plan->access[i].status), plan->access[i].reason);
		if (plan->access[i].narrowed)
			return FAIL(
				EINVAL,
				"--strict: %s can be counted in user mode only (ask for that with "
				":u): %s",
				name,
				explain_denial(plan->selection->arena, EACCES, NEED_KERNEL_MODE));
	}
	if (plan_is_multiplexed(plan))
		return FAIL(EINVAL,
		            "--strict: the events do not fit the counters at once and would be "
		            "estimated: add --exact, or -rotate to accept estimates");
	return 0;
}

int audit_strict_result(const struct result *result, bool estimates_asked_for)
{
	for (size_t i = 0; i < result->column_count; i++) {
		enum status status = result->total.counts[i].status;

		if (result->region_count && !result->columns[i].total_only) {
			status = STATUS_EXACT;
			for (size_t j = 0; j < result->region_count; j++)
				status = MAX(status, result->regions[j].figures.counts[i].status);
		}
		if (!result->columns[i].unasked &&
		    status > (estimates_asked_for ? STATUS_ESTIMATED : STATUS_EXACT))
			return FAIL(EINVAL, "--strict: %s is %s", result->columns[i].name,
			            status_name(status));
	}
	return 0;
}
