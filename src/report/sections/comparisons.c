/* What --vs, --baseline and --fail-if found, for the document and for perf's formats. */
#include <string.h>

#include "base/shell.h"
#include "report/document.h"
#include "result/findings.h"

/* The verdict, or why there was nothing to compare. */
static const char *verdict_of(const struct change *change)
{
	if (change->caveat > CAVEAT_UNLIKE)
		return caveat_names[change->caveat];
	return status_has_value(change->status) ? verdict_names[change->verdict]
	                                        : status_names[change->status];
}

/* Less of an event, of time or of memory is better. For a metric that is not known. */
static enum colour colour_of(const struct change *change)
{
	if (!change_is_clear(change))
		return COLOUR_PLAIN;
	if (change->kind == COLUMN_METRIC)
		return COLOUR_BOLD;
	return change->verdict == VERDICT_LOWER ? COLOUR_GREEN : COLOUR_RED;
}

/* The region or function, with the file and line if there is one; NULL for the whole run. */
static const char *place_of(struct arena *arena, const struct change *change)
{
	if (!change->file)
		return change->region;
	return arena_format(arena, "%s,%s:%u", change->region, basename(change->file),
	                    change->line);
}

/* A column that writes the change's values as the table wrote them. */
static struct column column_of(const struct result *result, const struct change *change)
{
	const struct column *resource = find_resource(result, change->name);
	struct column column = {change->kind, change->name, change->unit,
	                        .is_real = change->kind == COLUMN_METRIC};

	if (resource && change->kind == COLUMN_RESOURCE)
		column = *resource;
	column.instrumented = change->caveat != CAVEAT_TRANSLATOR;
	return column;
}

void add_change(struct table *table, const struct change *change)
{
	const struct column column = column_of(table->result, change);

	table_add_row(table);
	table_add(table, "measure", NAMES,
	          table_name_of(table, &column, place_of(table->arena, change)));
	table_add_value(table, "before", &column, change->before, change->status);
	table_add_value(table, "after", &column, change->after, change->status);
	table_add_change(table, change->change, change->ci95.low, change->ci95.high,
	                 colour_of(change));
	table_add(table, "verdict", NAMES, verdict_of(change))->colour = colour_of(change);
	if (document_shows(table->document, DETAIL_FULL))
		table_add(table, "runs needed", NUMBERS,
		          change->runs_needed ? format_whole(table->arena, change->runs_needed)
		                              : "-");
}

static void add_changes(struct table *table, const struct change *changes, size_t count)
{
	table->row_per_measure = true;
	for (size_t k = 0; k < count; k++)
		add_change(table, &changes[k]);
}

static void add_side(struct block *block, const char *side, const char *name, size_t runs)
{
	fact_format(block, NULL, "%s %s (%zu %s)", side, name, MAX(runs, 1),
	            runs > 1 ? "runs" : "run");
}

void add_comparisons(struct document *document)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;

	for (size_t i = 0; i < result->comparison_count; i++) {
		const struct comparison *comparison = &result->comparisons[i];
		struct block *block = block_add(document, BLOCK_TABLE, "comparison");

		add_side(block,
		         "before:", comparison->baseline ?: command_line(arena, &result->command),
		         comparison->runs_before);
		add_side(block, "after: ",
		         comparison->command.count ? command_line(arena, &comparison->command)
		                                   : "this run",
		         comparison->runs_after);
		if (document_shows(document, DETAIL_FULL))
			add_changes(&block->table, comparison->changes, comparison->change_count);
		add_changes(table_begin(document, "functions that changed most"),
		            comparison->functions, comparison->listed_functions);
		add_changes(table_begin(document, "lines that changed most"), comparison->lines,
		            comparison->line_count);
	}
}

void add_gates(struct document *document)
{
	const struct result *result = document->result;
	struct block *block = block_add(document, BLOCK_MESSAGES, NULL);

	for (size_t i = 0; i < result->gate_count; i++) {
		const struct gate *gate = &result->gates[i];

		message_add(block,
		            arena_format(document->arena, "gate %s", outcome_names[gate->outcome]),
		            arena_format(document->arena, "%s: %s", gate->rule, gate->reason),
		            gate->outcome == GATE_PASSED ? COLOUR_GREEN : COLOUR_RED);
	}
}

static void print_changes(struct printer *p, size_t number, const struct change *changes,
                          size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct change *change = &changes[i];
		const char *name =
			name_in_region(p->arena, change->name, place_of(p->arena, change));

		perf_extra_line(p, change->status <= STATUS_ESTIMATED ? 100 * change->change : NAN,
		                arena_format(p->arena, "%%change %zu %s %s %s %s", number,
		                             escape_word(p->arena, name), verdict_of(change),
		                             format_change(p->arena, change->ci95.low),
		                             format_change(p->arena, change->ci95.high)));
	}
}

void perf_comparisons(struct printer *p)
{
	for (size_t i = 0; i < p->result->comparison_count; i++) {
		const struct comparison *comparison = &p->result->comparisons[i];

		print_changes(p, i + 1, comparison->changes, comparison->change_count);
		print_changes(p, i + 1, comparison->functions, comparison->listed_functions);
		print_changes(p, i + 1, comparison->lines, comparison->line_count);
	}
}

static void print_gates(struct printer *p, const char *prefix, enum gate_outcome least)
{
	for (size_t i = 0; i < p->result->gate_count; i++) {
		const struct gate *gate = &p->result->gates[i];

		if (gate->outcome >= least)
			fprintf(p->out, "%s gate %s: %s: %s\n", prefix,
			        outcome_names[gate->outcome], escape_text(p->arena, gate->rule),
			        escape_text(p->arena, gate->reason));
	}
}

void perf_gate_comments(struct printer *p)
{
	print_gates(p, "#", GATE_PASSED);
}

void gate_errors(struct printer *p)
{
	print_gates(p, "pcount:", GATE_OPEN);
}
