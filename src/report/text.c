#include <string.h>

#include "report/formats.h"
#include "report/sections.h"
#include "report/text_statistics.h"

/* Where the event table's fields end, and where its status begins. */
enum { TOTAL_END = 60, RATE_END = 80, STATUS_START = 82 };

enum { MOST_EQUAL_MODES = 16 };

/* As --user and --os take them: a value for each event, or one for many that agree. */
static const char *modes(const struct printer *p, bool kernel)
{
	struct strings flags = {0};

	for (size_t i = 0; i < event_count(p->result); i++) {
		const struct column *column = &p->result->columns[i];

		strings_add(p->arena, &flags, (kernel ? column->kernel : column->user) ? "1" : "0");
	}

	const char *list = strings_join(p->arena, &flags, ",");
	const bool agree = !strchr(list, '0') || !strchr(list, '1');

	return agree && flags.count > MOST_EQUAL_MODES ? flags.items[0] : list;
}

/* These have no place in an event's row, whose fourth field is its status. */
static void print_units_and_scope(struct printer *p)
{
	struct strings units = {0}, socket_wide = {0};

	for (size_t i = 0; i < event_count(p->result); i++) {
		const struct column *column = &p->result->columns[i];

		if (*column->unit)
			strings_add(p->arena, &units,
			            arena_format(p->arena, "%s in %s", column->name, column->unit));
		if (column->socket_wide)
			strings_add(p->arena, &socket_wide, column->name);
	}
	if (units.count || socket_wide.count)
		end_line(p);
	if (units.count)
		fprintf(p->out, "Units: %s\n",
		        escape_text(p->arena, strings_join(p->arena, &units, ", ")));
	if (socket_wide.count)
		fprintf(p->out, "Counted for the whole socket, whatever else ran there: %s\n",
		        escape_text(p->arena, strings_join(p->arena, &socket_wide, ", ")));
}

static void print_fact(struct printer *p, const char *label, const char *text)
{
	if (text)
		fprintf(p->out, "%s%s\n", label, text);
}

static void print_header(struct printer *p)
{
	const struct result *result = p->result;

	put_heading(p, "---------------------------   performance counters   "
	               "---------------------------");
	end_line(p);
	print_fact(p, "Host processor: ", format_host(p->arena, &result->host));
	if (result->command.count)
		print_fact(p, "Command executed: ", format_command(p->arena, &result->command));
	print_fact(p, "  ", format_exit(p->arena, result));
	if (result->target)
		fprintf(p->out, "Counted: %s, for %.3f sec\n",
		        escape_text(p->arena, result->target), result->total.elapsed_s);
	fprintf(p->out, "Options: --user %s --os %s\n", modes(p, false), modes(p, true));
	if (has_totals(result))
		print_fact(p, "Sampling: ", format_sampling(p->arena, &result->sampling));
	print_fact(p, "Runs: ", format_runs(p->arena, result));
	print_fact(p, "Ranks: ", format_ranks(p->arena, result));
}

static void print_row(struct printer *p, const char *name, const char *total, const char *rate,
                      const char *status)
{
	put_left(p, 0, name);
	put_right(p, TOTAL_END, total);
	put_right(p, RATE_END, rate);
	p->ink = INK_YELLOW;
	put_left(p, MAX(STATUS_START, p->cursor + 2), status);
	end_line(p);
}

static void print_table_head(struct printer *p, const char *name, const char *total,
                             const char *rate)
{
	end_line(p);
	p->ink = INK_BOLD;
	print_row(p, name, total, rate, "");
	fputs("----------------------------------------    ----------------    ----------------\n",
	      p->out);
}

static void print_events(struct printer *p)
{
	const struct result *result = p->result;

	print_table_head(p, "Event", "Events", "Events/sec");
	for (size_t i = 0; i < event_count(result); i++) {
		const struct count *count = &result->total.counts[i];

		print_row(p, escape_word(p->arena, result->columns[i].name),
		          format_count(p->arena, count->value, result->columns[i].unit),
		          format_fixed(p->arena, count_per_second(result, &result->total, i), 2),
		          format_count_status(p->arena, count));
	}
}

static void print_metrics(struct printer *p)
{
	const struct result *result = p->result;

	if (result->metric_count)
		print_table_head(p, "Metric", "Value", "Unit");
	for (size_t i = 0; i < result->metric_count; i++) {
		const struct derived *derived = &result->total.metrics[i];

		print_row(p, escape_word(p->arena, result->metrics[i].name),
		          format_real(p->arena, derived->value),
		          escape_word(p->arena, result->metrics[i].unit),
		          format_metric_status(p->arena, derived));
	}
}

static void print_legend_line(struct printer *p, size_t index, const char *meaning)
{
	fprintf(p->out, "  %zu: %s  %s\n", index,
	        escape_word(p->arena, p->result->columns[index].code),
	        escape_text(p->arena, meaning));
}

/* The statistics call events by number, so they need a legend for those of no group too. */
static void print_legends(struct printer *p)
{
	const struct result *result = p->result;
	bool *listed = ARENA_NEW(p->arena, bool, result->column_count);
	bool headed = false;

	for (size_t i = 0; i < result->legend_count; i++) {
		const struct legend *legend = &result->legends[i];

		fprintf(p->out, "\n  -group %s\n", escape_text(p->arena, legend->asked_as));
		for (size_t k = 0; k < legend->column_count; k++) {
			const struct column *column = &result->columns[legend->columns[k]];

			listed[legend->columns[k]] = true;
			print_legend_line(p, legend->columns[k],
			                  *column->description ? column->description
			                                       : column->name);
		}
	}
	for (size_t i = 0; result->stats_level && i < event_count(result); i++) {
		if (listed[i])
			continue;
		if (!headed)
			fputs("\n  --event\n", p->out);
		headed = true;
		print_legend_line(p, i, result->columns[i].name);
	}
}

static void print_usage(struct printer *p)
{
	const struct usage *usage = p->result->usage;

	if (!usage)
		return;

	const double real_s = usage->real_s > 0 ? usage->real_s : p->result->total.elapsed_s;

	put_heading(p, "resource usage:");
	fprintf(p->out, "  time = %.2f sec user, %.2f sec sys, %.2f sec real, %.2f%% of cpu\n",
	        usage->user_s, usage->system_s, real_s,
	        real_s > 0 ? 100 * (usage->user_s + usage->system_s) / real_s : 0);
	fprintf(p->out, "  page reclaims, faults = %s, %s\n",
	        format_count(p->arena, usage->minor_faults, ""),
	        format_count(p->arena, usage->major_faults, ""));
	fprintf(p->out, "  peak memory = %s KiB\n", format_fixed(p->arena, usage->peak_kib, 0));
}

static void print_gates(struct printer *p)
{
	if (p->result->gate_count)
		end_line(p);
	for (size_t i = 0; i < p->result->gate_count; i++) {
		const struct gate *gate = &p->result->gates[i];

		p->ink = gate->outcome == GATE_PASSED ? INK_GREEN : INK_RED;
		put_left(p, 0, "gate");
		put_left(p, 0, format_gate(p->arena, gate));
		end_line(p);
	}
}

static void print_notes(struct printer *p)
{
	const struct strings *notes = &p->result->notes;

	if (notes->count)
		end_line(p);
	for (size_t i = 0; i < notes->count; i++) {
		p->ink = INK_YELLOW;
		put_left(p, 0, "note:");
		p->ink = INK_PLAIN;
		put_left(p, 0, escape_text(p->arena, notes->items[i]));
		end_line(p);
	}
}

static void print_totals(struct printer *p)
{
	print_events(p);
	print_metrics(p);
	print_units_and_scope(p);
	print_legends(p);
	text_statistics(p);
}

void text_report(struct printer *p)
{
	p->marks_explained = false; /* -I may have done so, far above */
	print_header(p);
	if (has_totals(p->result))
		print_totals(p);
	else
		print_units_and_scope(p);
	section_rows(p, table_print);
	section_regions(p, table_print);
	section_spreads(p, table_print);
	section_comparisons(p, table_print);
	print_usage(p);
	print_gates(p);
	print_notes(p);
}
