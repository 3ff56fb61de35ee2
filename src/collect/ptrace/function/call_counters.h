/*
 * Counts each call of a traced function, subtracts the cost of the ptrace stops, and sums the calls
 * into a region for that function.
 */
#pragma once

#include "collect/ptrace/tracee.h"
#include "collect/ptrace/tracer.h"

/* The sums of all threads' calls. Functions are numbered as in `names`. */
struct function_totals;
/* One thread's counters, which open at its first call. */
struct call_counters;

struct function_totals *function_totals_make(const struct trace_options *options,
                                             const struct strings *names);
/* Measures the cost of a stop, in a thread that has a NOP and a trap at `code`. */
int function_totals_calibrate(struct function_totals *functions, struct remote_thread *remote,
                              uint64_t code);
void function_totals_note(struct function_totals *functions, size_t function, const char *text);
/* Marks a function's counts as incomplete. */
void function_totals_mark(struct function_totals *functions, size_t function, const char *why);
/*
 * Puts a region for each function into the table, and returns them. The total and the `marked`
 * regions include the stops, and get bounds for that.
 */
struct rows function_totals_end(struct function_totals *functions, struct rows marked);

struct call_counters *call_counters_make(struct function_totals *functions);
/* Call these at every ptrace stop, and every time the thread is resumed. */
void call_counters_stopped(struct call_counters *calls, bool after_step, uint64_t earliest_ns);
void call_counters_resumed(struct call_counters *calls);
/* Call these only while the thread is stopped, or after it has exited. */
int call_counters_enter(struct call_counters *calls, pid_t thread, size_t function);
int call_counters_leave(struct call_counters *calls, pid_t thread, size_t function);
void call_counters_close(struct call_counters *calls);
