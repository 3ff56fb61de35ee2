/* Counts what threads do during their calls, less the cost of being stopped, into regions. */
#pragma once

#include "run/watcher.h"
#include "trace/tracee.h"

/* The sums of all threads' calls. Functions are numbered as in `names`. */
struct accounts;
/* One thread's counters, which open at its first call. */
struct stopwatch;

struct accounts *accounts_make(const struct watch *watch, const struct strings *names);
/* Measures the cost of a stop, in a thread that has a NOP and a trap at `code`. */
int accounts_calibrate(struct accounts *accounts, struct errand *errand, uint64_t code);
void accounts_note(struct accounts *accounts, size_t function, const char *text);
/* Marks a function's counts as incomplete. */
void accounts_mark(struct accounts *accounts, size_t function, const char *why);
bool accounts_is_marked(const struct accounts *accounts, size_t function);
void accounts_fold(struct accounts *accounts, struct result *result);

struct stopwatch *stopwatch_make(struct accounts *accounts);
/* Every stop and every resumption must be told. */
void stopwatch_stopped(struct stopwatch *stopwatch, bool after_step);
void stopwatch_resumed(struct stopwatch *stopwatch);
/* While the thread is stopped, or after its end. */
int stopwatch_enter(struct stopwatch *stopwatch, pid_t thread, size_t function);
int stopwatch_leave(struct stopwatch *stopwatch, pid_t thread, size_t function);
void stopwatch_close(struct stopwatch *stopwatch);
