/* A request resolved for this machine, which all its runs share. */
#pragma once

#include "collect/control.h"
#include "collect/tasks/overflow.h"
#include "run/loop.h"
#include "run/request.h"
#include "symbol/kallsyms.h"

struct setup {
	struct machine *machine;
	const struct request *request;
	struct selection selection;
	struct plan plan;
	unsigned breakdown; /* the request's, and the rows that its events need */
	struct target target;
	struct control control;
	struct sample_event sample_event; /* under --every */
	bool regions_need_core;           /* regions get the core PMU, so the total does not */
	bool lacks_exit_records;  /* the kernel cannot report an inheriting task's own counts */
	bool counts_each_task;    /* the tracer gives each new task counters of its own */
	struct counters previous; /* of the pass before; see collect/counting.c */
	struct kallsyms kallsyms; /* for the profiles of a series */
};

/* Resolves the target and the events, and plans the counters. `setup` starts zeroed. */
int setup_plan(struct machine *machine, const struct request *request, struct setup *setup);
/* Does the same, attaches to the target, checks that all can work, and makes pcount ready. */
int setup_open(struct machine *machine, const struct request *request, struct setup *setup);
/* Changes the CPUs of -C for the next runs. */
void setup_pin(struct setup *setup, const struct cpulist *cpus);
/* How many times a run executes the command, which is more than once only under --exact. */
int setup_pass_count(const struct setup *setup);
/* Whether the translator runs that pass. Under --exact it runs the last, after the plain ones. */
bool setup_instruments(const struct setup *setup, int turn);
/* Adds the collectors that the request needs. Under --exact, `turn` numbers the pass. */
int setup_add_collectors(struct setup *setup, struct pass *pass, int turn);
/* Safe after any failure. */
void setup_close(struct setup *setup);
