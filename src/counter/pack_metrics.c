/*
 * Puts all of a vendor's metric's operands into one set, so that multiplexing scales them alike.
 * Nearly all such metrics divide by cycles or slots. So an event that another set has already is
 * counted again, as a new event named NAME#2, NAME#3 and so on.
 */
#include <stdlib.h>

#include "counter/access.h"
#include "counter/pack.h"
#include "metric/select.h"

/* Each try costs system calls. */
enum { SETS_TRIED = 4 };

/* The events of one metric that take a core's counter. */
struct core_operands {
	struct metric *metric;
	size_t *events;
	size_t count;
};

static struct core_operands core_operands(struct packer *packer, struct metric *metric)
{
	const struct plan *plan = packer->plan;
	struct core_operands found = {.metric = metric};
	const size_t *operands = metric->formula->events;

	for (size_t i = 0; i < metric->formula->event_count; i++) {
		const struct event *event = &plan->selection->events[operands[i]];

		/* A metric that will have no value is not worth a counter. */
		if (plan->access[operands[i]].status != STATUS_EXACT || event->pinned ||
		    event->exclusive)
			return (struct core_operands){.metric = metric};
		if (event_is_on_core(event))
			*ARENA_PUSH(&packer->scratch, found.events, found.count) = operands[i];
	}
	return found;
}

/* The event, or its copy, in that set; NO_INDEX if there is neither. A copy shares encodings. */
static size_t find_in_set(const struct packer *packer, size_t set, size_t event)
{
	const struct event *events = packer->plan->selection->events;

	for (size_t i = 0; set < packer->set_count && i < packer->sets[set].terms.count; i++) {
		const size_t member = packer->sets[set].terms.items[i].event;

		if (events[member].encodings == events[event].encodings)
			return member;
	}
	return NO_INDEX;
}

static struct core_operands missing_from(struct packer *packer, size_t set,
                                         const struct core_operands *operands)
{
	struct core_operands missing = {.metric = operands->metric};

	for (size_t i = 0; i < operands->count; i++)
		if (find_in_set(packer, set, operands->events[i]) == NO_INDEX)
			*ARENA_PUSH(&packer->scratch, missing.events, missing.count) =
				operands->events[i];
	return missing;
}

/* Of the sets not tried yet, the newest of those that lack the fewest operands, or NO_INDEX. */
static size_t closest_set(const struct packer *packer, const struct core_operands *operands,
                          const bool *is_tried)
{
	size_t best = NO_INDEX, most_shared = 0;

	for (size_t i = 0; i < packer->set_count; i++) {
		const struct set *set = &packer->sets[i];
		size_t shared = 0;

		if (is_tried[i] || !is_core(set) || set->pinned || set->exclusive ||
		    set->turn != ALWAYS_ON)
			continue;
		for (size_t j = 0; j < operands->count; j++)
			shared += find_in_set(packer, i, operands->events[j]) != NO_INDEX;
		if (shared >= most_shared) {
			best = i;
			most_shared = shared;
		}
	}
	return best;
}

/* If another set has the event too, this set gets a copy in its place. */
static void copy_if_shared(struct packer *packer, size_t set, size_t event)
{
	struct plan *plan = packer->plan;
	struct selection *selection = plan->selection;
	struct event copy = selection->events[event];
	const struct access access = plan->access[event];
	struct terms *terms = &packer->sets[set].terms;
	unsigned others = 0;

	for (size_t i = 0; i < packer->set_count; i++)
		others += i != set && find_in_set(packer, i, event) != NO_INDEX;
	if (!others)
		return;
	copy.short_name = copy.short_name ?: copy.name;
	copy.name = arena_format(selection->arena, "%s#%u", copy.name, others + 1);
	for (size_t i = 0; i < terms->count; i++)
		if (terms->items[i].event == event)
			terms->items[i].event = selection->event_count;
	*ARENA_PUSH(selection->arena, selection->events, selection->event_count) = copy;
	*ARENA_PUSH(selection->arena, plan->access, plan->asked_count) = access;
}

static void read_from_set(struct packer *packer, size_t set, struct metric *metric)
{
	struct selection *selection = packer->plan->selection;
	size_t *numbers = ARENA_NEW(&packer->scratch, size_t, selection->event_count);
	const size_t *operands = metric->formula->events;
	bool changes = false;

	for (size_t i = 0; i < metric->formula->event_count; i++) {
		const size_t member = find_in_set(packer, set, operands[i]);

		numbers[operands[i]] = member == NO_INDEX ? operands[i] : member;
		changes |= numbers[operands[i]] != operands[i];
	}
	/* If that fails, the formula still reads the first events, which are counted too. */
	if (changes)
		formula_renumber(selection->arena, numbers, &metric->formula);
}

static bool try_set(struct packer *packer, size_t set, const struct core_operands *operands)
{
	const struct core_operands missing = missing_from(packer, set, operands);

	if (missing.count && !pack_into(packer, set, missing.events, missing.count))
		return false;
	for (size_t i = 0; i < missing.count; i++)
		copy_if_shared(packer, set, missing.events[i]);
	read_from_set(packer, set, operands->metric);
	return true;
}

static void place_operands(struct packer *packer, const struct core_operands *operands)
{
	bool *is_tried = ARENA_NEW(&packer->scratch, bool, packer->set_count);

	for (unsigned tries = 0; tries < SETS_TRIED; tries++) {
		const size_t set = closest_set(packer, operands, is_tried);

		if (set == NO_INDEX)
			break;
		if (try_set(packer, set, operands))
			return;
		is_tried[set] = true;
	}
	try_set(packer, packer->set_count, operands);
}

static int largest_first(const void *left, const void *right)
{
	const struct core_operands *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->metric, b->metric);
}

/* Places large metrics first, since their sets often hold all that smaller ones need. */
void pack_metrics(struct packer *packer)
{
	struct selection *selection = packer->plan->selection;
	struct core_operands *wanted = NULL;
	size_t count = 0;

	for (size_t i = 0; i < selection->metric_count; i++) {
		struct metric *metric = &selection->metrics[i];

		if (metric->grouping == GROUP_OPERANDS ||
		    (metric->grouping == GROUP_UNLESS_WATCHDOG && !watchdog_is_on()))
			*ARENA_PUSH(&packer->scratch, wanted, count) =
				core_operands(packer, metric);
	}
	if (count)
		qsort(wanted, count, sizeof *wanted, largest_first);
	for (size_t i = 0; i < count; i++)
		if (wanted[i].count > 1 && selection->event_count + wanted[i].count < MAX_EVENTS)
			place_operands(packer, &wanted[i]);
}
