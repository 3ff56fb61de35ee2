/* Chooses the variant of a group that this machine can count, and selects it. */
#include <string.h>

#include "base/error.h"
#include "metric/variant.h"

static bool is_needed(const struct event_candidate *candidate)
{
	return candidate->is_resolved && !candidate->is_missing_box;
}

static const char *find_failure(const struct variant_attempt *attempt, const struct event *event,
                                bool must_move)
{
	const struct selection *selection = attempt->selection;

	if (!selection->probe || !event_is_on_core(event))
		return event->absent;
	error_set("the kernel does not open it; pcount --doctor says why");
	if (selection->probe(selection->catalog, event, must_move))
		return NULL;
	return arena_strdup(attempt->arena, error_message());
}

/* Names the event, unless the machine has no PMU at all. */
static const char *format_failure(struct arena *arena, const struct event_candidate *blocker)
{
	if (blocker->event.needs_pmu)
		return blocker->failure;
	return arena_format(arena, "%s: %s", blocker->event.name, blocker->failure);
}

/*
 * Returns what rules this variant out, or NULL. The last variant in a user's file is accepted if
 * any of its events can be counted.
 */
static const char *find_blocker(const struct variant_attempt *attempt, bool must_move)
{
	const struct group *group = attempt->group;
	const bool lenient =
		group->path && attempt->variant == &group->variants[group->variant_count - 1];
	const struct event_candidate *first_failed = NULL;
	bool counts_some = false;

	for (struct event_candidate *it = attempt->candidates;
	     it && it < attempt->candidates + attempt->count; it++) {
		if (!is_needed(it))
			continue;
		it->failure = find_failure(attempt, &it->event, must_move);
		if (it->failure && !it->line.optional && !lenient)
			return format_failure(attempt->arena, it);
		if (it->failure && !first_failed)
			first_failed = it;
		counts_some |= !it->failure;
	}
	if (counts_some)
		return NULL;
	return first_failed ? format_failure(attempt->arena, first_failed)
	                    : "it names no event of a counter that this machine has";
}

static bool is_left_out(const struct event_candidate *candidate)
{
	return candidate->failure && candidate->line.optional;
}

/* Gets each candidate's index in the selection, or NO_INDEX. */
static int add_events(const struct variant_attempt *attempt, size_t *indexes)
{
	struct bundle *bundle = attempt->bundle;

	for (size_t i = 0; i < attempt->count; i++) {
		const struct event_candidate *candidate = &attempt->candidates[i];

		indexes[i] = NO_INDEX;
		if (!is_needed(candidate) || is_left_out(candidate))
			continue;
		if (selection_insert(attempt->selection, &candidate->event, &indexes[i]))
			return group_error_at(attempt->group, candidate->line.line);
		if (!bundle_has(bundle, indexes[i]))
			*ARENA_PUSH(attempt->arena, bundle->events, bundle->event_count) =
				indexes[i];
	}
	return 0;
}

/* Makes the formula read the selection's events, or NULL if it reads one that was left out. */
static int renumber(struct arena *arena, const size_t *indexes, const struct formula **formula)
{
	for (size_t i = 0; *formula && i < (*formula)->event_count; i++)
		if (indexes[(*formula)->events[i]] == NO_INDEX)
			*formula = NULL;
	return *formula ? formula_renumber(arena, indexes, formula) : 0;
}

static int add_metrics(const struct variant_attempt *attempt, const size_t *indexes)
{
	const struct group_formulas *lines = &attempt->variant->metrics.shown;

	for (size_t i = 0; i < lines->count; i++) {
		struct metric metric = attempt->metrics[i];

		if (renumber(attempt->arena, indexes, &metric.formula) ||
		    renumber(attempt->arena, indexes, &metric.node.threshold) ||
		    (metric.formula &&
		     select_group_metric(attempt->selection, attempt->group->name, metric)))
			return group_error_at(attempt->group, lines->items[i].line);
	}
	return 0;
}

/* Adds one note for each cause, naming all the optional events that it left out. */
static void note_left_out(const struct variant_attempt *attempt)
{
	struct strings failures = {0};

	for (size_t i = 0; i < attempt->count; i++)
		if (is_left_out(&attempt->candidates[i]))
			strings_add_once(attempt->arena, &failures, "%s",
			                 attempt->candidates[i].failure);
	for (size_t i = 0; i < failures.count; i++) {
		struct strings names = {0};

		for (size_t j = 0; j < attempt->count; j++) {
			const struct event_candidate *candidate = &attempt->candidates[j];

			if (is_left_out(candidate) &&
			    !strcmp(candidate->failure, failures.items[i]))
				strings_add(attempt->arena, &names, candidate->event.name);
		}
		strings_add_once(attempt->arena, &attempt->selection->notes,
		                 "group %s leaves out %s: %s", attempt->group->name,
		                 strings_summary(attempt->arena, &names), failures.items[i]);
	}
}

/* Adds a note if the file adds up only some boxes, as one for a smaller machine does. */
static void note_unnamed_boxes(const struct variant_attempt *attempt,
                               const struct event_candidate *candidate)
{
	size_t lines = 0, boxes = 0;

	for (size_t i = 0; candidate->all_boxes && i < attempt->count; i++) {
		if (strcmp(attempt->candidates[i].line.text, candidate->line.text))
			continue;
		lines++;
		boxes += attempt->candidates[i].event.encoding_count;
	}
	if (lines > 1 && boxes < candidate->all_boxes)
		strings_add_once(attempt->arena, &attempt->selection->notes,
		                 "group %s counts %s in only %zu of this machine's %zu boxes",
		                 attempt->group->name, candidate->line.text, boxes,
		                 candidate->all_boxes);
}

static int add_variant(const struct variant_attempt *attempt)
{
	size_t *indexes = ARENA_NEW(attempt->arena, size_t, attempt->count);

	TRY(add_events(attempt, indexes));
	note_left_out(attempt);
	for (size_t i = 0; i < attempt->count; i++)
		note_unnamed_boxes(attempt, &attempt->candidates[i]);
	if (attempt->variant->note)
		strings_add_once(attempt->arena, &attempt->selection->notes, "group %s: %s",
		                 attempt->group->name, attempt->variant->note);
	return add_metrics(attempt, indexes);
}

static const char *no_variant(struct catalog *catalog, const char *refusal)
{
	if (catalog_lacks_pmu(catalog))
		return NO_PMU;
	if (refusal)
		return refusal;
	if (catalog->is_instrumented)
		return "it needs events that only a PMU has, and --instrument models none";
	return arena_format(
		catalog->arena,
		"it names no events for this CPU (%s); pcount-events(5) says how to add them",
		machine_identity(catalog->machine)->name);
}

/* With `must_move`, an event that a hypervisor keeps at 0 counts as missing. */
static int select_variant(const struct variant_attempt *blank, bool must_move)
{
	const char *cause = NULL, *refusal = NULL;

	for (size_t i = 0; i < blank->group->variant_count; i++) {
		struct variant_attempt attempt = *blank;

		attempt.variant = &blank->group->variants[i];
		if (!variant_applies(&attempt))
			continue;
		refusal = attempt.variant->refusal;
		if (refusal)
			break;
		TRY(variant_prepare(&attempt));

		const char *blocker = find_blocker(&attempt, must_move);

		if (!blocker)
			return add_variant(&attempt);
		cause = cause ?: blocker;
	}
	return FAIL(ENODEV, "%s", cause ?: no_variant(blank->selection->catalog, refusal));
}

/* If no variant's events move, the first that opens is taken. The report says why it is empty. */
static int select_best_variant(const struct variant_attempt *blank)
{
	const int outcome = select_variant(blank, true);

	return outcome == -ENODEV ? select_variant(blank, false) : outcome;
}

/* Selects a tree for each type of core, since they differ in their slots and events. */
static int select_on_each_core(struct variant_attempt blank, const struct pmus *cores)
{
	for (size_t i = 0; i < cores->count; i++) {
		blank.core = cores->items[i];

		const int outcome = select_best_variant(&blank);

		if (outcome != -ENODEV || (i + 1 == cores->count && !blank.bundle->event_count))
			TRY(outcome);
		else
			strings_add_once(blank.arena, &blank.selection->notes,
			                 "group %s leaves out the cores of %s: %s",
			                 blank.group->name, blank.core->name, error_message());
	}
	return 0;
}

static bool has_tree(const struct group *group)
{
	for (size_t i = 0; i < group->variant_count; i++)
		if (group->variants[i].metrics.is_tree)
			return true;
	return false;
}

static int select_bundle(struct selection *selection, const struct group *group,
                         const char *asked_as)
{
	struct catalog *catalog = selection->catalog;
	struct bundle bundle = {.name = group->name, .asked_as = asked_as};
	const struct variant_attempt blank = {selection, selection->arena, group,
	                                      .bundle = &bundle};

	catalog->in_built_in_group = !group->path;

	const int outcome = has_tree(group) && catalog_cores(catalog)->count > 1
	                            ? select_on_each_core(blank, catalog_cores(catalog))
	                            : select_best_variant(&blank);

	catalog->in_built_in_group = false;
	TRY(outcome);
	*ARENA_PUSH(selection->arena, selection->bundles, selection->bundle_count) = bundle;
	for (size_t i = 0; i < group->breakdown.count; i++)
		strings_add(selection->arena, &selection->breakdown, group->breakdown.items[i]);
	return 0;
}

static bool translator_could_count(const struct selection *selection, const struct group *group)
{
	struct selection trial = {.arena = selection->arena,
	                          .catalog = catalog_instrumented(selection->catalog)};

	/* A trial slows the start. Most built-in groups name the translator, or offer no choice. */
	for (size_t i = 0; !group->path && i < group->variant_count; i++)
		if (strings_has(&group->variants[i].tables, translator_pmu.name))
			return !group->variants[i].refusal;
	if ((!group->path && group->variant_count == 1) ||
	    select_bundle(&trial, group, group->name))
		return false;
	for (size_t i = 0; i < trial.event_count; i++)
		if (event_is_translated(&trial.events[i]))
			return true;
	return false;
}

/* Whether the group that was selected last got an event of a core. */
static bool got_core_event(const struct selection *selection)
{
	const struct bundle *bundle = &selection->bundles[selection->bundle_count - 1];

	for (size_t i = 0; i < bundle->event_count; i++)
		if (event_is_on_core(&selection->events[bundle->events[i]]))
			return true;
	return false;
}

/* Names --instrument if the group got no event of a core, and would get the translator's. */
int select_group(struct selection *selection, const struct group *group, const char *asked_as)
{
	const int outcome = select_bundle(selection, group, asked_as);

	if (!selection->catalog->suggests_translator || (outcome && outcome != -ENODEV) ||
	    (!outcome && got_core_event(selection)))
		return outcome;

	const char *cause = arena_strdup(selection->arena, error_message());
	const bool would_help = translator_could_count(selection, group);

	if (outcome)
		return FAIL(ENODEV, "%s%s", cause, would_help ? TRY_INSTRUMENT : "");
	if (would_help)
		strings_add_once(selection->arena, &selection->notes,
		                 "group %s has no hardware events here; --instrument counts them "
		                 "in software",
		                 group->name);
	return 0;
}
