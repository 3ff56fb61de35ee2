/*
 * Writes the lines of perf stat's -x and -j. Both have the same fields, so one writer serves.
 * pcount's own dialect follows perf 6.1 and quotes users' text. perf stat's dialect follows perf
 * 6.12 to the letter.
 */
#include <math.h>

#include "base/json_writer.h"
#include "report/format.h"
#include "report/perf/perf.h"

struct perf_line {
	struct printer *p;
	size_t fields;
};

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

static void put_noise_and_running(struct perf_line *line, const struct cell *count)
{
	const struct printer *p = line->p;

	if (p->result->runs > 1) {
		put_number(line, "variance", perf_noise(count), 2);
		if (p->separator && isfinite(perf_noise(count)))
			fputc('%', p->out);
	}
	put_number(line, "event-runtime", (double)count->running_ns, 0);
	put_number(line, "pcnt-running", perf_percent_running(count), 2);
}

static void skip_csv_fields(struct perf_line *line, int count)
{
	for (int i = 0; line->p->separator && i < count; i++)
		begin_field(line, "");
}

static void print_count(struct printer *p, const struct perf_subject *subject,
                        const struct column *column, const struct cell *count,
                        struct perf_metric metric)
{
	struct perf_line line = begin_line(p, subject);

	put_word(&line, "counter-value", perf_counter_value(p, column, count));
	put_text(&line, "unit", perf_unit(column));
	put_text(&line, "event",
	         perf_name_in_row(p->arena, perf_event_name(p->arena, column), subject->row));
	if (p->result->cgroup)
		put_text(&line, "cgroup", perf_cgroup(p, subject->row));
	put_noise_and_running(&line, count);
	put_metric(&line, metric);
	finish_line(&line);
}

/* As in perf, a further metric has a line whose other fields are empty, or in JSON left out. */
static struct perf_line begin_metric_line(struct printer *p, const struct perf_subject *subject)
{
	struct perf_line line = begin_line(p, subject);

	skip_csv_fields(&line, 5 + (p->result->cgroup != NULL) + (p->result->runs > 1 && !p->perf));
	return line;
}

static void print_further_metric(struct printer *p, const struct perf_subject *subject,
                                 struct perf_metric metric)
{
	struct perf_line line = begin_metric_line(p, subject);

	put_metric(&line, metric);
	finish_line(&line);
}

static void print_metric_group(struct printer *p, const struct perf_subject *subject,
                               const char *title, const struct cell *count,
                               const struct perf_metrics *metrics)
{
	struct perf_line line = begin_line(p, subject);

	skip_csv_fields(&line, 1);
	put_noise_and_running(&line, count);
	skip_csv_fields(&line, 3 + (p->result->cgroup != NULL));
	put_text(&line, "metricgroup", title);
	finish_line(&line);
	for (size_t i = 0; i < metrics->count; i++)
		print_further_metric(p, subject, metrics->items[i]);
}

void perf_fields_named_value(struct printer *p, const struct perf_subject *subject, double value,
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
                                               print_metric_group, print_metric_names,
                                               print_metric_values};
