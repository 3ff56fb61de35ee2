/* The page's flame graphs: one for each count, on each side of a comparison and in each thread. */
#include "report/profile/views.h"
#include "result/findings.h"

/* The narrowest frames are left out beyond these numbers, so that a long run's page stays small. */
enum { MOST_FRAMES = 20000, MOST_FRAMES_OF_THREAD = 2000, MOST_THREADS = 16 };

/* What the graphs of one part of the run share. */
struct flame_source {
	const struct view *view;
	const char *part;
	struct stack_tree calls;
	const struct stack_visit *visits;
	uint32_t first_function; /* of its profile, in the block's list */
	size_t most_frames;
};

/* Gives a colour only to a change that the runs have shown. */
static void add_changes(const struct flame_source *source, struct flame_graph *graph)
{
	const struct document *document = source->view->document;
	const struct comparison *comparison = document->result->comparisons;

	graph->is_compared = true;
	for (size_t i = 0; i < comparison->listed_functions; i++) {
		const struct change *change = &comparison->functions[i];
		const struct profile_function *function =
			profile_find(source->view->profile, change->region, change->module);

		if (function && !strcmp(change->name, graph->title) &&
		    (change->verdict == VERDICT_LOWER || change->verdict == VERDICT_HIGHER))
			*ARENA_PUSH(document->arena, graph->changes, graph->change_count) =
				(struct flame_change){source->first_function + function->index,
			                              change->before, change->after};
	}
}

/* These come from all stacks, so a search agrees with the table whatever frames are left out. */
static void add_totals_by_function(const struct flame_source *source, struct flame_graph *graph,
                                   const double *sums, size_t count)
{
	const struct profile *profile = source->view->profile;
	struct arena scratch = {0};
	const double *own = profile_own_counts(&scratch, profile, count);
	double *inclusive = ARENA_NEW(&scratch, double, profile->function_count);
	uint32_t *path = ARENA_NEW(&scratch, uint32_t, source->calls.node_count);
	uint32_t *calls_on_path = ARENA_NEW(&scratch, uint32_t, profile->function_count);

	for (size_t i = 1, depth = 0; i < source->calls.node_count; i++) {
		const struct stack_visit *visit = &source->visits[i];
		const uint32_t function = source->calls.nodes[visit->node].function;

		while (depth >= visit->depth)
			calls_on_path[path[depth--]]--;
		path[++depth] = function;
		if (!calls_on_path[function]++)
			inclusive[function] += sums[visit->node];
	}
	for (uint32_t i = 0; i < profile->function_count; i++)
		if (inclusive[i] > 0)
			*ARENA_PUSH(source->view->document->arena, graph->totals,
			            graph->total_count) = (struct flame_frame){
				0, source->first_function + i, inclusive[i], own[i]};
	arena_free(&scratch);
}

static void add_graph(struct flame_graphs *flames, const struct flame_source *source, size_t count)
{
	const struct document *document = source->view->document;
	const struct result *result = document->result;
	struct arena scratch = {0};
	const double *sums = stack_tree_sums(&scratch, &source->calls, count);
	const struct indexes widest = rank_values(&scratch, sums, source->calls.node_count);
	const double dropped =
		widest.count > source->most_frames ? sums[widest.items[source->most_frames]] : 0;
	struct flame_graph graph = {source->part, count_name(result, count),
	                            count_unit(result, count), .total = sums[STACK_ROOT]};

	for (size_t i = 1; i < source->calls.node_count; i++) {
		const struct stack_visit *visit = &source->visits[i];
		const struct stack_node *node = &source->calls.nodes[visit->node];

		if (sums[visit->node] > dropped)
			*ARENA_PUSH(document->arena, graph.frames, graph.frame_count) =
				(struct flame_frame){
					visit->depth, source->first_function + node->function,
					sums[visit->node], node->counts ? node->counts[count] : 0};
	}
	add_totals_by_function(source, &graph, sums, count);
	if (count != blocked_index(result) && *source->view->side)
		add_changes(source, &graph);
	if (graph.total > 0)
		*ARENA_PUSH(document->arena, flames->graphs, flames->graph_count) = graph;
	arena_free(&scratch);
}

static void add_part(struct flame_graphs *flames, struct flame_source source)
{
	const struct result *result = source.view->document->result;
	struct arena scratch = {0};

	source.calls = profile_call_tree(&scratch, source.view->profile);
	source.visits = walk_by_name(&scratch, source.view->profile, &source.calls);
	for (size_t i = 0; i <= blocked_index(result); i++) {
		/* The event that orders the tables comes first. */
		const size_t count = !i ? source.view->count : i - (i <= source.view->count);

		if (count_is_profiled(result, count))
			add_graph(flames, &source, count);
	}
	arena_free(&scratch);
}

static void add_side(struct flame_graphs *flames, const struct view *view)
{
	const struct profile *profile = view->profile;
	const uint32_t first = (uint32_t)flames->function_count;

	for (size_t i = 0; i < profile->function_count; i++)
		*ARENA_PUSH(view->document->arena, flames->functions, flames->function_count) =
			(struct flame_function){profile->functions[i]->name,
		                                profile->functions[i]->module,
		                                profile->functions[i]->is_inlined};
	add_part(flames,
	         (struct flame_source){view, *view->side ? view->side : "all threads",
	                               .first_function = first, .most_frames = MOST_FRAMES});
}

static void add_threads(struct flame_graphs *flames, struct view view)
{
	const struct profile *profile = view.profile;
	const struct result *result = view.document->result;
	struct arena *arena = view.document->arena;
	const char *side = view.side;
	double *weights = ARENA_NEW(arena, double, profile->thread_count);

	for (size_t i = 0; i < profile->sample_count; i++)
		if (profile->samples[i].count == view.count)
			weights[profile->samples[i].thread] += profile->samples[i].weight;

	const struct indexes busiest = rank_values(arena, weights, profile->thread_count);

	view.side = "";
	for (size_t i = 0; profile->thread_count > 1 && i < MIN(busiest.count, MOST_THREADS); i++) {
		const struct profile_thread *thread = &profile->threads[busiest.items[i]];
		const char *part = arena_format(arena, "%s%s%s-%ld%s", side, *side ? ": " : "",
		                                thread->name ?: "", thread->id,
		                                result->runs > 1 ? " in the first run" : "");
		struct arena scratch = {0};

		view.profile = profile_select(
			&scratch, result, (struct profile_filter){&thread->id, .thread_count = 1});
		add_part(flames,
		         (struct flame_source){&view, part, .most_frames = MOST_FRAMES_OF_THREAD});
		arena_free(&scratch);
	}
}

void add_flame_graphs(struct document *document)
{
	struct view view, other;

	if (!view_of_run(document, &view))
		return;
	struct block *block = block_add(document, BLOCK_FLAME_GRAPHS, "flame graphs");

	fact_add(block, NULL,
	         "A width is a share of the total, and inlined functions are in italics. Click a "
	         "function to zoom in, and the top row to zoom out. The arrow keys, Enter and "
	         "Escape do the same.");
	if (*view.side)
		fact_add(block, NULL,
		         "A function is red if its own count rose, and blue if it fell.");
	add_side(&block->flames, &view);
	if (view_of_other_side(document, &other))
		add_side(&block->flames, &other);
	add_threads(&block->flames, view);
}
