/* Chooses the variant of a group that this machine can count, and selects it. */
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "metric/select.h"

/* A line of an EVENTSET on this machine. */
struct event_candidate {
	const struct group_event *line;
	struct event event;
	const char *failure; /* why it cannot be counted, or NULL */
	size_t index;        /* in the selection; NO_INDEX if it is not there */
};

struct variant_attempt {
	struct selection *selection;
	struct arena *arena;
	const struct group *group;
	const struct variant *variant;
	struct event_candidate *candidates;
	size_t count;
	bool must_move;      /* an event that a hypervisor keeps at 0 counts as missing */
	bool reads_left_out; /* the last formula parsed uses an event that was left out */
};

static bool has_table(struct catalog *catalog, const char *table)
{
	for (size_t i = 0; i < catalog_cores(catalog)->count; i++)
		if (strings_has(&catalog_model(catalog, catalog->cores.items[i])->names, table))
			return true;
	return false;
}

static bool meets(const struct selection *selection, const char *condition)
{
	if (!strcmp(condition, "smt"))
		return machine_has_smt(selection->catalog->machine);
	if (!strcmp(condition, "all-cpus"))
		return selection->all_cpus;
	return has_table(selection->catalog, condition);
}

/* A variant applies if any word after EVENTSET holds. A word is conditions joined by "+". */
static bool applies(const struct selection *selection, const struct variant *variant)
{
	for (size_t i = 0; i < variant->tables.count; i++) {
		const struct strings conditions =
			strings_split(selection->arena, variant->tables.items[i], '+');
		size_t met = 0;

		while (met < conditions.count && meets(selection, conditions.items[met]))
			met++;
		if (met == conditions.count)
			return true;
	}
	return !variant->tables.count;
}

/* In a formula an alias may repeat its options: PMC0:EDGEDETECT. */
static int read_alias(void *context, const char *text, struct operand *operand)
{
	struct variant_attempt *attempt = context;
	const size_t length = strspn(text, WORD_LETTERS);
	struct strings aliases = {0};

	for (size_t i = 0; i < attempt->count; i++) {
		if (word_is(text, length, attempt->candidates[i].line->alias)) {
			operand->event = attempt->candidates[i].index;
			attempt->reads_left_out |= operand->event == NO_INDEX;
			return (int)(text[length] == ':' ? strspn(text, WORD_LETTERS ":=")
			                                 : length);
		}
	}
	if (machine_variable(attempt->selection->catalog->machine, text, length, &operand->number))
		return (int)length;
	for (size_t i = 0; i < attempt->count; i++)
		strings_add(attempt->arena, &aliases, attempt->candidates[i].line->alias);
	return FAIL(EINVAL, "'%.*s' is not an alias of the EVENTSET, which has %s",
	            (int)MIN(MAX(length, 1), 80), text, strings_summary(attempt->arena, &aliases));
}

static int add_metrics(struct variant_attempt *attempt, bool check_only)
{
	for (size_t i = 0; i < attempt->variant->metric_count; i++) {
		const struct group_metric *line = &attempt->variant->metrics[i];
		struct metric metric = {.name = line->name, .unit = line->unit};

		attempt->reads_left_out = check_only;
		if (formula_parse(attempt->arena, line->formula, read_alias, attempt,
		                  &metric.formula) ||
		    (!attempt->reads_left_out &&
		     select_group_metric(attempt->selection, attempt->group->name, metric)))
			return group_error_at(attempt->group, line->line);
	}
	return 0;
}

static const char *find_failure(const struct variant_attempt *attempt, const struct event *event,
                                event_probe *probe)
{
	if (!probe || event->absent || event->encodings->pmu->kind != PMU_CORE)
		return event->absent;
	error_set("the kernel does not open it; pcount --doctor says why");
	if (probe(attempt->selection->catalog, event, attempt->must_move))
		return NULL;
	return arena_strdup(attempt->arena, error_message());
}

/* LIKWID has a line for each uncore box, but here one name sums them all, so reject repeats. */
static int check_boxes_once(const struct variant_attempt *attempt,
                            const struct event_candidate *last)
{
	if (last->event.encoding_count < 2 || last->event.encodings->pmu->kind != PMU_SHARED)
		return 0;
	for (const struct event_candidate *other = attempt->candidates; other < last; other++)
		if (same_name(other->event.name, last->event.name))
			return FAIL(EINVAL,
			            "%s is the sum over all boxes, and line %u has it already",
			            last->event.name, other->line->line);
	return 0;
}

static int resolve_candidates(struct variant_attempt *attempt, event_probe *probe)
{
	attempt->count = attempt->variant->event_count;
	attempt->candidates = ARENA_NEW(attempt->arena, struct event_candidate, attempt->count);
	for (size_t i = 0; i < attempt->count; i++) {
		struct event_candidate *candidate = &attempt->candidates[i];

		candidate->line = &attempt->variant->events[i];
		candidate->index = NO_INDEX;
		if (catalog_resolve(attempt->selection->catalog, candidate->line->text,
		                    &candidate->event) ||
		    check_boxes_once(attempt, candidate))
			return group_error_at(attempt->group, candidate->line->line);
		candidate->failure = find_failure(attempt, &candidate->event, probe);
	}
	/* Check a user's formulas even if the group cannot be counted here. */
	return attempt->group->path ? add_metrics(attempt, true) : 0;
}

/*
 * Returns the event that rules this variant out, or NULL. The last variant in a user's file is
 * accepted if any of its events can be counted.
 */
static const struct event_candidate *find_blocker(const struct variant_attempt *attempt)
{
	const struct group *group = attempt->group;
	const bool lenient =
		group->path && attempt->variant == &group->variants[group->variant_count - 1];
	bool counts_some = false;

	for (size_t i = 0; i < attempt->count; i++) {
		const struct event_candidate *candidate = &attempt->candidates[i];

		if (candidate->failure && !candidate->line->optional && !lenient)
			return candidate;
		counts_some |= !candidate->failure;
	}
	return counts_some ? NULL : attempt->candidates;
}

static bool is_left_out(const struct event_candidate *candidate)
{
	return candidate->failure && candidate->line->optional;
}

static int add_events(struct variant_attempt *attempt, struct bundle *bundle)
{
	for (size_t i = 0; i < attempt->count; i++) {
		struct event_candidate *candidate = &attempt->candidates[i];

		if (is_left_out(candidate))
			continue;
		if (selection_insert(attempt->selection, &candidate->event, &candidate->index))
			return group_error_at(attempt->group, candidate->line->line);
		if (!bundle_has(bundle, candidate->index))
			*ARENA_PUSH(attempt->arena, bundle->events, bundle->event_count) =
				candidate->index;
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

static int add_variant(struct variant_attempt *attempt, const char *asked_as)
{
	struct selection *selection = attempt->selection;
	struct bundle bundle = {.name = attempt->group->name, .asked_as = asked_as};

	TRY(add_events(attempt, &bundle));
	*ARENA_PUSH(selection->arena, selection->bundles, selection->bundle_count) = bundle;
	note_left_out(attempt);
	if (attempt->variant->note)
		strings_add_once(selection->arena, &selection->notes, "group %s: %s", bundle.name,
		                 attempt->variant->note);
	return add_metrics(attempt, false);
}

/* Names the event, unless the machine has no PMU at all. */
static const char *format_failure(struct arena *arena, const struct event_candidate *blocker)
{
	if (!strcmp(blocker->failure, NO_PMU))
		return NO_PMU;
	return arena_format(arena, "%s: %s", blocker->event.name, blocker->failure);
}

static const char *no_variant(struct catalog *catalog, const char *refusal)
{
	if (catalog_lacks_pmu(catalog))
		return NO_PMU;
	if (refusal)
		return refusal;
	return arena_format(
		catalog->arena,
		"it names no events for this CPU (%s); pcount-events(5) says how to add them",
		machine_identity(catalog->machine)->name);
}

static int select_variant(struct selection *selection, const struct group *group,
                          const char *asked_as, event_probe *probe, bool must_move)
{
	const char *cause = NULL, *refusal = NULL;

	for (size_t i = 0; i < group->variant_count; i++) {
		const struct variant *variant = &group->variants[i];
		struct variant_attempt attempt = {.selection = selection,
		                                  .arena = selection->arena,
		                                  .group = group,
		                                  .variant = variant,
		                                  .must_move = must_move};

		if (!applies(selection, variant))
			continue;
		refusal = variant->refusal;
		if (refusal)
			break;
		TRY(resolve_candidates(&attempt, probe));

		const struct event_candidate *blocker = find_blocker(&attempt);

		if (!blocker)
			return add_variant(&attempt, asked_as);
		if (!cause)
			cause = format_failure(selection->arena, blocker);
	}
	return FAIL(ENODEV, "%s", cause ? cause : no_variant(selection->catalog, refusal));
}

/* If no variant's events move, the first that opens is taken, and the report says why it is empty.
 */
int select_group(struct selection *selection, const struct group *group, const char *asked_as,
                 event_probe *probe)
{
	const int outcome = select_variant(selection, group, asked_as, probe, true);

	return outcome == -ENODEV ? select_variant(selection, group, asked_as, probe, false)
	                          : outcome;
}
