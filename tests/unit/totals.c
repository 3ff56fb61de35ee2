#include <stdlib.h>

#include "analysis/interval_stats.h"
#include "results.h"

static void check_stats(const struct stats *stats, uint64_t n, double min, double max, double mean,
                        double stddev)
{
	CHECK_EQUAL(stats->n, n);
	CHECK_NEAR(stats->min, min, 1e-12);
	CHECK_NEAR(stats->max, max, 1e-12);
	CHECK_NEAR(stats->mean, mean, 1e-12);
	CHECK_NEAR(stats_stddev(stats), stddev, 1e-12);
}

TEST(statistics_match_a_worked_list)
{
	struct result *result = new_result("a,b,cycles");

	result->cycles_column = 2;
	result->columns[2].unasked = true;
	SUMMED(result, PERIOD_NS, 2, 1, 10, 0, 0, 0, 4, 4, 8, 6, 0, 10);

	const struct cell *a = result->total->cells;

	CHECK_EQUAL(a->value, 12);
	CHECK_EQUAL(a->status, STATUS_EXACT);
	check_stats(cell_stats(a), 4, 0, 6, 3, sqrt(20.0 / 3));
	check_stats(&a->distribution->per_cycle, 3, 0.2, 0.6, 1.3 / 3, sqrt(0.13 / 3));
	CHECK_EQUAL(result->ratio_count, 1);
	check_stats(&result->ratios->stats[0], 2, 1, 2, 1.5, sqrt(0.5));
	check_stats(&result->ratios->stats[1], 3, 0, 1, 0.5, 0.5);
	CHECK_EQUAL(quotient(result)->value, 2.4);
}

TEST(one_interval_has_no_deviation_and_zero_no_ratio)
{
	const struct result *result = SUMMED(new_result("a,b"), 1000, 5, 0);

	CHECK_EQUAL(result->total->cells->distribution->stats.n, 1);
	CHECK(isnan(stats_stddev(&result->total->cells->distribution->stats)));
	CHECK_EQUAL(result->ratios->stats[0].n, 0);
	CHECK_EQUAL(result->ratios->stats[1].n, 1);
	CHECK(isnan(quotient(result)->value));
}

TEST(a_last_interval_under_half_a_period_joins_the_one_before)
{
	const struct result *joined = SUMMED(new_result("a"), PERIOD_NS / 2 - 1, 10, 10, 4);
	const struct result *apart = SUMMED(new_result("a"), PERIOD_NS / 2, 10, 10, 4);

	check_stats(&joined->total->cells->distribution->stats, 2, 10, 14, 12, sqrt(8));
	check_stats(&apart->total->cells->distribution->stats, 3, 4, 10, 8, sqrt(12));
	CHECK_EQUAL(joined->sampling.taken, 3);
}

TEST(exact_totals_keep_every_digit)
{
	const struct result *result = SUMMED(new_result("a"), PERIOD_NS, 0x1p63, 0x1p62, 1);

	CHECK((uint64_t)result->total->cells->value == (3ULL << 62) + 1);
}

TEST(only_events_that_counted_together_have_ratios)
{
	const struct result *result =
		SUMMED(new_result("a,b,c,never"), PERIOD_NS, 1, MISSED, 2, MISSED, MISSED, 7,
	               MISSED, MISSED, 3, MISSED, 4, MISSED);
	const struct cell *counts = result->total->cells;

	CHECK_EQUAL(result->ratio_count, 1);
	CHECK_EQUAL(result->ratios->b, 2);
	CHECK_NEAR(counts[0].value, 6, 1e-9);
	CHECK_NEAR(counts[1].value, 21, 1e-9);
	CHECK_EQUAL(cell_stats(&counts[0])->n, 2);
	CHECK_NEAR(counts[1].coverage, 1.0 / 3, 1e-12);
	CHECK_EQUAL(quotient(result)->status, STATUS_ESTIMATED);
	CHECK_EQUAL(counts[3].status, STATUS_NOT_COUNTED);
	CHECK(has_note(result, "never: never got a counter"));
	CHECK(isnan(counts[0].error95) && has_note(result, "a, b, c: too few samples"));
}

TEST(ratios_are_bounded_for_hundreds_of_events)
{
	const double zeros[300] = {0};
	struct strings names = {0};

	while (names.count < LENGTH(zeros))
		strings_add(&test_arena, &names, "e");

	const struct result *result =
		summed(new_result(strings_join(&test_arena, &names, ",")), zeros, LENGTH(zeros), 1);

	CHECK_EQUAL(result->ratio_count, 496);
	CHECK(has_note(result, "first 32"));
}

TEST(passes_give_exact_counts_and_a_level_is_averaged)
{
	struct result *result = new_result("first,second,level");
	const struct scaled_count absent = {.value = NAN};

	result->columns[2].is_level = true;

	struct totals *totals = totals_begin(result, (struct rows){0}, &everything);

	totals_add(totals,
	           &(struct reading){100, 100,
	                             .counts = (struct scaled_count[]){
					     {5, .running_ns = 9}, absent, {40, .running_ns = 9}}});
	totals_break(totals);
	totals_add(totals,
	           &(struct reading){300, 300,
	                             .counts = (struct scaled_count[]){
					     absent, {7, .running_ns = 9}, {80, .running_ns = 9}}});
	totals_end(totals, 1);
	result_finish(result);
	CHECK_EQUAL(result->total->cells[1].value, 7);
	CHECK_EQUAL(result->total->cells[1].status, STATUS_EXACT);
	CHECK_EQUAL(result->total->cells[2].value, 70);
	CHECK_EQUAL(result->ratio_count, 0);
}

TEST(estimated_rows_add_up_to_the_total)
{
	struct result *result = new_result("a");

	for (int cpu = 0; cpu < 3; cpu++)
		new_row(result, ROW_CPU);

	struct totals *totals = totals_begin(result, result->total->children, &everything);

	for (uint64_t i = 1; i <= 50; i++) {
		const struct scaled_count rows[] = {
			count_of(i % 2 ? MISSED : 99 * random_fraction(), PERIOD_NS),
			count_of(10, PERIOD_NS),
			{.value = NAN}};
		const struct scaled_count total = {i % 2 ? 20 : rows[0].value + 10,
		                                   rows[0].running_ns + PERIOD_NS,
		                                   .lost_ns = rows[0].lost_ns};

		totals_add(totals, &(struct reading){i * PERIOD_NS, PERIOD_NS, 0,
		                                     (struct scaled_count[]){total, rows[0],
		                                                             rows[1], rows[2]}});
	}
	totals_end(totals, 1);
	result_finish(result);
	CHECK_EQUAL(nth_row(result, ROW_CPU, 1)->cells->value, 500);
	CHECK_NEAR(nth_row(result, ROW_CPU, 0)->cells->value + 500, result->total->cells->value,
	           1e-9);
	CHECK_EQUAL(nth_row(result, ROW_CPU, 2)->cells->status, STATUS_NOT_COUNTED);
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

TEST(percentiles_are_within_one_percent)
{
	for (int round = 0; round < 50; round++) {
		double values[1001];

		for (size_t i = 0; i < LENGTH(values); i++)
			values[i] = floor(exp(random_fraction() * (round + 1) / 2)) - 1;

		const struct result *result =
			summed(new_result("a"), values, LENGTH(values), PERIOD_NS);

		qsort(values, LENGTH(values), sizeof *values, compare_doubles);
		for (size_t i = 0; i < LENGTH(values); i += 10)
			CHECK_NEAR(histogram_quantile(result->total->cells->distribution->histogram,
			                              (double)i / 1000),
			           values[i], values[i] / 100 + 1e-9);
	}
}

TEST(one_spike_survives_in_a_bounded_timeline)
{
	enum { INTERVALS = 100000, SPIKE = 61234 };
	double *values = ARENA_NEW(&test_arena, double, INTERVALS);
	double area = 0;

	for (size_t i = 0; i < INTERVALS; i++)
		values[i] = i == SPIKE ? 5000 : 10;

	const struct result *result = summed(new_result("a"), values, INTERVALS, PERIOD_NS);

	CHECK(result->timeline.slice_count <= TIMELINE_MAX_SLICES);
	for (size_t i = 0; i < result->timeline.slice_count; i++) {
		const struct timeline_slice *slice = &result->timeline.slices[i];
		const bool spiked = slice->start_s < 612.345 && 612.345 < slice->end_s;

		CHECK_EQUAL(slice->cells->max, spiked ? 500000 : 1000);
		CHECK_EQUAL(slice->cells->min, 1000);
		area += slice->cells->mean * (slice->end_s - slice->start_s);
	}
	CHECK_NEAR(area, result->total->cells->value, 1);
}

TEST(the_timeline_adds_the_rates_of_threads)
{
	struct result *result = new_result("a");
	struct totals *totals =
		totals_begin(result, (struct rows){0}, &(struct totals_options){.shape = true});

	for (long thread = 1; thread <= 3; thread++) {
		const uint64_t step_ns = (uint64_t)thread * NS_PER_MS;
		const struct scaled_count scaled = count_of(thread, step_ns);

		for (uint64_t end_ns = step_ns; end_ns <= 600 * NS_PER_MS; end_ns += step_ns)
			totals_add(totals, &(struct reading){end_ns, step_ns, thread, &scaled});
	}
	totals_end(totals, 0.6);
	CHECK(result->timeline.slice_count >= TIMELINE_MAX_SLICES / 2);
	for (size_t i = 0; i < result->timeline.slice_count; i++)
		CHECK_EQUAL(result->timeline.slices[i].cells->mean, 3000);
}
