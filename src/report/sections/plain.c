/* The plain report's totals, legends and resource usage, which keep rabbit's layout for scripts. */
#include "report/document.h"

void add_plain_totals(struct document *document)
{
	static const struct total_headings headings = {"Event", "Events", "Events/sec", NUMBERS};
	const struct result *result = document->result;
	struct table *table = table_begin(document, "events");

	if (!has_totals(result))
		return;
	for (size_t i = 0; i < asked_event_count(result); i++) {
		const long double rate = result->total->cells[i].value / row_seconds(result->total);

		add_total(table, headings, i,
		          format_fixed(table->arena,
		                       result->columns[i].is_level ? NAN : (double)rate, 2));
	}
	add_metric_totals(document, UNITS, NULL);
}

/* These follow the table, since the fourth field of an event's row is its status. */
static void add_units_and_scope(struct document *document)
{
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	struct block *block = block_add(document, BLOCK_FACTS, NULL);
	struct strings units = {0};

	for (const struct column *column = result->columns;
	     column < result->columns + asked_event_count(result); column++)
		if (*column->unit)
			strings_add_format(arena, &units, "%s in %s", column->name, column->unit);
	fact_add(block, "Units", strings_join(arena, &units, ", "));
	add_socket_fact(document, block);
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
	fact_format(block, format_whole(document->arena, event), "%s  %s",
	            escape_word(document->arena, document->result->columns[event].code), meaning);
}

/* Events of no group get a legend too, since rabbit's statistics call events by number. */
void add_legends(struct document *document)
{
	const struct result *result = document->result;
	bool *listed = ARENA_NEW(document->arena, bool, result->event_count);
	struct block *block = NULL;

	add_units_and_scope(document);
	if (!has_totals(result))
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
	fact_format(block, NULL, "%s = %s, %s", names,
	            format_count(arena, row_resource(total, first), ""),
	            format_count(arena, row_resource(total, first + 1), ""));
}

void add_plain_usage(struct document *document)
{
	const struct row *total = document->result->total;
	struct arena *arena = document->arena;

	if (!result_has_usage(document->result))
		return;
	struct block *block = block_add(document, BLOCK_FACTS, usage_title(document->result));
	const double user_s = row_resource(total, RESOURCE_USER_TIME);
	const double system_s = row_resource(total, RESOURCE_SYSTEM_TIME);
	const double life_s = row_resource(total, RESOURCE_REAL_TIME);
	const double real_s = life_s > 0 ? life_s : row_seconds(total);

	block->indented = true;
	fact_format(block, NULL, "time = %.2f sec user, %.2f sec sys, %.2f sec real, %.2f%% of cpu",
	            user_s, system_s, real_s, real_s > 0 ? 100 * (user_s + system_s) / real_s : 0);
	add_resource_pair(arena, block, "page reclaims, faults", total, RESOURCE_MINOR_FAULTS);
	fact_format(block, NULL, "peak memory = %s KiB",
	            format_fixed(arena, row_resource(total, RESOURCE_PEAK_MEMORY), 0));
	/* Older runs lack the bytes, and are printed without the switches too. */
	if (isnan(row_resource(total, RESOURCE_READ_BYTES)))
		return;
	add_resource_pair(arena, block, "switches voluntary, involuntary", total,
	                  RESOURCE_VOLUNTARY_SWITCHES);
	add_resource_pair(arena, block, "storage bytes read, written", total, RESOURCE_READ_BYTES);
}
