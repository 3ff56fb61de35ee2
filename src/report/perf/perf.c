/* Chooses the lines of -x and -j in pcount's own dialect, and their order. */
#include <math.h>

#include "report/format.h"
#include "report/perf/perf.h"

static void print_event(struct printer *p, const struct perf_subject *subject, size_t column)
{
	perf_fields_writer.count(p, subject, &p->result->columns[column],
	                         &subject->row->cells[column],
	                         perf_metric_of(p->result, subject->row, column));
}

static void print_metrics(struct printer *p, const struct perf_subject *subject)
{
	for (size_t i = p->result->event_count; i < p->result->measure_count; i++) {
		const struct column *metric = &p->result->columns[i];
		const char *name = perf_name_in_row(p->arena, metric->name, subject->row);

		if (!metric->implied)
			perf_fields_named_value(p, subject,
			                        (double)perf_value(&subject->row->cells[i]),
			                        *metric->unit ? arena_format(p->arena, "%s [%s]",
			                                                     name, metric->unit)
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

/* Prints only the events that the function has, since most of thousands have just one. */
static void print_function(struct printer *p, const struct perf_subject *subject)
{
	for (size_t i = 0; i < asked_event_count(p->result); i++)
		if (subject->row->cells[i].value > 0)
			print_event(p, subject, i);
}

/* A region's time as perf's event duration_time, with the status of that time. */
static struct cell duration_of(const struct row *row)
{
	const double ns = round(row_seconds(row) * NS_PER_S);

	return (struct cell){ns, row->resources[RESOURCE_TIME].status, .coverage = 1,
	                     .running_ns = (uint64_t)fmin(fmax(ns, 0), 0x1p63)};
}

/* A region's threads take its place, if it has any. */
static void print_region(struct printer *p, double time_s, const struct row *row)
{
	static const struct column duration = {.name = "duration_time", .unit = "ns"};
	const struct column *calls = resource_column(p->result, RESOURCE_CALLS);
	const struct perf_subject subject = {time_s, row};
	const struct perf_metric none = {.value = NAN};
	const struct cell time = duration_of(row);

	for (size_t i = 0; i < row->children.count; i++)
		print_region(p, time_s, row->children.items[i]);
	if (row->children.count)
		return;
	if (row_has_column(row, calls))
		perf_fields_writer.count(
			p, &subject, calls,
			&(struct cell){.value = row->resources[RESOURCE_CALLS].value,
		                       .running_ns = time.running_ns},
			none);
	perf_fields_writer.count(p, &subject, &duration, &time, none);
	for (size_t i = 0; i < asked_event_count(p->result); i++)
		if (!column_is_event(&p->result->columns[i], duration.name))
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
		if (rows->items[i]->kind == ROW_FUNCTION)
			print_function(p, &(struct perf_subject){total.time_s, rows->items[i]});
		else if (row_types[rows->items[i]->kind].is_compared &&
		         !row_types[rows->items[i]->kind].is_sampled)
			print_region(p, total.time_s, rows->items[i]);
	if (p->result->instrumentation.cpu)
		perf_extra_line(p, 1,
		                time_includes_translator(p->result)
		                        ? "instrumented user-mode times-with-translator"
		                        : "instrumented user-mode times-from-plain-run");
}

void perf_interval(struct printer *p, const struct interval *interval)
{
	print_breakdown(p, &(struct perf_subject){interval->end_s, interval->row});
}

void perf_extra_line(struct printer *p, double value, const char *unit)
{
	const struct perf_subject total = whole_run(p);

	perf_fields_named_value(p, &total, value, unit);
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
			        *perf_unit(column) ? escape_text(p->arena, perf_unit(column))
			                           : "events");
		if (column->socket_wide)
			fprintf(p->out,
			        "# note: %s counts the whole socket, whatever else ran there\n",
			        escape_text(p->arena, column->name));
	}
	for (size_t i = 0; i < notes.count; i++)
		fprintf(p->out, "# note: %s\n", escape_text(p->arena, notes.items[i]));
}
