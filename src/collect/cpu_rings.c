#include "collect/cpu_rings.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "counter/attr.h"
#include "sys/perf.h"

enum {
	UNCHARGED_BYTES = 512 << 10, /* for each CPU: the default of perf_event_mlock_kb */
	MOST_CHARGED_BYTES = 128 << 20,
};

size_t cpu_rings_allowance(size_t cpus)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	if (geteuid())
		getrlimit(RLIMIT_MEMLOCK, &limit);
	return UNCHARGED_BYTES + (size_t)MIN(limit.rlim_cur, MOST_CHARGED_BYTES) / cpus;
}

int cpu_rings_open(struct cpu_rings *all, struct arena *arena, const struct cpulist *cpus,
                   size_t bytes, struct ring_use use)
{
	struct perf_event_attr attr = dummy_attr();

	rings_prepare(&attr);
	attr.disabled = attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(bytes / 4);
	TRY(rings_open(&all->rings, arena, cpus->count));
	all->rings.pages = MAX(bytes / (size_t)getpagesize(), 1);
	all->cpus = *cpus;
	all->owners = ARENA_NEW(arena, int, cpus->count);
	for (size_t i = 0; i < cpus->count; i++) {
		use.fd = perf_open(&attr, 0, cpus->ids[i], -1, 0);
		if (use.fd < 0)
			return FAIL(-use.fd, "cannot open a ring buffer: %s", strerror(-use.fd));
		all->owners[all->owner_count++] = use.fd;
		TRY(rings_add(&all->rings, &use));
	}
	return 0;
}

int cpu_rings_attach(const struct cpu_rings *all, int fd, int cpu)
{
	const int error = -perf_redirect(fd, all->owners[cpulist_find(&all->cpus, cpu)]);

	return error ? FAIL(error, "cannot share a ring buffer: %s", strerror(error)) : 0;
}

void cpu_rings_close(struct cpu_rings *all)
{
	rings_close(&all->rings);
	while (all->owner_count)
		perf_close(all->owners[--all->owner_count]);
}
