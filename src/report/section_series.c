#include <math.h>
#include <string.h>

#include "report/sections.h"
#include "result/quantity.h"

/* The rank that has the greatest value; "-" in a series. */
static const char *greatest_rank(struct arena *arena, struct rows ranks,
                                 const struct spread *spread)
{
	if (ranks.count != spread->count || spread->stats.min == spread->stats.max)
		return "-";
	for (size_t i = 0; i < ranks.count; i++)
		if (spread->values[i] == spread->stats.max)
			return arena_format(arena, "%ld", ranks.items[i].id);
	return "-";
}

static void add_spread(struct table *table, struct rows ranks, struct measure measure,
                       const char *region)
{
	const struct spread *spread = measure.spread;

	if (!spread || !spread->stats.n)
		return;

	const double values[] = {spread->stats.mean, stats_stddev(&spread->stats), spread->median,
	                         spread->stats.min, spread->stats.max};

	measure.name = name_in_region(table->arena, measure.name, region);
	table_add(table, measure_heading(table->arena, &measure));
	for (size_t i = 0; i < LENGTH(values); i++) {
		measure.value = values[i];
		table_add_measure(table, &measure);
	}
	table_add(table, format_whole(table->arena, spread->outliers));
	table_add(table, greatest_rank(table->arena, ranks, spread));
}

static struct measure elapsed(const struct spread *spread)
{
	return (struct measure){
		.name = TIME_QUANTITY, .unit = "", .is_real = true, .spread = spread};
}

void section_spreads(struct printer *p, table_printer *print)
{
	static const char *const headings[] = {"mean", "std.dev.", "median",  "min",
	                                       "max",  "outliers", "max rank"};
	const struct result *result = p->result;
	const struct rows ranks =
		rows_of_kind((struct rows){result->rows, result->row_count}, ROW_RANK);

	if (result->runs < 2 && result->ranks < 2)
		return;

	struct table table = {p->arena,
	                      arena_format(p->arena, "over %zu %s", result->ranks ?: result->runs,
	                                   result->ranks ? "ranks" : "runs"),
	                      .keys = 1, .row_per_measure = true};

	table_text_column(&table, "measure");
	for (size_t i = 0; i < LENGTH(headings); i++)
		table_number_column(&table, headings[i]);
	add_spread(&table, ranks, elapsed(result->elapsed), NULL);
	add_spread(
		&table, ranks,
		(struct measure){.name = MEMORY_QUANTITY, .unit = "", .spread = result->peak_kib},
		NULL);
	for (size_t i = 0; i < measure_count(result); i++)
		add_spread(&table, ranks, measure_of(result, &result->total, i), NULL);
	for (size_t i = 0; i < result->region_count; i++) {
		const struct region *region = &result->regions[i];

		add_spread(&table, ranks, elapsed(region->elapsed), region->name);
		for (size_t k = 0; k < measure_count(result); k++)
			add_spread(&table, ranks, measure_of(result, &region->figures, k),
			           region->name);
	}
	print(p, &table);
}

/* Less of an event, of time or of memory is better. Of a metric, it may be either. */
static enum ink ink_of(const struct change *change)
{
	if (change->verdict != VERDICT_LOWER && change->verdict != VERDICT_HIGHER)
		return INK_PLAIN;
	if (change->kind == MEASURE_METRIC)
		return INK_BOLD;
	return change->verdict == VERDICT_LOWER ? INK_GREEN : INK_RED;
}

static void add_change(struct table *table, const struct change *change)
{
	struct arena *arena = table->arena;
	struct measure measure = {.name = name_in_region(arena, change->name, change->region),
	                          .unit = change->unit,
	                          .is_real = change->kind != MEASURE_EVENT &&
	                                     strcmp(change->name, MEMORY_QUANTITY),
	                          .status = change->status};

	table_add(table, measure_heading(arena, &measure));
	measure.value = change->before;
	table_add_measure(table, &measure);
	measure.value = change->after;
	table_add_measure(table, &measure);
	table_add_inked(table, format_change(arena, change->change), ink_of(change));
	table_add(table, isfinite(change->low) && isfinite(change->high)
	                         ? arena_format(arena, "[%s,%s]", format_change(arena, change->low),
	                                        format_change(arena, change->high))
	                         : "-");
	table_add_inked(table, format_verdict(change), ink_of(change));
	table_add(table, change->runs_needed ? format_whole(arena, change->runs_needed) : "-");
}

static void add_side(struct table *table, const char *side, const char *name, size_t runs)
{
	strings_add(table->arena, &table->captions,
	            arena_format(table->arena, "%s %s (%zu %s)", side, name, MAX(runs, 1),
	                         runs > 1 ? "runs" : "run"));
}

static void add_sides(struct table *table, const struct result *result,
                      const struct comparison *comparison)
{
	add_side(table, "before:",
	         comparison->baseline ? escape_text(table->arena, comparison->baseline)
	                              : format_command(table->arena, &result->command),
	         comparison->runs_before);
	add_side(table, "after: ",
	         comparison->command.count ? format_command(table->arena, &comparison->command)
	                                   : "this run",
	         comparison->runs_after);
}

void section_comparisons(struct printer *p, table_printer *print)
{
	static const char *const headings[] = {"before", "after", "change", "95% interval"};

	for (size_t i = 0; i < p->result->comparison_count; i++) {
		const struct comparison *comparison = &p->result->comparisons[i];
		struct table table = {p->arena, "comparison", .row_per_measure = true};

		add_sides(&table, p->result, comparison);
		table_text_column(&table, "measure");
		for (size_t k = 0; k < LENGTH(headings); k++)
			table_number_column(&table, headings[k]);
		table_text_column(&table, "verdict");
		table_number_column(&table, "runs needed");
		for (size_t k = 0; k < comparison->change_count; k++)
			add_change(&table, &comparison->changes[k]);
		print(p, &table);
	}
}
