/* Chooses the numbers of the counters' descriptors, and records which reader owns each. */
#include "lib/descriptors.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"

/*
 * Each fork copies the descriptor table up to the highest number in use. That takes a few
 * microseconds at HIGH_NUMBER, and about as long as the rest of the fork at HIGHEST_SOFT_LIMIT.
 */
enum { HIGH_NUMBER = 4096, HIGHEST_SOFT_LIMIT = 32768 };
/* Our files are tagged with F_SETSIG. No program wants this signal for I/O, and none is sent. */
enum { TAG = SIGSTOP };

static struct arena arena;
static atomic_bool **owners; /* for each descriptor, the `lost` flag of its reader, or NULL */
static size_t owner_count;

bool descriptor_is_ours(int fd)
{
	const int host_errno = errno;

	if (fcntl(fd, F_GETSIG) == TAG)
		return true;
	errno = host_errno;
	return false;
}

bool descriptor_is_scarce(int fd)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	return (rlim_t)fd < limit.rlim_cur && (rlim_t)fd >= limit.rlim_cur / 2;
}

/* Raises the soft limit to the hard one, and returns the host's limits. */
static struct rlimit raise_limit(void)
{
	struct rlimit host;

	getrlimit(RLIMIT_NOFILE, &host);
	if (host.rlim_cur < host.rlim_max)
		prlimit(0, RLIMIT_NOFILE, &(struct rlimit){host.rlim_max, host.rlim_max}, &host);
	return host;
}

/* If another thread of the host has set the limit meanwhile, its value stands. */
static void restore_limit(struct rlimit host)
{
	struct rlimit replaced;

	if (host.rlim_cur < host.rlim_max && !prlimit(0, RLIMIT_NOFILE, &host, &replaced) &&
	    replaced.rlim_cur != host.rlim_max)
		setrlimit(RLIMIT_NOFILE, &replaced);
}

struct renumbering {
	atomic_bool *lost;
	struct rlimit host;
	bool is_full;
};

/* Calls `change` once for each descriptor, and stores the number that it returns. */
static void renumber(struct counters *counters, int (*change)(int fd, struct renumbering *how),
                     struct renumbering *how)
{
	for (size_t i = 0; i < counters->group_count; i++) {
		struct open_group *group = &counters->groups[i];
		const int reader = group->reader;

		for (int *fd = group->fds; fd < group->fds + group->fd_count; fd++) {
			const bool reads = *fd == reader;

			*fd = change(*fd, how);
			group->leader = group->fds[0];
			if (reads)
				group->reader = *fd;
		}
	}
}

/* Moves it above the soft limit, or else above the lower half, which is left to the host. */
static int move_up(int fd, struct renumbering *how)
{
	const rlim_t soft = how->host.rlim_cur;
	int high = -1;

	if (soft < how->host.rlim_max && soft <= HIGHEST_SOFT_LIMIT)
		high = fcntl(fd, F_DUPFD_CLOEXEC, (int)soft);
	if (high < 0)
		high = fcntl(fd, F_DUPFD_CLOEXEC, (int)MIN(soft / 2, HIGH_NUMBER));
	if (high < 0) {
		how->is_full = true;
		return fd;
	}
	close(fd);
	return high;
}

static int register_fd(int fd, struct renumbering *how)
{
	while (owner_count <= (size_t)fd)
		(void)ARENA_PUSH(&arena, owners, owner_count);
	if (owners[fd])
		*owners[fd] = true;
	owners[fd] = how->lost;
	fcntl(fd, F_SETSIG, TAG);
	return fd;
}

/* Allocates nothing while the limit is raised, since running out of memory would leave it so. */
int descriptors_open(const struct schedule *schedule, struct counters *counters, atomic_bool *lost)
{
	TRY(counters_open(schedule, &this_thread_only, counters));

	struct renumbering how = {.lost = lost, .host = raise_limit()};

	renumber(counters, move_up, &how);
	restore_limit(how.host);
	renumber(counters, register_fd, &how);
	if (how.is_full)
		return FAIL(EMFILE, "no file descriptor is free: raise the limit (ulimit -n)");
	return 0;
}

static int unregister_fd(int fd, struct renumbering *how)
{
	if ((size_t)fd >= owner_count || owners[fd] != how->lost)
		return *how->lost ? -1 : fd; /* reused, or never registered */
	owners[fd] = NULL;
	return descriptor_is_ours(fd) ? fd : -1;
}

void descriptor_close(int *fd, atomic_bool *lost)
{
	if (unregister_fd(*fd, &(struct renumbering){.lost = lost}) >= 0)
		close(*fd);
	*fd = -1;
}

void descriptors_release(struct counters *counters, atomic_bool *lost)
{
	renumber(counters, unregister_fd, &(struct renumbering){.lost = lost});
}

void descriptors_close_all(void)
{
	for (size_t fd = 0; fd < owner_count; fd++) {
		if (!owners[fd])
			continue;
		*owners[fd] = true;
		descriptor_close(&(int){(int)fd}, owners[fd]);
	}
}
