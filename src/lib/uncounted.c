#include "lib/uncounted.h"

#include <stdatomic.h>
#include <stddef.h>

#include "translate/request.h"

typedef long any_call(long a, long b, long c, long d, long e);

/* The entries in uncounted.h use these two. The first call clears the flag in a plain run. */
atomic_bool may_be_translated = true;
long call_paused(long a, long b, long c, long d, long e, any_call *body);

static _Thread_local struct {
	const struct translator_counts *paused_at; /* NULL outside the library's calls */
	uint64_t calls;                            /* including the one in progress */
	struct translator_counts call_cost;        /* from a call's resume to the next's pause */
} this_thread;

/* Stores the counts at the first of two calls, and their growth since then at the second. */
static void note_cost(void)
{
	for (size_t i = 0; this_thread.paused_at && i < TRANSLATOR_EVENTS; i++)
		this_thread.call_cost.events[i] =
			this_thread.paused_at->events[i] - this_thread.call_cost.events[i];
}

__attribute__((visibility("hidden"))) void empty_call(void);
UNCOUNTED(empty_call, note_cost);

/* Lets the counts run during two calls with nothing between them, and pauses them again. */
COLD void measure_call_cost(struct translator_counts *counts)
{
	translator_request(TRANSLATOR_RESUME, NULL);
	empty_call();
	empty_call();
	translator_request(TRANSLATOR_PAUSE, counts);
}

/*
 * Calls `body` with the thread's counts paused. It has no sanitizer's code, since what runs before
 * the pause and after the resume must never vary.
 */
__attribute__((noinline, no_sanitize("address", "thread", "undefined"))) long
call_paused(long a, long b, long c, long d, long e, any_call *body)
{
	struct translator_counts counts;

	if (!translator_request(TRANSLATOR_PAUSE, &counts)) {
		may_be_translated = false;
		return body(a, b, c, d, e);
	}
	if (this_thread.paused_at)
		return body(a, b, c, d, e);
	if (!this_thread.calls++)
		measure_call_cost(&counts);
	this_thread.paused_at = &counts;

	const long result = body(a, b, c, d, e);

	this_thread.paused_at = NULL;
	translator_request(TRANSLATOR_RESUME, NULL);
	return result;
}

static bool read_while_paused(struct translator_counts *counts)
{
	const struct translator_counts *paused_at = this_thread.paused_at;

	for (size_t i = 0; paused_at && i < TRANSLATOR_EVENTS; i++)
		counts->events[i] =
			paused_at->events[i] - this_thread.calls * this_thread.call_cost.events[i];
	return paused_at;
}

__attribute__((visibility("hidden"))) bool pause_and_read(struct translator_counts *counts);
UNCOUNTED(pause_and_read, read_while_paused);

bool thread_counts(struct translator_counts *counts)
{
	return read_while_paused(counts) || pause_and_read(counts);
}

bool thread_is_translated(void)
{
	return thread_counts(&(struct translator_counts){0});
}
