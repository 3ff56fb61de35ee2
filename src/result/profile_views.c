/* The views of a profile: its calls, its lines, and the parts of some threads or times. */
#include <stdlib.h>

#include "base/search.h"
#include "result/profile.h"

/* A thread is idle if it ran for less than this share of the time that the busiest ran. */
#define IDLE_SHARE 0.02
/* A task's row and its samples take their times from different records. */
#define TASK_TIME_SLACK_S 0.05

static void add_counts(double *sums, const double *counts, size_t width)
{
	for (size_t i = 0; i < width; i++)
		sums[i] += counts[i];
}

struct stack_tree profile_call_tree(struct arena *arena, const struct profile *profile)
{
	const struct stack_tree *stacks = &profile->stacks;
	struct stack_tree calls = stack_tree_make(arena, stacks->width);
	uint32_t *nodes = ARENA_NEW(arena, uint32_t, stacks->node_count);

	for (uint32_t i = 1; i < stacks->node_count; i++) {
		const struct stack_node *node = &stacks->nodes[i];

		nodes[i] = stack_tree_callee(&calls, nodes[node->caller],
		                             node_frame(profile, i)->function);
		if (node->counts)
			add_counts(stack_tree_counts(&calls, nodes[i]), node->counts, calls.width);
	}
	return calls;
}

uint32_t profile_real_node(const struct profile *profile, uint32_t node)
{
	while (node_function(profile, node)->is_inlined)
		node = profile->stacks.nodes[node].caller;
	return node;
}

static uint32_t real_function(const struct profile *profile, uint32_t node)
{
	return node_frame(profile, profile_real_node(profile, node))->function;
}

double *profile_own_counts(struct arena *arena, const struct profile *profile, size_t count)
{
	double *own = ARENA_NEW(arena, double, profile->function_count);

	for (uint32_t i = 1; i < profile->stacks.node_count; i++)
		if (profile->stacks.nodes[i].counts)
			own[real_function(profile, i)] += profile->stacks.nodes[i].counts[count];
	return own;
}

/* A function that is library code throughout keeps its innermost line. */
const struct profile_frame *profile_own_frame(const struct profile *profile, uint32_t node)
{
	for (uint32_t at = node;; at = profile->stacks.nodes[at].caller) {
		const struct profile_frame *frame = node_frame(profile, at);

		if (frame->line && !frame->is_library)
			return frame;
		if (!node_function(profile, at)->is_inlined)
			return node_frame(profile, node);
	}
}

static int by_place(const void *left, const void *right)
{
	const struct profile_line *a = left, *b = right;
	const int order = COMPARE(a->function, b->function) ?: COMPARE(a->line, b->line);

	return order || a->file == b->file ? order : strcmp(a->file, b->file);
}

static int greatest_line_first(const void *left, const void *right, void *context)
{
	const struct profile_line *a = left, *b = right;
	const size_t count = *(const size_t *)context;

	return COMPARE(b->counts[count], a->counts[count]) ?: by_place(a, b);
}

/* The nearest node with a line of the user's source, from this one outwards; or else this one. */
static uint32_t user_node(const struct profile *profile, uint32_t node)
{
	for (uint32_t at = node; at != STACK_ROOT; at = profile->stacks.nodes[at].caller)
		if (node_frame(profile, at)->line && !node_frame(profile, at)->is_library)
			return at;
	return node;
}

static struct profile_lines sum_lines(struct arena *arena, const struct profile *profile,
                                      size_t count, bool at_users_line)
{
	const struct stack_tree *stacks = &profile->stacks;
	SCRATCH_ARENA(scratch);
	struct profile_lines all = {ARENA_NEW(&scratch, struct profile_line, 1), 0};
	struct profile_lines sums = {ARENA_NEW(arena, struct profile_line, 1), 0};

	for (uint32_t i = 1; i < stacks->node_count; i++) {
		if (!stacks->nodes[i].counts)
			continue;

		const uint32_t node = at_users_line ? user_node(profile, i) : i;
		const struct profile_frame *frame = profile_own_frame(profile, node);

		if (frame->line)
			*ARENA_PUSH(&scratch, all.items, all.count) =
				(struct profile_line){real_function(profile, node), frame->file,
			                              frame->line, stacks->nodes[i].counts};
	}
	qsort(all.items, all.count, sizeof *all.items, by_place);
	for (const struct profile_line *line = all.items; line < all.items + all.count; line++) {
		if (line == all.items || by_place(line - 1, line))
			*ARENA_PUSH(arena, sums.items, sums.count) =
				(struct profile_line){line->function, line->file, line->line,
			                              ARENA_NEW(arena, double, stacks->width)};
		add_counts(sums.items[sums.count - 1].counts, line->counts, stacks->width);
	}
	qsort_r(sums.items, sums.count, sizeof *sums.items, greatest_line_first, &count);
	return sums;
}

struct profile_lines profile_lines(struct arena *arena, const struct profile *profile, size_t count)
{
	return sum_lines(arena, profile, count, false);
}

struct profile_lines profile_user_lines(struct arena *arena, const struct profile *profile,
                                        size_t count)
{
	return sum_lines(arena, profile, count, true);
}

struct profile_lines profile_lines_of(const struct result *result, const struct row *row)
{
	struct profile *profile = result->profile;
	const struct profile_function *function = profile_function_of(profile, row);

	if (!profile->function_lines) {
		struct arena *arena = profile->stacks.arena;
		const size_t first = first_profiled_event(result);
		const struct profile_lines all =
			profile_lines(arena, profile, first == NO_INDEX ? 0 : first);

		profile->function_lines =
			ARENA_NEW(arena, struct profile_lines, profile->function_count);
		for (size_t i = 0; i < all.count; i++) {
			struct profile_lines *own = &profile->function_lines[all.items[i].function];

			*ARENA_PUSH(arena, own->items, own->count) = all.items[i];
		}
	}
	return function ? profile->function_lines[function->index] : (struct profile_lines){0};
}

size_t profiled_clock(const struct result *result)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (result->profile->events[i].period > 0 &&
		    is_nanoseconds(result->columns[i].dimension))
			return i;
	return NO_INDEX;
}

void profile_set_time(const struct result *result, struct row *row)
{
	const size_t clock = profiled_clock(result);
	struct cell *time = &row->resources[RESOURCE_TIME];

	if (clock == NO_INDEX)
		return;
	time->value = (double)row->cells[clock].value / 1e9;
	time->error95 = row->cells[clock].error95 / 1e9;
	time->flaws |=
		FLAW_SAMPLED |
		((row->cells[clock].flaws | result->total->cells[clock].flaws) & FLAW_PARTIAL);
	time->status = STATUS_ESTIMATED;
}

struct row *profile_row_of(struct arena *arena, const struct result *result, const double *counts)
{
	const struct profile *profile = result->profile;
	struct row *row = row_make(result, arena, ROW_FUNCTION);

	row->parent = result->total;
	for (size_t i = 0; i < result->event_count; i++) {
		const bool is_sampled = profile->events[i].period > 0;

		if (is_sampled || (profile->is_exact && result->columns[i].instrumented) ||
		    counts[i] > 0)
			row->cells[i].value = counts[i];
		if (is_sampled) {
			row->cells[i].flaws |= FLAW_SAMPLED;
			row->cells[i].error95 = profile_bound(result, profile, i, counts[i]);
		}
	}
	profile_set_time(result, row);
	row_finish(result, row);
	return row;
}

static bool is_listed(const long *ids, size_t count, long id)
{
	while (count--)
		if (ids[count] == id)
			return true;
	return false;
}

static bool has_thread(const struct profile_filter *filter, const struct profile_thread *thread)
{
	return !(filter->thread_count + filter->process_count) ||
	       is_listed(filter->threads, filter->thread_count, thread->id) ||
	       is_listed(filter->processes, filter->process_count, thread->process);
}

/* What a sample has within the filter's time. A wait is cut at both ends. */
static double weight_within(const struct result *result, const struct profile_filter *filter,
                            const struct profile_sample *sample)
{
	const double from = filter->from_s * 1e9,
		     to = filter->to_s > 0 ? filter->to_s * 1e9 : INFINITY;
	const double time = (double)sample->time_ns;

	if (sample->count != blocked_index(result))
		return time >= from && time < to ? sample->weight : 0;
	return fmax(fmin(time, to) - fmax(time - sample->weight, from > 0 ? from : -INFINITY), 0);
}

struct profile *profile_select(struct arena *arena, const struct result *result,
                               struct profile_filter filter)
{
	const struct profile *whole = result->profile;
	struct profile *part = arena_copy(arena, whole, 1, sizeof *whole);
	struct stack_tree *stacks = &part->stacks;
	double least_running_s = 0;

	*stacks = stack_tree_make(arena, whole->stacks.width);
	for (size_t i = 1; i < whole->stacks.node_count; i++)
		stack_tree_callee(stacks, whole->stacks.nodes[i].caller,
		                  whole->stacks.nodes[i].frame);
	part->events = arena_copy(arena, whole->events, stacks->width, sizeof *whole->events);
	part->samples = NULL;
	part->sample_count = 0;
	part->function_lines = NULL;
	for (size_t i = 0; filter.skips_idle_threads && i < whole->thread_count; i++)
		least_running_s = fmax(least_running_s, IDLE_SHARE * whole->threads[i].running_s);
	for (size_t i = 0; i < whole->sample_count; i++) {
		struct profile_sample sample = whole->samples[i];
		const struct profile_thread *thread = &whole->threads[sample.thread];

		sample.weight = weight_within(result, &filter, &sample);
		if (!(sample.weight > 0) || !has_thread(&filter, thread) ||
		    thread->running_s < least_running_s)
			continue;
		stack_tree_counts(stacks, sample.node)[sample.count] += sample.weight;
		*ARENA_PUSH(arena, part->samples, part->sample_count) = sample;
		if (whole->is_thinned && sample.count != blocked_index(result))
			part->events[sample.count].period =
				fmax(part->events[sample.count].period, sample.weight);
	}
	return part;
}

static size_t first_sample_from(const struct profile *profile, double time_s)
{
	return COUNT_LEADING(i, profile->sample_count,
	                     (double)profile->samples[i].time_ns < time_s * 1e9);
}

double *profile_part_counts(struct arena *arena, const struct result *result,
                            struct profile_filter filter)
{
	const struct profile *profile = result->profile;
	const size_t width = profile->stacks.width;
	const size_t end =
		filter.to_s > 0 ? first_sample_from(profile, filter.to_s) : profile->sample_count;
	double *counts = ARENA_NEW(arena, double, profile->function_count *width);

	for (size_t i = first_sample_from(profile, filter.from_s); i < end; i++) {
		const struct profile_sample *sample = &profile->samples[i];

		if (has_thread(&filter, &profile->threads[sample->thread]))
			counts[real_function(profile, sample->node) * width + sample->count] +=
				weight_within(result, &filter, sample);
	}
	return counts;
}

size_t greatest_function(const struct profile *profile, const double *counts, size_t count)
{
	size_t found = NO_INDEX;
	double most = 0;

	for (size_t i = 0; i < profile->function_count; i++) {
		if (counts[i * profile->stacks.width + count] > most) {
			most = counts[i * profile->stacks.width + count];
			found = i;
		}
	}
	return found;
}

/* The kernel reuses ids, so the task's life narrows the filter, unless it is a mean of runs. */
struct profile_filter filter_of_task(const struct row *row)
{
	const bool is_thread = row->kind == ROW_THREAD;
	const double start_s = row_resource(row, RESOURCE_START),
		     end_s = start_s + row_seconds(row);
	struct profile_filter filter = {.threads = &row->id,
	                                .processes = &row->id,
	                                .thread_count = is_thread,
	                                .process_count = !is_thread};

	if (end_s >= 0 && row->parent && !row->parent->resources[RESOURCE_TIME].spread) {
		filter.from_s = fmax(start_s - TASK_TIME_SLACK_S, 0);
		filter.to_s = end_s + TASK_TIME_SLACK_S;
	}
	return filter;
}

const struct profile_function *profile_hottest(const struct result *result,
                                               struct profile_filter filter, double *share)
{
	const struct profile *profile = result->profile;
	const size_t event = first_profiled_event(result), width = profile->stacks.width;
	SCRATCH_ARENA(scratch);
	const double *counts = profile_part_counts(&scratch, result, filter);
	const size_t hottest =
		event == NO_INDEX ? NO_INDEX : greatest_function(profile, counts, event);
	double sum = 0;

	if (hottest == NO_INDEX)
		return NULL;
	for (size_t i = 0; i < profile->function_count; i++)
		sum += counts[i * width + event];
	*share = counts[hottest * width + event] / sum;
	return profile->functions[hottest];
}
