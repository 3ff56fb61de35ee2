/* The key figures, totals and resource usage that people read. Scripts get those of plain.c. */
#include <stdlib.h>

#include "report/document.h"
#include "result/findings.h"

/* With more events than this, they are sorted and those that stayed at zero are left out. */
enum { MANY_EVENTS = 32 };

bool is_worth_showing(const struct document *document, size_t index)
{
	const struct result *result = document->result;
	const struct cell *total = &result->total->cells[index];

	if (result->columns[index].unasked)
		return false;
	/* A note names the events that the kernel refused. */
	return document_shows(document, DETAIL_FULL) ||
	       (total->status < STATUS_NOT_SUPPORTED &&
	        !(total->value == 0 && index < result->event_count &&
	          result->event_count > MANY_EVENTS));
}

/* The metric that the first line shows. On whole CPUs the clocks also run while nothing is busy. */
static const struct column *cpus_busy_metric(const struct result *result)
{
	if (result->on_cpus)
		return NULL;
	for (size_t i = result->event_count; i < result->measure_count; i++)
		if (column_is_cpus_busy(result, &result->columns[i]) &&
		    result->total->cells[i].status == STATUS_EXACT)
			return &result->columns[i];
	return NULL;
}

static double cpus_busy(const struct result *result)
{
	const struct column *metric = cpus_busy_metric(result);
	const struct row *total = result->total;

	if (metric)
		return (double)total->cells[metric - result->columns].value;
	return (row_resource(total, RESOURCE_USER_TIME) +
	        row_resource(total, RESOURCE_SYSTEM_TIME)) /
	       row_resource(total, RESOURCE_REAL_TIME);
}

void add_key_figures(struct document *document)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	const double life_s = row_resource(result->total, RESOURCE_REAL_TIME);
	const double wall_s = !result->target && life_s > 0 ? life_s : row_seconds(result->total);
	const double peak_kib = row_resource(result->total, RESOURCE_PEAK_MEMORY);
	struct block *block = block_add(document, BLOCK_MESSAGES, NULL);
	struct strings figures = {0};

	if (wall_s > 0)
		strings_add_format(arena, &figures, "%s wall time",
		                   format_quantity(arena, wall_s, "s"));
	if (isfinite(cpus_busy(result)))
		strings_add_format(arena, &figures, "%.2f CPUs busy", cpus_busy(result));
	if (peak_kib > 0)
		strings_add_format(arena, &figures, "%s peak memory",
		                   format_quantity(arena, peak_kib, "KiB"));
	if (figures.count && time_includes_translator(result))
		strings_add(arena, &figures, "all with the translator");
	/* A comparison or a sweep has several commands, so it opens with its own answer. */
	if (figures.count && !result->comparison_count && !result_is_sweep(result))
		message_add(block, NULL, join_figures(document, &figures), COLOUR_BOLD);
	if (result_failed(result))
		message_add(block, NULL, describe_exit(arena, result), COLOUR_RED);
}

static int largest_first(const void *a, const void *b, void *cells)
{
	const size_t i = *(const size_t *)a, j = *(const size_t *)b;
	const long double x = fmaxl(((const struct cell *)cells)[i].value, -1);
	const long double y = fmaxl(((const struct cell *)cells)[j].value, -1);

	return COMPARE(y, x) ?: COMPARE(i, j);
}

/* A time gets no rate, since the metrics show that as the number of busy CPUs. */
static const char *rate_of(struct arena *arena, const struct result *result, size_t event)
{
	const struct column *column = &result->columns[event];
	const double rate = (double)result->total->cells[event].value / row_seconds(result->total);

	if (column->is_level || column->dimension.kind == DIMENSION_TIME)
		return NULL;
	return format_rate(arena, rate, column->unit);
}

static void add_event(struct table *table, size_t event)
{
	static const struct total_headings headings = {"Event", "Total", "Rate", NUMBERS};
	const struct column *column = &table->result->columns[event];

	add_total(table, headings, event, rate_of(table->arena, table->result, event));
	table->columns[2].is_dispensable = true;
	if (!document_shows(table->document, DETAIL_EXTRA))
		return;
	table_add(table, "Scope", PHRASES,
	          column->socket_wide ? "whole socket" : scope_names[column_scope(column)]);
	table_add(table, "Meaning", PHRASES, column->description);
}

/* The translator runs commands, on x86-64. */
static bool can_instrument(const struct result *result)
{
#ifdef __x86_64__
	return !result->target && result->command.count;
#else
	(void)result;
	return false;
#endif
}

static void add_events(struct document *document)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	struct table *table = table_begin(document, "events");
	size_t *shown = ARENA_NEW(arena, size_t, result->event_count), count = 0, zeros = 0;
	bool some_are_refused = false;

	for (size_t i = 0; i < asked_event_count(result); i++) {
		if (is_worth_showing(document, i))
			shown[count++] = i;
		else
			zeros += result->total->cells[i].value == 0;
		some_are_refused |= result->total->cells[i].status == STATUS_NOT_SUPPORTED;
	}
	if (result->event_count > MANY_EVENTS)
		qsort_r(shown, count, sizeof *shown, largest_first, result->total->cells);
	for (size_t i = 0; i < count; i++)
		add_event(table, shown[i]);

	struct block *rest = block_add(document, BLOCK_FACTS, NULL);

	rest->indented = true;
	if (zeros)
		fact_format(rest, NULL, "%zu more events stayed at 0.", zeros);
	/* A refused event's note says so already. */
	if (result->host.lacks_pmu && !some_are_refused)
		fact_format(rest, NULL, "This machine has no hardware counters (no PMU).%s",
		            can_instrument(result) ? " --instrument counts instructions, memory "
		                                     "references and FLOPs without them."
		                                   : "");
	add_socket_fact(document, rest);
}

/* Under --vs the comparison shows the first command's figures, so they are a detail here. */
static bool is_shown_beside_other_command(const struct document *document)
{
	const struct result *result = document->result;

	return result->comparison_count && result->comparisons->command.count &&
	       !document_shows(document, DETAIL_FULL);
}

static bool some_total_has_a_status(const struct document *document)
{
	const struct result *result = document->result;

	for (size_t i = 0; i < result->measure_count; i++)
		if (is_worth_showing(document, i) &&
		    *format_status(document->arena, &result->columns[i], &result->total->cells[i]))
			return true;
	return false;
}

void add_totals(struct document *document)
{
	const struct result *result = document->result;
	const bool repeats_key_figures =
		result->comparison_count || document_shows(document, DETAIL_FULL);

	if (!has_totals(result) ||
	    (is_shown_beside_other_command(document) && !some_total_has_a_status(document)))
		return;
	add_metric_totals(document, PHRASES, repeats_key_figures ? NULL : cpus_busy_metric(result));
	add_events(document);
}

const char *usage_title(const struct result *result)
{
	return time_includes_translator(result) ? "resource usage, with the translator"
	                                        : "resource usage";
}

static const char *format_usage(const struct table *table, enum resource resource)
{
	const enum dimension_kind kind = resource_column(table->result, resource)->dimension.kind;
	const double value = row_resource(table->result->total, resource);

	if (kind == DIMENSION_BYTES)
		return format_size(table->arena, value);
	return format_quantity(table->arena, value, kind == DIMENSION_TIME ? "s" : "");
}

/* A line for `first` and the resource after it, unless both are zero. */
static void add_pair(struct block *block, enum resource first, const char *label, const char *one,
                     const char *other)
{
	const struct table *table = &block->table;
	const struct cell *pair = &table->result->total->resources[first];

	if (pair[0].value + pair[1].value > 0)
		fact_format(block, label, "%s %s, %s %s", format_usage(table, first), one,
		            format_usage(table, first + 1), other);
}

void add_usage(struct document *document)
{
	struct block *block = block_add(document, BLOCK_FACTS, usage_title(document->result));

	if (!result_has_usage(document->result) || is_shown_beside_other_command(document))
		return;
	block->indented = true;
	add_pair(block, RESOURCE_USER_TIME, "CPU time", "user", "system");
	add_pair(block, RESOURCE_MINOR_FAULTS, "Page faults", "minor", "major");
	add_pair(block, RESOURCE_VOLUNTARY_SWITCHES, "Switches", "voluntary", "involuntary");
	add_pair(block, RESOURCE_READ_BYTES, "Storage", "read", "written");
}
