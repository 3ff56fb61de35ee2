#include "collect/tasks/cpu_rings.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "counter/attr.h"
#include "sys/perf.h"

int cpu_rings_open(struct cpu_rings *all, struct arena *arena, const struct cpulist *cpus,
                   size_t bytes, struct ring_use use)
{
	const size_t pages = MAX(bytes / (size_t)getpagesize(), 1);
	struct perf_event_attr attr = dummy_attr();

	rings_prepare(&attr);
	attr.disabled = attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(bytes / 8);
	TRY(rings_open(&all->rings, arena, cpus->count));
	all->rings.pages = pages;
	all->cpus = *cpus;
	all->owners = ARENA_NEW(arena, int, cpus->count);
	for (size_t i = 0; i < cpus->count; i++) {
		use.fd = perf_open(&attr, 0, cpus->ids[i], -1, 0);
		if (use.fd < 0)
			return FAIL(-use.fd, "cannot open a ring buffer: %s", strerror(-use.fd));
		all->owners[all->owner_count++] = use.fd;
		TRY(rings_add(&all->rings, &use));
		if (all->rings.pages < pages)
			return FAIL(ENOMEM, "cannot lock memory for ring buffers: raise ulimit -l");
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
	all->rings = (struct rings){.fd = -1};
}
