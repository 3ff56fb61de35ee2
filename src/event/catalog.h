/* All the sources of event names on one machine. Each is read when it is first needed. */
#pragma once

#include "base/names.h"
#include "event/event.h"
#include "event/model.h"
#include "event/syntax.h"

#define NO_PMU "this machine has no hardware PMU, as is usual in virtual machines"
#define TRY_INSTRUMENT "; --instrument counts this in software"

enum { MAX_LISTED_NAMES = 65536 };

/* A metric as a vendor's list defines it. All but the name, formula and origin may be NULL. */
struct vendor_metric {
	const char *name, *description;
	const char *pmu;                 /* on a hybrid CPU, the type of core that it is for */
	const char *formula, *threshold; /* in perf's dialect */
	const char *scale_unit;          /* "100%" */
	const char *constraint;          /* "NO_GROUP_EVENTS" */
	const char *origin;              /* "file:line" */
	struct strings groups;           /* NAME_group holds the children of the metric NAME */
};

struct vendor_metrics {
	struct vendor_metric **items;
	size_t count;
};

struct catalog {
	struct machine *machine;
	struct arena *arena;
	struct pmu_tree tree;
	struct pmus cores;        /* use catalog_cores() */
	struct model *models;     /* one for each core PMU; use catalog_model() */
	struct strings listed;    /* the names from --event-file */
	struct names by_name;     /* their entries, and the metrics; made when the first is added */
	struct strings notes;     /* about those files */
	const char *foreign_list; /* one of those notes, if a file is for another CPU */
	struct vendor_metrics metrics; /* use catalog_metrics() */
	struct import *import;         /* what has been read of the imported lists */
	/* While a built-in group is resolved, no imported list is read and no suffix is checked. */
	bool in_built_in_group;
	bool is_instrumented; /* the translator is the only core */
	/* If set, a refusal names --instrument where that would help. */
	bool suggests_translator;
	struct catalog *instrumented; /* use catalog_instrumented() */
};

struct catalog *catalog_make(struct machine *machine, bool is_instrumented);
/* The catalog of the same machine under --instrument. */
struct catalog *catalog_instrumented(struct catalog *catalog);

/* One PMU for each type of core. If sysfs shows none, it holds a placeholder named `cpu`. */
const struct pmus *catalog_cores(struct catalog *catalog);
bool catalog_lacks_pmu(struct catalog *catalog);
const struct model *catalog_model(struct catalog *catalog, const struct pmu *core);
/* The value of a line "@key value" in the tables of that core or, if it is NULL, the first. */
char *catalog_setting(struct catalog *catalog, const struct pmu *core, const char *key_format, ...)
	PRINTF_LIKE(3);
/* One word for all CPUs that have the same events: "GenuineIntel-6-8F". */
const char *catalog_cpu_model(struct catalog *catalog);
/* The entries with this name in the built-in tables of all models. */
struct table_entries catalog_entries_anywhere(struct catalog *catalog, const char *name);

/* The entries with this name in the vendor lists that have been read. */
struct table_entries catalog_listed(struct catalog *catalog, const char *name);
void catalog_add_listed(struct catalog *catalog, const struct table_entry *entry);
/* The metrics of --event-file, and then the imported ones. */
const struct vendor_metrics *catalog_metrics(struct catalog *catalog);
/* Those that have been read and have this name, ignoring case. */
struct vendor_metrics catalog_metrics_named(struct catalog *catalog, const char *name);
/* The one that a formula for that type of core means by the name, or NULL. `pmu` may be NULL. */
struct vendor_metric *catalog_find_metric(struct catalog *catalog, const char *name,
                                          const char *pmu);
/* Keeps the pointers. If the metric is there already, it only joins the new groups. */
int catalog_add_metric(struct catalog *catalog, const struct vendor_metric *metric);
/* Whether a vendor list or any model's built-in table has the name. */
bool catalog_knows(struct catalog *catalog, const char *name);

/* The names in the built-in tables for this machine's cores. */
struct strings catalog_table_names(struct catalog *catalog);
/* The names of the events in sysfs, written pmu/alias/ unless `bare`. */
struct strings catalog_sysfs_names(struct catalog *catalog, bool bare);
/* Always fails with -ENOENT, and suggests the nearest known names. */
int catalog_unknown(struct catalog *catalog, const char *name);

/* As catalog_resolve(), but an unknown name gives -ENOENT at once, with no message. */
int catalog_try(struct catalog *catalog, const char *text, struct event *event);

/* Resolves one event's name to its encodings. */
int catalog_resolve(struct catalog *catalog, const char *name, struct event *event);
/* For planning without probing: a PMU's general counters, and how many an encoding uses. */
unsigned catalog_counters(struct catalog *catalog, const struct pmu *pmu);
unsigned catalog_counters_taken(struct catalog *catalog, const struct encoding *encoding);
/* On a hybrid machine, a CPU expression for the cores that can count the event: "P", "E" or ids. */
const char *catalog_cpus_for(struct catalog *catalog, const struct event *event);
