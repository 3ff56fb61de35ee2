/* perf stat's text, in the columns of perf 6.12, since scripts cut it up by position. */
#include <string.h>

#include "report/format.h"
#include "report/perf/perf.h"

enum {
	TIME_WIDTH = 16,
	COUNT_WIDTH = 18,
	EVENT_WIDTH = 32,
	CGROUP_WIDTH = 16,
	METRIC_WIDTH = 38,
	FIGURE_WIDTH = 8,
	LONE_METRIC_WIDTH = 20,
	FURTHER_METRIC_INDENT = 49,
	SECONDS_WIDTH = 17,
	THREAD_NAME_WIDTH = 16,
	THREAD_ID_WIDTH = 7,
};

static int label_width(enum row_kind kind)
{
	static const int widths[ROW_KINDS] = {[ROW_CPU] = 6,      [ROW_CORE] = 18,
	                                      [ROW_CLUSTER] = 20, [ROW_CACHE] = 22,
	                                      [ROW_DIE] = 12,     [ROW_SOCKET] = 6,
	                                      [ROW_NODE] = 6,     [ROW_THREAD] = THREAD_NAME_WIDTH};

	return widths[kind];
}

static int unit_width(const struct result *result)
{
	size_t width = strlen("unit");

	for (size_t i = 0; i < result->event_count; i++)
		width = MAX(width, strlen(perf_unit(&result->columns[i])));
	return (int)width;
}

static void begin_line(struct printer *p, const struct perf_subject *subject)
{
	const struct row *row = subject->row;

	if (!isnan(subject->time_s))
		fprintf(p->out, "%*.9f ", TIME_WIDTH, subject->time_s);
	if (row->kind == ROW_THREAD)
		fprintf(p->out, "%*s-%-*ld ", THREAD_NAME_WIDTH,
		        escape_text(p->arena, row->name ?: ""), THREAD_ID_WIDTH, row->id);
	if (row_types[row->kind].is_place)
		fprintf(p->out, "%-*s ", label_width(row->kind), perf_row_label(p, row));
	if (row_types[row->kind].is_place && p->perf->rows != ROW_CPU)
		fprintf(p->out, "%4zu ", row->cpus);
}

static void put_cgroup(struct printer *p, const struct row *row)
{
	if (perf_cgroup(p, row))
		fprintf(p->out, " %-*s", CGROUP_WIDTH, escape_text(p->arena, perf_cgroup(p, row)));
}

static const char *figure(struct arena *arena, struct perf_metric metric)
{
	if (!isfinite(metric.value))
		return "";
	return arena_format(arena, "%*.*f%s", FIGURE_WIDTH - (int)strlen(metric.suffix),
	                    metric.decimals, metric.value, metric.suffix);
}

static void put_metric(struct printer *p, struct perf_metric metric)
{
	fprintf(p->out, "%-*s", METRIC_WIDTH,
	        isfinite(metric.value)
	                ? arena_format(p->arena, " # %s %s", figure(p->arena, metric),
	                               escape_text(p->arena, metric.unit))
	                : "");
}

static void put_noise(struct printer *p, const struct cell *cell)
{
	if (p->result->runs > 1 && perf_noise(cell) > 0)
		fprintf(p->out, "  ( +-%6.2f%% )", perf_noise(cell));
}

static void finish_line(struct printer *p, const struct cell *count)
{
	put_noise(p, count);
	if (perf_percent_running(count) < 100)
		fprintf(p->out, "  (%.2f%%)", perf_percent_running(count));
	fputc('\n', p->out);
}

static void print_count(struct printer *p, const struct perf_subject *subject,
                        const struct column *column, const struct cell *count,
                        struct perf_metric metric)
{
	begin_line(p, subject);
	fprintf(p->out, "%*s %-*s %-*s", COUNT_WIDTH, perf_counter_value(p, column, count),
	        unit_width(p->result), escape_text(p->arena, perf_unit(column)), EVENT_WIDTH,
	        escape_text(p->arena, perf_event_name(p->arena, column)));
	put_cgroup(p, subject->row);
	put_metric(p, metric);
	finish_line(p, count);
}

static void print_metric(struct printer *p, const struct perf_subject *subject,
                         struct perf_metric metric)
{
	begin_line(p, subject);
	fprintf(p->out, "%*s", FURTHER_METRIC_INDENT + (p->perf->rows == ROW_CPU ? 8 : 0), "");
	put_metric(p, metric);
	fputc('\n', p->out);
}

static void print_metric_group(struct printer *p, const struct perf_subject *subject,
                               const char *title, const struct cell *count,
                               const struct perf_metrics *metrics)
{
	begin_line(p, subject);
	fprintf(p->out, " %*s%*s", EVENT_WIDTH, title, FURTHER_METRIC_INDENT - EVENT_WIDTH - 1, "");
	put_metric(p, *metrics->items);
	finish_line(p, count);
	for (size_t i = 1; i < metrics->count; i++)
		print_metric(p, subject, metrics->items[i]);
}

static void print_metric_names(struct printer *p, const struct perf_subject *subject,
                               const struct perf_metrics *metrics)
{
	const int indent = label_width(p->perf->rows) + (p->result->cgroup ? CGROUP_WIDTH + 1 : 0);

	fprintf(p->out, " %*s", isnan(subject->time_s) ? indent : 0, "");
	for (size_t i = 0; i < metrics->count; i++)
		fprintf(p->out, "%*s ", LONE_METRIC_WIDTH,
		        escape_text(p->arena, metrics->items[i].unit));
	fputc('\n', p->out);
}

static void print_metric_values(struct printer *p, const struct perf_subject *subject,
                                const struct perf_metrics *metrics)
{
	begin_line(p, subject);
	put_cgroup(p, subject->row);
	for (size_t i = 0; i < metrics->count; i++) {
		const int length = (int)strlen(metrics->items[i].unit);

		fprintf(p->out, "%*s ", length > LONE_METRIC_WIDTH ? length + 1 : LONE_METRIC_WIDTH,
		        figure(p->arena, metrics->items[i]));
	}
	fputc('\n', p->out);
}

const struct perf_writer perf_text_writer = {print_count, print_metric, print_metric_group,
                                             print_metric_names, print_metric_values};

/* perf counts system-wide, even for a command, if it has only events of whole sockets. */
static bool is_of_command(const struct printer *p)
{
	bool has_socket_event = false;

	if (p->perf->target)
		return false;
	for (size_t i = 0; i < p->result->event_count; i++) {
		const struct column *column = &p->result->columns[i];

		if (!column->socket_wide && !column_is_event(column, "duration_time"))
			return true;
		has_socket_event |= column->socket_wide;
	}
	return !has_socket_event;
}

void perf_text_header(struct printer *p)
{
	const char *target = p->perf->target ?: "'system wide'";

	if (is_of_command(p))
		target = arena_format(p->arena, "'%s'",
		                      strings_join(p->arena, &p->result->command, " "));
	fprintf(p->out, "\n Performance counter stats for %s", escape_text(p->arena, target));
	if (p->result->runs > 1)
		fprintf(p->out, " (%zu runs)", p->result->runs);
	fputs(":\n\n", p->out);
}

/* Under --metric-only, the names of the metrics end the line. */
void perf_text_interval_header(struct printer *p)
{
	const enum row_kind kind = p->perf->rows;

	fprintf(p->out, "#%*s", TIME_WIDTH - 1, "time");
	if (kind == ROW_THREAD)
		fprintf(p->out, " %*s-%-*s", THREAD_NAME_WIDTH, "comm", THREAD_ID_WIDTH, "pid");
	else if (kind != ROW_TOTAL)
		fprintf(p->out, " %-*s%s", label_width(kind), perf_row_heading(kind),
		        kind == ROW_CPU ? "" : " cpus");
	if (!p->perf->metric_only)
		fprintf(p->out, " %*s %*s events\n", COUNT_WIDTH, "counts", unit_width(p->result),
		        "unit");
}

static void print_table_of_runs(struct printer *p, const struct spread *runs, int decimals)
{
	const double mean = runs->stats.mean;
	const int indent =
		(int)strspn(arena_format(p->arena, " %*.*f", SECONDS_WIDTH, decimals, mean), " ");

	fprintf(p->out, "%*s# Table of individual measurements:\n", indent, "");
	for (size_t i = 0; i < runs->count; i++) {
		const double run = runs->values[i];
		/* A mark, and one more for each 5% by which the run differs. */
		const int marks = 1 + (run > 0 ? (int)fmin(fabs(run - mean) / run * 20, 1000) : 0);

		fprintf(p->out, " %*.*f (%+.*f) ", SECONDS_WIDTH, decimals, run, decimals,
		        run - mean);
		for (int j = 0; j < marks; j++)
			fputc('#', p->out);
		fputc('\n', p->out);
	}
	fprintf(p->out, "\n%*s# Final result:\n", indent, "");
}

static void print_mean_time(struct printer *p, const struct cell *time)
{
	const struct stats *runs = &time->spread->stats;
	const double error = stats_stddev(runs) / sqrt((double)runs->n);
	int decimals = 2;

	/* Enough for three digits of the error. */
	for (double rest = error; rest < 1 && decimals < 11; rest *= 10)
		decimals++;
	if (p->perf->table)
		print_table_of_runs(p, time->spread, decimals);
	fprintf(p->out, " %*.*f +- %.*f seconds time elapsed", SECONDS_WIDTH, decimals, runs->mean,
	        decimals, error);
	put_noise(p, time);
}

/* As in perf, the time goes on while --control has the counters disabled. */
static double elapsed_seconds(const struct result *result)
{
	const double life_s =
		row_resource(result->total, RESOURCE_REAL_TIME) - result->extent.delay_s;

	return result->extent.controlled && life_s > 0 ? life_s : row_seconds(result->total);
}

void perf_text_footer(struct printer *p)
{
	const struct row *total = p->result->total;
	const struct cell *time = &total->resources[RESOURCE_TIME];
	const bool is_mean = p->result->runs > 1 && time->spread;

	if (p->result->event_count)
		fputc('\n', p->out);
	if (is_mean)
		print_mean_time(p, time);
	else if (isnan(elapsed_seconds(p->result)))
		fprintf(p->out, " %*s seconds time elapsed", SECONDS_WIDTH, "<not counted>");
	else
		fprintf(p->out, " %*.9f seconds time elapsed", SECONDS_WIDTH,
		        elapsed_seconds(p->result));
	if (!is_mean && is_of_command(p) && result_has_usage(p->result))
		fprintf(p->out, "\n\n %*.9f seconds user\n %*.9f seconds sys\n", SECONDS_WIDTH,
		        row_resource(total, RESOURCE_USER_TIME), SECONDS_WIDTH,
		        row_resource(total, RESOURCE_SYSTEM_TIME));
	fputs("\n\n", p->out);
}
