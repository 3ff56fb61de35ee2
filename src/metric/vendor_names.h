/* Vendors' metrics on this machine: what their names mean, and what -M and --list need of them. */
#pragma once

#include "metric/selection.h"

/* Set the first field and zero the rest. Each event is resolved once. */
struct vendor_names {
	struct selection *selection;
	const char *pmu;      /* of the metric that is being compiled */
	struct event *events; /* all that were named, also in parts that were dropped */
	size_t event_count;
	struct names by_text;
};

/*
 * Parses `text` as a formula of that metric. Its operands are indexes of names->events. A name
 * that means nothing here becomes an absent event, which says why. An error names file and line.
 */
int vendor_formula_parse(struct vendor_names *names, const struct vendor_metric *metric,
                         const char *text, const struct formula **formula);
/* The same for the metric's own formula, in its unit. */
int vendor_metric_parse(struct vendor_names *names, const struct vendor_metric *metric,
                        const struct formula **formula);
const char *vendor_metric_unit(struct arena *arena, const struct vendor_metric *metric);
/* Whether -M can select it. */
bool vendor_metric_applies(struct catalog *catalog, const struct vendor_metric *metric);
bool is_in_metric_group(const struct vendor_metric *metric, const char *group);

struct metric_group {
	struct named named;
	struct strings members;
};

struct metric_groups {
	struct metric_group **items;
	size_t count;
};

struct metric_groups vendor_metric_groups(struct catalog *catalog);
