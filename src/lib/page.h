/*
 * Reading a group through its counters' mapped pages, as perf_event_open(2) lays down. Define
 * processor_counter() and processor_ticks() first: lib/processor.h does, and a test models them.
 */
#pragma once

#include "count/counters.h"
#include "sys/clock.h"

#define HOT static inline __attribute__((always_inline))
#define RARE static __attribute__((cold, noinline, unused))

typedef const volatile struct perf_event_mmap_page counter_page;

/* The monotonic clock, for a few instructions where a page tells the processor's rate. */
struct quick_clock {
	uint32_t multiplier, shift; /* 0 if none does */
	uint64_t offset_ns;
};

struct mapped_group {
	struct perf_event_mmap_page **pages, **end; /* one per member; NULL if it is not mapped */
	bool alone; /* no other group's times are compared with this one's */
	/* Until the first page's next update, the group's times are these plus the clock's. */
	uint32_t lock;
	uint64_t enabled_ns, running_ns;
};

/* The kernel's locks are even whenever the thread itself runs. */
enum { NO_LOCK = 1 };

HOT uint64_t ticks_to_ns(uint64_t ticks, uint64_t multiplier, uint32_t shift)
{
	const uint64_t whole = ticks >> shift;

	return whole * multiplier + ((ticks - (whole << shift)) * multiplier >> shift);
}

HOT uint64_t quick_clock_ns(const struct quick_clock *clock)
{
	if (__builtin_expect(!clock->multiplier, false))
		return monotonic_ns();
	return clock->offset_ns + ticks_to_ns(processor_ticks(), clock->multiplier, clock->shift);
}

/* False if the event is not on a counter that may be read now. */
HOT bool page_count(counter_page *page, uint64_t *count)
{
	uint32_t lock;

	do {
		lock = page->lock;

		const uint32_t index = page->index;

		if (!index || !page->cap_user_rdpmc)
			return false;

		const unsigned spare_bits = -(unsigned)page->pmc_width % 64;
		const int64_t raw = (int64_t)(processor_counter(index - 1) << spare_bits);

		*count = (uint64_t)page->offset + (uint64_t)(raw >> spare_bits);
	} while (page->lock != lock);
	return true;
}

static inline uint64_t page_age_ns(counter_page *page)
{
	uint64_t ticks = processor_ticks();

	if (page->cap_user_time_short)
		ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
	return page->time_offset + ticks_to_ns(ticks, page->time_mult, page->time_shift);
}

/* Where the kernel does not tell the page's age, 0 does no harm while there is nothing to scale. */
RARE bool take_times(struct mapped_group *group, const struct quick_clock *clock, uint32_t lock)
{
	counter_page *first = group->pages[0];
	const uint64_t enabled = first->time_enabled, running = first->time_running;

	if (!first->cap_user_time && !(group->alone && enabled == running))
		return false;

	const uint64_t age_ns = first->cap_user_time ? page_age_ns(first) : 0;
	const uint64_t update_ns = quick_clock_ns(clock) - age_ns;

	group->lock = lock;
	group->enabled_ns = enabled - update_ns;
	group->running_ns = running - update_ns;
	return true;
}

HOT bool read_times(struct mapped_group *group, const struct quick_clock *clock, uint32_t lock,
                    uint64_t *words, uint64_t *wall_ns)
{
	if (group->lock != lock && !take_times(group, clock, lock))
		return false;

	const uint64_t now = quick_clock_ns(clock);
	const uint64_t enabled = group->enabled_ns + now, running = group->running_ns + now;

	words[WORD_ENABLED] = enabled;
	words[WORD_RUNNING] = running;
	*wall_ns = now;
	return true;
}

/*
 * Fills the words as a group read would, and tells the time. False if only the kernel can. The
 * times, whose cost varies, are read outside the stretch that is starting or ending.
 */
HOT bool pages_read(struct mapped_group *group, const struct quick_clock *clock, bool starting,
                    uint64_t *words, uint64_t *wall_ns)
{
	counter_page *first = group->pages[0];
	uint32_t lock;

	do {
		struct perf_event_mmap_page **page = group->pages, **const end = group->end;
		uint64_t *value = &words[WORD_VALUES];

		lock = first->lock;
		if (starting && !read_times(group, clock, lock, words, wall_ns))
			return false;
		do {
			if (!page_count(*page, value++))
				return false;
		} while (++page != end);
		if (!starting && !read_times(group, clock, lock, words, wall_ns))
			return false;
	} while (first->lock != lock);
	return true;
}
