#include "counter/refusal.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/prctl.h>

#include "sys/files.h"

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
