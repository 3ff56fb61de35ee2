/* The error bound, held to simulated workloads whose true counts are known. */
#include "analysis/estimate.h"
#include "analysis/region_totals.h"
#include "results.h"

enum { RUNS = 100, INTERVALS = 200, STEPS = 10, STEP_NS = PERIOD_NS / STEPS };

/* The events in a step, at that share of the run. `luck` is fixed for the run. */
typedef double workload(double progress, double luck);

static double steady(double progress, double luck)
{
	(void)progress;
	return (1000 + luck) * (0.8 + 0.4 * random_fraction());
}

static double two_phases(double progress, double luck)
{
	return progress < 0.2 + 0.6 * luck ? 1000 : 20;
}

static double bursty(double progress, double luck)
{
	return random_below(50) ? 10 + progress + luck : 5000;
}

static double rare(double progress, double luck)
{
	(void)progress;
	return random_fraction() < 0.004 * luck;
}

/* Ends the estimate of an event that takes this long to count. */
static struct cell stored(struct estimate *estimate, double hit_cost_ns)
{
	struct cell cell = {.error95 = NAN};

	estimate_break(estimate);
	estimate_store(estimate, &(struct column){.unit = "", .hit_cost_ns = hit_cost_ns}, &cell);
	return cell;
}

struct outcome {
	int covered;
	double widest; /* bound over truth */
};

/* The event has one turn in `groups`, each of that many steps. */
static void simulate(struct outcome *outcome, workload *events, unsigned groups, unsigned turn)
{
	const double luck = random_fraction();
	uint64_t step = random_below(groups) * turn;
	struct estimate estimate = {0};
	double truth = 0;

	for (int i = 0; i < INTERVALS; i++) {
		struct scaled_count scaled = {0};

		for (int j = 0; j < STEPS; j++, step++) {
			const double count = events((i + (double)j / STEPS) / INTERVALS, luck);
			const bool counting = step / turn % groups == 0;

			truth += count;
			scaled.value += counting ? count : 0;
			*(counting ? &scaled.running_ns : &scaled.lost_ns) += STEP_NS;
		}
		scaled.value =
			scaled.running_ns ? scaled.value * PERIOD_NS / scaled.running_ns : NAN;
		estimate_add(&estimate, &scaled);
	}

	const struct cell cell = stored(&estimate, 0);

	outcome->covered += fabsl(cell.value - truth) <= cell.error95;
	outcome->widest = MAX(outcome->widest, cell.error95 / truth);
}

/* Returns the widest bound. A turn of 4 steps is the kernel's; the longer ones are -rotate's. */
static double check_coverage(workload *events)
{
	static const unsigned turns[] = {4, STEPS, 3 * STEPS};
	double widest = 0;

	for (unsigned groups = 2; groups <= 4; groups++) {
		for (size_t i = 0; i < LENGTH(turns); i++) {
			struct outcome outcome = {0};

			for (int run = 0; run < RUNS; run++)
				simulate(&outcome, events, groups, turns[i]);
			CHECK_NEAR(outcome.covered, RUNS, 10);
			widest = turns[i] > STEPS ? widest : MAX(widest, outcome.widest);
		}
	}
	return widest;
}

TEST(a_steady_workload_is_covered_within_five_percent)
{
	CHECK_NEAR(check_coverage(steady), 0, 0.05);
}

TEST(two_phases_are_covered)
{
	CHECK_NEAR(check_coverage(two_phases), 0, 0.2);
}

TEST(bursts_are_covered)
{
	check_coverage(bursty);
}

TEST(rare_events_are_covered)
{
	check_coverage(rare);
}

TEST(a_sliver_of_an_interval_is_not_scaled_up)
{
	const struct scaled_count whole = count_of(100, PERIOD_NS);
	const struct scaled_count sliver = {1 * PERIOD_NS / 1000.0L, 1000,
	                                    .lost_ns = PERIOD_NS - 1000};
	struct estimate estimate = {0};

	estimate_add(&estimate, &whole);
	estimate_add(&estimate, &sliver);
	estimate_add(&estimate, &whole);
	CHECK_NEAR(stored(&estimate, 0).value, 301, 0.1);
}

TEST(a_stall_in_a_gap_is_covered)
{
	struct estimate estimate = {0};

	for (int i = 0; i < INTERVALS; i++) {
		const struct scaled_count scaled =
			count_of(i % 2 ? MISSED : 1000, (i == 99 ? 101 : 1) * PERIOD_NS);

		estimate_add(&estimate, &scaled);
	}
	CHECK_NEAR(stored(&estimate, 0).value, 1000 * INTERVALS, stored(&estimate, 0).error95);
}

TEST(the_cost_of_counting_is_allowed_for)
{
	const double slowed = PERIOD_NS / 1500.0, unhindered = PERIOD_NS / 1000.0;
	struct estimate estimate = {0};

	for (int i = 0; i < INTERVALS; i++) {
		const struct scaled_count scaled = count_of(i % 2 ? MISSED : slowed, PERIOD_NS);

		estimate_add(&estimate, &scaled);
	}
	CHECK_NEAR(stored(&estimate, 0).value, (slowed + unhindered) * INTERVALS / 2,
	           stored(&estimate, 500).error95);
	CHECK(isnan(stored(&estimate, 2000).error95));
}

TEST(a_metric_of_estimates_has_a_bound)
{
	struct result *result = new_result("a,b");

	result->total->cells[0] = (struct cell){200, .flaws = FLAW_MULTIPLEXED, .error95 = 10};
	result->total->cells[1] = (struct cell){100, .flaws = FLAW_MULTIPLEXED, .error95 = 20};
	result_finish(result);
	CHECK_NEAR(quotient(result)->error95, 0.1 + 0.5, 1e-12);
}

/* The share of a step's events that a second event has, at that share of the run. */
typedef double ratio(double progress, double luck);

static double constant_ratio(double progress, double luck)
{
	(void)progress;
	return 0.2 + 0.4 * luck;
}

static double noisy_ratio(double progress, double luck)
{
	return constant_ratio(progress, luck) * 2 * random_fraction();
}

static double phased_ratio(double progress, double luck)
{
	return progress < 0.2 + 0.6 * luck ? 0.1 : 0.9;
}

static double drifting_ratio(double progress, double luck)
{
	return luck + progress;
}

static double spiked_ratio(double progress, double luck)
{
	return random_below(50) ? constant_ratio(progress, luck) : 20;
}

/* Two events in one group, and what they would have counted with no multiplexing. */
struct pair {
	workload *events;
	ratio *share;
	unsigned groups, turn;
	double luck, truth[2];
	uint64_t first_step, steps;
};

static struct pair begin_pair(struct pair model)
{
	model.luck = random_fraction();
	model.first_step = random_below((uint64_t)model.groups * model.turn);
	return model;
}

/* Runs for that many steps, and gives what the kernel would. */
static void count_pair(struct pair *pair, unsigned steps, struct scaled_count counts[2])
{
	counts[0] = counts[1] = (struct scaled_count){0};
	for (unsigned step = 0; step < steps; step++, pair->steps++) {
		const double progress = (double)pair->steps / (INTERVALS * STEPS);
		const double events = pair->events(progress, pair->luck);
		const double both[] = {events * pair->share(progress, pair->luck), events};
		const bool counting =
			(pair->first_step + pair->steps) / pair->turn % pair->groups == 0;

		for (size_t i = 0; i < LENGTH(both); i++) {
			pair->truth[i] += both[i];
			counts[i].value += counting ? both[i] : 0;
			*(counting ? &counts[i].running_ns : &counts[i].lost_ns) += STEP_NS;
		}
	}
	for (struct scaled_count *count = counts; count < counts + 2; count++)
		count->value = count->running_ns
		                       ? count->value * steps * STEP_NS / count->running_ns
		                       : NAN;
}

static void add_outcome(struct outcome *outcome, const struct cell *cell, double truth)
{
	CHECK_EQUAL(cell->status, STATUS_ESTIMATED);
	CHECK(isfinite(cell->error95));
	outcome->covered += fabsl(cell->value - truth) <= cell->error95 + 1e-12 * truth;
	outcome->widest = MAX(outcome->widest, cell->error95 / truth);
}

static void simulate_ratio(struct outcome *outcome, struct pair pair)
{
	struct result *result = new_result("a,b");
	struct totals *totals = totals_begin(result, (struct rows){0}, &(struct totals_options){0});
	struct scaled_count counts[2];

	for (uint64_t i = 1; i <= INTERVALS; i++) {
		count_pair(&pair, STEPS, counts);
		totals_add(totals, &(struct reading){i * PERIOD_NS, PERIOD_NS, .counts = counts});
	}
	totals_end(totals, 2);
	result_finish(result);
	add_outcome(outcome, quotient(result), pair.truth[0] / pair.truth[1]);
}

/* Returns the widest bound. */
static double check_ratio_coverage(workload *events, ratio *share)
{
	static const unsigned turns[] = {4, 3 * STEPS};
	double widest = 0;

	for (unsigned groups = 2; groups <= 4; groups += 2) {
		for (size_t i = 0; i < LENGTH(turns); i++) {
			const struct pair model = {events, share, groups, .turn = turns[i]};
			struct outcome outcome = {0};

			for (int run = 0; run < RUNS; run++)
				simulate_ratio(&outcome, begin_pair(model));
			CHECK_NEAR(outcome.covered, RUNS, 10);
			widest = MAX(widest, outcome.widest);
		}
	}
	return widest;
}

TEST(a_steady_ratio_has_a_bound_near_zero_however_its_events_vary)
{
	CHECK_NEAR(check_ratio_coverage(two_phases, constant_ratio), 0, 1e-6);
	CHECK_NEAR(check_ratio_coverage(bursty, constant_ratio), 0, 1e-6);
}

TEST(a_ratio_of_estimates_with_no_bound_has_none)
{
	struct result *result = new_result("a,b");

	result->columns[0].hit_cost_ns = PERIOD_NS;
	SUMMED(result, PERIOD_NS, MISSED, MISSED, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2);
	CHECK_EQUAL(quotient(result)->status, STATUS_ESTIMATED);
	CHECK(isnan(quotient(result)->error95));
}

TEST(a_varying_ratio_of_steady_events_is_covered)
{
	CHECK_NEAR(check_ratio_coverage(steady, noisy_ratio), 0, 0.3);
	check_ratio_coverage(steady, phased_ratio);
	check_ratio_coverage(steady, drifting_ratio);
	check_ratio_coverage(steady, spiked_ratio);
}

TEST(a_varying_ratio_of_varying_events_is_covered)
{
	check_ratio_coverage(two_phases, noisy_ratio);
	check_ratio_coverage(two_phases, phased_ratio);
	check_ratio_coverage(bursty, noisy_ratio);
	check_ratio_coverage(bursty, phased_ratio);
}

static void simulate_region(struct outcome *outcome, struct pair pair, unsigned call_steps)
{
	struct result *result = new_result("a,b");
	struct region_totals *totals = region_totals_begin(result, (struct region_options){0});
	struct scaled_count counts[2];

	while (pair.steps < (uint64_t)INTERVALS * STEPS) {
		count_pair(&pair, call_steps, counts);
		region_totals_add_call(totals, "r", &(struct caller){0},
		                       (uint64_t)call_steps * STEP_NS, counts,
		                       (struct scaled_count[2]){0});
	}
	region_totals_end(totals, (struct access[2]){0}, "the markers");
	result_finish(result);
	add_outcome(outcome, &nth_row(result, ROW_REGION, 0)->cells[1], pair.truth[1]);
}

/* Calls shorter than a turn, longer than one, and one for the whole run. */
static double check_region_coverage(workload *events)
{
	static const unsigned call_steps[] = {1, STEPS, 10 * STEPS, INTERVALS * STEPS};
	double widest = 0;

	for (unsigned groups = 2; groups <= 4; groups += 2) {
		for (size_t i = 0; i < LENGTH(call_steps); i++) {
			const struct pair model = {events, constant_ratio, groups, .turn = 4};
			struct outcome outcome = {0};

			for (int run = 0; run < RUNS; run++)
				simulate_region(&outcome, begin_pair(model), call_steps[i]);
			CHECK_NEAR(outcome.covered, RUNS, 10);
			widest = i + 1 < LENGTH(call_steps) ? MAX(widest, outcome.widest) : widest;
		}
	}
	return widest;
}

TEST(a_steady_region_of_many_calls_is_covered_within_five_percent)
{
	CHECK_NEAR(check_region_coverage(steady), 0, 0.05);
}

TEST(regions_with_phases_bursts_or_rare_events_are_covered)
{
	check_region_coverage(two_phases);
	check_region_coverage(bursty);
	check_region_coverage(rare);
}
