/* Pairs the functions of two profiles, and lists those that changed most, and their lines. */
#include "analysis/compare.h"

#include <assert.h>
#include <stdlib.h>

#include "analysis/profile.h"

enum { LISTED_FUNCTIONS = 20, LISTED_LINES = 20 };
/* A change that may be noise is listed only in the first event, and from this share of it on. */
#define NOTABLE_SIZE 0.01

struct ranked_change {
	struct change change;
	bool is_significant, is_first_event;
	double size; /* the difference, as a share of the event's total */
};

/* One side of the comparison. */
struct profile_side {
	const struct result *result;
	struct rows rows;     /* of its functions, the greatest first */
	size_t column;        /* the one that is being compared */
	struct row *absent;   /* stands for a function that had no sample in any run */
	struct names by_name; /* of struct same_name */
};

/* All rows with one short name, real or inlined. */
struct same_name {
	struct named key;
	struct rows rows;
	const struct row *sum; /* NULL until it is needed */
};

/* The rows of one function. */
struct function_pair {
	const struct row *before, *after; /* one may be NULL */
	const struct row *shown;          /* one of the two; its module goes with the change */
};

struct function_comparison {
	struct arena scratch, *arena; /* the second is the result's */
	struct profile_side before, after;
	struct function_pair *pairs;
	size_t pair_count;
	struct ranked_change *changes; /* those that are worth listing */
	size_t count;
	struct change *named; /* for gates */
	size_t named_count;
};

static struct row *absent_row(struct arena *arena, const struct result *result)
{
	struct row *row = row_make(result, arena, ROW_FUNCTION);
	struct spread *zeros = ARENA_NEW(arena, struct spread, 1);

	zeros->count = result->runs;
	zeros->values = ARENA_NEW(arena, double, zeros->count);
	zeros->stats.n = zeros->count;
	for (size_t i = 0; i < result->event_count; i++)
		row->cells[i] = (struct cell){
			.status = result->profile->is_exact ? STATUS_EXACT : STATUS_ESTIMATED,
			.error95 = profile_bound(result, result->profile, i, 0),
			.spread = zeros};
	return row;
}

static const char *short_name(struct arena *arena, const struct row *row)
{
	return arena_strndup(arena, row->name, short_name_length(row->name, row->symbol));
}

static struct profile_side side_of(struct arena *arena, const struct result *result)
{
	struct profile_side side = {result, functions_in_order(arena, result), NO_INDEX,
	                            absent_row(arena, result), names_make(arena)};

	for (size_t i = 0; i < result->rows.count; i++) {
		struct row *row = result->rows.items[i];

		if (!row_types[row->kind].is_sampled)
			continue;

		struct same_name *same =
			names_get(arena, &side.by_name, short_name(arena, row), sizeof *same);

		*ARENA_PUSH(arena, same->rows.items, same->rows.count) = row;
	}
	return side;
}

/* All code of that short name as one row, or NULL if the side has none. */
static const struct row *sum_of_name(struct arena *arena, const struct profile_side *side,
                                     const char *name)
{
	struct same_name *same = names_find(&side->by_name, name);

	if (same && !same->sum)
		same->sum = functions_sum(arena, side->result, same->rows);
	return same ? same->sum : NULL;
}

/* From the surest way to pair two rows to the loosest. */
enum pairing { BY_MODULE_AND_SYMBOL, BY_SYMBOL, BY_SHORT_NAME, PAIRINGS };

static const char *pairing_key(struct arena *arena, const struct row *row, enum pairing pairing)
{
	const char *symbol = row->symbol ?: row->name;

	if (pairing == BY_MODULE_AND_SYMBOL)
		return arena_format(arena, "%zu %s%s", strlen(row->module), row->module, symbol);
	/* Code with no name is named after its module, which two builds need not share. */
	if (pairing == BY_SHORT_NAME && *row->module &&
	    !strcmp(row->name, arena_format(arena, "[%s]", row->module)))
		return "";
	return pairing == BY_SYMBOL ? symbol : short_name(arena, row);
}

/* Gives rows to the pairs that lack an `after`, the greatest first. Returns the rows left over. */
static struct rows complete_pairs(struct function_comparison *all, struct rows rows,
                                  enum pairing pairing)
{
	struct open_pair {
		struct named key;
		struct function_pair *pair;
	} * open;
	struct arena *arena = &all->scratch;
	struct names open_pairs = names_make(arena);
	struct rows left = {0};

	for (struct function_pair *pair = all->pairs; pair < all->pairs + all->pair_count; pair++) {
		if (pair->after)
			continue;
		open = names_get(arena, &open_pairs, pairing_key(arena, pair->before, pairing),
		                 sizeof *open);
		open->pair = open->pair ?: pair;
	}
	for (size_t i = 0; i < rows.count; i++) {
		open = names_find(&open_pairs, pairing_key(arena, rows.items[i], pairing));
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

	struct rows new = all->after.rows;

	for (enum pairing pairing = 0; pairing < PAIRINGS; pairing++)
		new = complete_pairs(all, new, pairing);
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

static struct change change_of(const struct function_comparison *all, const struct change *total,
                               struct function_pair pair)
{
	struct change change = change_between_cells(place_of(&all->before, pair.before),
	                                            place_of(&all->after, pair.after),
	                                            total->status <= STATUS_ESTIMATED);

	assert(pair.shown);
	change.region = pair.shown->name;
	change.module = pair.shown->module;
	return change;
}

static void add_if_notable(struct function_comparison *all, const struct change *total,
                           struct change change, bool is_first_event)
{
	const bool is_exact = change.status == STATUS_EXACT && all->after.result->profile->is_exact;
	const bool is_significant =
		is_exact || change.verdict == VERDICT_LOWER || change.verdict == VERDICT_HIGHER;
	const double size = fabs(change.after - change.before) / fmax(total->before, total->after);

	if (is_significant ? size > 0 : is_first_event && size >= NOTABLE_SIZE)
		*ARENA_PUSH(&all->scratch, all->changes, all->count) =
			(struct ranked_change){change, is_significant, is_first_event, size};
}

/* A function that one side has only inlined is compared with that. */
static struct function_pair with_inlined(struct function_comparison *all, struct function_pair pair)
{
	const char *name = short_name(&all->scratch, pair.shown);
	const struct same_name *other =
		names_find(pair.before ? &all->after.by_name : &all->before.by_name, name);

	if ((pair.before && pair.after) || !other)
		return pair;
	for (size_t i = 0; i < other->rows.count; i++)
		if (other->rows.items[i]->kind == ROW_FUNCTION)
			return pair;
	pair.before = sum_of_name(&all->scratch, &all->before, name);
	pair.after = sum_of_name(&all->scratch, &all->after, name);
	return pair;
}

static void add_named_change(struct function_comparison *all, const struct change *total,
                             const char *name)
{
	const struct row *before = sum_of_name(&all->scratch, &all->before, name);
	const struct row *after = sum_of_name(&all->scratch, &all->after, name);

	if (!after)
		return;

	struct change change = change_of(all, total, (struct function_pair){before, after, before});

	if (strcmp(before->name, name))
		change.region = arena_strdup(all->arena, name);
	*ARENA_PUSH(&all->scratch, all->named, all->named_count) = change;
}

/* A gate names all code of one short name, or one numbered function. Both sides must have it. */
static void add_named_changes(struct function_comparison *all, const struct change *total)
{
	const struct names *names = &all->before.by_name;

	for (size_t i = 0; i <= names->mask; i++)
		for (const struct named *name = names->buckets[i]; name; name = name->next)
			add_named_change(all, total, name->name);
	for (const struct function_pair *pair = all->pairs; pair < all->pairs + all->pair_count;
	     pair++)
		if (pair->before && pair->after &&
		    pair->shown->name[short_name_length(pair->shown->name, pair->shown->symbol)])
			*ARENA_PUSH(&all->scratch, all->named, all->named_count) =
				change_of(all, total, *pair);
}

static void add_column(struct function_comparison *all, const struct change *total)
{
	const bool is_first_event = all->after.column == first_profiled_event(all->after.result);

	for (size_t i = 0; total->kind == COLUMN_EVENT && i < all->pair_count; i++)
		add_if_notable(all, total, change_of(all, total, with_inlined(all, all->pairs[i])),
		               is_first_event);
	add_named_changes(all, total);
}

static int most_changed_first(const void *left, const void *right)
{
	const struct ranked_change *a = left, *b = right;

	if (a->is_significant != b->is_significant)
		return a->is_significant ? -1 : 1;
	if (a->is_first_event != b->is_first_event)
		return a->is_first_event ? -1 : 1;
	if (a->size != b->size)
		return a->size > b->size ? -1 : 1;

	const int by_name = strcmp(a->change.region, b->change.region)
	                            ?: strcmp(a->change.name, b->change.name);

	return by_name ?: COMPARE(a->change.line, b->change.line);
}

/* Sorts the changes so far, returns the first few, and forgets the rest. */
static struct change *take_greatest(struct function_comparison *all, size_t most, size_t *count)
{
	struct change *changes = ARENA_NEW(all->arena, struct change, MIN(all->count, most));

	if (all->count)
		qsort(all->changes, all->count, sizeof *all->changes, most_changed_first);
	for (*count = 0; *count < MIN(all->count, most); ++*count)
		changes[*count] = all->changes[*count].change;
	all->count = 0;
	return changes;
}

/* Two builds are often in different folders. */
static int by_file_name_and_line(const void *left, const void *right)
{
	const struct profile_line *a = left, *b = right;

	return strcmp(strrchr(a->file, '/') ?: a->file, strrchr(b->file, '/') ?: b->file)
	               ?: COMPARE(a->line, b->line);
}

/* The lines of a function that have some of the side's event, in the order of the source. */
static struct profile_lines lines_in_order(struct arena *arena, const struct profile_side *side,
                                           const struct row *row)
{
	const struct profile_lines all =
		row ? profile_lines_of(side->result, row) : (struct profile_lines){0};
	struct profile_lines lines = {ARENA_NEW(arena, struct profile_line, all.count), 0};

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].counts[side->column] > 0)
			lines.items[lines.count++] = all.items[i];
	qsort(lines.items, lines.count, sizeof *lines.items, by_file_name_and_line);
	return lines;
}

/* A line is taken to vary from run to run as its function does. */
static const struct row *row_of_line(struct arena *arena, const struct profile_side *side,
                                     const struct row *function, const struct profile_line *line)
{
	if (!line)
		return NULL;

	struct row *row = profile_row_of(arena, side->result, line->counts);
	const struct cell *whole = &function->cells[side->column];
	struct cell *cell = &row->cells[side->column];

	if (whole->spread) {
		cell->spread = ARENA_NEW(arena, struct spread, 1);
		for (size_t i = 0; i < whole->spread->count; i++)
			*ARENA_PUSH(arena, cell->spread->values, cell->spread->count) =
				whole->spread->values[i] / (double)whole->value *
				(double)cell->value;
		spread_summarize(cell->spread);
	}
	return row;
}

/* Either line may be NULL. */
static void add_line_change(struct function_comparison *all, const struct change *total,
                            struct function_pair pair, const struct profile_line *before,
                            const struct profile_line *after)
{
	pair.before = row_of_line(&all->scratch, &all->before, pair.before, before);
	pair.after = row_of_line(&all->scratch, &all->after, pair.after, after);

	struct change change = change_of(all, total, pair);

	assert(before || after);
	change.file = (after ?: before)->file;
	change.line = (after ?: before)->line;
	add_if_notable(all, total, change, true);
}

/*
 * An edit moves the lines after it. So the lines with equal counts at both ends of the function are
 * taken to be the same, and those between are paired by their distance from the first line.
 */
static void add_changed_lines(struct function_comparison *all, const struct change *total,
                              struct function_pair pair)
{
	const struct profile_lines old = lines_in_order(&all->scratch, &all->before, pair.before);
	const struct profile_lines new = lines_in_order(&all->scratch, &all->after, pair.after);
	const struct profile_line *a = old.items, *a_end = a + old.count, *b = new.items,
				  *b_end = b + new.count;
	const uint32_t shift = old.count && new.count ? b->line - a->line : 0;
	const size_t x = all->before.column, y = all->after.column;

	for (; a < a_end && b < b_end && a->counts[x] == b->counts[y] && a->line + shift == b->line;
	     a++)
		b++;
	for (; a < a_end && b < b_end && a_end[-1].counts[x] == b_end[-1].counts[y]; a_end--)
		b_end--;
	while (a < a_end || b < b_end) {
		const int order = a == a_end ? 1
		                  : b == b_end
		                          ? -1
		                          : by_file_name_and_line(
						    &(struct profile_line){.file = a->file,
		                                                           .line = a->line + shift},
						    b);

		add_line_change(all, total, pair, order <= 0 ? a : NULL, order >= 0 ? b : NULL);
		a += order <= 0;
		b += order >= 0;
	}
}

static bool choose_columns(struct function_comparison *all, const struct change *total)
{
	return !total->region && choose_column(&all->before, total) &&
	       choose_column(&all->after, total);
}

/* Lines are compared in the first event in which a function changed. */
static void compare_lines(struct function_comparison *all, struct comparison *comparison)
{
	for (const struct change *total = comparison->changes;
	     !all->count && total < comparison->changes + comparison->change_count; total++) {
		if (total->kind != COLUMN_EVENT || !choose_columns(all, total))
			continue;
		for (const struct function_pair *pair = all->pairs;
		     pair < all->pairs + all->pair_count; pair++)
			if (!pair->before || !pair->after ||
			    pair->before->cells[all->before.column].value !=
			            pair->after->cells[all->after.column].value)
				add_changed_lines(all, total, *pair);
	}
	comparison->lines = take_greatest(all, LISTED_LINES, &comparison->line_count);
}

static bool have_same_events(const struct result *a, const struct result *b)
{
	for (size_t i = 0; a->event_count == b->event_count && i < a->event_count; i++)
		if (strcmp(a->columns[i].name, b->columns[i].name))
			return false;
	return a->event_count == b->event_count;
}

void compare_functions(struct arena *arena, struct comparison *comparison,
                       const struct result *before, const struct result *after)
{
	struct function_comparison all = {.arena = arena};

	all.before = side_of(&all.scratch, before);
	all.after = side_of(&all.scratch, after);
	pair_functions(&all);
	/* The flame graphs are of the later run under --baseline, and of the first under --vs. */
	for (struct function_pair *pair = all.pairs; pair < all.pairs + all.pair_count; pair++)
		pair->shown = comparison->baseline ? pair->after ?: pair->before
		                                   : pair->before ?: pair->after;
	for (size_t i = 0; i < comparison->change_count; i++)
		if (choose_columns(&all, &comparison->changes[i]))
			add_column(&all, &comparison->changes[i]);
	comparison->functions = take_greatest(&all, LISTED_FUNCTIONS, &comparison->function_count);
	comparison->listed_functions = comparison->function_count;
	for (size_t i = 0; i < all.named_count; i++)
		*ARENA_PUSH(arena, comparison->functions, comparison->function_count) =
			all.named[i];
	if (before->profile->is_exact && after->profile->is_exact)
		compare_lines(&all, comparison);
	if (have_same_events(before, after))
		comparison->other = comparison->baseline ? before->profile : after->profile;
	arena_free(&all.scratch);
}
