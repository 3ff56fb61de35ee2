/*
 * This folder follows the command with ptrace, for three features: -C pins each new thread,
 * --function counts the calls of named functions, and --per-thread and --per-process need to hear
 * of new tasks on some kernels.
 *
 * tracer.c handles the wait statuses of traced_tasks.c, and passes them to pinning.c and
 * functions.c. For -C, runtime.c tells what starts the threads, and pinned_counters.c gives them
 * counters. For --function, startup.c finds the functions in a program and its libraries, space.c
 * keeps the breakpoints of an address space, frames.c tracks which calls a thread is in,
 * call_counters.c counts during those calls, and stop_clock.c bounds their times. tracee.c wraps
 * ptrace itself, and isa_*.c describe the instruction sets.
 */
#pragma once

#include "collect/collector.h"

struct trace_options {
	struct pass *pass;
	struct strings functions;
	bool may_warn; /* on standard error, while the command runs */
	struct region_options regions;
	/* If set, the tracer follows every task, and calls this for each new one before it runs. */
	void (*on_fork)(struct pass *pass, pid_t task);
	bool may_stop_inheriting; /* see pinned_counters.h */
};

/*
 * Adds the tracer as a collector of options.pass. When its on_wait fails, it has killed the command
 * and may have reaped it.
 */
int tracer_add(struct trace_options options);
