/* Compares the functions of two profiles, and picks those that changed most. */
#include <stdlib.h>

#include "analysis/compare.h"
#include "analysis/profile.h"

enum { LISTED_FUNCTIONS = 20 };
/* A change that may be noise is listed only in the first event, and from this share of it on. */
#define NOTABLE_SIZE 0.01

struct ranked_change {
	struct change change;
	bool is_listed, is_significant, is_first_event;
	double size; /* the difference, as a share of the event's total */
};

/* One side of the comparison. */
struct profile_side {
	const struct result *result;
	struct rows rows;   /* of its functions, the greatest first */
	size_t column;      /* the one that is being compared */
	struct row *absent; /* stands for a function that had no sample in any run */
};

/* The rows of one function. */
struct function_pair {
	const struct row *before, *after; /* one may be NULL */
	const struct row *shown;          /* one of the two; its module goes with the change */
};

struct function_comparison {
	struct arena scratch;
	struct profile_side before, after;
	struct function_pair *pairs;
	size_t pair_count;
	struct ranked_change *changes;
	size_t count;
};

/* No samples are as uncertain as the fewest that any function had. */
static double least_bound(const struct result *result, size_t event)
{
	double least = NAN;

	for (size_t i = 0; i < result->rows.count; i++)
		if (result->rows.items[i]->kind == ROW_FUNCTION)
			least = fmin(least, result->rows.items[i]->cells[event].error95);
	return least;
}

static struct row *absent_row(struct arena *arena, const struct result *result)
{
	struct row *row = row_make(result, arena, ROW_FUNCTION);
	struct spread *zeros = ARENA_NEW(arena, struct spread, 1);

	zeros->count = result->runs;
	zeros->values = ARENA_NEW(arena, double, zeros->count);
	zeros->stats.n = zeros->count;
	for (size_t i = 0; i < result->event_count; i++)
		row->cells[i] = (struct cell){.status = STATUS_ESTIMATED,
		                              .error95 = least_bound(result, i),
		                              .spread = zeros};
	return row;
}

static struct profile_side side_of(struct arena *arena, const struct result *result)
{
	return (struct profile_side){result, functions_in_order(arena, result), NO_INDEX,
	                             absent_row(arena, result)};
}

static const char *pairing_key(struct arena *arena, const struct row *row, bool by_module)
{
	return by_module ? function_key(arena, row->name, row->module) : row->name;
}

/* Gives rows to the pairs that lack an `after`, the greatest first. Returns the rows left over. */
static struct rows complete_pairs(struct function_comparison *all, struct rows rows, bool by_module)
{
	struct open_pair {
		struct named key;
		struct function_pair *pair;
	} * open;
	struct arena *arena = &all->scratch;
	struct names open_pairs = names_make(arena);
	struct rows left = {0};

	for (struct function_pair *pair = all->pairs; pair < all->pairs + all->pair_count; pair++) {
		const char *key = pairing_key(arena, pair->before, by_module);

		if (!pair->after && !names_find(&open_pairs, key)) {
			open = names_add(arena, &open_pairs, key, sizeof *open);
			open->pair = pair;
		}
	}
	for (size_t i = 0; i < rows.count; i++) {
		open = names_find(&open_pairs, pairing_key(arena, rows.items[i], by_module));
		if (open && !open->pair->after)
			open->pair->after = rows.items[i];
		else
			*ARENA_PUSH(arena, left.items, left.count) = rows.items[i];
	}
	return left;
}

/* Two builds often differ in the names of their files, so the module only breaks ties. */
static void pair_functions(struct function_comparison *all)
{
	all->pairs = ARENA_NEW(&all->scratch, struct function_pair,
	                       all->before.rows.count + all->after.rows.count);
	for (size_t i = 0; i < all->before.rows.count; i++)
		all->pairs[all->pair_count++].before = all->before.rows.items[i];

	const struct rows moved_or_new = complete_pairs(all, all->after.rows, true);
	const struct rows new = complete_pairs(all, moved_or_new, false);

	for (size_t i = 0; i < new.count; i++)
		all->pairs[all->pair_count++].after = new.items[i];
}

/* Finds the column of a change in the totals. Returns whether functions have values in it. */
static bool choose_column(struct profile_side *side, const struct change *total)
{
	const struct result *result = side->result;

	for (side->column = 0; side->column < result->measure_count; side->column++) {
		const struct column *column = &result->columns[side->column];

		if (column->kind == total->kind && !strcmp(column->name, total->name))
			return column->kind == COLUMN_METRIC ||
			       result->total->cells[side->column].value == 0 ||
			       event_is_profiled(result, side->column);
	}
	return false;
}

static struct table_place place_of(const struct profile_side *side, const struct row *row)
{
	return (struct table_place){side->result, row ?: side->absent, side->column};
}

static void add_change(struct function_comparison *all, const struct change *total,
                       struct function_pair pair, bool is_first_event)
{
	struct change change = change_between_cells(place_of(&all->before, pair.before),
	                                            place_of(&all->after, pair.after),
	                                            total->status <= STATUS_ESTIMATED);
	const bool is_significant =
		change.verdict == VERDICT_LOWER || change.verdict == VERDICT_HIGHER;
	const double size = fabs(change.after - change.before) / fmax(total->before, total->after);

	if (isnan(change.before + change.after) || (change.before == 0 && change.after == 0))
		return;
	const bool is_notable = is_significant ? size > 0 : is_first_event && size >= NOTABLE_SIZE;

	change.region = pair.shown->name;
	change.module = pair.shown->module;
	*ARENA_PUSH(&all->scratch, all->changes, all->count) =
		(struct ranked_change){change, change.kind == COLUMN_EVENT && is_notable,
	                               is_significant, is_first_event, isfinite(size) ? size : 0};
}

static void add_column(struct function_comparison *all, const struct change *total)
{
	const bool is_first_event = all->after.column == first_profiled_event(all->after.result);

	for (size_t i = 0; i < all->pair_count; i++)
		add_change(all, total, all->pairs[i], is_first_event);
}

static int most_changed_first(const void *left, const void *right)
{
	const struct ranked_change *a = left, *b = right;

	if (a->is_listed != b->is_listed)
		return a->is_listed ? -1 : 1;
	if (a->is_significant != b->is_significant)
		return a->is_significant ? -1 : 1;
	if (a->is_first_event != b->is_first_event)
		return a->is_first_event ? -1 : 1;
	if (a->size != b->size)
		return a->size > b->size ? -1 : 1;
	return strcmp(a->change.region, b->change.region) ?: strcmp(a->change.name, b->change.name);
}

void compare_functions(struct arena *arena, struct comparison *comparison,
                       const struct result *before, const struct result *after)
{
	struct function_comparison all = {0};

	all.before = side_of(&all.scratch, before);
	all.after = side_of(&all.scratch, after);
	pair_functions(&all);
	/* The flame graphs are of the later run under --baseline, and of the first under --vs. */
	for (struct function_pair *pair = all.pairs; pair < all.pairs + all.pair_count; pair++)
		pair->shown = comparison->baseline ? pair->after ?: pair->before
		                                   : pair->before ?: pair->after;
	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct change *total = &comparison->changes[i];

		if (!total->region && choose_column(&all.before, total) &&
		    choose_column(&all.after, total))
			add_column(&all, total);
	}
	if (all.count)
		qsort(all.changes, all.count, sizeof *all.changes, most_changed_first);
	comparison->functions = ARENA_NEW(arena, struct change, all.count);
	comparison->function_count = all.count;
	for (size_t i = 0; i < all.count; i++) {
		comparison->functions[i] = all.changes[i].change;
		comparison->listed_functions += all.changes[i].is_listed && i < LISTED_FUNCTIONS;
	}
	arena_free(&all.scratch);
}
