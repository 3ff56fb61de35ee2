/* Phases are found where the rates change, and nowhere else. */
#include "analysis/interval_stats.h"
#include "results.h"

enum { EVENTS = 3, INTERVALS = 700, PHASES = 5, RUNS = 100 };

static double normal(void)
{
	return sqrt(-2 * log(1 - random_fraction())) * cos(2 * M_PI * random_fraction());
}

static const struct timeline *phases_of(const double *values, size_t intervals)
{
	struct result *result = summed(new_result("a,b,c"), values, intervals * EVENTS, PERIOD_NS);

	phases_find(result);
	return &result->phases;
}

TEST(five_phases_are_found_to_within_two_intervals)
{
	static const size_t ends[PHASES] = {61, 240, 271, 500, INTERVALS};
	static const double rates[PHASES][EVENTS] = {
		{1e6, 5e5, 3000}, {1e6, 5e5, 0}, {1e4, 5e3, 0}, {1e6, 1e5, 0}, {1e6, 3e5, 0}};
	static double values[INTERVALS][EVENTS];

	for (int run = 0; run < 10; run++) {
		for (size_t i = 0, phase = 0; i < INTERVALS; i++) {
			phase += i == ends[phase];
			for (size_t event = 0; event < EVENTS; event++)
				values[i][event] = rint(rates[phase][event] * exp(0.1 * normal()));
		}
		const struct timeline *found = phases_of(*values, INTERVALS);

		CHECK_EQUAL(found->slice_count, PHASES);
		for (size_t phase = 0; phase < PHASES; phase++) {
			CHECK_NEAR(found->slices[phase].end_s, 0.01 * (double)ends[phase], 0.0201);
			CHECK(phase == 2 ||
			      fabs(found->slices[phase].cells[0].mean / 1e8 - 1) < 0.08);
		}
		CHECK_NEAR(found->slices[3].cells[EVENTS].mean, 10, 0.7);
	}
}

TEST(the_interval_in_which_a_rate_changes_is_no_phase)
{
	static double values[INTERVALS][EVENTS];

	for (size_t i = 0; i < INTERVALS; i++)
		values[i][0] = i < 40 ? 1e7 : i == 40 ? 7e5 : 0;
	CHECK_EQUAL(phases_of(*values, INTERVALS)->slice_count, 2);
}

/* Each interval's noise keeps this share of the one before. The third event is rare. */
static int steady_runs_with_one_phase(double noise, double memory)
{
	enum { STEADY_INTERVALS = 150 };
	static double values[STEADY_INTERVALS][EVENTS];
	int single = 0;

	for (int run = 0; run < RUNS; run++) {
		double drift = normal();

		for (size_t i = 0; i < STEADY_INTERVALS; i++) {
			drift = memory * drift + sqrt(1 - memory * memory) * normal();
			values[i][0] = rint(1e6 * exp(noise * drift));
			values[i][1] = rint(2e4 * exp(noise * normal()));
			values[i][2] = i ? (double)(random_below(8) ? 0 : random_below(40)) : 500;
		}
		single += phases_of(*values, STEADY_INTERVALS)->slice_count == 1;
	}
	return single;
}

TEST(a_steady_noisy_run_has_one_phase)
{
	CHECK(steady_runs_with_one_phase(0.05, 0) >= 95);
	CHECK(steady_runs_with_one_phase(0.5, 0) >= 95);
	CHECK(steady_runs_with_one_phase(0.2, 0.6) >= 95);
}
