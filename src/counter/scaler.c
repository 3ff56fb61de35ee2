#include "counter/scaler.h"

#include <math.h>
#include <stdlib.h>

/* A clock group may be ahead by one part in this many: see ignore_clock_skew(). */
enum { SKEW_PARTS = 1024, SKEW_PARTS_BEFORE_6_2 = 16 };

/* One open group's words for a term. */
struct term_words {
	size_t value;     /* NO_INDEX on a type of core that lacks the term */
	size_t offset;    /* of the group */
	bool lacks_event; /* that type of core has none of its terms */
};

/*
 * One part of an event's count: a term in one set at one site. It has a group for each core type.
 * The site's time is split among those groups, so they are summed before scaling.
 */
struct term_count {
	size_t event, term, unit;
	int cpu;
	double weight;
	struct term_words *groups;
	size_t group_count;
	bool has_term; /* in any of the groups */
	size_t clock;
	bool expects_no_wait; /* only another user of the PMU could make it wait */
	const size_t *rows;
	uint64_t lost_so_far;
	double last_rate; /* NAN until it has run */
	/* For the period being measured: */
	uint64_t raw, running, lost;
	bool chosen, missed_core_type;
};

struct scaled_event {
	size_t first_part, part_count;
	bool one_core_type; /* the user named a core type, and some site has it */
};

struct scaler {
	const struct schedule *schedule;
	struct term_count *parts;
	size_t part_count;
	struct scaled_event *events; /* one per event */
	size_t event_count, row_count, kind_count, words;
	bool inherit, is_finished;
	bool has_two_contexts; /* the kernel is older than 6.2; set only if that matters */
	uint64_t *previous, *difference;
	struct scaled_count *counts;
};

static size_t value_word(const struct open_group *open, size_t event, size_t term)
{
	for (size_t i = 0; i < open->member_count; i++)
		if (open->members[i]->event == event && open->members[i]->term == term)
			return open->offset + WORD_VALUES + i;
	return NO_INDEX;
}

/* Whether the group's type of core has any term of the event. It may have fewer than others. */
static bool core_has_event(const struct schedule *schedule, const struct scheduled_group *own,
                           size_t event)
{
	for (size_t i = 0; own->cpu_count && i < schedule->group_count; i++) {
		const struct scheduled_group *group = &schedule_groups(schedule)[i];

		if (!group->cpu_count ||
		    *schedule_cpus(schedule, group).ids != *schedule_cpus(schedule, own).ids)
			continue;
		for (size_t j = 0; j < group->counter_count; j++)
			if (schedule_members(schedule, group)[j].event == event)
				return true;
	}
	return false;
}

static bool expects_no_wait(const struct schedule *schedule, const struct open_group *open)
{
	const bool rotates = schedule->sharing == SHARE_BY_ROTATION && schedule->turn_count;

	return open->clock != NO_INDEX && open->clock != open->offset + WORD_ENABLED &&
	       !open->group->pinned && !rotates && !schedule->multiplexed;
}

/* The open groups [first, end) are one set at one site. */
static void add_part(struct scaler *scaler, struct arena *arena, const struct counters *counters,
                     size_t first, size_t end, const struct scheduled_counter *member,
                     const size_t *rows)
{
	const struct open_group *groups = &counters->groups[first];
	struct term_count *part = ARENA_PUSH(arena, scaler->parts, scaler->part_count);

	*part = (struct term_count){
		.event = member->event,
		.term = member->term,
		.unit = groups->unit,
		.cpu = groups->cpu,
		.weight = member->weight,
		.groups = ARENA_NEW(arena, struct term_words, end - first),
		.group_count = end - first,
		.clock = groups->clock,
		.expects_no_wait = expects_no_wait(counters->schedule, groups),
		.rows = rows ? rows + first * scaler->kind_count : NULL,
		.last_rate = NAN,
	};
	for (size_t i = 0; i < part->group_count; i++) {
		const size_t value = value_word(&groups[i], part->event, part->term);

		part->groups[i] = (struct term_words){
			value, groups[i].offset,
			value == NO_INDEX &&
				!core_has_event(counters->schedule, groups[i].group, part->event)};
		part->has_term |= value != NO_INDEX;
	}
}

static bool has_part(const struct scaler *scaler, size_t since,
                     const struct scheduled_counter *member)
{
	for (size_t i = since; i < scaler->part_count; i++)
		if (scaler->parts[i].event == member->event &&
		    scaler->parts[i].term == member->term)
			return true;
	return false;
}

/* Adds a part for each term of the set, even if this type of core has no member for it. */
static void add_parts(struct scaler *scaler, struct arena *arena, const struct counters *counters,
                      size_t first, size_t end, const size_t *rows)
{
	const struct schedule *schedule = counters->schedule;
	const size_t since = scaler->part_count;

	for (size_t i = 0; i < schedule->group_count; i++) {
		const struct scheduled_group *group = &schedule_groups(schedule)[i];

		if (group->set != counters->groups[first].group->set)
			continue;
		for (size_t j = 0; j < group->counter_count; j++) {
			const struct scheduled_counter *member =
				&schedule_members(schedule, group)[j];

			if (member->event != NO_INDEX &&
			    counters->access[member->event].status == STATUS_EXACT &&
			    !has_part(scaler, since, member))
				add_part(scaler, arena, counters, first, end, member, rows);
		}
	}
}

static bool same_set_and_site(const struct open_group *a, const struct open_group *b)
{
	return b->group && a->group->set == b->group->set && a->unit == b->unit && a->cpu == b->cpu;
}

static int compare_sites(const struct term_count *a, const struct term_count *b)
{
	return COMPARE(a->unit, b->unit) ?: COMPARE(a->cpu, b->cpu);
}

static int compare_parts(const void *left, const void *right)
{
	const struct term_count *a = left, *b = right;

	return COMPARE(a->event, b->event) ?: COMPARE(a->term, b->term) ?: compare_sites(a, b);
}

/* Sorts the parts, so that those of each event are adjacent. */
static void index_events(struct scaler *scaler, const struct schedule *schedule)
{
	if (scaler->part_count)
		qsort(scaler->parts, scaler->part_count, sizeof *scaler->parts, compare_parts);
	for (size_t i = scaler->part_count; i--;) {
		const size_t event = scaler->parts[i].event;
		struct scaled_event *scaled_event = &scaler->events[event];

		scaled_event->first_part = i;
		scaled_event->part_count++;
		scaled_event->one_core_type |=
			schedule_events(schedule)[event].one_core_type && scaler->parts[i].has_term;
	}
}

struct scaler *scaler_make(struct arena *arena, const struct counters *counters,
                           const struct scaler_rows *rows)
{
	struct scaler *scaler = ARENA_NEW(arena, struct scaler, 1);

	scaler->schedule = counters->schedule;
	scaler->event_count = counters->schedule->event_count;
	scaler->row_count = rows ? rows->row_count : 0;
	scaler->kind_count = rows ? rows->kind_count : 0;
	scaler->words = counters->words;
	scaler->inherit = counters->inherit;
	scaler->has_two_contexts = counters->inherit && linux_is_before("6.2");
	scaler->previous = ARENA_NEW(arena, uint64_t, scaler->words);
	scaler->difference = ARENA_NEW(arena, uint64_t, scaler->words);
	scaler->events = ARENA_NEW(arena, struct scaled_event, scaler->event_count);
	scaler->counts = ARENA_NEW(arena, struct scaled_count,
	                           (1 + scaler->row_count) * scaler->event_count);
	for (size_t first = 0, end; first < counters->group_count; first = end) {
		const struct open_group *open = &counters->groups[first];

		end = first + 1;
		if (!open->group)
			continue;
		while (end < counters->group_count &&
		       same_set_and_site(open, &counters->groups[end]))
			end++;
		add_parts(scaler, arena, counters, first, end, rows ? rows->rows : NULL);
	}
	index_events(scaler, counters->schedule);
	return scaler;
}

/*
 * Reads a part's count and times. With `totals`, time is lost only when the shortfall grows beyond
 * its earlier maximum, since groups are read in turn and can briefly run ahead of the clock group.
 */
static void read_part(struct term_count *part, const struct scaled_event *scaled_event,
                      const uint64_t *difference, const uint64_t *totals)
{
	const uint64_t *times = totals ? totals : difference;
	const uint64_t wanted = part->clock == NO_INDEX ? 0 : times[part->clock];
	uint64_t running = 0;

	if (!totals) {
		part->lost_so_far = 0;
		part->last_rate = NAN;
	}
	part->raw = part->running = part->lost = 0;
	part->missed_core_type = false;
	for (size_t i = 0; i < part->group_count; i++) {
		const struct term_words *words = &part->groups[i];
		const uint64_t running_ns = difference[words->offset + WORD_RUNNING];

		running += times[words->offset + WORD_RUNNING];
		part->running += running_ns;
		if (words->value != NO_INDEX)
			part->raw += difference[words->value];
		else if (words->lacks_event && running_ns && !scaled_event->one_core_type)
			part->missed_core_type = true;
	}
	if (wanted > running + part->lost_so_far)
		part->lost = wanted - running - part->lost_so_far;
	part->lost_so_far += part->lost;
	if (part->running)
		part->last_rate = (double)part->raw / (double)part->running;
}

/*
 * Clears the lost time if the groups together ran for all of their time_enabled. Before Linux 6.2 a
 * task has separate contexts for hardware and software events, and the kernel stops the hardware
 * one first. So a clock group gains a little at each context switch, and more at each exit.
 *
 * An inherited group's time_enabled may lack the waits of children that have exited, so then the
 * clock group must nearly agree too. Early in a run a few exits can exceed that share, and so a
 * small excess is left for a later snapshot to judge.
 */
static void ignore_clock_skew(const struct scaler *scaler, struct term_count *parts, size_t count,
                              const uint64_t *difference, const uint64_t *totals)
{
	const uint64_t *times = totals ? totals : difference;
	uint64_t clock = 0, enabled = UINT64_MAX, running = 0;

	for (size_t i = 0; i < count; i++) {
		if (!parts[i].expects_no_wait)
			return;
		clock += times[parts[i].clock];
		for (size_t j = 0; j < parts[i].group_count; j++) {
			enabled = MIN(enabled, times[parts[i].groups[j].offset + WORD_ENABLED]);
			running += times[parts[i].groups[j].offset + WORD_RUNNING];
		}
	}

	const uint64_t gain = clock - MIN(clock, running);
	const bool is_skew =
		(!scaler->inherit && running) ||
		gain <= running / (scaler->has_two_contexts ? SKEW_PARTS_BEFORE_6_2 : SKEW_PARTS);
	const bool is_early = scaler->has_two_contexts && totals && !scaler->is_finished &&
	                      (double)gain < MULTIPLEX_SLICE_NS;

	for (size_t i = 0; running >= enabled && (is_skew || is_early) && i < count; i++) {
		if (!is_skew)
			parts[i].lost_so_far -= parts[i].lost;
		parts[i].lost = 0;
	}
}

static void add_to_rows(struct scaler *scaler, const struct term_count *part,
                        const struct scaled_count *count)
{
	counts_add(&scaler->counts[part->event], count, 1);
	for (size_t i = 0; i < scaler->kind_count; i++)
		if (part->rows[i] != NO_INDEX)
			counts_add(&scaler->counts[(1 + part->rows[i]) * scaler->event_count +
			                           part->event],
			           count, 1);
}

/* A site that did not run is extrapolated from its last rate, or else from the other sites. */
static void add_part_count(struct scaler *scaler, const struct term_count *part, double others_rate)
{
	struct scaled_count scaled = {
		.value = part->raw, .running_ns = part->running, .lost_ns = part->lost};
	const uint64_t unseen = scaler->schedule->no_scale ? 0 : part->lost;

	if (part->running)
		scaled.value *= 1 + (long double)unseen / part->running;
	else if (unseen)
		scaled.value =
			(isnan(part->last_rate) ? others_rate : part->last_rate) * (double)unseen;
	scaled.value *= part->weight;
	add_to_rows(scaler, part, &scaled);
}

/*
 * Adds up the parts of one term. If a site has several, it uses the one that ran longest. Returns
 * false if the term waited and never ran.
 */
static bool add_term(struct scaler *scaler, struct term_count *parts, size_t count)
{
	uint64_t raw = 0, running = 0, lost = 0;

	for (size_t i = 0, best = 0; i < count; i++) {
		parts[i].chosen = false;
		if (parts[i].running > parts[best].running)
			best = i;
		if (i + 1 < count && !compare_sites(&parts[i], &parts[i + 1]))
			continue;
		if (parts[best].has_term) {
			parts[best].chosen = true;
			raw += parts[best].raw;
			running += parts[best].running;
			lost += parts[best].lost;
		}
		best = i + 1;
	}
	for (size_t i = 0; i < count; i++)
		if (parts[i].chosen)
			add_part_count(scaler, &parts[i],
			               running ? (double)raw / (double)running : 0);
	return running || !lost;
}

static void measure_event(struct scaler *scaler, size_t event, const uint64_t *difference,
                          const uint64_t *totals)
{
	struct scaled_event *scaled_event = &scaler->events[event];
	struct term_count *parts = scaler->parts + scaled_event->first_part;
	const bool is_level = schedule_events(scaler->schedule)[event].is_level;
	bool ran = !is_level || totals;

	if (is_level && totals)
		for (size_t i = 0; i < scaled_event->part_count; i++)
			scaler->difference[parts[i].groups->value] = totals[parts[i].groups->value];
	for (size_t end = 1, term = 0, unit = 0; end <= scaled_event->part_count; end++) {
		const bool term_ends =
			end == scaled_event->part_count || parts[end].term != parts[term].term;

		read_part(&parts[end - 1], scaled_event, difference, totals);
		if (term_ends || parts[end].unit != parts[unit].unit) {
			ignore_clock_skew(scaler, parts + unit, end - unit, difference, totals);
			unit = end;
		}
		if (term_ends) {
			ran &= add_term(scaler, parts + term, end - term);
			term = end;
		}
	}
	if (is_level)
		scaler->counts[event].value /= scaled_event->part_count;
	for (size_t row = 0; !ran && row <= scaler->row_count; row++) {
		struct scaled_count *scaled = &scaler->counts[row * scaler->event_count + event];

		*scaled = (struct scaled_count){.value = NAN,
		                                .lost_ns = scaled->running_ns + scaled->lost_ns};
	}
	for (size_t i = 0; i < scaled_event->part_count; i++)
		if (parts[i].missed_core_type)
			add_to_rows(scaler, &parts[i],
			            &(struct scaled_count){.value = NAN, .missed_core_type = true});
}

static const struct scaled_count *measure(struct scaler *scaler, const uint64_t *difference,
                                          const uint64_t *totals)
{
	for (size_t i = 0; i < (1 + scaler->row_count) * scaler->event_count; i++)
		scaler->counts[i] = (struct scaled_count){.value = NAN};
	for (size_t i = 0; i < scaler->event_count; i++)
		if (scaler->events[i].part_count)
			measure_event(scaler, i, difference, totals);
	return scaler->counts;
}

const struct scaled_count *scaler_advance(struct scaler *scaler, const uint64_t *snapshot)
{
	/* A sum over tasks can drop briefly while one exits. The next reading corrects that. */
	for (size_t i = 0; i < scaler->words; i++) {
		scaler->difference[i] = MAX(snapshot[i], scaler->previous[i]) - scaler->previous[i];
		scaler->previous[i] += scaler->difference[i];
	}
	return measure(scaler, scaler->difference, snapshot);
}

const struct scaled_count *scaler_finish(struct scaler *scaler, const uint64_t *snapshot)
{
	scaler->is_finished = true;
	return scaler_advance(scaler, snapshot);
}

const struct scaled_count *scaler_measure(struct scaler *scaler, const uint64_t *difference)
{
	return measure(scaler, difference, NULL);
}

const struct scaled_count *scaler_excess(struct scaler *scaler, const uint64_t *snapshot)
{
	for (size_t i = 0; i < scaler->words; i++)
		scaler->difference[i] = MAX(scaler->previous[i], snapshot[i]) - snapshot[i];
	return measure(scaler, scaler->difference, NULL);
}
