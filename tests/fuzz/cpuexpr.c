/* A CPU expression, on a machine of which nothing is known but its online CPUs. */
#include "machine/topology.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct arena arena = {0};
	struct machine machine = {.arena = &arena, .root = "/dev/null"};
	struct cpulist usable, cpus;

	cpulist_parse(&arena, "0-3,8,1500", &machine.online);
	cpulist_parse(&arena, "1-3,1500", &usable);
	if (!cpuexpr_resolve(&machine, arena_strndup(&arena, (const char *)bytes, size), &usable,
	                     &cpus) &&
	    (!cpus.count || cpulist_within(&arena, &cpus, &usable).count != cpus.count))
		abort();
	arena_free(&arena);
	return 0;
}
