/*
 * Reads a group of counters from user space through their mmap pages, by the protocol in
 * perf_event_open(2). Define processor_counter() and processor_ticks() before including this:
 * lib/processor.h has the real ones, and a test has fakes.
 */
#pragma once

#include "base/macros.h"
#include "counter/counters.h"
#include "sys/clock.h"

typedef const volatile struct perf_event_mmap_page counter_page;

/* CLOCK_MONOTONIC computed from processor ticks, if an mmap page gives the tick rate. */
struct fast_clock {
	uint64_t rate; /* see page_rate(); 0 means use clock_gettime() */
	uint64_t offset_ns;
};

struct mapped_counter {
	struct perf_event_mmap_page *page;
	uint64_t unused_bits; /* 64 - pmc_width */
};

struct mapped_group {
	struct mapped_counter *counters, *end; /* one per member; NULL if it is not mapped */
	bool alone; /* the only group, so its times are not compared with another's */
	/* While the first page's lock equals `lock`, the group's times are the clock plus these. */
	uint32_t lock;
	uint64_t enabled_ns, running_ns;
};

/* A thread never sees its own page's sequence lock odd, so this value matches none. */
enum { NO_LOCK = 1 };

/* Returns the nanoseconds in 2^32 ticks. */
static inline uint64_t page_rate(counter_page *page)
{
	return (uint64_t)page->time_mult << 32 >> page->time_shift;
}

ALWAYS_INLINE uint64_t ticks_to_ns(uint64_t ticks, uint64_t rate)
{
	return (uint64_t)((unsigned __int128)ticks * rate >> 32);
}

ALWAYS_INLINE uint64_t fast_clock_ns(const struct fast_clock *clock)
{
	if (UNLIKELY(!clock->rate))
		return monotonic_ns();
	return clock->offset_ns + ticks_to_ns(processor_ticks(), clock->rate);
}

/* Returns false if user-space reads are not allowed. That and the width are fixed at open. */
static inline bool counter_from_page(struct perf_event_mmap_page *page,
                                     struct mapped_counter *counter)
{
	*counter = (struct mapped_counter){page, (64U - page->pmc_width) % 64};
	return page->cap_user_rdpmc;
}

/* Returns false if the event is not on a hardware counter now. */
ALWAYS_INLINE bool read_count(struct mapped_counter counter, uint64_t *count)
{
	counter_page *page = counter.page;
	uint32_t lock;

	do {
		lock = page->lock;

		const uint32_t index = page->index;

		if (UNLIKELY(!index))
			return false;

		const int64_t raw = (int64_t)(processor_counter(index - 1) << counter.unused_bits);

		*count = (uint64_t)page->offset + (uint64_t)(raw >> counter.unused_bits);
	} while (UNLIKELY(page->lock != lock));
	return true;
}

static inline uint64_t page_age_ns(counter_page *page)
{
	uint64_t ticks = processor_ticks();

	if (page->cap_user_time_short)
		ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
	return page->time_offset + ticks_to_ns(ticks, page_rate(page));
}

/*
 * Works out the group's times from its page. Without cap_user_time the page's age is unknown, so
 * this fails unless the group is alone and has never been multiplexed.
 */
COLD bool refresh_times(struct mapped_group *group, const struct fast_clock *clock, uint32_t lock)
{
	counter_page *first = group->counters->page;
	const uint64_t enabled = first->time_enabled, running = first->time_running;

	if (!first->cap_user_time && !(group->alone && enabled == running))
		return false;

	const uint64_t age_ns = first->cap_user_time ? page_age_ns(first) : 0;
	const uint64_t update_ns = fast_clock_ns(clock) - age_ns;

	group->lock = lock;
	group->enabled_ns = enabled - update_ns;
	group->running_ns = running - update_ns;
	return true;
}

ALWAYS_INLINE bool read_times(struct mapped_group *group, const struct fast_clock *clock,
                              uint32_t lock, uint64_t *words, uint64_t *wall_ns)
{
	if (group->lock != lock && !refresh_times(group, clock, lock))
		return false;

	const uint64_t now = fast_clock_ns(clock);
	const uint64_t enabled = group->enabled_ns + now, running = group->running_ns + now;

	words[WORD_ENABLED] = enabled;
	words[WORD_RUNNING] = running;
	*wall_ns = now;
	return true;
}

/*
 * Fills `words` as read(2) on the group would, and gets the wall time. Returns false if read(2) is
 * needed. Reading the times has a variable cost, so it is kept outside the measured interval:
 * before the counts when `starting`, and after them otherwise.
 */
ALWAYS_INLINE bool pages_read(struct mapped_group *group, const struct fast_clock *clock,
                              bool starting, uint64_t *words, uint64_t *wall_ns)
{
	counter_page *first = group->counters->page;
	uint32_t lock;

	do {
		const struct mapped_counter *counter = group->counters, *const end = group->end;
		uint64_t *value = &words[WORD_VALUES];

		lock = first->lock;
		if (starting && !read_times(group, clock, lock, words, wall_ns))
			return false;
		do {
			if (!read_count(*counter, value++))
				return false;
		} while (++counter != end);
		if (!starting && !read_times(group, clock, lock, words, wall_ns))
			return false;
	} while (UNLIKELY(first->lock != lock));
	return true;
}
