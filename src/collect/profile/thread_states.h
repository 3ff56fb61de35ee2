/*
 * Follows the threads of a profile, and splits their wall time into running, waiting for a CPU and
 * being blocked, by the kernel's records of context switches. There is no record of a wake-up, so a
 * thread counts as blocked until it runs again. While those records pause, readings of /proc give
 * the sums of the states. All times here are times counted.
 */
#pragma once

#include "base/arena.h"
#include "base/number_map.h"
#include "counter/record.h"

/* In the order of their resources in the table. */
enum thread_state { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_BLOCKED, THREAD_STATES };

struct state_times {
	uint64_t ns[THREAD_STATES], spells[THREAD_STATES];
	uint64_t read_switches; /* those that only the readings have seen */
	uint64_t error_ns;      /* this much may be in the wrong states */
};

/* pcount makes records of these types itself. */
enum {
	RECORD_CLOCK_PERIOD = 0x10000, /* the period is its tag */
	RECORD_READ_BLOCKED_STACKS,
	RECORD_THREAD_READING, /* a struct thread_reading follows the thread's ids */
};

/* What /proc says of a thread. The sums are since its start. */
struct thread_reading {
	uint64_t running_ns, runnable_ns;
	uint64_t blocks, switches; /* the voluntary switches, and all */
	bool is_blocked;
	bool is_last; /* the records of switches have resumed */
};

struct followed_thread {
	struct task_ids ids;
	char name[16];
	uint64_t start_ns;
	struct state_times times;
	uint64_t cpus; /* a bit for each that it ran on, modulo 64; all if that is unknown */
	bool has_ended;
	size_t log_entries; /* it is kept as long as it has any */
	uint32_t index;     /* in the profile */

	enum thread_state state;
	uint64_t since_ns;
	uint32_t stack; /* at its last switch, until it runs again; 0 if unknown */
	/* When that stack was read from /proc, in real time. The wait may have ended before. */
	uint64_t stack_read_ns;

	bool is_read; /* readings stand for its switches */
	uint64_t read_ns;
	struct thread_reading reading; /* the last, with only the time that has been booked */
	uint64_t unbooked_ns;          /* the rest of its sums, which did not fit */
};

/* Set the first fields, and zero the rest. */
struct thread_states {
	bool follows_forks;
	bool keeps_all; /* even the threads that have ended with no entry in the log */
	/* A wait of that length has ended. `stack` is 0 if it is unknown. */
	void (*on_blocked)(void *context, struct followed_thread *thread, uint32_t stack,
	                   uint64_t ns);
	void *context;
	uint64_t clock_period_ns; /* the current one */
	size_t cpu_count;

	bool is_reading; /* the records of switches are paused */
	struct state_times times;
	uint64_t tails_ns; /* the most that threads ran after their last samples of the clock */
	uint64_t ended;
	struct number_map living; /* by id */
	struct arena arena;
	struct followed_thread **all; /* as they started */
	size_t count, count_to_sweep;
};

/* The living thread of that id, or NULL. */
struct followed_thread *thread_states_find(const struct thread_states *states, pid_t id);
/* Follows a thread that existed before its records began. Its name and state come from /proc. */
struct followed_thread *thread_states_attach(struct thread_states *states, struct task_ids ids);
/* Applies a record of a switch, a reading, a fork, a name or an exit, and ignores any other. */
void thread_states_apply(struct thread_states *states, const struct record *record,
                         uint64_t counted_ns);
/* Ends the living threads at that time. */
void thread_states_end(struct thread_states *states, uint64_t counted_ns);
void thread_states_free(struct thread_states *states);
