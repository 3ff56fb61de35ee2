/* The sections that every report has: the heading, the totals, resource usage and the notes. */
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
		strings_add(arena, &parts, arena_format(arena, "%.0f MHz", host->mhz));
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

/* By the user's choice. An event that was narrowed for lack of privilege says so on its row. */
static bool leaves_out_a_mode(const struct result *result)
{
	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct column *column = &result->columns[i];

		if (status_has_value(result->total->cells[i].status) && !column->narrowed &&
		    !(column->user && column->kernel) && !strchr(column->name, ':'))
			return true;
	}
	return false;
}

static const char *describe_sampling(struct arena *arena, const struct sampling *sampling)
{
	if (!sampling->every && !(sampling->rate_hz > 0))
		return "none, the run is one interval";
	const char *pace =
		sampling->every ? arena_format(arena, "every %s", sampling->every)
				: arena_format(arena, "rate = %.6g per second", sampling->rate_hz);
	const char *missed = sampling->missed
	                             ? arena_format(arena, ", %" PRIu64 " missed", sampling->missed)
	                             : "";
	const char *lowered =
		sampling->lowest_hz > 0
			? arena_format(arena, ", lowered to %.3g per second", sampling->lowest_hz)
			: "";

	return arena_format(arena, "%s, %" PRIu64 " taken%s%s", pace, sampling->taken, missed,
	                    lowered);
}

static const char *describe_ranks(struct arena *arena, const struct result *result)
{
	const struct host *host = &result->host;

	if (result->ranks)
		return arena_format(arena, "%zu; values are the whole job's", result->ranks);
	if (host->rank >= 0 && host->ranks > 1)
		return arena_format(arena, "%ld; this is rank %ld", host->ranks, host->rank);
	return NULL;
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
	strings_add(arena, &parts, arena_format(arena, "for %.3f sec", row_seconds(result->total)));
	if (extent->delay_s > 0)
		strings_add(arena, &parts,
		            arena_format(arena, "after a delay of %g sec", extent->delay_s));
	if (extent->for_s > 0 && !result->target)
		strings_add(arena, &parts,
		            arena_format(arena, "with a limit of %g sec", extent->for_s));
	if (extent->controlled)
		strings_add(arena, &parts, "while --control had the counters enabled");
	if (extent->no_inherit)
		strings_add(arena, &parts, "without new threads and children");
	return strings_join(arena, &parts, ", ");
}

/* The text follows rabbit's heading. The page has the command as its title. */
static void add_what_ran(const struct document *document, struct block *block)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	const char *ending = describe_exit(arena, result);
	const char *counted = describe_counted(arena, result);
	const bool is_part = counts_a_part(&result->extent);
	const double seconds = row_seconds(result->total);

	if (document->is_page) {
		fact_add(block, "Kernel", result->host.kernel);
		fact_add(block, "Counted", is_part ? counted : result->target);
		fact_add(block, "Pinned to CPUs", result->extent.pin);
		fact_add(block, "Ending", ending);
		if (seconds > 0)
			fact_add(block, "Elapsed",
			         arena_format(arena, "%s s", format_real(arena, seconds)));
		return;
	}
	fact_add(block, "Command executed", command_line(arena, &result->command));
	if (ending && !document->is_styled)
		fact_add(block, NULL, arena_format(arena, "  %s", ending));
	fact_add(block, "Counted", counted);
	fact_add(block, "Pinned to CPUs", result->extent.pin);
	if (!document->is_styled || leaves_out_a_mode(result))
		fact_add(block, "Options",
		         arena_format(arena, "--user %s --os %s",
		                      describe_modes(arena, result, false),
		                      describe_modes(arena, result, true)));
}

/* Older runs lack it, and are printed as they always were: without the switches too. */
static bool has_storage_usage(const struct row *total)
{
	return !isnan(row_resource(total, RESOURCE_READ_BYTES));
}

static void add_brief_usage(struct arena *arena, struct block *block, const struct row *total)
{
	const double peak_kib = row_resource(total, RESOURCE_PEAK_MEMORY);

	fact_add(block, "CPU time",
	         arena_format(arena, "%.3f s user, %.3f s system",
	                      row_resource(total, RESOURCE_USER_TIME),
	                      row_resource(total, RESOURCE_SYSTEM_TIME)));
	fact_add(block, "Faults",
	         arena_format(arena, "%.0f minor, %.0f major",
	                      row_resource(total, RESOURCE_MINOR_FAULTS),
	                      row_resource(total, RESOURCE_MAJOR_FAULTS)));
	if (has_storage_usage(total)) {
		fact_add(block, "Switches",
		         arena_format(arena, "%.0f voluntary, %.0f involuntary",
		                      row_resource(total, RESOURCE_VOLUNTARY_SWITCHES),
		                      row_resource(total, RESOURCE_INVOLUNTARY_SWITCHES)));
		fact_add(block, "Storage",
		         arena_format(arena, "%.0f bytes read, %.0f written",
		                      row_resource(total, RESOURCE_READ_BYTES),
		                      row_resource(total, RESOURCE_WRITTEN_BYTES)));
	}
	if (peak_kib > 0)
		fact_add(block, "Peak memory", arena_format(arena, "%.1f MiB", peak_kib / 1024));
}

void add_heading(struct document *document)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	struct block *block = block_add(document, BLOCK_FACTS, NULL);

	fact_add(block, "Host processor", describe_host(arena, &result->host));
	add_what_ran(document, block);
	if (document->is_page ||
	    (has_totals(result) &&
	     (!document->is_styled || result->stats_level || result->sampling.every)))
		fact_add(block, "Sampling", describe_sampling(arena, &result->sampling));
	if (document->is_page && result_has_usage(result))
		add_brief_usage(arena, block, result->total);
	if (result->runs > 1)
		fact_add(block, "Runs", arena_format(arena, "%zu; values are means", result->runs));
	fact_add(block, "Ranks", describe_ranks(arena, result));
}

struct table *begin_totals(struct document *document, const char *title,
                           const char *const headings[3], enum content third)
{
	struct table *table = &block_add(document, BLOCK_TABLE, title)->table;

	table->layout = LAYOUT_RULED;
	table_add_column(table, headings[0], NAMES);
	table_add_column(table, headings[1], NUMBERS)->position = TOTAL_END;
	table_add_column(table, headings[2], third)->position = RATE_END;
	table_add_column(table, document->is_page ? "Status" : NULL, PHRASES)->position =
		STATUS_START;
	return table;
}

void add_total(const struct document *document, struct table *table, size_t index,
               const char *third)
{
	const struct column *column = &document->result->columns[index];
	const struct cell *cell = &document->result->total->cells[index];
	const char *status = format_status(table->arena, column, cell);
	const bool is_marked = document->is_page && column->kind == COLUMN_EVENT;

	table_add(table, column->name);
	table_add_value(table, column, cell->value, is_marked ? cell->status : STATUS_EXACT);
	table_add(table, third);
	if (*status)
		table_add_coloured(table, status, COLOUR_WARNING);
	else
		table_add(table, document->is_page ? status_names[STATUS_EXACT] : NULL);
}

static void add_events(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = begin_totals(
		document, "events", (const char *[]){"Event", "Events", "Events/sec"}, NUMBERS);

	if (document->is_page) {
		table_add_column(table, "Unit", PHRASES);
		table_add_column(table, "Scope", PHRASES);
		table_add_column(table, "Meaning", PHRASES);
	}
	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct column *column = &result->columns[i];
		const long double rate = result->total->cells[i].value / row_seconds(result->total);

		add_total(document, table, i,
		          format_fixed(table->arena, column->is_level ? NAN : (double)rate, 2));
		if (!document->is_page)
			continue;
		table_add(table, column->unit);
		table_add(table,
		          column->socket_wide ? "whole socket" : scope_names[column_scope(column)]);
		table_add(table, column->description);
	}
}

static void add_metrics(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = begin_totals(document, "metrics",
	                                   (const char *[]){"Metric", "Value", "Unit"}, UNITS);

	for (size_t i = result->event_count; i < result->measure_count; i++)
		if (!result->columns[i].node.tree && is_worth_showing(document, i))
			add_total(document, table, i, result->columns[i].unit);
}

void add_totals(struct document *document)
{
	if (!has_totals(document->result))
		return;
	add_events(document);
	add_metrics(document);
}

/* In the text these have no place in an event's row, whose fourth field is its status. */
static void add_units_and_scope(struct document *document)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	struct block *block = block_add(document, BLOCK_FACTS, NULL);
	struct strings units = {0}, socket_wide = {0};

	for (const struct column *column = result->columns;
	     column < result->columns + asked_event_count(result); column++) {
		if (*column->unit && !document->is_styled)
			strings_add(arena, &units,
			            arena_format(arena, "%s in %s", column->name, column->unit));
		if (column->socket_wide)
			strings_add(arena, &socket_wide, column->name);
	}
	fact_add(block, "Units", strings_join(arena, &units, ", "));
	fact_add(block, "Counted for the whole socket, whatever else ran there",
	         strings_join(arena, &socket_wide, ", "));
}

static struct block *begin_legend(struct document *document, const char *option)
{
	struct block *block = block_add(document, BLOCK_FACTS, NULL);

	block->indented = true;
	fact_add(block, NULL, option);
	return block;
}

static void add_legend_line(const struct document *document, struct block *block, size_t event,
                            const char *meaning)
{
	struct arena *arena = document->arena;

	fact_add(block, format_whole(arena, event),
	         arena_format(arena, "%s  %s",
	                      escape_word(arena, document->result->columns[event].code), meaning));
}

/* rabbit's statistics call events by number, so events of no group need a legend too. */
void add_legends(struct document *document)
{
	const struct result *result = document->result;
	bool *listed = ARENA_NEW(document->arena, bool, result->event_count);
	struct block *block = NULL;

	add_units_and_scope(document);
	if (!has_totals(result) || document->is_styled)
		return;
	for (size_t i = 0; i < result->legend_count; i++) {
		const struct legend *legend = &result->legends[i];
		struct block *group = begin_legend(
			document, arena_format(document->arena, "-group %s", legend->asked_as));

		for (size_t k = 0; k < legend->column_count; k++) {
			const struct column *column = &result->columns[legend->columns[k]];

			listed[legend->columns[k]] = true;
			add_legend_line(document, group, legend->columns[k],
			                *column->description ? column->description : column->name);
		}
	}
	for (size_t i = 0; result->stats_level && i < asked_event_count(result); i++) {
		if (listed[i])
			continue;
		block = block ?: begin_legend(document, "--event");
		add_legend_line(document, block, i, result->columns[i].name);
	}
}

/* `first` and the resource after it. */
static void add_resource_pair(struct arena *arena, struct block *block, const char *names,
                              const struct row *total, enum resource first)
{
	fact_add(block, NULL,
	         arena_format(arena, "%s = %s, %s", names,
	                      format_count(arena, row_resource(total, first), ""),
	                      format_count(arena, row_resource(total, first + 1), "")));
}

void add_usage(struct document *document)
{
	const struct row *total = document->result->total;
	struct arena *arena = document->arena;

	if (!result_has_usage(document->result))
		return;
	struct block *block = block_add(document, BLOCK_FACTS, "resource usage");
	const double user_s = row_resource(total, RESOURCE_USER_TIME);
	const double system_s = row_resource(total, RESOURCE_SYSTEM_TIME);
	const double life_s = row_resource(total, RESOURCE_REAL_TIME);
	const double real_s = life_s > 0 ? life_s : row_seconds(total);

	block->indented = true;
	fact_add(block, NULL,
	         arena_format(arena,
	                      "time = %.2f sec user, %.2f sec sys, %.2f sec real, %.2f%% of cpu",
	                      user_s, system_s, real_s,
	                      real_s > 0 ? 100 * (user_s + system_s) / real_s : 0));
	add_resource_pair(arena, block, "page reclaims, faults", total, RESOURCE_MINOR_FAULTS);
	fact_add(block, NULL,
	         arena_format(arena, "peak memory = %s KiB",
	                      format_fixed(arena, row_resource(total, RESOURCE_PEAK_MEMORY), 0)));
	if (!has_storage_usage(total))
		return;
	add_resource_pair(arena, block, "switches voluntary, involuntary", total,
	                  RESOURCE_VOLUNTARY_SWITCHES);
	add_resource_pair(arena, block, "storage bytes read, written", total, RESOURCE_READ_BYTES);
}

void add_notes(struct document *document)
{
	const struct strings notes = notes_in_words(document->arena, document->result);
	struct block *block = block_add(document, BLOCK_MESSAGES, NULL);

	for (size_t i = 0; i < notes.count; i++)
		message_add(block, "note", notes.items[i], COLOUR_WARNING);
}
