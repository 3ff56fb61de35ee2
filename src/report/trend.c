#include "report/trend.h"

#include <math.h>

#include "report/measure.h"

static struct trend_step merge(const struct timeline_slice *slices, size_t count, size_t cell)
{
	struct trend_step step = {slices->start_s, slices[count - 1].end_s, {0, NAN, NAN}};
	double covered_s = 0;

	for (const struct timeline_slice *slice = slices; slice < slices + count; slice++) {
		const struct timeline_cell *part = &slice->cells[cell];

		if (!isfinite(part->mean))
			continue;
		covered_s += slice->end_s - slice->start_s;
		step.cell.mean += part->mean * (slice->end_s - slice->start_s);
		step.cell.min = fmin(step.cell.min, part->min);
		step.cell.max = fmax(step.cell.max, part->max);
	}
	step.cell.mean = covered_s > 0 ? step.cell.mean / covered_s : NAN;
	return step;
}

struct trend trend_of(struct arena *arena, const struct result *result, size_t measure,
                      size_t most_steps)
{
	const struct timeline *timeline = &result->timeline;
	const size_t events = event_count(result);
	const size_t cell = measure < events ? measure : result->column_count + measure - events;
	const size_t count = MIN(most_steps, timeline->slice_count);
	const struct trend trend = {ARENA_NEW(arena, struct trend_step, count), count};

	for (size_t i = 0; i < count; i++) {
		const size_t first = i * timeline->slice_count / count;
		const size_t end = (i + 1) * timeline->slice_count / count;

		trend.steps[i] = merge(&timeline->slices[first], end - first, cell);
	}
	return trend;
}
