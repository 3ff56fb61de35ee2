/* The markers. What they do between two readings is the same each time, so it can be taken off. */
#include <math.h>
#include <pcount.h>

#include "lib/process.h"
#include "lib/recorder.h"
#include "lib/rehearsal.h"

#define RARE __attribute__((cold, noinline))
#define APART __attribute__((noinline))

/* Leaves the work since `paused` was read out of the regions around it. */
static void resume(struct recorder *recorder, const struct mark *mark)
{
	uint64_t *inner = recorder->innermost->call.inner;

	if (!recorder_probe(recorder, recorder->now))
		return;
	/* Of the two readings themselves, as much lies outside them as lies in an empty region. */
	for (size_t i = 0; i <= recorder->words; i++)
		inner[i] +=
			recorder->now[i] - recorder->paused[i] + (mark ? mark->costs[i].own : 0);
}

RARE static struct mark *prepare(struct recorder *recorder, struct mark *mark, const char *name)
{
	if (mark && !rehearsal_is_due(recorder, mark))
		return mark;

	const bool paused = recorder_probe(recorder, recorder->paused);

	if (!mark)
		mark = recorder_add_mark(recorder, name);
	if (mark)
		rehearse(recorder, mark, name);
	if (paused)
		resume(recorder, mark);
	return mark;
}

RARE static void start_anew(struct recorder *recorder, struct call *call)
{
	recorder_lose_counters(recorder);
	if (recorder_reopen(recorder))
		call->spoiled = !recorder_probe(recorder, call->start);
}

APART static void begin(const char *name)
{
	if (!this_recorder && !recorder_start())
		return;

	struct recorder *recorder = this_recorder;
	struct mark *mark = names_find(&recorder->marks, name);
	struct call *call = &recorder->spare;

	if ((!mark || !mark->rehearsed) && !(mark = prepare(recorder, mark, name)))
		return;
	mark->call.account->unfinished++;
	if (!mark->depth++) {
		call = &mark->call;
		mark->outer = recorder->innermost;
		recorder->innermost = mark;
	}
	/* After a fork the first write to a page faults, and that must come before the reading. */
	call->start[0] = 0;
	call->start[recorder->words] = quick_clock_ns(recorder->clock);
	if (!reader_read_start(&recorder->reader, call->start))
		start_anew(recorder, call);
}

RARE static void note_stray_end(struct recorder *recorder, struct mark *mark, const char *name)
{
	if (!mark)
		mark = prepare(recorder, NULL, name);
	if (mark)
		mark->call.account->stray_ends++;
}

/* Turns a word of `now` into the call's own share, and adds that to the account. */
static inline void add_count(uint64_t *now, const struct call *call, const struct cost *costs,
                             uint64_t *outer_inner, size_t i)
{
	const uint64_t gross = now[i] - call->start[i], inner = call->inner[i];
	const struct cost cost = costs[i];
	const uint64_t own = MIN(gross, cost.own);
	const uint64_t net = gross - own - MIN(gross - own, inner);
	struct word_sum *sum = &call->account->sums[i];

	*sum = (struct word_sum){sum->net + net, sum->overhead + own};
	now[i] = net;
	call->inner[i] = 0;
	/* A group that was waiting for a counter did not count these markers either. */
	outer_inner[i] += gross ? inner + cost.whole : 0;
}

static inline void add_time(uint64_t *now, const struct call *call, size_t i)
{
	now[i] -= call->start[i];
	call->account->sums[i].net += now[i];
}

APART static void add_statistics(const struct recorder *recorder, struct account *account)
{
	const struct board_terms *terms = &process.board.terms;
	const struct amount *amounts = meter_measure(recorder->meter, recorder->now);
	struct stats *stats = account_stats(terms, account);

	for (size_t i = 0; i < terms->columns; i++)
		if (!isnan(amounts[i].value))
			stats_add(&stats[i], (double)amounts[i].value);
}

static inline void add_counts(const struct recorder *recorder, const struct call *call,
                              const struct cost *costs, uint64_t *outer_inner)
{
	const struct counters *counters = &recorder->reader.counters;
	const struct open_group *const groups_end = counters->groups + counters->group_count;
	uint64_t *now = recorder->now;

	for (const struct open_group *group = counters->groups; group < groups_end; group++) {
		const size_t first = group->offset, end = first + group->words;

		add_time(now, call, first + WORD_ENABLED);
		add_time(now, call, first + WORD_RUNNING);
		for (size_t i = first + WORD_VALUES; i < end; i++)
			add_count(now, call, costs, outer_inner, i);
	}
	if (recorder->meter)
		add_statistics(recorder, call->account);
}

RARE static void add_no_counts(const struct recorder *recorder, struct call *call)
{
	memset(call->inner, 0, recorder->words * sizeof *call->inner);
	call->account->uncounted++;
	call->spoiled = false;
}

static inline void add_call(const struct recorder *recorder, struct call *call,
                            const struct cost *costs, uint64_t *outer_inner)
{
	struct account *account = call->account;
	const uint64_t edition = atomic_load_explicit(&account->edition, memory_order_relaxed);

	atomic_store_explicit(&account->edition, edition + 1, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	if (call->spoiled)
		add_no_counts(recorder, call);
	else
		add_counts(recorder, call, costs, outer_inner);
	add_count(recorder->now, call, costs, outer_inner, recorder->words);
	account->calls++;
	atomic_store_explicit(&account->edition, edition + 2, memory_order_release);
}

/* Regions may overlap, so it need not be the innermost. */
static inline void unlink_mark(struct recorder *recorder, const struct mark *mark)
{
	struct mark **link = &recorder->innermost;

	while (*link != mark)
		link = &(*link)->outer;
	*link = mark->outer;
}

APART static void end(const char *name)
{
	if (!this_recorder && !recorder_start())
		return;

	struct recorder *recorder = this_recorder;

	if (!reader_read_end(&recorder->reader, recorder->now))
		recorder_lose_counters(recorder);
	recorder->now[recorder->words] = quick_clock_ns(recorder->clock);

	struct mark *mark = recorder->innermost, *outer = mark;
	struct call *call = &recorder->spare;

	if (strcmp(mark->key.name, name))
		mark = names_find(&recorder->marks, name);
	if (!mark || !mark->depth) {
		note_stray_end(recorder, mark, name);
		return;
	}
	if (--mark->depth) {
		mark->call.account->recursive++;
	} else {
		call = &mark->call;
		outer = mark->outer;
		unlink_mark(recorder, mark);
	}
	add_call(recorder, call, mark->costs, outer->call.inner);
	mark->call.account->unfinished--;
}

void pcount_region_begin(const char *name)
{
	if (!atomic_load_explicit(&process.idle, memory_order_relaxed))
		begin(name ? name : "(null)");
}

void pcount_region_end(const char *name)
{
	if (!atomic_load_explicit(&process.idle, memory_order_relaxed))
		end(name ? name : "(null)");
}
