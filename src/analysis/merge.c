/* Adds up the cells of matching rows, and keeps each part's value where it may be compared. */
#include "analysis/merge.h"

#include <assert.h>
#include <string.h>

struct merge {
	struct result *result;
	enum merge_kind kind;
	size_t parts;       /* added so far */
	struct names names; /* of struct namesakes */
};

/* The merged rows of one name. Tasks get new ids in each run, and their names repeat. */
struct namesakes {
	struct named key;
	struct rows rows;
	size_t part, used; /* how many of them that part has had so far */
};

struct merge *merge_begin(struct result *result, const struct result *first, enum merge_kind kind)
{
	struct arena *arena = first->arena;
	struct merge *merge = ARENA_NEW(arena, struct merge, 1);

	*merge = (struct merge){result, kind, 0, names_make(arena)};
	*result = *first;
	result->sampling.taken = result->sampling.missed = 0;
	result->ratios =
		arena_copy(arena, first->ratios, first->ratio_count, sizeof *first->ratios);
	result->rows = (struct rows){0};
	result->total = row_add(result, NULL, row_make(result, arena, ROW_TOTAL));
	result->comparison_count = result->gate_count = result->runs = 0;
	result->fork_bias_ns = result->between_turns_ns = 0;
	result->notes = (struct notes){.arena = arena};
	return merge;
}

/* The value of a row that a part lacks. A region that was never entered truly has no events. */
static double value_if_absent(const struct column *column, const struct cell *cell)
{
	if (column->kind == COLUMN_METRIC || column->is_level || !status_has_value(cell->status))
		return NAN;
	return 0;
}

static void pad_spread(const struct merge *merge, struct spread *spread, double filler)
{
	while (spread->count < merge->parts)
		*ARENA_PUSH(merge->result->arena, spread->values, spread->count) = filler;
}

static void add_to_spread(const struct merge *merge, struct cell *sum, double value, double filler)
{
	struct arena *arena = merge->result->arena;

	if (!sum->spread)
		sum->spread = ARENA_NEW(arena, struct spread, 1);
	pad_spread(merge, sum->spread, filler);
	*ARENA_PUSH(arena, sum->spread->values, sum->spread->count) = value;
}

static double bound_of(const struct cell *cell)
{
	return cell->status == STATUS_EXACT ? 0 : cell->error95;
}

static double joint_coverage(const struct cell *a, const struct cell *b)
{
	const double a_ns = (double)a->running_ns, b_ns = (double)b->running_ns;
	const double coverage = (a_ns + b_ns) / (a_ns / a->coverage + b_ns / b->coverage);

	return coverage > 0 ? coverage : MIN(a->coverage, b->coverage);
}

static void take_cell(struct cell *sum, const struct cell *part)
{
	sum->value = part->value;
	sum->status = part->status;
	sum->coverage = part->coverage;
	sum->error95 = part->error95;
	sum->running_ns = part->running_ns;
}

/* Adds an event's count. The bounds are added in full, as the parts may all err the same way. */
static void add_count(struct cell *sum, const struct cell *part)
{
	if (status_has_value(sum->status) != status_has_value(part->status)) {
		if (status_has_value(part->status))
			take_cell(sum, part);
		sum->flaws |= FLAW_PARTIAL;
		return;
	}
	sum->value += part->value;
	sum->error95 = bound_of(sum) + bound_of(part);
	sum->coverage = joint_coverage(sum, part);
	sum->running_ns += part->running_ns;
	sum->status = MAX(sum->status, part->status);
}

/* A metric or a resource. A part that has no value adds nothing. */
static void add_number(struct cell *sum, const struct cell *part, bool takes_maximum)
{
	if (isnan(sum->value)) {
		take_cell(sum, part);
	} else if (!isnan(part->value)) {
		sum->value = takes_maximum ? MAX(sum->value, part->value)
		                           : (double)sum->value + (double)part->value;
		sum->error95 = bound_of(sum) + bound_of(part);
		sum->status = MAX(sum->status, part->status);
	}
}

static void add_distribution(struct arena *arena, struct cell *cell,
                             const struct distribution *part)
{
	if (!cell->distribution)
		cell->distribution = ARENA_NEW(arena, struct distribution, 1);
	struct distribution *sum = cell->distribution;

	stats_merge(&sum->stats, &part->stats);
	stats_merge(&sum->per_cycle, &part->per_cycle);
	if (part->histogram && !sum->histogram)
		sum->histogram = ARENA_NEW(arena, struct histogram, 1);
	for (size_t i = 0; part->histogram && i < part->histogram->bin_count; i++)
		histogram_add(arena, sum->histogram, part->histogram->bins[i]);
}

static void add_cell(const struct column *column, struct cell *sum, const struct cell *part,
                     enum merge_kind kind, bool is_first)
{
	if (is_first)
		take_cell(sum, part);
	else if (column->kind == COLUMN_EVENT)
		add_count(sum, part);
	else
		add_number(sum, part, kind == MERGE_RANKS && column->is_maximum);
}

/* Whether each part's value is kept. The text needs those of the added cycles column too. */
static bool has_spread(const struct row *row, const struct column *column)
{
	return is_compared(row, column) || (column->unasked && row_types[row->kind].is_compared);
}

static void add_cells(const struct merge *merge, struct row *sum, const struct row *part,
                      bool is_first, const bool *left_out)
{
	const struct result *result = merge->result;

	for (size_t i = 0; i < result->column_count; i++) {
		const struct column *column = &result->columns[i];
		const struct cell *added = &part->cells[i];
		const bool wanted = is_first || !left_out || !left_out[i];

		if (has_spread(sum, column))
			add_to_spread(merge, &sum->cells[i], wanted ? (double)added->value : NAN,
			              value_if_absent(column, added));
		if (wanted)
			add_cell(column, &sum->cells[i], added, merge->kind, is_first);
		if (wanted && added->distribution && column->kind == COLUMN_EVENT)
			add_distribution(result->arena, &sum->cells[i], added->distribution);
	}
}

/* The merged row that stands for a part's row. It is added if no earlier part had one. */
static struct row *match_row(struct merge *merge, struct row *parent, const struct row *part,
                             bool *is_new)
{
	struct result *result = merge->result;
	SCRATCH_ARENA(scratch);
	const char *key = arena_format(&scratch, "%p %u %ld %ld %s/%s", (void *)parent, part->kind,
	                               part->socket, row_types[part->kind].is_place ? part->id : 0,
	                               part->module ?: "", part->symbol ?: part->name ?: "");
	struct namesakes *same = names_get(result->arena, &merge->names, key, sizeof *same);

	if (same->part != merge->parts)
		same->used = 0;
	same->part = merge->parts;
	*is_new = same->used == same->rows.count;
	if (*is_new)
		*ARENA_PUSH(result->arena, same->rows.items, same->rows.count) =
			row_add(result, parent, row_make_like(result, result->arena, part));
	return same->rows.items[same->used++];
}

/* Merges the rows below a row. A rank's CPUs and tasks are its own, and are left out. */
static void add_children(struct merge *merge, struct row *sum, const struct row *part)
{
	for (size_t i = 0; i < part->children.count; i++) {
		const struct row *child = part->children.items[i];
		bool is_new;

		if (merge->kind == MERGE_RANKS && !row_types[child->kind].is_compared)
			continue;
		struct row *merged = match_row(merge, sum, child, &is_new);

		add_cells(merge, merged, child, is_new, NULL);
		add_children(merge, merged, child);
	}
}

static bool comes_before(const struct ratio *x, const struct ratio *y)
{
	return x->a < y->a || (x->a == y->a && x->b < y->b);
}

/* Keeps the pairs that every part has. Both lists are in order. */
static void add_ratios(struct result *result, const struct result *part)
{
	size_t kept = 0, next = 0;

	for (size_t i = 0; i < result->ratio_count; i++) {
		struct ratio ratio = result->ratios[i];

		while (next < part->ratio_count && comes_before(&part->ratios[next], &ratio))
			next++;
		if (next == part->ratio_count || comes_before(&ratio, &part->ratios[next]))
			continue;
		for (size_t order = 0; order < LENGTH(ratio.stats); order++)
			stats_merge(&ratio.stats[order], &part->ratios[next].stats[order]);
		result->ratios[kept++] = ratio;
	}
	result->ratio_count = kept;
}

void merge_add(struct merge *merge, const struct result *part, const bool *left_out)
{
	struct result *result = merge->result;

	assert(part->column_count == result->column_count);
	result->sampling.taken += part->sampling.taken;
	result->sampling.missed += part->sampling.missed;
	if (result->sampling.lowest_hz == 0 ||
	    (part->sampling.lowest_hz > 0 && part->sampling.lowest_hz < result->sampling.lowest_hz))
		result->sampling.lowest_hz = part->sampling.lowest_hz;
	add_cells(merge, result->total, part->total, !merge->parts, left_out);
	add_children(merge, result->total, part->total);
	if (merge->parts) /* the first part's ratios were copied at the start */
		add_ratios(result, part);
	notes_add_all(&result->notes, &part->notes);
	merge->parts++;
}

/* Turns the sum into a mean, for a series or a level. */
static void end_cell(const struct merge *merge, const struct column *column, struct cell *cell)
{
	const bool is_mean = merge->kind == MERGE_RUNS || (column->is_level && cell->spread);
	size_t divisor = is_mean ? merge->parts : 1;

	if (cell->spread) {
		pad_spread(merge, cell->spread, value_if_absent(column, cell));
		spread_summarize(cell->spread);
		divisor = is_mean ? MAX(cell->spread->stats.n, 1) : 1;
	}
	cell->value /= divisor;
	cell->running_ns /= divisor;
	cell->error95 = cell->status == STATUS_ESTIMATED && !(cell->flaws & FLAW_PARTIAL)
	                        ? cell->error95 / (double)divisor
	                        : NAN;
}

void merge_end(struct merge *merge)
{
	struct result *result = merge->result;
	const bool is_series = merge->kind == MERGE_RUNS;

	*(is_series ? &result->runs : &result->ranks) = merge->parts;
	for (size_t i = 0; i < result->rows.count; i++) {
		struct row *row = result->rows.items[i];
		struct cell *calls = &row->resources[RESOURCE_CALLS];

		for (size_t j = 0; j < result->column_count; j++)
			end_cell(merge, &result->columns[j], &row->cells[j]);
		if (calls->value > 0)
			calls->value = MAX(roundl(calls->value), 1);
	}
	for (size_t i = 0; i < result->event_count; i++)
		if (result->total->cells[i].flaws & FLAW_PARTIAL)
			NOTE(result, NOTE_PARTLY_COUNTED, .subject = result->columns[i].name,
			     .cause = is_series ? "runs" : "ranks");
}

static struct row *copy_row(struct result *copy, struct row *parent, const struct row *model)
{
	struct row *row = arena_copy(copy->arena, model, 1, sizeof *model);

	row->cells = arena_copy(copy->arena, model->cells, copy->column_count, sizeof *row->cells);
	row->resources = row->cells + copy->measure_count;
	row->children = (struct rows){0};
	row_add(copy, parent, row);
	for (size_t i = 0; i < model->children.count; i++)
		copy_row(copy, row, model->children.items[i]);
	return row;
}

void merge_so_far(const struct merge *merge, struct result *copy)
{
	const struct result *sum = merge->result;
	struct merge ended = *merge;

	*copy = *sum;
	copy->ratios = arena_copy(sum->arena, sum->ratios, sum->ratio_count, sizeof *sum->ratios);
	copy->rows = (struct rows){0};
	copy->total = copy_row(copy, NULL, sum->total);
	copy->notes = (struct notes){.arena = sum->arena};
	notes_add_all(&copy->notes, &sum->notes);
	ended.result = copy;
	merge_end(&ended);
}

/* A sum of tasks lasts from the first one's start to the last one's end. */
static void span_lives(struct row *sum, struct rows rows)
{
	double start_s = NAN, end_s = NAN;

	for (size_t i = 0; i < rows.count; i++) {
		const double own_start_s = row_resource(rows.items[i], RESOURCE_START);

		start_s = fmin(start_s, own_start_s);
		end_s = fmax(end_s, own_start_s + row_seconds(rows.items[i]));
	}
	if (isnan(start_s))
		return;
	sum->resources[RESOURCE_START].value = start_s;
	sum->resources[RESOURCE_TIME].value = end_s - start_s;
}

struct row *row_add_part(struct result *result, enum row_kind kind, const struct result *part)
{
	struct row *row = row_add(result, result->total, row_make(result, result->arena, kind));

	for (size_t i = 0; i < result->column_count; i++) {
		struct cell *cell = &row->cells[i];

		*cell = part->total->cells[i];
		if (!cell->distribution)
			continue;
		cell->distribution = ARENA_NEW(result->arena, struct distribution, 1);
		cell->distribution->stats = *cell_stats(&part->total->cells[i]);
	}
	return row;
}

void clear_for_points(struct result *result)
{
	const struct cell *first = result->total->cells;

	result->rows = (struct rows){0};
	result->timeline = (struct timeline){0};
	result->ratio_count = 0;
	result->pinned = false;
	result->total = row_add(result, NULL, row_make(result, result->arena, ROW_TOTAL));
	result->total->resources[RESOURCE_TIME].spread = ARENA_NEW(result->arena, struct spread, 1);
	result->total->resources[RESOURCE_TIME].spread->median = NAN;
	for (size_t i = 0; i < result->measure_count; i++)
		result->total->cells[i].status = MAX(first[i].status, STATUS_NOT_COUNTED);
}

struct row *rows_sum(const struct result *result, struct arena *arena, struct rows rows)
{
	struct row *sum = row_make(result, arena, rows.items[0]->kind);

	for (size_t i = 0; i < rows.count; i++)
		for (size_t j = 0; j < result->column_count; j++)
			if (!result->columns[j].is_level)
				add_cell(&result->columns[j], &sum->cells[j],
				         &rows.items[i]->cells[j], MERGE_RANKS, !i);
	span_lives(sum, rows);
	row_finish(result, sum);
	return sum;
}
