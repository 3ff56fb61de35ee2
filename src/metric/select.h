/* The steps of selection_resolve() that this folder's files share. */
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

/* perf stat's default events on this machine, as a list for -e. */
const char *perf_default_events(struct selection *selection, bool on_cpus);
/* Adds what perf stat's default top-down lines need, on the CPUs where it prints them. */
int perf_select_default_topdown(struct selection *selection, event_probe *probe);
/* An event for each row that perf stat prints for this one, such as one for each type of core. */
int perf_split_event(struct selection *selection, const char *text, struct event **events,
                     size_t *count);
/* perf stat leaves the braces' modifiers out of the name of the event just selected. */
void perf_name_as_typed(struct selection *selection, const struct event_item *item, size_t index);
/* Gives the events from `first` on, which are those of that -e, its --filter and the first -G. */
int perf_qualify_list(struct selection *selection, size_t list, size_t first);
/* The last step. It gives every event its cgroup, and metrics an event to stand beside. */
int perf_finish_selection(struct selection *selection);

/* Adds the first variant that can be counted. Fails with ENODEV and the cause if none can. */
int select_group(struct selection *selection, const struct group *group, const char *asked_as,
                 event_probe *probe);

/* Skips a metric that another group has added, and renames one whose name is taken. */
int select_group_metric(struct selection *selection, const char *group, struct metric metric);
/* Adds the metrics of --metric, each NAME=FORMULA, and the events that they name. */
int select_metrics(struct selection *selection, const struct strings *texts);
/* Adds the metrics of -M, and the events that they read. */
int select_vendor_metrics(struct selection *selection, const struct choice *choice);
/* Adds IPC and the other standard ratios whose events are selected. */
void select_obvious_metrics(struct selection *selection);
/* LIKWID's variables, such as inverseClock. */
bool machine_variable(struct machine *machine, const char *word, size_t length, double *value);
