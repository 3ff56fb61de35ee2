/* Selects the vendor's metrics that -M names, with their events and their place in the tree. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dimension.h"
#include "base/error.h"
#include "event/names.h"
#include "event/vendor/imported.h"
#include "metric/select.h"
#include "metric/vendor_names.h"

#define CHILDREN_SUFFIX "_group"

enum { MAX_LEVELS = 16 };

struct selected_metric {
	const struct vendor_metric *metric;
	const char *name; /* in the selection */
};

struct metric_request {
	struct vendor_names names;
	struct selection *selection;
	const char *asked_as;
	struct selected_metric *selected;
	size_t selected_count;
};

bool is_in_metric_group(const struct vendor_metric *metric, const char *group)
{
	for (size_t i = 0; i < metric->groups.count; i++)
		if (!strcasecmp(metric->groups.items[i], group))
			return true;
	return false;
}

static const struct vendor_metric *parent_of(struct catalog *catalog,
                                             const struct vendor_metric *metric)
{
	for (size_t i = 0; i < metric->groups.count; i++) {
		const char *group = metric->groups.items[i];

		if (!glob_matches("?*" CHILDREN_SUFFIX, group))
			continue;

		const char *name = arena_strndup(catalog->arena, group,
		                                 strlen(group) - strlen(CHILDREN_SUFFIX));
		const struct vendor_metric *parent =
			catalog_find_metric(catalog, name, metric->pmu);

		if (parent)
			return parent;
	}
	return NULL;
}

static bool is_top_level(const struct vendor_metric *metric)
{
	return is_in_metric_group(metric, "TopdownL1") ||
	       is_in_metric_group(metric, "Topdown_L1") || is_in_metric_group(metric, "PipelineL1");
}

/* Fills in the metric and its ancestors, and returns how many. It is 0 if they reach no top. */
static size_t path_to_top(struct catalog *catalog, const struct vendor_metric *metric,
                          const struct vendor_metric *path[MAX_LEVELS])
{
	for (size_t count = 0; metric && count < MAX_LEVELS; metric = parent_of(catalog, metric)) {
		path[count++] = metric;
		if (is_top_level(metric))
			return count;
	}
	return 0;
}

/* Lists have several names for one event, such as slots and TOPDOWN.SLOTS. One counter will do. */
static int add_event(struct selection *selection, const struct event *event, size_t *index)
{
	for (*index = 0; event->encoding_count && *index < selection->event_count; ++*index)
		if (events_count_alike(&selection->events[*index], event))
			return 0;
	*index = selection_find(selection, event->name);
	if (*index != NO_INDEX && (event->absent || selection->events[*index].absent))
		return 0;
	return selection_insert(selection, event, index);
}

/* Adds the formula's events to the selection, and makes it read them there. */
static int add_operands(struct metric_request *request, const struct formula **formula)
{
	SCRATCH_ARENA(scratch);
	size_t *numbers = ARENA_NEW(&scratch, size_t, request->names.event_count);
	const size_t *operands = (*formula)->events;

	for (size_t i = 0; i < (*formula)->event_count; i++)
		TRY(add_event(request->selection, &request->names.events[operands[i]],
		              &numbers[operands[i]]));
	return formula_renumber(request->selection->arena, numbers, formula);
}

static bool reads_absent_event(const struct vendor_names *names, const struct formula *formula)
{
	for (size_t i = 0; i < formula->event_count; i++)
		if (names->events[formula->events[i]].absent)
			return true;
	return false;
}

static bool reads_one_core_type(const struct vendor_names *names, const struct formula *formula)
{
	for (size_t i = 0; i < formula->event_count; i++)
		if (names->events[formula->events[i]].one_core_type)
			return true;
	return false;
}

const char *vendor_metric_unit(struct arena *arena, const struct vendor_metric *metric)
{
	const char *name = "", *unit;
	char *text;

	if (!metric->scale_unit)
		return "";
	strtod(metric->scale_unit, &text);
	if (*text == '%' || starts_with(text, "percent"))
		return "%";
	return parse_metric_title(arena, arena_format(arena, "[%s]", text), &name, &unit) ? ""
	                                                                                  : unit;
}

int vendor_metric_parse(struct vendor_names *names, const struct vendor_metric *metric,
                        const struct formula **formula)
{
	const char *scale_unit = metric->scale_unit ?: "1";
	const double scale = strtod(scale_unit, NULL);

	if (!isfinite(scale) || scale == 0)
		return FAIL(EINVAL, "%s: the ScaleUnit '%.40s' does not begin with a factor",
		            metric->origin, scale_unit);
	TRY(vendor_formula_parse(names, metric, metric->formula, formula));
	return scale == 1 ? 0 : formula_scale(names->selection->arena, scale, formula);
}

/* Gives the top levels of AMD and Arm, which have no thresholds, those of the group TMA2. */
static const char *threshold_of(struct arena *arena, const struct vendor_metric *metric)
{
	struct group tma = {.name = "TMA2"};

	if (metric->threshold || !is_top_level(metric) ||
	    dimension_of_unit(vendor_metric_unit(arena, metric)).kind != DIMENSION_PERCENT ||
	    group_parse(arena, group_built_in_text(arena, tma.name), &tma))
		return metric->threshold;

	const struct group_formula *percent = group_formula_named(&tma.thresholds, metric->name);

	return percent ? arena_format(arena, "%g*%s>%s", strtod(metric->scale_unit, NULL),
	                              metric->name, percent->text)
	               : NULL;
}

/* A threshold that cannot be computed here is left out, and its events are not counted. */
static int add_threshold(struct metric_request *request, const struct vendor_metric *metric,
                         const struct formula **kept)
{
	struct selection *selection = request->selection;
	const char *text = threshold_of(selection->arena, metric);
	const struct formula *threshold;

	if (!text)
		return 0;
	if (vendor_formula_parse(&request->names, metric, text, &threshold)) {
		strings_add_once(selection->arena, &selection->notes,
		                 "the threshold of %s is left out: %s", metric->name,
		                 error_message());
		return 0;
	}
	if (reads_absent_event(&request->names, threshold))
		return 0;
	*kept = threshold;
	return add_operands(request, kept);
}

static enum grouping grouping_of(const struct machine *machine, const char *constraint)
{
	if (!constraint)
		return GROUP_OPERANDS;
	if (strstr(constraint, "NMI"))
		return GROUP_UNLESS_WATCHDOG;
	return strstr(constraint, "SMT") && !machine_has_smt(machine) ? GROUP_OPERANDS
	                                                              : GROUP_IF_FREE;
}

static const char *selected_name(const struct metric_request *request,
                                 const struct vendor_metric *metric)
{
	for (size_t i = 0; i < request->selected_count; i++)
		if (request->selected[i].metric == metric)
			return request->selected[i].name;
	return NULL;
}

/* Fails with EINVAL if the list's formula is wrong. */
static int select_one(struct metric_request *request, const struct vendor_metric *listed,
                      struct tree_node node)
{
	struct selection *selection = request->selection;
	struct metric metric = {
		.name = listed->name,
		.unit = vendor_metric_unit(selection->arena, listed),
		.node = node,
		.grouping = grouping_of(selection->catalog->machine, listed->constraint)};
	const size_t index = selection->metric_count;

	if (selected_name(request, listed))
		return 0;
	TRY(vendor_metric_parse(&request->names, listed, &metric.formula));
	if (listed->pmu && (node.tree || reads_one_core_type(&request->names, metric.formula)))
		metric.name = arena_format(selection->arena, "%s:%s", listed->name, listed->pmu);
	if (!reads_absent_event(&request->names, metric.formula))
		TRY(add_threshold(request, listed, &metric.node.threshold));
	TRY(add_operands(request, &metric.formula));
	TRY(select_group_metric(selection, request->asked_as, metric));
	if (selection->metric_count > index)
		*ARENA_PUSH(selection->arena, request->selected, request->selected_count) =
			(struct selected_metric){listed, selection->metrics[index].name};
	return 0;
}

/* A top-down metric brings those above it, since it matters only if they do. */
static int select_with_ancestors(struct metric_request *request, const struct vendor_metric *metric)
{
	const struct selection_rules *rules = request->selection->rules;
	const struct vendor_metric *path[MAX_LEVELS];
	struct tree_node node = {.tree = metric->pmu ?: ""};
	size_t count = path_to_top(request->selection->catalog, metric, path);

	if (!count || (rules && rules->omits_ancestors))
		return select_one(request, metric, (struct tree_node){0});
	while (count--) {
		TRY(select_one(request, path[count], node));
		node.parent = selected_name(request, path[count]);
	}
	return 0;
}

static int unknown_metric(struct catalog *catalog, const char *word)
{
	const struct vendor_metrics *metrics = catalog_metrics(catalog);
	struct strings known = {0};

	if (group_built_in_text(catalog->arena, word))
		return FAIL(ENOENT, "unknown metric '%s'; it is a group, so ask for it with -g",
		            word);
	if (!metrics->count && catalog->foreign_list)
		return FAIL(ENOENT, "unknown metric '%.200s': %s", word, catalog->foreign_list);
	for (size_t i = 0; i < metrics->count; i++)
		strings_add(catalog->arena, &known, metrics->items[i]->name);

	const struct metric_groups groups = vendor_metric_groups(catalog);

	for (size_t i = 0; i < groups.count; i++)
		strings_add(catalog->arena, &known, groups.items[i]->named.name);

	const char *nearest = suggest_nearest(catalog->arena, word, &known);

	return FAIL(ENOENT, "unknown metric '%.200s'%s%s", word,
	            *nearest         ? nearest
	            : metrics->count ? "; --list metric shows the known ones"
	                             : "; no list of metrics has been read for this CPU",
	            import_advice(catalog));
}

struct metric_groups vendor_metric_groups(struct catalog *catalog)
{
	struct arena *arena = catalog->arena;
	const struct vendor_metrics *metrics = catalog_metrics(catalog);
	struct names by_name = names_make(arena);
	struct metric_groups groups = {0};

	for (size_t i = 0; i < metrics->count; i++) {
		const struct vendor_metric *metric = metrics->items[i];

		for (size_t j = 0; j < metric->groups.count; j++) {
			struct metric_group *group =
				names_get(arena, &by_name, metric->groups.items[j], sizeof *group);

			if (!group->members.count)
				*ARENA_PUSH(arena, groups.items, groups.count) = group;
			strings_add(arena, &group->members, metric->name);
		}
	}
	return groups;
}

/* Of two metrics with one name, the one that formulas refer to counts. */
bool vendor_metric_applies(struct catalog *catalog, const struct vendor_metric *metric)
{
	return !strchr(metric->name, ':') &&
	       catalog_find_metric(catalog, metric->name, metric->pmu) == metric;
}

/* A word is a metric or a group, and may end in :PMU. A bad metric of a group is left out. */
static int select_word(struct metric_request *request, const char *word)
{
	struct selection *selection = request->selection;
	const struct vendor_metrics *metrics = catalog_metrics(selection->catalog);
	char *pmu = trim(arena_strdup(selection->arena, word));
	const char *name = request->asked_as = strsep(&pmu, ":");
	bool found = false;

	if (pmu && !pmu_find(&selection->catalog->tree, pmu))
		return FAIL(ENOENT, "-M %.200s: this machine has no PMU named %.80s", word, pmu);
	for (size_t i = 0; i < metrics->count; i++) {
		const struct vendor_metric *metric = metrics->items[i];
		const bool is_named = !strcasecmp(metric->name, name);

		if ((!is_named && !is_in_metric_group(metric, name) && strcmp(name, "all")) ||
		    (pmu && !same_text(metric->pmu, pmu)) ||
		    !vendor_metric_applies(selection->catalog, metric))
			continue;
		found = true;

		const int outcome = select_with_ancestors(request, metric);

		if (outcome &&
		    (is_named || outcome != -EINVAL || selection->notes.count > MAX_METRICS))
			return FAIL(-outcome, "metric %s: %s", metric->name, error_message());
		if (outcome)
			strings_add_once(selection->arena, &selection->notes,
			                 "the metric %s is left out: %s", metric->name,
			                 error_message());
	}
	return found ? 0 : unknown_metric(selection->catalog, word);
}

int select_vendor_metrics(struct selection *selection, const struct strings *words)
{
	struct metric_request request = {.names.selection = selection, .selection = selection};

	for (size_t i = 0; i < words->count; i++)
		TRY(select_word(&request, words->items[i]));
	if (words->count && !request.selected_count && !selection->metric_count)
		return FAIL(EINVAL, "%s", selection->notes.items[selection->notes.count - 1]);
	return 0;
}
