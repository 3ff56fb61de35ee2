/*
 * Reading a group through its counters' mapped pages, as perf_event_open(2) lays down. Define
 * processor_counter() and processor_ticks() first: lib/processor.h does, and a test models them.
 */
#pragma once

#include "count/counters.h"
#include "sys/clock.h"

typedef const volatile struct perf_event_mmap_page counter_page;

struct mapped_group {
	struct perf_event_mmap_page **pages; /* one per member; NULL if the group is not mapped */
	size_t count;
	bool alone; /* no other group's times are compared with this one's */
	/* For kernels that give no clock: when the first page's last update was first seen. */
	uint32_t seen_lock;
	uint64_t seen_ns;
};

static inline uint64_t ticks_to_ns(uint64_t ticks, uint32_t multiplier, uint16_t shift)
{
	const uint64_t whole = ticks >> shift;

	return whole * multiplier + ((ticks - (whole << shift)) * multiplier >> shift);
}

/* False if the event is not on a counter that may be read now. */
static inline bool page_count(counter_page *page, uint64_t *count)
{
	uint32_t lock;

	do {
		lock = page->lock;

		const uint32_t index = page->index;
		const unsigned spare_bits = -(unsigned)page->pmc_width % 64;

		if (!index || !page->cap_user_rdpmc)
			return false;

		const int64_t raw = (int64_t)(processor_counter(index - 1) << spare_bits);

		*count = (uint64_t)page->offset + (uint64_t)(raw >> spare_bits);
	} while (page->lock != lock);
	return true;
}

static inline uint64_t page_age_ns(counter_page *page)
{
	uint64_t ticks = processor_ticks();

	if (page->cap_user_time_short) {
		const uint64_t start = page->time_cycles;

		ticks = start + ((ticks - start) & page->time_mask);
	}
	return page->time_offset + ticks_to_ns(ticks, page->time_mult, page->time_shift);
}

/* A lower bound, which does no harm while there is nothing to scale. */
static inline uint64_t page_least_age_ns(struct mapped_group *group, uint32_t lock)
{
	const uint64_t now = monotonic_ns();

	if (group->seen_lock != lock) {
		group->seen_lock = lock;
		group->seen_ns = now;
	}
	return now - group->seen_ns;
}

/* Fills the words as a group read would. False if only the kernel can. */
static inline bool pages_read(struct mapped_group *group, uint64_t *words)
{
	struct perf_event_mmap_page **const pages = group->pages;
	counter_page *first = pages[0];
	const size_t count = group->count;
	uint32_t lock;

	do {
		lock = first->lock;
		for (size_t i = 0; i < count; i++)
			if (!page_count(pages[i], &words[WORD_VALUES + i]))
				return false;

		const uint64_t enabled = first->time_enabled, running = first->time_running;
		uint64_t age_ns;

		if (first->cap_user_time)
			age_ns = page_age_ns(first);
		else if (group->alone && enabled == running)
			age_ns = page_least_age_ns(group, lock);
		else
			return false;
		words[WORD_ENABLED] = enabled + age_ns;
		words[WORD_RUNNING] = running + age_ns;
	} while (first->lock != lock);
	return true;
}
