/* The built-in tables in events/ that apply to one type of core: their events and settings. */
#pragma once

#include "base/text.h"
#include "event/pmu.h"

/* One line of a table or a vendor's list. */
struct table_entry {
	const char *name, *unit;
	const char *definition; /* a weighted sum; "" if sysfs defines it; "-" if it is missing */
	const char *description;
	const char *refusal; /* why a vendor's event cannot be used, or NULL */
};

struct table_entries {
	struct table_entry *items;
	size_t count;
};

struct model {
	struct strings names; /* its tables, from the most specific to "generic" */
	struct strings texts;
};

/* The MIDR of that type of core, or 0 if it is not Arm's. */
uint32_t core_midr(struct machine *machine, const struct pmu *core);
struct model model_identify(struct machine *machine, const struct pmu *core);
/* A model with every table, to recognise names that only other machines have. */
struct model model_of_all_tables(struct arena *arena);
/* Whether any model has a table of that name. */
bool model_has_table(struct arena *arena, const char *name);
/* Appends the entries with this name, most specific first. A NULL name matches all. */
void model_entries(struct arena *arena, const struct model *model, const char *name,
                   struct table_entries *entries);
/* The value of a line "@key value", or NULL. */
char *model_setting(struct arena *arena, const struct model *model, const char *key);
