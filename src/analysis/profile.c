#include "analysis/profile.h"

#include <stdlib.h>

/* If lost samples may be more than this share of an event, its values are incomplete. */
#define TOLERATED_LOSS 0.05
/* Shares from which a note is worth reading. */
#define NOTABLE_UNSAMPLED 0.1
#define NOTABLE_BLOCKED 0.25

/* One event's samples, over all functions. */
struct event_summary {
	double total, scale;
	double seen;        /* the part of the total that samples stand for */
	double mean_weight; /* the whole total, if there were no samples */
	double shortfall;   /* how much too low each value may be, as a share of that value */
	bool is_partial;
};

static const struct sample_sum *sum_of(const struct result *result,
                                       const struct function_sums *functions, size_t function,
                                       size_t index)
{
	return &functions->sums[function * result->profile->stacks.width + index];
}

static struct event_summary summarize(const struct result *result,
                                      const struct function_sums *functions, size_t event)
{
	const struct event_sampling *sampling = &functions->events[event];
	struct event_summary summary = {.total = (double)result->total->cells[event].value};
	double weight = 0, samples = 0;

	for (size_t i = 0; i < result->profile->function_count; i++) {
		weight += sum_of(result, functions, i, event)->weight;
		samples += sum_of(result, functions, i, event)->samples;
	}
	/* When the kernel adapts a period, it may report the next one with a sample. */
	summary.scale = fmin(sampling->scale, weight > 0 ? summary.total / weight : 1);
	summary.seen = fmin(weight * summary.scale, summary.total);
	summary.mean_weight = samples > 0 ? summary.seen / samples : summary.total;
	if (!(summary.seen > 0))
		return summary;

	const double unseen = 1 - summary.seen / summary.total;
	const double lost = fmin(unseen, functions->lost_share);
	const double missed = sampling->misses_kernel ? lost : unseen;

	summary.shortfall = missed / (1 - missed);
	summary.is_partial = lost > TOLERATED_LOSS;
	return summary;
}

/*
 * The number of samples in a function is taken to be binomial. One more sample is allowed for,
 * inside the root and outside it, so that the bound also holds for few samples or none.
 */
static double sampling_error(const struct event_summary *event, const struct sample_sum *sum)
{
	const double value = sum->weight * event->scale, one = event->mean_weight;
	const double squares = sum->squares * event->scale * event->scale + one * one;
	const double elsewhere = fmin((event->total - value + one) / event->total, 1);

	return 1.96 * sqrt(squares * fmax(elsewhere, 0)) + one + value * event->shortfall;
}

static void set_estimate(struct cell *cell, const struct cell *total,
                         const struct event_summary *event, const struct sample_sum *sum)
{
	const double value = sum->weight * event->scale;

	cell->value = value;
	cell->coverage = total->coverage;
	cell->running_ns = total->running_ns;
	if (event->total == 0) {
		cell->flaws |= total->flaws & FLAW_MULTIPLEXED ? FLAW_SAMPLED : 0;
		return;
	}
	cell->flaws |= FLAW_SAMPLED | (event->is_partial ? FLAW_PARTIAL : 0);
	cell->error95 = fmin(sampling_error(event, sum), event->total) +
	                fmax(total->error95, 0) * value / event->total;
}

static void scale_stacks(struct stack_tree *stacks, size_t index, double factor)
{
	for (size_t i = 0; i < stacks->node_count; i++)
		if (stacks->nodes[i].counts)
			stacks->nodes[i].counts[index] *= factor;
}

static double *unsampled_counts(struct profile *profile)
{
	return stack_tree_counts(&profile->stacks,
	                         stack_tree_callee(&profile->stacks, STACK_ROOT,
	                                           profile_function(profile, UNSAMPLED, "")));
}

static void fill_event(struct result *result, const struct function_sums *functions,
                       struct row **rows, size_t event)
{
	struct profile *profile = result->profile;
	const struct event_summary summary = summarize(result, functions, event);
	struct cell *rest = &rows[profile_function(profile, UNSAMPLED, "")]->cells[event];

	for (size_t i = 0; i < profile->function_count; i++)
		set_estimate(&rows[i]->cells[event], &result->total->cells[event], &summary,
		             sum_of(result, functions, i, event));
	scale_stacks(&profile->stacks, event, summary.scale);
	rest->value = unsampled_counts(profile)[event] = summary.total - summary.seen;
	rest->error95 = NAN;
}

static void fill_resources(struct result *result, const struct function_sums *functions,
                           struct row **rows)
{
	const size_t first = first_profiled_event(result);

	for (size_t i = 0; i < result->profile->function_count; i++) {
		struct cell *resources = rows[i]->resources;
		const struct cell *clock = &rows[i]->cells[functions->clock_event];

		resources[RESOURCE_SAMPLES].value =
			first == NO_INDEX ? 0 : sum_of(result, functions, i, first)->samples;
		resources[RESOURCE_TIME].value = (double)clock->value / 1e9;
		resources[RESOURCE_TIME].error95 = clock->error95 / 1e9;
		if (functions->has_blocked_stacks)
			resources[RESOURCE_BLOCKED_TIME].value =
				sum_of(result, functions, i, blocked_index(result))->weight / 1e9;
	}
}

/* A stack counts once for each function in it, however often that function recurs. */
static void fill_inclusive(const struct result *result, struct row **rows)
{
	const struct stack_tree *stacks = &result->profile->stacks;
	struct arena scratch = {0};
	uint32_t *last_stack = ARENA_NEW(&scratch, uint32_t, result->profile->function_count);

	for (uint32_t end = 1; end < stacks->node_count; end++) {
		const double *counts = stacks->nodes[end].counts;

		for (uint32_t at = end; counts && at != STACK_ROOT; at = stacks->nodes[at].caller) {
			const uint32_t function = stacks->nodes[at].function;

			if (last_stack[function] == end || !rows[function])
				continue;
			last_stack[function] = end;
			for (size_t i = 0; i < result->event_count; i++)
				rows[function]->cells[i].inclusive += counts[i];
		}
	}
	arena_free(&scratch);
}

struct ranked_row {
	struct row *row;
	double first, other; /* its share of the first event, and its greatest share of any */
};

static int greatest_first(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	if (a->first != b->first)
		return a->first > b->first ? -1 : 1;
	if (a->other != b->other)
		return a->other > b->other ? -1 : 1;
	return strcmp(a->row->name, b->row->name) ?: strcmp(a->row->module, b->row->module);
}

struct rows functions_in_order(struct arena *arena, const struct result *result)
{
	const struct rows rows = rows_of_kind(arena, &result->total->children, ROW_FUNCTION);
	struct ranked_row *ranked = ARENA_NEW(arena, struct ranked_row, rows.count);
	const size_t first = first_profiled_event(result);

	for (size_t i = 0; i < rows.count; i++) {
		ranked[i].row = rows.items[i];
		for (size_t k = 0; k < result->event_count; k++) {
			const double share = fmax(0, (double)rows.items[i]->cells[k].value /
			                                     (double)result->total->cells[k].value);

			ranked[i].other = fmax(ranked[i].other, share);
			if (k == first)
				ranked[i].first = share;
		}
	}
	qsort(ranked, rows.count, sizeof *ranked, greatest_first);
	for (size_t i = 0; i < rows.count; i++)
		rows.items[i] = ranked[i].row;
	return rows;
}

/* The formats for scripts print the rows as they come. */
static void sort_rows(struct result *result)
{
	struct arena scratch = {0};
	const struct rows sorted = functions_in_order(&scratch, result);
	const struct rows lists[] = {result->total->children, result->rows};

	for (const struct rows *list = lists; list < lists + LENGTH(lists); list++)
		for (size_t i = 0, next = 0; i < list->count && next < sorted.count; i++)
			if (list->items[i]->kind == ROW_FUNCTION)
				list->items[i] = sorted.items[next++];
	arena_free(&scratch);
}

static void note_event(struct result *result, const struct function_sums *functions, size_t event)
{
	const char *name = result->columns[event].name;
	const double total = (double)result->total->cells[event].value;
	const bool misses_much =
		unsampled_counts(result->profile)[event] > NOTABLE_UNSAMPLED * total;

	if (result->columns[event].unasked || isnan(total))
		return;
	if (!functions->events[event].is_sampled)
		NOTE(result, NOTE_NOT_SAMPLED, .subject = name);
	else if (misses_much && functions->events[event].misses_kernel && functions->kernel_denial)
		NOTE(result, NOTE_KERNEL_NOT_SAMPLED, .subject = name,
		     .cause = functions->kernel_denial);
	else if (misses_much && functions->lost_share == 0 && event == first_profiled_event(result))
		NOTE(result, NOTE_MUCH_UNSAMPLED, .subject = name);
}

static void add_notes(struct result *result, const struct function_sums *functions)
{
	for (size_t i = 0; i < result->event_count; i++)
		note_event(result, functions, i);
	if (functions->kernel_denial &&
	    row_resource(result->total, RESOURCE_BLOCKED_TIME) >
	            NOTABLE_BLOCKED * row_resource(result->total, RESOURCE_RUNNING_TIME))
		NOTE(result, NOTE_NO_BLOCKED_STACKS, .cause = functions->kernel_denial);
}

void profile_add_rows(struct result *result, const struct function_sums *functions)
{
	const struct profile *profile = result->profile;
	struct row **rows = ARENA_NEW(result->arena, struct row *, profile->function_count);

	for (size_t i = 0; i < profile->function_count; i++) {
		rows[i] = row_add(result, result->total,
		                  row_make(result, result->arena, ROW_FUNCTION));
		rows[i]->name = profile->functions[i]->name;
		rows[i]->module = profile->functions[i]->module;
	}
	for (size_t i = 0; i < result->event_count; i++) {
		if (functions->events[i].is_sampled && result->total->cells[i].value >= 0)
			fill_event(result, functions, rows, i);
		else
			scale_stacks(&result->profile->stacks, i, 0);
	}
	fill_resources(result, functions, rows);
	fill_inclusive(result, rows);
	sort_rows(result);
	add_notes(result, functions);
}

static void add_stacks(struct profile *sum, const struct profile *added)
{
	struct arena scratch = {0};
	uint32_t *functions = ARENA_NEW(&scratch, uint32_t, added->function_count);
	uint32_t *nodes = ARENA_NEW(&scratch, uint32_t, added->stacks.node_count);

	for (size_t i = 0; i < added->function_count; i++)
		functions[i] = profile_function(sum, added->functions[i]->name,
		                                added->functions[i]->module);
	for (size_t i = 1; i < added->stacks.node_count; i++) {
		const struct stack_node *node = &added->stacks.nodes[i];

		nodes[i] = stack_tree_callee(&sum->stacks, nodes[node->caller],
		                             functions[node->function]);
		for (size_t k = 0; node->counts && k < sum->stacks.width; k++)
			stack_tree_counts(&sum->stacks, nodes[i])[k] += node->counts[k];
	}
	sum->lost_switches |= added->lost_switches;
	arena_free(&scratch);
}

static struct profile_function *function_of(struct profile *profile, const struct row *row)
{
	const uint32_t index = profile_function(profile, row->name, row->module);

	return profile->functions[index];
}

static void add_squared_bounds(struct result *merged, const struct row *row)
{
	struct profile_function *function = function_of(merged->profile, row);

	if (!function->squared_bounds)
		function->squared_bounds = ARENA_NEW(merged->arena, double, merged->event_count);
	for (size_t i = 0; i < merged->event_count; i++)
		function->squared_bounds[i] += row->cells[i].error95 * row->cells[i].error95;
}

/* A series is reported as means, but may get further runs after that. */
static void set_divisor(struct profile *profile, size_t divisor)
{
	const size_t before = MAX(profile->divisor, 1);

	profile->divisor = MAX(divisor, 1);
	for (size_t i = 0; profile->divisor != before && i < profile->stacks.width; i++)
		scale_stacks(&profile->stacks, i, (double)before / (double)profile->divisor);
}

/* A merged result starts with its first part's profile, and adds to it in place. */
void profile_merge_add(struct result *merged, const struct result *part)
{
	if (!merged->profile)
		return;
	set_divisor(merged->profile, 1);
	if (part->profile != merged->profile)
		add_stacks(merged->profile, part->profile);
	for (size_t i = 0; i < part->rows.count; i++)
		if (part->rows.items[i]->kind == ROW_FUNCTION)
			add_squared_bounds(merged, part->rows.items[i]);
}

/*
 * Merging has added the parts' bounds in full. But their samples are independent, so only what was
 * not sampled, and the total's own error, can point the same way in all of them.
 */
static void narrow_bounds(const struct result *merged, struct row *row, const double *unsampled)
{
	const double *squares = function_of(merged->profile, row)->squared_bounds;

	for (size_t i = 0; squares && i < merged->event_count; i++) {
		const struct cell *total = &merged->total->cells[i];
		const bool is_kernels = merged->profile->user_only && merged->columns[i].kernel;
		const double missed = is_kernels ? 0 : unsampled[i];
		const double bias =
			(missed + fmax(total->error95, 0)) / ((double)total->value - missed);
		const double bound = sqrt(squares[i]) / (double)MAX(merged->runs, 1) +
		                     bias * (double)row->cells[i].value;

		if (bound >= 0 && bound < row->cells[i].error95)
			row->cells[i].error95 = bound;
	}
}

void profile_merge_end(struct result *merged)
{
	struct profile *profile = merged->profile;

	if (!profile)
		return;
	const struct rows rows = rows_of_kind(merged->arena, &merged->rows, ROW_FUNCTION);
	struct row **by_function =
		ARENA_NEW(merged->arena, struct row *, profile->function_count + rows.count);

	set_divisor(profile, merged->runs);
	for (size_t i = 0; i < rows.count; i++)
		by_function[profile_function(profile, rows.items[i]->name, rows.items[i]->module)] =
			rows.items[i];
	fill_inclusive(merged, by_function);
	for (size_t i = 0; i < rows.count; i++)
		narrow_bounds(merged, rows.items[i], unsampled_counts(profile));
	sort_rows(merged);
}
