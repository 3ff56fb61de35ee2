/* Results made from tables of values, for the unit tests. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/totals.h"
#include "check.h"
#include "report/report.h"

#define PERIOD_NS (10 * NS_PER_MS)
/* Stands for an interval in which an event waited for a counter all the time. */
#define MISSED NAN

static const struct totals_options everything = {
	.period_ns = PERIOD_NS, .statistics = true, .ratios = true, .shape = true};

static inline void describe_event(struct result *result, size_t event, const char *name)
{
	struct column *column = &result->columns[event];

	column->name = name;
	column_set_unit(column, "");
	column->description = column->code = "";
	column->user = true;
}

static inline void describe_metric(struct result *result, size_t metric, const char *name,
                                   const char *unit, const char *formula)
{
	struct column *column = &result->columns[result->event_count + metric];

	column->name = name;
	column_set_unit(column, unit);
	CHECK_OK(formula_load(&test_arena, formula, result->event_count, &column->formula));
}

/* Events with these names, and the metric $0/$1 if there are two or more. */
static inline struct result *new_result(const char *names)
{
	struct result *result = ARENA_NEW(&test_arena, struct result, 1);
	const struct strings list = strings_split(&test_arena, names, ',');

	result_init(result, &test_arena);
	result_make_columns(result, list.count, list.count > 1);
	for (size_t i = 0; i < list.count; i++)
		describe_event(result, i, list.items[i]);
	if (list.count > 1)
		describe_metric(result, 0, "quotient", "", "$0/$1");
	return result;
}

/* The total of the first metric. */
static inline const struct cell *quotient(const struct result *result)
{
	return &result->total->cells[result->event_count];
}

static inline struct row *new_row(struct result *result, enum row_kind kind)
{
	return row_add(result, result->total, row_make(result, &test_arena, kind));
}

static inline struct row *nth_row(const struct result *result, enum row_kind kind, size_t index)
{
	const struct rows rows = rows_of_kind(&test_arena, &result->rows, kind);

	CHECK(index < rows.count);
	return rows.items[index];
}

static inline struct scaled_count count_of(long double value, uint64_t duration_ns)
{
	return isnan(value) ? (struct scaled_count){NAN, .lost_ns = duration_ns}
	                    : (struct scaled_count){value, .running_ns = duration_ns};
}

/* Adds up a table with a value for each event of each interval. All but the last take a period. */
static inline struct result *summed(struct result *result, const double *values, size_t count,
                                    uint64_t last_ns)
{
	struct totals *totals = totals_begin(result, (struct rows){0}, &everything);
	struct scaled_count *counts =
		ARENA_NEW(&test_arena, struct scaled_count, result->event_count);
	struct reading reading = {.counts = counts};

	for (size_t at = 0; at < count; at += result->event_count) {
		reading.duration_ns = at + result->event_count < count ? PERIOD_NS : last_ns;
		reading.end_ns += reading.duration_ns;
		for (size_t i = 0; i < result->event_count; i++)
			counts[i] =
				count_of(at + i < count ? values[at + i] : 0, reading.duration_ns);
		totals_add(totals, &reading);
	}
	totals_end(totals, (double)reading.end_ns / NS_PER_S);
	result_finish(result);
	return result;
}

/* Two arguments: an array and its length. */
#define VALUES(...) (double[]){__VA_ARGS__}, LENGTH(((double[]){__VA_ARGS__}))
#define SUMMED(result, last_ns, ...) summed(result, VALUES(__VA_ARGS__), last_ns)

/* What the format prints with that printer. */
static inline const char *printed(struct printer printer, void (*format)(struct printer *p))
{
	char *text;
	size_t length;

	printer.arena = &test_arena;
	printer.out = open_memstream(&text, &length);
	format(&printer);
	fclose(printer.out);

	const char *copy = arena_strdup(&test_arena, text);

	free(text);
	return copy;
}

static inline bool has_note(const struct result *result, const char *words)
{
	const struct strings notes = notes_in_words(&test_arena, result);

	return strstr(strings_join(&test_arena, &notes, "\n"), words);
}
