/* The sections on how counts varied over the intervals: rabbit's blocks, and the page's tables. */
#include <string.h>

#include "report/document.h"

/* A block has a label and four fields, in 80 columns: intervals, cycles, and two events. */
enum { FIELDS = 4, FIRST_EVENT = 2, BLOCK_EVENTS = 2 };
enum { LABEL_START = 2, FIRST_FIELD_END = 29, FIELD_WIDTH = 17 };
enum { RATIO_DECIMALS = 8, SPARKLINE_WIDTH = 40, STYLED_SPARKLINE_WIDTH = 28 };
enum statistic { MINIMUM, MAXIMUM, MEAN, STDDEV, STATISTICS };

static const char *const statistic_labels[STATISTICS] = {"minimum", "maximum", "mean", "std.dev."};
static const struct {
	const char *label;
	double fraction;
} percentiles[] = {{"median", 0.5}, {"p90", 0.9}, {"p99", 0.99}};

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

void table_statistic_columns(struct table *table)
{
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_add_column(table, statistic_labels[statistic], NUMBERS);
}

void table_add_statistics(struct table *table, const struct stats *stats, const char *unit)
{
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_add(table, table->is_styled
		                         ? format_quantity(table->arena,
		                                           statistic_of(stats, statistic), unit)
		                         : format_statistic(table->arena, stats, statistic, unit));
}

static void add_percentile_columns(struct table *table)
{
	for (size_t i = 0; i < LENGTH(percentiles); i++)
		table_add_column(table, percentiles[i].label, NUMBERS);
}

static void add_percentiles(struct table *table, const struct cell *cell, const char *unit)
{
	for (size_t i = 0; i < LENGTH(percentiles); i++) {
		const double value =
			histogram_quantile(cell_histogram(cell), percentiles[i].fraction);

		/* A percentile is good to 1%, so a large one needs no decimals. */
		table_add(table, (table->is_styled ? format_quantity : format_count)(
					 table->arena, value >= 100 ? rint(value) : value, unit));
	}
}

static struct table *begin_block(struct document *document, const char *label,
                                 const char *const headings[FIELDS])
{
	struct table *table = &block_add(document, BLOCK_TABLE, NULL)->table;

	table->layout = LAYOUT_FIXED;
	table_add_column(table, label, PHRASES)->position = LABEL_START;
	for (size_t i = 0; i < FIELDS; i++)
		table_add_column(table, headings[i], NUMBERS)->position =
			FIRST_FIELD_END + i * FIELD_WIDTH;
	return table;
}

static void add_fields(struct table *table, const char *label, const char *const fields[FIELDS])
{
	table_add(table, label);
	for (size_t i = 0; i < FIELDS; i++)
		table_add(table, fields[i]);
}

static uint64_t most_intervals(const struct stats *const stats[FIELDS])
{
	uint64_t most = 0;

	for (size_t i = 0; i < FIELDS; i++)
		if (stats[i])
			most = MAX(most, stats[i]->n);
	return most;
}

/* If an event missed some intervals, one number of intervals is not true of the whole block. */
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

/* A series' value is that of its mean run, while its intervals are those of all runs. */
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

/* The rate over time, from zero to its greatest. Only zero itself gets the lowest sign. */
static const char *sparkline(const struct document *document, size_t column)
{
	static const char *const signs[2][9] = {{"_", ".", ":", "-", "=", "+", "*", "#", "@"},
	                                        {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
	struct plot_step *steps;
	const size_t count = timeline_steps(
		document->arena, &document->result->timeline, column,
		document->is_styled ? STYLED_SPARKLINE_WIDTH : SPARKLINE_WIDTH, &steps);
	struct strings line = {0};
	double greatest = NAN;

	for (size_t i = 0; i < count; i++)
		greatest = fmax(greatest, steps[i].cell.mean);
	for (size_t i = 0; i < count; i++) {
		const double mean = steps[i].cell.mean;
		const size_t level = mean > 0 ? (size_t)ceil(8 * (mean / greatest)) : 0;

		strings_add(document->arena, &line,
		            isnan(mean) ? "?" : signs[document->unicode][level]);
	}
	return isnan(greatest) ? "-" : strings_join(document->arena, &line, "");
}

static void add_percentile_table(struct document *document)
{
	const struct result *result = document->result;
	struct table *table =
		&block_add(document, BLOCK_TABLE, "percentiles of the intervals")->table;

	table->row_per_measure = true;
	table_add_column(table, "event", NAMES);
	add_percentile_columns(table);
	table_add_column(table, "over_time", NAMES);
	for (size_t i = 0; i < asked_event_count(result); i++) {
		if (!is_worth_showing(document, i))
			continue;
		table_add(table, result->columns[i].name);
		add_percentiles(table, &result->total->cells[i], result->columns[i].unit);
		table_add(table, sparkline(document, i));
	}
}

static struct table *begin_interval_table(struct document *document, const char *title,
                                          const char *heading)
{
	struct table *table = &block_add(document, BLOCK_TABLE, title)->table;

	table_add_column(table, heading, NAMES);
	table_add_column(table, "intervals", NUMBERS);
	table_statistic_columns(table);
	return table;
}

static void add_ratio(struct table *table, const struct result *result, size_t numerator,
                      size_t denominator, const struct stats *stats)
{
	if (!stats->n || numerator == denominator || (table->is_styled && stats->max == 0))
		return;
	table_add(table, arena_format(table->arena, "%s / %s", result->columns[numerator].name,
	                              result->columns[denominator].name));
	/* A terminal needs the room for the two names. */
	table_add(table, table->is_styled ? NULL : format_whole(table->arena, stats->n));
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_add(
			table,
			table->is_styled
				? format_quantity(table->arena, statistic_of(stats, statistic), "")
				: format_real(table->arena, statistic_of(stats, statistic)));
}

static void add_ratio_table(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = begin_interval_table(document, "ratios in an interval", "ratio");
	const bool pairs = result->stats_level >= 2;
	const size_t cycles = result->cycles_column;

	/* A cycles column that was asked for is among the pairs. Ticks of a clock say little. */
	if (result->stats_level >= 1 && cycles != NO_INDEX &&
	    (!document->is_styled || column_is_event(&result->columns[cycles], "cycles")) &&
	    (!pairs || result->columns[cycles].unasked))
		for (size_t i = 0; i < asked_event_count(result); i++)
			add_ratio(table, result, i, cycles, per_cycle_of(&result->total->cells[i]));
	for (size_t i = 0; pairs && i < result->ratio_count; i++) {
		const struct ratio *ratio = &result->ratios[i];

		add_ratio(table, result, ratio->a, ratio->b, &ratio->stats[0]);
		add_ratio(table, result, ratio->b, ratio->a, &ratio->stats[1]);
	}
}

void add_interval_statistics(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = begin_interval_table(document, "counts in an interval", "event");

	if (document->is_page)
		add_percentile_columns(table);
	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct cell *cell = &result->total->cells[i];

		if (cell_stats(cell)->n < (document->is_page ? 2 : 1) ||
		    !is_worth_showing(document, i))
			continue;
		table_add(table, result->columns[i].name);
		table_add(table, format_whole(table->arena, cell_stats(cell)->n));
		table_add_statistics(table, cell_stats(cell), result->columns[i].unit);
		if (document->is_page)
			add_percentiles(table, cell, result->columns[i].unit);
	}
	add_ratio_table(document);
}

static void add_rabbit_blocks(struct document *document)
{
	const struct result *result = document->result;

	for (size_t first = 0; first < asked_event_count(result); first += BLOCK_EVENTS) {
		const struct block_events events = events_from(result, first);

		add_counts(document, &events);
		add_per_cycle(document, &events);
	}
	for (size_t i = 0; result->stats_level >= 2 && i < result->ratio_count; i++)
		add_ratio_block(document, &result->ratios[i]);
}

/* rabbit's blocks call events by number. A terminal gets the page's tables, which name them. */
void add_rabbit_statistics(struct document *document)
{
	const struct result *result = document->result;

	if (!result->stats_level || !has_totals(result))
		return;
	(document->is_styled ? add_interval_statistics : add_rabbit_blocks)(document);
	if (result->stats_level >= 3) {
		add_percentile_table(document);
		add_phases(document);
	}
}
