#include "region/collect.h"

#include <sched.h>
#include <string.h>

#include "region/ledger.h"

enum { COPY_TRIES = 50 };

struct collector {
	const struct board *board;
	struct result *result;
	struct ledger *ledger;
	struct account *account; /* a private copy of the one in hand */
	uint64_t *words;
	struct amount *overhead;
	bool uncounted;
};

/* False if a call was being added all along: its thread was killed or stopped just then. */
__attribute__((no_sanitize("thread"))) static bool
copy_account(struct account *copy, const struct account *account, size_t bytes)
{
	const volatile uint64_t *from = (const volatile void *)account;

	for (int tries = 0; tries < COPY_TRIES; tries++) {
		const uint64_t edition = account->edition;

		for (size_t i = 0; i < bytes / sizeof *from; i++)
			memcpy((uint64_t *)copy + i, &(uint64_t){from[i]}, sizeof *from);
		atomic_thread_fence(memory_order_acquire);
		if (edition % 2 == 0 && account->edition == edition)
			return true;
		sched_yield();
	}
	return false;
}

/* A group counted the markers only in the share of the calls in which it ran. */
static void measure_overhead(struct collector *collector)
{
	const struct board *board = collector->board;
	const uint64_t *sums = collector->account->sums;
	const uint64_t *overhead = account_overhead(&board->terms, collector->account);

	for (size_t i = 0; i < board->terms.words; i++) {
		const uint64_t *group = sums + board->group_at[i];
		const uint64_t permille = 1000 * group[WORD_RUNNING] / MAX(group[WORD_ENABLED], 1);

		collector->words[i] =
			i < board->group_at[i] + WORD_VALUES ? sums[i] : overhead[i] * permille;
	}
	memcpy(collector->overhead, meter_measure(board->meter, collector->words),
	       board->terms.columns * sizeof *collector->overhead);
	for (size_t i = 0; i < board->terms.columns; i++)
		collector->overhead[i].value /= 1000;
}

static void mark_missed_cores(const struct collector *collector)
{
	const struct board *board = collector->board;

	for (size_t i = 0; i < board->terms.columns; i++) {
		if (!meter_missed_core_type(board->meter, i))
			continue;
		ledger_mark(collector->ledger, collector->account->name, i, STATUS_INCOMPLETE);
		RESULT_NOTE(collector->result,
		            "%s: some regions ran on a type of core that cannot count this",
		            collector->result->columns[i].name);
	}
}

static void enter_account(struct collector *collector, bool whole)
{
	const struct board_terms *terms = &collector->board->terms;
	struct account *account = collector->account;
	const struct caller caller = {account->thread, account->thread_name, account->lane};
	struct calls calls = {
		.count = account->calls,
		.elapsed_ns = account->sums[terms->words],
		.unfinished = account->unfinished,
		.stray_ends = account->stray_ends,
		.recursive = account->recursive,
	};

	account->name[REGION_NAME_BYTES - 1] = account->thread_name[THREAD_NAME_BYTES - 1] = '\0';
	if (account->calls > account->uncounted) {
		measure_overhead(collector);
		calls.amounts = meter_measure(collector->board->meter, account->sums);
		calls.overhead = collector->overhead;
		calls.stats = terms->statistics ? account_stats(terms, account) : NULL;
	}
	ledger_add(collector->ledger, account->name, &caller, &calls);
	collector->uncounted |= account->uncounted > 0;
	if (account->uncounted || !whole)
		ledger_mark(collector->ledger, account->name, NO_INDEX, STATUS_INCOMPLETE);
	if (!whole)
		RESULT_NOTE(
			collector->result,
			"a thread was stopped while it recorded a call of '%s', so only part of "
			"that call is counted",
			account->name);
	if (calls.amounts)
		mark_missed_cores(collector);
}

static void note_troubles(const struct collector *collector)
{
	const struct board_memory *memory = collector->board->memory;

	if (memory->calls_lost)
		ledger_mark(collector->ledger, NULL, NO_INDEX, STATUS_INCOMPLETE);
	if (memory->troubled)
		RESULT_NOTE(collector->result, "some calls of regions were not counted: %.*s",
		            BOARD_TEXT_BYTES, memory->trouble);
	else if (collector->uncounted)
		RESULT_NOTE(collector->result,
		            "some calls of regions were not counted: the program closed the "
		            "counters' descriptors, or a pinned event lost its counter");
}

void collect_regions(const struct board *board, const bool *taken, struct result *result)
{
	struct arena *arena = result->arena;
	const struct board_terms *terms = &board->terms;
	const size_t claimed = board->memory->account_count;
	struct collector collector = {
		.board = board,
		.result = result,
		.ledger = ledger_make(arena, terms->columns, terms->per_thread, terms->statistics),
		.account = arena_alloc(arena, 1, board->account_bytes),
		.words = ARENA_NEW(arena, uint64_t, terms->words),
		.overhead = ARENA_NEW(arena, struct amount, terms->columns),
	};
	const struct account *account = collector.account;

	for (size_t i = 0; i < MIN(claimed, board->capacity); i++) {
		const bool whole = copy_account(collector.account, board_account_at(board, i),
		                                board->account_bytes);

		if (account->edition && account->lane < BOARD_LANES &&
		    (!taken || taken[account->lane]))
			enter_account(&collector, whole);
	}
	ledger_mark_refusals(collector.ledger, board->plan.access);
	plan_notes(&board->plan, arena, &result->notes);
	note_troubles(&collector);
	ledger_fold(collector.ledger, "the markers", result);
}
