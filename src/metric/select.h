/* The steps of selection_resolve() that this folder's files and other rules share. */
#pragma once

#include "metric/groupfile.h"
#include "metric/selection.h"

enum { MAX_EVENTS = 4096, MAX_METRICS = 1024, MAX_GROUPS = 256 };

bool bundle_has(const struct bundle *bundle, size_t event);

/* The index of the event of that name, or NO_INDEX. */
size_t selection_find(const struct selection *selection, const char *name);
/* Whether two events give the same counts, whatever their names. */
bool events_count_alike(const struct event *a, const struct event *b);
/* Appends the event unless it is there already. */
int selection_insert(struct selection *selection, const struct event *event, size_t *index);

/* Appends the event even if it is there already, and adds it to the braces unless they are NULL. */
int selection_append(struct selection *selection, const struct event *event, struct bundle *braces);
/* Adds the events of a list in perf's syntax. `number` is as in struct listed_event. */
int select_list(struct selection *selection, const char *text, size_t number);

/* Adds the first variant that can be counted. Fails with ENODEV and the cause if none can. */
int select_group(struct selection *selection, const struct group *group, const char *asked_as);

/* Skips a metric that another group has added, and renames one whose name is taken. */
int select_group_metric(struct selection *selection, const char *group, struct metric metric);
/* Adds the metrics of --metric, each NAME=FORMULA, and the events that they name. */
int select_metrics(struct selection *selection, const struct strings *texts);
/* Adds the metrics of -M, and the events that they read. */
int select_vendor_metrics(struct selection *selection, const struct strings *words);
/* Adds IPC and the other standard ratios whose events are selected. It never fails. */
int select_obvious_metrics(struct selection *selection);
/* LIKWID's variables, such as inverseClock. */
bool machine_variable(struct machine *machine, const char *word, double *value);
