#include "lib/descriptors.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HIGH_NUMBER = 512 };

struct kept {
	atomic_bool *lost; /* its owner's; NULL if it has none */
	uint64_t id;       /* the kernel's for the counter */
};

static struct arena arena;
static struct kept *kept; /* by descriptor */
static size_t kept_count;

static uint64_t counter_id(int fd)
{
	uint64_t id = 0;

	syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id); /* libcs differ on ioctl()'s types */
	return id;
}

/* Gives each of the group's descriptors, once, the number that `change` returns. */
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

static int keep(int fd, atomic_bool *lost)
{
	while (kept_count <= (size_t)fd)
		(void)ARENA_PUSH(&arena, kept, kept_count);
	if (kept[fd].lost)
		*kept[fd].lost = true;
	kept[fd] = (struct kept){lost, counter_id(fd)};
	return fd;
}

void descriptors_keep(struct counters *counters, atomic_bool *lost)
{
	for (size_t i = 0; i < counters->group_count; i++) {
		renumber(&counters->groups[i], move_up, lost);
		renumber(&counters->groups[i], keep, lost);
	}
}

static int release(int fd, atomic_bool *lost)
{
	if ((size_t)fd >= kept_count || kept[fd].lost != lost)
		return *lost ? -1 : fd; /* taken over, or never kept for lack of memory */
	kept[fd].lost = NULL;
	return counter_id(fd) == kept[fd].id ? fd : -1;
}

void descriptors_release(struct counters *counters, atomic_bool *lost)
{
	for (size_t i = 0; i < counters->group_count; i++)
		renumber(&counters->groups[i], release, lost);
}

void descriptors_close_all(void)
{
	for (int fd = 0; (size_t)fd < kept_count; fd++) {
		atomic_bool *lost = kept[fd].lost;

		if (!lost)
			continue;
		*lost = true;
		if (release(fd, lost) >= 0)
			close(fd);
	}
}
