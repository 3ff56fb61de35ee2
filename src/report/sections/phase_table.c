/* The section that gives each phase of a run its span, rates and metrics. */
#include "report/profile/views.h"

static void add_phase_value(const struct document *document, struct table *table,
                            const struct timeline_slice *phase, size_t index)
{
	const struct column *column = &document->result->columns[index];
	const enum status status = isnan(phase->cells[index].mean)
	                                   ? STATUS_EXACT
	                                   : document->result->total->cells[index].status;
	const double value = phase->cells[index].mean;

	if (column->kind == COLUMN_METRIC || column->is_level)
		table_add_value(table, column, value, status);
	else
		table_add_rate(table, column, value, status);
}

static void add_hottest(struct table *table, const struct timeline_slice *phase)
{
	const struct profile_filter filter = {.from_s = phase->start_s, .to_s = phase->end_s};
	double share = NAN;
	const struct profile_function *hottest =
		table->result->profile ? profile_hottest(table->result, filter, &share) : NULL;

	table_add(table, hottest ? hottest->name : "-");
	table_add(table, format_share(table->arena, hottest ? share : NAN, 1));
}

void add_phases(struct document *document)
{
	const struct result *result = document->result;

	if (!has_totals(result) ||
	    (result->stats_level < 3 && !document_shows(document, DETAIL_EXTRA)))
		return;
	struct table *table = &block_add(document, BLOCK_TABLE,
	                                 result->runs > 1 ? "phases of the first run" : "phases")
	                               ->table;

	table->keys = 1;
	table_add_column(table, "phase", NAMES);
	table_add_seconds_column(table, "start");
	table_add_seconds_column(table, "end");
	for (size_t place = 0; place < result->measure_count; place++) {
		const struct column *column = &result->columns[measure_at(document, place)];

		if (!is_worth_showing(document, measure_at(document, place)))
			continue;
		if (column->kind == COLUMN_METRIC || column->is_level)
			table_add_column(table, table_name_of(table, column, NULL), NUMBERS);
		else
			table_add_rate_column(table, column);
	}
	table_add_column(table, "hottest", FUNCTIONS);
	table_add_column(table, "share", NUMBERS)->follows_previous = true;
	for (size_t i = 0; i < result->phases.slice_count; i++) {
		const struct timeline_slice *phase = &result->phases.slices[i];

		table_add(table, format_whole(table->arena, i + 1));
		table_add_seconds(table, phase->start_s, 3);
		table_add_seconds(table, phase->end_s, 3);
		for (size_t place = 0; place < result->measure_count; place++)
			if (is_worth_showing(document, measure_at(document, place)))
				add_phase_value(document, table, phase,
				                measure_at(document, place));
		add_hottest(table, phase);
	}
}
