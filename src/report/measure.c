#include "report/measure.h"

#include <math.h>

size_t event_count(const struct result *result)
{
	size_t count = result->column_count;

	while (count && result->columns[count - 1].unasked)
		count--;
	return count;
}

size_t measure_count(const struct result *result)
{
	return event_count(result) + result->metric_count;
}

bool has_totals(const struct result *result)
{
	for (size_t i = 0; i < result->column_count; i++)
		if (status_has_value(result->total.counts[i].status))
			return true;
	return !result->region_count;
}

struct measure measure_of(const struct result *result, const struct figures *figures, size_t index)
{
	const size_t events = event_count(result);

	if (index < events) {
		const struct column *column = &result->columns[index];
		const struct count *count = &figures->counts[index];

		return (struct measure){column->name,      column->unit, false,
		                        !column->is_level, count->value, count->status,
		                        count->spread};
	}

	const struct metric *metric = &result->metrics[index - events];
	const struct derived *derived = &figures->metrics[index - events];

	return (struct measure){metric->name,   metric->unit,    true,           false,
	                        derived->value, derived->status, derived->spread};
}

const char *measure_heading(struct arena *arena, const struct measure *measure)
{
	if (!measure->is_real || !*measure->unit)
		return escape_word(arena, measure->name);
	return escape_word(arena, arena_format(arena, "%s[%s]", measure->name, measure->unit));
}

const char *format_measure(struct arena *arena, const struct measure *measure, long double value)
{
	return measure->is_real ? format_real(arena, (double)value)
	                        : format_count(arena, value, measure->unit);
}

const char *name_in_region(struct arena *arena, const char *name, const char *region)
{
	return region ? arena_format(arena, "%s@%s", name, region) : name;
}

struct rows rows_of_kind(struct rows all, enum row_kind kind)
{
	struct rows rows = {0};

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i].kind == kind && !rows.count++)
			rows.items = &all.items[i];
	return rows;
}

const char *row_label(struct arena *arena, const struct row *row)
{
	switch (row->kind) {
	case ROW_CPU:
		return arena_format(arena, "CPU%ld", row->id);
	case ROW_CORE:
		return arena_format(arena, "S%ld-D%ld-C%ld", row->socket, row->die, row->id);
	case ROW_SOCKET:
		return arena_format(arena, "S%ld", row->id);
	case ROW_NODE:
		return arena_format(arena, "N%ld", row->id);
	default:
		return arena_format(arena, "%s-%ld", row->name ? row->name : "", row->id);
	}
}

double count_per_second(const struct result *result, const struct figures *figures, size_t column)
{
	if (result->columns[column].is_level)
		return NAN;
	return (double)(figures->counts[column].value / figures->elapsed_s);
}

const char *statistic_label(enum statistic statistic)
{
	static const char *const labels[STATISTICS] = {"minimum", "maximum", "mean", "std.dev."};

	return labels[statistic];
}

double statistic_of(const struct stats *stats, enum statistic statistic)
{
	const double values[] = {stats->min, stats->max, stats->mean, stats_stddev(stats)};

	return stats->n ? values[statistic] : NAN;
}

const char *format_statistic(struct arena *arena, const struct stats *stats,
                             enum statistic statistic, const char *unit)
{
	const double value = statistic_of(stats, statistic);

	return statistic < STATISTIC_MEAN ? format_count(arena, value, unit)
	                                  : format_fixed(arena, value, 3);
}
