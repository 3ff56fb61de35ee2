#include "report/sections.h"

#include <math.h>

static const struct {
	const char *label;
	double fraction;
} percentiles[] = {{"median", 0.5}, {"p90", 0.9}, {"p99", 0.99}};

void table_measure_columns(struct table *table, const struct result *result)
{
	for (size_t i = 0; i < measure_count(result); i++) {
		const struct measure measure = measure_of(result, &result->total, i);

		table_number_column(table, measure_heading(table->arena, &measure));
	}
}

void table_add_measure(struct table *table, const struct measure *measure)
{
	table_add_value(table, format_measure(table->arena, measure, measure->value),
	                measure->status);
}

void table_add_figures(struct table *table, const struct result *result,
                       const struct figures *figures)
{
	for (size_t i = 0; i < measure_count(result); i++) {
		const struct measure measure = measure_of(result, figures, i);

		table_add_measure(table, &measure);
	}
}

void table_statistic_columns(struct table *table)
{
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_number_column(table, statistic_label(statistic));
}

void table_add_statistics(struct table *table, const struct stats *stats, const char *unit)
{
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_add(table, format_statistic(table->arena, stats, statistic, unit));
}

void table_percentile_columns(struct table *table)
{
	for (size_t i = 0; i < LENGTH(percentiles); i++)
		table_number_column(table, percentiles[i].label);
}

void table_add_percentiles(struct table *table, const struct count *count, const char *unit)
{
	const struct histogram *histogram = count->detail ? count->detail->histogram : NULL;

	for (size_t i = 0; i < LENGTH(percentiles); i++) {
		const double value = histogram_quantile(histogram, percentiles[i].fraction);

		/* It is good to 1% only. */
		table_add(table,
		          format_count(table->arena, value >= 100 ? rint(value) : value, unit));
	}
}
