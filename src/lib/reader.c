/*
 * Opens, maps and reads one thread's counters. The host may close any descriptor and reuse its
 * number, so this file also tracks which descriptors are still the library's.
 */
#include "lib/reader.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/perf.h"

enum { HIGH_NUMBER = 512 };

struct owned_fd {
	atomic_bool *lost; /* the flag of the reader that owns it, or NULL */
	uint64_t id;       /* from PERF_EVENT_IOC_ID */
};

static struct arena arena;
static struct owned_fd *owned; /* indexed by descriptor */
static size_t owned_count;

static uint64_t counter_id(int fd)
{
	uint64_t id = 0;

	syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id); /* libcs differ on ioctl()'s types */
	return id;
}

/*
 * Calls `change` once for each of the group's descriptors, and stores the number that it returns.
 */
static void renumber(struct open_group *group, int (*change)(int fd, atomic_bool *lost),
                     atomic_bool *lost)
{
	const int leader = group->leader, reader = group->reader;

	group->leader = change(leader, lost);
	group->reader = reader == leader ? group->leader : change(reader, lost);
	for (int *fd = group->fds; fd < group->fds + group->member_count; fd++)
		*fd = *fd == leader   ? group->leader
		      : *fd == reader ? group->reader
		                      : change(*fd, lost);
}

static int move_up(int fd, atomic_bool *lost)
{
	struct rlimit limit;

	(void)lost;
	getrlimit(RLIMIT_NOFILE, &limit);

	const int high = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(limit.rlim_cur / 2, HIGH_NUMBER));

	if (high < 0)
		return fd;
	close(fd);
	return high;
}

static int register_fd(int fd, atomic_bool *lost)
{
	while (owned_count <= (size_t)fd)
		(void)ARENA_PUSH(&arena, owned, owned_count);
	if (owned[fd].lost)
		*owned[fd].lost = true;
	owned[fd] = (struct owned_fd){lost, counter_id(fd)};
	return fd;
}

/*
 * Moves the descriptors to high numbers, which the host is unlikely to reuse if it closes them.
 * *lost is set later if one turns out to be closed, and in a forked child.
 */
static void descriptors_keep(struct counters *counters, atomic_bool *lost)
{
	for (size_t i = 0; i < counters->group_count; i++) {
		renumber(&counters->groups[i], move_up, lost);
		renumber(&counters->groups[i], register_fd, lost);
	}
}

static int unregister_fd(int fd, atomic_bool *lost)
{
	if ((size_t)fd >= owned_count || owned[fd].lost != lost)
		return *lost ? -1 : fd; /* reused, or never registered (out of memory) */
	owned[fd].lost = NULL;
	return counter_id(fd) == owned[fd].id ? fd : -1;
}

/*
 * Replaces the descriptors that are no longer ours with -1, so that the counters are safe to close.
 */
static void descriptors_release(struct counters *counters, atomic_bool *lost)
{
	for (size_t i = 0; i < counters->group_count; i++)
		renumber(&counters->groups[i], unregister_fd, lost);
}

void descriptors_close_all(void)
{
	for (int fd = 0; (size_t)fd < owned_count; fd++) {
		atomic_bool *lost = owned[fd].lost;

		if (!lost)
			continue;
		*lost = true;
		if (unregister_fd(fd, lost) >= 0)
			close(fd);
	}
}

static bool may_read_directly(const struct open_group *group)
{
	for (size_t i = 0; i < group->member_count; i++) {
		const struct scheduled_counter *member = group->members[i];

		/* Top-down events share one register, which only the kernel decodes. */
		if (member->pmu_kind != PMU_CORE || member->needs_slots)
			return false;
	}
	return PROCESSOR_HAS_USER_READS && group->member_count &&
	       group->words == WORD_VALUES + group->member_count;
}

/*
 * A thread can migrate between finding its counter's number and reading it. Another type of core
 * may have no counter of that number, and the read would then kill the program.
 */
static bool has_core_types(const struct counters *counters)
{
	for (size_t i = 1; i < counters->schedule->group_count; i++)
		if (schedule_groups(counters->schedule)[i].set ==
		    schedule_groups(counters->schedule)[i - 1].set)
			return true;
	return false;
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

/* Mapping can fail at the limit on locked memory. The group is then read with read(2). */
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
		reader->only_group = *mapped;
}

int reader_open(struct reader *reader, const struct schedule *schedule)
{
	struct counters *counters = &reader->counters;

	reader->process = getpid();
	reader->lost = false;
	TRY(counters_open(schedule, &this_thread_only, counters));
	descriptors_keep(counters, &reader->lost);
	reader->mapped = ARENA_NEW(&counters->arena, struct mapped_group, counters->group_count);
	for (size_t i = 0; i < counters->group_count; i++)
		if (!has_core_types(counters) && may_read_directly(&counters->groups[i]))
			map_group(reader, &counters->groups[i], &reader->mapped[i]);
	return 0;
}

void reader_close(struct reader *reader)
{
	/* A forked child does not inherit the mappings. */
	if (reader->mapped && reader->process == getpid())
		for (size_t i = 0; i < reader->counters.group_count; i++)
			unmap_group(&reader->mapped[i]);
	descriptors_release(&reader->counters, &reader->lost);
	counters_close(&reader->counters);
	*reader = (struct reader){.lost = true, .generation = reader->generation + 1};
}

static bool read_by_syscall(const struct open_group *group, uint64_t *words)
{
	const size_t size = group->words * sizeof *words;

	return processor_read(group->reader, words, size) == (long)size;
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
		reader->generation++;
	}
	return false;
}

bool reader_read_groups(struct reader *reader, bool starting, uint64_t *snapshot, uint64_t *wall_ns)
{
	const size_t count = reader->counters.group_count;
	bool read = !reader_is_lost(reader);

	if (starting)
		*wall_ns = fast_clock_ns(&reader->clock);
	for (size_t i = 0; read && i < count; i++) {
		const size_t index = starting ? count - 1 - i : i;
		const struct open_group *group = &reader->counters.groups[index];
		uint64_t *words = snapshot + group->offset;

		read = read_from_user_space(reader, index, starting, words) ||
		       read_by_syscall(group, words);
	}
	if (!starting)
		*wall_ns = fast_clock_ns(&reader->clock);
	return read;
}
