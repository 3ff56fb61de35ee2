/* Events and metrics as one list, since most tables and plots treat them alike. */
#pragma once

#include "report/format.h"

/* The columns that were asked for. They come first. */
size_t event_count(const struct result *result);
/* Those events, then the metrics. */
size_t measure_count(const struct result *result);

/* False where only regions were counted. */
bool has_totals(const struct result *result);

struct measure {
	const char *name, *unit;
	bool is_real; /* not a count */
	bool adds_up;
	long double value;
	enum status status;
	const struct spread *spread;
};

struct measure measure_of(const struct result *result, const struct figures *figures, size_t index);
/* As one word, with the unit unless it is an event's: "Bandwidth[MB/s]". */
const char *measure_heading(struct arena *arena, const struct measure *measure);
/* A value of that measure, such as its own, its mean or its least. */
const char *format_measure(struct arena *arena, const struct measure *measure, long double value);

/* "page-faults@solve", or just the name if the region is NULL. */
const char *name_in_region(struct arena *arena, const char *name, const char *region);

struct rows {
	const struct row *items;
	size_t count;
};

struct rows rows_of_kind(struct rows all, enum row_kind kind);
/* perf's: "CPU3", "S0-D0-C1", "S0", "N0", "worker-4711". */
const char *row_label(struct arena *arena, const struct row *row);

/* A reading, such as a temperature, has no rate. */
double count_per_second(const struct result *result, const struct figures *figures, size_t column);

enum statistic { STATISTIC_MIN, STATISTIC_MAX, STATISTIC_MEAN, STATISTIC_STDDEV, STATISTICS };

const char *statistic_label(enum statistic statistic);
/* NAN where there were no values. */
double statistic_of(const struct stats *stats, enum statistic statistic);
/* Of counts in that unit. */
const char *format_statistic(struct arena *arena, const struct stats *stats,
                             enum statistic statistic, const char *unit);
