/*
 * This folder gathers what goes into the table while a command runs.
 *
 * Each way of gathering is a collector: the sources of counts (source.h), the interval timer,
 * overflow samples, the records of tasks, markers, ptrace. run/loop.c drives them all alike, and
 * knows nothing of what they do. They share a pass, which is one execution of the command, or one
 * stretch of watching CPUs or running processes. A run has one pass, or under --exact several.
 */
#pragma once

#include <signal.h>
#include <unistd.h>

#include "analysis/region_totals.h"
#include "analysis/totals.h"
#include "collect/target.h"
#include "counter/task_counters.h"

/* From wait4, for the command and its descendants, from its exec on. */
struct usage {
	double user_s, system_s;
	double minor_faults, major_faults, voluntary_switches, involuntary_switches, peak_kib;
	double read_bytes, written_bytes; /* of storage */
};

struct command {
	pid_t pid; /* 0 if there is none */
	uint64_t start_ns, end_ns;
	bool left_children;
	bool timed_out;
	struct usage usage;
	uint64_t cpu_ns; /* what the counters should have seen, by command_check.c; 0 if unknown */
};

struct pass {
	struct arena *arena;
	struct machine *machine;
	const struct plan *plan;
	struct target *target;
	struct result *result;
	struct totals *totals;     /* set between `open` and `enable` */
	struct rows interval_rows; /* the rows that each reading fills, besides the total */
	struct collector **collectors;
	size_t collector_count;
	struct sources *sources; /* NULL in a pass that counts nothing */

	struct command command; /* set by the loop */
	bool is_over;           /* if there is no command, a collector ends the pass with this */
	const char *failure; /* a collector that sets it, in `stop` at the latest, fails the run */

	struct translator *translator; /* set in `open`; NULL unless the pass is instrumented */
	/* Set by counting.c, for the collectors that sample or copy the kernel's counters: */
	struct sites sites;
	struct task_counters counters;
	uint64_t *snapshot; /* the latest reading of the counters */
	/*
	 * Set by the interval timer. begin_ns is 0 until counting has begun. After a pause, it and
	 * end_ns move on by the pause's length, so they always differ by the time counted.
	 */
	struct interval_timer *timer;
	uint64_t begin_ns, end_ns;
	uint64_t paused_ns;          /* when --control disabled the counting; 0 if it has not */
	struct tasks *tasks;         /* NULL unless the tasks are followed */
	struct pin_check *pin_check; /* NULL without -C */
};

/*
 * Embed it first in the collector's own struct. The calls come in the order below, and any may be
 * NULL. Collectors are called in the order of adding, except that `stop` and `close` go backwards.
 */
struct collector {
	struct pass *pass;
	/* The child is waiting. What this sets in the environment is for the command alone. */
	void (*prepare_child)(struct collector *self);
	/* May change each counter before it is opened. `counter` is NULL for a group's reader. */
	void (*adjust)(struct collector *self, const struct scheduled_counter *counter,
	               struct perf_event_attr *attr);
	/* The child is forked and waiting. If either call fails, the command is never started. */
	int (*open)(struct collector *self);
	int (*enable)(struct collector *self);
	/* The counters have just been switched on or off. This may come at any time from now on. */
	void (*on_switch)(struct collector *self, bool on);
	/* The command has been executed, or watching has begun, at that time. */
	void (*start)(struct collector *self, uint64_t start_ns);
	int fd;              /* `ready` is called when it is readable; -1 if there is none */
	bool waits_to_write; /* then `ready` is called when it is writable */
	void (*ready)(struct collector *self);
	/* Replaces waitid(P_ALL, WNOHANG | WNOWAIT). `signalled` sent the last SIGCHLD, or is 0. */
	int (*peek_status)(struct collector *self, pid_t signalled, siginfo_t *info);
	/* Gets every status from wait4(-1, __WALL). A failure kills the command. */
	int (*on_wait)(struct collector *self, pid_t task, int status);
	void (*stop)(struct collector *self);
	/* The totals are now in the table. Add rows, flaws and notes before result_finish(). */
	void (*finish)(struct collector *self);
	/* It is always called, even after a failure. */
	void (*close)(struct collector *self);
};

/* How long the pass had counted at a time of CLOCK_MONOTONIC since it was last switched on. */
static inline uint64_t pass_counted_ns(const struct pass *pass, uint64_t time_ns)
{
	if (pass->paused_ns)
		time_ns = MIN(time_ns, pass->paused_ns);
	return pass->begin_ns ? time_ns - MIN(time_ns, pass->begin_ns) : 0;
}

/* Adds a collector with these calls and no descriptor. Returns its struct, otherwise zeroed. */
static inline void *collector_add(struct pass *pass, size_t size, struct collector calls)
{
	struct collector *collector = arena_alloc(pass->arena, 1, size);

	*collector = calls;
	collector->pass = pass;
	collector->fd = -1;
	*ARENA_PUSH(pass->arena, pass->collectors, pass->collector_count) = collector;
	return collector;
}

/* Switches the sources on or off, and with them whatever the collectors sample. */
static inline void pass_switch(struct pass *pass, bool on)
{
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->on_switch)
			pass->collectors[i]->on_switch(pass->collectors[i], on);
}

/* A `close` for collectors that own nothing but their descriptor. */
static inline void collector_close_fd(struct collector *self)
{
	if (self->fd >= 0)
		close(self->fd);
}

struct counting_options {
	bool inherit, from_exec, without_core; /* as in struct sites */
	int turn;
	bool strict;          /* fail if the kernel refuses an event */
	bool all_cpus;        /* all CPUs are meant, so report any that comes online */
	bool gives_no_counts; /* another pass supplies the kernel's events */
	/* The counters of the pass before. They are closed once this pass has its own. */
	struct counters *previous;
};

/* Opens the plan's counters on the target. The others need it, so it comes first. */
void counting_add(struct pass *pass, struct counting_options options);

/* The delay of -D -1. */
#define DELAY_UNTIL_ENABLED UINT64_MAX

struct timer_options {
	uint64_t period_ns;  /* 0: the pass is one interval */
	bool may_lower_rate; /* while readings are expensive */
	uint64_t delay_ns, duration_ns;
	uint64_t rotate;  /* intervals for each turn; 0 without -rotate */
	bool from_exec;   /* the counting begins at the command's exec, and ends at its exit */
	bool on_overflow; /* overflow samples make the intervals, not the timer */
	/* If set, it is asked after each interval, and ends a pass that has no command. */
	bool (*lost_reader)(void *context);
	void *context;
	bool announces; /* says on stderr when the counting is switched, as perf stat does */
};

/* Starts and stops the counting, and reads the sources at absolute deadlines. */
void interval_timer_add(struct pass *pass, struct timer_options options);
/* Begins, pauses or resumes the counting. Ticks and --for go by the time counted. */
void interval_timer_switch(struct interval_timer *timer, bool on);
/* Adds wait4 as a source, which also gives the resources. Add it after the other sources. */
void rusage_add(struct pass *pass, bool counts_whole_command);
/* Marks the totals that came from wait4 as missing some work. */
void rusage_mark_partial(const struct pass *pass);
/* Checks whether the counters missed a process that wait4 has, or the other way round. */
void command_check_add(struct pass *pass, bool counts_whole_command, bool inherit);
/* Checks whether the command ran outside the CPUs of -C. */
void pin_check_add(struct pass *pass, bool inherit);
/* Stops checking all tasks so far, or starts checking one more and its descendants. */
void pin_check_unfollow(struct pin_check *check);
void pin_check_follow(struct pin_check *check, pid_t task);
/* Measures how far new tasks may have biased the kernel's multiplexing. */
void fork_bias_add(struct pass *pass);
/*
 * After that long, sends the command SIGTERM, or ends a pass that has none. With `fails`, it kills
 * the command and its descendants instead, and sets timed_out.
 */
void timeout_add(struct pass *pass, uint64_t timeout_ns, bool fails);
/* Ends the pass when all tasks of -p or -t have ended. */
void attached_tasks_add(struct pass *pass);
/* -m: the regions that the command's processes mark with libpcount. */
int markers_add(struct pass *pass, struct region_options options);
/* See also tasks.h, overflow.h, profiler.h and ptrace/tracer.h. */
