/*
 * This folder is the interface to the kernel: perf_event system calls (this header), sysfs, procfs
 * and other files (files.h), and clocks and timers (clock.h).
 *
 * Each call here that returns an int returns -errno on failure.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

#define PERF_FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* What read() gives with PERF_FORMAT_TIMES. A PERF_RECORD_READ has it after the task's ids. */
struct counter_reading {
	uint64_t value, enabled_ns, running_ns;
};

/* What read() and PERF_SAMPLE_READ give with PERF_FORMAT_TIMES and PERF_FORMAT_GROUP. */
struct group_reading {
	uint64_t value_count, enabled_ns, running_ns, values[];
};

/* Descriptors that are closed together. */
struct perf_fds {
	int *items;
	size_t count;
};

/* Whether the running kernel is older than a version such as "6.2". */
bool linux_is_before(const char *version);

/* Returns a descriptor that closes on exec. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
              unsigned long flags);
/* Returns the number of words read. */
int perf_read(int fd, uint64_t *words, size_t capacity);
/* Zeroes the reading if it fails. */
int perf_read_counter(int fd, struct counter_reading *reading);
/* Enables or disables the group that fd leads, in every task that inherited it. */
int perf_switch(int fd, bool on);
/* Sends fd's records to the ring buffer of another event. */
int perf_redirect(int fd, int ring_fd);
/* Gives a tracepoint a filter in ftrace's syntax. */
int perf_set_filter(int fd, const char *filter);
/* Changes the sample_freq of an event that was opened with one. Its period stays for now. */
int perf_set_rate(int fd, uint64_t rate_hz);
/* Gets the id that its samples carry, and those of the events that inherit from it. */
int perf_id(int fd, uint64_t *id);
void perf_close(int fd);
/* Takes what perf_open() returned, adds it unless it is an error, and returns it. */
int perf_fds_add(struct arena *arena, struct perf_fds *fds, int fd);
void perf_fds_switch(const struct perf_fds *fds, bool on);
/* Closes the newest first, so that no group outlives its leader. */
void perf_fds_close(struct perf_fds *fds);

/* Maps the event's control page and data_pages (0 or a power of two) after it. */
int perf_map(int fd, size_t data_pages, struct perf_event_mmap_page **page);
void perf_unmap(struct perf_event_mmap_page *page, size_t data_pages);
