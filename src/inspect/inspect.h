/*
 * This folder has the options that answer questions on stdout and run no command: --list
 * (events.c), --list-groups (groups.c), --import (import.c), --explain (explain.c),
 * --topology (topology.c) and --doctor (doctor.c, and check_counts.c with the workloads in
 * known_counts.c).
 */
#pragma once

#include "counter/plan.h"
#include "metric/groupfile.h"
#include "run/request.h"

/* `pattern` may be NULL. On a machine that is only described, no event is opened. */
int inspect_events(struct machine *machine, const struct choice *choice, const char *pattern,
                   bool json);
int inspect_groups(struct machine *machine, const struct choice *choice, const char *pattern,
                   bool json);
int inspect_request(struct machine *machine, const struct request *request);
int inspect_import(struct machine *machine, const struct strings *paths);
int inspect_topology(struct machine *machine, bool json);
int inspect_doctor(struct machine *machine);

/* Finds out whether each selected event can be counted. */
int probe_selection(struct selection *selection, const struct access **access);

/* Prints them on stderr, after what stdout has so far. */
void print_notes(struct arena *arena, const struct strings *notes);

/* Whether a group can be counted on this machine. */
struct group_support {
	struct group group;
	struct selection selection; /* what it counts here */
	const char *works;          /* "yes", "partly" or "no" */
	const char *reason;         /* why it is not "yes" */
};

/* Fails if there is no such group or its file has an error. The reason is set then too. */
int probe_group(struct catalog *catalog, const char *word, struct group_support *support);

/* A small workload with a known count, which --doctor measures. */
struct known_count {
	const char *work; /* a description, for the report */
	void (*run)(uint64_t rounds);
	uint64_t rounds;
	const char *group; /* the group that has the metric, or NULL for an event */
	const char *name;  /* the event or metric to check */
	double expected;
	double scale; /* the tolerance is a fraction of this */
};

struct known_counts {
	struct known_count *items;
	size_t count;
};

/* Lists the checks whose workloads this CPU can run. */
struct known_counts known_counts(struct arena *arena, uint64_t rounds);
/* Prints those checks for each type of core, and for the translator. Fails if a count is wrong. */
int check_known_counts(struct catalog *catalog);
/* The translator's part. The doctor runs it in a child, whose environment has this variable. */
#define DOCTORS_CHILD "PCOUNT_CHECK_TRANSLATOR"
int check_under_translator(struct machine *machine);
