/* The tables that the text report and the page share. Each gives none if it does not apply. */
#pragma once

#include "report/measure.h"
#include "report/table.h"

typedef void table_printer(struct printer *p, const struct table *table);

/* CPUs, cores, sockets, nodes, tasks and ranks. */
void section_rows(struct printer *p, table_printer *print);
void section_regions(struct printer *p, table_printer *print);
/* Over the runs of a series, or the ranks of a job. */
void section_spreads(struct printer *p, table_printer *print);
void section_comparisons(struct printer *p, table_printer *print);

/* A column for each measure, and a cell for each. */
void table_measure_columns(struct table *table, const struct result *result);
void table_add_figures(struct table *table, const struct result *result,
                       const struct figures *figures);
void table_add_measure(struct table *table, const struct measure *measure);
/* The columns minimum, maximum, mean and std.dev., and their cells. */
void table_statistic_columns(struct table *table);
void table_add_statistics(struct table *table, const struct stats *stats, const char *unit);
/* The same for the median and the 90th and 99th percentiles of a count's intervals. */
void table_percentile_columns(struct table *table);
void table_add_percentiles(struct table *table, const struct count *count, const char *unit);
