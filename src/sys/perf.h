/*
 * This folder is the interface to the kernel: perf_event system calls (this header), sysfs, procfs
 * and other files (files.h), and clocks and timers (clock.h).
 *
 * Each call here returns -errno on failure.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns a descriptor that closes on exec. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
              unsigned long flags);
/* Returns the number of words read. */
int perf_read(int fd, uint64_t *words, size_t capacity);
/* Enables or disables the group that fd leads, in every task that inherited it. */
int perf_switch(int fd, bool on);
/* Sends fd's records to the ring buffer of another event. */
int perf_redirect(int fd, int ring_fd);
/* Gives a tracepoint a filter in ftrace's syntax. */
int perf_set_filter(int fd, const char *filter);
/* Gets the id that its samples carry, and those of the events that inherit from it. */
int perf_id(int fd, uint64_t *id);
void perf_close(int fd);

/* Maps the event's control page and data_pages (0 or a power of two) after it. */
int perf_map(int fd, size_t data_pages, struct perf_event_mmap_page **page);
void perf_unmap(struct perf_event_mmap_page *page, size_t data_pages);
