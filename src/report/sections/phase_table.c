/* The section that gives each phase of a run its span, rates and metrics. */
#include "report/profile/views.h"

static void add_phase_value(struct table *table, const struct timeline_slice *phase, size_t index)
{
	const struct column *column = &table->result->columns[index];
	const enum status status = table->result->total->cells[index].status;

	if (!is_worth_showing(table->document, index))
		return;
	if (column->kind == COLUMN_METRIC || column->is_level)
		table_add_measure(table, column, phase->cells[index].mean, status);
	else
		table_add_rate(table, column, phase->cells[index].mean, status);
}

static void add_hottest(struct table *table, const struct timeline_slice *phase)
{
	const struct profile_filter filter = {.from_s = phase->start_s, .to_s = phase->end_s};
	double share = NAN;
	const struct profile_function *hottest =
		table->result->profile ? profile_hottest(table->result, filter, &share) : NULL;

	table_add(table, "hottest", FUNCTIONS, hottest ? hottest->name : "-");
	table_add(table, "share", NUMBERS, format_share(table->arena, share, 1));
	table_last_column(table)->follows_previous = true;
}

void add_phases(struct document *document)
{
	const struct result *result = document->result;

	if (!has_totals(result) ||
	    (result->stats_level < 3 && !document_shows(document, DETAIL_EXTRA)))
		return;
	struct table *table =
		table_begin(document, result->runs > 1 ? "phases of the first run" : "phases");

	table->keys = 1;
	for (size_t i = 0; i < result->phases.slice_count; i++) {
		const struct timeline_slice *phase = &result->phases.slices[i];

		table_add_row(table);
		table_add(table, "phase", NAMES, format_whole(table->arena, i + 1));
		table_add_seconds(table, "start", phase->start_s, 3);
		table_add_seconds(table, "end", phase->end_s, 3);
		for (size_t place = 0; place < result->measure_count; place++)
			add_phase_value(table, phase, measure_at(document, place));
		add_hottest(table, phase);
	}
}
