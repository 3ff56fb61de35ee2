#include <limits.h>
#include <pcount.h>

#include "lib/guard.h"
#include "lib/planning.h"

static int count_counters(void *context)
{
	struct planning *planning = context;
	struct choice choice = {0};
	const struct pmu *const *pmus;
	unsigned least = INT_MAX;

	strings_add(&planning->arena, &choice.events, "instructions");
	TRY(planning_make(planning, &choice, false));

	struct catalog *catalog = planning->selection.catalog;
	const size_t count = catalog_core_pmus(catalog, &pmus);

	for (size_t i = 0; i < count; i++)
		least = MIN(least, catalog_counters(catalog, pmus[i]));
	return count && planning->plan.access->status != STATUS_NOT_SUPPORTED ? (int)least : 0;
}

int pcount_hardware_counters(void)
{
	struct planning planning = {0};
	const int count = guarded(count_counters, &planning);

	arena_free(&planning.arena);
	return MAX(count, 0);
}
