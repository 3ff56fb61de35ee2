#include "base/embedded.h"
#include "base/version.h"
#include "report/formats.h"
#include "report/plot.h"
#include "report/sections.h"

static void print_cell(struct printer *p, const struct table *table, size_t index)
{
	static const char *const inks[] = {"", " bold", " red", " green", " yellow"};
	const struct table_column *column = &table->columns[index % table->column_count];
	const struct table_cell *cell = &table->cells[index];
	const bool is_heading = index < table->column_count;

	if (!column->is_filled)
		return;
	fputs(is_heading ? "<th" : "<td", p->out);
	if (column->is_text || (cell->ink && !is_heading))
		fprintf(p->out, " class=\"%s%s\"", column->is_text ? "text" : "number",
		        is_heading ? "" : inks[cell->ink]);
	fprintf(p->out, ">%s", escape_html(p->arena, cell->text));
}

static void print_table(struct printer *p, const struct table *table)
{
	if (table_is_empty(table))
		return;
	fprintf(p->out, "<h2>%s</h2>\n", escape_html(p->arena, table->title));
	for (size_t i = 0; i < table->captions.count; i++)
		fprintf(p->out, "<p class=key>%s</p>\n",
		        escape_html(p->arena, table->captions.items[i]));
	fputs("<div class=scroll><table>", p->out);
	for (size_t i = 0; i < table->cell_count; i++) {
		if (i % table->column_count == 0)
			fputs("\n<tr>", p->out);
		print_cell(p, table, i);
	}
	fputs("\n</table></div>\n", p->out);
	if (table->has_marks)
		fputs("<p class=key>" MARKS_EXPLAINED "</p>\n", p->out);
}

static void print_fact(struct printer *p, const char *label, const char *text)
{
	if (text && *text)
		fprintf(p->out, "<dt>%s<dd>%s\n", label, escape_html(p->arena, text));
}

static void print_usage(struct printer *p, const struct usage *usage)
{
	print_fact(p, "CPU time",
	           arena_format(p->arena, "%.3f s user, %.3f s system", usage->user_s,
	                        usage->system_s));
	print_fact(p, "Faults",
	           arena_format(p->arena, "%.0f minor, %.0f major", usage->minor_faults,
	                        usage->major_faults));
	if (usage->peak_kib > 0)
		print_fact(p, "Peak memory",
		           arena_format(p->arena, "%.1f MiB", usage->peak_kib / 1024));
}

static void print_facts(struct printer *p)
{
	const struct result *result = p->result;

	fputs("<dl>\n", p->out);
	print_fact(p, "Host", format_host(p->arena, &result->host));
	print_fact(p, "Kernel", result->host.kernel);
	print_fact(p, "Counted", result->target);
	print_fact(p, "Ending", format_exit(p->arena, result));
	if (result->total.elapsed_s > 0)
		print_fact(p, "Elapsed",
		           arena_format(p->arena, "%s s",
		                        format_real(p->arena, result->total.elapsed_s)));
	print_fact(p, "Sampling", format_sampling(p->arena, &result->sampling));
	if (result->usage)
		print_usage(p, result->usage);
	print_fact(p, "Runs", format_runs(p->arena, result));
	print_fact(p, "Ranks", format_ranks(p->arena, result));
	fputs("</dl>\n", p->out);
}

static void print_gates_and_notes(struct printer *p)
{
	const struct result *result = p->result;

	for (size_t i = 0; i < result->gate_count; i++)
		fprintf(p->out, "<p class=\"note %s\">Gate %s</p>\n",
		        result->gates[i].outcome == GATE_PASSED ? "green" : "red",
		        escape_html(p->arena, format_gate(p->arena, &result->gates[i])));
	for (size_t i = 0; i < result->notes.count; i++)
		fprintf(p->out, "<p class=note>Note: %s</p>\n",
		        escape_html(p->arena, result->notes.items[i]));
}

static void add_status(struct table *table, const char *status)
{
	table_add_inked(table, *status ? status : "exact", *status ? INK_YELLOW : INK_PLAIN);
}

static void print_events(struct printer *p)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "events", .keys = 0};

	table_text_column(&table, "event");
	table_number_column(&table, "total");
	table_text_column(&table, "unit");
	table_number_column(&table, "per second");
	table_text_column(&table, "status");
	table_text_column(&table, "scope");
	table_text_column(&table, "meaning");
	for (size_t i = 0; i < event_count(result); i++) {
		const struct column *column = &result->columns[i];
		const struct count *count = &result->total.counts[i];

		table_add(&table, column->name);
		table_add_value(&table, format_count(p->arena, count->value, column->unit),
		                count->status);
		table_add(&table, column->unit);
		table_add(&table,
		          format_fixed(p->arena, count_per_second(result, &result->total, i), 2));
		add_status(&table, format_count_status(p->arena, count));
		table_add(&table, column->socket_wide ? "whole socket" : column_scope(column));
		table_add(&table, column->description);
	}
	print_table(p, &table);
}

static void print_metrics(struct printer *p)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "metrics", .keys = 0};

	table_text_column(&table, "metric");
	table_number_column(&table, "value");
	table_text_column(&table, "unit");
	table_text_column(&table, "status");
	for (size_t i = 0; i < result->metric_count; i++) {
		table_add(&table, result->metrics[i].name);
		table_add(&table, format_real(p->arena, result->total.metrics[i].value));
		table_add(&table, result->metrics[i].unit);
		add_status(&table, format_metric_status(p->arena, &result->total.metrics[i]));
	}
	print_table(p, &table);
}

static void print_intervals(struct printer *p)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "counts in an interval", .keys = 0};

	table_text_column(&table, "event");
	table_number_column(&table, "intervals");
	table_statistic_columns(&table);
	table_percentile_columns(&table);
	for (size_t i = 0; i < event_count(result); i++) {
		const struct count *count = &result->total.counts[i];

		if (count->stats.n < 2)
			continue;
		table_add(&table, result->columns[i].name);
		table_add(&table, format_whole(p->arena, count->stats.n));
		table_add_statistics(&table, &count->stats, result->columns[i].unit);
		table_add_percentiles(&table, count, result->columns[i].unit);
	}
	print_table(p, &table);
}

static void add_ratio(struct table *table, const struct result *result, size_t numerator,
                      size_t denominator, const struct stats *stats)
{
	if (!stats->n || numerator == denominator)
		return;
	table_add(table, arena_format(table->arena, "%s / %s", result->columns[numerator].name,
	                              result->columns[denominator].name));
	table_add(table, format_whole(table->arena, stats->n));
	for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
		table_add(table, format_real(table->arena, statistic_of(stats, statistic)));
}

static void print_ratios(struct printer *p)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "ratios in an interval", .keys = 0};
	const bool pairs = result->stats_level >= 2;
	const size_t cycles = result->cycles_column;

	table_text_column(&table, "ratio");
	table_number_column(&table, "intervals");
	table_statistic_columns(&table);
	/* A cycles column that was asked for is among the pairs. */
	if (result->stats_level >= 1 && cycles != NO_INDEX &&
	    (!pairs || result->columns[cycles].unasked))
		for (size_t i = 0; i < event_count(result); i++)
			if (result->total.counts[i].detail)
				add_ratio(&table, result, i, cycles,
				          &result->total.counts[i].detail->per_cycle);
	for (size_t i = 0; pairs && i < result->ratio_count; i++) {
		const struct ratio *ratio = &result->ratios[i];

		add_ratio(&table, result, ratio->a, ratio->b, &ratio->stats[0]);
		add_ratio(&table, result, ratio->b, ratio->a, &ratio->stats[1]);
	}
	print_table(p, &table);
}

static void print_head(struct printer *p)
{
	const struct result *result = p->result;
	const char *subject = result->command.count ? format_command(p->arena, &result->command)
	                      : result->target      ? result->target
	                                            : "pcount";
	const char *title = escape_html(p->arena, subject);

	fprintf(p->out,
	        "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	        "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
	        "<title>pcount: %s</title>\n<style>\n%s</style>\n"
	        "<header><p>Performance counters</p><h1>%s</h1></header>\n",
	        title, embedded_text(embedded_page, "page.css"), title);
}

void html_report(struct printer *p)
{
	print_head(p);
	print_facts(p);
	print_gates_and_notes(p);
	section_comparisons(p, print_table);
	if (has_totals(p->result)) {
		print_events(p);
		print_metrics(p);
	}
	plot_timelines(p);
	section_regions(p, print_table);
	section_rows(p, print_table);
	section_spreads(p, print_table);
	plot_histograms(p);
	print_intervals(p);
	print_ratios(p);
	fprintf(p->out,
	        "<footer>pcount " PCOUNT_VERSION "</footer>\n<script>\n%s</script>\n</html>\n",
	        embedded_text(embedded_page, "page.js"));
}
