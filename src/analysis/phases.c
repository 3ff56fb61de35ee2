/*
 * Finds a run's phases: stretches of its timeline in which the rates stay about the same. It looks
 * for the cuts that minimise the squared distance of the rates from their phase's mean, with a
 * penalty for each cut. Rates are compared by their logarithms, so a change counts by its factor.
 */
#include <string.h>

#include "analysis/timeline.h"

enum { FEWEST_SLICES = 5, MOST_PHASES = 24, MOST_EVENTS = 32, NOISE_ROUNDS = 3 };
/* Neighbours are one phase unless some rate differs by about a quarter. */
#define LEAST_CHANGE 0.22
/* Less noise than 10% is never assumed, or any ripple in a steady program would be a phase. */
#define LEAST_NOISE 0.1
/* A rate counts as zero below this share of its mean, or below this many events in a slice. */
#define NEGLIGIBLE_SHARE 0.02
#define NEGLIGIBLE_COUNT 10

/* One event's rates. */
struct signal {
	double *values;
	double *sums; /* of the values before each slice */
	double variance;
};

struct segmentation {
	struct signal signals[MOST_EVENTS];
	size_t signal_count, slice_count;
	size_t *ends; /* of each phase, as a slice's index */
	size_t phase_count;
};

static double median_of(const double *values, size_t count)
{
	double sorted[TIMELINE_MAX_SLICES];

	memcpy(sorted, values, count * sizeof *values);
	sort_doubles(sorted, count);
	return sorted[count / 2];
}

/* This removes a spike of up to two slices, such as start-up, and leaves a step where it is. */
static double median_around(const double *values, size_t count, size_t middle)
{
	const size_t first = MIN(middle - MIN(middle, FEWEST_SLICES / 2), count - FEWEST_SLICES);

	return median_of(values + first, FEWEST_SLICES);
}

/* A slice in which the event had no counter repeats the one before. */
static struct signal make_signal(struct arena *arena, const struct timeline *timeline, size_t event,
                                 double mean)
{
	const size_t count = timeline->slice_count;
	const double zero = NEGLIGIBLE_SHARE * mean + NEGLIGIBLE_COUNT / timeline->slices->end_s;
	double *logs = ARENA_NEW(arena, double, count), rate = mean;
	struct signal signal = {ARENA_NEW(arena, double, count),
	                        ARENA_NEW(arena, double, count + 1), 0};

	for (size_t i = 0; i < count; i++) {
		if (timeline->slices[i].cells[event].mean >= 0)
			rate = timeline->slices[i].cells[event].mean;
		logs[i] = log(rate + zero);
	}
	/* The noise is what the median removes, so a rare event's bursts count as noise too. */
	for (size_t i = 0; i < count; i++) {
		signal.values[i] = median_around(logs, count, i);
		signal.sums[i + 1] = signal.sums[i] + signal.values[i];
		signal.variance += pow(logs[i] - signal.values[i], 2) / (double)count;
	}
	signal.variance = fmax(signal.variance, LEAST_NOISE * LEAST_NOISE);
	return signal;
}

static double mean_of(const struct signal *signal, size_t start, size_t end)
{
	return (signal->sums[end] - signal->sums[start]) / (double)(end - start);
}

/* The squared distances from the mean, less a sum that is the same for every choice of cuts. */
static double cost_of(const struct segmentation *phases, size_t start, size_t end)
{
	double cost = 0;

	for (const struct signal *signal = phases->signals;
	     signal < phases->signals + phases->signal_count; signal++) {
		const double mean = mean_of(signal, start, end);

		cost -= mean * mean * (double)(end - start) / signal->variance;
	}
	return cost;
}

/* Dynamic programming: best[end] is the least cost of the slices before `end`. */
static void choose_cuts(struct arena *arena, struct segmentation *phases, double penalty)
{
	const size_t count = phases->slice_count;
	double *best = ARENA_NEW(arena, double, count + 1);
	size_t *starts = ARENA_NEW(arena, size_t, count + 1);

	for (size_t end = 1; end <= count; end++) {
		best[end] = INFINITY;
		for (size_t start = 0; start + FEWEST_SLICES <= end; start++) {
			const double cost = best[start] + penalty + cost_of(phases, start, end);

			if (cost < best[end]) {
				best[end] = cost;
				starts[end] = start;
			}
		}
	}
	phases->phase_count = 0;
	for (size_t end = count; end; end = starts[end])
		phases->phase_count++;
	for (size_t end = count, phase = phases->phase_count; end; end = starts[end])
		phases->ends[--phase] = end;
}

static size_t start_of(const struct segmentation *phases, size_t phase)
{
	return phase ? phases->ends[phase - 1] : 0;
}

/* Raises the noise if neighbouring residuals are alike, or drift would look like phases. */
static void allow_for_drift(const struct segmentation *phases, struct signal *signal)
{
	double squares = 0, products = 0, previous = 0;

	for (size_t phase = 0; phase < phases->phase_count; phase++) {
		const size_t start = start_of(phases, phase), end = phases->ends[phase];

		for (size_t i = start; i < end; i++) {
			const double residual = signal->values[i] - mean_of(signal, start, end);

			squares += residual * residual;
			products += residual * previous;
			previous = residual;
		}
	}
	const double correlation = fmin(products / squares, 0.95);

	signal->variance = fmax(signal->variance, squares / (double)phases->slice_count *
	                                                  (1 + correlation) / (1 - correlation));
}

/*
 * The greatest change of any rate from this phase to the next. It is taken between medians, or
 * the one slice in which a rate changes would make a short phase of its own.
 */
static double change_after(const struct segmentation *phases, size_t phase)
{
	const size_t start = start_of(phases, phase), cut = phases->ends[phase];
	const size_t end = phases->ends[phase + 1];
	double change = 0;

	for (size_t i = 0; i < phases->signal_count; i++) {
		const double *values = phases->signals[i].values;

		change = fmax(change, fabs(median_of(values + cut, end - cut) -
		                           median_of(values + start, cut - start)));
	}
	return change;
}

static void join_similar_phases(struct segmentation *phases)
{
	while (phases->phase_count > 1) {
		size_t closest = 0;
		double least = INFINITY;

		for (size_t phase = 0; phase + 1 < phases->phase_count; phase++) {
			const double change = change_after(phases, phase);

			if (change < least) {
				least = change;
				closest = phase;
			}
		}
		if (least >= LEAST_CHANGE && phases->phase_count <= MOST_PHASES)
			return;
		for (phases->phase_count--; closest < phases->phase_count; closest++)
			phases->ends[closest] = phases->ends[closest + 1];
	}
}

static void segment(struct arena *arena, const struct result *result, struct segmentation *phases)
{
	const struct timeline *timeline = &result->timeline;

	for (size_t i = 0; i < result->event_count && phases->signal_count < MOST_EVENTS; i++) {
		const double mean = timeline_merge(timeline->slices, timeline->slice_count, i).mean;

		if (mean > 0 && !result->columns[i].unasked && !result->columns[i].is_level)
			phases->signals[phases->signal_count++] =
				make_signal(arena, timeline, i, mean);
	}
	/* Schwarz's criterion, doubled: a missed phase misleads less than one that is not there. */
	const double penalty =
		2 * (double)(phases->signal_count + 1) * log((double)phases->slice_count);

	for (int round = 0; round < NOISE_ROUNDS; round++) {
		for (size_t i = 0; round && i < phases->signal_count; i++)
			allow_for_drift(phases, &phases->signals[i]);
		choose_cuts(arena, phases, penalty);
	}
	join_similar_phases(phases);
}

/* A metric is computed from the phase's counts, and is not the mean of its slices' metrics. */
static struct timeline_slice make_phase(const struct result *result, size_t start, size_t end)
{
	const struct timeline_slice *slices = result->timeline.slices;
	const struct timeline_slice phase = {
		slices[start].start_s, slices[end - 1].end_s,
		ARENA_NEW(result->arena, struct timeline_cell, result->measure_count)};
	const double seconds = phase.end_s - phase.start_s;
	double *counts = ARENA_NEW(result->arena, double, result->event_count);

	for (size_t i = 0; i < result->measure_count; i++) {
		phase.cells[i] = timeline_merge(slices + start, end - start, i);
		if (i < result->event_count)
			counts[i] =
				phase.cells[i].mean * (result->columns[i].is_level ? 1 : seconds);
		else
			phase.cells[i].mean =
				formula_eval(result->columns[i].formula, counts, seconds);
	}
	return phase;
}

void phases_find(struct result *result)
{
	SCRATCH_ARENA(scratch);
	struct segmentation phases = {.slice_count = result->timeline.slice_count,
	                              .phase_count = 1};

	if (phases.slice_count < FEWEST_SLICES || phases.slice_count > TIMELINE_MAX_SLICES)
		return;
	phases.ends = ARENA_NEW(&scratch, size_t, phases.slice_count);
	segment(&scratch, result, &phases);
	for (size_t i = 0; i < phases.phase_count; i++)
		*ARENA_PUSH(result->arena, result->phases.slices, result->phases.slice_count) =
			make_phase(result, start_of(&phases, i), phases.ends[i]);
}
