#include "lib/recorder.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/guard.h"
#include "lib/process.h"

enum { HASH_SUFFIX_BYTES = sizeof "...0123456789abcdef", SMALLEST_PAGE = 4096 };

_Thread_local struct recorder *this_recorder;

static pthread_key_t exit_key;
static bool has_exit_key;

/* Guarded work, hidden from any marker that it may reach in the host's malloc. */
static int work_apart(int (*work)(void *context), void *context)
{
	struct recorder *recorder = this_recorder;

	this_recorder = NULL;

	const int outcome = guarded(work, context);

	this_recorder = recorder;
	return outcome;
}

static int give_up_calls(void *unused)
{
	(void)unused;
	if (process.plan) {
		board_complain(&process.board);
		process.board.memory->calls_lost = true;
	}
	return 0;
}

static int destroy(void *context)
{
	struct recorder *recorder = context;

	reader_close(&recorder->reader);
	if (recorder->lane != NO_INDEX)
		lane_give_back(&process.board, recorder->lane, process.self);
	arena_free(&recorder->arena);
	free(recorder);
	return 0;
}

static void at_thread_exit(void *recorder)
{
	this_recorder = NULL;
	guarded(destroy, recorder);
}

void recorder_forget(void)
{
	/* Freeing is not safe here, and the host's leak checker must still find it. */
	static struct recorder *volatile forgotten;

	if (this_recorder) {
		this_recorder->forgotten_before = forgotten;
		forgotten = this_recorder;
	}
	this_recorder = NULL;
	if (has_exit_key)
		pthread_setspecific(exit_key, NULL);
}

/* Takes a new refusal out of the plan again, since other threads may fare better. */
static int explain_refusal(struct plan *plan)
{
	int outcome = FAIL(ENODEV, "a thread could not open its counters");

	for (size_t i = 0; i < plan->selection->event_count; i++) {
		struct access *access = &plan->access[i];

		if (!access->reason)
			continue;
		outcome = FAIL(EACCES, "a thread could not open %s: %s",
		               plan->selection->events[i].name, access->reason);
		access->status = STATUS_EXACT;
		access->reason = NULL;
	}
	return outcome;
}

/* Every thread's snapshots have the same layout, so it is all of the counters or none. */
static int open_like_model(struct recorder *recorder)
{
	struct reader *reader = &recorder->reader;
	const int outcome = reader_open(reader, process.plan, process.board.terms.user_read_bits);

	if (outcome == -EMFILE)
		return FAIL(EMFILE,
		            "the program ran out of file descriptors, and each thread needs "
		            "one per event: raise the limit (ulimit -n)");
	TRY(outcome);
	if (reader->counters.words != process.board.terms.words)
		return explain_refusal(process.plan);
	if (process.board.terms.statistics && !recorder->meter)
		recorder->meter = meter_make(&recorder->arena, &reader->counters, NULL);
	reader->steady = true;
	counters_switch(&reader->counters, true);
	return 0;
}

static int open_counters(void *context)
{
	struct recorder *recorder = context;

	reader_close(&recorder->reader);

	const int outcome = open_like_model(recorder);

	if (outcome < 0) {
		board_complain(&process.board);
		reader_close(&recorder->reader);
	}
	return outcome;
}

static uint64_t *new_words(struct recorder *recorder)
{
	return ARENA_NEW(&recorder->arena, uint64_t, recorder->width);
}

static struct call new_call(struct recorder *recorder, struct account *account)
{
	return (struct call){
		.start = new_words(recorder), .account = account, .inner = new_words(recorder)};
}

static int equip(struct recorder *recorder)
{
	const struct board *board = &process.board;
	const uint32_t number = board->memory->thread_count++;

	recorder->lane = lane_take(board, process.self);
	if (recorder->lane == NO_INDEX)
		return FAIL(ENOSPC, "more than %d threads had markers at once", BOARD_LANES);
	recorder->owner = board->terms.per_thread ? number : (uint32_t)recorder->lane;
	recorder->wall = board->terms.words;
	recorder->width = reading_words(&board->terms);
	recorder->marks = names_make(&recorder->arena);
	recorder->now = new_words(recorder);
	recorder->paused = new_words(recorder);
	recorder->least = ARENA_NEW(&recorder->arena, struct trial, recorder->width);
	for (size_t i = 0; i < LENGTH(recorder->probes); i++)
		recorder->probes[i] = new_words(recorder);
	recorder->spare =
		new_call(recorder, arena_alloc(&recorder->arena, 1, board->account_bytes));
	recorder->root.call = new_call(recorder, NULL);
	recorder->root.key.key.length = SIZE_MAX; /* so that no name is the root's, not even "" */
	recorder->stage = recorder->root;
	recorder->stage.own_cost = new_words(recorder);
	recorder->innermost = &recorder->root;
	open_counters(recorder);
	return 0;
}

static int create(void *context)
{
	struct recorder **recorder = context;

	if (!process_start())
		return 0;
	if (!has_exit_key && pthread_key_create(&exit_key, at_thread_exit))
		return FAIL(EAGAIN, "the program has used up the keys for thread-specific data");
	has_exit_key = true;
	*recorder = calloc(1, sizeof **recorder);
	if (!*recorder)
		out_of_memory();
	TRY(equip(*recorder));
	if (pthread_setspecific(exit_key, *recorder))
		out_of_memory();
	return 0;
}

bool recorder_start(void)
{
	struct recorder *recorder = NULL;
	const int outcome = guarded(create, &recorder);

	if (outcome < 0) {
		work_apart(give_up_calls, NULL);
		if (recorder)
			guarded(destroy, recorder);
		return false;
	}
	this_recorder = recorder;
	return recorder;
}

/* A name that is too long keeps a hash of the whole, so that it stays apart from others. */
static void copy_name(char copy[REGION_NAME_BYTES], const char *name)
{
	if (snprintf(copy, REGION_NAME_BYTES, "%s", name) >= REGION_NAME_BYTES)
		snprintf(copy + REGION_NAME_BYTES - HASH_SUFFIX_BYTES, HASH_SUFFIX_BYTES,
		         "...%016" PRIx64, name_hash(name));
}

/* Now, and not while a region counts the faults. */
static void fault_in(struct account *account, size_t size)
{
	volatile char *bytes = (volatile char *)account;

	for (size_t at = size - 1; at < size; at -= SMALLEST_PAGE)
		bytes[at] = bytes[at];
	bytes[0] = bytes[0];
}

struct wanted_mark {
	struct recorder *recorder;
	const char *name;
	struct mark *mark;
};

static struct account *find_account(struct recorder *recorder, const char *name)
{
	struct account blank = {.owner = recorder->owner,
	                        .lane = (uint32_t)recorder->lane,
	                        .thread = (int32_t)syscall(SYS_gettid)};

	copy_name(blank.name, name);
	prctl(PR_GET_NAME, blank.thread_name);

	struct account *account = board_account(&process.board, &blank);

	if (account) {
		fault_in(account, process.board.account_bytes);
		return account;
	}
	error_set("the program has more than %zu pairs of a name and a thread",
	          process.board.capacity);
	give_up_calls(NULL);
	return recorder->spare.account;
}

static int add_mark(void *context)
{
	struct wanted_mark *wanted = context;
	struct recorder *recorder = wanted->recorder;
	struct arena *arena = &recorder->arena;
	struct mark mark = {
		.call = new_call(recorder, find_account(recorder, wanted->name)),
		.own_cost = new_words(recorder),
		.whole_cost = new_words(recorder),
		.known = ARENA_NEW(arena, bool, recorder->width),
	};

	wanted->mark = names_add(arena, &recorder->marks, wanted->name, sizeof mark);
	mark.key = wanted->mark->key;
	*wanted->mark = mark;
	return 0;
}

struct mark *recorder_add_mark(struct recorder *recorder, const char *name)
{
	struct wanted_mark wanted = {recorder, name, NULL};

	if (work_apart(add_mark, &wanted) < 0)
		work_apart(give_up_calls, NULL);
	return wanted.mark;
}

bool recorder_probe(struct recorder *recorder, uint64_t *words)
{
	return reader_read(&recorder->reader, true, words, words + recorder->wall);
}

void recorder_lose_counters(struct recorder *recorder)
{
	recorder->reader.lost = true;
	for (struct mark *mark = recorder->innermost; mark; mark = mark->outer)
		mark->call.spoiled = true;
}

bool recorder_reopen(struct recorder *recorder)
{
	const uint64_t calls = ++recorder->calls_while_lost;

	/* Ever more seldom, since a cause that lasts would slow every call. */
	if (calls & (calls - 1))
		return false;
	recorder->reader.lost = work_apart(open_counters, recorder) < 0;
	if (!recorder->reader.lost)
		recorder->calls_while_lost = 0;
	return !recorder->reader.lost;
}
