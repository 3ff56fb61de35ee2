#include "counter/pack.h"

#include "base/error.h"
#include "counter/access.h"

/* Each try costs system calls, so only the newest sets are searched for room. */
enum { SETS_SEARCHED = 8 };

static bool terms_have(const struct terms *terms, struct term term)
{
	for (size_t i = 0; i < terms->count; i++)
		if (terms->items[i].event == term.event && terms->items[i].index == term.index)
			return true;
	return false;
}

static void add_term(struct packer *packer, struct terms *terms, struct term term)
{
	if (!terms_have(terms, term))
		*ARENA_PUSH(&packer->scratch, terms->items, terms->count) = term;
}

static void add_terms(struct packer *packer, struct terms *terms, const struct terms *more)
{
	for (size_t i = 0; i < more->count; i++)
		add_term(packer, terms, more->items[i]);
}

static struct terms terms_of(struct packer *packer, const size_t *events, size_t count)
{
	struct terms terms = {0};

	for (size_t i = 0; i < count; i++) {
		const struct event *event = &packer->plan->selection->events[events[i]];

		if (packer->plan->access[events[i]].status != STATUS_EXACT ||
		    event_is_translated(event))
			continue;
		for (size_t j = 0; j < event->encoding_count; j++)
			add_term(packer, &terms,
			         (struct term){events[i], event->encodings[j].term});
	}
	return terms;
}

/* Returns an empty set of the term's kind: its PMU, how it holds that, its turn and its cgroup. */
static struct set kind_of(const struct packer *packer, struct term term, int turn)
{
	const struct pmu *pmu = term_pmu(packer->plan, term);
	const struct event *event = &packer->plan->selection->events[term.event];
	const bool pinned = pmu && event->pinned;
	const bool takes_turns = !pinned && !(pmu && pmu->kind == PMU_SHARED);

	return (struct set){.pmu = pmu,
	                    .pinned = pinned,
	                    .exclusive = pmu && event->exclusive,
	                    .turn = takes_turns ? turn : ALWAYS_ON,
	                    .cgroup_number = event->cgroup_number};
}

static bool same_kind(const struct set *a, const struct set *b)
{
	return a->pmu == b->pmu && a->pinned == b->pinned && a->exclusive == b->exclusive &&
	       a->turn == b->turn && a->cgroup_number == b->cgroup_number;
}

/* The set that has the term, or NO_INDEX. A term is placed once in each turn that wants it. */
static size_t find_set(const struct packer *packer, struct term term, int turn)
{
	for (size_t i = 0; i < packer->set_count; i++) {
		const struct set *set = &packer->sets[i];

		if ((turn == ALWAYS_ON || set->turn == turn || set->turn == ALWAYS_ON) &&
		    terms_have(&set->terms, term))
			return i;
	}
	return NO_INDEX;
}

static enum fit try_set(struct packer *packer, const struct set *set)
{
	const enum fit fit = set_fit(packer->plan, set);

	packer->counter_is_held |= fit == FIT_OPENS && is_core(set);
	return fit;
}

/* Whether the set runs beside the pinned ones, which are never multiplexed out. */
static bool runs(struct packer *packer, const struct set *set)
{
	const bool runs_with_pinned =
		packer->plan->options.sharing != SHARE_BY_PASSES && !set->pinned;
	struct set together = *set;

	together.terms = (struct terms){0};
	for (size_t i = 0; runs_with_pinned && i < packer->set_count; i++)
		if (packer->sets[i].pinned && packer->sets[i].pmu == set->pmu)
			add_terms(packer, &together.terms, &packer->sets[i].terms);
	if (!together.terms.count)
		return try_set(packer, set) == FIT_RUNS;
	add_terms(packer, &together.terms, &set->terms);
	return try_set(packer, &together) == FIT_RUNS;
}

static bool try_adding(struct packer *packer, struct set *set, const struct terms *terms)
{
	const size_t before = set->terms.count;

	add_terms(packer, &set->terms, terms);
	if (set->terms.count == before || runs(packer, set))
		return true;
	set->terms.count = before;
	return false;
}

static bool join_a_set(struct packer *packer, const struct set *wanted)
{
	size_t searched = 0;

	for (size_t i = packer->set_count; i-- && searched < SETS_SEARCHED;) {
		if (!same_kind(&packer->sets[i], wanted))
			continue;
		if (try_adding(packer, &packer->sets[i], &wanted->terms))
			return true;
		searched++;
	}
	return false;
}

static void add_set(struct packer *packer, const struct set *set)
{
	*ARENA_PUSH(&packer->scratch, packer->sets, packer->set_count) = *set;
}

bool pack_into(struct packer *packer, size_t index, const size_t *events, size_t count)
{
	const struct terms terms = terms_of(packer, events, count);
	struct set set = kind_of(packer, terms.items[0], ALWAYS_ON);

	if (index < packer->set_count)
		return try_adding(packer, &packer->sets[index], &terms);
	if (!try_adding(packer, &set, &terms))
		return false;
	add_set(packer, &set);
	return true;
}

/*
 * Places the unplaced terms of wanted's kind, if they fit in one set. It prefers a set that has
 * some of `terms` already, then any set with room, then a new set.
 */
static void place_kind(struct packer *packer, const struct terms *terms, struct set wanted,
                       int turn)
{
	struct set *related_set = NULL;

	for (size_t i = 0; i < terms->count; i++) {
		const struct set kind = kind_of(packer, terms->items[i], turn);

		if (!same_kind(&kind, &wanted))
			continue;

		const size_t set = find_set(packer, terms->items[i], turn);

		if (set == NO_INDEX)
			add_term(packer, &wanted.terms, terms->items[i]);
		else if (same_kind(&packer->sets[set], &wanted))
			related_set = &packer->sets[set];
	}
	if ((related_set && try_adding(packer, related_set, &wanted.terms)) ||
	    join_a_set(packer, &wanted))
		return;
	if (wanted.terms.count == 1 || runs(packer, &wanted))
		add_set(packer, &wanted);
}

/* Keeps terms together where they fit, and leaves the others for later. */
static void place_together(struct packer *packer, struct terms terms, int turn)
{
	struct set tried = {0};

	for (size_t i = 0, tries = 0; i < terms.count; i++) {
		const struct set kind = kind_of(packer, terms.items[i], turn);

		if (find_set(packer, terms.items[i], turn) != NO_INDEX ||
		    (tries++ && same_kind(&kind, &tried)))
			continue;
		place_kind(packer, &terms, kind, turn);
		tried = kind;
	}
}

static void place_singly(struct packer *packer, struct terms terms, int turn)
{
	for (size_t i = 0; i < terms.count; i++)
		place_together(packer, (struct terms){&terms.items[i], 1}, turn);
}

static void place_related(struct packer *packer, const struct terms *terms, const size_t *events,
                          size_t count, int turn)
{
	const struct terms related = terms_of(packer, events, count);

	for (size_t i = 0; i < related.count; i++)
		if (!terms_have(terms, related.items[i]))
			return;
	place_together(packer, related, turn);
}

/* Keeps together as much as fits: all terms, then each bundle, then each metric's operands. */
static void place(struct packer *packer, struct terms terms, int turn)
{
	const struct selection *selection = packer->plan->selection;

	place_together(packer, terms, turn);
	for (size_t i = 0; i < selection->bundle_count; i++)
		place_related(packer, &terms, selection->bundles[i].events,
		              selection->bundles[i].event_count, turn);
	if (turn == ALWAYS_ON)
		pack_metrics(packer);
	for (size_t i = 0; i < selection->metric_count; i++)
		place_related(packer, &terms, selection->metrics[i].formula->events,
		              selection->metrics[i].formula->event_count, turn);
	place_singly(packer, terms, turn);
}

static int refuse_braces(struct packer *packer, const struct bundle *bundle)
{
	struct strings names = {0};

	for (size_t i = 0; i < bundle->event_count; i++)
		strings_add(&packer->scratch, &names,
		            packer->plan->selection->events[bundle->events[i]].name);
	return FAIL(
		EINVAL,
		"{%s} needs more counters at once than this CPU has: split it, or drop the braces",
		strings_summary(&packer->scratch, &names));
}

static bool is_weak(const struct selection *selection, const struct bundle *bundle)
{
	for (size_t i = 0; i < bundle->event_count; i++)
		if (selection->events[bundle->events[i]].weak)
			return true;
	return false;
}

/* Only core events can be multiplexed apart. Software events in the braces join their set. */
static int place_braces(struct packer *packer, const struct bundle *bundle, int turn)
{
	const struct terms terms = terms_of(packer, bundle->events, bundle->event_count);
	struct set wanted = {.turn = turn};

	for (size_t i = 0; i < terms.count; i++) {
		const struct set kind = kind_of(packer, terms.items[i], turn);

		if (!i || kind.cgroup_number != wanted.cgroup_number)
			wanted.cgroup_number = i ? 0 : kind.cgroup_number;
		if (is_core(&kind)) {
			wanted.pmu = kind.pmu;
			wanted.pinned |= kind.pinned;
			wanted.exclusive |= kind.exclusive;
		}
		if (is_core(&kind) || !kind.pmu)
			add_term(packer, &wanted.terms, terms.items[i]);
	}
	if (!wanted.pmu || join_a_set(packer, &wanted))
		return 0;

	const enum fit fit = try_set(packer, &wanted);

	if (fit != FIT_RUNS && is_weak(packer->plan->selection, bundle))
		return 0;
	if (fit == FIT_NONE)
		return refuse_braces(packer, bundle);
	add_set(packer, &wanted);
	return 0;
}

static bool is_in_braces(const struct selection *selection, size_t event)
{
	for (size_t i = 0; i < selection->bundle_count; i++)
		for (size_t j = 0; j < selection->bundles[i].event_count; j++)
			if (!selection->bundles[i].name && selection->bundles[i].events[j] == event)
				return true;
	return false;
}

int pack_events(struct packer *packer)
{
	struct selection *selection = packer->plan->selection;
	const bool bundles_take_turns =
		packer->plan->options.sharing == SHARE_BY_ROTATION && selection->bundle_count > 1;
	size_t *events = ARENA_NEW(&packer->scratch, size_t, selection->event_count);

	for (size_t i = 0; i < selection->event_count; i++) {
		events[i] = i;
		if (selection->events[i].pinned && !is_in_braces(selection, i))
			place_singly(packer, terms_of(packer, &i, 1), ALWAYS_ON);
	}
	for (size_t i = 0; i < selection->bundle_count; i++) {
		const struct bundle *bundle = &selection->bundles[i];
		const int turn = bundles_take_turns ? (int)i : ALWAYS_ON;

		if (!bundle->name)
			TRY(place_braces(packer, bundle, turn));
		if (bundles_take_turns)
			place(packer, terms_of(packer, bundle->events, bundle->event_count), turn);
	}
	place(packer, terms_of(packer, events, selection->event_count), ALWAYS_ON);
	if (packer->counter_is_held)
		strings_add_once(selection->arena, &selection->notes,
		                 "some events that fit the CPU cannot count together, because %s",
		                 watchdog_is_on() ? WATCHDOG_HOLDS_COUNTER
		                                  : "another user of the PMU holds counters");
	return 0;
}

bool pack_spare(struct packer *packer, size_t event)
{
	const struct terms terms = terms_of(packer, &event, 1);
	const bool on_core = event_is_on_core(&packer->plan->selection->events[event]);
	const bool every_set = packer->plan->options.sharing != SHARE_BY_PASSES;
	struct set **joined = ARENA_NEW(&packer->scratch, struct set *, packer->set_count);
	size_t joined_count = 0;

	for (size_t i = 0; on_core && terms.count && i < packer->set_count; i++) {
		struct set *set = &packer->sets[i];

		if (!is_core(set) || (joined_count && !every_set))
			continue;
		if (!try_adding(packer, set, &terms)) {
			while (joined_count)
				joined[--joined_count]->terms.count -= terms.count;
			return false;
		}
		joined[joined_count++] = set;
	}
	place_singly(packer, terms, ALWAYS_ON);
	return terms.count;
}

/* Whether the set must wait for another of the same PMU. */
static bool competes(const struct packer *packer, const struct set *set)
{
	for (size_t i = 0; set->pmu && !set->pinned && i < packer->set_count; i++) {
		const struct set *other = &packer->sets[i];

		if (other != set && other->pmu == set->pmu && !other->pinned)
			return true;
	}
	return false;
}

/* Under --exact, pass n has the n-th set of each PMU. */
static void number_passes(struct packer *packer)
{
	for (size_t i = 0; i < packer->set_count; i++) {
		struct set *set = &packer->sets[i];

		set->turn = 0;
		for (size_t j = 0; j < i; j++)
			set->turn += set->pmu && packer->sets[j].pmu == set->pmu;
	}
}

/* Under -rotate, each core set of a bundle gets a turn, as does any other that competes. */
static void number_turns(struct packer *packer)
{
	int next = 0, bundle = ALWAYS_ON, first_of_bundle = 0;
	bool first_has_core = false;

	for (size_t i = 0; i < packer->set_count; i++) {
		struct set *set = &packer->sets[i];

		if (set->turn == ALWAYS_ON) {
			if (is_core(set) && competes(packer, set))
				set->turn = next++;
			continue;
		}
		if (set->turn != bundle) {
			bundle = set->turn;
			first_of_bundle = next++;
			first_has_core = false;
		}
		set->turn = is_core(set) && first_has_core ? next++ : first_of_bundle;
		first_has_core |= is_core(set);
	}
}

/* Software events join a core set that has the PMU to itself, so that one read() gets both. */
static void merge_software(struct packer *packer, struct set *software)
{
	struct set *host = NULL;

	for (size_t i = 0; i < packer->set_count; i++) {
		struct set *set = &packer->sets[i];

		if (!is_core(set) || (set->turn != software->turn && set->turn != ALWAYS_ON))
			continue;
		if (host || set->pinned || set->exclusive || set->turn != software->turn ||
		    set->cgroup_number != software->cgroup_number)
			return;
		host = set;
	}
	if (!host || (catalog_cores(packer->plan->selection->catalog)->count > 1 &&
	              !packer->plan->options.sample_event))
		return;
	add_terms(packer, &host->terms, &software->terms);
	software->terms.count = 0;
}

/* A single turn is the same as none. */
static int assign_turns(struct packer *packer)
{
	int count = 0;

	if (packer->plan->options.sharing == SHARE_BY_PASSES)
		number_passes(packer);
	if (packer->plan->options.sharing == SHARE_BY_ROTATION)
		number_turns(packer);
	for (size_t i = 0; i < packer->set_count; i++)
		count = MAX(count, packer->sets[i].turn + 1);
	for (size_t i = 0; count == 1 && i < packer->set_count; i++)
		packer->sets[i].turn = ALWAYS_ON;
	return count > 1 ? count : 0;
}

void pack_finish(struct packer *packer)
{
	struct plan *plan = packer->plan;
	size_t software_sets = 0;

	plan->turn_count = assign_turns(packer);
	for (size_t i = 0; i < packer->set_count; i++)
		if (!packer->sets[i].pmu && (plan->turn_count || !software_sets++))
			merge_software(packer, &packer->sets[i]);
	for (size_t i = 0; i < packer->set_count; i++) {
		const size_t first = plan->group_count;

		if (packer->sets[i].terms.count)
			set_groups(plan, &packer->sets[i], plan->selection->arena, &plan->groups,
			           &plan->group_count);
		for (size_t j = first; j < plan->group_count; j++)
			plan->groups[j].set = i;
	}
}
