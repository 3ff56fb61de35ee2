/* A request worked out for this machine: what all its runs share. */
#pragma once

#include "collect/overflow.h"
#include "collect/target.h"
#include "run/child.h"

struct setup {
	struct machine *machine;
	const struct request *request;
	struct selection selection;
	struct plan plan;
	struct target target;
	struct trigger trigger; /* under --every */
	struct saved_state saved_state;
	bool regions_need_core;  /* so the whole run must do without its counters */
	bool lacks_exit_records; /* the kernel cannot report an inheriting task's own counts */
	bool adopts_tasks; /* the tracer stands in for inheritance; see counter/task_counters.h */
	struct counters spent; /* of the run before; see pass_close() */
};

/* Resolves the target and the events, and plans the counters. `setup` starts zeroed. */
int setup_plan(struct machine *machine, const struct request *request, struct setup *setup);
/* The same, and then attaches to the target, checks that all can work, and makes pcount ready. */
int setup_open(struct machine *machine, const struct request *request, struct setup *setup);
/* Safe after a failure of either. */
void setup_close(struct setup *setup);
