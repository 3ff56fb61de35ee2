/* Chooses the lines of perf stat's dialect and their order, for its text, -x and -j alike. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "report/format.h"
#include "report/perf/perf.h"

enum { INTERVALS_UNDER_HEADER = 26 };

#define CLEAR_SCREEN "\033[H\033[2J\n"

/* The total or an interval, whose children are its breakdown. */
struct perf_table {
	struct printer *p;
	const struct perf_writer *writer;
	double time_s;
	const struct row *total;
	size_t *metric_events; /* for each metric's column, the event that it is shown beside */
	size_t topdown_event;  /* the default top-down lines take its place; or NO_INDEX */
};

static bool is_text(const struct printer *p)
{
	return !p->separator && !p->perf->json;
}

static size_t first_operand(const struct result *result, const struct column *metric)
{
	size_t first = result->event_count;

	for (size_t i = 0; i < metric->formula->event_count; i++)
		first = MIN(first, metric->formula->events[i]);
	return first < result->event_count ? first : 0;
}

static struct perf_table make_table(struct printer *p, double time_s, const struct row *total)
{
	const struct result *result = p->result;
	size_t *events = ARENA_NEW(p->arena, size_t, result->measure_count);
	size_t topdown_event = NO_INDEX;

	for (size_t i = result->event_count; i < result->measure_count; i++)
		events[i] = first_operand(result, &result->columns[i]);
	for (size_t i = result->event_count; i--;)
		if (perf_event_of(&result->columns[i])->is_hidden)
			topdown_event = i;
	return (struct perf_table){p,      is_text(p) ? &perf_text_writer : &perf_fields_writer,
	                           time_s, total,
	                           events, topdown_event};
}

/* --metric-only leaves out the rates and the CPUs utilized, and names a ratio by its event. */
static void add_usual_metric(struct printer *p, struct perf_metrics *metrics, const struct row *row,
                             size_t event)
{
	const struct column *column = &p->result->columns[event];
	struct perf_metric metric = perf_metric_of(p->result, row, event);

	if (p->perf->metric_only
	            ? strstr(metric.unit, "/sec") || perf_is_event(column, "task-clock")
	            : !isfinite(metric.value))
		return;
	if (*metric.suffix == '%')
		metric.decimals = 2;
	if (p->perf->metric_only && starts_with(metric.unit, "of all"))
		metric.unit = arena_format(p->arena, "%s %s", perf_event_name(p->arena, column),
		                           metric.unit);
	*ARENA_PUSH(p->arena, metrics->items, metrics->count) = metric;
}

static double stalls_per_instruction(const struct result *result, const struct row *row,
                                     size_t event)
{
	const struct column *column = &result->columns[event];

	if (!perf_is_event(column, "instructions"))
		return NAN;
	return fmax(perf_related_count(result, row, "stalled-cycles-frontend", column),
	            perf_related_count(result, row, "stalled-cycles-backend", column)) /
	       (double)perf_value(&row->cells[event]);
}

/* A metric's type of core, as in "retiring:cpu_atom", is kept only where nothing else tells it. */
static struct perf_metric named_metric(struct printer *p, const struct row *row, size_t index)
{
	const struct column *column = &p->result->columns[index];
	const size_t length = strcspn(column->name, p->perf->metric_only ? "" : ":");

	return (struct perf_metric){
		(double)perf_value(&row->cells[index]), *column->unit ? 1 : 2,
		arena_format(p->arena, "%s%s%s%.*s", column->unit, *column->unit ? "  " : "",
	                     column->node.tree ? "tma_" : "", (int)length, column->name),
		""};
}

/* Of the groups TMA and TMA2. It is 0 for any other metric. */
static unsigned topdown_level(const struct column *metric)
{
	return !metric->node.tree ? 0 : metric->node.parent ? 2 : 1;
}

static bool stands_beside(const struct perf_table *table, size_t metric, size_t event)
{
	const struct perf_style *style = table->p->perf;
	const struct column *column = &table->p->result->columns[metric];

	if (table->topdown_event != NO_INDEX)
		return style->metric_only && event == table->topdown_event;
	return table->metric_events[metric] == event &&
	       !(style->topdown_level == 2 && topdown_level(column) == 1);
}

/* Under --metric-only every row gets the same ones, so those with no value are kept. */
static void add_metrics(const struct perf_table *table, struct perf_metrics *metrics,
                        const struct row *row, size_t event)
{
	struct printer *p = table->p;
	const struct result *result = p->result;
	const double stalls = stalls_per_instruction(result, row, event);

	if (!perf_event_of(&result->columns[event])->is_hidden &&
	    !(p->perf->topdown && p->perf->metric_only))
		add_usual_metric(p, metrics, row, event);
	if (isfinite(stalls) && !p->perf->metric_only)
		*ARENA_PUSH(p->arena, metrics->items, metrics->count) =
			(struct perf_metric){stalls, 2, "stalled cycles per insn", " "};
	for (size_t i = result->event_count; i < result->measure_count; i++) {
		if (!stands_beside(table, i, event))
			continue;

		const struct perf_metric metric = named_metric(p, row, i);

		if (p->perf->metric_only || isfinite(metric.value))
			*ARENA_PUSH(p->arena, metrics->items, metrics->count) = metric;
	}
}

static int compare_units(const void *a, const void *b)
{
	return strcmp(((const struct perf_metric *)a)->unit, ((const struct perf_metric *)b)->unit);
}

/* The metrics of one level and one tree, from `first` on, in the order of the alphabet. */
static void print_topdown_level(const struct perf_table *table, const struct perf_subject *subject,
                                size_t first, unsigned level)
{
	struct printer *p = table->p;
	const struct column *columns = p->result->columns;
	const char *tree = columns[first].node.tree;
	struct perf_metrics metrics = {0};

	for (size_t i = first; i < p->result->measure_count; i++)
		if (topdown_level(&columns[i]) == level && !strcmp(columns[i].node.tree, tree) &&
		    isfinite(perf_value(&subject->row->cells[i])))
			*ARENA_PUSH(p->arena, metrics.items, metrics.count) =
				named_metric(p, subject->row, i);
	if (!metrics.count)
		return;
	qsort(metrics.items, metrics.count, sizeof *metrics.items, compare_units);
	table->writer->metric_group(
		p, subject,
		arena_format(p->arena, *tree ? "TopdownL%u (%s)" : "TopdownL%u", level, tree),
		&subject->row->cells[table->metric_events[first]], &metrics);
}

/* With the default events, all metrics are top-down ones, and each type of core has a tree. */
static void print_default_topdown(const struct perf_table *table,
                                  const struct perf_subject *subject)
{
	const struct result *result = table->p->result;

	for (size_t i = result->event_count; i < result->measure_count; i++) {
		if (same_text(result->columns[i].node.tree, result->columns[i - 1].node.tree))
			continue;
		print_topdown_level(table, subject, i, 1);
		print_topdown_level(table, subject, i, 2);
	}
}

static bool is_duration(const struct column *column)
{
	return column_is_event(column, "duration_time");
}

/* Takes duration_time from the length of the run or interval, since no counter gives it. */
static struct cell duration_cell(const struct perf_table *table, size_t event)
{
	const uint64_t ns = (uint64_t)llround(row_seconds(table->total) * NS_PER_S);

	if (!isnan(table->time_s))
		return (struct cell){.value = ns, .running_ns = ns};

	struct cell cell = table->total->cells[event];

	cell.running_ns = ns;
	return cell;
}

/* A socket's event is shown only where it is read, and the time of the run only once. */
static bool has_line(const struct column *column, const struct cell *cell, const struct rows *rows,
                     size_t index)
{
	if (perf_event_of(column)->is_hidden)
		return false;
	if (is_duration(column))
		return !index;
	return !column->socket_wide || !row_types[rows->items[index]->kind].is_place ||
	       cell->running_ns || cell->status >= STATUS_NOT_SUPPORTED;
}

static void print_event(const struct perf_table *table, const struct rows *rows, size_t index,
                        size_t event)
{
	struct printer *p = table->p;
	const struct perf_subject subject = {table->time_s, rows->items[index]};
	const struct column *column = &p->result->columns[event];
	const struct cell cell =
		is_duration(column) ? duration_cell(table, event) : subject.row->cells[event];
	struct perf_metrics metrics = {0};

	if (event == table->topdown_event)
		print_default_topdown(table, &subject);
	if (!has_line(column, &cell, rows, index))
		return;
	add_metrics(table, &metrics, subject.row, event);
	table->writer->count(p, &subject, column, &cell,
	                     metrics.count ? *metrics.items : (struct perf_metric){.value = NAN});
	for (size_t i = 1; i < metrics.count; i++)
		table->writer->metric(p, &subject, metrics.items[i]);
}

/* The rows of that kind, or else the total alone. */
static struct rows rows_or_total(const struct perf_table *table, enum row_kind kind)
{
	struct rows rows = rows_of_kind(table->p->arena, &table->total->children, kind);

	if (!rows.count)
		*ARENA_PUSH(table->p->arena, rows.items, rows.count) = (struct row *)table->total;
	return rows;
}

static struct rows table_rows(const struct perf_table *table)
{
	return rows_or_total(table,
	                     table->p->perf->rows == ROW_TOTAL ? ROW_CGROUP : table->p->perf->rows);
}

static struct rows rows_of_event(const struct perf_table *table, struct rows rows,
                                 const struct column *column)
{
	if (perf_event_of(column)->per_core && table->p->perf->rows == ROW_CPU)
		return rows_or_total(table, ROW_CORE);
	for (size_t i = 0; perf_event_of(column)->cgroup && i < rows.count; i++)
		if (rows.items[i]->kind == ROW_CGROUP &&
		    !strcmp(rows.items[i]->name, perf_event_of(column)->cgroup))
			return (struct rows){rows.items + i, 1};
	return rows;
}

/* perf goes through CPUs, threads and -G event by event, and through other rows one by one. */
static void print_events(const struct perf_table *table)
{
	const struct result *result = table->p->result;
	const struct rows all = table_rows(table);
	const enum row_kind kind = all.items[0]->kind;
	const bool by_event = kind == ROW_CPU || kind == ROW_THREAD ||
	                      (kind == ROW_CGROUP && perf_event_of(result->columns)->cgroup);

	for (size_t event = 0; by_event && event < result->event_count; event++) {
		const struct rows rows = rows_of_event(table, all, &result->columns[event]);

		for (size_t i = 0; i < rows.count; i++)
			print_event(table, &rows, i, event);
	}
	for (size_t i = 0; !by_event && i < all.count; i++)
		for (size_t event = 0; event < result->event_count; event++)
			print_event(table, &all, i, event);
}

static void print_only_metrics(const struct perf_table *table, bool with_names)
{
	const struct rows rows = table_rows(table);

	for (size_t i = 0; i < rows.count; i++) {
		const struct perf_subject subject = {table->time_s, rows.items[i]};
		struct perf_metrics metrics = {0};

		for (size_t event = 0; event < table->p->result->event_count; event++)
			add_metrics(table, &metrics, subject.row, event);
		if (with_names && !i)
			table->writer->metric_names(table->p, &subject, &metrics);
		table->writer->metric_values(table->p, &subject, &metrics);
	}
}

static void print_lines(struct printer *p, double time_s, const struct row *total, bool with_header)
{
	const struct perf_table table = make_table(p, time_s, total);
	const bool is_interval = !isnan(time_s);

	if (is_text(p) && with_header)
		(is_interval ? perf_text_interval_header : perf_text_header)(p);
	if (p->perf->metric_only)
		print_only_metrics(&table, with_header);
	else
		print_events(&table);
	if (is_text(p) && !is_interval)
		perf_text_footer(p);
}

/* As in perf, the numbers of the text follow the user's locale. Those for scripts never do. */
static void print_table(struct printer *p, double time_s, const struct row *total, bool with_header)
{
	const locale_t own = is_text(p) ? newlocale(LC_NUMERIC_MASK, "", (locale_t)0) : (locale_t)0;
	const locale_t before = uselocale(own);

	if (p->perf->started && !p->intervals)
		fprintf(p->out, "# started on %s\n", ctime(&p->perf->started));
	print_lines(p, time_s, total, with_header);
	uselocale(before);
	if (own)
		freelocale(own);
}

void perf_stat_interval(struct printer *p, const struct interval *interval)
{
	const bool repeats_header = p->perf->clears_screen ||
	                            (is_text(p) && p->intervals % INTERVALS_UNDER_HEADER == 0);

	if (p->perf->clears_screen)
		fputs(CLEAR_SCREEN, p->out);
	print_table(p, interval->end_s, interval->row, !p->intervals || repeats_header);
}

void perf_stat_report(struct printer *p)
{
	if (!p->intervals || p->perf->summary)
		print_table(p, NAN, p->result->total, !p->intervals);
}

/* Whether a number that perf would print is missing. A failed --pre leaves not even the time. */
static bool lacks_a_number(const struct result *result)
{
	bool has_count = false, was_denied = false;

	for (size_t i = 0; i < result->event_count; i++) {
		const enum status status = result->total->cells[i].status;

		if (perf_event_of(&result->columns[i])->is_hidden)
			continue;
		if (status == STATUS_INCOMPLETE)
			return true;
		has_count |= status <= STATUS_ESTIMATED;
		was_denied |= status == STATUS_NOT_PERMITTED;
	}
	return (was_denied && !has_count) || isnan(row_seconds(result->total));
}

/* Prints the notes only if they are asked for or needed, since scripts read stderr. */
void perf_stat_notes(struct printer *p)
{
	if (p->perf->verbosity || lacks_a_number(p->result))
		perf_note_comments(p);
}
