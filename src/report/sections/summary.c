/* What every report has: the heading, the rows of the totals, and the notes. */
#include <inttypes.h>
#include <string.h>

#include "base/shell.h"
#include "report/document.h"

/* Where the fields of an event's row end. */
enum { TOTAL_END = 60, RATE_END = 80 };
enum { MOST_EQUAL_MODES = 16 };

bool has_totals(const struct result *result)
{
	bool has_regions = false;

	for (size_t i = 0; i < result->event_count; i++)
		if (status_has_value(result->total->cells[i].status))
			return true;
	for (size_t i = 0; i < result->rows.count; i++)
		has_regions |= result->rows.items[i]->kind == ROW_REGION;
	return !has_regions && !result_is_sweep(result);
}

/* "node7, Example CPU, 450 MHz" */
static const char *describe_host(struct arena *arena, const struct host *host)
{
	struct strings parts = {0};

	if (*host->name)
		strings_add(arena, &parts, host->name);
	if (*host->cpu)
		strings_add(arena, &parts, host->cpu);
	if (host->mhz > 0)
		strings_add_format(arena, &parts, "%.0f MHz", host->mhz);
	return strings_join(arena, &parts, ", ");
}

const char *describe_exit(struct arena *arena, const struct result *result)
{
	const char *who = result->exit_of ?: "command";

	if (result->exit_signal)
		return arena_format(arena, "%s terminated by signal %d (%s)", who,
		                    result->exit_signal, strsignal(result->exit_signal));
	if (result->exit_code > 0)
		return arena_format(arena, "%s exited with non-zero status %d", who,
		                    result->exit_code);
	return NULL;
}

/* As --user and --os take them: a value for each event, or one value if many events agree. */
static const char *describe_modes(struct arena *arena, const struct result *result, bool kernel)
{
	struct strings flags = {0};

	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct column *column = &result->columns[i];

		strings_add(arena, &flags, (kernel ? column->kernel : column->user) ? "1" : "0");
	}
	const char *list = strings_join(arena, &flags, ",");
	const bool agree = !strchr(list, '0') || !strchr(list, '1');

	return agree && flags.count > MOST_EQUAL_MODES ? flags.items[0] : list;
}

/* Whether the user left one out. An event that was denied kernel mode says so on its row. */
static bool leaves_out_a_mode(const struct result *result)
{
	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct column *column = &result->columns[i];

		if (status_has_value(result->total->cells[i].status) && !column->narrowed &&
		    !column->instrumented && !(column->user && column->kernel) &&
		    !strchr(column->name, ':'))
			return true;
	}
	return false;
}

static const char *describe_sampling(struct arena *arena, const struct sampling *sampling)
{
	struct strings parts = {0};

	if (sampling->every)
		strings_add_format(arena, &parts, "every %s", sampling->every);
	else if (sampling->rate_hz > 0)
		strings_add_format(arena, &parts, "rate = %.6g per second", sampling->rate_hz);
	else
		return "none, the run is one interval";
	strings_add_format(arena, &parts, "%" PRIu64 " taken", sampling->taken);
	if (sampling->missed)
		strings_add_format(arena, &parts, "%" PRIu64 " missed", sampling->missed);
	if (sampling->lowest_hz > 0)
		strings_add_format(arena, &parts, "lowered to %.3g per second",
		                   sampling->lowest_hz);
	return strings_join(arena, &parts, ", ");
}

static bool counts_a_part(const struct extent *extent)
{
	return extent->delay_s > 0 || extent->for_s > 0 || extent->controlled || extent->no_inherit;
}

/* "the command, for 0.200 sec, after a delay of 0.3 sec". NULL for the whole of a command. */
static const char *describe_counted(struct arena *arena, const struct result *result)
{
	const struct extent *extent = &result->extent;
	struct strings parts = {0};

	if (!result->target && !counts_a_part(extent))
		return NULL;
	strings_add(arena, &parts, result->target ?: "the command");
	strings_add_format(arena, &parts, "for %.3f sec", row_seconds(result->total));
	if (extent->delay_s > 0)
		strings_add_format(arena, &parts, "after a delay of %g sec", extent->delay_s);
	if (extent->for_s > 0 && !result->target)
		strings_add_format(arena, &parts, "with a limit of %g sec", extent->for_s);
	if (extent->controlled)
		strings_add(arena, &parts, "while --control had the counters enabled");
	if (extent->no_inherit)
		strings_add(arena, &parts, "without new threads and children");
	return strings_join(arena, &parts, ", ");
}

static struct block *begin_heading(struct document *document)
{
	const struct result *result = document->result;
	struct block *block = block_add(document, BLOCK_FACTS, NULL);

	fact_add(block, "Host processor", describe_host(document->arena, &result->host));
	if (document_shows(document, DETAIL_EXTRA))
		fact_add(block, "Kernel", result->host.kernel);
	fact_add(block, "Command executed", command_line(document->arena, &result->command));
	return block;
}

static void end_heading(const struct document *document, struct block *block)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	const bool is_full = document_shows(document, DETAIL_FULL);

	fact_add(block, "Counted", describe_counted(arena, result));
	if (result->instrumentation.cpu)
		fact_format(block, "Instrumented", "user mode only, as on %s; %s",
		            result->instrumentation.cpu,
		            time_includes_translator(result)
		                    ? "* includes the translator's own work"
		                    : "times are from a plain run");
	fact_add(block, "Pinned to CPUs", result->extent.pin);
	if (is_full || leaves_out_a_mode(result))
		fact_format(block, "Options", "--user %s --os %s",
		            describe_modes(arena, result, false),
		            describe_modes(arena, result, true));
	if (has_totals(result) && (is_full || result->stats_level || result->sampling.every))
		fact_add(block, "Sampling", describe_sampling(arena, &result->sampling));
	if (result->runs > 1)
		fact_format(block, "Runs", "%zu; values are means", result->runs);
	if (result->ranks)
		fact_format(block, "Ranks", "%zu; values are the whole job's", result->ranks);
	else if (result->host.rank >= 0 && result->host.ranks > 1)
		fact_format(block, "Ranks", "%ld; this is rank %ld", result->host.ranks,
		            result->host.rank);
}

void add_heading(struct document *document)
{
	end_heading(document, begin_heading(document));
}

/* The plain report has no key figures, so its heading says how the command ended. */
void add_plain_heading(struct document *document)
{
	struct block *block = begin_heading(document);
	const char *ending = describe_exit(document->arena, document->result);

	if (ending)
		fact_format(block, NULL, "  %s", ending);
	end_heading(document, block);
}

void add_total(struct table *table, struct total_headings headings, size_t index, const char *third)
{
	const struct column *column = &table->result->columns[index];
	const struct cell *cell = &table->result->total->cells[index];
	const char *status = format_status(table->arena, column, cell);

	if (status_has_value(cell->status) && column_includes_translator(table->result, column))
		status = arena_format(table->arena, "%s%swith-translator", status,
		                      *status ? " " : "");
	table->layout = LAYOUT_RULED;
	table_add_row(table);
	table_add(table, headings.name, NAMES, column->name);
	table_add_unmarked(table, headings.value, column, cell->value);
	table_last_column(table)->position = TOTAL_END;
	table_add(table, headings.third, headings.third_content, third);
	table_last_column(table)->position = RATE_END;
	if (column->instrumented)
		table_mark_translator(table, resource_column(table->result, RESOURCE_TIME));
	table_add(table, NULL, PHRASES, *status ? status : NULL)->colour = COLOUR_WARNING;
	table_last_column(table)->position = STATUS_START;
}

void add_metric_totals(struct document *document, enum content units, const struct column *left_out)
{
	const struct result *result = document->result;
	const struct total_headings headings = {"Metric", "Value", "Unit", units};
	struct table *table = table_begin(document, "metrics");

	for (size_t i = result->event_count; i < result->measure_count; i++)
		if (!result->columns[i].node.tree && &result->columns[i] != left_out &&
		    is_worth_showing(document, i))
			add_total(table, headings, i, result->columns[i].unit);
}

void add_socket_fact(const struct document *document, struct block *block)
{
	const struct result *result = document->result;
	struct strings names = {0};

	for (size_t i = 0; i < asked_event_count(result); i++)
		if (result->columns[i].socket_wide)
			strings_add(document->arena, &names, result->columns[i].name);
	fact_add(block, "Counted for the whole socket, whatever else ran there",
	         strings_join(document->arena, &names, ", "));
}

void add_notes(struct document *document)
{
	const struct strings notes = notes_in_words(document->arena, document->result);
	struct block *block = block_add(document, BLOCK_MESSAGES, NULL);

	for (size_t i = 0; i < notes.count; i++)
		message_add(block, "note", notes.items[i], COLOUR_WARNING);
}
