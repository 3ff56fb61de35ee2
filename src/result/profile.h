/*
 * What --profile adds to a result besides its rows of functions: the call stacks, from which the
 * flame graphs are drawn. libpcount has no profile, and links none of this.
 */
#pragma once

#include "result/codec.h"
#include "result/result.h"
#include "result/stack_tree.h"

/* These stand where a function would. Their module is empty. */
#define UNSAMPLED "[unsampled]" /* the part of a total that no sample stands for */
#define TRUNCATED "[truncated]" /* the callers that a stack did not reach */

enum { DEEPEST_STACK = 1024 }; /* in functions, with TRUNCATED */

struct profile_function {
	struct named key;
	const char *name, *module;
	uint32_t index;
	double *squared_bounds; /* while merging: each event's sum over the parts */
};

struct profile {
	uint64_t rate_hz;
	bool user_only;     /* no samples were taken in kernel code, for lack of privilege */
	bool lost_switches; /* so the times of running, waiting and blocking are incomplete */
	struct profile_function **functions;
	size_t function_count;
	struct names by_name;
	/* Its functions index the list above. It counts each event, and blocked time. */
	struct stack_tree stacks;
	size_t divisor; /* while merging, what the stacks have been divided by so far; else 0 */
};

/* The last count of each stack is the time that threads were blocked in it, in nanoseconds. */
static inline size_t blocked_index(const struct result *result)
{
	return result->event_count;
}

struct profile *profile_make(const struct result *result);
/* A text that tells this function from all others. */
const char *function_key(struct arena *arena, const char *name, const char *module);
/* The index of that function. It is added if it is new, with copies of the texts. */
uint32_t profile_function(struct profile *profile, const char *name, const char *module);
/* NULL if the profile has no such function. */
const struct profile_function *profile_find(const struct profile *profile, const char *name,
                                            const char *module);
/* Whether the event has values by function. */
bool event_is_profiled(const struct result *result, size_t event);
/* The event that orders functions: the first, or else a clock, or else any; or NO_INDEX. */
size_t first_profiled_event(const struct result *result);

/* Its part of the saved format. */
void code_profile(struct codec *codec, struct result *result);
