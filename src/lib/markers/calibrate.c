#include "lib/markers/calibrate.h"

#include <pcount.h>

#include "lib/process.h"

/* The minimum over this many rounds is used, since noise only adds. */
enum { ROUNDS = 8 };

static uint64_t uncalibrated_ns(const struct recorder *recorder, const struct thread_region *region)
{
	const struct counters *counters = &recorder->reader.counters;
	uint64_t ns = 0;

	for (size_t i = 0; i < counters->group_count; i++)
		if (!region->known[counters->groups[i].offset])
			ns += snapshot_group(region->call.record->sums, &counters->groups[i])
			              ->running_ns;
	return ns;
}

bool calibration_is_due(const struct recorder *recorder, const struct thread_region *region)
{
	return !region->depth && recorder->innermost != &recorder->calibration_root &&
	       (region->generation != recorder->reader.generation ||
	        uncalibrated_ns(recorder, region) != region->uncalibrated_ns);
}

/* Takes three readings, with an empty region between the last two. Its counts end up in `now`. */
static bool run_round(struct recorder *recorder, const char *name)
{
	uint64_t *const first = recorder->readings[0], *const second = recorder->readings[1],
			*const third = recorder->readings[2];

	if (!recorder_read(recorder, first) || !recorder_read(recorder, second))
		return false;
	pcount_region_begin(name);
	pcount_region_end(name);
	return recorder_read(recorder, third);
}

static void keep_minimum(struct recorder *recorder, size_t first, size_t end)
{
	uint64_t *const *readings = recorder->readings;

	for (size_t i = first; i < end; i++) {
		const struct calibration_word word_cost = {recorder->now[i],
		                                           readings[1][i] - readings[0][i],
		                                           readings[2][i] - readings[1][i]};
		struct calibration_word *minima = &recorder->minima[i];

		*minima = (struct calibration_word){MIN(minima->inside, word_cost.inside),
		                                    MIN(minima->without, word_cost.without),
		                                    MIN(minima->with, word_cost.with)};
	}
}

/* Skips the groups that did not run for the whole round, since their costs are too low. */
static void update_minima(struct recorder *recorder, struct thread_region *region)
{
	const struct counters *counters = &recorder->reader.counters;

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *group = &counters->groups[i];
		const struct group_reading *before = snapshot_group(recorder->readings[0], group);
		const struct group_reading *after = snapshot_group(recorder->readings[2], group);

		if (after->enabled_ns - before->enabled_ns !=
		    after->running_ns - before->running_ns)
			continue;
		keep_minimum(recorder, group->offset + WORD_VALUES, group->offset + group->words);
		region->known[group->offset] = true;
	}
	keep_minimum(recorder, recorder->wall, recorder->wall + 1);
	region->known[recorder->wall] = true;
}

static void store_costs(const struct recorder *recorder, struct thread_region *region)
{
	const struct counters *counters = &recorder->reader.counters;

	for (size_t i = 0; i <= recorder->wall; i++) {
		const struct calibration_word *minima = &recorder->minima[i];

		if (minima->with == UINT64_MAX)
			continue;
		region->self_cost[i] = minima->inside;
		region->outer_cost[i] = minima->with - MIN(minima->with, minima->without);
	}
	memcpy(record_overhead(&process.shm.settings, region->call.record), region->self_cost,
	       recorder->width * sizeof *region->self_cost);
	region->calibrated_generation = region->known[recorder->wall] ? region->generation : 0;
	for (size_t i = 0; i < counters->group_count; i++)
		if (!region->known[counters->groups[i].offset])
			region->calibrated_generation = 0;
	region->uncalibrated_ns = uncalibrated_ns(recorder, region);
}

void calibrate(struct recorder *recorder, struct thread_region *region, const char *name)
{
	if (region->generation != recorder->reader.generation)
		memset(region->known, 0, recorder->width * sizeof *region->known);
	region->generation = recorder->reader.generation;

	const struct thread_region real = *region;
	struct thread_region *const innermost = recorder->innermost;
	bool read = true;

	region->call.record = recorder->dummy_call.record;
	region->self_cost = recorder->calibration_root.self_cost; /* zeros */
	region->calibrated_generation = recorder->reader.generation;
	recorder->innermost = &recorder->calibration_root;
	memset(recorder->minima, 0xff, recorder->width * sizeof *recorder->minima);
	for (int round = 0;
	     read && region->generation == recorder->reader.generation && round < ROUNDS; round++) {
		read = run_round(recorder, name);
		if (read)
			update_minima(recorder, region);
	}
	recorder->innermost = innermost;
	if (!read)
		recorder_lose_counters(recorder);
	*region = real;
	store_costs(recorder, region);
}

/* A call is short if it takes at most this many times the markers' overhead. */
enum { SHORT_CALL = 64 };

/* Whether the groups are multiplexed, and each ran for either all of this call or none of it. */
static bool can_equalise(const struct counters *counters, const uint64_t *start,
                         const uint64_t *now)
{
	bool shared = false;

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct group_reading *from = snapshot_group(start, &counters->groups[i]);
		const struct group_reading *to = snapshot_group(now, &counters->groups[i]);
		const uint64_t running_ns = to->running_ns - from->running_ns;

		if (running_ns && running_ns != to->enabled_ns - from->enabled_ns)
			return false;
		shared |= to->running_ns != to->enabled_ns;
	}
	return shared;
}

void equalise_short_call(const struct recorder *recorder, struct thread_region *region,
                         const uint64_t *start)
{
	const struct counters *counters = &recorder->reader.counters;
	uint64_t *now = recorder->now;
	const uint64_t wall_ns = now[recorder->wall] - start[recorder->wall];

	if (!can_equalise(counters, start, now) ||
	    wall_ns > SHORT_CALL * region->self_cost[recorder->wall])
		return;
	region->short_ns += wall_ns;

	const uint64_t mean_ns = region->short_ns / ++region->short_calls;

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct group_reading *from = snapshot_group(start, &counters->groups[i]);
		struct group_reading *to = snapshot_group(now, &counters->groups[i]);

		to->enabled_ns = from->enabled_ns + mean_ns;
		if (to->running_ns != from->running_ns)
			to->running_ns = from->running_ns + mean_ns;
	}
}
