#include "lib/markers/regions.h"

#include <alloca.h>
#include <errno.h>
#include <pcount/compat/likwid-marker.h>

#include "lib/markers/calibrate.h"
#include "lib/uncounted.h"

/* Two words of a reading, which most processors handle at once. */
typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t signed_pair __attribute__((vector_size(16)));

/* More than marker_end() needs for its frame, even when it is not optimised. */
enum { END_FRAME_BYTES = 1024 };

void exclude_pause(struct recorder *recorder, const struct thread_region *region)
{
	const struct counters *counters = &recorder->reader.counters;
	struct call *outer = &recorder->innermost->call;
	uint64_t *now = recorder->now;

	if (!recorder_read(recorder, now))
		return;
	/* Leave time_enabled and time_running uncorrected, since scaling needs them. */
	for (size_t i = 0; i < counters->group_count; i++)
		memcpy(now + counters->groups[i].offset,
		       recorder->paused + counters->groups[i].offset, WORD_VALUES * sizeof *now);
	/* Add an empty region's cost too, which stands for that of the two readings. */
	for (size_t i = 0; i <= recorder->wall; i++)
		outer->inner[i] +=
			now[i] - recorder->paused[i] + (region ? region->self_cost[i] : 0);
	outer->has_inner = true;
}

/* Adds the region if it is new, and calibrates it if that is due. */
COLD struct thread_region *prepare(struct recorder *recorder, struct thread_region *region,
                                   const char *name)
{
	if (region && !calibration_is_due(recorder, region))
		return region;

	const bool paused = recorder_read(recorder, recorder->paused);

	if (!region)
		region = recorder_add_region(recorder, name);
	if (region)
		calibrate(recorder, region, name);
	if (paused)
		exclude_pause(recorder, region);
	return region;
}

COLD void restart_call(struct recorder *recorder, struct call *call)
{
	recorder_lose_counters(recorder);
	if (recorder_reopen(recorder))
		call->counts_lost = !recorder_read(recorder, call->start);
}

NOINLINE int start_through_kernel(struct recorder *recorder, struct call *call)
{
	if (!reader_read_kernel(&recorder->reader, true, call->start, call->start + recorder->wall))
		restart_call(recorder, call);
	return 0;
}

int marker_begin(const char *name)
{
	if (UNLIKELY(!this_recorder) && !recorder_start())
		return -EFAULT;

	struct recorder *recorder = this_recorder;
	struct thread_region *region = names_find(&recorder->regions, name);
	struct call *call = &recorder->dummy_call;

	if ((!region || region->calibrated_generation != recorder->reader.generation) &&
	    !(region = prepare(recorder, region, name)))
		return -EFAULT;
	region->call.record->begins++;
	if (!UNLIKELY(region->depth++)) {
		call = &region->call;
		region->outer = recorder->innermost;
		recorder->innermost = region;
	}
	/*
	 * Before the reading, write to its buffer and to the stack that marker_end() will use. The
	 * first write to a page faults, and does so again after a fork.
	 */
	uint64_t *const start = call->start;
	volatile char stack[END_FRAME_BYTES] __attribute__((unused));

	start[0] = 0;
	stack[0] = 0;
	if (reader_read_pages(&recorder->reader, true, start, start + recorder->wall))
		return 0;
	return start_through_kernel(recorder, call);
}

COLD void note_stray_end(struct recorder *recorder, struct thread_region *region, const char *name)
{
	if (!region)
		region = prepare(recorder, NULL, name);
	if (region)
		region->call.record->stray_ends++;
}

/* Charges the cost of a call's markers, and of those nested in it, to the enclosing region. */
NOINLINE void charge_outer(const struct recorder *recorder, const struct thread_region *region,
                           const struct call *call, struct call *outer)
{
	/* Skip the words that stood still, since their group did not count these markers. */
	for (size_t i = 0; i <= recorder->wall; i++)
		outer->inner[i] += call->inner[i] +
		                   (recorder->now[i] != call->start[i]) * region->outer_cost[i];
	outer->has_inner = true;
}

NOINLINE void subtract_inner(const struct recorder *recorder, struct call *call)
{
	for (size_t i = 0; i <= recorder->wall; i++) {
		call->start[i] += call->inner[i];
		call->inner[i] = 0;
	}
	call->has_inner = false;
}

/* Turns `now` into the call's net counts, clamped at zero, and adds them to the record. */
ALWAYS_INLINE void accumulate(const struct recorder *recorder, const struct thread_region *region,
                              const struct call *call)
{
	word_pair *now = (word_pair *)recorder->now, *sums = (word_pair *)call->record->sums;
	const word_pair *start = (word_pair *)call->start, *cost = (word_pair *)region->self_cost;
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

NOINLINE void add_statistics(const struct recorder *recorder, struct region_record *record)
{
	const struct shm_settings *settings = &process.shm.settings;
	const struct scaled_count *counts =
		reading_measure(recorder->scaler, process.schedule, recorder->now, recorder->wall);
	struct call_stats *stats = record_stats(settings, record);

	for (size_t i = 0; i < settings->columns; i++)
		call_stats_add(&stats[i], &counts[i]);
}

COLD void add_time_only(const struct recorder *recorder, const struct thread_region *region,
                        struct call *call)
{
	memcpy(recorder->now, call->start, recorder->wall * sizeof *call->start);
	accumulate(recorder, region, call);
	call->record->uncounted++;
	call->counts_lost = false;
}

/* Updates the record under its sequence lock, since another process may be reading it. */
ALWAYS_INLINE void add_call(const struct recorder *recorder, const struct thread_region *region,
                            struct call *call)
{
	struct region_record *record = call->record;
	const uint64_t seq = atomic_load_explicit(&record->seq, memory_order_relaxed);

	atomic_store_explicit(&record->seq, seq + 1, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	if (call->counts_lost) {
		add_time_only(recorder, region, call);
	} else {
		accumulate(recorder, region, call);
		if (recorder->scaler)
			add_statistics(recorder, record);
	}
	record->calls++;
	atomic_store_explicit(&record->seq, seq + 2, memory_order_release);
}

void add_checkpoint(struct recorder *recorder, const struct thread_region *region,
                    struct thread_region *checkpoint)
{
	const size_t bytes = recorder->width * sizeof *recorder->now;
	struct call *call = &checkpoint->call;

	memcpy(recorder->now, recorder->paused, bytes);
	memcpy(call->start, region->call.start, bytes);
	/* Subtract the inner markers that the open regions have not yet passed outwards. */
	for (const struct thread_region *open = recorder->innermost; open != region->outer;
	     open = open->outer)
		for (size_t i = 0; i <= recorder->wall; i++)
			call->start[i] += open->call.inner[i];
	call->counts_lost = region->call.counts_lost;
	call->record->begins++;
	add_call(recorder, region, call);
}

/* Takes it off the list of open regions, and notes an overlap with any inside it. */
static inline void unlink_region(struct recorder *recorder, const struct thread_region *region)
{
	struct thread_region **link = &recorder->innermost;

	while (UNLIKELY(*link != region)) {
		(*link)->call.record->overlaps++;
		region->call.record->overlaps++;
		link = &(*link)->outer;
	}
	*link = region->outer;
}

static inline bool may_be_multiplexed(const struct recorder *recorder)
{
	return !recorder->reader.syscall_group ||
	       recorder->now[WORD_RUNNING] != recorder->now[WORD_ENABLED];
}

int marker_end(const char *name)
{
	if (UNLIKELY(!this_recorder) && !recorder_start())
		return -EFAULT;

	struct recorder *recorder = this_recorder;

	if (!reader_read(&recorder->reader, false, recorder->now, recorder->now + recorder->wall))
		recorder_lose_counters(recorder);

	struct thread_region *region = recorder->innermost, *outer = region;
	struct call *call = &recorder->dummy_call;

	if (UNLIKELY(!is_named(&region->key, name_key(name), name)))
		region = names_find(&recorder->regions, name);
	if (UNLIKELY(!region || !region->depth)) {
		note_stray_end(recorder, region, name);
		return -EFAULT;
	}
	if (UNLIKELY(--region->depth)) {
		region->call.record->recursive++;
	} else {
		call = &region->call;
		outer = region->outer;
		unlink_region(recorder, region);
	}
	if (!recorder->reader.only_group.counters && may_be_multiplexed(recorder))
		equalise_short_call(recorder, region, call->start);
	if (outer != &recorder->root)
		charge_outer(recorder, region, call, &outer->call);
	if (call->has_inner)
		subtract_inner(recorder, call);
	add_call(recorder, region, call);
	return 0;
}

static void region_begin(const char *name)
{
	if (name && !process_is_idle())
		marker_begin(name);
}

static void region_end(const char *name)
{
	if (name && !process_is_idle())
		marker_end(name);
}

static int likwid_start(const char *name)
{
	return name && !process_is_idle() ? marker_begin(name) : -EFAULT;
}

static int likwid_stop(const char *name)
{
	return name && !process_is_idle() ? marker_end(name) : -EFAULT;
}

/* This is both markers, so that the dynamic linker has found the end before a region begins. */
static void fortran_marker(const char *padded, int length, int begins)
{
	while (length > 0 && padded[length - 1] == ' ')
		length--;

	char *name = memcpy(alloca((size_t)length + 1), padded, (size_t)length);

	name[length] = '\0';
	(begins ? region_begin : region_end)(name);
}

UNCOUNTED(pcount_fortran_marker, fortran_marker);
UNCOUNTED(pcount_region_begin, region_begin);
UNCOUNTED(pcount_region_end, region_end);
UNCOUNTED_COMPAT(likwid_markerStartRegion, likwid_start);
UNCOUNTED_COMPAT(likwid_markerStopRegion, likwid_stop);
