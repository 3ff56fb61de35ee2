#include <math.h>

#include "report/sections.h"

static void print_totals(struct printer *p, table_printer *print)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "regions", .keys = 1};
	bool threaded = false;

	for (size_t i = 0; i < result->region_count; i++)
		threaded |= result->regions[i].thread_time_s > result->regions[i].figures.elapsed_s;
	table_text_column(&table, "region");
	table_number_column(&table, "calls");
	table_number_column(&table, "time_s");
	table_number_column(&table, "thread_time_s");
	table_measure_columns(&table, result);
	for (size_t i = 0; i < result->region_count; i++) {
		const struct region *region = &result->regions[i];

		table_add(&table, escape_word(p->arena, region->name));
		table_add(&table, format_whole(p->arena, region->calls));
		table_add(&table, format_seconds(p->arena, region->figures.elapsed_s));
		table_add(&table, format_seconds(p->arena, threaded ? region->thread_time_s : NAN));
		table_add_figures(&table, result, &region->figures);
	}
	print(p, &table);
}

static void print_calls(struct printer *p, table_printer *print)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "regions, per call", .keys = 2};

	table_text_column(&table, "region");
	table_text_column(&table, "event");
	table_number_column(&table, "calls");
	table_statistic_columns(&table);
	for (size_t i = 0; i < result->region_count; i++) {
		for (size_t k = 0; k < event_count(result); k++) {
			const struct stats *stats = &result->regions[i].figures.counts[k].stats;

			if (!stats->n)
				continue;
			table_add(&table, escape_word(p->arena, result->regions[i].name));
			table_add(&table, escape_word(p->arena, result->columns[k].name));
			table_add(&table, format_whole(p->arena, stats->n));
			table_add_statistics(&table, stats, result->columns[k].unit);
		}
	}
	print(p, &table);
}

static void print_threads(struct printer *p, table_printer *print)
{
	const struct result *result = p->result;
	struct table table = {p->arena, "regions, per thread", .keys = 2};

	table_text_column(&table, "region");
	table_text_column(&table, "thread");
	table_text_column(&table, "name");
	table_number_column(&table, "calls");
	table_number_column(&table, "time_s");
	table_measure_columns(&table, result);
	for (size_t i = 0; i < result->region_count; i++) {
		for (size_t k = 0; k < result->regions[i].thread_count; k++) {
			const struct region_thread *thread = &result->regions[i].threads[k];

			table_add(&table, escape_word(p->arena, result->regions[i].name));
			table_add(&table, arena_format(p->arena, "%ld", thread->id));
			table_add(&table, escape_word(p->arena, thread->name));
			table_add(&table, format_whole(p->arena, thread->calls));
			table_add(&table, format_seconds(p->arena, thread->figures.elapsed_s));
			table_add_figures(&table, result, &thread->figures);
		}
	}
	print(p, &table);
}

void section_regions(struct printer *p, table_printer *print)
{
	if (!p->result->region_count)
		return;
	print_totals(p, print);
	if (p->result->stats_level >= 1)
		print_calls(p, print);
	print_threads(p, print);
}
