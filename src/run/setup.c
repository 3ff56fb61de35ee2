#include "run/setup.h"

#include "base/error.h"
#include "count/refusal.h"
#include "count/trial.h"
#include "run/audit.h"

static enum sharing sharing_of(const struct request *request)
{
	if (request->exact)
		return SHARE_BY_PASSES;
	return request->rotate ? SHARE_BY_ROTATION : SHARE_BY_KERNEL;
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

	setup->machine = machine;
	setup->request = request;
	setup->heritage.signals.fd = -1;
	TRY(target_resolve(machine, request, &setup->target));
	TRY(selection_resolve(machine, &request->choice, options.dry ? NULL : event_opens,
	                      &setup->selection));
	if (request->every)
		TRY(trigger_parse(request->every, &setup->selection, &setup->trigger));
	TRY(plan_make(&setup->selection, &options, &setup->plan));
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
		setup->heritage.affinity = allowed;
}

static void raise_descriptor_limit(struct rlimit *before)
{
	getrlimit(RLIMIT_NOFILE, before);
	if (before->rlim_cur != before->rlim_max)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){before->rlim_max, before->rlim_max});
}

static int check_perf_access(const struct request *request, struct arena *arena)
{
	const int error = request->breakdown & ROWS_OF_TASKS ? trial_privilege(false) : 0;

	return error ? FAIL(error, "cannot tell threads apart: %s",
	                    explain_denial(arena, error, NEED_USER_MODE))
	             : 0;
}

int setup_open(struct machine *machine, const struct request *request, struct setup *setup)
{
	raise_descriptor_limit(&setup->heritage.descriptors);
	TRY(setup_plan(machine, request, setup));
	TRY(target_attach(machine->arena, request, &setup->target));
	TRY(check_perf_access(request, machine->arena));
	if (request->every)
		TRY(trigger_check(&setup->trigger, &setup->plan, !request->no_inherit));
	setup->regions_need_core =
		(request->markers || request->functions.count) && !plan_fits_twice(&setup->plan);
	leave_pinned_cpus(setup);
	return 0;
}

void setup_close(struct setup *setup)
{
	counters_close(&setup->spent);
	target_close(&setup->target);
}
