#include "counter/access.h"

#include <limits.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "sys/files.h"

enum { SOFTWARE_CGROUP_SWITCHES = 11 }; /* in the kernel's headers since 5.13 */

bool watchdog_is_on(void)
{
	return sys_read_long(0, LIVE_ROOT, "/proc/sys/kernel/nmi_watchdog") > 0;
}

const char *explain_denial(struct arena *arena, int error, enum need need)
{
	static const char *const needs[] = {
		[NEED_WHOLE_CPUS] = "counting whole CPUs or sockets",
		[NEED_KERNEL_MODE] = "counting in the kernel",
		[NEED_USER_MODE] = "any counting",
	};
	const long level =
		sys_read_long(LONG_MIN, LIVE_ROOT, "/proc/sys/kernel/perf_event_paranoid");

	/* The level is always enforced with EACCES; filters choose their own error. */
	if (error == EACCES && level > (long)need)
		return arena_format(arena,
		                    "kernel.perf_event_paranoid is %ld, and %s needs %d or less: "
		                    "sudo sysctl kernel.perf_event_paranoid=%d",
		                    level, needs[need], (int)need, (int)need);
	if (prctl(PR_GET_SECCOMP) > 0)
		return "a seccomp filter blocks perf_event_open: allow that call, or in Docker or "
		       "Podman run with --cap-add PERFMON";
	if (error == ENOSYS)
		return "this kernel has no perf_event_open: it needs CONFIG_PERF_EVENTS";
	if (level == LONG_MIN)
		return arena_format(
			arena, "%s needs kernel.perf_event_paranoid at %d or less, or CAP_PERFMON",
			needs[need], (int)need);
	return arena_format(arena,
	                    "the kernel refused (%s) though kernel.perf_event_paranoid is %ld: the "
	                    "event needs CAP_PERFMON, or a security module forbids it",
	                    strerror(error), level);
}

static const char *explain_rejection(struct arena *arena, uint32_t type, enum pmu_kind pmu_kind,
                                     int error)
{
	const bool breakpoint = type == PERF_TYPE_BREAKPOINT;

	if (breakpoint && error == ENOSPC)
		return "the CPU has no more breakpoint registers: watch fewer addresses in one run";
	if (breakpoint)
		return "the CPU cannot watch that: align the address to its length, and on x86 "
		       "use rw for reads";
	if (error == EBUSY)
		return "another program has taken the PMU for itself";
	if (error == ENOENT && pmu_kind == PMU_CORE)
		return "this CPU has no such event";
	if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV || error == ENXIO)
		return "this machine's PMU has no such event, or not in these modes";
	return arena_format(arena, "the kernel rejects the encoding (%s); --explain shows it",
	                    strerror(error));
}

void access_refuse(struct arena *arena, struct access *access, uint32_t type,
                   enum pmu_kind pmu_kind, int error)
{
	enum need need = access->modes & MODE_KERNEL ? NEED_KERNEL_MODE : NEED_USER_MODE;

	if (pmu_kind == PMU_SHARED)
		need = NEED_WHOLE_CPUS;
	if (is_denial(error)) {
		const bool lacking = error == ENOSYS && prctl(PR_GET_SECCOMP) <= 0;

		access->status = lacking ? STATUS_NOT_SUPPORTED : STATUS_NOT_PERMITTED;
		access->reason = explain_denial(arena, error, need);
	} else {
		access->status = STATUS_NOT_SUPPORTED;
		access->reason = explain_rejection(arena, type, pmu_kind, error);
	}
}

bool is_shortage(int error)
{
	return error == EMFILE || error == ENFILE || error == ENOMEM;
}

bool is_denial(int error)
{
	return error == EACCES || error == EPERM || error == ENOSYS;
}

void access_begin(struct plan *plan)
{
	if (!plan->knows_privilege && !plan->options.dry && probe_privilege(true)) {
		plan->denied = probe_privilege(false);
		plan->user_only = !plan->denied;
	}
	plan->knows_privilege = true;
}

/* Whether the event opens with exclude_kernel, but then always reads 0. */
static bool happens_in_kernel(const struct event *event)
{
	if (event->encodings->type == PERF_TYPE_TRACEPOINT)
		return !event->is_system_call;
	return event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       event_is_software(event, SOFTWARE_CGROUP_SWITCHES);
}

static bool ignores_modes(const struct event *event)
{
	const enum pmu_kind kind = event->encodings->pmu->kind;

	return kind == PMU_FREE || kind == PMU_SHARED || happens_in_kernel(event) ||
	       event_is_cpu_time(event);
}

/* Returns the error that the kernel would give for those modes, or 0. */
static int choose_modes(const struct plan *plan, const struct event *event, struct access *access)
{
	const unsigned asked = event->modes & PRIVILEGE_MODES;

	if (plan->denied) {
		if (!(asked & MODE_KERNEL) && !happens_in_kernel(event))
			access->modes = MODE_USER;
		return plan->denied;
	}
	if (ignores_modes(event))
		access->modes |= PRIVILEGE_MODES;
	if (!plan->user_only || !(access->modes & MODE_KERNEL))
		return 0;
	if (asked & MODE_KERNEL)
		return EACCES;
	if (ignores_modes(event))
		return event_is_cpu_time(event) ? 0 : EACCES;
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

static void lower_precision(struct encoding *encoding, unsigned modes)
{
	for (; encoding->precise_ip; encoding->precise_ip--) {
		struct perf_event_attr attr = encoding_attr(encoding, modes);

		attr.disabled = 1;
		attr.sample_period = INT_MAX;
		if (!probe_attr(&attr, 0, -1, 0))
			return;
	}
}

/* Drops the encodings that do not open. Skips software ones, whose opening patches the kernel. */
static int try_encodings(struct event *event, unsigned modes)
{
	/* perf_open() sets exclude_guest if the PMU demands it, so :GH must be probed as :G. */
	if (modes & MODE_GUEST)
		modes &= ~(unsigned)MODE_HOST;
	for (size_t i = event->encoding_count; i--;) {
		struct encoding *encoding = &event->encodings[i];
		const bool hardware = encoding->pmu->kind != PMU_SOFTWARE;
		const int error = hardware ? probe_encoding(encoding, modes) : 0;

		if (!error && event->most_precise)
			lower_precision(encoding, modes);
		if (!error)
			continue;
		if (is_shortage(error) || encodings_of_term(event, encoding->term) == 1)
			return error;
		memmove(encoding, encoding + 1, (--event->encoding_count - i) * sizeof *encoding);
	}
	return 0;
}

/* Why the kernel is not even asked for the event, or NULL. */
static const char *unsupported_cause(const struct plan *plan, const struct event *event,
                                     unsigned modes)
{
	if (event_time(event) == TIME_DURATION)
		return "a total of the run, with no intervals or breakdown";
	if (event_is_run_time(event))
		return "from wait4, which has only the total of a whole wrapped command";
	if (event->needs_pebs && !plan->options.dry)
		return "a load latency event works only when PEBS samples it, and its count means "
		       "nothing";
	if (event_is_translated(event) &&
	    (!modes || (event->modes & (MODE_GUEST | MODE_HOST)) == MODE_GUEST))
		return "--instrument counts only the command's own user mode";
	return NULL;
}

static int probe_event(struct plan *plan, struct event *event, struct access *access)
{
	struct arena *arena = plan->selection->arena;

	access->modes =
		event->modes & PRIVILEGE_MODES ? event->modes : event->modes | PRIVILEGE_MODES;
	if (!event->encoding_count) {
		access->status =
			event->absent_errno == EACCES ? STATUS_NOT_PERMITTED : STATUS_NOT_SUPPORTED;
		access->reason = event->absent;
		return 0;
	}
	if (event_is_translated(event))
		access->modes &= MODE_USER;
	if ((access->reason = unsupported_cause(plan, event, access->modes)))
		access->status = STATUS_NOT_SUPPORTED;
	if (access->reason || event_is_translated(event))
		return 0;
	access_begin(plan);

	int error = choose_modes(plan, event, access);

	if (!error && !plan->options.dry)
		error = try_encodings(event, access->modes);
	if (event_is_on_core(event) && catalog_cores(plan->selection->catalog)->count > 1)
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

static bool translator_could_count(struct catalog *catalog, const struct event *event)
{
	struct event translated;

	return !catalog_try(catalog_instrumented(catalog), event->name, &translated) &&
	       event_is_translated(&translated) &&
	       (event->modes & MODE_USER || !(event->modes & PRIVILEGE_MODES));
}

int access_probe(struct plan *plan, size_t index)
{
	struct selection *selection = plan->selection;
	struct event *event = &selection->events[index];
	struct access *access = ARENA_PUSH(selection->arena, plan->access, index);

	TRY(probe_event(plan, event, access));
	if (access->reason && selection->catalog->suggests_translator &&
	    translator_could_count(selection->catalog, event))
		access->reason =
			arena_format(selection->arena, "%s" TRY_INSTRUMENT, access->reason);
	return 0;
}
