#include "lib/reader.h"

#include <unistd.h>

#include "base/error.h"
#include "lib/descriptors.h"
#include "region/board.h"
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
	while (mapped->count)
		perf_unmap(mapped->pages[--mapped->count], 0);
	mapped->pages = NULL;
}

/* Mapping can fail for the limit on locked memory; the kernel then does the reading. */
static void map_group(struct arena *arena, const struct open_group *group,
                      struct mapped_group *mapped)
{
	mapped->pages = ARENA_NEW(arena, struct perf_event_mmap_page *, group->member_count);
	while (mapped->count < group->member_count &&
	       !perf_map(group->fds[mapped->count], 0, &mapped->pages[mapped->count]))
		mapped->count++;
	if (mapped->count < group->member_count)
		unmap_group(mapped);
}

int reader_open(struct reader *reader, struct plan *plan, uint64_t user_read_bits)
{
	struct counters *counters = &reader->counters;

	reader->process = getpid();
	reader->lost = false;
	TRY(open_own_counters(plan, user_read_bits, counters));
	descriptors_keep(counters, &reader->lost);
	reader->mapped = ARENA_NEW(&counters->arena, struct mapped_group, counters->group_count);
	for (size_t i = 0; i < counters->group_count; i++) {
		reader->mapped[i].alone = counters->group_count == 1;
		if (may_read_directly(&counters->groups[i]))
			map_group(&counters->arena, &counters->groups[i], &reader->mapped[i]);
	}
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
	*reader = (struct reader){.lost = true};
}

bool reader_ask_kernel(const struct open_group *group, uint64_t *snapshot)
{
	const int host_errno = errno;

	if (perf_read(group->reader, snapshot + group->offset, group->words) == (int)group->words)
		return true;
	errno = host_errno;
	return false;
}

struct quick_clock reader_clock(const struct reader *reader)
{
	for (size_t i = 0; i < reader->counters.group_count; i++) {
		counter_page *page = reader->mapped[i].pages ? reader->mapped[i].pages[0] : NULL;

		if (page && page->cap_user_time)
			return (struct quick_clock){page->time_mult, page->time_shift};
	}
	return (struct quick_clock){0};
}
