/* From the user's choice of events, groups and metrics to their definitions on this machine. */
#pragma once

#include "base/text.h"
#include "event/catalog.h"
#include "metric/formula.h"

/* The words of the command line, unparsed. */
struct choice {
	struct strings events;      /* -e: each a list in perf's syntax */
	struct strings groups;      /* -g: each a list of numbers, names and paths */
	struct strings metrics;     /* --metric: each NAME=FORMULA */
	struct strings event_files; /* --event-file */
	unsigned detail;            /* how many -d */
	const char *user, *os;      /* --user, --os; NULL if not given */
	bool all_cpus;              /* every CPU is counted, and SMT siblings are not shown apart */
};

/* Events that belong together: a {a,b} of -e, or a group of -g. */
struct bundle {
	const char *name;     /* the group's; NULL for braces, which must count together */
	const char *asked_as; /* what followed -g: "0" */
	size_t *events;
	size_t event_count;
};

struct metric {
	const char *name, *unit; /* the name has no spaces */
	const struct formula *formula;
	bool implied; /* an obvious one, which no group or --metric asked for */
};

struct selection {
	struct arena *arena;
	struct catalog *catalog;
	struct event *events; /* in the order asked for, each name once, but for braces */
	size_t event_count;
	struct bundle *bundles;
	size_t bundle_count;
	struct metric *metrics; /* the groups', the user's, then the obvious ones such as IPC */
	size_t metric_count;
	struct strings notes;
	const char *repeated; /* an event that -e named more than once, or NULL */
	unsigned modes; /* from a --user or --os for all events: those added later get them too */
	bool all_cpus;  /* as in the choice */
};

/*
 * Says whether a core event really opens here, so that a group's variants can be tried in turn.
 * If not, it may leave the cause in error_message().
 */
typedef bool event_probe(const struct event *event);

/*
 * With no events, groups or metrics in the choice, selects the defaults. A name that is known but
 * missing here becomes an event with `absent` set; an unknown one, or a group that this machine
 * cannot measure, is an error. With a NULL trial, whatever has an encoding counts as opening.
 */
int selection_resolve(struct machine *machine, const struct choice *choice, event_probe *probe,
                      struct selection *selection);
/* Appends the software defaults that are not there yet, with their obvious metrics. */
void selection_add_software_defaults(struct selection *selection);
/* The index of the event of that name, in any case, appended if it is new. */
int selection_add(struct selection *selection, const char *name, size_t *index);
