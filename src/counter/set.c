/* Makes the kernel groups for a set, and tests whether they fit the counters. */
#include "counter/pack.h"

#include <string.h>

#include "counter/attr.h"

/* The kernel limits a group read to 16 KiB, and its work is quadratic in the size of a group. */
enum { MAX_MEMBERS = 256 };

/* The term's encoding that can join a group on that PMU. If `pmu` is NULL, any will do. */
static const struct encoding *find_encoding(const struct event *event, size_t term,
                                            const struct pmu *pmu)
{
	for (size_t i = 0; i < event->encoding_count; i++) {
		const struct encoding *encoding = &event->encodings[i];

		if (encoding->term == term &&
		    (!pmu || encoding->pmu == pmu || encoding->pmu->kind != PMU_CORE))
			return encoding;
	}
	return NULL;
}

static const struct encoding *term_encoding(const struct plan *plan, struct term term,
                                            const struct pmu *pmu)
{
	return find_encoding(&plan->selection->events[term.event], term.index, pmu);
}

const struct pmu *term_pmu(const struct plan *plan, struct term term)
{
	const struct pmu *pmu = term_encoding(plan, term, NULL)->pmu;

	if (pmu->kind == PMU_CORE)
		return catalog_cores(plan->selection->catalog)->items[0];
	return pmu->kind == PMU_SHARED ? pmu : NULL;
}

/* Moves the member of that encoding to the front, or else puts the leader there. */
static void lead_with(struct arena *arena, struct counter_group *group, struct member leader)
{
	size_t at = 0;

	while (at < group->member_count &&
	       (group->members[at].encoding->type != leader.encoding->type ||
	        group->members[at].encoding->config != leader.encoding->config))
		at++;
	if (at == group->member_count)
		*ARENA_PUSH(arena, group->members, group->member_count) = leader;

	const struct member first = group->members[at];

	memmove(group->members + 1, group->members, at * sizeof first);
	group->members[0] = first;
}

static const struct encoding *cycles_on(const struct plan *plan, const struct pmu *pmu)
{
	struct event cycles;

	if (catalog_resolve(plan->selection->catalog, "cycles", &cycles) < 0)
		return NULL;
	return find_encoding(&cycles, 0, pmu);
}

/*
 * Chooses `slots` for top-down events, and otherwise a hardware event. A core type that has none of
 * the events is led by cycles, whose time_running shows that the task ran there and did not wait.
 */
static struct member choose_leader(const struct plan *plan, const struct counter_group *group)
{
	const struct encoding *leader = NULL;

	for (size_t i = group->member_count; i--;) {
		const struct member *member = &group->members[i];

		if (member->encoding->leader)
			return (struct member){.event = NO_INDEX,
			                       .encoding = member->encoding->leader,
			                       .modes = member_modes(plan, member)};
		if (member->encoding->pmu == group->pmu)
			leader = member->encoding;
	}
	return (struct member){.event = NO_INDEX,
	                       .encoding = leader ? leader : cycles_on(plan, group->pmu)};
}

static struct counter_group make_group(const struct plan *plan, const struct set *set,
                                       const struct pmu *pmu, struct arena *arena)
{
	struct counter_group group = {.pmu = pmu,
	                              .pinned = set->pinned,
	                              .exclusive = set->exclusive,
	                              .turn = set->turn,
	                              .cgroup_number = set->cgroup_number};
	const struct encoding *sample_event =
		plan->options.sample_event ? find_encoding(plan->options.sample_event, 0, pmu)
					   : NULL;

	/* The sampling event comes first, to get the fixed cycle counter, which may sample best. */
	if (sample_event)
		*ARENA_PUSH(arena, group.members, group.member_count) = (struct member){
			.event = NO_INDEX, .encoding = sample_event, .samples = true};
	for (size_t i = 0; i < set->terms.count; i++) {
		const struct term term = set->terms.items[i];
		const struct encoding *encoding = term_encoding(plan, term, pmu);

		if (encoding)
			*ARENA_PUSH(arena, group.members, group.member_count) =
				(struct member){.event = term.event, .encoding = encoding};
	}

	const struct member leader = choose_leader(plan, &group);

	if (leader.encoding)
		lead_with(arena, &group, leader);
	return group;
}

void set_groups(const struct plan *plan, const struct set *set, struct arena *arena,
                struct counter_group **groups, size_t *count)
{
	const struct pmu *own =
		set->pmu ? set->pmu : term_encoding(plan, set->terms.items[0], NULL)->pmu;
	const struct pmus pmus = own->kind == PMU_CORE ? *catalog_cores(plan->selection->catalog)
	                                               : (struct pmus){&own, 1};

	for (size_t i = 0; i < pmus.count; i++) {
		const struct counter_group group = make_group(plan, set, pmus.items[i], arena);

		if (group.member_count)
			*ARENA_PUSH(arena, *groups, *count) = group;
	}
}

static bool fits_model(const struct plan *plan, const struct counter_group *group)
{
	struct catalog *catalog = plan->selection->catalog;
	unsigned taken = 0;

	for (size_t i = 0; i < group->member_count; i++)
		if (group->members[i].encoding->pmu == group->pmu)
			taken += catalog_counters_taken(catalog, group->members[i].encoding);
	return taken <= catalog_counters(catalog, group->pmu);
}

/* Whether all top-down events have the modes of `slots`, in which the driver counts them. */
static bool has_leaders_modes(const struct plan *plan, const struct counter_group *group)
{
	const unsigned modes = member_modes(plan, group->members) | MODE_HYPERVISOR;

	for (size_t i = 1; i < group->member_count; i++)
		if (group->members[i].encoding->leader &&
		    (member_modes(plan, &group->members[i]) | MODE_HYPERVISOR) != modes)
			return false;
	return true;
}

static enum fit group_fit(const struct plan *plan, const struct counter_group *group)
{
	if (!has_leaders_modes(plan, group))
		return FIT_NONE;
	if (plan->options.dry)
		return fits_model(plan, group) ? FIT_RUNS : FIT_NONE;
	return probe_fit(plan, group, 1);
}

enum fit set_fit(const struct plan *plan, const struct set *set)
{
	SCRATCH_ARENA(scratch);
	struct counter_group *groups = NULL;
	size_t count = 0;
	enum fit worst = set->terms.count <= MAX_MEMBERS ? FIT_RUNS : FIT_NONE;

	if (worst != FIT_NONE && set->pmu)
		set_groups(plan, set, &scratch, &groups, &count);
	for (size_t i = 0; worst != FIT_NONE && i < count; i++) {
		const enum fit fit = group_fit(plan, &groups[i]);

		worst = MIN(worst, fit);
	}
	return worst;
}
