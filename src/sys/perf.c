/* Thin wrappers around perf_event_open(2) and the calls on its descriptors. */
#include "sys/perf.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"

bool linux_is_before(const char *version)
{
	struct utsname system;

	return uname(&system) || strverscmp(system.release, version) < 0;
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
              unsigned long flags)
{
	struct perf_event_attr sized = *attr;

	sized.size = sizeof sized;
	flags |= PERF_FLAG_FD_CLOEXEC;
	/* Drop the precision of a counter that is not sampled, since x86 would refuse it. */
	if (!sized.sample_period)
		sized.precise_ip = 0;

	long fd = syscall(SYS_perf_event_open, &sized, pid, cpu, leader, flags);

	/* Some PMUs, such as Apple's, cannot count in virtual machines and must be told not to. */
	if (fd < 0 && errno == EOPNOTSUPP && !attr->exclude_guest && !attr->exclude_host) {
		sized.exclude_guest = 1;
		fd = syscall(SYS_perf_event_open, &sized, pid, cpu, leader, flags);
	}
	return fd < 0 ? negative_errno() : (int)fd;
}

int perf_read(int fd, uint64_t *words, size_t capacity)
{
	/* Avoid read(), a cancellation point, because libpcount runs in its host's threads. */
	const long bytes = syscall(SYS_read, fd, words, capacity * sizeof *words);

	return bytes < 0 ? negative_errno() : (int)((size_t)bytes / sizeof *words);
}

int perf_read_counter(int fd, struct counter_reading *reading)
{
	*reading = (struct counter_reading){0};
	return syscall(SYS_read, fd, reading, sizeof *reading) == sizeof *reading ? 0 : -ENODATA;
}

int perf_switch(int fd, bool on)
{
	return ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) ? negative_errno()
	                                                                         : 0;
}

int perf_redirect(int fd, int ring_fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) ? negative_errno() : 0;
}

int perf_set_filter(int fd, const char *filter)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) ? negative_errno() : 0;
}

int perf_set_rate(int fd, uint64_t rate_hz)
{
	return ioctl(fd, PERF_EVENT_IOC_PERIOD, &rate_hz) ? negative_errno() : 0;
}

/* Makes the system call itself, since the request does not fit the int of musl's ioctl(). */
int perf_id(int fd, uint64_t *id)
{
	return syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, id) ? negative_errno() : 0;
}

void perf_close(int fd)
{
	close(fd);
}

int perf_fds_add(struct arena *arena, struct perf_fds *fds, int fd)
{
	if (fd >= 0)
		*ARENA_PUSH(arena, fds->items, fds->count) = fd;
	return fd;
}

void perf_fds_switch(const struct perf_fds *fds, bool on)
{
	for (size_t i = 0; i < fds->count; i++)
		perf_switch(fds->items[i], on);
}

void perf_fds_close(struct perf_fds *fds)
{
	while (fds->count)
		perf_close(fds->items[--fds->count]);
}

static size_t map_bytes(size_t data_pages)
{
	return (data_pages + 1) * (size_t)sysconf(_SC_PAGESIZE);
}

int perf_map(int fd, size_t data_pages, struct perf_event_mmap_page **page)
{
	void *map = mmap(NULL, map_bytes(data_pages), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return negative_errno();
	*page = map;
	return 0;
}

void perf_unmap(struct perf_event_mmap_page *page, size_t data_pages)
{
	munmap(page, map_bytes(data_pages));
}
