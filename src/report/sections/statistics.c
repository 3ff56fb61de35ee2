/* The sections on how counts varied over the intervals: rabbit's blocks, and tables for people. */
#include <string.h>

#include "report/document.h"

/* A block has a label and four fields, in 80 columns: intervals, cycles, and two events. */
enum { FIELDS = 4, FIRST_EVENT = 2, BLOCK_EVENTS = 2 };
enum { LABEL_START = 2, FIRST_FIELD_END = 29, FIELD_WIDTH = 17 };
enum { RATIO_DECIMALS = 8 };
enum statistic { MINIMUM, MAXIMUM, MEAN, STDDEV, STATISTICS };

static const char *const statistic_labels[STATISTICS] = {"minimum", "maximum", "mean", "std.dev."};

static double statistic_of(const struct stats *stats, enum statistic statistic)
{
	const double values[] = {stats->min, stats->max, stats->mean, stats_stddev(stats)};

	return stats->n ? values[statistic] : NAN;
}

static const char *format_statistic(struct arena *arena, const struct stats *stats,
                                    enum statistic statistic, const char *unit)
{
	const double value = statistic_of(stats, statistic);

	return statistic < MEAN ? format_count(arena, value, unit) : format_fixed(arena, value, 3);
}

void table_add_statistics(struct table *table, const struct stats *stats, const char *unit)
{
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_add_quantity(
			table, statistic_labels[statistic], statistic_of(stats, statistic), unit,
			format_statistic(table->arena, stats, statistic, unit), STATUS_EXACT);
}

static void add_fields(struct table *table, const char *label, const char *const fields[FIELDS])
{
	table_add_row(table);
	table_add(table, NULL, PHRASES, label);
	table_last_column(table)->position = LABEL_START;
	for (size_t i = 0; i < FIELDS; i++) {
		table_add(table, NULL, NUMBERS, fields[i]);
		table_last_column(table)->position = FIRST_FIELD_END + i * FIELD_WIDTH;
	}
}

static struct table *begin_block(struct document *document, const char *label,
                                 const char *const fields[FIELDS])
{
	struct table *table = table_begin(document, NULL);

	table->layout = LAYOUT_FIXED;
	add_fields(table, label, fields);
	return table;
}

static uint64_t most_intervals(const struct stats *const stats[FIELDS])
{
	uint64_t most = 0;

	for (size_t i = 0; i < FIELDS; i++)
		if (stats[i])
			most = MAX(most, stats[i]->n);
	return most;
}

/* Adds a row with each field's number of intervals, if some event missed any. */
static void add_uneven_intervals(struct table *table, const struct stats *const stats[FIELDS])
{
	const char *fields[FIELDS] = {0};
	bool uneven = false;

	for (size_t i = 0; i < FIELDS; i++) {
		if (!stats[i])
			continue;
		fields[i] = format_whole(table->arena, stats[i]->n);
		uneven |= stats[i]->n && stats[i]->n != most_intervals(stats);
	}
	if (uneven)
		add_fields(table, "intervals", fields);
}

/* The event that each field of a block shows. Its cell has no value if there is none. */
struct block_events {
	const struct column *columns[FIELDS];
	const struct cell *cells[FIELDS];
	size_t first, width;
};

static struct block_events events_from(const struct result *result, size_t first)
{
	static const struct column no_column = {.name = "cycles", .unit = ""};
	static const struct cell no_cell = {.value = NAN};
	const size_t indexes[FIELDS] = {NO_INDEX, result->cycles_column, first, first + 1};
	struct block_events events = {
		.first = first,
		.width = FIRST_EVENT + MIN(BLOCK_EVENTS, asked_event_count(result) - first)};

	for (size_t i = 0; i < events.width; i++) {
		events.columns[i] =
			indexes[i] == NO_INDEX ? &no_column : &result->columns[indexes[i]];
		events.cells[i] =
			indexes[i] == NO_INDEX ? &no_cell : &result->total->cells[indexes[i]];
	}
	return events;
}

/* Scales a series' mean up to all runs, since its intervals are those of all runs. */
static long double sum_of_intervals(const struct result *result, const struct column *column,
                                    const struct cell *cell)
{
	if (!result->runs || !cell->spread || column->is_level)
		return cell->value;
	const long double sum = cell->value * cell->spread->stats.n;

	return *column->unit ? sum : rintl(sum);
}

static struct table *begin_counts(struct document *document, const struct block_events *events)
{
	struct arena *arena = document->arena;
	const char *headings[FIELDS] = {"intervals", escape_word(arena, events->columns[1]->name)};
	const char *label = "Events";

	for (size_t i = FIRST_EVENT; i < events->width; i++) {
		headings[i] = arena_format(arena, "event %zu", events->first + i - FIRST_EVENT);
		label = arena_format(arena, "%s %s", label,
		                     escape_word(arena, events->columns[i]->code));
	}
	return begin_block(document, label, headings);
}

static void add_counts(struct document *document, const struct block_events *events)
{
	struct arena *arena = document->arena;
	struct table *table = begin_counts(document, events);
	const struct stats *stats[FIELDS] = {0};
	const char *fields[FIELDS] = {0};

	for (size_t i = 1; i < events->width; i++) {
		stats[i] = cell_stats(events->cells[i]);
		fields[i] = format_count(
			arena,
			sum_of_intervals(document->result, events->columns[i], events->cells[i]),
			events->columns[i]->unit);
	}
	fields[0] = format_whole(arena, most_intervals(stats));
	add_fields(table, "total", fields);
	fields[0] = NULL;
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++) {
		for (size_t i = 1; i < events->width; i++)
			fields[i] = format_statistic(arena, stats[i], statistic,
			                             events->columns[i]->unit);
		add_fields(table, statistic_labels[statistic], fields);
	}
	add_uneven_intervals(table, stats);
}

/* The four rows of a pair of ratios. The first also shows over how many intervals they are. */
static void add_ratio_rows(struct table *table, const struct stats *const stats[FIELDS],
                           const char *intervals, const char *other_intervals)
{
	const char *fields[FIELDS] = {intervals, other_intervals};

	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++) {
		for (size_t i = FIRST_EVENT; i < FIELDS && stats[i]; i++)
			fields[i] = format_fixed(table->arena, statistic_of(stats[i], statistic),
			                         RATIO_DECIMALS);
		add_fields(table, statistic_labels[statistic], fields);
		fields[0] = fields[1] = NULL;
	}
}

static const char *per_cycle_label(struct arena *arena, const struct column *cycles)
{
	if (!strcmp(cycles->name, "cycles"))
		return "Events per cycle";
	return arena_format(arena, "Events per cycle (%s%s)", escape_word(arena, cycles->name),
	                    *cycles->unit ? arena_format(arena, "[%s]", cycles->unit) : "");
}

static const struct stats *per_cycle_of(const struct cell *cell)
{
	return cell->distribution ? &cell->distribution->per_cycle : cell_stats(cell);
}

static void add_per_cycle(struct document *document, const struct block_events *events)
{
	struct arena *arena = document->arena;
	const struct stats *stats[FIELDS] = {0};
	const char *fields[FIELDS] = {0};

	for (size_t i = FIRST_EVENT; i < events->width; i++) {
		const long double value = events->cells[i]->value / events->cells[1]->value;

		stats[i] = per_cycle_of(events->cells[i]);
		fields[i] = format_fixed(arena, events->columns[i]->is_level ? NAN : value,
		                         RATIO_DECIMALS);
	}
	struct table *table =
		begin_block(document, per_cycle_label(arena, events->columns[1]), fields);

	add_ratio_rows(table, stats, format_whole(arena, most_intervals(stats)), NULL);
	add_uneven_intervals(table, stats);
}

static void add_ratio_block(struct document *document, const struct ratio *ratio)
{
	struct arena *arena = document->arena;
	const struct stats *const stats[FIELDS] = {NULL, NULL, &ratio->stats[0], &ratio->stats[1]};
	const char *label = arena_format(arena, "Ratio, event %zu/%zu, event %zu/%zu", ratio->a,
	                                 ratio->b, ratio->b, ratio->a);

	add_ratio_rows(begin_block(document, label, (const char *[FIELDS]){0}), stats,
	               format_whole(arena, ratio->stats[0].n),
	               format_whole(arena, ratio->stats[1].n));
}

/* Without -Stats, statistics are an extra, and only for events that have several intervals. */
static bool shows_statistics(const struct document *document, size_t event, int level)
{
	const struct result *result = document->result;

	return has_totals(result) && is_worth_showing(document, event) &&
	       (result->stats_level >= level || (document_shows(document, DETAIL_EXTRA) &&
	                                         cell_stats(&result->total->cells[event])->n > 1));
}

static void add_percentile(struct table *table, const char *heading, size_t event, double fraction)
{
	const char *unit = table->result->columns[event].unit;
	const double found =
		histogram_quantile(cell_histogram(&table->result->total->cells[event]), fraction);
	/* A large one gets no decimals, since a percentile is good to 1%. */
	const double value = found >= 100 ? rint(found) : found;

	table_add_quantity(table, heading, value, unit, format_count(table->arena, value, unit),
	                   STATUS_EXACT);
}

void add_percentiles(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = table_begin(document, "percentiles of the intervals");

	table->row_per_measure = true;
	for (size_t i = 0; i < asked_event_count(result); i++) {
		if (!shows_statistics(document, i, 3))
			continue;
		table_add_row(table);
		table_add(table, "event", NAMES, result->columns[i].name);
		add_percentile(table, "median", i, 0.5);
		add_percentile(table, "p90", i, 0.9);
		add_percentile(table, "p99", i, 0.99);
		table_add_sparkline(table, &result->timeline, i);
	}
}

/* A ratio that was always 0 is a detail, and so is the number of intervals. */
static void add_ratio(struct table *table, size_t numerator, size_t denominator,
                      const struct stats *stats)
{
	const struct column *columns = table->result->columns;
	const bool is_full = document_shows(table->document, DETAIL_FULL);

	if (!stats->n || numerator == denominator || (stats->max == 0 && !is_full))
		return;
	table_add_row(table);
	table_add(table, "ratio", NAMES,
	          arena_format(table->arena, "%s / %s", columns[numerator].name,
	                       columns[denominator].name));
	if (is_full)
		table_add(table, "intervals", NUMBERS, format_whole(table->arena, stats->n));
	table_add_statistics(table, stats, "");
}

static void add_ratio_table(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = table_begin(document, "ratios in an interval");
	const bool pairs = result->stats_level >= 2;
	const size_t cycles = result->cycles_column;

	/* A cycles column that was asked for is among the pairs. Ticks of a clock are a detail. */
	if (result->stats_level >= 1 && cycles != NO_INDEX &&
	    (document_shows(document, DETAIL_FULL) ||
	     column_is_event(&result->columns[cycles], "cycles")) &&
	    (!pairs || result->columns[cycles].unasked))
		for (size_t i = 0; i < asked_event_count(result); i++)
			add_ratio(table, i, cycles, per_cycle_of(&result->total->cells[i]));
	for (size_t i = 0; pairs && i < result->ratio_count; i++) {
		const struct ratio *ratio = &result->ratios[i];

		add_ratio(table, ratio->a, ratio->b, &ratio->stats[0]);
		add_ratio(table, ratio->b, ratio->a, &ratio->stats[1]);
	}
}

void add_interval_statistics(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = table_begin(document, "counts in an interval");

	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct cell *cell = &result->total->cells[i];

		if (!cell_stats(cell)->n || !shows_statistics(document, i, 1))
			continue;
		table_add_row(table);
		table_add(table, "event", NAMES, result->columns[i].name);
		table_add(table, "intervals", NUMBERS,
		          format_whole(table->arena, cell_stats(cell)->n));
		table_add_statistics(table, cell_stats(cell), result->columns[i].unit);
	}
	if (has_totals(result))
		add_ratio_table(document);
}

void add_rabbit_statistics(struct document *document)
{
	const struct result *result = document->result;

	if (!result->stats_level || !has_totals(result))
		return;

	for (size_t first = 0; first < asked_event_count(result); first += BLOCK_EVENTS) {
		const struct block_events events = events_from(result, first);

		add_counts(document, &events);
		add_per_cycle(document, &events);
	}
	for (size_t i = 0; result->stats_level >= 2 && i < result->ratio_count; i++)
		add_ratio_block(document, &result->ratios[i]);
}
