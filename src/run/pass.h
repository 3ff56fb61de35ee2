/* One execution of the command, or one spell of watching, from opening the counters to its end. */
#pragma once

#include "collect/breakdown.h"
#include "collect/interval_timer.h"
#include "run/setup.h"

struct pass {
	struct setup *setup;
	struct result *result;
	struct child child;
	struct watchers watchers;
	struct sites sites;
	struct counters counters;
	struct task_counters all_counters;
	struct scaler_rows rows;
	struct sampler sampler;
	int witness;          /* keeps the whole CPU time where no one counter does; or -1 */
	bool threads_missed;  /* the attached process kept starting new ones */
	double births_before; /* on the whole machine, where they matter */
	/* For per-task rows and --every: */
	struct rings rings;
	struct tasks tasks;
	struct every every;
};

/* Allocates from the result's arena. */
void pass_init(struct pass *pass, struct setup *setup, struct result *result);
/* Forks the command, if there is one, and opens the counters. */
int pass_prepare(struct pass *pass, const struct strings *command, int turn);
/* Starts the command and serves it to its end. With a NULL tally, nothing is counted. */
int pass_run(struct pass *pass, struct tally *tally);
/* Once the totals stand: checks them, and adds what only this pass knows. */
int pass_finish(struct pass *pass);
void pass_close(struct pass *pass);
