/*
 * perf stat's -x and -j. Both have the same fields, so one writer serves. pcount's own dialect
 * follows perf 6.1 and quotes users' text. perf stat's dialect follows perf 6.12 to the letter.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "report/format.h"
#include "report/perf.h"

struct perf_line {
	struct printer *p;
	size_t fields;
};

/* perf shows task-clock and cpu-clock in milliseconds. */
static bool is_clock(const struct column *column)
{
	return column_is_event(column, "task-clock");
}

/* The length of the "cpu_core/" of a name, or 0. */
static size_t pmu_length(const struct column *column)
{
	const char *slash = strchr(column->name, '/');

	return slash ? (size_t)(slash + 1 - column->name) : 0;
}

bool perf_is_event(const struct column *column, const char *name)
{
	const char *word = column->name + pmu_length(column);
	char generic[32];

	if (word == column->name)
		return column_is_event(column, name);
	snprintf(generic, sizeof generic, "%.*s", (int)strcspn(word, "/"), word);
	return column_is_event(&(struct column){.name = generic}, name);
}

const char *perf_unit(const struct column *column)
{
	return is_clock(column) ? "msec" : column->unit;
}

long double perf_value(const struct cell *cell)
{
	return cell->status <= STATUS_ESTIMATED ? cell->value : NAN;
}

static double cpu_time_ns(const struct result *result, const struct row *row)
{
	for (size_t i = 0; i < asked_event_count(result); i++)
		if (is_clock(&result->columns[i]))
			return (double)perf_value(&row->cells[i]);
	return NAN;
}

double perf_related_count(const struct result *result, const struct row *row, const char *name,
                          const struct column *event)
{
	if (!name)
		return row_seconds(row);
	if (!strcmp(name, "task-clock"))
		return cpu_time_ns(result, row);
	for (size_t i = 0; i < result->event_count; i++)
		if (column_scope(&result->columns[i]) == column_scope(event) &&
		    pmu_length(&result->columns[i]) == pmu_length(event) &&
		    !strncmp(result->columns[i].name, event->name, pmu_length(event)) &&
		    perf_is_event(&result->columns[i], name))
			return (double)perf_value(&row->cells[i]);
	return NAN;
}

struct perf_metric perf_metric_of(const struct result *result, const struct row *row, size_t index)
{
	static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
	const struct column *event = &result->columns[index];
	const double value = event->is_level ? NAN : (double)perf_value(&row->cells[index]);

	for (const struct obvious_ratio *ratio = obvious_ratios; ratio->name; ratio++)
		if (perf_is_event(event, ratio->numerator))
			return (struct perf_metric){
				(*ratio->factor ? strtod(ratio->factor, NULL) : 1) * value /
					perf_related_count(result, row, ratio->denominator, event),
				ratio->perf_decimals, ratio->perf_unit,
				*ratio->unit == '%'         ? "%"
				: ratio->perf_decimals == 2 ? " "
							    : ""};
	double per_second = value * NS_PER_S / cpu_time_ns(result, row);
	size_t thousands = 0;

	for (; per_second > 1000 && thousands + 1 < LENGTH(units); thousands++)
		per_second /= 1000;
	return (struct perf_metric){per_second, 3, units[thousands], ""};
}

/* The region that a row is, or lies in; else NULL. */
static const char *region_of(const struct row *row)
{
	for (; row; row = row->parent)
		if (!row_types[row->kind].has_id)
			return row->name;
	return NULL;
}

static void begin_field(struct perf_line *line, const char *key)
{
	if (!line->p->separator)
		fprintf(line->p->out, "%s\"%s\" : ", line->fields ? ", " : "{", key);
	else if (line->fields)
		fputs(line->p->separator, line->p->out);
	line->fields++;
}

/* Text of our own, which needs no escaping. */
static void put_word(struct perf_line *line, const char *key, const char *word)
{
	begin_field(line, key);
	fprintf(line->p->out, line->p->separator ? "%s" : "\"%s\"", word);
}

static void put_text(struct perf_line *line, const char *key, const char *text)
{
	begin_field(line, key);
	if (line->p->separator && line->p->perf)
		fputs(escape_text(line->p->arena, text), line->p->out);
	else if (line->p->separator)
		csv_put_text(line->p, line->p->separator, text);
	else
		json_quote(line->p->out, text);
}

static void put_number(struct perf_line *line, const char *key, double number, int decimals)
{
	begin_field(line, key);
	if (isfinite(number))
		fprintf(line->p->out, "%.*f", decimals, number);
	else if (!line->p->separator)
		fputs("null", line->p->out);
}

const char *perf_row_label(const struct printer *p, const struct row *row)
{
	return p->perf && row->perf_name ? row->perf_name : row_label(p->arena, row);
}

const char *perf_cgroup(const struct printer *p, const struct row *row)
{
	return row->kind == ROW_CGROUP ? row->name : p->result->cgroup;
}

const char *perf_row_heading(enum row_kind kind)
{
	return kind == ROW_THREAD ? "comm-pid" : row_types[kind].name;
}

/* Under -A, the cores of percore take the place of CPUs, and have as many fields. */
static void put_row(struct perf_line *line, const struct row *row)
{
	struct printer *p = line->p;
	const bool bare_cpu = row->kind == ROW_CPU && !p->separator;

	put_text(line, row_types[row->kind].name,
	         bare_cpu ? arena_format(p->arena, "%ld", row->id) : perf_row_label(p, row));
	if (row_types[row->kind].is_place && (p->perf ? p->perf->rows : row->kind) != ROW_CPU)
		put_number(line, "aggregate-number", (double)row->cpus, 0);
}

static struct perf_line begin_line(struct printer *p, const struct perf_subject *subject)
{
	struct perf_line line = {p, 0};

	if (!isnan(subject->time_s)) {
		begin_field(&line, "interval");
		fprintf(p->out, "%*.9f", p->separator && !p->perf ? 16 : 0, subject->time_s);
	} else if (p->separator && p->perf && p->perf->summary && !p->perf->no_csv_summary) {
		put_word(&line, "", "summary");
	}
	if (row_types[subject->row->kind].has_id && subject->row->kind != ROW_CGROUP)
		put_row(&line, subject->row);
	return line;
}

static void finish_line(const struct perf_line *line)
{
	fputs(line->p->separator ? "\n" : "}\n", line->p->out);
}

const char *perf_event_name(struct arena *arena, const struct column *column)
{
	const char *name = column->perf_name ?: column->name;
	const bool ends_with_slash = *name && name[strlen(name) - 1] == '/';

	return column->narrowed ? arena_format(arena, "%s%s", name, ends_with_slash ? "u" : ":u")
	                        : name;
}

const char *perf_counter_value(const struct printer *p, const struct column *column,
                               const struct cell *count)
{
	const long double value = perf_value(count) / (is_clock(column) ? NS_PER_MS : 1);
	const bool is_whole = !is_clock(column) && (!*column->unit || !strcmp(column->unit, "ns"));

	if (count->status >= STATUS_NOT_SUPPORTED)
		return "<not supported>";
	if (!isfinite(value))
		return "<not counted>";
	if (p->perf && !p->perf->json)
		return arena_format(p->arena, p->perf->no_big_num ? "%.*Lf" : "%'.*Lf",
		                    is_whole ? 0 : 2, value);
	/* The mean of a rare event, or a very short time, must not be rounded to zero. */
	if (!p->separator || (value > 0 && value <= (is_whole ? 0.5 : 0.005)))
		return arena_format(p->arena, "%.6Lf", value);
	return arena_format(p->arena, "%.*Lf", is_whole ? 0 : 2, value);
}

double perf_noise(const struct cell *count)
{
	if (!isfinite(perf_value(count)) || count->value == 0)
		return 0;
	if (!count->spread)
		return NAN;

	const struct stats *runs = &count->spread->stats;

	return 100 * stats_stddev(runs) / sqrt((double)runs->n) / fabs(runs->mean);
}

double perf_percent_running(const struct cell *count)
{
	if (count->status == STATUS_ESTIMATED)
		return fmin(100 * count->coverage, 99.99);
	return count->status == STATUS_NOT_COUNTED ? 0 : 100;
}

static void put_metric(struct perf_line *line, struct perf_metric metric)
{
	const struct printer *p = line->p;
	const bool has_metric = isfinite(metric.value);

	if (p->separator)
		put_number(line, "metric-value", metric.value, metric.decimals);
	else if (p->perf)
		put_word(line, "metric-value",
		         arena_format(p->arena, "%f", has_metric ? metric.value : 0));
	else
		put_number(line, "metric-value", has_metric ? metric.value : 0, 6);
	(p->perf ? put_text : put_word)(line, "metric-unit", has_metric ? metric.unit : "");
}

static void print_count(struct printer *p, const struct perf_subject *subject,
                        const struct column *column, const struct cell *count,
                        struct perf_metric metric)
{
	struct perf_line line = begin_line(p, subject);

	put_word(&line, "counter-value", perf_counter_value(p, column, count));
	put_text(&line, "unit", perf_unit(column));
	put_text(&line, "event",
	         name_in_region(p->arena, perf_event_name(p->arena, column),
	                        region_of(subject->row)));
	if (p->result->cgroup)
		put_text(&line, "cgroup", perf_cgroup(p, subject->row));
	if (p->result->runs > 1) {
		put_number(&line, "variance", perf_noise(count), 2);
		if (p->separator && isfinite(perf_noise(count)))
			fputc('%', p->out);
	}
	put_number(&line, "event-runtime", (double)count->running_ns, 0);
	put_number(&line, "pcnt-running", perf_percent_running(count), 2);
	put_metric(&line, metric);
	finish_line(&line);
}

/* As in perf, a further metric has a line whose other fields are empty, or in JSON left out. */
static struct perf_line begin_metric_line(struct printer *p, const struct perf_subject *subject)
{
	struct perf_line line = begin_line(p, subject);
	const int empty_fields =
		5 + (p->result->cgroup != NULL) + (p->result->runs > 1 && !p->perf);

	for (int i = 0; p->separator && i < empty_fields; i++)
		begin_field(&line, "");
	return line;
}

static void print_further_metric(struct printer *p, const struct perf_subject *subject,
                                 struct perf_metric metric)
{
	struct perf_line line = begin_metric_line(p, subject);

	put_metric(&line, metric);
	finish_line(&line);
}

/* Under --metric-only, perf ends every field of the CSV with a separator. */
static void print_metric_names(struct printer *p, const struct perf_subject *subject,
                               const struct perf_metrics *metrics)
{
	const enum row_kind kind = p->perf->rows;
	struct perf_line line = {p, 0};

	if (!p->separator)
		return;
	if (!isnan(subject->time_s))
		put_word(&line, "", "time");
	if (kind != ROW_TOTAL)
		put_word(&line, "", perf_row_heading(kind));
	if (row_types[kind].is_place && kind != ROW_CPU)
		put_word(&line, "", "cpus");
	if (p->result->cgroup)
		put_word(&line, "", "cgroup");
	for (size_t i = 0; i < metrics->count; i++)
		put_text(&line, "", metrics->items[i].unit);
	begin_field(&line, "");
	finish_line(&line);
}

static void print_metric_values(struct printer *p, const struct perf_subject *subject,
                                const struct perf_metrics *metrics)
{
	struct perf_line line = begin_line(p, subject);
	size_t printed = 0;

	if (p->result->cgroup)
		put_text(&line, "cgroup", perf_cgroup(p, subject->row));
	for (const struct perf_metric *metric = metrics->items;
	     metric < metrics->items + metrics->count; metric++) {
		if (p->separator) {
			put_number(&line, "", metric->value, metric->decimals);
		} else if (isfinite(metric->value)) {
			fputs(line.fields++ ? ", " : "{", p->out);
			json_quote(p->out, metric->unit);
			fprintf(p->out, " : \"%.*f\"", metric->decimals, metric->value);
			printed++;
		}
	}
	if (p->separator || !printed)
		put_word(&line, "metric-value", p->separator ? "" : "none");
	finish_line(&line);
}

const struct perf_writer perf_fields_writer = {print_count, print_further_metric,
                                               print_metric_names, print_metric_values};

static void print_event(struct printer *p, const struct perf_subject *subject, size_t column)
{
	print_count(p, subject, &p->result->columns[column], &subject->row->cells[column],
	            perf_metric_of(p->result, subject->row, column));
}

static void print_metric_line(struct printer *p, const struct perf_subject *subject, double value,
                              const char *unit)
{
	struct perf_line line = begin_metric_line(p, subject);

	begin_field(&line, "metric-value");
	fputs(isfinite(value) ? format_fixed(p->arena, value, 6)
	      : p->separator  ? ""
	                      : "null",
	      p->out);
	put_text(&line, "metric-unit", unit);
	finish_line(&line);
}

static void print_metrics(struct printer *p, const struct perf_subject *subject)
{
	for (size_t i = p->result->event_count; i < p->result->measure_count; i++) {
		const struct column *metric = &p->result->columns[i];
		const char *name = name_in_region(p->arena, metric->name, region_of(subject->row));

		if (!metric->implied)
			print_metric_line(p, subject, (double)perf_value(&subject->row->cells[i]),
			                  *metric->unit ? arena_format(p->arena, "%s [%s]", name,
			                                               metric->unit)
			                                : name);
	}
}

static void print_subject(struct printer *p, const struct perf_subject *subject)
{
	for (size_t i = 0; i < asked_event_count(p->result); i++)
		print_event(p, subject, i);
	print_metrics(p, subject);
}

/* perf goes through CPUs and threads event by event, and through the others one by one. */
static void print_rows(struct printer *p, double time_s, struct rows rows, enum row_kind kind)
{
	const bool by_event = kind == ROW_CPU || !row_types[kind].is_place;

	for (size_t column = 0; by_event && column < asked_event_count(p->result); column++)
		for (size_t i = 0; i < rows.count; i++)
			print_event(p, &(struct perf_subject){time_s, rows.items[i]}, column);
	for (size_t i = 0; i < rows.count; i++)
		(by_event ? print_metrics
		          : print_subject)(p, &(struct perf_subject){time_s, rows.items[i]});
}

/* As in perf, a breakdown that was asked for takes the place of the total. -C asks for none. */
static void print_breakdown(struct printer *p, const struct perf_subject *total)
{
	size_t printed = 0;

	for (enum row_kind kind = p->result->pinned ? ROW_CORE : ROW_CPU; kind < ROW_TOTAL;
	     kind++) {
		if (!row_types[kind].is_share)
			continue;
		const struct rows rows = rows_of_kind(p->arena, &total->row->children, kind);

		print_rows(p, total->time_s, rows, kind);
		printed += rows.count;
	}
	if (!printed)
		print_subject(p, total);
}

/* Of thousands of functions, most have samples of only one event. */
static void print_function(struct printer *p, const struct perf_subject *subject)
{
	for (size_t i = 0; i < asked_event_count(p->result); i++)
		if (subject->row->cells[i].value > 0)
			print_event(p, subject, i);
}

/* A region's threads take its place, if it has any. */
static void print_region(struct printer *p, double time_s, const struct row *row)
{
	const struct perf_subject subject = {time_s, row};
	const struct perf_metric none = {.value = NAN};
	const struct column duration = {.name = "duration_time", .unit = "ns"};
	const uint64_t ns = (uint64_t)llround(row_seconds(row) * NS_PER_S);

	for (size_t i = 0; i < row->children.count; i++)
		print_region(p, time_s, row->children.items[i]);
	if (row->children.count)
		return;
	if (row_has_column(row, resource_column(p->result, RESOURCE_CALLS)))
		print_count(p, &subject, resource_column(p->result, RESOURCE_CALLS),
		            &(struct cell){.value = row->resources[RESOURCE_CALLS].value,
		                           .running_ns = ns},
		            none);
	print_count(p, &subject, &duration, &(struct cell){.value = ns, .running_ns = ns}, none);
	for (size_t i = 0; i < asked_event_count(p->result); i++)
		if (strcmp(p->result->columns[i].name, duration.name))
			print_event(p, &subject, i);
	print_metrics(p, &subject);
}

static struct perf_subject whole_run(const struct printer *p)
{
	return (struct perf_subject){p->intervals ? row_seconds(p->result->total) : NAN,
	                             p->result->total};
}

/* After intervals no totals are printed, since a script would add them in. */
void perf_report(struct printer *p)
{
	const struct perf_subject total = whole_run(p);
	const struct rows *rows = &total.row->children;

	if (!p->intervals && !result_is_sweep(p->result))
		print_breakdown(p, &total);
	for (size_t i = 0; i < rows->count; i++)
		if (row_types[rows->items[i]->kind].is_sampled)
			print_function(p, &(struct perf_subject){total.time_s, rows->items[i]});
		else if (row_types[rows->items[i]->kind].is_compared)
			print_region(p, total.time_s, rows->items[i]);
}

void perf_interval(struct printer *p, const struct interval *interval)
{
	print_breakdown(p, &(struct perf_subject){interval->end_s, interval->row});
}

void perf_extra_line(struct printer *p, double value, const char *unit)
{
	const struct perf_subject total = whole_run(p);

	print_metric_line(p, &total, value, unit);
}

void perf_note_comments(struct printer *p)
{
	const struct result *result = p->result;
	const struct strings notes = notes_in_words(p->arena, result);

	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct column *column = &result->columns[i];

		if (p->intervals && column->total_only)
			fprintf(p->out, "# note: %s has no intervals; its total is %s %s\n",
			        escape_text(p->arena, column->name),
			        perf_counter_value(p, column, &result->total->cells[i]),
			        is_clock(column) ? "msec"
			        : *column->unit  ? escape_text(p->arena, column->unit)
			                         : "events");
		if (column->socket_wide)
			fprintf(p->out,
			        "# note: %s counts the whole socket, whatever else ran there\n",
			        escape_text(p->arena, column->name));
	}
	for (size_t i = 0; i < notes.count; i++)
		fprintf(p->out, "# note: %s\n", escape_text(p->arena, notes.items[i]));
}
