/* The call stacks of --profile: as flame graphs for the page, and as folded lines for --folded. */
#include <stdlib.h>

#include "report/document.h"
#include "result/findings.h"
#include "result/profile.h"

/* Narrower frames are left out of a flame graph, so that a long run's page stays small. */
#define NARROWEST_FRAME 1e-4

static int by_name(const void *left, const void *right)
{
	const struct profile_function *a = *(const struct profile_function *const *)left;
	const struct profile_function *b = *(const struct profile_function *const *)right;

	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

static struct stack_visit *walk_by_name(struct arena *arena, const struct profile *profile)
{
	const size_t count = profile->function_count, size = sizeof(struct profile_function *);
	struct profile_function **sorted = arena_copy(arena, profile->functions, count, size);
	uint32_t *rank = ARENA_NEW(arena, uint32_t, count);

	qsort(sorted, count, size, by_name);
	for (uint32_t i = 0; i < count; i++)
		rank[sorted[i]->index] = i;
	return stack_tree_walk(arena, &profile->stacks, rank);
}

/* Only a change that the runs have shown gets a colour. */
static void add_changes(const struct document *document, struct flame_graph *graph)
{
	const struct result *result = document->result;
	const struct comparison *comparison = result->comparisons;

	graph->is_compared = true;
	for (size_t i = 0; i < comparison->listed_functions; i++) {
		const struct change *change = &comparison->functions[i];
		const struct profile_function *function =
			profile_find(result->profile, change->region, change->module);

		if (function && !strcmp(change->name, graph->title) &&
		    (change->verdict == VERDICT_LOWER || change->verdict == VERDICT_HIGHER))
			*ARENA_PUSH(document->arena, graph->changes, graph->change_count) =
				(struct flame_change){function->index, change->before,
			                              change->after};
	}
}

static void add_graph(struct document *document, struct block *block,
                      const struct stack_visit *visits, size_t index)
{
	const struct result *result = document->result;
	const struct stack_tree *stacks = &result->profile->stacks;
	const double *sums = stack_tree_sums(document->arena, stacks, index);
	const bool is_event = index != blocked_index(result);
	struct flame_graph graph = {.title =
	                                    is_event ? result->columns[index].name : "blocked time",
	                            .unit = is_event ? result->columns[index].unit : "ns",
	                            .total = sums[STACK_ROOT]};

	if (!(graph.total > 0))
		return;
	for (const struct stack_visit *visit = visits + 1; visit < visits + stacks->node_count;
	     visit++)
		if (sums[visit->node] >= NARROWEST_FRAME * graph.total)
			*ARENA_PUSH(document->arena, graph.frames, graph.frame_count) =
				(struct flame_frame){visit->depth,
			                             stacks->nodes[visit->node].function,
			                             sums[visit->node]};
	if (is_event && result->comparison_count)
		add_changes(document, &graph);
	*ARENA_PUSH(document->arena, block->flames.graphs, block->flames.graph_count) = graph;
}

void add_flame_graphs(struct document *document)
{
	const struct result *result = document->result;
	const struct profile *profile = result->profile;

	if (!profile)
		return;
	const struct stack_visit *visits = walk_by_name(document->arena, profile);
	struct block *block = block_add(document, BLOCK_FLAME_GRAPHS, "flame graphs");

	fact_add(block, NULL,
	         "Callers are above the functions that they call, and a width is a share of the "
	         "total. Click a function to zoom in, and the top row to zoom out.");
	if (result->comparison_count)
		fact_add(block, NULL,
		         arena_format(document->arena,
		                      "These are the stacks of the %s side of the comparison. A "
		                      "function is red if its own count rose, and blue if it fell.",
		                      result->comparisons->baseline ? "after" : "before"));
	for (size_t i = 0; i < profile->function_count; i++) {
		strings_add(document->arena, &block->flames.names, profile->functions[i]->name);
		strings_add(document->arena, &block->flames.modules, profile->functions[i]->module);
	}
	for (size_t i = 0; i <= blocked_index(result); i++)
		if (i < blocked_index(result) ||
		    row_resource(result->total, RESOURCE_BLOCKED_TIME) > 0)
			add_graph(document, block, visits, i);
}

void folded_report(struct printer *p)
{
	const struct profile *profile = p->result->profile;
	const size_t event = profile ? first_profiled_event(p->result) : NO_INDEX;

	if (event == NO_INDEX)
		return;
	const struct stack_tree *stacks = &profile->stacks;
	const struct stack_visit *visits = walk_by_name(p->arena, profile);
	const char **names = ARENA_NEW(p->arena, const char *, profile->function_count);
	const char **path = ARENA_NEW(p->arena, const char *, stacks->node_count);

	for (size_t i = 0; i < profile->function_count; i++)
		names[i] = escape_with(p->arena, profile->functions[i]->name, ";",
		                       (const char *[]){":"});
	for (const struct stack_visit *visit = visits + 1; visit < visits + stacks->node_count;
	     visit++) {
		const struct stack_node *node = &stacks->nodes[visit->node];

		path[visit->depth] = names[node->function];
		if (!node->counts || round(node->counts[event]) < 1)
			continue;
		for (size_t depth = 1; depth <= visit->depth; depth++) {
			fputs(path[depth], p->out);
			fputc(depth < visit->depth ? ';' : ' ', p->out);
		}
		fprintf(p->out, "%.0f\n", round(node->counts[event]));
	}
}
