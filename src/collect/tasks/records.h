/*
 * The one stream of records of a pass. This collector owns all ring buffers, opens the events that
 * report forks, names, exits and mappings, and hands every record to each subscriber.
 */
#pragma once

#include "collect/collector.h"
#include "counter/rings.h"
#include "sys/perf.h"

/* A ring for each CPU, which all events on that CPU can share. It is the owner of its records. */
struct cpu_rings {
	struct ring_losses losses;
	size_t bytes;
	/* An event for each CPU. They are on pcount itself, which outlives every task. */
	struct perf_fds fds;
};

struct subscriber {
	record_handler *on_record;
	void (*on_drained)(void *context); /* may be NULL */
	void *context;
};

struct records {
	struct collector collector;
	/* What the subscribers need. Set these before the pass opens. */
	bool follows_descendants, wants_mappings;
	uint32_t wakeup_bytes; /* of tasks' records, after which pcount wakes; may be 0 */

	struct rings rings;
	const struct cpulist *cpus;
	struct cpu_rings task_rings;
	struct subscriber *subscribers;
	size_t subscriber_count;
	struct perf_fds task_events;
};

/* The first call adds the collector, which must come before those of its subscribers. */
struct records *records_of(struct pass *pass);
void records_subscribe(struct records *records, struct subscriber subscriber);
/*
 * `bytes` is the size of each ring, and a power of two. It fails with ENOMEM if that much cannot be
 * locked. The task rings are opened with the pass, unless a subscriber has done that before.
 */
int records_open_rings(struct records *records, struct cpu_rings *rings, size_t bytes);
void records_close_rings(struct records *records, struct cpu_rings *rings);
/* Sends the records of an event to another event's ring, or to that of its CPU. */
int records_share_ring(int fd, int ring_fd);
int records_attach(const struct records *records, const struct cpu_rings *rings, int fd, int cpu);
/*
 * Opens an event on that CPU for each thread of the target, or with `whole_cpu` for everything, and
 * attaches it. The descriptors are appended to `fds`, even if a later one fails.
 */
int records_open_events(struct records *records, const struct cpu_rings *rings,
                        const struct perf_event_attr *attr, int cpu, bool whole_cpu,
                        struct perf_fds *fds);
/* Gives an event a ring of its own, of at most that size. */
int records_add_ring(struct records *records, const struct ring_use *use, size_t bytes);
/* See rings_drain(). */
void records_drain(struct records *records, bool is_last);

/* The process that a running thread belongs to, from /proc; 0 if the thread is gone. */
pid_t tgid_of(pid_t thread);
