/* Opens, maps and reads one thread's counters. */
#include "lib/reader.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/descriptors.h"
#include "lib/uncounted.h"
#include "sys/perf.h"

/* No system call closes and then makes descriptors faster than this, for each. */
enum { NS_PER_DESCRIPTOR = 25 };
enum { CHECK_ROUNDS = 3 };

/*
 * With several types of core it may not. A thread can migrate just before the read, and a counter
 * number that the new core lacks would kill the program.
 */
static bool may_read_directly(const struct schedule *schedule, const struct open_group *group)
{
	for (size_t i = 0; i < group->member_count; i++) {
		const struct scheduled_counter *member = group->members[i];

		/* Leave top-down events to the kernel, which decodes their shared register. */
		if (member->pmu_kind != PMU_CORE || member->needs_slots)
			return false;
	}
	return PROCESSOR_HAS_USER_READS && !schedule->has_core_types &&
	       group->member_count == group->fd_count;
}

static void unmap_group(struct mapped_group *mapped)
{
	while (mapped->end != mapped->counters)
		perf_unmap((--mapped->end)->page, 0);
	*mapped = (struct mapped_group){0};
}

static void set_clock(struct fast_clock *clock, counter_page *page)
{
	if (clock->rate || !page->cap_user_time)
		return;
	*clock = (struct fast_clock){.rate = page_rate(page)};
	clock->offset_ns = monotonic_ns() - fast_clock_ns(clock);
}

/* Leaves the group to read(2) if mapping fails, as it can at the limit on locked memory. */
static void map_group(struct reader *reader, const struct open_group *group,
                      struct mapped_group *mapped)
{
	mapped->counters = mapped->end =
		ARENA_NEW(&reader->counters.arena, struct mapped_counter, group->member_count);
	mapped->alone = reader->counters.group_count == 1 && !reader->translated;
	mapped->lock = NO_LOCK;
	for (size_t i = 0; i < group->member_count; i++) {
		struct perf_event_mmap_page *page;

		if (perf_map(group->fds[i], 0, &page) < 0 ||
		    !counter_from_page(page, mapped->end++)) {
			unmap_group(mapped);
			return;
		}
	}
	set_clock(&reader->clock, mapped->counters->page);
	if (mapped->alone)
		reader->only_group = *mapped;
}

/*
 * Where descriptors are scarce, closes all but the leader's and the reader's. A mapping keeps each
 * of the other events open.
 */
static void hold_by_mapping(struct reader *reader, struct open_group *group, bool is_mapped)
{
	for (int *fd = group->fds; fd < group->fds + group->member_count; fd++) {
		if (*fd == group->leader || *fd == group->reader || !descriptor_is_scarce(*fd))
			continue;
		if (!is_mapped && perf_map(*fd, 0,
		                           ARENA_PUSH(&reader->counters.arena, reader->held,
		                                      reader->held_count)) < 0) {
			reader->held_count--;
			return;
		}
		descriptor_close(fd, &reader->lost);
	}
}

int reader_open(struct reader *reader, const struct schedule *schedule)
{
	struct counters *counters = &reader->counters;
	uint64_t lowest_fd = INT32_MAX;

	reader->process = getpid();
	reader->lost = false;
	TRY(descriptors_open(schedule, counters, &reader->lost));
	if (schedule->is_instrumented) {
		if (!thread_is_translated())
			return FAIL(ENODEV, "a process with markers ran without the translator");
		reader->translated = ARENA_NEW(&counters->arena, struct translator_counts, 1);
	}
	reader->wall = reading_counts(counters);
	reader->mapped = ARENA_NEW(&counters->arena, struct mapped_group, counters->group_count);
	reader->check_cost = ARENA_NEW(&counters->arena, uint64_t, reader->wall + 1);
	for (size_t i = 0; i < counters->group_count; i++) {
		struct open_group *group = &counters->groups[i];

		if (may_read_directly(schedule, group))
			map_group(reader, group, &reader->mapped[i]);
		hold_by_mapping(reader, group, reader->mapped[i].counters);
		reader->has_unmapped_group |= !reader->mapped[i].counters;
		lowest_fd = MIN(lowest_fd, (uint64_t)group->reader);
	}
	if (counters->group_count == 1 && reader->has_unmapped_group && !reader->translated)
		reader->syscall_group = counters->groups;
	reader->trusted_ns = lowest_fd * NS_PER_DESCRIPTOR;
	return 0;
}

void reader_close(struct reader *reader)
{
	/* Skip this in a forked child, which does not inherit the mappings. */
	if (reader->mapped && reader->process == getpid()) {
		for (size_t i = 0; i < reader->counters.group_count; i++)
			unmap_group(&reader->mapped[i]);
		for (size_t i = 0; i < reader->held_count; i++)
			perf_unmap(reader->held[i], 0);
	}
	descriptors_release(&reader->counters, &reader->lost);
	counters_close(&reader->counters);
	*reader = (struct reader){.lost = true, .generation = reader->generation + 1};
}

void reader_check_descriptors(struct reader *reader)
{
	reader->use.checks += reader->is_on && !reader->is_other_thread;
	for (size_t i = 0; i < reader->counters.group_count; i++)
		if (!descriptor_is_ours(reader->counters.groups[i].reader))
			reader->lost = true;
}

/* Stores the thread's counts less reader->translated. `words` may be that same array. */
NOINLINE void subtract_from_thread(const struct reader *reader, uint64_t *words)
{
	struct translator_counts now;

	thread_counts(&now);
	for (size_t i = 0; i < TRANSLATOR_EVENTS; i++)
		words[i] = now.events[i] - reader->translated->events[i];
}

void reader_switch(struct reader *reader, bool on)
{
	const int host_errno = errno;

	errno = 0;
	if (may_use_descriptors(reader, fast_clock_ns(&reader->clock)))
		counters_switch(&reader->counters, on);
	if (reader->translated && on != reader->is_on)
		subtract_from_thread(reader, reader->translated->events);
	reader->is_on = on;
	if (errno)
		reader->lost = true;
	errno = host_errno;
}

static bool read_from_user_space(struct reader *reader, size_t index, bool starting,
                                 uint64_t *words)
{
	struct mapped_group *mapped = &reader->mapped[index];
	uint64_t wall_ns;

	if (reader->use_syscall || !mapped->counters)
		return false;
	if (pages_read(mapped, &reader->clock, starting, words, &wall_ns))
		return true;
	if (reader->sticky_fallback) {
		reader->use_syscall = true;
		reader->only_group.counters = NULL;
		reader->syscall_group = mapped->alone ? reader->counters.groups : NULL;
		reader->generation++;
	}
	return false;
}

NOINLINE void read_translator(const struct reader *reader, uint64_t *words)
{
	if (reader->is_on)
		subtract_from_thread(reader, words);
	else
		memcpy(words, reader->translated, sizeof *reader->translated);
}

bool reader_read_groups(struct reader *reader, bool starting, uint64_t *snapshot, uint64_t *wall_ns)
{
	const size_t count = reader->counters.group_count;
	const bool expects_syscall = reader->has_unmapped_group || reader->use_syscall;
	const uint64_t now_ns = *wall_ns = fast_clock_ns(&reader->clock);
	bool read = !reader_is_lost(reader) &&
	            (!expects_syscall || may_use_descriptors(reader, now_ns));

	for (size_t i = 0; read && i < count; i++) {
		const size_t index = starting ? count - 1 - i : i;
		const struct open_group *group = &reader->counters.groups[index];
		uint64_t *words = snapshot + group->offset;

		read = read_from_user_space(reader, index, starting, words) ||
		       ((expects_syscall || may_use_descriptors(reader, now_ns)) &&
		        read_by_syscall(group, words));
	}
	if (UNLIKELY(reader->translated))
		read_translator(reader, snapshot + reader->counters.words);
	if (reader->check_cost)
		subtract_checks(reader, snapshot, wall_ns);
	if (!read)
		reader->use.last_ns = 0;
	return read;
}

/* For each word and the wall time, the least that passes between two readings. */
static uint64_t *least_between_reads(struct reader *reader, bool with_check)
{
	const size_t words = reader->wall;
	uint64_t *least = ARENA_NEW(&reader->counters.arena, uint64_t, 3 * (words + 1));
	uint64_t *const before = least + words + 1, *const after = before + words + 1;

	memset(least, 0xff, (words + 1) * sizeof *least);
	for (int round = 0; round < CHECK_ROUNDS; round++) {
		reader_read_groups(reader, true, before, before + words);
		reader->use.last_ns *= !with_check;
		reader_read_groups(reader, true, after, after + words);
		for (size_t i = 0; i <= words; i++)
			least[i] = MIN(least[i], after[i] - before[i]);
	}
	return least;
}

void reader_exclude_checks(struct reader *reader)
{
	const struct counters *counters = &reader->counters;
	const uint64_t trusted_ns = reader->trusted_ns;

	if (!counters->group_count)
		return;
	reader->use_syscall = true;
	/* Check only when last_ns is zeroed, however slow a read is. */
	reader->trusted_ns = fast_clock_ns(&reader->clock) / 2;

	const uint64_t *without = least_between_reads(reader, false);
	const uint64_t *with = least_between_reads(reader, true);

	reader->trusted_ns = trusted_ns;
	reader->use_syscall = false;
	reader->use.checks = 0;
	for (size_t i = 0; i <= reader->wall; i++)
		reader->check_cost[i] = with[i] - MIN(with[i], without[i]);
	/* Leave time_enabled and time_running uncorrected, since scaling needs them. */
	for (size_t i = 0; i < counters->group_count; i++)
		memset(reader->check_cost + counters->groups[i].offset, 0,
		       WORD_VALUES * sizeof *reader->check_cost);
}
