/* Parts of a profile as rows or results of their own: all code of one name, or some threads or
 * times. */
#include "analysis/profile.h"
#include "base/error.h"

static void add_spread(struct arena *arena, struct cell *sum, const struct spread *part)
{
	if (!sum->spread) {
		sum->spread = ARENA_NEW(arena, struct spread, 1);
		sum->spread->count = part->count;
		sum->spread->values = ARENA_NEW(arena, double, part->count);
	}
	for (size_t i = 0; i < MIN(part->count, sum->spread->count); i++)
		sum->spread->values[i] += part->values[i];
	spread_summarize(sum->spread);
}

struct row *functions_sum(struct arena *arena, const struct result *result, struct rows rows)
{
	if (rows.count == 1)
		return rows.items[0];

	double *counts = ARENA_NEW(arena, double, blocked_index(result) + 1);

	for (size_t i = 0; i < rows.count; i++)
		for (size_t k = 0; k < result->event_count; k++)
			counts[k] += (double)rows.items[i]->cells[k].value;

	struct row *sum = profile_row_of(arena, result, counts);

	sum->name = rows.items[0]->name;
	sum->module = rows.items[0]->module;
	for (size_t i = 0; i < rows.count; i++) {
		for (size_t k = 0; k < result->column_count; k++) {
			const struct cell *part = &rows.items[i]->cells[k];

			if (result->columns[k].kind == COLUMN_METRIC || isnan(sum->cells[k].value))
				continue;
			sum->cells[k].status = MAX(sum->cells[k].status, part->status);
			if (part->spread)
				add_spread(arena, &sum->cells[k], part->spread);
		}
	}
	return sum;
}

const struct row *profile_named_row(struct arena *arena, const struct result *result,
                                    const char *name)
{
	struct rows rows = {0};

	for (size_t i = 0; result->profile && i < result->rows.count; i++) {
		struct row *row = result->rows.items[i];

		if (!row_types[row->kind].is_sampled)
			continue;

		const size_t length = short_name_length(row->name, row->symbol);

		if (!strcmp(row->name, name) ||
		    (!strncmp(row->name, name, length) && !name[length]))
			*ARENA_PUSH(arena, rows.items, rows.count) = row;
	}
	return rows.count ? functions_sum(arena, result, rows) : NULL;
}

static const char *describe_cut(struct arena *arena, struct profile_filter filter)
{
	struct strings words = {0};

	for (size_t i = 0; i < filter.thread_count; i++)
		strings_add_once(arena, &words, "thread %ld", filter.threads[i]);
	for (size_t i = 0; i < filter.process_count; i++)
		strings_add_once(arena, &words, "process %ld", filter.processes[i]);
	if (filter.from_s > 0)
		strings_add_once(arena, &words, "from %g s", filter.from_s);
	if (filter.to_s > 0)
		strings_add_once(arena, &words, "until %g s", filter.to_s);
	return strings_join(arena, &words, ", ");
}

/* The part may hold any of the work that was not sampled, kernel mode included. */
static void estimate_total(struct result *result, struct profile *whole, const struct cell *before,
                           size_t event)
{
	struct sampled_event *sampled = &result->profile->events[event];
	struct cell *cell = &result->total->cells[event];

	if (!(sampled->period > 0)) {
		cell->status = MAX(before->status, STATUS_NOT_COUNTED);
		return;
	}

	const double value =
		stack_tree_sums(result->arena, &result->profile->stacks, event)[STACK_ROOT];

	sampled->gives_total = true;
	cell->value = value;
	cell->coverage = before->coverage;
	cell->flaws = FLAW_SAMPLED | (before->status == STATUS_INCOMPLETE ? FLAW_PARTIAL : 0);
	cell->error95 = sampling_bound(
		before,
		(struct sampled_event){sampled->period, profile_unsampled(whole, event), false},
		value, value * sampled->period);
}

/* Whether each event's values by function were incomplete. */
static bool *find_partial_events(const struct result *result)
{
	bool *is_partial = ARENA_NEW(result->arena, bool, result->event_count);

	for (size_t i = 0; i < result->rows.count; i++)
		for (size_t k = 0;
		     result->rows.items[i]->kind == ROW_FUNCTION && k < result->event_count; k++)
			is_partial[k] |=
				result->rows.items[i]->cells[k].status == STATUS_INCOMPLETE;
	return is_partial;
}

/* The functions that the part has no sample in lose their rows. */
static void drop_empty_rows(struct result *result)
{
	struct rows *children = &result->total->children;
	const size_t count = children->count;

	result->rows.count = 1;
	children->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct row *row = children->items[i];
		bool has_work = row_resource(row, RESOURCE_BLOCKED_TIME) > 0;

		for (size_t k = 0; k < result->event_count; k++)
			has_work |= row->cells[k].inclusive > 0;
		if (has_work)
			result->rows.items[result->rows.count++] =
				children->items[children->count++] = row;
	}
}

int profile_cut(struct result *result, struct profile_filter filter)
{
	struct profile *whole = result->profile;

	if (!whole || !whole->sample_count || result->runs > 1)
		return FAIL(EINVAL, "only a single run with the samples of --profile can be cut by "
		                    "-t, -p, -D or --for");

	struct profile *part = profile_select(result->arena, result, filter);
	const char *description = describe_cut(result->arena, filter);
	const struct row *before = result->total;
	const bool *is_partial = find_partial_events(result);

	if (!part->sample_count)
		return FAIL(EINVAL, "the run has no samples %s%s",
		            filter.thread_count + filter.process_count ? "of " : "", description);
	result->rows = (struct rows){0};
	result->total = row_add(result, NULL, row_make(result, result->arena, ROW_TOTAL));
	result->timeline = result->phases = (struct timeline){0};
	result->ratio_count = result->comparison_count = result->gate_count = result->runs = 0;
	result->sampling = (struct sampling){0};
	result->stats_level = 0;
	result->profile = part;
	result->total->resources[RESOURCE_TIME].value =
		fmin(filter.to_s > 0 ? filter.to_s : INFINITY, row_seconds(before)) - filter.from_s;
	if (row_resource(before, RESOURCE_BLOCKED_TIME) >= 0)
		result->total->resources[RESOURCE_BLOCKED_TIME].value =
			stack_tree_sums(result->arena, &part->stacks,
		                        blocked_index(result))[STACK_ROOT] /
			1e9;
	for (size_t i = 0; i < result->event_count; i++)
		estimate_total(result, whole, &before->cells[i], i);
	profile_rebuild_rows(result, is_partial);
	drop_empty_rows(result);
	NOTE(result, NOTE_PROFILE_CUT, .cause = description);
	result_finish(result);
	return 0;
}
