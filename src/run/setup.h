/* A request worked out for this machine: what all its runs share. */
#pragma once

#include "run/child.h"
#include "run/every.h"
#include "run/target.h"

struct setup {
	struct machine *machine;
	const struct request *request;
	struct selection selection;
	struct plan plan;
	struct target target;
	struct trigger trigger; /* under --every */
	struct heritage heritage;
	bool regions_need_core; /* so the whole run must do without its counters */
	bool adopts_tasks;      /* the tracer stands in for inheritance; see count/family.h */
	struct counters spent;  /* of the run before; see pass_close() */
};

/* Resolves the target and the events, and plans the counters. `setup` starts zeroed. */
int setup_plan(struct machine *machine, const struct request *request, struct setup *setup);
/* The same, and then attaches to the target, checks that all can work, and makes pcount ready. */
int setup_open(struct machine *machine, const struct request *request, struct setup *setup);
/* Safe after a failure of either. */
void setup_close(struct setup *setup);
