#include "analysis/profile.h"

#include <stdlib.h>

/* If lost samples may be more than this share of an event, its values are incomplete. */
#define TOLERATED_LOSS 0.05
/* An inlined function with less of every event gets no row, unless it is also called. */
#define LEAST_INLINED_SHARE 1e-4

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
	                                           profile_placeholder(profile, UNSAMPLED)));
}

double profile_unsampled(struct profile *profile, size_t count)
{
	return unsampled_counts(profile)[count];
}

/* Scales an event's samples like its total, and works out what they miss. Returns the factor. */
static double settle_event(struct result *result, const struct sample_sum *sums,
                           const struct event_sampling *sampling, size_t event)
{
	struct profile *profile = result->profile;
	const double total = (double)result->total->cells[event].value;
	const bool is_sampled = sampling->is_sampled && total >= 0;
	double weight = 0, squares = 0;

	for (size_t i = 0; i < profile->function_count; i++) {
		weight += sums[i * sums_per_function(result) + event].weight;
		squares += sums[i * sums_per_function(result) + event].squares;
	}

	/* When the kernel adapts a period, it may report the next one with a sample. */
	const double scale =
		is_sampled ? fmin(sampling->scale, weight > 0 ? total / weight : 1) : 0;

	scale_stacks(&profile->stacks, event, scale);
	for (size_t i = 0; i < profile->sample_count; i++)
		if (profile->samples[i].count == event)
			profile->samples[i].weight *= scale;
	if (!is_sampled)
		return 0;

	const double unsampled = unsampled_counts(profile)[event] = fmax(total - weight * scale, 0);

	profile->events[event] = (struct sampled_event){
		weight > 0 ? scale * squares / weight : fmax(total, 1),
		fmin(unsampled, sampling->most_missed + sampling->lost_share * total), false};
	return scale;
}

/* For each function, its counts alone and with all that it calls. */
struct function_counts {
	double *own, *inclusive;
};

/*
 * A stack counts once for each function in it, however often that function recurs. It is the own
 * work of its last real function, and of those inlined there, unless that was inlined into itself.
 */
static struct function_counts count_functions(struct arena *arena, const struct profile *profile)
{
	const struct stack_tree *stacks = &profile->stacks;
	const size_t width = stacks->width, size = profile->function_count * width;
	const struct function_counts sums = {ARENA_NEW(arena, double, size),
	                                     ARENA_NEW(arena, double, size)};
	uint32_t *last_stack = ARENA_NEW(arena, uint32_t, profile->function_count);

	for (uint32_t end = 1; end < stacks->node_count; end++) {
		const double *counts = stacks->nodes[end].counts;

		if (!counts)
			continue;

		const uint32_t real = profile_real_node(profile, end);
		const struct profile_function *host = node_function(profile, real);

		for (uint32_t at = end; at != STACK_ROOT; at = stacks->nodes[at].caller) {
			const struct profile_function *function = node_function(profile, at);

			if (last_stack[function->index] == end)
				continue;
			last_stack[function->index] = end;

			const size_t length =
				at > real ? short_name_length(host->name, host->symbol) : 0;
			const bool is_own =
				at == real ||
				(at > real && (strncmp(function->name, host->name, length) ||
			                       function->name[length]));

			for (size_t i = 0; i < width; i++) {
				sums.inclusive[function->index * width + i] += counts[i];
				sums.own[function->index * width + i] += is_own ? counts[i] : 0;
			}
		}
	}
	return sums;
}

static bool *choose_rows(struct arena *arena, const struct result *result, const double *own)
{
	const struct profile *profile = result->profile;
	bool *has_row = ARENA_NEW(arena, bool, profile->function_count);
	struct names called = names_make(arena);

	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = profile->functions[i];
		const char *name = arena_strndup(
			arena, function->name, short_name_length(function->name, function->symbol));

		has_row[i] = !function->is_inlined;
		if (has_row[i] && !names_find(&called, name))
			names_add(arena, &called, name, sizeof(struct named));
	}
	for (size_t i = 0; i < profile->frame_count; i++) {
		const size_t function = profile->frames[i]->function;
		const bool is_called = has_row[function] ||
		                       names_find(&called, profile->functions[function]->name);
		const double least_share = is_called                        ? 0
		                           : profile->frames[i]->is_library ? INFINITY
		                                                            : LEAST_INLINED_SHARE;

		for (size_t k = 0; k < result->event_count; k++)
			has_row[function] |= own[function * profile->stacks.width + k] >
			                     least_share * result->total->cells[k].value;
	}
	return has_row;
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
	SCRATCH_ARENA(scratch);
	const struct rows sorted = functions_in_order(&scratch, result);
	const struct rows lists[] = {result->total->children, result->rows};

	for (const struct rows *list = lists; list < lists + LENGTH(lists); list++)
		for (size_t i = 0, next = 0; i < list->count && next < sorted.count; i++)
			if (list->items[i]->kind == ROW_FUNCTION)
				list->items[i] = sorted.items[next++];
}

/* What the rows are made from. Without `sums`, all samples of an event weigh the same. */
struct row_source {
	struct function_counts counts;
	const struct sample_sum *sums;
	const double *scales;                /* of the weights in `sums` */
	const bool *has_values, *is_partial; /* for each count of the stacks */
};

static void fill_event(const struct result *result, const struct row_source *source,
                       size_t function, size_t event, struct cell *cell)
{
	const struct profile *profile = result->profile;
	const struct sampled_event sampled = profile->events[event];
	const struct cell *total = &result->total->cells[event];
	const size_t at = function * profile->stacks.width + event;
	const double value = source->counts.own[at];
	const double squares =
		source->sums && !profile->functions[function]->is_inlined
			? source->sums[function * sums_per_function(result) + event].squares *
				  pow(source->scales[event], 2)
			: value * sampled.period;

	cell->value = value;
	cell->inclusive = source->counts.inclusive[at];
	cell->coverage = total->coverage;
	cell->running_ns = total->running_ns;
	if (profile->is_exact ||
	    (total->value == 0 && !(total->flaws & (FLAW_MULTIPLEXED | FLAW_SAMPLED))))
		return;
	cell->flaws |= FLAW_SAMPLED | (source->is_partial[event] ? FLAW_PARTIAL : 0);
	if (total->value > 0 && strcmp(profile->functions[function]->name, UNSAMPLED))
		cell->error95 = sampling_bound(total, sampled, value, squares);
}

static void fill_resources(const struct result *result, const struct row_source *source,
                           size_t function, struct row *row, size_t first)
{
	const struct profile *profile = result->profile;
	const struct sample_sum *sums =
		source->sums ? &source->sums[function * sums_per_function(result)] : NULL;
	const size_t blocked = blocked_index(result);

	profile_set_time(result, row);
	if (row->kind == ROW_INLINED)
		return;
	/* A function with no calls was entered through a part that the compiler split off. */
	if (profile->is_exact && sums)
		row->resources[RESOURCE_CALLS].value =
			sums[blocked + 1].weight > 0 ? sums[blocked + 1].weight : NAN;
	else if (first == NO_INDEX)
		row->resources[RESOURCE_SAMPLES].value = 0;
	else
		row->resources[RESOURCE_SAMPLES].value =
			sums ? sums[first].samples
			     : round((double)row->cells[first].value /
		                     profile->events[first].period);
	if (source->has_values[blocked])
		row->resources[RESOURCE_BLOCKED_TIME].value =
			source->counts.own[function * profile->stacks.width + blocked] / 1e9;
}

static void add_rows(struct result *result, struct row_source source)
{
	const struct profile *profile = result->profile;
	SCRATCH_ARENA(scratch);
	struct row **rows = ARENA_NEW(&scratch, struct row *, profile->function_count);

	source.counts = count_functions(&scratch, profile);

	const bool *has_row = choose_rows(&scratch, result, source.counts.own);

	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = profile->functions[i];

		if (!has_row[i])
			continue;
		rows[i] = row_add(result, result->total,
		                  row_make(result, result->arena,
		                           function->is_inlined ? ROW_INLINED : ROW_FUNCTION));
		rows[i]->name = function->name;
		rows[i]->module = function->module;
		rows[i]->symbol = function->symbol;
		for (size_t k = 0; k < result->event_count; k++)
			if (source.has_values[k])
				fill_event(result, &source, i, k, &rows[i]->cells[k]);
	}

	const size_t first = first_profiled_event(result);

	for (size_t i = 0; i < profile->function_count; i++)
		if (rows[i])
			fill_resources(result, &source, i, rows[i], first);
	sort_rows(result);
}

void profile_add_rows(struct result *result, const struct sample_sum *sums,
                      const struct event_sampling *events)
{
	struct profile *profile = result->profile;
	const size_t width = profile->stacks.width;
	SCRATCH_ARENA(scratch);
	double *scales = ARENA_NEW(&scratch, double, width);
	bool *has_values = ARENA_NEW(&scratch, bool, width),
	     *is_partial = ARENA_NEW(&scratch, bool, width);

	for (size_t i = 0; i < result->event_count; i++) {
		const double total = (double)result->total->cells[i].value;

		if (events) {
			scales[i] = settle_event(result, sums, &events[i], i);
			has_values[i] = profile->events[i].period > 0;
			is_partial[i] = fmin(profile->events[i].missed / total,
			                     events[i].lost_share) > TOLERATED_LOSS;
		} else {
			has_values[i] =
				result->columns[i].instrumented ||
				stack_tree_sums(&scratch, &profile->stacks, i)[STACK_ROOT] > 0;
		}
	}
	has_values[blocked_index(result)] = row_resource(result->total, RESOURCE_BLOCKED_TIME) >= 0;
	add_rows(result, (struct row_source){.sums = sums,
	                                     .scales = scales,
	                                     .has_values = has_values,
	                                     .is_partial = is_partial});
}

void profile_rebuild_rows(struct result *result, const bool *is_partial)
{
	const size_t width = result->profile->stacks.width;
	bool *has_values = ARENA_NEW(result->arena, bool, width);

	for (size_t i = 0; i < result->event_count; i++)
		has_values[i] = result->profile->events[i].period > 0;
	has_values[blocked_index(result)] = row_resource(result->total, RESOURCE_BLOCKED_TIME) >= 0;
	add_rows(result, (struct row_source){.has_values = has_values, .is_partial = is_partial});
}

static void add_stacks(struct profile *sum, const struct profile *added)
{
	SCRATCH_ARENA(scratch);
	uint32_t *frames = ARENA_NEW(&scratch, uint32_t, added->frame_count);
	uint32_t *nodes = ARENA_NEW(&scratch, uint32_t, added->stacks.node_count);

	for (size_t i = 0; i < added->frame_count; i++) {
		const struct profile_frame *frame = added->frames[i];
		const struct profile_file *file =
			frame->file ? profile_file(sum, frame->file, frame->is_library,
		                                   profile_built_at(added, frame->file))
				    : NULL;

		frames[i] = profile_frame(
			sum, profile_function(sum, added->functions[frame->function])->index, file,
			frame->line);
	}
	for (size_t i = 1; i < added->stacks.node_count; i++) {
		const struct stack_node *node = &added->stacks.nodes[i];

		nodes[i] =
			stack_tree_callee(&sum->stacks, nodes[node->caller], frames[node->frame]);
		for (size_t k = 0; node->counts && k < sum->stacks.width; k++)
			stack_tree_counts(&sum->stacks, nodes[i])[k] += node->counts[k];
	}
	sum->lost_switches |= added->lost_switches;
}

/* Only chance differs from part to part. Each may lack the same period and the same missed work. */
static void add_squared_bounds(struct result *merged, const struct result *part,
                               const struct row *row)
{
	struct profile_function *function = profile_function_of(merged->profile, row);

	if (!function)
		return;
	if (!function->squared_bounds)
		function->squared_bounds = ARENA_NEW(merged->arena, double, merged->event_count);
	for (size_t i = 0; i < merged->event_count; i++) {
		const struct sampled_event event = part->profile->events[i];

		function->squared_bounds[i] +=
			pow(fmax(row->cells[i].error95 - event.period - event.missed, 0), 2);
	}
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
	struct profile *sum = merged->profile;

	if (!sum)
		return;
	set_divisor(sum, 1);
	if (part->profile != sum)
		add_stacks(sum, part->profile);
	if (!sum->merged_events)
		sum->merged_events =
			ARENA_NEW(merged->arena, struct sampled_event, sum->stacks.width);
	for (size_t i = 0; i < merged->event_count; i++) {
		const struct sampled_event event = part->profile->events[i];

		sum->merged_events[i].period = fmax(sum->merged_events[i].period, event.period);
		sum->merged_events[i].missed += event.period + event.missed;
	}
	for (size_t i = 0; i < part->rows.count; i++)
		if (row_types[part->rows.items[i]->kind].is_sampled)
			add_squared_bounds(merged, part, part->rows.items[i]);
}

/* Merging has added the parts' bounds in full, but left out the parts that lack the function. */
static void merge_bounds(const struct result *merged, struct row *row, const double *squares)
{
	for (size_t i = 0; squares && i < merged->event_count; i++) {
		const struct cell *total = &merged->total->cells[i];
		const double bound =
			sqrt(squares[i]) / (double)MAX(merged->runs, 1) +
			merged->profile->events[i].missed +
			fmax(total->error95, 0) * (double)(row->cells[i].value / total->value);

		if (bound >= 0 && row->cells[i].error95 >= 0)
			row->cells[i].error95 = bound;
	}
	if (profiled_clock(merged) != NO_INDEX)
		row->resources[RESOURCE_TIME].error95 =
			row->cells[profiled_clock(merged)].error95 / 1e9;
}

void profile_merge_end(struct result *merged)
{
	struct profile *profile = merged->profile;
	SCRATCH_ARENA(scratch);

	if (!profile)
		return;
	set_divisor(profile, merged->runs);
	profile_number_namesakes(profile);
	profile->function_lines = NULL;
	if (merged->ranks)
		profile->sample_count = profile->thread_count = 0;
	for (size_t i = 0; profile->merged_events && i < merged->event_count; i++)
		profile->events[i] = (struct sampled_event){
			profile->merged_events[i].period / (double)profile->divisor,
			profile->merged_events[i].missed / (double)profile->divisor, false};

	const double *inclusive = count_functions(&scratch, profile).inclusive;

	for (size_t i = 0; i < merged->rows.count; i++) {
		struct row *row = merged->rows.items[i];
		const struct profile_function *function =
			row_types[row->kind].is_sampled ? profile_function_of(profile, row) : NULL;

		if (!function)
			continue;
		row->name = function->name;
		for (size_t k = 0; k < merged->event_count; k++)
			row->cells[k].inclusive =
				inclusive[function->index * profile->stacks.width + k];
		merge_bounds(merged, row, function->squared_bounds);
	}
	sort_rows(merged);
}
