/* Builds a selection from -e, -g, -d, --metric, --user and --os. */
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "event/tracepoint.h"
#include "event/vendor/vendor.h"
#include "metric/select.h"

#define SOFTWARE_DEFAULTS "task-clock,context-switches,cpu-migrations,page-faults"
#define HARDWARE_DEFAULTS "cycles,instructions,branches,branch-misses"
#define TRANSLATOR_DEFAULTS "instructions,branches,loads,stores,flops,vector-flops,system-calls"
#define LOAD_EVENTS(cache) cache "-loads," cache "-load-misses"

static const char *const detail_levels[] = {
	LOAD_EVENTS("L1-dcache") "," LOAD_EVENTS("LLC"),
	LOAD_EVENTS("L1-icache") "," LOAD_EVENTS("dTLB") "," LOAD_EVENTS("iTLB"),
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* Compares names without regard to case, except for the modifiers: :h is not :H. */
static bool same_event_name(const char *a, const char *b)
{
	if (!same_name(a, b))
		return false;

	size_t start = strlen(a);

	while (start && !strchr(":/", a[start - 1]))
		start--;
	return !start || !are_modifiers(a + start) || !strcmp(a + start, b + start);
}

size_t selection_find(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->event_count; i++)
		if (same_event_name(selection->events[i].name, name))
			return i;
	return NO_INDEX;
}

bool events_count_alike(const struct event *a, const struct event *b)
{
	if (a->encoding_count != b->encoding_count || a->modes != b->modes)
		return false;
	for (size_t i = 0; i < a->encoding_count; i++) {
		const struct encoding *x = &a->encodings[i], *y = &b->encodings[i];

		if (x->type != y->type || x->bp_type != y->bp_type || x->config != y->config ||
		    x->config1 != y->config1 || x->config2 != y->config2 || x->weight != y->weight)
			return false;
	}
	return true;
}

int selection_append(struct selection *selection, const struct event *event, struct bundle *braces)
{
	if (selection->event_count == MAX_EVENTS)
		return FAIL(E2BIG, "more than the limit of %d events", MAX_EVENTS);
	if (braces)
		*ARENA_PUSH(selection->arena, braces->events, braces->event_count) =
			selection->event_count;
	*ARENA_PUSH(selection->arena, selection->events, selection->event_count) = *event;
	return 0;
}

int selection_insert(struct selection *selection, const struct event *event, size_t *index)
{
	*index = selection_find(selection, event->name);
	if (*index == NO_INDEX) {
		*index = selection->event_count;
		return selection_append(selection, event, NULL);
	}
	if (!events_count_alike(&selection->events[*index], event))
		return FAIL(EINVAL, "two different events are named '%s'", event->name);
	return 0;
}

static bool has_modes(const struct event *event)
{
	return !event->encoding_count || event->encodings->pmu->kind == PMU_CORE ||
	       event->encodings->pmu->kind == PMU_SOFTWARE || event_is_translated(event);
}

int selection_add(struct selection *selection, const char *name, size_t *index)
{
	struct event event;

	*index = selection_find(selection, name);
	if (*index != NO_INDEX)
		return 0;
	TRY(catalog_resolve(selection->catalog, name, &event));
	if (!event.modes && has_modes(&event))
		event.modes = selection->modes;
	return selection_insert(selection, &event, index);
}

bool bundle_has(const struct bundle *bundle, size_t event)
{
	for (size_t i = 0; i < bundle->event_count; i++)
		if (bundle->events[i] == event)
			return true;
	return false;
}

static bool is_in_braces(const struct selection *selection, size_t event)
{
	for (size_t i = 0; i < selection->bundle_count; i++)
		if (bundle_has(&selection->bundles[i], event))
			return true;
	return false;
}

/* Selects an event. Braces get their own copy of it, since each pair is scheduled separately. */
static int add_event(struct selection *selection, const struct listed_event *listed)
{
	const size_t known = selection->event_count;
	struct bundle *braces = listed->braces;
	struct event event;
	size_t index;

	TRY(catalog_resolve(selection->catalog, listed->text, &event));
	TRY(selection_insert(selection, &event, &index));
	if (index < known)
		selection->repeated = event.name;
	if (braces && is_in_braces(selection, index))
		return selection_append(selection, &event, braces);
	if (braces)
		*ARENA_PUSH(selection->arena, braces->events, braces->event_count) = index;
	return 0;
}

/* Expands a glob of tracepoints. If nothing matches, resolving the glob itself gives the reason. */
static int select_matches(struct selection *selection, struct listed_event listed)
{
	const char *const text = listed.text;
	struct strings names = {0};
	struct event_spec spec;

	if (is_glob(text) && !parse_spec(selection->arena, text, &spec) && !spec.has_slashes &&
	    strchr(spec.head, ':'))
		tracepoint_match(selection->catalog->machine, spec.head, &names);
	for (size_t i = 0; i < names.count; i++) {
		listed.text = arena_format(selection->arena, "%s%s", names.items[i],
		                           text + strlen(spec.head));
		listed.typed = NULL;
		TRY(selection->rules->add_event(selection, &listed));
	}
	return names.count ? 0 : selection->rules->add_event(selection, &listed);
}

int select_list(struct selection *selection, const char *text, size_t number)
{
	struct event_items list = {0};

	TRY(split_event_list(selection->arena, text, &list));
	for (size_t i = 0; i < list.count; i++) {
		const struct event_item *item = &list.items[i];
		struct listed_event listed = {.list = number};

		if (item->braced)
			listed.braces = ARENA_PUSH(selection->arena, selection->bundles,
			                           selection->bundle_count);
		for (size_t j = 0; j < item->events.count; j++) {
			listed.text = item->events.items[j];
			listed.typed = item->braced ? item->typed.items[j] : NULL;
			TRY(select_matches(selection, listed));
		}
	}
	return 0;
}

static int select_groups(struct selection *selection, const struct strings *lists)
{
	const struct strings words = group_words(selection->arena, lists);

	if (words.count > MAX_GROUPS)
		return FAIL(E2BIG, "more than the limit of %d groups", MAX_GROUPS);
	for (size_t i = 0; i < words.count; i++) {
		struct group group;

		TRY(group_find(selection->arena, words.items[i], &group));

		const int outcome = select_group(selection, &group, words.items[i]);

		if (outcome == -ENODEV)
			return FAIL(ENODEV, "group %s cannot be measured here: %s", group.name,
			            error_message());
		TRY(outcome);
	}
	return 0;
}

/* Whether there is a core PMU. Without /sys, it asks the kernel. */
static bool has_core_pmu(const struct selection *selection)
{
	struct catalog *catalog = selection->catalog;
	struct event cycles;

	if (catalog_cores(catalog)->items[0]->folder)
		return true;
	return selection->probe && !catalog_try(catalog, "cycles", &cycles) && !cycles.absent &&
	       selection->probe(catalog, &cycles, false);
}

static int add_defaults(struct selection *selection)
{
	const char *translator_metrics[] = {"FP vectorised [%]=100*{vector-flops}/flops",
	                                    "FP per memory reference=flops/(loads+stores)"};

	if (selection->catalog->is_instrumented) {
		TRY(select_list(selection, TRANSLATOR_DEFAULTS, NO_INDEX));
		return select_metrics(selection, &(struct strings){translator_metrics,
		                                                   LENGTH(translator_metrics)});
	}
	TRY(select_list(selection, SOFTWARE_DEFAULTS, NO_INDEX));
	return has_core_pmu(selection) ? select_list(selection, HARDWARE_DEFAULTS, NO_INDEX) : 0;
}

/* The values of --user or --os. */
static int parse_switches(const struct selection *selection, const char *option, const char *text,
                          struct strings *values)
{
	*values = text ? strings_split(selection->arena, text, ',') : (struct strings){0};
	for (size_t i = 0; i < values->count; i++)
		if (strcmp(values->items[i], "0") && strcmp(values->items[i], "1"))
			return FAIL(EINVAL, "%s takes 0 or 1, not '%.40s'", option,
			            values->items[i]);
	if (values->count > 1 && values->count != selection->event_count)
		return FAIL(EINVAL, "%s has %zu values for %zu events: give one, or one for each",
		            option, values->count, selection->event_count);
	return 0;
}

static bool is_on(const struct strings *values, size_t event)
{
	return !values->count || *values->items[values->count > 1 ? event : 0] == '1';
}

/* --user 1 without --os is the default, so it sets no modes. */
static unsigned switched_modes(const struct strings *user, const struct strings *os, size_t event)
{
	if (is_on(user, event) && !os->count)
		return 0;
	return (is_on(user, event) ? MODE_USER : 0U) | (is_on(os, event) ? MODE_KERNEL : 0U);
}

/* An event's own :u or :k wins. */
static int apply_switches(struct selection *selection, const struct choice *choice)
{
	struct strings user, os;

	TRY(parse_switches(selection, "--user", choice->user, &user));
	TRY(parse_switches(selection, "--os", choice->os, &os));
	for (size_t i = 0; i < selection->event_count; i++) {
		struct event *event = &selection->events[i];

		if (!is_on(&user, i) && !is_on(&os, i))
			return FAIL(EINVAL, "--user 0 with --os 0 leaves nothing of '%s' to count",
			            event->name);
		if (!(event->modes & PRIVILEGE_MODES) && has_modes(event))
			event->modes |= switched_modes(&user, &os, i);
	}
	if (user.count <= 1 && os.count <= 1)
		selection->modes = switched_modes(&user, &os, 0);
	return 0;
}

int choice_open_catalog(struct machine *machine, const struct choice *choice,
                        struct catalog **catalog)
{
	*catalog = catalog_make(machine, choice->instrument);
	(*catalog)->suggests_translator = choice->may_suggest_instrument && !choice->instrument;
	for (size_t i = 0; i < choice->event_files.count; i++)
		TRY(vendor_read(*catalog, choice->event_files.items[i]));
	return 0;
}

int selection_resolve(struct machine *machine, const struct choice *choice, event_probe *probe,
                      struct selection *selection)
{
	static const struct selection_rules own_rules = {add_event, add_defaults,
	                                                 .finish = select_obvious_metrics};

	*selection = (struct selection){.arena = machine->arena,
	                                .probe = probe,
	                                .on_cpus = choice->on_cpus,
	                                .all_cpus = choice->all_cpus,
	                                .rules = choice->rules ?: &own_rules};
	TRY(choice_open_catalog(machine, choice, &selection->catalog));
	selection->notes = selection->catalog->notes;
	for (size_t i = 0; i < choice->events.count; i++)
		TRY(select_list(selection, choice->events.items[i], i));
	TRY(select_groups(selection, &choice->groups));
	if (!choice->events.count && !choice->groups.count && !choice->metrics.count &&
	    !choice->vendor_metrics.count)
		TRY(selection->rules->add_defaults(selection));
	for (size_t i = 0; i < MIN(choice->detail, LENGTH(detail_levels)); i++)
		TRY(select_list(selection, detail_levels[i], NO_INDEX));
	TRY(select_vendor_metrics(selection, &choice->vendor_metrics));
	TRY(select_metrics(selection, &choice->metrics));
	TRY(apply_switches(selection, choice));
	return selection->rules->finish(selection);
}

void selection_add_software_defaults(struct selection *selection)
{
	const struct strings names = strings_split(selection->arena, SOFTWARE_DEFAULTS, ',');
	size_t index;

	for (size_t i = 0; i < names.count; i++)
		selection_add(selection, names.items[i], &index);
	select_obvious_metrics(selection);
}
