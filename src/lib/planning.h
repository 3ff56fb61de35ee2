/* Resolves events and plans their counters inside the library, where there is no command line. */
#pragma once

#include "base/error.h"
#include "counter/plan.h"
#include "lib/uncounted.h"
#include "sys/files.h"

struct planning {
	struct arena arena;
	struct machine machine;
	struct selection selection;
	struct plan plan;
};

/* `planning` must be zeroed. */
static inline int planning_make(struct planning *planning, struct choice choice, bool fall_back)
{
	planning->machine = (struct machine){.arena = &planning->arena, .root = LIVE_ROOT};
	choice.instrument = thread_is_translated();
	TRY(selection_resolve(&planning->machine, &choice, event_opens, &planning->selection));
	return plan_make(&planning->selection,
	                 &(struct plan_options){.fall_back = fall_back, .for_own_thread = true},
	                 &planning->plan);
}
