/* The error bound, held to simulated workloads whose true counts are known. */
#include "analysis/estimate.h"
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
