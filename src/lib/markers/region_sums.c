/*
 * Lets a thread read and reset its own sums of a region, also through LIKWID's calls. The time that
 * these calls take is left out of the regions that are open.
 */
#include <pcount/compat/likwid-marker.h>

#include <inttypes.h>
#include <limits.h>
#include <sched.h>

#include "lib/direct.h"
#include "lib/guard.h"
#include "lib/markers/regions.h"
#include "lib/uncounted.h"

struct region_call {
	const char *name;
	struct recorder *recorder;
	struct thread_region *region;
	/* The results of read_sums(). */
	struct pcount_region sums;
	const struct scaled_count *counts; /* NULL if the thread has no counters */
	bool is_partial;
	struct arena scratch;
};

/* The reading is taken as at the end of a call, since a checkpoint ends with it. */
static bool pause_regions(void)
{
	struct recorder *recorder = this_recorder;

	return recorder && recorder->innermost != &recorder->root &&
	       reader_read(&recorder->reader, false, recorder->paused,
	                   recorder->paused + recorder->wall);
}

static void resume_regions(bool paused)
{
	if (paused)
		exclude_pause(this_recorder, this_recorder->innermost);
}

static int find_region(struct region_call *call)
{
	call->recorder = this_recorder;
	if (call->name && call->recorder)
		call->region = names_find(&call->recorder->regions, call->name);
	if (call->region && call->region->call.record != call->recorder->dummy_call.record)
		return 0;
	return fail_keeping_errno(ENOENT, "this thread has not measured the region ",
	                          call->name ? call->name : "NULL");
}

static int make_scaler(void *context)
{
	struct recorder *recorder = context;

	recorder->sums_scaler = scaler_make(&recorder->arena, &recorder->reader.counters, NULL);
	return 0;
}

static int read_sums(struct region_call *call)
{
	TRY(find_region(call));

	struct recorder *recorder = call->recorder;
	const struct region_record *record = call->region->call.record;
	const struct region_record *inherited = call->region->inherited;
	uint64_t *sums = recorder->now;

	for (size_t i = 0; i <= recorder->wall; i++)
		sums[i] = record->sums[i] - inherited->sums[i];
	call->sums = (struct pcount_region){record->calls - inherited->calls,
	                                    (double)sums[recorder->wall] / NS_PER_S,
	                                    process.schedule->event_count};
	call->is_partial = record->uncounted > inherited->uncounted;
	if (!recorder->sums_scaler && !reader_is_lost(&recorder->reader))
		TRY(guarded_without_markers(make_scaler, recorder));
	if (recorder->sums_scaler)
		call->counts = reading_measure(recorder->sums_scaler, process.schedule, sums,
		                               recorder->wall);
	return 0;
}

static struct pcount_count region_count(const struct region_call *call, size_t index)
{
	static const struct scaled_count none = {.value = NAN};
	const struct scheduled_event *event = &schedule_events(process.schedule)[index];
	const bool is_counted = call->counts && event->status == STATUS_EXACT;
	struct pcount_count count =
		public_count(is_counted ? &call->counts[index] : &none, event->name, event->modes);

	if (call->is_partial)
		count.status = MAX(count.status, PCOUNT_INCOMPLETE);
	return count;
}

static int region_read(const char *name, struct pcount_region *region, struct pcount_count *counts,
                       size_t n)
{
	const bool paused = pause_regions();
	struct region_call call = {.name = name};
	const int outcome = read_sums(&call);

	if (region)
		*region = call.sums;
	for (size_t i = 0; i < MIN(n, call.sums.events); i++)
		counts[i] = region_count(&call, i);
	resume_regions(paused);
	return outcome;
}

/* Gives NAN for a count that misses some work, since LIKWID's call has no statuses. */
static void likwid_get(const char *name, int *event_count, double *events, double *seconds,
                       int *calls)
{
	const bool paused = pause_regions();
	struct region_call call = {.name = name};

	read_sums(&call);
	if (seconds)
		*seconds = call.sums.seconds;
	if (calls)
		*calls = (int)MIN(call.sums.calls, INT_MAX);
	if (event_count && events) {
		const size_t stored = MIN((size_t)MAX(*event_count, 0), call.sums.events);

		for (size_t i = 0; i < stored; i++) {
			const struct pcount_count count = region_count(&call, i);

			events[i] = count.status <= PCOUNT_ESTIMATED ? (double)count.value : NAN;
		}
		*event_count = (int)stored;
	}
	resume_regions(paused);
}

int likwid_getProcessorId(void)
{
	return sched_getcpu();
}

/* Puts the record back as this thread found it, under its sequence lock. */
static void drop_calls(struct thread_region *region)
{
	const struct shm_settings *settings = &process.shm.settings;
	struct region_record *record = region->call.record, *inherited = region->inherited;
	const size_t sums_bytes = reading_words(settings) * sizeof *record->sums;
	const size_t stats_bytes =
		settings->scales_calls ? settings->columns * sizeof(struct call_stats) : 0;

	record->seq++;
	record->begins -= record->calls + record->recursive;
	memcpy(record->sums, inherited->sums, sums_bytes);
	memcpy(record_stats(settings, record), record_stats(settings, inherited), stats_bytes);
	record->calls = inherited->calls;
	record->uncounted = inherited->uncounted;
	record->recursive = inherited->recursive;
	record->begins += record->calls + record->recursive;
	record->overlaps = inherited->overlaps;
	record->seq++;
	region->checkpoint_call = 0;
	region->checkpoints = 0;
}

static int reset(const char *name, bool may_be_open)
{
	const bool paused = pause_regions();
	struct region_call call = {.name = name};
	int outcome = find_region(&call);

	if (!outcome && call.region->depth && !may_be_open)
		outcome = fail_keeping_errno(EBUSY, name, " is open");
	if (!outcome)
		drop_calls(call.region);
	resume_regions(paused);
	return outcome;
}

static int region_reset(const char *name)
{
	return reset(name, true);
}

static int likwid_reset(const char *name)
{
	return reset(name, false) ? -EFAULT : 0;
}

static int start_process(void *unused)
{
	(void)unused;
	return process_start();
}

static int likwid_register(const char *name)
{
	return name && (this_recorder || guarded(start_process, NULL) > 0) ? 0 : -EFAULT;
}

static int name_checkpoint(void *context)
{
	struct region_call *call = context;
	struct thread_region *region = call->region;

	if (region->checkpoint_call != region->call.record->calls)
		region->checkpoints = 0;
	region->checkpoint_call = region->call.record->calls;
	call->name =
		arena_format(&call->scratch, "%s:read_%" PRIu64, call->name, ++region->checkpoints);
	return 0;
}

static int take_checkpoint(struct region_call *call)
{
	TRY(find_region(call));
	if (!call->region->depth)
		return fail_keeping_errno(ENOENT, call->name, " is not open");
	TRY(guarded_without_markers(name_checkpoint, call));

	struct thread_region *checkpoint = names_find(&call->recorder->regions, call->name);

	if (!checkpoint && !(checkpoint = recorder_add_region(call->recorder, call->name)))
		return -ENOMEM;
	add_checkpoint(call->recorder, call->region, checkpoint);
	return 0;
}

static int region_checkpoint(const char *name)
{
	const bool paused = pause_regions();
	struct region_call call = {.name = name};

	if (process.idle)
		return 0;
	if (this_recorder && !paused && this_recorder->innermost != &this_recorder->root)
		recorder_lose_counters(this_recorder);

	const int outcome = take_checkpoint(&call);

	arena_free(&call.scratch);
	resume_regions(paused);
	return outcome;
}

UNCOUNTED(pcount_region_read, region_read);
UNCOUNTED(pcount_region_reset, region_reset);
UNCOUNTED(pcount_region_checkpoint, region_checkpoint);
UNCOUNTED_COMPAT(likwid_markerGetRegion, likwid_get);
UNCOUNTED_COMPAT(likwid_markerResetRegion, likwid_reset);
UNCOUNTED_COMPAT(likwid_markerRegisterRegion, likwid_register);
