/*
 * Call stacks whose frames are addresses of code, with counts. They get their functions, lines and
 * inlined frames only after the run, when they become a result's profile. Nothing here knows how
 * the counts were made: they are samples, or the exact counts of --instrument.
 */
#pragma once

#include "analysis/profile.h"
#include "base/number_map.h"
#include "symbol/processes.h"

struct address_tree {
	struct arena arena;
	struct processes *processes;
	size_t event_count;
	struct code_address *addresses; /* the tree's frames index these */
	size_t address_count;
	struct number_map frames; /* by site, or else by function */
	struct arena stacks_arena;
	struct stack_tree stacks; /* a node's counts are sums_per_function() of struct sample_sum */
	size_t most_nodes;
	double least_share; /* of the nodes that the last pruning kept; 0 if there was none */
};

/* `kallsyms` is for processes_new(). */
struct address_tree *address_tree_new(size_t event_count, struct kallsyms *kallsyms);
/* Accepts NULL. */
void address_tree_free(struct address_tree *tree);

/* These build the tree from the exact counts of --instrument. */

/*
 * The node for an offset in a file, below `caller` or STACK_ROOT. A caller's offset must lie inside
 * its call. With no path it is generated code.
 */
uint32_t address_tree_call(struct address_tree *tree, uint32_t caller, const char *path,
                           uint64_t offset);
/* The node for callers that are not known. */
uint32_t address_tree_truncated(struct address_tree *tree);
/* Whether the file has debug information. Call it only when no command runs. */
bool address_tree_has_lines(struct address_tree *tree, const char *path);
/* `event` is a column, or for blocked nanoseconds the number of events. */
void address_tree_count(struct address_tree *tree, uint32_t node, size_t event, double count);
/* Control came to the node's address that often. These are calls if a function begins there. */
void address_tree_add_calls(struct address_tree *tree, uint32_t node, double times);
/* Makes result->profile and the rows of functions. The totals must be in the table. */
void address_tree_finish_exact(struct address_tree *tree, struct result *result);

/* These build it from samples. */

/* The node at which the stack ends. */
uint32_t address_tree_add_stack(struct address_tree *tree, const struct call_stack *stack);
uint32_t address_tree_unsampled(struct address_tree *tree);
/* Drops the rarest paths of a tree that has `most_nodes`. Returns what stack_tree_prune() moved. */
const uint32_t *address_tree_prune(struct address_tree *tree, struct arena *arena);

struct named_tree {
	const struct sample_sum *sums; /* for profile_add_rows() */
	/* For each node, the profile's. The second has the function that blocked as its last. */
	const uint32_t *nodes, *switch_nodes;
};

/*
 * Moves the stacks into result->profile, with notes on missing names, and closes the files. The
 * blocked time and `switch_event`, which may be NO_INDEX, were sampled at switches.
 */
struct named_tree address_tree_name(struct address_tree *tree, struct result *result,
                                    size_t switch_event);
