#include "lib/reader.h"

#include <unistd.h>

#include "base/error.h"
#include "lib/descriptors.h"
#include "lib/own.h"
#include "sys/perf.h"

static bool may_read_directly(const struct open_group *group)
{
	for (size_t i = 0; i < group->member_count; i++) {
		const struct encoding *encoding = group->members[i].encoding;

		/* Top-down events share one register, which only the kernel decodes. */
		if (encoding->pmu->kind != PMU_CORE || encoding->leader)
			return false;
	}
	return PROCESSOR_HAS_USER_READS && group->member_count &&
	       group->words == WORD_VALUES + group->member_count;
}

static void unmap_group(struct mapped_group *mapped)
{
	while (mapped->end != mapped->counters)
		perf_unmap((--mapped->end)->page, 0);
	*mapped = (struct mapped_group){0};
}

static void set_clock(struct quick_clock *clock, counter_page *page)
{
	if (clock->rate || !page->cap_user_time)
		return;
	*clock = (struct quick_clock){.rate = page_rate(page)};
	clock->offset_ns = monotonic_ns() - quick_clock_ns(clock);
}

/* Mapping can fail for the limit on locked memory; the kernel then does the reading. */
static void map_group(struct reader *reader, const struct open_group *group,
                      struct mapped_group *mapped)
{
	mapped->counters = mapped->end =
		ARENA_NEW(&reader->counters.arena, struct mapped_counter, group->member_count);
	mapped->alone = reader->counters.group_count == 1;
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
		reader->sole = *mapped;
}

int reader_open(struct reader *reader, struct plan *plan, uint64_t user_read_bits)
{
	struct counters *counters = &reader->counters;

	reader->process = getpid();
	reader->lost = false;
	TRY(own_counters_open(plan, user_read_bits, counters));
	descriptors_keep(counters, &reader->lost);
	reader->mapped = ARENA_NEW(&counters->arena, struct mapped_group, counters->group_count);
	for (size_t i = 0; i < counters->group_count; i++)
		if (may_read_directly(&counters->groups[i]))
			map_group(reader, &counters->groups[i], &reader->mapped[i]);
	return 0;
}

void reader_close(struct reader *reader)
{
	/* A forked child does not get the mappings. */
	if (reader->mapped && reader->process == getpid())
		for (size_t i = 0; i < reader->counters.group_count; i++)
			unmap_group(&reader->mapped[i]);
	descriptors_release(&reader->counters, &reader->lost);
	counters_close(&reader->counters);
	*reader = (struct reader){.lost = true, .generation = reader->generation + 1};
}

static bool ask_kernel(const struct open_group *group, uint64_t *words)
{
	const size_t size = group->words * sizeof *words;

	return processor_read(group->reader, words, size) == (long)size;
}

static bool read_from_user_space(struct reader *reader, size_t index, bool starting,
                                 uint64_t *words)
{
	struct mapped_group *mapped = &reader->mapped[index];
	uint64_t wall_ns;

	if (reader->by_kernel || !mapped->counters)
		return false;
	if (pages_read(mapped, &reader->clock, starting, words, &wall_ns))
		return true;
	if (reader->steady) {
		reader->by_kernel = true;
		reader->sole.counters = NULL;
		reader->generation++;
	}
	return false;
}

bool reader_read_groups(struct reader *reader, bool starting, uint64_t *snapshot, uint64_t *wall_ns)
{
	const size_t count = reader->counters.group_count;
	bool read = !reader_is_lost(reader);

	if (starting)
		*wall_ns = quick_clock_ns(&reader->clock);
	for (size_t i = 0; read && i < count; i++) {
		const size_t index = starting ? count - 1 - i : i;
		const struct open_group *group = &reader->counters.groups[index];
		uint64_t *words = snapshot + group->offset;

		read = read_from_user_space(reader, index, starting, words) ||
		       ask_kernel(group, words);
	}
	if (!starting)
		*wall_ns = quick_clock_ns(&reader->clock);
	return read;
}
