/* Student's t is checked against tables, and the intervals against a separate jackknife. */
#include "analysis/compare.h"
#include "analysis/gate.h"
#include "analysis/merge.h"
#include "base/shell.h"
#include "results.h"

/* One run for each count of the event "faults". */
static struct result *series(const double *counts, size_t runs)
{
	struct result *merged = ARENA_NEW(&test_arena, struct result, 1);
	struct merge *merge = NULL;

	for (size_t i = 0; i < runs; i++) {
		const struct result *run = summed(new_result("faults"), &counts[i], 1, PERIOD_NS);

		merge = merge ?: merge_begin(merged, run, MERGE_RUNS);
		merge_add(merge, run, NULL);
	}
	merge_end(merge);
	result_finish(merged);
	return merged;
}

#define SERIES(...) series(VALUES(__VA_ARGS__))

static struct result *compared(const struct result *before, struct result *after)
{
	result_compare(after, before, after, "old.json");
	return after;
}

static const struct change *change(const struct result *before, struct result *after)
{
	return compared(before, after)->comparisons->changes;
}

static void check_change(const struct change *found, double low, double high, enum verdict verdict)
{
	CHECK_NEAR(found->ci95.low, low, 1e-7);
	CHECK_NEAR(found->ci95.high, high, 1e-7);
	CHECK_TEXT(verdict_names[found->verdict], verdict_names[verdict]);
}

static const char *outcome(struct result *result, const char *text)
{
	struct rule rule;

	CHECK_OK(rule_parse(result, text, &rule));
	result->gate_count = 0;
	rule_apply(&rule, result, NULL, 0);
	return outcome_names[result->gates->outcome];
}

TEST(students_t_matches_the_reference)
{
	static const double table[][2] = {{1, 12.7062047},   {1.5, 6.0166631},  {2, 4.3026527},
	                                  {4, 2.7764451},    {17.3, 2.1070320}, {100, 1.9839715},
	                                  {5000, 1.9604386}, {2e6, 1.9599652}};

	for (size_t i = 0; i < LENGTH(table); i++)
		CHECK_NEAR(student_t95(table[i][0]), table[i][1], 2e-6);
}

TEST(students_t_for_gates_matches_the_reference)
{
	static const double table[][2] = {{1, 636.619}, {2, 31.599}, {3, 12.924},  {4, 8.610},
	                                  {9, 4.781},   {30, 3.646}, {100, 3.390}, {1000, 3.300}};

	for (size_t i = 0; i < LENGTH(table); i++)
		CHECK_NEAR(student_t999(table[i][0]), table[i][1], 1e-3);
}

TEST(no_interval_goes_below_minus_100_percent)
{
	CHECK(change(SERIES(1, 1, 900), SERIES(2, 3, 1))->ci95.low > -1);
	CHECK(change(SERIES(10, 500), SERIES(400, 2))->ci999.low >= -1);
	CHECK_EQUAL(change(SERIES(0, 0, 3), SERIES(0, 0, 0))->ci95.low, -1);
	CHECK_EQUAL(change(SERIES(1, 2, 3), SERIES(0, 0, 7))->ci95.low, -1);
}

TEST(one_slow_run_is_no_verdict)
{
	const struct result *steady = SERIES(10, 11, 10, 11, 10, 11, 10, 11, 10, 11);

	CHECK(change(steady, SERIES(10, 11, 10, 11, 10, 11, 10, 11, 10, 90000))->verdict ==
	      VERDICT_INCONCLUSIVE);
}

TEST(intervals_of_the_ratio_match_the_reference)
{
	check_change(
		change(SERIES(102, 98, 101, 97, 105, 99, 100, 103), SERIES(110, 95, 121, 108, 115)),
		-0.02011160, 0.21511190, VERDICT_INCONCLUSIVE);
	check_change(change(SERIES(10, 11), SERIES(20, 29, 24)), 0.54638489, 2.47301784,
	             VERDICT_HIGHER);
	check_change(change(SERIES(1000, 1001, 999, 1000), SERIES(1002, 1001, 1003, 1002)),
	             0.00058686, 0.00341514, VERDICT_SAME);
	check_change(change(SERIES(50, 50, 50), SERIES(44, 45, 46)), -0.14833850, -0.04891791,
	             VERDICT_LOWER);
}

TEST(counts_with_no_variance_compare_exactly)
{
	check_change(change(SERIES(100, 100), SERIES(103, 103)), 0.03, 0.03, VERDICT_HIGHER);
	check_change(change(SERIES(100, 100), SERIES(101, 101)), 0.01, 0.01, VERDICT_SAME);
	check_change(change(SERIES(0, 0), SERIES(0, 0)), 0, 0, VERDICT_SAME);
	CHECK(change(SERIES(0, 0), SERIES(5, 5))->verdict == VERDICT_HIGHER);
	CHECK(change(SERIES(100), SERIES(200))->verdict == VERDICT_INCONCLUSIVE);
}

static struct result *noisy(double mean, size_t runs)
{
	double *counts = ARENA_NEW(&test_arena, double, runs);

	for (size_t i = 0; i < runs; i++)
		counts[i] = mean * (1 - 0.1 * log(1 - random_fraction()));
	return series(counts, runs);
}

TEST(a_command_seldom_differs_from_itself)
{
	int alarms = 0;

	for (int round = 0; round < 200; round++) {
		const enum verdict verdict = change(noisy(1000, 10), noisy(1000, 10))->verdict;

		alarms += verdict == VERDICT_LOWER || verdict == VERDICT_HIGHER;
	}
	CHECK_NEAR(alarms, 0, 10);
}

/* 3 runs would do if t were 2, but with 2 degrees of freedom it is 4.3. */
TEST(few_runs_are_not_promised_too_much)
{
	CHECK(change(SERIES(100, 100), SERIES(120, 140))->runs_needed == 4);
}

/* A change of 1.25% would be told from the negligible 1% only by over 10,000 runs. */
TEST(no_more_runs_are_advised_than_anyone_would_make)
{
	const struct change *slight = change(SERIES(90, 110, 90, 110), SERIES(91, 111, 92, 111));
	const uint64_t for_larger =
		change(SERIES(90, 110, 90, 110), SERIES(93, 113, 93, 113))->runs_needed;

	CHECK(slight->verdict == VERDICT_INCONCLUSIVE && !slight->runs_needed);
	CHECK(for_larger > 100 && for_larger <= 1000);
}

TEST(the_runs_said_to_be_needed_settle_it)
{
	const uint64_t needed =
		change(SERIES(90, 110, 90, 110), SERIES(95, 115, 95, 115))->runs_needed;
	double before[100], after[100];

	CHECK(needed > 4 && needed < LENGTH(before));
	for (size_t i = 0; i < needed; i++)
		after[i] = 5 + (before[i] = i % 2 ? 110 : 90);
	CHECK(change(series(before, needed), series(after, needed))->verdict == VERDICT_HIGHER);
	CHECK(change(series(before, needed / 2), series(after, needed / 2))->verdict ==
	      VERDICT_INCONCLUSIVE);
}

TEST(a_series_has_its_spread_and_merged_intervals)
{
	const struct cell *count = SERIES(10, 12, 11, 13, 54)->total->cells;

	CHECK_EQUAL(count->value, 20);
	CHECK_EQUAL(count->spread->median, 12);
	CHECK_EQUAL(count->spread->outliers, 1);
	CHECK_NEAR(stats_stddev(&count->spread->stats), sqrt(1450.0 / 4), 1e-12);
	CHECK_EQUAL(cell_stats(count)->n, 5);
	CHECK(SERIES(10, MISSED)->total->cells->status == STATUS_INCOMPLETE);
}

TEST(a_gate_needs_the_whole_interval_on_one_side_of_its_bound)
{
	struct result *result = compared(SERIES(50, 50, 50), SERIES(44, 45, 46));

	CHECK_TEXT(outcome(result, "faults < -4%"), "failed");
	CHECK_TEXT(outcome(result, "FAULTS<-6 %"), "unjudged");
	CHECK_TEXT(outcome(result, "faults < -45%"), "passed");
	CHECK_TEXT(outcome(result, "faults > +2%"), "unjudged");
	CHECK_TEXT(outcome(result, "faults > +40%"), "passed");
	CHECK_TEXT(outcome(result, "faults > 42"), "failed");
	CHECK_TEXT(outcome(result, "faults > 43"), "unjudged");
	CHECK_TEXT(outcome(result, "faults > 64"), "passed");
	CHECK_TEXT(outcome(result, "wall time > 9ms"), "failed");
	CHECK_TEXT(outcome(compared(SERIES(100), SERIES(103)), "faults > 2%"), "failed");
	CHECK_TEXT(outcome(compared(SERIES(0), SERIES(1)), "faults > +900%"), "failed");
}

TEST(a_slow_down_with_rare_very_slow_runs_fails)
{
	struct result *slow = SERIES(40, 41, 40, 41, 500, 40, 41, 40, 41, 500);

	compared(SERIES(20, 21, 20, 21, 20, 21, 20, 21, 20, 21), slow);
	CHECK_TEXT(outcome(slow, "faults > +5%"), "failed");
}

TEST(a_single_run_passes_on_a_count_but_not_on_a_time)
{
	CHECK_TEXT(outcome(compared(SERIES(100), SERIES(101)), "faults > +2%"), "passed");
	CHECK_TEXT(outcome(compared(SERIES(100), SERIES(101)), "time > +2%"), "unjudged");
	CHECK_TEXT(outcome(compared(SERIES(0, 0, 0), SERIES(0, 0, 1)), "faults > +2%"), "unjudged");
}

TEST(a_single_run_fails_no_gate_on_a_time_or_a_noisy_count)
{
	struct result *slow = SERIES(100, 100);

	slow->total->resources[RESOURCE_TIME].spread->stats.mean *= 9;
	CHECK_TEXT(outcome(compared(SERIES(100), slow), "time > +2%"), "unjudged");
	CHECK_TEXT(outcome(compared(SERIES(100), SERIES(90, 110, 130)), "faults > +2%"),
	           "unjudged");
	CHECK_TEXT(outcome(compared(SERIES(130), SERIES(90, 110, 130)), "faults > +2%"),
	           "unjudged");
	CHECK_TEXT(outcome(compared(SERIES(100), SERIES(110, 110, 111)), "faults > +2%"), "failed");
}

/* Each run takes `factor` times the same CPU time, beside `load` other tasks. */
static struct result *timed(double factor, double cpu_share, double load)
{
	struct result *result = SERIES(1, 1, 1);
	struct cell *resources = result->total->resources;
	struct spread *times = resources[RESOURCE_TIME].spread;

	for (size_t i = 0; i < times->count; i++)
		times->values[i] = factor * (1 + 0.001 * (double)i);
	spread_summarize(times);
	resources[RESOURCE_TIME].value = times->stats.mean;
	resources[RESOURCE_USER_TIME].value = factor * cpu_share;
	resources[RESOURCE_SYSTEM_TIME].value = 0;
	resources[RESOURCE_INVOLUNTARY_SWITCHES].value = load > 0 ? 250 * factor * cpu_share : 0;
	result->load = load;
	return result;
}

TEST(waiting_for_other_programs_is_no_change_but_sleeping_is)
{
	struct result *loaded = compared(timed(1, 1, 0), timed(7, 1.0 / 7, 6));

	CHECK_TEXT(outcome(loaded, "time > +5%"), "unjudged");
	CHECK(has_note(loaded, "this run shared its CPUs"));
	CHECK_TEXT(outcome(compared(timed(1, 1, 0), timed(14, 1.0 / 7, 6)), "time > +5%"),
	           "failed");
	CHECK_TEXT(outcome(compared(timed(1, 1, 0), timed(7, 1.0 / 7, 0)), "time > +5%"), "failed");
	CHECK_TEXT(outcome(compared(timed(1, 0.001, 6), timed(2, 0.001, 6)), "time > +5%"),
	           "failed");
	CHECK_TEXT(outcome(compared(timed(7, 1.0 / 7, 6), timed(3, 1, 0)), "time > +5%"),
	           "unjudged");
}

static struct result *instrumented(struct result *result, const char *cpu, bool has_plain_run)
{
	result->columns->instrumented = true;
	result->instrumentation = (struct instrumentation){cpu, true, has_plain_run};
	return result;
}

TEST(instrumented_counts_compare_only_with_their_like)
{
	struct result *old = instrumented(SERIES(1000, 1000), "x86-64-v3", false);
	struct result *new = compared(old, instrumented(SERIES(1002, 1002), "x86-64-v3", false));
	struct result *plain = compared(old, SERIES(1000, 1000));
	struct result *other = compared(old, instrumented(SERIES(1000, 1000), "x86-64-v2", true));
	struct rule rule;

	CHECK_TEXT(outcome(new, "faults > +0.1%"), "failed");
	CHECK(new->comparisons->changes->verdict == VERDICT_HIGHER);
	CHECK_FAILS(rule_parse(new, "time > +1%", &rule), "--exact");
	CHECK_FAILS(rule_parse(new, "peak-memory > 1", &rule), "--exact");
	CHECK_TEXT(outcome(plain, "faults > +9%"), "unjudged");
	CHECK(isnan(plain->comparisons->changes->change));
	CHECK_TEXT(outcome(plain, "time > +9%"), "unjudged");
	CHECK_TEXT(outcome(other, "faults > +9%"), "unjudged");
	CHECK(has_note(other, "different CPUs"));
	CHECK_TEXT(outcome(other, "time > 1h"), "passed");
}

TEST(a_gate_never_passes_on_what_was_not_measured_alike)
{
	struct result *in_kernel = SERIES(5, 5);

	in_kernel->columns->kernel = true;
	CHECK_TEXT(outcome(compared(SERIES(5, 5), in_kernel), "faults > +2%"), "unjudged");
	CHECK(has_note(in_kernel, "scope"));
	CHECK_TEXT(outcome(compared(SERIES(MISSED), SERIES(5)), "faults > +2%"), "unjudged");
	CHECK_TEXT(outcome(SERIES(5, MISSED), "faults > 9"), "unjudged");
	CHECK_TEXT(outcome(SERIES(5), "faults@nowhere > 9"), "unjudged");
	CHECK_TEXT(outcome(SERIES(5), "peak-memory > 9"), "unjudged");
}

TEST(a_bad_rule_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{"faults", "write a name"},   {"faults >= 3", "write a name"},
		{"", "write a name"},         {"fault > 3", "did you mean faults"},
		{"faults >", "not a number"}, {"faults > nan", "not a number"},
		{"faults > +3", "with %"},    {"faults < 3%", "its sign"},
		{"faults > 1,5%", "neither"}, {"time > 3 weeks", "not a time"}};
	struct rule rule;

	for (size_t i = 0; i < LENGTH(cases); i++)
		CHECK_FAILS(rule_parse(SERIES(1), cases[i][0], &rule), cases[i][1]);
}

TEST(words_split_as_in_a_shell)
{
	struct strings words;

	CHECK_OK(split_words(&test_arena, " a\t'b $c' \"d\\\"\\e\"f '' \\* \\\n g\\\nh", &words));
	CHECK_TEXT(strings_join(&test_arena, &words, "|"), "a|b $c|d\"\\ef||*|gh");
	CHECK_FAILS(split_words(&test_arena, "a 'b", &words), "not closed");
	CHECK_FAILS(split_words(&test_arena, "a > b", &words), "'>' needs a shell");
	CHECK_FAILS(split_words(&test_arena, "a \"$(b)\"", &words), "needs a shell");
	CHECK_FAILS(split_words(&test_arena, " ", &words), "empty");
}
