/* The flat tables of --profile: the hottest functions, lines and modules, and each task's. */
#include "analysis/profile.h"
#include "base/search.h"
#include "report/profile/views.h"

enum { FUNCTIONS_OF_A_TASK = 3, LONGEST_MODULE = 20 };
/* A function with this share of any event stands out, however little it has of the first. */
#define LARGE_SHARE 0.1
/* A row with less than this is a detail. */
#define SMALL_SHARE 0.005

static const size_t function_limits[DETAILS] = {6, 20, 100}, short_limits[DETAILS] = {6, 10, 20};

void add_function_row(struct table *table, const char *name, const char *module)
{
	table_add_row(table);
	table_add(table, "function", FUNCTIONS, name);
	table_add(table, "module", NAMES, shorten_end(table->arena, module, LONGEST_MODULE));
}

static bool has_own_counts(const struct result *result, const struct row *row)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (row->cells[i].value > 0)
			return true;
	return false;
}

static bool is_listed(const struct view *view, size_t place, long double value)
{
	return place < row_limit(view, function_limits) &&
	       (value >= SMALL_SHARE * view->total || document_shows(view->document, DETAIL_FULL));
}

/*
 * Whether a value is a large part of its event. An exact profile's other events are a
 * detail, since a terminal seldom has room for them.
 */
static bool stands_out(const struct view *view, size_t event, double value, double bound)
{
	const struct result *result = view->document->result;

	return event < result->event_count && value > fmax(bound, 0) &&
	       value >= LARGE_SHARE * result->total->cells[event].value &&
	       (!view->profile->is_exact || document_shows(view->document, DETAIL_FULL));
}

static bool is_hot_function(const struct view *view, struct indexes shown, size_t place,
                            const struct row *row)
{
	for (size_t k = 0; k < shown.count; k++) {
		const size_t i = shown.items[k];

		if (stands_out(view, i, (double)row->cells[i].value, row->cells[i].error95))
			return true;
	}
	return is_listed(view, place, row->cells[view->count].value);
}

static bool is_hot_line(const struct view *view, struct indexes shown, size_t place,
                        const double *counts)
{
	const struct result *result = view->document->result;

	for (size_t k = 0; k < shown.count; k++) {
		const size_t i = shown.items[k];

		if (i < result->event_count &&
		    stands_out(view, i, counts[i],
		               profile_bound(result, view->profile, i, counts[i])))
			return true;
	}
	return counts[view->count] > 0 && is_listed(view, place, counts[view->count]);
}

static void add_share(const struct view *view, struct table *table, const struct row *row)
{
	const struct cell *cell = &row->cells[view->count];

	table_add(table, "share", NUMBERS,
	          format_share(table->arena, (double)cell->value, view->total));
	if (!view->profile->is_exact)
		table_add(table, "+-95%", NUMBERS,
		          format_share(table->arena, cell->error95, view->total));
}

static void add_function(const struct view *view, struct table *table, struct indexes shown,
                         const struct row *row)
{
	add_function_row(table, row->name, row->module);
	table_last_column(table)->is_dispensable = true;
	add_share(view, table, row);
	table_add(table, "with callees", NUMBERS,
	          format_share(table->arena, row->cells[view->count].inclusive, view->total));
	table_add(table, "calls", NUMBERS,
	          format_count(table->arena, row_resource(row, RESOURCE_CALLS), ""));
	table_add_measures(view, table, shown, row);
}

/* The rest as one line, so that the shares add up. */
static struct row *sum_of_others(const struct document *document, struct rows rows)
{
	const struct result *result = document->result;
	struct row *sum = row_make(result, document->arena, ROW_FUNCTION);

	sum->name = arena_format(document->arena, "(%zu others)", rows.count);
	sum->module = "";
	for (size_t i = 0; i < result->event_count; i++) {
		sum->cells[i] = (struct cell){.error95 = NAN, .inclusive = NAN};
		for (size_t k = 0; k < rows.count; k++) {
			sum->cells[i].value += rows.items[k]->cells[i].value;
			sum->cells[i].status =
				MAX(sum->cells[i].status, rows.items[k]->cells[i].status);
		}
	}
	return sum;
}

static void add_functions(const struct view *view)
{
	const struct result *result = view->document->result;
	struct block *block = begin_view(view, "functions");
	struct table *table = &block->table;
	const struct rows rows = functions_in_order(table->arena, result);
	const struct indexes shown = shown_measures(view);
	struct rows others = {0};

	if (!view->profile->is_exact)
		block->title =
			arena_format(table->arena, "%s, estimated from samples", block->title);
	table->keys = 1;
	for (size_t i = 0; i < rows.count && has_own_counts(result, rows.items[i]); i++) {
		if (is_hot_function(view, shown, i, rows.items[i]))
			add_function(view, table, shown, rows.items[i]);
		else
			*ARENA_PUSH(table->arena, others.items, others.count) = rows.items[i];
	}
	if (!others.count)
		return;

	const struct row *sum = sum_of_others(view->document, others);

	if (is_listed(view, 0, sum->cells[view->count].value))
		add_function(view, table, shown, sum);
}

/* A file is called by its last name, and with its folder if another listed file has that name. */
static const char *file_label(const struct profile_lines *lines, const char *file)
{
	const char *name = basename(file);

	for (size_t i = 0; i < lines->count; i++)
		if (lines->items[i].file != file && !strcmp(basename(lines->items[i].file), name))
			return last_folder_and_file(file);
	return name;
}

/* Names the module only if another listed line has a function of that name elsewhere. */
static const char *module_label(const struct profile *profile, const struct profile_lines *lines,
                                uint32_t index)
{
	const struct profile_function *function = profile->functions[index];

	for (size_t i = 0; i < lines->count; i++) {
		const struct profile_function *other = profile->functions[lines->items[i].function];

		if (!strcmp(other->name, function->name) && strcmp(other->module, function->module))
			return function->module;
	}
	return "-";
}

/* Whether they are all light lines of libraries, as when the program itself has no lines. */
static bool are_minor(const struct view *view, const struct profile_lines *lines)
{
	for (size_t i = 0; i < lines->count; i++) {
		const struct profile_file *file =
			names_find(&view->profile->files_by_path, lines->items[i].file);

		if (!file->is_library ||
		    lines->items[i].counts[view->count] >= LARGE_SHARE * view->total)
			return false;
	}
	return true;
}

static void add_hot_lines(const struct view *view)
{
	const struct result *result = view->document->result;
	struct table *table = &begin_view(view, "lines")->table;
	const struct profile_lines all =
		profile_user_lines(table->arena, view->profile, view->count);
	const struct indexes shown = shown_measures(view);
	struct profile_lines lines = {.items = all.items};

	table->keys = 1;
	for (const struct profile_line *line = all.items; line < all.items + all.count; line++)
		if (is_hot_line(view, shown, lines.count, line->counts))
			lines.items[lines.count++] = *line;
	if (are_minor(view, &lines) && !document_shows(view->document, DETAIL_FULL))
		return;
	for (const struct profile_line *line = lines.items; line < lines.items + lines.count;
	     line++) {
		const struct row *row = profile_row_of(table->arena, result, line->counts);

		table_add_row(table);
		table_add(table, "line", NAMES,
		          arena_format(table->arena, "%s:%u", file_label(&lines, line->file),
		                       line->line));
		table_last(table)->in_full =
			arena_format(table->arena, "%s:%u", line->file, line->line);
		table_add(table, "function", FUNCTIONS,
		          view->profile->functions[line->function]->name);
		table_add(table, "module", NAMES,
		          module_label(view->profile, &lines, line->function));
		add_share(view, table, row);
		table_add_measures(view, table, shown, row);
	}
}

/* The indexes of the values that get a row in a short table, the greatest first. */
static struct indexes rank_listed(const struct view *view, const double *values, size_t count)
{
	struct indexes ranking = rank_values(view->document->arena, values, count);

	ranking.count = COUNT_LEADING(i, MIN(ranking.count, row_limit(view, short_limits)),
	                              values[ranking.items[i]] > LEAST_LISTED * view->total);
	return ranking;
}

struct table *add_own_counts(const struct view *view, const char *subject)
{
	struct table *table = &begin_view(view, subject)->table;
	const double *own = profile_own_counts(table->arena, view->profile, view->count);
	const struct indexes listed = rank_listed(view, own, view->profile->function_count);

	for (size_t i = 0; i < listed.count; i++) {
		const struct profile_function *function = view->profile->functions[listed.items[i]];

		add_function_row(table, function->name, function->module);
		table_add_part(view, table, own[function->index]);
	}
	return table;
}

/* Modules are shown only if there are several, and no function stands out. */
static void add_modules(const struct view *view)
{
	struct module {
		struct named key;
		double *sum; /* at the index of its first function */
	};
	const struct profile *profile = view->profile;
	struct table *table = &begin_view(view, "modules")->table;
	const double *own = profile_own_counts(table->arena, profile, view->count);
	double *sums = ARENA_NEW(table->arena, double, profile->function_count);
	struct names modules = names_make(table->arena);

	for (size_t i = 0; i < profile->function_count; i++) {
		if (!*profile->functions[i]->module || !(own[i] > 0))
			continue;
		if (own[i] >= LARGE_SHARE * view->total)
			return;
		struct module *module = names_get(table->arena, &modules,
		                                  profile->functions[i]->module, sizeof *module);

		module->sum = module->sum ?: &sums[i];
		*module->sum += own[i];
	}
	const struct indexes listed = rank_listed(view, sums, profile->function_count);

	for (size_t i = 0; modules.count > 1 && i < listed.count; i++) {
		table_add_row(table);
		table_add(table, "module", NAMES, profile->functions[listed.items[i]]->module);
		table_add_part(view, table, sums[listed.items[i]]);
	}
}

/* Shares are of the task's own samples. Its first row also names where it was blocked longest. */
static void add_task(struct view view, struct table *table, const struct row *task)
{
	const struct profile *profile = view.profile;
	SCRATCH_ARENA(scratch);
	const double *counts = profile_part_counts(&scratch, table->result, filter_of_task(task));
	const size_t longest = greatest_function(profile, counts, blocked_index(table->result));
	const char *blocked_in = longest == NO_INDEX ? "" : profile->functions[longest]->name;
	double *own = ARENA_NEW(&scratch, double, profile->function_count);

	view.total = 0;
	for (size_t i = 0; i < profile->function_count; i++)
		view.total += own[i] = counts[i * profile->stacks.width + view.count];

	const struct indexes hottest = rank_values(&scratch, own, profile->function_count);

	/* A task that only waited is a detail. */
	const size_t rows = MAX(MIN(hottest.count, FUNCTIONS_OF_A_TASK),
	                        *blocked_in && document_shows(view.document, DETAIL_FULL));

	for (size_t i = 0; i < rows; i++) {
		table_add_row(table);
		table_add(table, row_types[task->kind].name, NAMES,
		          arena_format(table->arena, "%ld", task->id));
		table_add(table, "name", NAMES, task->name);
		table_add(table, "function", FUNCTIONS,
		          hottest.count ? profile->functions[hottest.items[i]]->name : "-");
		table_add_part(&view, table, hottest.count ? own[hottest.items[i]] : NAN);
		table_add(table, "blocked in", FUNCTIONS, i ? "" : blocked_in);
	}
}

static void add_tasks(const struct view *view, enum row_kind kind)
{
	struct arena *arena = view->document->arena;
	const struct rows tasks = rows_of_kind(arena, &view->document->result->rows, kind);
	struct table *table =
		&begin_view(view, arena_format(arena, "hottest in each %s", row_types[kind].name))
			 ->table;
	double *values = ARENA_NEW(arena, double, tasks.count);

	for (size_t i = 0; i < tasks.count; i++)
		values[i] = (double)tasks.items[i]->cells[view->count].value;

	const struct indexes ranking = rank_values(arena, values, tasks.count);

	table->keys = 2;
	for (size_t i = 0; i < MIN(ranking.count, row_limit(view, short_limits)); i++)
		add_task(*view, table, tasks.items[ranking.items[i]]);
}

void add_profile(struct document *document)
{
	const struct view view = view_of_run(document), other = view_of_other_side(document);

	if (!view.profile)
		return;
	/* A misspelt name gets the usual tables, so that the run is not lost. */
	if (document->focus && !focus_failure(document->arena, document->result, document->focus)) {
		add_focus(&view);
		if (other.profile)
			add_focus(&other);
		return;
	}
	if (view.count == blocked_index(document->result)) {
		add_waiting(&view);
		return;
	}
	add_call_tree(&view);
	add_modules(&view);
	add_functions(&view);
	add_hot_lines(&view);
	add_waiting(&view);
	add_tasks(&view, ROW_PROCESS);
	add_tasks(&view, ROW_THREAD);
	if (document_shows(document, DETAIL_EXTRA) && other.profile) {
		add_call_tree(&other);
		add_own_counts(&other, "functions");
		add_hot_lines(&other);
	}
}
