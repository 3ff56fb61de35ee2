#include <math.h>
#include <string.h>

#include "report/sections.h"
#include "report/text_statistics.h"
#include "report/trend.h"

/* A block is a label and four fields, in 80 columns: intervals, cycles, and two events. */
enum { FIELDS = 4, FIRST_EVENT = 2, BLOCK_EVENTS = 2, FIRST_FIELD_END = 29, FIELD_WIDTH = 17 };
enum { RATIO_DECIMALS = 8, SPARKLINE_WIDTH = 40 };

static const struct stats no_stats;

/* The column that each field shows, or NO_INDEX. */
struct block {
	size_t columns[FIELDS];
	size_t width;
};

static void print_fields(struct printer *p, const char *label, const char *const fields[FIELDS])
{
	put_left(p, 2, label);
	for (size_t i = 0; i < FIELDS; i++)
		if (fields[i])
			put_right(p, FIRST_FIELD_END + i * FIELD_WIDTH, fields[i]);
	end_line(p);
}

static void print_block_head(struct printer *p, const char *label, const char *const fields[FIELDS])
{
	end_line(p);
	p->ink = INK_BOLD;
	print_fields(p, label, fields);
}

static uint64_t most_intervals(const struct stats *const stats[FIELDS])
{
	uint64_t most = 0;

	for (size_t i = 0; i < FIELDS; i++)
		if (stats[i])
			most = MAX(most, stats[i]->n);
	return most;
}

/* Only needed where an event missed some intervals, so that one number is not true of all. */
static void print_uneven_intervals(struct printer *p, const struct stats *const stats[FIELDS])
{
	const char *fields[FIELDS] = {0};
	bool uneven = false;

	for (size_t i = 0; i < FIELDS; i++) {
		if (!stats[i])
			continue;
		fields[i] = format_whole(p->arena, stats[i]->n);
		uneven |= stats[i]->n && stats[i]->n != most_intervals(stats);
	}
	if (uneven)
		print_fields(p, "intervals", fields);
}

static struct count count_at(const struct result *result, size_t column)
{
	return column == NO_INDEX ? (struct count){.value = NAN} : result->total.counts[column];
}

static const char *unit_at(const struct result *result, size_t column)
{
	return column == NO_INDEX ? "" : result->columns[column].unit;
}

/* A series' value is that of its mean run, while its intervals are those of all runs. */
static long double sum_of_intervals(const struct result *result, size_t column)
{
	const struct count count = count_at(result, column);

	if (!result->runs || !count.spread || result->columns[column].is_level)
		return count.value;

	const long double sum = count.value * count.spread->stats.n;

	return *result->columns[column].unit ? sum : rintl(sum);
}

static void print_counts_head(struct printer *p, const struct block *block)
{
	const struct result *result = p->result;
	const char *fields[FIELDS] = {"intervals", "cycles"};
	const char *label = "Events";

	if (result->cycles_column != NO_INDEX)
		fields[1] = escape_word(p->arena, result->columns[result->cycles_column].name);
	for (size_t i = FIRST_EVENT; i < block->width; i++) {
		fields[i] = arena_format(p->arena, "event %zu", block->columns[i]);
		label = arena_format(
			p->arena, "%s %s", label,
			escape_word(p->arena, result->columns[block->columns[i]].code));
	}
	print_block_head(p, label, fields);
}

static void print_counts(struct printer *p, const struct block *block)
{
	struct count counts[FIELDS];
	const struct stats *stats[FIELDS] = {0};
	const char *fields[FIELDS] = {0};

	print_counts_head(p, block);
	for (size_t i = 1; i < block->width; i++) {
		counts[i] = count_at(p->result, block->columns[i]);
		stats[i] = &counts[i].stats;
		fields[i] = format_count(p->arena, sum_of_intervals(p->result, block->columns[i]),
		                         unit_at(p->result, block->columns[i]));
	}
	fields[0] = format_whole(p->arena, most_intervals(stats));
	print_fields(p, "total", fields);
	fields[0] = NULL;
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++) {
		for (size_t i = 1; i < block->width; i++)
			fields[i] = format_statistic(p->arena, stats[i], statistic,
			                             unit_at(p->result, block->columns[i]));
		print_fields(p, statistic_label(statistic), fields);
	}
	print_uneven_intervals(p, stats);
}

/* The four rows of a pair of ratios. The first also shows over how many intervals they are. */
static void print_ratio_rows(struct printer *p, const struct stats *const stats[FIELDS],
                             const char *intervals, const char *other_intervals)
{
	const char *fields[FIELDS] = {intervals, other_intervals};

	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++) {
		for (size_t i = FIRST_EVENT; i < FIELDS && stats[i]; i++)
			fields[i] = format_fixed(p->arena, statistic_of(stats[i], statistic),
			                         RATIO_DECIMALS);
		print_fields(p, statistic_label(statistic), fields);
		fields[0] = fields[1] = NULL;
	}
}

static const char *per_cycle_label(struct printer *p)
{
	const struct result *result = p->result;

	if (result->cycles_column == NO_INDEX ||
	    !strcmp(result->columns[result->cycles_column].name, "cycles"))
		return "Events per cycle";

	const struct column *column = &result->columns[result->cycles_column];
	const char *unit = *column->unit ? arena_format(p->arena, "[%s]", column->unit) : "";

	return arena_format(p->arena, "Events per cycle (%s%s)",
	                    escape_word(p->arena, column->name), escape_text(p->arena, unit));
}

static void print_per_cycle(struct printer *p, const struct block *block)
{
	const long double cycles = count_at(p->result, p->result->cycles_column).value;
	const struct stats *stats[FIELDS] = {0};
	const char *fields[FIELDS] = {0};

	for (size_t i = FIRST_EVENT; i < block->width; i++) {
		const struct count *count = &p->result->total.counts[block->columns[i]];
		const bool is_level = p->result->columns[block->columns[i]].is_level;

		stats[i] = count->detail ? &count->detail->per_cycle : &no_stats;
		fields[i] = format_fixed(p->arena, is_level ? NAN : count->value / cycles,
		                         RATIO_DECIMALS);
	}
	print_block_head(p, per_cycle_label(p), fields);
	print_ratio_rows(p, stats, format_whole(p->arena, most_intervals(stats)), NULL);
	print_uneven_intervals(p, stats);
}

static void print_ratio(struct printer *p, const struct ratio *ratio)
{
	const struct stats *const stats[FIELDS] = {NULL, NULL, &ratio->stats[0], &ratio->stats[1]};

	put_heading(p, "  Ratio, event %zu/%zu, event %zu/%zu", ratio->a, ratio->b, ratio->b,
	            ratio->a);
	print_ratio_rows(p, stats, format_whole(p->arena, ratio->stats[0].n),
	                 format_whole(p->arena, ratio->stats[1].n));
}

/* The rate over time, from zero to its greatest. Only zero itself gets the lowest sign. */
static const char *sparkline(struct printer *p, size_t column)
{
	static const char *const signs[2][9] = {{"_", ".", ":", "-", "=", "+", "*", "#", "@"},
	                                        {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
	const struct trend trend = trend_of(p->arena, p->result, column, SPARKLINE_WIDTH);
	struct strings line = {0};
	double greatest = NAN;

	for (size_t i = 0; i < trend.count; i++)
		greatest = fmax(greatest, trend.steps[i].cell.mean);
	for (size_t i = 0; i < trend.count; i++) {
		const double mean = trend.steps[i].cell.mean;
		const size_t level = mean > 0 ? (size_t)ceil(8 * (mean / greatest)) : 0;

		strings_add(p->arena, &line, isnan(mean) ? "?" : signs[p->unicode][level]);
	}
	return isnan(greatest) ? "-" : strings_join(p->arena, &line, "");
}

static void print_percentiles(struct printer *p)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "percentiles of the intervals", .row_per_measure = true};

	table_text_column(&table, "event");
	table_percentile_columns(&table);
	table_text_column(&table, "over_time");
	for (size_t i = 0; i < event_count(result); i++) {
		table_add(&table, escape_word(p->arena, result->columns[i].name));
		table_add_percentiles(&table, &result->total.counts[i], result->columns[i].unit);
		table_add(&table, sparkline(p, i));
	}
	table_print(p, &table);
}

void text_statistics(struct printer *p)
{
	const struct result *result = p->result;
	const size_t events = event_count(result);

	for (size_t first = 0; result->stats_level >= 1 && first < events; first += BLOCK_EVENTS) {
		const struct block block = {{NO_INDEX, result->cycles_column, first, first + 1},
		                            FIRST_EVENT + MIN(BLOCK_EVENTS, events - first)};

		print_counts(p, &block);
		print_per_cycle(p, &block);
	}
	for (size_t i = 0; result->stats_level >= 2 && i < result->ratio_count; i++)
		print_ratio(p, &result->ratios[i]);
	if (result->stats_level >= 3)
		print_percentiles(p);
}
