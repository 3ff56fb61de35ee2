#include "lib/region_rows.h"

#include <sched.h>
#include <string.h>

#include "analysis/region_totals.h"

enum { COPY_TRIES = 50 };

struct collector {
	const struct region_shm *shm;
	struct result *result;
	struct region_totals *totals;
	struct region_record *record; /* a private copy of the one in hand */
	uint64_t *words;
	struct scaled_count *overhead;
	bool uncounted;
};

/* False if a call was being added all along: its thread was killed or stopped just then. */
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

/* A group counted the markers only in the share of the calls in which it ran. */
static void measure_overhead(struct collector *collector)
{
	const struct region_shm *shm = collector->shm;
	const uint64_t *sums = collector->record->sums;
	const uint64_t *overhead = record_overhead(&shm->terms, collector->record);

	for (size_t i = 0; i < shm->terms.words; i++) {
		const uint64_t *group = sums + shm->group_at[i];
		const uint64_t permille = 1000 * group[WORD_RUNNING] / MAX(group[WORD_ENABLED], 1);

		collector->words[i] =
			i < shm->group_at[i] + WORD_VALUES ? sums[i] : overhead[i] * permille;
	}
	memcpy(collector->overhead, scaler_measure(shm->scaler, collector->words),
	       shm->terms.columns * sizeof *collector->overhead);
	for (size_t i = 0; i < shm->terms.columns; i++)
		collector->overhead[i].value /= 1000;
}

static void mark_missed_cores(const struct collector *collector)
{
	const struct region_shm *shm = collector->shm;

	for (size_t i = 0; i < shm->terms.columns; i++) {
		if (!scaler_missed_core_type(shm->scaler, i))
			continue;
		region_totals_mark(collector->totals, collector->record->name, i,
		                   STATUS_INCOMPLETE);
		RESULT_NOTE(collector->result,
		            "%s: some regions ran on a type of core that cannot count this",
		            collector->result->columns[i].name);
	}
}

static void enter_record(struct collector *collector, bool whole)
{
	const struct shm_settings *terms = &collector->shm->terms;
	struct region_record *record = collector->record;
	const struct caller caller = {record->thread, record->thread_name, record->slot};
	struct calls calls = {
		.count = record->calls,
		.elapsed_ns = record->sums[terms->words],
		.unfinished = record->unfinished,
		.stray_ends = record->stray_ends,
		.recursive = record->recursive,
	};

	record->name[REGION_NAME_BYTES - 1] = record->thread_name[THREAD_NAME_BYTES - 1] = '\0';
	if (record->calls > record->uncounted) {
		measure_overhead(collector);
		calls.counts = scaler_measure(collector->shm->scaler, record->sums);
		calls.overhead = collector->overhead;
		calls.stats = terms->statistics ? record_stats(terms, record) : NULL;
	}
	region_totals_add(collector->totals, record->name, &caller, &calls);
	collector->uncounted |= record->uncounted > 0;
	if (record->uncounted || !whole)
		region_totals_mark(collector->totals, record->name, NO_INDEX, STATUS_INCOMPLETE);
	if (!whole)
		RESULT_NOTE(
			collector->result,
			"a thread was stopped while it recorded a call of '%s', so only part of "
			"that call is counted",
			record->name);
	if (calls.counts)
		mark_missed_cores(collector);
}

static void note_troubles(const struct collector *collector)
{
	const struct shm_contents *memory = collector->shm->memory;

	if (memory->calls_lost)
		region_totals_mark(collector->totals, NULL, NO_INDEX, STATUS_INCOMPLETE);
	if (memory->troubled)
		RESULT_NOTE(collector->result, "some calls of regions were not counted: %.*s",
		            SHM_TEXT_BYTES, memory->trouble);
	else if (collector->uncounted)
		RESULT_NOTE(collector->result,
		            "some calls of regions were not counted: the program closed the "
		            "counters' descriptors, or a pinned event lost its counter");
}

void collect_regions(const struct region_shm *shm, const bool *taken, struct result *result)
{
	struct arena *arena = result->arena;
	const struct shm_settings *terms = &shm->terms;
	const size_t claimed = shm->memory->record_count;
	struct collector collector = {
		.shm = shm,
		.result = result,
		.totals = region_totals_make(arena, terms->columns, terms->per_thread,
	                                     terms->statistics),
		.record = arena_alloc(arena, 1, shm->record_bytes),
		.words = ARENA_NEW(arena, uint64_t, terms->words),
		.overhead = ARENA_NEW(arena, struct scaled_count, terms->columns),
	};
	const struct region_record *record = collector.record;

	for (size_t i = 0; i < MIN(claimed, shm->capacity); i++) {
		const bool whole =
			copy_record(collector.record, shm_record_at(shm, i), shm->record_bytes);

		if (record->seq && record->slot < SHM_SLOTS && (!taken || taken[record->slot]))
			enter_record(&collector, whole);
	}
	region_totals_mark_refusals(collector.totals, shm->plan.access);
	plan_notes(&shm->plan, arena, &result->notes);
	note_troubles(&collector);
	region_totals_fold(collector.totals, "the markers", result);
}
