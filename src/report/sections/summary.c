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

static const char *describe_instrumentation(struct arena *arena, const struct result *result)
{
	if (!result->instrumentation.cpu)
		return NULL;
	return arena_format(arena, "user mode only, as on %s; %s", result->instrumentation.cpu,
	                    time_includes_translator(result)
	                            ? "* includes the translator's own work"
	                            : "times are from a plain run");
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
	fact_add(block, "Instrumented", describe_instrumentation(arena, result));
	fact_add(block, "Pinned to CPUs", result->extent.pin);
	if (is_full || leaves_out_a_mode(result))
		fact_add(block, "Options",
		         arena_format(arena, "--user %s --os %s",
		                      describe_modes(arena, result, false),
		                      describe_modes(arena, result, true)));
	if (has_totals(result) && (is_full || result->stats_level || result->sampling.every))
		fact_add(block, "Sampling", describe_sampling(arena, &result->sampling));
	if (result->runs > 1)
		fact_add(block, "Runs", arena_format(arena, "%zu; values are means", result->runs));
	fact_add(block, "Ranks", describe_ranks(arena, result));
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
		fact_add(block, NULL, arena_format(document->arena, "  %s", ending));
	end_heading(document, block);
}

struct table *begin_totals(struct document *document, const char *title,
                           const char *const headings[3], enum content third)
{
	struct table *table = &block_add(document, BLOCK_TABLE, title)->table;

	table->layout = LAYOUT_RULED;
	table_add_column(table, headings[0], NAMES);
	table_add_column(table, headings[1], NUMBERS)->position = TOTAL_END;
	table_add_column(table, headings[2], third)->position = RATE_END;
	table_add_column(table, NULL, PHRASES)->position = STATUS_START;
	return table;
}

void add_total(const struct document *document, struct table *table, size_t index,
               const char *third)
{
	const struct column *column = &document->result->columns[index];
	const struct cell *cell = &document->result->total->cells[index];
	const char *status = format_status(table->arena, column, cell);

	table_add(table, column->name);
	if (status_has_value(cell->status) && column_includes_translator(document->result, column))
		status = arena_format(table->arena, "%s%swith-translator", status,
		                      *status ? " " : "");
	table_add_unmarked(table, column, cell->value);
	table_add(table, third);
	if (column->instrumented)
		table_mark_translator(table, resource_column(document->result, RESOURCE_TIME));
	table_add_coloured(table, *status ? status : NULL, COLOUR_WARNING);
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
