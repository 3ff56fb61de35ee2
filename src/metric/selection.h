/*
 * This folder turns the user's choice of events, groups and metrics into a selection: their
 * definitions on this machine. selection.c drives that and handles -e. groupfile.c finds and parses
 * group files, and group.c picks the variant of a group that this machine can count. metrics.c adds
 * the metrics, whose arithmetic is in formula.c. vendor_metrics.c adds those of -M.
 */
#pragma once

#include "base/text.h"
#include "event/catalog.h"
#include "metric/formula.h"

/* How perf stat's dialect selects events. */
struct perf_choice {
	bool no_defaults;       /* -n */
	bool merges_core_types; /* --hybrid-merge */
	bool splits_boxes;      /* -A */
	const char *core_type;  /* --cputype */
	struct strings filters; /* one for each -e so far, and NULL if that has none */
	struct strings cgroups; /* -G: one for each event so far */
	/* The events of this many -e are in the first cgroup, unless they have their own. */
	size_t lists_in_first_cgroup;
};

/* The arguments of the command line, unparsed. */
struct choice {
	struct strings events;          /* -e: each a list in perf's syntax */
	struct strings groups;          /* -g: each a list of numbers, names and paths */
	struct strings metrics;         /* --metric: each NAME=FORMULA */
	struct strings vendor_metrics;  /* -M: each a metric or a group of them */
	struct strings event_files;     /* --event-file */
	unsigned detail;                /* how many -d */
	const char *user, *os;          /* --user, --os; NULL if not given */
	const struct perf_choice *perf; /* NULL in pcount's own dialect */
	bool instrument;                /* the translator counts in place of the cores' PMUs */
	bool may_suggest_instrument;    /* the option could be added to this command line */
	bool on_cpus;                   /* whole CPUs are counted, not tasks */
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
	const char *perf_unit;               /* what perf stat calls it, and how it rounds it */
	int perf_decimals;
};

/* The list ends with a NULL name. */
extern const struct obvious_ratio obvious_ratios[];

struct selection {
	struct arena *arena;
	struct catalog *catalog;
	/* In the order asked for. A name repeats only in other braces, or in perf's dialect. */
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
	bool all_cpus;  /* as in the choice */
	const struct perf_choice *perf; /* likewise */
};

/*
 * Tests whether a core event really opens, so that a group's variants can be tried in turn. With
 * `must_move`, an event that a hypervisor keeps at 0 fails too. The cause may be left in
 * error_message().
 */
typedef bool event_probe(struct catalog *catalog, const struct event *event, bool must_move);

/* Opens the catalog in which the choice's names are to be resolved. */
int choice_open_catalog(struct machine *machine, const struct choice *choice,
                        struct catalog **catalog);
/*
 * Selects the defaults if the choice has no events, groups or metrics. An event that is known but
 * missing here is selected with `absent` set. An unknown name is an error, and so is a group that
 * this machine cannot measure. If `probe` is NULL, every event that has an encoding is assumed to
 * open.
 */
int selection_resolve(struct machine *machine, const struct choice *choice, event_probe *probe,
                      struct selection *selection);
/* Appends the software defaults that are not there yet, with their obvious metrics. */
void selection_add_software_defaults(struct selection *selection);
/* Gets the index of the event with this name, ignoring case. A new event is appended. */
int selection_add(struct selection *selection, const char *name, size_t *index);
