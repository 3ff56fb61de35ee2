/* All the sources of event names on one machine. Each is read when it is first needed. */
#pragma once

#include "base/names.h"
#include "event/event.h"
#include "event/model.h"
#include "event/syntax.h"

#define NO_PMU "this machine has no hardware PMU, as is usual in virtual machines"

struct catalog {
	struct machine *machine;
	struct arena *arena;
	struct pmu_tree tree;
	struct pmus cores;     /* use catalog_cores() */
	struct model *models;  /* one for each core PMU; use catalog_model() */
	struct strings listed; /* the names from --event-file */
	struct names by_name;  /* their entries; set up when the first is added */
	struct strings notes;  /* about those files */
};

/* Reads the vendor lists in `event_files`. */
int catalog_open(struct machine *machine, const struct strings *event_files,
                 struct catalog **catalog);

/* One PMU for each type of core. If sysfs shows none, it holds a placeholder named `cpu`. */
const struct pmus *catalog_cores(struct catalog *catalog);
bool catalog_lacks_pmu(struct catalog *catalog);
const struct model *catalog_model(struct catalog *catalog, const struct pmu *core);
/* The entries with this name in the built-in tables of all models. */
struct table_entries catalog_entries_anywhere(struct catalog *catalog, const char *name);

/* Adds the events of a vendor's JSON list to the catalog. */
int vendor_list_read(struct catalog *catalog, const char *path);

/* The entries with this name in the vendor lists. */
struct table_entries catalog_listed(struct catalog *catalog, const char *name);
void catalog_add_listed(struct catalog *catalog, const struct table_entry *entry);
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
