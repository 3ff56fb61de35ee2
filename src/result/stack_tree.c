#include "result/stack_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/names.h"

enum { FIRST_SLOT_COUNT = 256 };

struct stack_tree stack_tree_make(struct arena *arena, size_t width)
{
	return (struct stack_tree){.arena = arena,
	                           .width = width,
	                           .nodes = ARENA_NEW(arena, struct stack_node, 1),
	                           .node_count = 1,
	                           .slots = ARENA_NEW(arena, uint32_t, FIRST_SLOT_COUNT),
	                           .slot_count = FIRST_SLOT_COUNT};
}

/* The slot that holds such a node, or the empty one where it belongs. */
static uint32_t *find_slot(const struct stack_tree *tree, uint32_t caller, uint32_t function)
{
	for (uint64_t at = hash_step(hash_step(0, caller), function) >> 32;; at++) {
		uint32_t *slot = &tree->slots[at & (tree->slot_count - 1)];
		const struct stack_node *node = &tree->nodes[*slot];

		if (!*slot || (node->caller == caller && node->function == function))
			return slot;
	}
}

static void double_slots(struct stack_tree *tree)
{
	tree->slot_count *= 2;
	tree->slots = arena_grow(tree->arena, tree->slots, tree->slot_count, sizeof *tree->slots);
	memset(tree->slots, 0, tree->slot_count * sizeof *tree->slots);
	for (uint32_t i = 1; i < tree->node_count; i++)
		*find_slot(tree, tree->nodes[i].caller, tree->nodes[i].function) = i;
}

uint32_t stack_tree_callee(struct stack_tree *tree, uint32_t caller, uint32_t function)
{
	if (2 * tree->node_count > tree->slot_count)
		double_slots(tree);

	uint32_t *slot = find_slot(tree, caller, function);

	if (!*slot) {
		*slot = (uint32_t)tree->node_count;
		*ARENA_PUSH(tree->arena, tree->nodes, tree->node_count) =
			(struct stack_node){.caller = caller, .function = function};
	}
	return *slot;
}

double *stack_tree_counts(struct stack_tree *tree, uint32_t node)
{
	if (!tree->nodes[node].counts)
		tree->nodes[node].counts = ARENA_NEW(tree->arena, double, tree->width);
	return tree->nodes[node].counts;
}

double *stack_tree_sums(struct arena *arena, const struct stack_tree *tree, size_t index)
{
	double *sums = ARENA_NEW(arena, double, tree->node_count);

	for (size_t i = tree->node_count; --i;) {
		const struct stack_node *node = &tree->nodes[i];

		if (node->counts)
			sums[i] += node->counts[index];
		sums[node->caller] += sums[i];
	}
	return sums;
}

struct stack_tree stack_tree_prune(struct arena *arena, const struct stack_tree *tree,
                                   size_t stride, double least_share, uint32_t gap, uint32_t *moved)
{
	struct stack_tree pruned = stack_tree_make(arena, tree->width);
	SCRATCH_ARENA(scratch);
	bool *is_kept = ARENA_NEW(&scratch, bool, tree->node_count);
	/* For each node, its own copy or that of its nearest caller that was kept. */
	uint32_t *nearest = ARENA_NEW(&scratch, uint32_t, tree->node_count);

	for (size_t k = 0; k < tree->width; k += stride) {
		SCRATCH_ARENA(sums_arena);
		const double *sums = stack_tree_sums(&sums_arena, tree, k);

		for (size_t i = 1; sums[STACK_ROOT] > 0 && i < tree->node_count; i++)
			is_kept[i] |= sums[i] >= least_share * sums[STACK_ROOT];
	}
	for (size_t i = 1; i < tree->node_count; i++) {
		const struct stack_node *node = &tree->nodes[i];
		uint32_t at = nearest[i] = nearest[node->caller];

		if (is_kept[i])
			at = nearest[i] = stack_tree_callee(&pruned, at, node->frame);
		if (!node->counts)
			continue;
		if (!is_kept[i]) {
			if (node->caller && (!at || pruned.nodes[at].frame != gap))
				at = stack_tree_callee(&pruned, at, gap);
			at = stack_tree_callee(&pruned, at, node->frame);
		}
		moved[i] = at;
		for (size_t k = 0; k < tree->width; k++)
			stack_tree_counts(&pruned, at)[k] += node->counts[k];
	}
	return pruned;
}

struct ranked_node {
	uint32_t caller, rank, node;
};

static int by_caller_and_rank(const void *left, const void *right)
{
	const struct ranked_node *a = left, *b = right;

	return COMPARE(a->caller, b->caller) ?: COMPARE(a->rank, b->rank);
}

/* A node's place follows its caller's, and those of its earlier siblings with all their callees. */
struct stack_visit *stack_tree_walk(struct arena *arena, const struct stack_tree *tree,
                                    const uint32_t *rank)
{
	const size_t count = tree->node_count;
	struct stack_visit *visits = ARENA_NEW(arena, struct stack_visit, count);
	SCRATCH_ARENA(scratch);
	struct ranked_node *order = ARENA_NEW(&scratch, struct ranked_node, count);
	uint32_t *below = ARENA_NEW(&scratch, uint32_t, count);
	uint32_t *places = ARENA_NEW(&scratch, uint32_t, count);

	for (uint32_t i = (uint32_t)count; --i;) {
		const struct stack_node *node = &tree->nodes[i];

		order[i] = (struct ranked_node){node->caller, rank ? rank[node->function] : i, i};
		below[node->caller] += 1 + below[i];
	}
	qsort(order + 1, count - 1, sizeof *order, by_caller_and_rank);
	for (uint32_t i = 1, place = 1; i < count; i++) {
		const uint32_t callers_place = places[order[i].caller];

		if (order[i].caller != order[i - 1].caller)
			place = callers_place + 1;
		places[order[i].node] = place;
		visits[place] =
			(struct stack_visit){order[i].node, visits[callers_place].depth + 1};
		place += 1 + below[order[i].node];
	}
	return visits;
}
