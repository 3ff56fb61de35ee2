/* The part of the saved format that holds the table: its columns, rows and cells. */
#include "result/saved.h"

#include <math.h>

#include "base/error.h"
#include "result/profile.h"

static void code_statistic(struct codec *codec, const char *key, const struct stats *stats,
                           double *field)
{
	double shown = stats->n ? *field : NAN;

	codec_number(codec, key, &shown);
	*field = stats->n ? shown : 0;
}

void code_stats(struct codec *codec, struct stats *stats)
{
	codec_one_line(codec);
	stats->n = codec_whole(codec, "n", stats->n);
	code_statistic(codec, "min", stats, &stats->min);
	code_statistic(codec, "max", stats, &stats->max);
	code_statistic(codec, "mean", stats, &stats->mean);
	codec_show_number(codec, "stddev", stats_stddev(stats));
	code_statistic(codec, "squares", stats, &stats->squares);
	codec_require(codec, !stats->n || stats->min <= stats->max,
	              "the minimum is above the maximum");
	codec_require(codec, !(stats->squares < 0), "squares cannot be negative");
}

static void show_summary(struct codec *codec, struct spread *spread)
{
	codec_object(codec, "spread");
	code_stats(codec, &spread->stats);
	codec_show_number(codec, "median", spread->median);
	codec_show_number(codec, "outliers", spread->outliers);
	codec_end(codec);
}

static void code_spread(struct codec *codec, const struct result *result, struct spread **slot)
{
	if (!result->runs && !result->ranks)
		return;

	struct spread *spread = CODEC_ROOM(codec, *slot, 1);

	spread->count = result->ranks ? codec_fixed_list(codec, "ranks", result->ranks)
	                              : codec_list(codec, "runs", spread->count);
	CODEC_ROOM(codec, spread->values, spread->count);
	codec_one_line(codec);
	for (size_t i = 0; i < spread->count; i++)
		codec_number(codec, NULL, &spread->values[i]);
	codec_end(codec);
	if (codec->writer)
		show_summary(codec, spread);
	else
		spread_summarize(spread);
}

static void code_any_spread(struct codec *codec, const struct result *result, struct cell *cell)
{
	if (codec_has(codec, result->ranks ? "ranks" : "runs", cell->spread))
		code_spread(codec, result, &cell->spread);
}

void code_named_spread(struct codec *codec, const struct result *result, const char *key,
                       struct cell *cell)
{
	if (!codec_has(codec, key, cell->spread))
		return;
	codec_object(codec, key);
	code_spread(codec, result, &cell->spread);
	codec_require(codec, !cell->spread || !(cell->spread->stats.min < 0),
	              "%s cannot be negative", key);
	codec_end(codec);
}

static void code_histogram(struct codec *codec, struct histogram *histogram)
{
	CODEC_ARRAY(codec, "histogram", histogram->bins, histogram->bin_count);
	codec_one_line(codec);
	for (size_t i = 0; i < histogram->bin_count; i++) {
		struct histogram_bin *bin = &histogram->bins[i];

		codec_fixed_list(codec, NULL, 3);
		codec_number(codec, NULL, &bin->low);
		codec_number(codec, NULL, &bin->high);
		bin->count = codec_whole(codec, NULL, bin->count);
		codec_require(codec,
		              bin->count && bin->low <= bin->high &&
		                      (!i || bin[-1].high < bin->low),
		              "the histogram's bins are empty or out of order");
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_cell_stats(struct codec *codec, struct cell *cell)
{
	const struct histogram *histogram = cell_histogram(cell);
	struct stats stats = *cell_stats(cell);

	codec_object(codec, "stats");
	code_stats(codec, &stats);
	if (histogram) {
		codec_show_number(codec, "median", histogram_quantile(histogram, 0.5));
		codec_show_number(codec, "p90", histogram_quantile(histogram, 0.9));
		codec_show_number(codec, "p99", histogram_quantile(histogram, 0.99));
	}
	codec_end(codec);
	if (!codec->writer && stats.n)
		CODEC_ROOM(codec, cell->distribution, 1)->stats = stats;
}

/* Refuses a negative value, unless it is a metric or a reading such as a temperature. */
static void require_possible(struct codec *codec, const struct column *column,
                             const struct cell *cell)
{
	const struct stats *runs = cell->spread ? &cell->spread->stats : NULL;

	if (column->kind != COLUMN_METRIC && !column->is_level)
		codec_require(codec, !(cell->value < 0) && !(runs && runs->n && runs->min < 0),
		              "%s cannot be negative", column->name);
}

static void code_bound(struct codec *codec, const char *key, struct cell *cell)
{
	codec_number(codec, key, &cell->error95);
	codec_require(codec, !(cell->error95 < 0), "%s cannot be negative", key);
}

static void code_count(struct codec *codec, const struct column *column, struct cell *cell,
                       double elapsed_s)
{
	codec_long_number(codec, "value", &cell->value);
	cell->status = codec_choice(codec, "status", cell->status, status_names);
	codec_require(codec, status_has_value(cell->status) == !isnan(cell->value),
	              "the status \"%s\" does not agree with the value",
	              status_names[cell->status]);
	codec_number(codec, "coverage", &cell->coverage);
	codec_require(codec, !(cell->coverage < 0 || cell->coverage > 1),
	              "coverage is not between 0 and 1");
	code_bound(codec, "error95", cell);
	codec_show_number(codec, "per_second",
	                  column->is_level ? NAN : (double)cell->value / elapsed_s);
	cell->running_ns = codec_whole(codec, "running_ns", cell->running_ns);
}

static void code_real(struct codec *codec, const char *key, struct cell *cell)
{
	double value = (double)cell->value;

	codec_number(codec, key, &value);
	cell->value = value;
}

static void code_metric(struct codec *codec, const struct result *result, struct cell *cell)
{
	code_real(codec, "value", cell);
	cell->status = codec_choice(codec, "status", cell->status, status_names);
	code_bound(codec, "error95", cell);
	code_any_spread(codec, result, cell);
}

/* A time that is not exact is followed by its status and its bound. */
static void code_time_status(struct codec *codec, enum resource resource, struct cell *cell)
{
	static const struct {
		const char *status, *bound;
	} keys[RESOURCES] = {
		[RESOURCE_TIME] = {"elapsed_status", "elapsed_error95"},
		[RESOURCE_THREAD_TIME] = {"thread_time_status", "thread_time_error95"},
		[RESOURCE_RUNNING_TIME] = {"running_status", "running_error95"},
		[RESOURCE_RUNNABLE_TIME] = {"waiting_for_cpu_status", "waiting_for_cpu_error95"},
		[RESOURCE_BLOCKED_TIME] = {"blocked_status", "blocked_error95"}};
	const char *key = keys[resource].status;

	if (!key || !codec_has(codec, key, cell->status != STATUS_EXACT))
		return;
	cell->status = codec_choice(codec, key, cell->status, status_names);
	code_bound(codec, keys[resource].bound, cell);
}

void code_resource(struct codec *codec, const struct result *result, struct row *row,
                   enum resource resource)
{
	const char *key = resource_column(result, resource)->key;
	struct cell *cell = &row->resources[resource];

	if (resource_column(result, resource)->optional_in >> row->kind & 1 &&
	    !codec_has(codec, key, !isnan(cell->value)))
		return;
	if (resource == RESOURCE_CALLS)
		cell->value = codec_whole(codec, key, codec->writer ? (uint64_t)cell->value : 0);
	else
		code_real(codec, key, cell);
	require_possible(codec, resource_column(result, resource), cell);
	code_time_status(codec, resource, cell);
}

static void code_name_and_unit(struct codec *codec, struct column *column)
{
	codec_text(codec, "name", &column->name);
	codec_text(codec, "unit", &column->unit);
	column_set_unit(column, column->unit);
}

static void code_event_column(struct codec *codec, struct column *column)
{
	const unsigned scope = codec_choice(codec, "scope", column_scope(column), scope_names);

	column->user = scope & 1;
	column->kernel = scope & 2;
	codec_text(codec, "description", &column->description);
	codec_text(codec, "code", &column->code);
	codec_flag(codec, "narrowed", &column->narrowed);
	codec_flag(codec, "instrumented", &column->instrumented);
	codec_flag(codec, "socket_wide", &column->socket_wide);
	codec_flag(codec, "total_only", &column->total_only);
	codec_flag(codec, "level", &column->is_level);
	codec_flag(codec, "unasked", &column->unasked);
	column->is_compared = !column->unasked;
}

static void show_translator(struct codec *codec, const struct result *result,
                            const struct column *column)
{
	if (codec->writer)
		codec_flag(codec, "includes_translator",
		           &(bool){column_includes_translator(result, column)});
}

static void code_per_cycle(struct codec *codec, const struct result *result, size_t event)
{
	struct cell *cells = result->total->cells;
	const bool has_value =
		result->cycles_column != NO_INDEX && !result->columns[event].is_level;
	struct distribution *distribution =
		cells[event].distribution ?: CODEC_ROOM(codec, cells[event].distribution, 1);

	codec_brief_object(codec, "per_cycle");
	codec_show_number(codec, "value",
	                  has_value ? cells[event].value / cells[result->cycles_column].value
	                            : NAN);
	code_stats(codec, &distribution->per_cycle);
	codec_end(codec);
	if (codec_has(codec, "histogram", distribution->histogram))
		code_histogram(codec, CODEC_ROOM(codec, distribution->histogram, 1));
}

static void code_total_event(struct codec *codec, struct result *result, size_t index)
{
	struct column *column = &result->columns[index];
	struct cell *cell = &result->total->cells[index];

	codec_object(codec, NULL);
	code_name_and_unit(codec, column);
	code_count(codec, column, cell, row_seconds(result->total));
	code_event_column(codec, column);
	show_translator(codec, result, column);
	codec_require(codec, !column->unasked || (index && index + 1 == result->event_count),
	              "only the last event can be unasked");
	code_any_spread(codec, result, cell);
	require_possible(codec, column, cell);
	code_cell_stats(codec, cell);
	if (codec_has(codec, "per_cycle", cell->distribution))
		code_per_cycle(codec, result, index);
	codec_end(codec);
}

static void code_formula(struct codec *codec, const struct result *result, const char *key,
                         const struct formula **formula)
{
	const char *text = codec->writer ? (*formula)->text : NULL;

	codec_text(codec, key, &text);
	if (!codec->writer && !codec->error &&
	    formula_load(codec->arena, text, result->event_count, formula) < 0)
		codec_require(codec, false, "%s", error_message());
}

static void code_total_metric(struct codec *codec, struct result *result, size_t index)
{
	struct column *column = &result->columns[index];

	codec_brief_object(codec, NULL);
	code_name_and_unit(codec, column);
	code_metric(codec, result, &result->total->cells[index]);
	code_formula(codec, result, "formula", &column->formula);
	show_translator(codec, result, column);
	codec_flag(codec, "implied", &column->implied);
	codec_flag(codec, "narrowed", &column->narrowed);
	codec_optional_text(codec, "tree", &column->node.tree);
	codec_optional_text(codec, "parent", &column->node.parent);
	if (codec_has(codec, "threshold", column->node.threshold))
		code_formula(codec, result, "threshold", &column->node.threshold);
	codec_end(codec);
}

/* Cells are matched to columns by position. The name shows if a list was sorted or edited. */
static void code_cell(struct codec *codec, const struct result *result, struct row *row,
                      size_t index)
{
	const struct column *column = &result->columns[index];
	struct cell *cell = &row->cells[index];

	codec_brief_object(codec, NULL);
	codec_word(codec, "name", column->name);
	codec_show_text(codec, "unit", column->unit);
	if (column->kind == COLUMN_METRIC) {
		code_metric(codec, result, cell);
	} else {
		code_count(codec, column, cell, row_seconds(row));
		codec_show_text(codec, "scope", scope_names[column_scope(column)]);
		code_any_spread(codec, result, cell);
		require_possible(codec, column, cell);
		if (codec_has(codec, "stats", cell_stats(cell)->n))
			code_cell_stats(codec, cell);
	}
	codec_end(codec);
}

/* The total's cells also say what the columns are. */
static void code_cell_list(struct codec *codec, struct result *result, struct row *row,
                           const char *key, size_t first, size_t end)
{
	const size_t length = codec_fixed_list(codec, key, end - first);

	for (size_t i = first; i < first + length; i++) {
		if (row != result->total)
			code_cell(codec, result, row, i);
		else if (i < result->event_count)
			code_total_event(codec, result, i);
		else
			code_total_metric(codec, result, i);
	}
	codec_end(codec);
}

void code_cells(struct codec *codec, struct result *result, struct row *row)
{
	const bool has_metrics = result->measure_count > result->event_count;

	code_cell_list(codec, result, row, "events", 0, result->event_count);
	if (has_metrics || codec_has(codec, "metrics", false))
		code_cell_list(codec, result, row, "metrics", result->event_count,
		               result->measure_count);
}

static void code_inclusive(struct codec *codec, const struct result *result, struct row *row)
{
	const size_t length = codec_fixed_list(codec, "inclusive", result->event_count);

	for (size_t i = 0; i < length; i++) {
		struct cell *cell = &row->cells[i];
		double value = isnan(cell->value) ? NAN : cell->inclusive;

		codec_brief_object(codec, NULL);
		codec_word(codec, "name", result->columns[i].name);
		codec_number(codec, "value", &value);
		codec_end(codec);
		cell->inclusive = value;
	}
	codec_end(codec);
}

/* The kinds of row that share one JSON list. They follow each other in enum row_kind. */
struct row_list {
	enum row_kind first, end;
	const char *names[ROW_KINDS + 1];
};

static struct row_list list_from(enum row_kind first)
{
	struct row_list list = {.first = first, .end = first};

	for (; same_text(row_types[list.end].list, row_types[first].list); list.end++)
		list.names[list.end - first] = row_types[list.end].name;
	return list;
}

static void code_point(struct codec *codec, const struct result *result, struct row *row)
{
	struct point *point = CODEC_ROOM(codec, row->point, 1);
	const struct point *first = row->parent->children.items[0]->point;

	codec_pairs(codec, "parameters", &point->names, &point->values);
	codec_require(codec,
	              first && point->names.count && point->names.count == first->names.count,
	              "a sweep has only points, all with the same parameters");
	codec_strings(codec, "command", &point->command, true);
	codec_show_number(codec, "speed_up", speed_up(row));
	code_named_spread(codec, result, "peak_memory_kib", &row->resources[RESOURCE_PEAK_MEMORY]);
}

static void code_row(struct codec *codec, struct result *result, const struct row_list *list,
                     struct row *row)
{
	codec_object(codec, NULL);
	if (list->end > list->first + 1)
		row->kind = list->first +
		            codec_choice(codec, "kind", row->kind - list->first, list->names);
	if (row_types[row->kind].has_id) {
		row->id = codec_whole_or_null(codec, "id", row->id, -1);
		codec_text_or_null(codec, "name", &row->name);
	} else {
		codec_text(codec, "name", &row->name);
	}
	if (row_types[row->kind].is_sampled) {
		codec_text(codec, "module", &row->module);
		codec_optional_text(codec, "symbol", &row->symbol);
	}
	if (row->kind == ROW_PROCESS && codec_has(codec, "parent", row->parent_id))
		row->parent_id = codec_whole_or_null(codec, "parent", row->parent_id, 0);
	if (row->kind == ROW_PROCESS && codec_has(codec, "arguments", row->arguments.count))
		codec_strings(codec, "arguments", &row->arguments, true);
	if (row->kind == ROW_POINT)
		code_point(codec, result, row);
	if (row_types[row->kind].is_place) {
		row->socket = codec_whole_or_null(codec, "socket", row->socket, -1);
		row->die = codec_whole_or_null(codec, "die", row->die, -1);
		row->cpus = codec_whole(codec, "cpus", row->cpus);
	}
	for (enum resource resource = 0; resource < RESOURCES; resource++)
		if (row_has_column(row, resource_column(result, resource)))
			code_resource(codec, result, row, resource);
	code_named_spread(codec, result, "wall_time_s", &row->resources[RESOURCE_TIME]);
	code_cells(codec, result, row);
	if (row_types[row->kind].is_sampled)
		code_inclusive(codec, result, row);
	if (codec->writer && result->profile && result->profile->show_row)
		result->profile->show_row(codec, result, row);
	code_children(codec, result, row);
	codec_end(codec);
}

static void code_row_list(struct codec *codec, struct result *result, const struct row_list *list,
                          struct row *parent)
{
	const char *key = row_types[list->first].list;
	SCRATCH_ARENA(scratch);
	struct rows rows = {0};

	for (enum row_kind kind = list->first; codec->writer && kind < list->end; kind++)
		for (size_t i = 0; i < parent->children.count; i++)
			if (parent->children.items[i]->kind == kind)
				*ARENA_PUSH(&scratch, rows.items, rows.count) =
					parent->children.items[i];
	if (!codec_has(codec, key, rows.count))
		return;

	const size_t length = codec_list(codec, key, rows.count);

	for (size_t i = 0; i < length && !codec->error; i++) {
		struct row *row = i < rows.count
		                          ? rows.items[i]
		                          : row_add(result, parent,
		                                    row_make(result, result->arena, list->first));

		code_row(codec, result, list, row);
	}
	codec_end(codec);
}

void code_children(struct codec *codec, struct result *result, struct row *parent)
{
	for (enum row_kind kind = 0; kind < ROW_TOTAL;) {
		const struct row_list list = list_from(kind);

		if (row_types[kind].parent == parent->kind)
			code_row_list(codec, result, &list, parent);
		kind = list.end;
	}
}
