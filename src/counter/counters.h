/*
 * Opens a schedule's groups on tasks or CPUs, and reads them. A snapshot is an array of 64-bit
 * words that holds a struct group_reading for every open group, one after another.
 */
#pragma once

#include "counter/plan.h"
#include "sys/perf.h"

/*
 * Where to count. A site is a pid and a cpu as perf_event_open takes them. If `cgroup` is set, the
 * pid is the descriptor of a cgroup, or -1 for everything.
 */
struct sites {
	const pid_t *pids; /* threads; 0 is the caller. None: everything on the CPUs */
	size_t pid_count;
	struct cpulist cpus;        /* none: wherever the threads run */
	struct cpulist socket_cpus; /* the sockets to count uncore events on; none: all */
	bool cgroup;
	bool inherit;      /* count their new threads and children too */
	bool from_exec;    /* use enable_on_exec */
	bool tasks_only;   /* socket-wide events cannot be counted: they become not-supported */
	bool without_core; /* open nothing on the core PMU */
	int turn;          /* the first turn; --exact opens only this one */
	/* If set, it may change each attr. `member` is NULL for a dummy that reads a group. */
	void (*adjust)(void *context, const struct scheduled_counter *member,
	               struct perf_event_attr *attr);
	void *context;
};

/* The calling thread, wherever it runs. */
extern const struct sites this_thread_only;

/* The indexes of those words within a group, for code that works on all words alike. */
enum { WORD_COUNT, WORD_ENABLED, WORD_RUNNING, WORD_VALUES };

/*
 * A group at one site. A unit is what the counts are split by: one thread, or one CPU if no threads
 * are counted. A clock group is a lone dummy event, which never waits for a counter. Its
 * time_running shows how long the other groups at its site should have run.
 */
struct open_group {
	const struct scheduled_group *group; /* NULL for a clock group */
	size_t unit;                         /* the index of its unit */
	pid_t pid;
	int cpu;
	const struct scheduled_counter **members; /* those that opened */
	int *fds; /* one per member, and then the dummy that reads the group, if it has one */
	size_t member_count, fd_count;
	int leader, reader; /* those of `fds` for ioctl() and for read(); -1 if it is closed */
	size_t clock; /* the word with the time it should have run; NO_INDEX if it never waits */
	size_t offset, words; /* in a snapshot */
};

struct counters {
	struct arena arena;
	const struct schedule *schedule;
	/* One per event. `reason` is set only if counters_open() was refused. */
	struct access *access;
	struct open_group *groups;
	size_t group_count;
	size_t words; /* the size of a snapshot */
	size_t fd_count;
	struct idle_clock *idle;
	size_t idle_count;
	int turn;
	bool inherit;
	bool from_exec; /* the exec enables them the first time */
};

/*
 * Opens the counters, disabled. An event that the kernel refuses is marked in counters.access. The
 * call fails only for other errors, such as a lack of descriptors.
 */
int counters_open(const struct schedule *schedule, const struct sites *sites,
                  struct counters *counters);
void counters_switch(struct counters *counters, bool on);
/*
 * For -rotate: disables the current turn, or enables the next. Read between the two calls, so that
 * no interval mixes turns.
 */
void counters_switch_turn(struct counters *counters, bool on);
/* Reads the counts so far. If a group cannot be read, its words in the snapshot are unchanged. */
int counters_read(const struct counters *counters, uint64_t *snapshot);
/* Where a group is in a snapshot, or in a difference of two. */
static inline struct group_reading *snapshot_group(const uint64_t *snapshot,
                                                   const struct open_group *open)
{
	return (struct group_reading *)(snapshot + open->offset);
}

/* Stores by how much each word of one group has grown, or 0 where it has fallen. */
void group_subtract(const struct open_group *open, const struct group_reading *later,
                    const struct group_reading *earlier, struct group_reading *difference);
/* Closes the groups that follow tasks. The layout stays, and reads leave their words unchanged. */
void counters_close_on_tasks(struct counters *counters);
/* Safe on zeroed and half-opened counters. */
void counters_close(struct counters *counters);
