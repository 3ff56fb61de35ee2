/* Choosing events without the command. */
#pragma once

#include "base/error.h"
#include "counter/plan.h"
#include "sys/files.h"

struct planning {
	struct arena arena;
	struct machine machine;
	struct selection selection;
	struct plan plan;
};

/* Starts from a zeroed struct. */
static inline int planning_make(struct planning *planning, const struct choice *choice,
                                bool fall_back)
{
	planning->machine = (struct machine){.arena = &planning->arena, .root = LIVE_ROOT};
	TRY(selection_resolve(&planning->machine, choice, event_opens, &planning->selection));
	return plan_make(&planning->selection, &(struct plan_options){.fall_back = fall_back},
	                 &planning->plan);
}
