/* Turns the region records in shared memory into rows of the table. */
#include "lib/region_shm.h"

#include <sched.h>
#include <string.h>

enum { COPY_TRIES = 50 };

struct shm_reader {
	const struct region_shm *shm;
	struct result *result;
	struct region_totals *totals;
	struct region_record *record; /* a private copy of the current record */
	uint64_t *words;
	struct scaled_count *overhead;
	bool uncounted;
};

/* Copies under the sequence lock. Fails if the writer never finishes, as when it was killed. */
__attribute__((no_sanitize("thread"))) static bool
copy_record(struct region_record *copy, const struct region_record *record, size_t bytes)
{
	const volatile uint64_t *from = (const volatile void *)record;

	for (int tries = 0; tries < COPY_TRIES; tries++) {
		const uint64_t seq = record->seq;

		for (size_t i = 0; i < bytes / sizeof *from; i++)
			memcpy((uint64_t *)copy + i, &(uint64_t){from[i]}, sizeof *from);
		atomic_thread_fence(memory_order_acquire);
		if (seq % 2 == 0 && record->seq == seq)
			return true;
		sched_yield();
	}
	return false;
}

/* Scales the markers' overhead by the share of the time in which each group ran. */
static void measure_overhead(struct shm_reader *reader)
{
	const struct region_shm *shm = reader->shm;
	const uint64_t *sums = reader->record->sums;
	const uint64_t *overhead = record_overhead(&shm->settings, reader->record);

	memcpy(reader->words, sums, shm->model.words * sizeof *sums);
	for (size_t i = 0; i < shm->model.group_count; i++) {
		const struct open_group *open = &shm->model.groups[i];
		struct group_reading *group = snapshot_group(reader->words, open);
		const uint64_t permille = 1000 * group->running_ns / MAX(group->enabled_ns, 1);

		for (size_t j = 0; j < open->member_count; j++)
			group->values[j] = snapshot_group(overhead, open)->values[j] * permille;
	}
	memcpy(reader->overhead, scaler_measure(shm->scaler, reader->words),
	       shm->settings.columns * sizeof *reader->overhead);
	for (size_t i = 0; i < shm->settings.columns; i++)
		reader->overhead[i].value /= 1000;
}

static void add_record(struct shm_reader *reader, bool consistent)
{
	const struct shm_settings *settings = &reader->shm->settings;
	struct region_record *record = reader->record;
	const struct caller caller = {record->thread, record->thread_name, record->slot};
	struct calls calls = {
		.count = record->calls,
		.elapsed_ns = record->sums[settings->words],
		.unfinished =
			record->begins - MIN(record->begins, record->calls + record->recursive),
		.stray_ends = record->stray_ends,
		.recursive = record->recursive,
		.overlaps = record->overlaps,
	};

	record->name[REGION_NAME_BYTES - 1] = record->thread_name[THREAD_NAME_BYTES - 1] = '\0';
	if (record->calls > record->uncounted) {
		measure_overhead(reader);
		calls.counts = reading_measure(reader->shm->scaler, reader->shm->model.schedule,
		                               record->sums, settings->words);
		calls.overhead = reader->overhead;
		calls.stats = settings->scales_calls ? record_stats(settings, record) : NULL;
	}
	region_totals_add(reader->totals, record->name, &caller, &calls);
	reader->uncounted |= record->uncounted > 0;
	if (record->uncounted || !consistent)
		row_add_flaw(reader->result, region_totals_row(reader->totals, record->name),
		             FLAW_PARTIAL);
	if (!consistent)
		NOTE(reader->result, NOTE_CALL_HALF_RECORDED, .subject = record->name);
}

static void mark_lost_calls(const struct shm_reader *reader, struct rows regions)
{
	const struct shm_contents *memory = reader->shm->memory;
	struct result *result = reader->result;

	for (size_t i = 0; memory->calls_lost && i < regions.count; i++)
		row_add_flaw(result, regions.items[i], FLAW_PARTIAL);
	if (memory->has_error)
		NOTE(result, NOTE_CALLS_NOT_COUNTED,
		     .cause = arena_strndup(result->arena, memory->error, SHM_TEXT_BYTES));
	else if (reader->uncounted)
		NOTE(result, NOTE_CALLS_LOST_COUNTERS);
}

void shm_add_rows(const struct region_shm *shm, const bool *taken, struct result *result)
{
	struct arena *arena = result->arena;
	const struct shm_settings *settings = &shm->settings;
	const size_t claimed = shm->memory->record_count;
	struct shm_reader reader = {
		.shm = shm,
		.result = result,
		.totals = region_totals_begin(result, settings->options),
		.record = arena_alloc(arena, 1, shm->record_bytes),
		.words = ARENA_NEW(arena, uint64_t, settings->words),
		.overhead = ARENA_NEW(arena, struct scaled_count, settings->columns),
	};
	const struct region_record *record = reader.record;

	for (size_t i = 0; i < MIN(claimed, shm->capacity); i++) {
		const bool consistent =
			copy_record(reader.record, shm_record_at(shm, i), shm->record_bytes);

		if (record->seq && record->slot < SHM_SLOTS && (!taken || taken[record->slot]))
			add_record(&reader, consistent);
	}
	mark_lost_calls(&reader,
	                region_totals_end(reader.totals, shm->model.access, "the markers"));
}
