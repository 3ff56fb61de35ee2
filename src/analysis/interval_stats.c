#include "analysis/interval_stats.h"

#include <math.h>

/* The number of pairs grows as the square. This many events make 496. */
enum { MAX_RATIO_EVENTS = 32 };

struct interval_stats {
	struct result *result;
	struct totals_options options;
	/* The newest two wait here, since a short last interval joins the one before it. */
	struct span held[2];
	size_t held_count;
	uint64_t *schedules; /* for each event, a hash of when it counted; 0 for all the time */
	struct timeline_maker *timeline;
};

static void list_pairs(struct result *result)
{
	size_t chosen[MAX_RATIO_EVENTS], count = 0;

	for (size_t i = 0; i < result->event_count; i++) {
		const struct column *column = &result->columns[i];

		if (column->unasked || column->is_level ||
		    !status_has_value(result->total->cells[i].status))
			continue;
		if (count == MAX_RATIO_EVENTS) {
			NOTE(result, NOTE_RATIO_LIMIT, .figures = {MAX_RATIO_EVENTS});
			break;
		}
		chosen[count++] = i;
	}
	for (size_t a = 0; a < count; a++)
		for (size_t b = a + 1; b < count; b++)
			*ARENA_PUSH(result->arena, result->ratios, result->ratio_count) =
				(struct ratio){.a = chosen[a], .b = chosen[b]};
}

struct interval_stats *interval_stats_begin(struct result *result,
                                            const struct totals_options *options)
{
	struct arena *arena = result->arena;
	struct interval_stats *intervals = ARENA_NEW(arena, struct interval_stats, 1);
	struct distribution *distributions =
		ARENA_NEW(arena, struct distribution, result->event_count);

	intervals->result = result;
	intervals->options = *options;
	intervals->schedules = ARENA_NEW(arena, uint64_t, result->event_count);
	for (size_t i = 0; i < LENGTH(intervals->held); i++)
		intervals->held[i].values = ARENA_NEW(arena, double, result->event_count);
	for (size_t i = 0; i < result->event_count; i++) {
		result->total->cells[i].distribution = &distributions[i];
		if (options->shape)
			distributions[i].histogram = ARENA_NEW(arena, struct histogram, 1);
	}
	if (options->ratios)
		list_pairs(result);
	if (options->shape)
		intervals->timeline = timeline_begin(result, options->period_ns);
	return intervals;
}

static void add_quotient(struct stats *stats, double numerator, double denominator)
{
	if (denominator > 0 && !isnan(numerator))
		stats_add(stats, numerator / denominator);
}

static void add_span(struct interval_stats *intervals, const struct span *span)
{
	struct result *result = intervals->result;
	const double *values = span->values;
	const double cycles = result->cycles_column == NO_INDEX ? 0 : values[result->cycles_column];

	for (size_t i = 0; i < result->event_count; i++) {
		struct distribution *distribution = result->total->cells[i].distribution;

		if (isnan(values[i]))
			continue;
		stats_add(&distribution->stats, values[i]);
		if (!result->columns[i].is_level)
			add_quotient(&distribution->per_cycle, values[i], cycles);
		if (distribution->histogram)
			histogram_add(result->arena, distribution->histogram,
			              (struct histogram_bin){values[i], values[i], 1});
	}
	for (size_t i = 0; i < result->ratio_count; i++) {
		struct ratio *ratio = &result->ratios[i];

		add_quotient(&ratio->stats[0], values[ratio->a], values[ratio->b]);
		add_quotient(&ratio->stats[1], values[ratio->b], values[ratio->a]);
	}
	if (intervals->timeline)
		timeline_add(intervals->timeline, span);
}

static void release_oldest(struct interval_stats *intervals)
{
	const struct span oldest = intervals->held[0];

	add_span(intervals, &oldest);
	intervals->held[0] = intervals->held[1];
	intervals->held[1] = oldest;
	intervals->held_count--;
}

/* Hashes when an event counted, by FNV-1a. Only events with equal hashes get a ratio. */
static uint64_t extend_schedule(uint64_t schedule, const struct scaled_count *count)
{
	const uint64_t word = isnan(count->value) ? 1 : count->lost_ns ? count->running_ns + 2 : 0;

	return (schedule ^ word) * 0x100000001b3;
}

void interval_stats_add(struct interval_stats *intervals, const struct reading *reading)
{
	const struct result *result = intervals->result;

	if (intervals->held_count == LENGTH(intervals->held))
		release_oldest(intervals);

	struct span *span = &intervals->held[intervals->held_count++];

	*span = (struct span){reading->end_ns, reading->duration_ns, reading->thread, span->values};
	for (size_t i = 0; i < result->event_count; i++) {
		span->values[i] = (double)reading->counts[i].value;
		if (!result->columns[i].total_only)
			intervals->schedules[i] =
				extend_schedule(intervals->schedules[i], &reading->counts[i]);
	}
}

/* Adds a short last interval to the one before. An event that is missing there stays missing. */
static void join(const struct result *result, struct span *span, const struct span *tail)
{
	span->end_ns = tail->end_ns;
	span->duration_ns += tail->duration_ns;
	for (size_t i = 0; i < result->event_count; i++)
		if (!isnan(tail->values[i]) && !result->columns[i].is_level)
			span->values[i] += tail->values[i];
}

void interval_stats_break(struct interval_stats *intervals)
{
	struct span *held = intervals->held;

	if (intervals->held_count == 2 && 2 * held[1].duration_ns < intervals->options.period_ns) {
		join(intervals->result, &held[0], &held[1]);
		intervals->held_count--;
	}
	while (intervals->held_count)
		release_oldest(intervals);
}

void interval_stats_end(struct interval_stats *intervals)
{
	struct result *result = intervals->result;
	size_t kept = 0;

	for (size_t i = 0; i < result->ratio_count; i++) {
		const struct ratio ratio = result->ratios[i];

		if (intervals->schedules[ratio.a] == intervals->schedules[ratio.b])
			result->ratios[kept++] = ratio;
	}
	result->ratio_count = kept;
	if (intervals->timeline)
		result->timeline = timeline_end(intervals->timeline);
}
