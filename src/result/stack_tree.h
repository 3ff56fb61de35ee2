/*
 * Call stacks as a tree, in which stacks share the nodes of their common callers. So its size
 * follows the number of distinct stacks, however often each is seen.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum { STACK_ROOT = 0 }; /* the node above every stack; it has no function */

struct stack_node {
	uint32_t caller; /* a node that comes before this one */
	union {          /* the tree's owner says which it is, and what the numbers mean */
		uint32_t frame, function;
	};
	double *counts; /* of the stack that ends here; NULL if none does */
};

struct stack_tree {
	struct arena *arena;
	size_t width; /* how many counts a node has */
	struct stack_node *nodes;
	size_t node_count;
	uint32_t *slots; /* a hash table of the nodes, by caller and function */
	size_t slot_count;
};

struct stack_tree stack_tree_make(struct arena *arena, size_t width);
/* The node for a call of that function from that node. It is added if it is new. */
uint32_t stack_tree_callee(struct stack_tree *tree, uint32_t caller, uint32_t function);
/* The node's counts, which start as zeros. */
double *stack_tree_counts(struct stack_tree *tree, uint32_t node);
/* For each node, one of the counts summed over the node and all that it calls. */
double *stack_tree_sums(struct arena *arena, const struct stack_tree *tree, size_t index);

/*
 * Copies the nodes that have at least `least_share` of some count, with all that they call. Below
 * them, each other stack becomes the frame `gap` and its own last frame. Counts are `stride` apart.
 * `moved` gets, for each node that has counts, the node at which its stack now ends.
 */
struct stack_tree stack_tree_prune(struct arena *arena, const struct stack_tree *tree,
                                   size_t stride, double least_share, uint32_t gap,
                                   uint32_t *moved);

/* A node's place in a walk that visits each node just before those that it calls. */
struct stack_visit {
	uint32_t node, depth;
};

/* Returns one visit for each node. Callees come by `rank` of their functions, if that is given. */
struct stack_visit *stack_tree_walk(struct arena *arena, const struct stack_tree *tree,
                                    const uint32_t *rank);
