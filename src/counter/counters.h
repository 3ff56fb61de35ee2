/* A schedule's groups, opened on tasks or CPUs, and read as snapshots of raw words. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "counter/plan.h"

/* Where to count. With cgroup set, each pid is that cgroup's descriptor. */
struct sites {
	const pid_t *pids; /* threads; 0 is the caller. None: everything on the CPUs */
	size_t pid_count;
	struct cpulist cpus;        /* none: wherever the threads run */
	struct cpulist socket_cpus; /* of the sockets whose own events count; none: all */
	bool cgroup;
	bool inherit;      /* their later threads and children too */
	bool from_exec;    /* tasks start counting at their next exec */
	bool tasks_only;   /* socket-wide events cannot be counted: they become not-supported */
	bool without_core; /* leave the core's counters to others */
	int turn;          /* the turn that starts; under --exact the only one that is opened */
	/* If set, it may change each counter. member is NULL for the group's reader. */
	void (*adjust)(void *context, const struct scheduled_counter *member,
	               struct perf_event_attr *attr);
	void *context;
};

/* The calling thread, wherever it runs. */
extern const struct sites this_thread_only;

/* A group's words in a snapshot, as a group read gives them; then one value per member. */
enum { WORD_COUNT, WORD_ENABLED, WORD_RUNNING, WORD_VALUES };

struct open_group {
	const struct scheduled_group *group; /* NULL: an empty group that only keeps the time */
	size_t unit;                         /* the thread, or else the CPU, that it counts */
	pid_t pid;
	int cpu;
	const struct scheduled_counter **members; /* those that opened */
	int *fds;                                 /* one per member */
	size_t member_count;
	int leader, reader; /* to switch it and to read it; may be among fds */
	size_t clock; /* the word that says how long it should have run; NO_INDEX: always does */
	size_t offset, words; /* in a snapshot */
};

struct counters {
	struct arena arena;
	const struct schedule *schedule;
	/* For each event. Only what the kernel refused while these were opened has a reason. */
	struct access *access;
	struct open_group *groups;
	size_t group_count;
	size_t words; /* the size of a snapshot */
	struct idle_clock *idle;
	size_t idle_count;
	int turn;
	bool from_exec;
};

/*
 * Opens what it can, stopped. An event that the kernel refuses is marked in counters.access. It
 * fails only for what is no event's fault, such as a lack of descriptors.
 */
int counters_open(const struct schedule *schedule, const struct sites *sites,
                  struct counters *counters);
void counters_switch(struct counters *counters, bool on);
/* Under -rotate: read between these two, so that no interval has a part of another turn. */
void counters_end_turn(struct counters *counters);
void counters_next_turn(struct counters *counters);
/* The counts so far. A group that cannot be read keeps the words that the snapshot has. */
int counters_read(const struct counters *counters, uint64_t *snapshot);
int counters_read_group(const struct open_group *open, uint64_t *snapshot);
/* Safe on zeroed and half-opened counters. */
void counters_close(struct counters *counters);
