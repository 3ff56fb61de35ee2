#include "lib/calibrate.h"

#include <pcount.h>

#include "lib/process.h"

/* The least of this many stands, since noise only ever adds. */
enum { ROUNDS = 8 };

static uint64_t unknown_ns(const struct recorder *recorder, const struct mark *mark)
{
	const struct counters *counters = &recorder->reader.counters;
	uint64_t ns = 0;

	for (size_t i = 0; i < counters->group_count; i++)
		if (!mark->known[counters->groups[i].offset])
			ns += mark->call.record->sums[counters->groups[i].offset + WORD_RUNNING];
	return ns;
}

bool calibration_is_due(const struct recorder *recorder, const struct mark *mark)
{
	return !mark->depth && recorder->innermost != &recorder->stage &&
	       (mark->generation != recorder->reader.generation ||
	        unknown_ns(recorder, mark) != mark->unknown_ns);
}

/* Takes three readings, with a call between the last two. `now` is left with the call's counts. */
static bool play_round(struct recorder *recorder, const char *name)
{
	uint64_t *const first = recorder->probes[0], *const second = recorder->probes[1],
			*const third = recorder->probes[2];

	if (!recorder_probe(recorder, first) || !recorder_probe(recorder, second))
		return false;
	pcount_region_begin(name);
	pcount_region_end(name);
	return recorder_probe(recorder, third);
}

static void keep_least(struct recorder *recorder, size_t first, size_t end)
{
	uint64_t *const *probes = recorder->probes;

	for (size_t i = first; i < end; i++) {
		const struct calibration_word word_cost = {
			recorder->now[i], probes[1][i] - probes[0][i], probes[2][i] - probes[1][i]};
		struct calibration_word *least = &recorder->least[i];

		*least = (struct calibration_word){MIN(least->inside, word_cost.inside),
		                                   MIN(least->without, word_cost.without),
		                                   MIN(least->with, word_cost.with)};
	}
}

static void judge_round(struct recorder *recorder, struct mark *mark)
{
	const struct counters *counters = &recorder->reader.counters;

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *group = &counters->groups[i];
		const uint64_t *before = recorder->probes[0] + group->offset;
		const uint64_t *after = recorder->probes[2] + group->offset;

		if (after[WORD_ENABLED] - before[WORD_ENABLED] !=
		    after[WORD_RUNNING] - before[WORD_RUNNING])
			continue;
		keep_least(recorder, group->offset + WORD_VALUES, group->offset + group->words);
		mark->known[group->offset] = true;
	}
	keep_least(recorder, recorder->wall, recorder->wall + 1);
	mark->known[recorder->wall] = true;
}

static void settle_costs(const struct recorder *recorder, struct mark *mark)
{
	const struct counters *counters = &recorder->reader.counters;

	for (size_t i = 0; i <= recorder->wall; i++) {
		const struct calibration_word *least = &recorder->least[i];

		if (least->with == UINT64_MAX)
			continue;
		mark->own_cost[i] = least->inside;
		mark->whole_cost[i] = least->with - MIN(least->with, least->without);
	}
	memcpy(record_overhead(&process.shm.terms, mark->call.record), mark->own_cost,
	       recorder->width * sizeof *mark->own_cost);
	mark->calibrated_generation = mark->known[recorder->wall] ? mark->generation : 0;
	for (size_t i = 0; i < counters->group_count; i++)
		if (!mark->known[counters->groups[i].offset])
			mark->calibrated_generation = 0;
	mark->unknown_ns = unknown_ns(recorder, mark);
}

void calibrate(struct recorder *recorder, struct mark *mark, const char *name)
{
	if (mark->generation != recorder->reader.generation)
		memset(mark->known, 0, recorder->width * sizeof *mark->known);
	mark->generation = recorder->reader.generation;

	const struct mark real = *mark;
	struct mark *const innermost = recorder->innermost;
	bool read = true;

	mark->call.record = recorder->spare.record;
	mark->own_cost = recorder->stage.own_cost; /* zeros */
	mark->calibrated_generation = recorder->reader.generation;
	recorder->innermost = &recorder->stage;
	memset(recorder->least, 0xff, recorder->width * sizeof *recorder->least);
	for (int round = 0;
	     read && mark->generation == recorder->reader.generation && round < ROUNDS; round++) {
		read = play_round(recorder, name);
		if (read)
			judge_round(recorder, mark);
	}
	recorder->innermost = innermost;
	if (!read)
		recorder_lose_counters(recorder);
	*mark = real;
	settle_costs(recorder, mark);
}
