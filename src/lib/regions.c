/* The markers. What they do between two readings is the same each time, so it can be taken off. */
#include <math.h>
#include <pcount.h>

#include "lib/calibrate.h"
#include "lib/process.h"
#include "lib/recorder.h"
#include "lib/weight.h"

/* Two words of a reading, which most processors handle at once. */
typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t signed_pair __attribute__((vector_size(16)));

/* Leaves the work since `paused` was read out of the regions around it. */
static void resume(struct recorder *recorder, const struct mark *mark)
{
	const struct counters *counters = &recorder->reader.counters;
	struct call *outer = &recorder->innermost->call;
	uint64_t *now = recorder->now;

	if (!recorder_probe(recorder, now))
		return;
	/* The times that tell multiplexing stay as they are. */
	for (size_t i = 0; i < counters->group_count; i++)
		memcpy(now + counters->groups[i].offset,
		       recorder->paused + counters->groups[i].offset, WORD_VALUES * sizeof *now);
	/* Of the two readings themselves, as much lies outside them as lies in an empty region. */
	for (size_t i = 0; i <= recorder->wall; i++)
		outer->inner[i] += now[i] - recorder->paused[i] + (mark ? mark->own_cost[i] : 0);
	outer->has_inner = true;
}

RARE struct mark *prepare(struct recorder *recorder, struct mark *mark, const char *name)
{
	if (mark && !calibration_is_due(recorder, mark))
		return mark;

	const bool paused = recorder_probe(recorder, recorder->paused);

	if (!mark)
		mark = recorder_add_mark(recorder, name);
	if (mark)
		calibrate(recorder, mark, name);
	if (paused)
		resume(recorder, mark);
	return mark;
}

RARE void start_anew(struct recorder *recorder, struct call *call)
{
	recorder_lose_counters(recorder);
	if (recorder_reopen(recorder))
		call->spoiled = !recorder_probe(recorder, call->start);
}

APART void begin(const char *name)
{
	if (RARELY(!this_recorder) && !recorder_start())
		return;

	struct recorder *recorder = this_recorder;
	struct mark *mark = names_find(&recorder->marks, name);
	struct call *call = &recorder->spare;

	if ((!mark || mark->calibrated_generation != recorder->reader.generation) &&
	    !(mark = prepare(recorder, mark, name)))
		return;
	mark->call.record->unfinished++;
	if (!RARELY(mark->depth++)) {
		call = &mark->call;
		mark->outer = recorder->innermost;
		recorder->innermost = mark;
	}
	/* After a fork the first write to a page faults, and that must come before the reading. */
	uint64_t *const start = call->start;

	start[0] = 0;
	if (!reader_read(&recorder->reader, true, start, start + recorder->wall))
		start_anew(recorder, call);
}

RARE void note_stray_end(struct recorder *recorder, struct mark *mark, const char *name)
{
	if (!mark)
		mark = prepare(recorder, NULL, name);
	if (mark)
		mark->call.record->stray_ends++;
}

/* Hands the cost of a call's markers, and of those within it, on to the region around it. */
APART void charge_outer(const struct recorder *recorder, const struct mark *mark,
                        const struct call *call, struct call *outer)
{
	/* A group that was waiting for a counter did not count these markers either. */
	for (size_t i = 0; i <= recorder->wall; i++)
		outer->inner[i] +=
			call->inner[i] + (recorder->now[i] != call->start[i]) * mark->whole_cost[i];
	outer->has_inner = true;
}

APART void leave_out_inner(const struct recorder *recorder, struct call *call)
{
	for (size_t i = 0; i <= recorder->wall; i++) {
		call->start[i] += call->inner[i];
		call->inner[i] = 0;
	}
	call->has_inner = false;
}

/* Turns `now` into the call's own share, never below zero, and adds that to the account. */
HOT void add_words(const struct recorder *recorder, const struct mark *mark,
                   const struct call *call)
{
	word_pair *now = (word_pair *)recorder->now, *sums = (word_pair *)call->record->sums;
	const word_pair *start = (word_pair *)call->start, *cost = (word_pair *)mark->own_cost;
	const size_t pairs = recorder->width / 2;

	if (!pairs)
		__builtin_unreachable();
	for (size_t i = 0; i < pairs; i++) {
		const word_pair net = now[i] - start[i] - cost[i];
		const word_pair share = net & ~(word_pair)((signed_pair)net >> 63);

		now[i] = share;
		sums[i] += share;
	}
}

APART void add_statistics(const struct recorder *recorder, struct region_record *record)
{
	const struct shm_settings *terms = &process.shm.terms;
	const struct scaled_count *counts = scaler_measure(recorder->scaler, recorder->now);
	struct stats *stats = record_stats(terms, record);

	for (size_t i = 0; i < terms->columns; i++)
		if (!isnan(counts[i].value))
			stats_add(&stats[i], (double)counts[i].value);
}

/* Leaves only the time. */
RARE void drop_counts(const struct recorder *recorder, struct call *call)
{
	memcpy(recorder->now, call->start, recorder->wall * sizeof *call->start);
	call->record->uncounted++;
}

HOT void add_call(const struct recorder *recorder, const struct mark *mark, struct call *call)
{
	struct region_record *record = call->record;
	const uint64_t seq = atomic_load_explicit(&record->seq, memory_order_relaxed);

	atomic_store_explicit(&record->seq, seq + 1, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	if (call->spoiled)
		drop_counts(recorder, call);
	add_words(recorder, mark, call);
	if (recorder->scaler && !call->spoiled)
		add_statistics(recorder, record);
	call->spoiled = false;
	record->calls++;
	atomic_store_explicit(&record->seq, seq + 2, memory_order_release);
}

/* Regions may overlap, so it need not be the innermost. */
static inline void unlink_mark(struct recorder *recorder, const struct mark *mark)
{
	struct mark **link = &recorder->innermost;

	while (RARELY(*link != mark))
		link = &(*link)->outer;
	*link = mark->outer;
}

APART void end(const char *name)
{
	if (RARELY(!this_recorder) && !recorder_start())
		return;

	struct recorder *recorder = this_recorder;

	if (!reader_read(&recorder->reader, false, recorder->now, recorder->now + recorder->wall))
		recorder_lose_counters(recorder);

	struct mark *mark = recorder->innermost, *outer = mark;
	struct call *call = &recorder->spare;

	if (RARELY(!is_named(&mark->key, name_key(name), name)))
		mark = names_find(&recorder->marks, name);
	if (RARELY(!mark || !mark->depth)) {
		note_stray_end(recorder, mark, name);
		return;
	}
	if (RARELY(--mark->depth)) {
		mark->call.record->recursive++;
	} else {
		call = &mark->call;
		outer = mark->outer;
		unlink_mark(recorder, mark);
	}
	if (!recorder->reader.sole.counters)
		weigh_call(recorder, mark, call->start);
	if (outer != &recorder->root)
		charge_outer(recorder, mark, call, &outer->call);
	if (call->has_inner)
		leave_out_inner(recorder, call);
	add_call(recorder, mark, call);
	mark->call.record->unfinished--;
}

HOT bool is_idle(void)
{
	return atomic_load_explicit(&process.idle, memory_order_relaxed);
}

void pcount_region_begin(const char *name)
{
	if (name && !is_idle())
		begin(name);
}

void pcount_region_end(const char *name)
{
	if (name && !is_idle())
		end(name);
}
