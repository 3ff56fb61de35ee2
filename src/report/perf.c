/* perf stat's -x and -j, as of perf 6.1. Both have the same fields, so one writer serves. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json_writer.h"
#include "report/csv.h"
#include "report/formats.h"
#include "report/measure.h"
#include "report/perf_metric.h"

/* What a run of lines is about. */
struct subject {
	double time_s;         /* NAN but under -I */
	const struct row *row; /* NULL for the total */
	const char *region;    /* NULL for the whole run */
	const struct figures *figures;
};

struct line {
	struct printer *p;
	size_t fields;
};

static void begin_field(struct line *line, const char *key)
{
	if (!line->p->separator)
		fprintf(line->p->out, "%s\"%s\" : ", line->fields ? ", " : "{", key);
	else if (line->fields)
		fputs(line->p->separator, line->p->out);
	line->fields++;
}

/* Text of our own, which needs no escaping. */
static void put_word(struct line *line, const char *key, const char *word)
{
	begin_field(line, key);
	fprintf(line->p->out, line->p->separator ? "%s" : "\"%s\"", word);
}

static void put_text(struct line *line, const char *key, const char *text)
{
	begin_field(line, key);
	if (line->p->separator)
		csv_put_text(line->p, line->p->separator, text);
	else
		json_quote(line->p->out, text);
}

static void put_number(struct line *line, const char *key, double number, int decimals)
{
	begin_field(line, key);
	if (isfinite(number))
		fprintf(line->p->out, "%.*f", decimals, number);
	else if (!line->p->separator)
		fputs("null", line->p->out);
}

static void put_row(struct line *line, const struct row *row)
{
	struct printer *p = line->p;
	const bool bare_cpu = row->kind == ROW_CPU && !p->separator;

	put_text(line, row_kind_name(row->kind),
	         bare_cpu ? arena_format(p->arena, "%ld", row->id) : row_label(p->arena, row));
	if (row->kind == ROW_CORE || row->kind == ROW_SOCKET || row->kind == ROW_NODE)
		put_number(line, "aggregate-number", (double)row->cpus, 0);
}

static struct line begin_line(struct printer *p, const struct subject *subject)
{
	struct line line = {p, 0};

	if (!isnan(subject->time_s)) {
		begin_field(&line, "interval");
		fprintf(p->out, "%*.9f", p->separator ? 16 : 0, subject->time_s);
	}
	if (subject->row)
		put_row(&line, subject->row);
	return line;
}

static void finish_line(const struct line *line)
{
	fputs(line->p->separator ? "\n" : "}\n", line->p->out);
}

static const char *event_name(struct arena *arena, const struct column *column)
{
	if (!column->narrowed)
		return column->name;

	const bool ends_with_slash = *column->name && column->name[strlen(column->name) - 1] == '/';

	return arena_format(arena, "%s%s", column->name, ends_with_slash ? "u" : ":u");
}

static const char *counter_value(const struct printer *p, const struct column *column,
                                 const struct count *count)
{
	const bool is_clock = perf_is_clock(column);
	const long double value = perf_value(count) / (is_clock ? NS_PER_MS : 1);
	const bool is_whole = !is_clock && (!*column->unit || !strcmp(column->unit, "ns"));

	if (count->status >= STATUS_NOT_SUPPORTED)
		return "<not supported>";
	if (!isfinite(value))
		return "<not counted>";
	/* Zero means zero, which the mean of a rare event or a very short time is not. */
	if (!p->separator || (value > 0 && value <= (is_whole ? 0.5 : 0.005)))
		return arena_format(p->arena, "%.6Lf", value);
	return arena_format(p->arena, "%.*Lf", is_whole ? 0 : 2, value);
}

/* The standard error of the mean over the runs, as a percentage of it. */
static double noise(const struct count *count)
{
	if (!isfinite(perf_value(count)) || count->value == 0)
		return 0;
	if (!count->spread)
		return NAN;

	const struct stats *runs = &count->spread->stats;

	return 100 * stats_stddev(runs) / sqrt((double)runs->n) / fabs(runs->mean);
}

static double percent_running(const struct count *count)
{
	if (count->status == STATUS_ESTIMATED)
		return fmin(100 * count->coverage, 99.99);
	return count->status == STATUS_NOT_COUNTED ? 0 : 100;
}

static void print_count(struct printer *p, const struct subject *subject,
                        const struct column *column, const struct count *count,
                        struct perf_metric metric)
{
	struct line line = begin_line(p, subject);
	const bool has_metric = isfinite(metric.value);

	put_word(&line, "counter-value", counter_value(p, column, count));
	put_text(&line, "unit", perf_is_clock(column) ? "msec" : column->unit);
	put_text(&line, "event",
	         name_in_region(p->arena, event_name(p->arena, column), subject->region));
	if (p->result->cgroup)
		put_text(&line, "cgroup", p->result->cgroup);
	if (p->result->runs > 1) {
		put_number(&line, "variance", noise(count), 2);
		if (p->separator && isfinite(noise(count)))
			fputc('%', p->out);
	}
	put_number(&line, "event-runtime", (double)count->running_ns, 0);
	put_number(&line, "pcnt-running", percent_running(count), 2);
	if (p->separator)
		put_number(&line, "metric-value", metric.value, metric.decimals);
	else
		put_number(&line, "metric-value", has_metric ? metric.value : 0, 6);
	put_word(&line, "metric-unit", has_metric ? metric.unit : "");
	finish_line(&line);
}

static void print_event(struct printer *p, const struct subject *subject, size_t column)
{
	print_count(p, subject, &p->result->columns[column], &subject->figures->counts[column],
	            perf_metric_of(p->result, subject->figures, column));
}

/* perf's way with a further metric: a line whose other fields are empty, or in JSON left out. */
static void print_metric_line(struct printer *p, const struct subject *subject, double value,
                              const char *unit)
{
	struct line line = begin_line(p, subject);
	const int empty_fields = 5 + (p->result->cgroup != NULL) + (p->result->runs > 1);

	for (int i = 0; p->separator && i < empty_fields; i++)
		begin_field(&line, "");
	begin_field(&line, "metric-value");
	fputs(isfinite(value) ? format_fixed(p->arena, value, 6)
	      : p->separator  ? ""
	                      : "null",
	      p->out);
	put_text(&line, "metric-unit", unit);
	finish_line(&line);
}

static void print_metrics(struct printer *p, const struct subject *subject)
{
	for (size_t i = 0; i < p->result->metric_count; i++) {
		const struct metric *metric = &p->result->metrics[i];
		const struct derived *derived = &subject->figures->metrics[i];
		const char *name = name_in_region(p->arena, metric->name, subject->region);

		if (!metric->implied)
			print_metric_line(
				p, subject,
				derived->status <= STATUS_ESTIMATED ? derived->value : NAN,
				*metric->unit
					? arena_format(p->arena, "%s [%s]", name, metric->unit)
					: name);
	}
}

static void print_subject(struct printer *p, const struct subject *subject)
{
	for (size_t i = 0; i < event_count(p->result); i++)
		print_event(p, subject, i);
	print_metrics(p, subject);
}

static struct subject row_subject(double time_s, const struct row *row)
{
	return (struct subject){time_s, row, NULL, &row->figures};
}

/* perf goes through CPUs and threads event by event, and through the others one by one. */
static void print_rows(struct printer *p, double time_s, struct rows rows, enum row_kind kind)
{
	const bool by_event = kind == ROW_CPU || kind >= ROW_THREAD;

	for (size_t column = 0; by_event && column < event_count(p->result); column++) {
		for (size_t i = 0; i < rows.count; i++) {
			const struct subject subject = row_subject(time_s, &rows.items[i]);

			print_event(p, &subject, column);
		}
	}
	for (size_t i = 0; i < rows.count; i++) {
		const struct subject subject = row_subject(time_s, &rows.items[i]);

		(by_event ? print_metrics : print_subject)(p, &subject);
	}
}

/* As in perf, a breakdown that was asked for takes the place of the total. */
static void print_breakdown(struct printer *p, const struct subject *total, struct rows all)
{
	size_t printed = 0;

	for (enum row_kind kind = p->result->pinned ? ROW_CORE : ROW_CPU; kind < ROW_RANK; kind++) {
		const struct rows rows = rows_of_kind(all, kind);

		print_rows(p, total->time_s, rows, kind);
		printed += rows.count;
	}
	if (!printed)
		print_subject(p, total);
}

static void print_calls(struct printer *p, const struct subject *subject, uint64_t calls)
{
	const struct perf_metric none = {.value = NAN};
	const struct column duration = {.name = "duration_time", .unit = "ns"};
	const uint64_t ns = (uint64_t)llround(subject->figures->elapsed_s * NS_PER_S);

	print_count(p, subject, &(struct column){.name = "calls", .unit = ""},
	            &(struct count){.value = calls, .running_ns = ns}, none);
	print_count(p, subject, &duration, &(struct count){.value = ns, .running_ns = ns}, none);
	for (size_t i = 0; i < event_count(p->result); i++)
		if (strcmp(p->result->columns[i].name, duration.name))
			print_event(p, subject, i);
	print_metrics(p, subject);
}

static void print_region(struct printer *p, double time_s, const struct region *region)
{
	if (!region->thread_count)
		print_calls(p, &(struct subject){time_s, NULL, region->name, &region->figures},
		            region->calls);
	for (size_t i = 0; i < region->thread_count; i++) {
		const struct region_thread *thread = &region->threads[i];
		const struct row row = {.kind = ROW_THREAD, .id = thread->id, .name = thread->name};

		print_calls(p, &(struct subject){time_s, &row, region->name, &thread->figures},
		            thread->calls);
	}
}

static void print_comparison(struct printer *p, const struct subject *subject, size_t index)
{
	const struct comparison *comparison = &p->result->comparisons[index];

	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct change *change = &comparison->changes[i];
		const char *name = name_in_region(p->arena, change->name, change->region);

		print_metric_line(p, subject,
		                  change->status <= STATUS_ESTIMATED ? 100 * change->change : NAN,
		                  arena_format(p->arena, "%%change %zu %s %s %s %s", index + 1,
		                               escape_word(p->arena, name), format_verdict(change),
		                               format_change(p->arena, change->low),
		                               format_change(p->arena, change->high)));
	}
}

/* After intervals there are no totals, which a script would add in. */
void perf_report(struct printer *p)
{
	const struct result *result = p->result;
	const struct subject total = {.time_s = p->intervals ? result->total.elapsed_s : NAN,
	                              .figures = &result->total};

	if (!p->intervals)
		print_breakdown(p, &total, (struct rows){result->rows, result->row_count});
	for (size_t i = 0; i < result->region_count; i++)
		print_region(p, total.time_s, &result->regions[i]);
	for (size_t i = 0; i < result->comparison_count; i++)
		print_comparison(p, &total, i);
}

void perf_interval(struct printer *p, const struct interval *interval)
{
	print_breakdown(p,
	                &(struct subject){.time_s = interval->end_s, .figures = &interval->figures},
	                (struct rows){interval->rows, interval->row_count});
}

void perf_comments(struct printer *p)
{
	const struct result *result = p->result;

	for (size_t i = 0; i < event_count(result); i++) {
		const struct column *column = &result->columns[i];

		if (p->intervals && column->total_only)
			fprintf(p->out, "# note: %s has no intervals; its total is %s %s\n",
			        escape_text(p->arena, column->name),
			        counter_value(p, column, &result->total.counts[i]),
			        perf_is_clock(column) ? "msec"
			        : *column->unit       ? escape_text(p->arena, column->unit)
			                              : "events");
		if (column->socket_wide)
			fprintf(p->out,
			        "# note: %s counts the whole socket, whatever else ran there\n",
			        escape_text(p->arena, column->name));
	}
	for (size_t i = 0; i < result->gate_count; i++)
		fprintf(p->out, "# gate %s\n", format_gate(p->arena, &result->gates[i]));
	for (size_t i = 0; i < result->notes.count; i++)
		fprintf(p->out, "# note: %s\n", escape_text(p->arena, result->notes.items[i]));
}
