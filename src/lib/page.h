/*
 * Reading a group through its counters' mapped pages, as perf_event_open(2) lays down. Define
 * processor_counter() and processor_ticks() first: lib/processor.h does, and a test models them.
 */
#pragma once

#include "base/speed.h"
#include "counter/counters.h"
#include "sys/clock.h"

typedef const volatile struct perf_event_mmap_page counter_page;

/* The monotonic clock, for a few instructions where a page tells the processor's rate. */
struct quick_clock {
	uint64_t rate; /* see ticks_to_ns(); 0 if none does */
	uint64_t offset_ns;
};

struct mapped_counter {
	struct perf_event_mmap_page *page;
	uint64_t spare_bits; /* of 64, above the register's width */
};

struct mapped_group {
	struct mapped_counter *counters, *end; /* one per member; NULL if it is not mapped */
	bool alone; /* no other group's times are compared with this one's */
	/* Until the first page's next update, the group's times are these plus the clock's. */
	uint32_t lock;
	uint64_t enabled_ns, running_ns;
};

/* The kernel's locks are even whenever the thread itself runs. */
enum { NO_LOCK = 1 };

/* A rate is the nanoseconds of 2^32 ticks. */
static inline uint64_t page_rate(counter_page *page)
{
	return (uint64_t)page->time_mult << 32 >> page->time_shift;
}

HOT uint64_t ticks_to_ns(uint64_t ticks, uint64_t rate)
{
	return (uint64_t)((unsigned __int128)ticks * rate >> 32);
}

HOT uint64_t quick_clock_ns(const struct quick_clock *clock)
{
	if (RARELY(!clock->rate))
		return monotonic_ns();
	return clock->offset_ns + ticks_to_ns(processor_ticks(), clock->rate);
}

/* False if it may never be read from user space. That, and its width, are fixed when it opens. */
static inline bool counter_from_page(struct perf_event_mmap_page *page,
                                     struct mapped_counter *counter)
{
	*counter = (struct mapped_counter){page, (64U - page->pmc_width) % 64};
	return page->cap_user_rdpmc;
}

/* False if the event is not on a counter that may be read now. */
HOT bool read_count(struct mapped_counter counter, uint64_t *count)
{
	counter_page *page = counter.page;
	uint32_t lock;

	do {
		lock = page->lock;

		const uint32_t index = page->index;

		if (RARELY(!index))
			return false;

		const int64_t raw = (int64_t)(processor_counter(index - 1) << counter.spare_bits);

		*count = (uint64_t)page->offset + (uint64_t)(raw >> counter.spare_bits);
	} while (RARELY(page->lock != lock));
	return true;
}

static inline uint64_t page_age_ns(counter_page *page)
{
	uint64_t ticks = processor_ticks();

	if (page->cap_user_time_short)
		ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
	return page->time_offset + ticks_to_ns(ticks, page_rate(page));
}

/* Where the kernel does not tell the page's age, 0 does no harm while there is nothing to scale. */
RARE bool take_times(struct mapped_group *group, const struct quick_clock *clock, uint32_t lock)
{
	counter_page *first = group->counters->page;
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
	} while (RARELY(first->lock != lock));
	return true;
}
