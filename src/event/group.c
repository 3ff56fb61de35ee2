/* Chooses the variant of a group that this machine can count, and selects it. */
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "event/select.h"

/* A variant, resolved on this machine. */
struct attempt {
	struct selection *selection;
	const struct group *group;
	const struct variant *variant;
	struct event *events; /* one per line; `absent` marks the optional ones to leave out */
	size_t *indexes;      /* in the selection; NO_INDEX for those */
	bool reads_left_out;  /* the formula being parsed */
};

static bool is_for_model(struct catalog *catalog, const struct variant *variant)
{
	for (size_t i = 0; i < variant->tables.count; i++)
		for (size_t j = 0; j < catalog_cores(catalog)->count; j++)
			if (model_has_table(catalog_model(catalog, catalog->cores.items[j]),
			                    variant->tables.items[i]))
				return true;
	return !variant->tables.count;
}

static void try_on_kernel(struct arena *arena, struct event *event, event_trial *trial)
{
	if (!trial || event->absent || event->encodings->pmu->kind != PMU_CORE)
		return;
	error_set("the kernel does not open it; pcount --doctor says why");
	if (!trial(event))
		event->absent = arena_strdup(arena, error_message());
}

static int resolve_line(struct attempt *attempt, size_t i, event_trial *trial)
{
	const struct group_event *line = &attempt->variant->events[i];
	struct event *event = &attempt->events[i];

	if (catalog_resolve(attempt->selection->catalog, line->text, event))
		return group_error_at(attempt->group, line->line);
	try_on_kernel(attempt->selection->arena, event, trial);
	return 0;
}

static int cannot_count(const struct event *event)
{
	return FAIL(ENODEV, "%s: %s", event->name, event->absent);
}

/* Goes through every line first, since a mistake matters more than an absence. */
static int resolve_variant(struct attempt *attempt, event_trial *trial)
{
	const struct variant *variant = attempt->variant;
	size_t present = 0;

	if (variant->refusal)
		return FAIL(ENODEV, "%s", variant->refusal);
	attempt->events = ARENA_NEW(attempt->selection->arena, struct event, variant->event_count);
	for (size_t i = 0; i < variant->event_count; i++)
		TRY(resolve_line(attempt, i, trial));
	for (size_t i = 0; i < variant->event_count; i++) {
		if (attempt->events[i].absent && !variant->events[i].optional)
			return cannot_count(&attempt->events[i]);
		present += !attempt->events[i].absent;
	}
	return present ? 0 : cannot_count(attempt->events);
}

/* In a formula an alias may repeat its options: PMC0:EDGEDETECT. */
static int read_alias(void *context, const char *text, struct operand *operand)
{
	struct attempt *attempt = context;
	const struct variant *variant = attempt->variant;
	const size_t length = strspn(text, WORD_LETTERS);
	struct strings aliases = {0};

	for (size_t i = 0; i < variant->event_count; i++) {
		if (word_is(text, length, variant->events[i].alias)) {
			operand->event = attempt->indexes[i];
			attempt->reads_left_out |= operand->event == NO_INDEX;
			return (int)(text[length] == ':' ? strspn(text, WORD_LETTERS ":=")
			                                 : length);
		}
	}
	if (machine_variable(attempt->selection->catalog->machine, text, length, &operand->number))
		return (int)length;
	for (size_t i = 0; i < variant->event_count; i++)
		strings_add(attempt->selection->arena, &aliases, variant->events[i].alias);
	return FAIL(EINVAL, "'%.*s' is not an alias of the EVENTSET, which has %s",
	            (int)MIN(MAX(length, 1), 80), text,
	            strings_summary(attempt->selection->arena, &aliases));
}

static int add_metric(struct attempt *attempt, const struct group_metric *line)
{
	struct metric metric = {.name = line->name, .unit = line->unit};

	attempt->reads_left_out = false;
	TRY(formula_parse(attempt->selection->arena, line->formula, read_alias, attempt,
	                  &metric.formula));
	return attempt->reads_left_out
	               ? 0
	               : select_group_metric(attempt->selection, attempt->group->name, metric);
}

static void add_to_bundle(struct arena *arena, struct bundle *bundle, size_t event)
{
	for (size_t i = 0; i < bundle->event_count; i++)
		if (bundle->events[i] == event)
			return;
	*ARENA_PUSH(arena, bundle->events, bundle->event_count) = event;
}

static int add_events(struct attempt *attempt, struct bundle *bundle)
{
	struct selection *selection = attempt->selection;
	const struct variant *variant = attempt->variant;

	attempt->indexes = ARENA_NEW(selection->arena, size_t, variant->event_count);
	for (size_t i = 0; i < variant->event_count; i++) {
		attempt->indexes[i] = NO_INDEX;
		if (attempt->events[i].absent)
			continue;
		if (selection_insert(selection, &attempt->events[i], &attempt->indexes[i]))
			return group_error_at(attempt->group, variant->events[i].line);
		add_to_bundle(selection->arena, bundle, attempt->indexes[i]);
	}
	return 0;
}

/* One note for each cause, which names all the events that have it. */
static void note_left_out(const struct attempt *attempt)
{
	struct selection *selection = attempt->selection;
	const size_t count = attempt->variant->event_count;

	for (size_t i = 0; i < count; i++) {
		const char *cause = attempt->events[i].absent;
		struct strings names = {0};

		for (size_t j = i; cause && j < count; j++) {
			if (attempt->events[j].absent &&
			    !strcmp(attempt->events[j].absent, cause)) {
				strings_add(selection->arena, &names, attempt->events[j].name);
				attempt->events[j].absent = NULL;
			}
		}
		if (cause)
			strings_add_once(selection->arena, &selection->notes,
			                 "group %s leaves out %s: %s", attempt->group->name,
			                 strings_summary(selection->arena, &names), cause);
	}
}

static int add_variant(struct attempt *attempt, const char *asked_as)
{
	struct selection *selection = attempt->selection;
	const struct variant *variant = attempt->variant;
	struct bundle bundle = {.name = attempt->group->name, .asked_as = asked_as};

	TRY(add_events(attempt, &bundle));
	*ARENA_PUSH(selection->arena, selection->bundles, selection->bundle_count) = bundle;
	for (size_t i = 0; i < variant->metric_count; i++)
		if (add_metric(attempt, &variant->metrics[i]))
			return group_error_at(attempt->group, variant->metrics[i].line);
	note_left_out(attempt);
	if (variant->note)
		strings_add_once(selection->arena, &selection->notes, "group %s: %s", bundle.name,
		                 variant->note);
	return 0;
}

static const char *no_variant(struct catalog *catalog)
{
	if (catalog_lacks_pmu(catalog))
		return NO_PMU;
	return arena_format(
		catalog->arena,
		"it names no events for this CPU (%s); pcount-events(5) says how to add them",
		machine_identity(catalog->machine)->name);
}

int select_group(struct selection *selection, const struct group *group, const char *asked_as,
                 event_trial *trial)
{
	const char *first_cause = NULL;

	for (size_t i = 0; i < group->variant_count; i++) {
		struct attempt attempt = {
			.selection = selection, .group = group, .variant = &group->variants[i]};

		if (!is_for_model(selection->catalog, attempt.variant))
			continue;

		const int outcome = resolve_variant(&attempt, trial);

		if (outcome != -ENODEV)
			return outcome ? outcome : add_variant(&attempt, asked_as);
		if (!first_cause)
			first_cause = arena_strdup(selection->arena, error_message());
		if (attempt.variant->refusal)
			break;
	}
	return FAIL(ENODEV, "group %s cannot be measured here: %s", group->name,
	            first_cause ? first_cause : no_variant(selection->catalog));
}
