#include "analysis/compare.h"

#include <string.h>

/* A cell that can be compared, under a key that is the same in both results. */
struct keyed_cell {
	struct named key;
	struct table_place place;
	bool is_matched;
};

/* The cells of one result that can be compared. */
struct keyed_cells {
	struct keyed_cell **items;
	size_t count;
	struct names by_key;
};

static void add_cell(struct arena *arena, struct keyed_cells *list, const struct result *result,
                     const struct row *row, size_t index)
{
	const struct column *column = &result->columns[index];
	const char *key = arena_format(arena, "%u %u %s@%s", row->kind, column->kind, column->name,
	                               row->name ?: "");
	struct keyed_cell *cell = names_add(arena, &list->by_key, key, sizeof *cell);

	cell->place = (struct table_place){result, row, index};
	*ARENA_PUSH(arena, list->items, list->count) = cell;
}

static struct keyed_cells cells_of(struct arena *arena, const struct result *result)
{
	struct keyed_cells list = {.by_key = names_make(arena)};

	/* The first row is the total, which a sweep lacks. */
	for (size_t i = result_is_sweep(result) ? 1 : 0; i < result->rows.count; i++)
		for (size_t j = 0; j < result->column_count; j++)
			if (is_compared(result->rows.items[i], &result->columns[j]) &&
			    !row_types[result->rows.items[i]->kind].is_sampled)
				add_cell(arena, &list, result, result->rows.items[i], j);
	return list;
}

static const struct column *column_of(const struct keyed_cell *cell)
{
	return &cell->place.result->columns[cell->place.column];
}

static bool has_value(const struct keyed_cell *cell)
{
	return !isnan(cell->place.row->cells[cell->place.column].value);
}

/* A row that one side lacks is named once, and not once for each column. */
static void note_unmatched(struct result *into, const struct keyed_cell *cell)
{
	const struct row *row = cell->place.row;

	NOTE(into, NOTE_UNMATCHED,
	     .subject = row->name ? arena_format(into->arena, "%s %s", row_types[row->kind].name,
	                                         row->name)
	                          : column_of(cell)->name);
}

/* Whether both sides count it alike. Events come first, and if one differs, no metric is alike. */
static bool are_alike(struct result *into, const struct keyed_cell *before,
                      const struct keyed_cell *after, bool *some_event_differs)
{
	if (!has_value(before) || !has_value(after) || column_of(after)->kind == COLUMN_RESOURCE)
		return true;
	if (column_of(after)->kind == COLUMN_METRIC)
		return !*some_event_differs;
	if (columns_count_alike(column_of(before), column_of(after)))
		return true;
	NOTE(into, NOTE_UNLIKE, .subject = column_of(after)->name);
	*some_event_differs = true;
	return false;
}

static void add_changes(struct result *into, struct comparison *comparison,
                        struct keyed_cells before, struct keyed_cells after)
{
	bool some_event_differs = false;

	for (size_t i = 0; i < after.count; i++) {
		const struct keyed_cell *new = after.items[i];
		struct keyed_cell *old = names_find(&before.by_key, new->key.name);

		if (!old) {
			note_unmatched(into, new);
			continue;
		}
		old->is_matched = true;
		if (column_of(new)->kind == COLUMN_EVENT || has_value(old) || has_value(new))
			*ARENA_PUSH(into->arena, comparison->changes, comparison->change_count) =
				change_between_cells(
					old->place, new->place,
					are_alike(into, old, new, &some_event_differs));
	}
	for (size_t i = 0; i < before.count; i++)
		if (!before.items[i]->is_matched)
			note_unmatched(into, before.items[i]);
}

static void note_difference(struct result *into, const char *what, const char *before,
                            const char *after)
{
	if (strcmp(before, after))
		NOTE(into, NOTE_BASELINE_DIFFERS,
		     .cause = arena_format(into->arena, "%s: %s, not %s", what, before, after));
}

static const char *scope_of(const struct result *result)
{
	if (result->ranks)
		return arena_format(result->arena, "%zu ranks", result->ranks);
	return result->target ?: "a command";
}

static void note_baseline(struct result *into, const struct result *baseline)
{
	const struct column *time = resource_column(into, RESOURCE_TIME);

	note_difference(into, "host", baseline->host.name, into->host.name);
	note_difference(into, "host's CPU", baseline->host.cpu, into->host.cpu);
	note_difference(into, "host's kernel", baseline->host.kernel, into->host.kernel);
	note_difference(into, "scope", scope_of(baseline), scope_of(into));
	if (baseline->instrumentation.cpu && into->instrumentation.cpu &&
	    strcmp(baseline->instrumentation.cpu, into->instrumentation.cpu))
		NOTE(into, NOTE_OTHER_CPU_SEEN,
		     .cause = arena_format(into->arena, "%s and %s", baseline->instrumentation.cpu,
		                           into->instrumentation.cpu));
	if (share_lost_to_load(baseline) > 0 && !column_includes_translator(into, time))
		NOTE(into, NOTE_LOAD, .cause = "the baseline", .figures = {baseline->load});
	if (share_lost_to_load(into) > 0 && !column_includes_translator(into, time))
		NOTE(into, NOTE_LOAD, .cause = "this run", .figures = {into->load});
	if (result_failed(baseline))
		NOTE(into, NOTE_BASELINE_FAILED);
}

void result_compare(struct result *into, const struct result *before, const struct result *after,
                    const char *baseline)
{
	struct arena *arena = into->arena;
	struct comparison *comparison =
		ARENA_PUSH(arena, into->comparisons, into->comparison_count);

	*comparison = (struct comparison){.command = after->command,
	                                  .baseline = baseline,
	                                  .name = after->name,
	                                  .baseline_name = baseline ? before->name : NULL,
	                                  .baseline_failed = baseline && result_failed(before),
	                                  .runs_before = MAX(before->runs, 1),
	                                  .runs_after = MAX(after->runs, 1)};
	if (baseline)
		note_baseline(into, before);
	add_changes(into, comparison, cells_of(arena, before), cells_of(arena, after));
	if (before->profile && after->profile)
		compare_functions(arena, comparison, before, after);
	else if (before->profile || after->profile)
		NOTE(into, NOTE_UNMATCHED, .subject = "a profile");
	if (before->runs < 2 || after->runs < 2)
		NOTE(into, NOTE_SINGLE_RUN);
}
