/* Creates and destroys a thread's recorder, opens its counters, and adds its regions. */
#include "lib/markers/recorder.h"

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

int guarded_without_markers(int (*work)(void *context), void *context)
{
	struct recorder *recorder = this_recorder;

	this_recorder = NULL;

	const int outcome = guarded(work, context);

	this_recorder = recorder;
	return outcome;
}

static int report_lost_calls(void *unused)
{
	(void)unused;
	if (process.schedule) {
		shm_save_error(&process.shm);
		process.shm.memory->calls_lost = true;
	}
	return 0;
}

static int destroy(void *context)
{
	struct recorder *recorder = context;

	reader_close(&recorder->reader);
	if (recorder->slot != NO_INDEX)
		slot_give_back(&process.shm, recorder->slot, process.self);
	arena_free(&recorder->arena);
	free(recorder);
	return 0;
}

static void at_thread_exit(void *recorder)
{
	this_recorder = NULL;
	guarded(destroy, recorder);
}

/* Makes a forked child start with no region open. */
static void forget_recorder(void)
{
	/* Keep it reachable for the host's leak checker, since freeing is not safe after fork. */
	static struct recorder *volatile inherited;

	if (this_recorder) {
		this_recorder->next_inherited = inherited;
		inherited = this_recorder;
	}
	this_recorder = NULL;
	if (has_exit_key)
		pthread_setspecific(exit_key, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_recorder);
}

static int explain_refusal(const struct counters *counters)
{
	for (size_t i = counters->schedule->event_count; i--;)
		if (counters->access[i].reason)
			return FAIL(EACCES, "a thread could not open %s: %s",
			            schedule_events(counters->schedule)[i].name,
			            counters->access[i].reason);
	return FAIL(ENODEV, "a thread could not open its counters");
}

/* Opens all of the counters or none, since every thread's readings must have one layout. */
static int open_like_model(struct recorder *recorder)
{
	struct reader *reader = &recorder->reader;
	const int outcome = reader_open(reader, process.schedule);

	if (outcome == -EMFILE)
		return FAIL(EMFILE, "the program left too few file descriptors for each thread's "
		                    "counters: raise the limit (ulimit -n)");
	TRY(outcome);
	if (reader->wall != process.shm.settings.words)
		return explain_refusal(&reader->counters);
	if (process.shm.settings.scales_calls && !recorder->scaler)
		recorder->scaler = scaler_make(&recorder->arena, &reader->counters, NULL);
	reader->sticky_fallback = true;
	reader_switch(reader, true);
	reader_exclude_checks(reader);
	return 0;
}

static int open_counters(void *context)
{
	struct recorder *recorder = context;

	reader_close(&recorder->reader);

	const int outcome = open_like_model(recorder);

	if (outcome < 0) {
		shm_save_error(&process.shm);
		reader_close(&recorder->reader);
	}
	return outcome;
}

static uint64_t *new_words(struct recorder *recorder)
{
	return ARENA_NEW(&recorder->arena, uint64_t, recorder->width);
}

static struct call new_call(struct recorder *recorder, struct region_record *record)
{
	return (struct call){
		.start = new_words(recorder), .record = record, .inner = new_words(recorder)};
}

static int init_recorder(struct recorder *recorder)
{
	const struct region_shm *shm = &process.shm;
	const uint32_t number = shm->memory->thread_count++;

	recorder->slot = slot_take(shm, process.self);
	if (recorder->slot == NO_INDEX)
		return FAIL(ENOSPC, "more than %d threads had markers at once", SHM_SLOTS);
	recorder->owner = shm->settings.options.per_thread ? number : (uint32_t)recorder->slot;
	recorder->wall = shm->settings.words;
	recorder->width = reading_words(&shm->settings);
	recorder->regions = names_make(&recorder->arena);
	recorder->now = new_words(recorder);
	recorder->paused = new_words(recorder);
	recorder->minima = ARENA_NEW(&recorder->arena, struct calibration_word, recorder->width);
	for (size_t i = 0; i < LENGTH(recorder->readings); i++)
		recorder->readings[i] = new_words(recorder);
	recorder->dummy_call =
		new_call(recorder, arena_alloc(&recorder->arena, 1, shm->record_bytes));
	recorder->no_calls = arena_alloc(&recorder->arena, 1, shm->record_bytes);
	recorder->root.call = new_call(recorder, NULL);
	recorder->root.key.key.length = SIZE_MAX; /* matches no name, not even "" */
	recorder->calibration_root = recorder->root;
	recorder->calibration_root.self_cost = new_words(recorder);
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
	*recorder = allocate_zeroed(1, sizeof **recorder);
	TRY(init_recorder(*recorder));
	if (pthread_setspecific(exit_key, *recorder))
		out_of_memory();
	return 0;
}

bool recorder_start(void)
{
	struct recorder *recorder = NULL;
	const int outcome = guarded(create, &recorder);

	if (outcome < 0) {
		guarded_without_markers(report_lost_calls, NULL);
		if (recorder)
			guarded(destroy, recorder);
		return false;
	}
	this_recorder = recorder;
	return recorder;
}

/* A long name is truncated and given a hash of the whole, so that it stays distinct. */
static void copy_name(char copy[REGION_NAME_BYTES], const char *name)
{
	if (snprintf(copy, REGION_NAME_BYTES, "%s", name) >= REGION_NAME_BYTES)
		snprintf(copy + REGION_NAME_BYTES - HASH_SUFFIX_BYTES, HASH_SUFFIX_BYTES,
		         "...%016" PRIx64, name_hash(name));
}

/* Touches the record's pages now, so that no region counts their page faults. */
static void fault_in(struct region_record *record, size_t size)
{
	volatile char *bytes = (volatile char *)record;

	for (size_t at = size - 1; at < size; at -= SMALLEST_PAGE)
		bytes[at] = bytes[at];
	bytes[0] = bytes[0];
}

struct region_request {
	struct recorder *recorder;
	const char *name;
	struct thread_region *region;
};

static struct region_record *find_record(struct recorder *recorder, const char *name)
{
	struct region_record blank = {.owner = recorder->owner,
	                              .slot = (uint32_t)recorder->slot,
	                              .thread = (int32_t)syscall(SYS_gettid)};

	copy_name(blank.name, name);
	prctl(PR_GET_NAME, blank.thread_name);

	struct region_record *record = shm_record(&process.shm, &blank);

	if (record) {
		fault_in(record, process.shm.record_bytes);
		return record;
	}
	error_set("the program has more than %zu combinations of region and thread",
	          process.shm.capacity);
	report_lost_calls(NULL);
	return recorder->dummy_call.record;
}

static int add_region(void *context)
{
	struct region_request *wanted = context;
	struct recorder *recorder = wanted->recorder;
	struct arena *arena = &recorder->arena;
	struct thread_region region = {
		.call = new_call(recorder, find_record(recorder, wanted->name)),
		.self_cost = new_words(recorder),
		.outer_cost = new_words(recorder),
		.known = ARENA_NEW(arena, bool, recorder->width),
		.inherited = recorder->no_calls,
	};

	if (region.call.record->calls)
		region.inherited =
			arena_copy(arena, region.call.record, 1, process.shm.record_bytes);
	wanted->region = names_add(arena, &recorder->regions, wanted->name, sizeof region);
	region.key = wanted->region->key;
	*wanted->region = region;
	return 0;
}

struct thread_region *recorder_add_region(struct recorder *recorder, const char *name)
{
	struct region_request wanted = {recorder, name, NULL};

	if (guarded_without_markers(add_region, &wanted) < 0)
		guarded_without_markers(report_lost_calls, NULL);
	return wanted.region;
}

bool recorder_read(struct recorder *recorder, uint64_t *words)
{
	return reader_read(&recorder->reader, true, words, words + recorder->wall);
}

void recorder_lose_counters(struct recorder *recorder)
{
	recorder->reader.lost = true;
	for (struct thread_region *region = recorder->innermost; region; region = region->outer)
		region->call.counts_lost = true;
}

bool recorder_reopen(struct recorder *recorder)
{
	const uint64_t calls = ++recorder->calls_while_lost;

	/* Back off exponentially, since a lasting failure would otherwise slow every call. */
	if (calls & (calls - 1))
		return false;
	recorder->reader.lost = guarded_without_markers(open_counters, recorder) < 0;
	if (!recorder->reader.lost)
		recorder->calls_while_lost = 0;
	return !recorder->reader.lost;
}
