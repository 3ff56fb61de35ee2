/*
 * Writes the data that flames.js draws: a graph for each count, on each side of a comparison and in
 * each thread. The graphs share one list of functions, in which the other side's follow the run's.
 */
#include "report/profile/views.h"
#include "report/style.h"
#include "result/findings.h"

/* The narrowest frames are left out beyond these numbers, so that a long run's page stays small. */
enum { MOST_FRAMES = 20000, MOST_FRAMES_OF_THREAD = 2000, MOST_THREADS = 16 };

/* What the graphs of one side or thread share. */
struct flame_part {
	struct printer *p;
	const struct view *view;
	const char *name;
	size_t most_frames;
	size_t first_function; /* of its profile, in the list */
	struct stack_tree calls;
	const struct stack_visit *visits;
};

/* "depth function value own" for each frame, just before those that it calls. */
static void print_frames(const struct flame_part *part, const double *sums, size_t count)
{
	SCRATCH_ARENA(scratch);
	const struct indexes widest = rank_values(&scratch, sums, part->calls.node_count);
	const double dropped =
		widest.count > part->most_frames ? sums[widest.items[part->most_frames]] : 0;

	fputs(" data-frames=\"", part->p->out);
	for (size_t i = 1, printed = 0; i < part->calls.node_count; i++) {
		const struct stack_visit *visit = &part->visits[i];
		const struct stack_node *node = &part->calls.nodes[visit->node];

		if (sums[visit->node] > dropped)
			fprintf(part->p->out, "%s%u %zu %.6g %.6g", printed++ ? "," : "",
			        visit->depth, part->first_function + node->function,
			        sums[visit->node], node->counts ? node->counts[count] : 0);
	}
	fputc('"', part->p->out);
}

/* "function value own" over all stacks, so that a search also finds the frames left out. */
static void print_totals(const struct flame_part *part, const double *sums, size_t count)
{
	const struct profile *profile = part->view->profile;
	SCRATCH_ARENA(scratch);
	const double *own = profile_own_counts(&scratch, profile, count);
	double *inclusive = ARENA_NEW(&scratch, double, profile->function_count);
	uint32_t *path = ARENA_NEW(&scratch, uint32_t, part->calls.node_count);
	uint32_t *calls_on_path = ARENA_NEW(&scratch, uint32_t, profile->function_count);

	for (size_t i = 1, depth = 0; i < part->calls.node_count; i++) {
		const struct stack_visit *visit = &part->visits[i];
		const uint32_t function = part->calls.nodes[visit->node].function;

		while (depth >= visit->depth)
			calls_on_path[path[depth--]]--;
		path[++depth] = function;
		if (!calls_on_path[function]++)
			inclusive[function] += sums[visit->node];
	}
	fputs(" data-totals=\"", part->p->out);
	for (size_t i = 0, printed = 0; i < profile->function_count; i++)
		if (inclusive[i] > 0)
			fprintf(part->p->out, "%s%zu %.8g %.8g", printed++ ? "," : "",
			        part->first_function + i, inclusive[i], own[i]);
	fputc('"', part->p->out);
}

/* "function before after" for each own count that the runs have shown to change. */
static void print_changes(const struct flame_part *part, const char *event)
{
	const struct comparison *comparison = part->p->result->comparisons;

	fputs(" data-changes=\"", part->p->out);
	for (size_t i = 0, printed = 0; i < comparison->listed_functions; i++) {
		const struct change *change = &comparison->functions[i];
		const struct profile_function *function =
			profile_find(part->view->profile, change->region, change->module);

		if (function && !strcmp(change->name, event) && change_is_clear(change))
			fprintf(part->p->out, "%s%zu %.8g %.8g", printed++ ? "," : "",
			        part->first_function + function->index, change->before,
			        change->after);
	}
	fputc('"', part->p->out);
}

static void print_graph(const struct flame_part *part, size_t count)
{
	struct printer *p = part->p;
	SCRATCH_ARENA(scratch);
	const double *sums = stack_tree_sums(&scratch, &part->calls, count);

	if (!(sums[STACK_ROOT] > 0))
		return;
	fprintf(p->out,
	        "<i data-part=\"%s\" data-title=\"%s\" data-unit=\"%s\" data-total=\"%.8g\"",
	        escape_html(&scratch, part->name),
	        escape_html(&scratch, count_name(p->result, count)),
	        escape_html(&scratch, count_unit(p->result, count)), sums[STACK_ROOT]);
	print_frames(part, sums, count);
	print_totals(part, sums, count);
	if (count != blocked_index(p->result) && *part->view->side)
		print_changes(part, count_name(p->result, count));
	fputs("></i>\n", p->out);
}

/* The count that orders the tables comes first. */
static void print_part(struct flame_part part)
{
	SCRATCH_ARENA(scratch);

	part.calls = profile_call_tree(&scratch, part.view->profile);
	part.visits = walk_by_name(&scratch, part.view->profile, &part.calls);
	print_graph(&part, part.view->count);
	for (size_t count = 0; count <= blocked_index(part.p->result); count++)
		if (count != part.view->count && count_is_profiled(part.p->result, count))
			print_graph(&part, count);
}

static void print_threads(struct printer *p, struct view view)
{
	const struct profile *profile = view.profile;
	const char *side = view.side;
	double *weights = ARENA_NEW(p->arena, double, profile->thread_count);

	for (size_t i = 0; i < profile->sample_count; i++)
		if (profile->samples[i].count == view.count)
			weights[profile->samples[i].thread] += profile->samples[i].weight;

	const struct indexes busiest = rank_values(p->arena, weights, profile->thread_count);

	view.side = "";
	for (size_t i = 0; profile->thread_count > 1 && i < MIN(busiest.count, MOST_THREADS); i++) {
		const struct profile_thread *thread = &profile->threads[busiest.items[i]];
		const char *name = arena_format(p->arena, "%s%s%s-%ld%s", side, *side ? ": " : "",
		                                thread->name ?: "", thread->id,
		                                p->result->runs > 1 ? " in the first run" : "");
		SCRATCH_ARENA(scratch);

		view.profile =
			profile_select(&scratch, p->result,
		                       (struct profile_filter){&thread->id, .thread_count = 1});
		print_part(
			(struct flame_part){p, &view, name, .most_frames = MOST_FRAMES_OF_THREAD});
	}
}

/* A line for each, with its fields between tabs. Escaped text has neither tabs nor newlines. */
static void print_functions(struct printer *p, const struct profile *profile)
{
	for (size_t i = 0; i < profile->function_count; i++)
		fprintf(p->out, "%s\t%s%s\n", escape_html(p->arena, profile->functions[i]->name),
		        escape_html(p->arena, profile->functions[i]->module),
		        profile->functions[i]->is_inlined ? "\ti" : "");
}

void print_flame_graphs(struct printer *p, struct document *document)
{
	const struct view own = view_of_run(document), other = view_of_other_side(document);

	fputs("<noscript><p>The flame graphs need JavaScript.</p></noscript>\n"
	      "<div class=flames data-functions=\"",
	      p->out);
	print_functions(p, own.profile);
	if (other.profile)
		print_functions(p, other.profile);
	fputs("\">\n", p->out);
	print_part((struct flame_part){p, &own, *own.side ? own.side : "all threads",
	                               .most_frames = MOST_FRAMES});
	if (other.profile)
		print_part((struct flame_part){p, &other, other.side, MOST_FRAMES,
		                               .first_function = own.profile->function_count});
	print_threads(p, own);
	fputs("</div>\n", p->out);
}

void add_flame_graphs(struct document *document)
{
	const struct view view = view_of_run(document);

	if (!view.profile || !(view_sum(&view) > 0))
		return;
	struct block *block = block_add(document, BLOCK_FLAME_GRAPHS, "flame graphs");

	fact_add(block, NULL,
	         "A width is a share of the total, and inlined functions are in italics. Click a "
	         "function to zoom in, and the top row to zoom out. The arrow keys, Enter and "
	         "Escape do the same.");
	if (*view.side)
		fact_add(block, NULL,
		         "A function is red if its own count rose, and blue if it fell.");
}
