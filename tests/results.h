/* Results made from tables of values, for the unit tests of src/result. */
#pragma once

#include <math.h>
#include <string.h>

#include "analysis/totals.h"
#include "check.h"

#define PERIOD_NS (10 * NS_PER_MS)
/* Stands for an interval in which an event waited for a counter all the time. */
#define MISSED NAN

static const struct tally_options everything = {
	.period_ns = PERIOD_NS, .statistics = true, .ratios = true, .shape = true};

/* Events with these names, and the metric $0/$1 if there are two or more. */
static inline struct result *new_result(const char *names)
{
	struct result *result = ARENA_NEW(&test_arena, struct result, 1);
	const struct strings list = strings_split(&test_arena, names, ',');

	result_init(result, &test_arena);
	result->column_count = list.count;
	result->columns = ARENA_NEW(&test_arena, struct column, list.count);
	for (size_t i = 0; i < list.count; i++)
		result->columns[i] = (struct column){list.items[i], "", "", "", .user = true};
	if (list.count > 1) {
		struct metric *metric =
			ARENA_PUSH(&test_arena, result->metrics, result->metric_count);

		*metric = (struct metric){.name = "quotient", .unit = ""};
		CHECK_OK(formula_load(&test_arena, "$0/$1", list.count, &metric->formula));
	}
	figures_allocate(result, &result->total);
	return result;
}

static inline struct scaled_count amount_of(long double value, uint64_t duration_ns)
{
	return isnan(value) ? (struct scaled_count){NAN, 0, duration_ns}
	                    : (struct scaled_count){value, duration_ns, 0};
}

/* Tallies a table with a value for each column of each interval. All but the last take a period. */
static inline struct result *tallied(struct result *result, const double *values, size_t count,
                                     uint64_t last_ns)
{
	struct tally *tally = tally_begin(result, &everything);
	struct scaled_count *counts =
		ARENA_NEW(&test_arena, struct scaled_count, result->column_count);
	struct reading reading = {.counts = counts};

	for (size_t at = 0; at < count; at += result->column_count) {
		reading.duration_ns = at + result->column_count < count ? PERIOD_NS : last_ns;
		reading.end_ns += reading.duration_ns;
		for (size_t i = 0; i < result->column_count; i++)
			counts[i] =
				amount_of(at + i < count ? values[at + i] : 0, reading.duration_ns);
		tally_add(tally, &reading);
	}
	tally_end(tally, (double)reading.end_ns / NS_PER_S);
	result_derive(result);
	return result;
}

/* Two arguments: an array and its length. */
#define VALUES(...) (double[]){__VA_ARGS__}, LENGTH(((double[]){__VA_ARGS__}))
#define TALLIED(result, last_ns, ...) tallied(result, VALUES(__VA_ARGS__), last_ns)

static inline bool has_note(const struct result *result, const char *words)
{
	return strstr(strings_join(&test_arena, &result->notes, "\n"), words);
}
