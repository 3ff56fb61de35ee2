/*
 * What the printers of perf stat's formats share. perf.c chooses the lines of pcount's own dialect,
 * and perf_stat.c those of perf stat's. perf_fields.c writes them for -x and -j, and perf_text.c as
 * perf's text. perf_values.c has the numbers and names that go into them.
 */
#pragma once

#include "report/perf/perf_stat.h"

/* What some lines are about. */
struct perf_subject {
	double time_s; /* NAN except under -I */
	const struct row *row;
};

/* The figure that perf stat shows beside an event: "1.92 insn per cycle", "76.137 K/sec". */
struct perf_metric {
	double value; /* NAN if there is none */
	int decimals;
	const char *unit;
	const char *suffix; /* what follows the digits in the text, such as "%" */
};

struct perf_metrics {
	struct perf_metric *items;
	size_t count;
};

/* What the command line said of a column's event. It is all zero in a saved run. */
static inline const struct event *perf_event_of(const struct column *column)
{
	static const struct event none;

	return column->event ?: &none;
}

/* NAN for a count that is incomplete, as perf's formats have no way to say that. */
long double perf_value(const struct cell *cell);
/* The standard error of the mean over the runs, as a percentage of it. */
double perf_noise(const struct cell *count);
double perf_percent_running(const struct cell *count);
const char *perf_counter_value(const struct printer *p, const struct column *column,
                               const struct cell *count);
const char *perf_unit(const struct column *column);
const char *perf_event_name(struct arena *arena, const struct column *column);
/* The name of an event or metric, with the region that the row belongs to, if any. */
const char *perf_name_in_row(struct arena *arena, const char *name, const struct row *row);
const char *perf_row_label(const struct printer *p, const struct row *row);
/* What perf calls a kind of row in a heading: "comm-pid". */
const char *perf_row_heading(enum row_kind kind);
/* NULL if no cgroup is counted. */
const char *perf_cgroup(const struct printer *p, const struct row *row);
/* The count of a generic event that was made in the same modes and on the same PMU, or NAN. */
double perf_related_count(const struct result *result, const struct row *row, const char *name,
                          const struct column *event);
bool perf_is_event(const struct column *column, const char *name);
struct perf_metric perf_metric_of(const struct result *result, const struct row *row, size_t index);

/* One format's way to write each kind of line. */
struct perf_writer {
	void (*count)(struct printer *p, const struct perf_subject *subject,
	              const struct column *column, const struct cell *count,
	              struct perf_metric metric);
	/* A further metric of the event above. */
	void (*metric)(struct printer *p, const struct perf_subject *subject,
	               struct perf_metric metric);
	/* Metrics under a title such as "TopdownL1". `count` is that of one of their events. */
	void (*metric_group)(struct printer *p, const struct perf_subject *subject,
	                     const char *title, const struct cell *count,
	                     const struct perf_metrics *metrics);
	/* The lines of --metric-only. */
	void (*metric_names)(struct printer *p, const struct perf_subject *subject,
	                     const struct perf_metrics *metrics);
	void (*metric_values)(struct printer *p, const struct perf_subject *subject,
	                      const struct perf_metrics *metrics);
};

extern const struct perf_writer perf_fields_writer, perf_text_writer;

/* A metric of pcount's own dialect, which has a line to itself and all its digits. */
void perf_fields_named_value(struct printer *p, const struct perf_subject *subject, double value,
                             const char *unit);
void perf_text_header(struct printer *p);
void perf_text_interval_header(struct printer *p);
void perf_text_footer(struct printer *p);
