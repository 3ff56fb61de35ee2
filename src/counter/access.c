#include "counter/access.h"

#include <string.h>

#include "base/error.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "counter/refusal.h"

enum { SOFTWARE_CGROUP_SWITCHES = 11 }; /* in the kernel's headers since 5.13 */

void prober_open(struct prober *prober, struct plan *plan)
{
	*prober = (struct prober){.plan = plan};
	if (!plan->options.dry && probe_privilege(true)) {
		prober->denied = probe_privilege(false);
		plan->user_only = !prober->denied;
	}
}

/* Without kernel mode these open, and read 0 whatever happens. */
static bool happens_in_kernel(const struct event *event)
{
	const struct encoding *encoding = event->encodings;

	if (encoding->type == PERF_TYPE_TRACEPOINT)
		return !starts_with(event->name, "syscalls:");
	return encoding_is_software(encoding, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       encoding_is_software(encoding, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       encoding_is_software(encoding, SOFTWARE_CGROUP_SWITCHES);
}

static bool ignores_modes(const struct event *event)
{
	const enum pmu_kind kind = event->encodings->pmu->kind;

	return kind == PMU_FREE || kind == PMU_SHARED || happens_in_kernel(event) ||
	       encoding_is_clock(event->encodings);
}

/* Returns the error that the kernel would give for those modes, or 0. */
static int choose_modes(const struct prober *prober, const struct event *event,
                        struct access *access)
{
	const unsigned asked = event->modes & PRIVILEGE_MODES;

	if (prober->denied) {
		if (!(asked & MODE_KERNEL) && !happens_in_kernel(event))
			access->modes = MODE_USER;
		return prober->denied;
	}
	if (ignores_modes(event))
		access->modes |= PRIVILEGE_MODES;
	if (!prober->plan->user_only || !(access->modes & MODE_KERNEL))
		return 0;
	if (asked & MODE_KERNEL)
		return EACCES;
	if (ignores_modes(event))
		return encoding_is_clock(event->encodings) ? 0 : EACCES;
	access->modes &= ~(unsigned)(MODE_KERNEL | MODE_HYPERVISOR);
	access->narrowed = true;
	return 0;
}

static size_t encodings_of_term(const struct event *event, size_t term)
{
	size_t count = 0;

	for (size_t i = 0; i < event->encoding_count; i++)
		count += event->encodings[i].term == term;
	return count;
}

/* Software events are not tried: opening and closing them patches the kernel's code. */
static int try_encodings(struct event *event, unsigned modes)
{
	/* perf_open() leaves guests out where it must, so :GH has to be tried as :G. */
	if (modes & MODE_GUEST)
		modes &= ~(unsigned)MODE_HOST;
	for (size_t i = event->encoding_count; i--;) {
		struct encoding *encoding = &event->encodings[i];
		const bool hardware = encoding->pmu->kind != PMU_SOFTWARE;
		const int error = hardware ? probe_encoding(encoding, modes) : 0;

		if (!error)
			continue;
		if (is_shortage(error) || encodings_of_term(event, encoding->term) == 1)
			return error;
		memmove(encoding, encoding + 1, (--event->encoding_count - i) * sizeof *encoding);
	}
	return 0;
}

int prober_next(struct prober *prober, size_t index)
{
	struct plan *plan = prober->plan;
	struct arena *arena = plan->selection->arena;
	struct event *event = &plan->selection->events[index];
	struct access *access = ARENA_PUSH(arena, plan->access, index);

	access->modes =
		event->modes & PRIVILEGE_MODES ? event->modes : event->modes | PRIVILEGE_MODES;
	if (!event->encoding_count) {
		access->status =
			event->absent_errno == EACCES ? STATUS_NOT_PERMITTED : STATUS_NOT_SUPPORTED;
		access->reason = event->absent;
		return 0;
	}

	if (event_is_run_time(event)) {
		access->status = STATUS_NOT_SUPPORTED;
		access->reason =
			encoding_time(event->encodings) == TIME_DURATION
				? "a total of the run, with no intervals or breakdown"
				: "from wait4, which has only the total of a whole wrapped command";
		return 0;
	}

	int error = choose_modes(prober, event, access);

	if (!error && !plan->options.dry)
		error = try_encodings(event, access->modes);
	if (event_uses_core(event) && catalog_cores(plan->selection->catalog)->count > 1)
		access->cpus = catalog_cpus_for(plan->selection->catalog, event);
	if (is_shortage(error))
		return FAIL(error, "cannot open a counter for %s: %s", event->name,
		            strerror(error));
	if (error)
		access_refuse(arena, access, event->encodings->type, event->encodings->pmu->kind,
		              error);
	else if (plan->options.for_own_thread &&
	         (access->reason = probe_false_zero(plan->selection->catalog, event)))
		access->status = STATUS_NOT_SUPPORTED;
	return 0;
}
