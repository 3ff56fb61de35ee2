/*
 * usage: gate-rates TRIES SHAPE NOISE BOUND CHANGE
 * Judges 'time > +BOUND' on seeded, made-up times, and doubles the runs from 10 to 160 while the
 * gate is open, as a series does. The last three are in percent, and NOISE is one run's standard
 * deviation. Prints how often the gate passed, failed and was unjudged, and the mean of its runs.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare.h"
#include "analysis/gate.h"

enum { FIRST_RUNS = 10, MOST_RUNS = 160 };

static double normal(void)
{
	const double radius = sqrt(-2 * log(1 - drand48()));

	return radius * cos(2 * M_PI * drand48());
}

/* Each shape has mean 0 and standard deviation 1. */
static double draw(const char *shape)
{
	if (!strcmp(shape, "normal"))
		return normal();
	if (!strcmp(shape, "exponential"))
		return -log(1 - drand48()) - 1;
	if (!strcmp(shape, "lognormal"))
		return (exp(normal()) - sqrt(M_E)) / sqrt(M_E * (M_E - 1));
	if (strcmp(shape, "spikes"))
		errx(2, "unknown shape %s", shape);

	/* One run in twenty is slow, by twenty times the others' noise. */
	const double spike = drand48() < 0.05 ? 20 : 0;

	return (normal() + spike - 1) / sqrt(20);
}

static struct result series_of(struct arena *arena, double *times, size_t runs)
{
	struct result result;
	struct spread *spread = ARENA_NEW(arena, struct spread, 1);

	result_init(&result, arena);
	result_make_columns(&result, 0, 0);
	result.runs = spread->count = runs;
	spread->values = times;
	spread_summarize(spread);
	result.total->resources[RESOURCE_TIME].value = spread->stats.mean;
	result.total->resources[RESOURCE_TIME].spread = spread;
	return result;
}

static enum gate_outcome judge(double *before, double *after, size_t runs, double bound)
{
	const struct rule rule = {
		.name = "time_s", .above = true, .relative = true, .bound = bound};
	struct arena arena = {0};
	struct result old = series_of(&arena, before, runs);
	const struct result new = series_of(&arena, after, runs);

	result_compare(&old, &old, &new, NULL);
	rule_apply(&rule, &old, NULL, 0);

	const enum gate_outcome outcome = worst_gate(&old);

	arena_free(&arena);
	return outcome;
}

int main(int argc, char **argv)
{
	if (argc != 6)
		errx(2, "usage: gate-rates TRIES SHAPE NOISE BOUND CHANGE");

	const size_t tries = strtoul(argv[1], NULL, 10);
	const double noise = strtod(argv[3], NULL) / 100, bound = strtod(argv[4], NULL) / 100;
	const double factor = 1 + strtod(argv[5], NULL) / 100;
	size_t outcomes[GATE_UNJUDGED + 1] = {0}, all_runs = 0;

	srand48(1);
	for (size_t try = 0; try < tries; try++) {
		double before[MOST_RUNS], after[MOST_RUNS];
		size_t runs = FIRST_RUNS;
		enum gate_outcome outcome;

		for (size_t i = 0; i < MOST_RUNS; i++) {
			before[i] = fabs(1 + noise * draw(argv[2]));
			after[i] = fabs(1 + noise * draw(argv[2])) * factor;
		}
		while ((outcome = judge(before, after, runs, bound)) == GATE_OPEN &&
		       runs < MOST_RUNS)
			runs *= 2;
		outcomes[outcome]++;
		all_runs += runs;
	}
	printf("%zu %zu %zu %.1f\n", outcomes[GATE_PASSED], outcomes[GATE_FAILED],
	       outcomes[GATE_OPEN] + outcomes[GATE_UNJUDGED], (double)all_runs / (double)tries);
	return 0;
}
