/*
 * This folder turns the user's choice of events, groups and metrics into a selection: their
 * definitions on this machine. selection.c drives that and handles -e. groupfind.c finds a group's
 * file, groupfile.c parses it, and group.c picks the variant that this machine can count. metrics.c
 * adds the metrics, whose arithmetic is in formula.c. vendor_metrics.c adds those of -M.
 */
#pragma once

#include "base/text.h"
#include "event/catalog.h"
#include "metric/formula.h"

/* The arguments of the command line, unparsed. */
struct choice {
	struct strings events;               /* -e: each a list in perf's syntax */
	struct strings groups;               /* -g: each a list of numbers, names and paths */
	struct strings metrics;              /* --metric: each NAME=FORMULA */
	struct strings vendor_metrics;       /* -M: each a metric or a group of them */
	struct strings event_files;          /* --event-file */
	unsigned detail;                     /* how many -d */
	const char *user, *os;               /* --user, --os; NULL if not given */
	const struct selection_rules *rules; /* NULL for pcount's own */
	bool instrument;                     /* the translator counts in place of the cores' PMUs */
	bool may_suggest_instrument;         /* the option could be added to this command line */
	bool on_cpus;                        /* whole CPUs are counted, not tasks */
	bool all_cpus; /* every CPU is counted, and SMT siblings are not shown apart */
};

/* Events that belong together: a {a,b} of -e, or a group of -g. */
struct bundle {
	const char *name;     /* the group's; NULL for braces, which must count together */
	const char *asked_as; /* what followed -g: "0" */
	size_t *events;
	size_t event_count;
};

/* Where a metric stands in a top-down tree. All is NULL for a metric that is in none. */
struct tree_node {
	const char *tree;   /* "", or on a hybrid CPU the core PMU whose tree it is */
	const char *parent; /* a metric's name; NULL at the top level */
	/* It is above 0 where the metric is high enough to matter. If it is NULL, any value is. */
	const struct formula *threshold;
};

/* What it is worth to have all of a metric's operands in one counter group. */
enum grouping {
	GROUP_IF_FREE,        /* no extra counter */
	GROUP_OPERANDS,       /* a second counter for an event that another group has */
	GROUP_UNLESS_WATCHDOG /* the same, unless the NMI watchdog is on */
};

struct metric {
	const char *name, *unit; /* the name has no spaces */
	const struct formula *formula;
	bool implied; /* added automatically, not by a group or --metric */
	struct tree_node node;
	enum grouping grouping;
};

/* A ratio of generic events that every format shows unasked, when its events are counted. */
struct obvious_ratio {
	const char *name, *unit;
	const char *factor;                  /* how its formula begins: "100*" */
	const char *numerator, *denominator; /* with no denominator, the elapsed time */
};

/* The list ends with a NULL name. */
extern const struct obvious_ratio obvious_ratios[];

/*
 * Tests whether a core event really opens, so that a group's variants can be tried in turn. With
 * `must_move`, an event that a hypervisor keeps at 0 fails too. The cause may be left in
 * error_message().
 */
typedef bool event_probe(struct catalog *catalog, const struct event *event, bool must_move);

struct selection {
	struct arena *arena;
	struct catalog *catalog;
	event_probe *probe; /* if it is NULL, every event that has an encoding is assumed to open */
	/* In the order asked for. By pcount's own rules, a name repeats only in other braces. */
	struct event *events;
	size_t event_count;
	struct bundle *bundles;
	size_t bundle_count;
	struct metric *metrics; /* the groups', the user's, then the obvious ones such as IPC */
	size_t metric_count;
	struct strings notes;
	struct strings breakdown; /* the kinds of row that the groups want on whole CPUs */
	const char *repeated;     /* an event that -e named more than once, or NULL */
	unsigned modes; /* from a --user or --os with one value; events added later get them too */
	bool on_cpus, all_cpus; /* as in the choice */
	const struct selection_rules *rules;
	bool narrows_all; /* without privilege, mark every event as narrowed to user mode */
};

/* An event that a list names, or that matches a glob there. */
struct listed_event {
	const char *text;
	const char *typed;     /* within braces, the text without their modifiers; else NULL */
	size_t list;           /* which -e has it, from 0; NO_INDEX for the defaults and -d */
	struct bundle *braces; /* or NULL */
};

/* The steps in which one dialect of the command line selects other events than another. */
struct selection_rules {
	int (*add_event)(struct selection *selection, const struct listed_event *listed);
	/* For a choice with no events, groups or metrics. */
	int (*add_defaults)(struct selection *selection);
	int (*finish)(struct selection *selection);
	bool omits_ancestors; /* -M adds a top-down metric without those above it */
};

/* Opens the catalog in which the choice's names are to be resolved. */
int choice_open_catalog(struct machine *machine, const struct choice *choice,
                        struct catalog **catalog);
/*
 * Selects the defaults if the choice has no events, groups or metrics. An event that is known but
 * missing here is selected with `absent` set. An unknown name is an error, and so is a group that
 * this machine cannot measure.
 */
int selection_resolve(struct machine *machine, const struct choice *choice, event_probe *probe,
                      struct selection *selection);
/* Appends the software defaults that are not there yet, with their obvious metrics. */
void selection_add_software_defaults(struct selection *selection);
/* Gets the index of the event with this name, ignoring case. A new event is appended. */
int selection_add(struct selection *selection, const char *name, size_t *index);
