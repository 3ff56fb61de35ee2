/*
 * This folder follows the command with ptrace, for three features: -C pins each new thread,
 * --function counts the calls of named functions, and --per-thread and --per-process need to hear
 * of new tasks on some kernels.
 *
 * tracer.c handles the wait statuses and passes them to pinning.c and functions.c. For --function,
 * startup.c finds the functions in a new program, space.c keeps the breakpoints of an address
 * space, frames.c tracks which calls a thread is in, and call_counters.c counts during those calls.
 * tracee.c wraps ptrace itself, and isa_*.c describe the instruction sets.
 */
#pragma once

#include "collect/collector.h"

/*
 * Call this only if one of the three features is in use. When handling a wait status fails, the
 * tracer has killed the command and may have reaped it.
 */
int tracer_create(const struct watch *watch, struct watcher **watcher);
