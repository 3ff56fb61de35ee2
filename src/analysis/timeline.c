/* The course of a run over time, in a bounded number of slices. */
#include "analysis/timeline.h"

#include <math.h>

enum { FINEST_WIDTH_NS = 100000, KEPT_DIGITS = 6 };

struct bucket {
	double sum, seconds; /* of rates times the time that they held, and of that time */
	double missing_s;    /* the time for which there was no rate */
	double min, max;     /* NAN until an interval has its middle here */
};

static const struct bucket empty_bucket = {.min = NAN, .max = NAN};

struct timeline_maker {
	const struct result *result;
	uint64_t width_ns, end_ns;
	struct bucket *buckets; /* `line` of them for each slice: the events, then the metrics */
	size_t line, slice_count;
	long source;
	bool several_sources;
	double *values; /* room for one of each event */
};

static double seconds_of(uint64_t ns)
{
	return (double)ns / NS_PER_S;
}

struct timeline_maker *timeline_begin(const struct result *result, uint64_t width_ns)
{
	struct timeline_maker *maker = ARENA_NEW(result->arena, struct timeline_maker, 1);

	maker->result = result;
	maker->width_ns = width_ns;
	maker->line = result->measure_count;
	maker->values = ARENA_NEW(result->arena, double, result->event_count);
	return maker;
}

static struct bucket *line_at(const struct timeline_maker *maker, size_t slice)
{
	return &maker->buckets[slice * maker->line];
}

static void double_width(struct timeline_maker *maker)
{
	for (size_t slice = 0; slice < maker->slice_count; slice += 2) {
		for (size_t i = 0; i < maker->line; i++) {
			const struct bucket a = line_at(maker, slice)[i];
			const struct bucket b = slice + 1 < maker->slice_count
			                                ? line_at(maker, slice + 1)[i]
			                                : empty_bucket;

			line_at(maker, slice / 2)[i] = (struct bucket){
				a.sum + b.sum, a.seconds + b.seconds, a.missing_s + b.missing_s,
				fmin(a.min, b.min), fmax(a.max, b.max)};
		}
	}
	maker->slice_count = (maker->slice_count + 1) / 2;
	maker->width_ns *= 2;
}

static void extend(struct timeline_maker *maker, uint64_t end_ns)
{
	maker->end_ns = MAX(maker->end_ns, end_ns);
	while ((end_ns - 1) / maker->width_ns >= TIMELINE_MAX_SLICES)
		double_width(maker);
	for (; maker->slice_count <= (end_ns - 1) / maker->width_ns; maker->slice_count++) {
		maker->buckets =
			arena_grow(maker->result->arena, maker->buckets, maker->slice_count,
		                   maker->line * sizeof *maker->buckets);
		for (size_t i = 0; i < maker->line; i++)
			line_at(maker, maker->slice_count)[i] = empty_bucket;
	}
}

/* A column's rate or level, or a metric's value. */
static double height(const struct result *result, size_t index, const double *values,
                     double seconds)
{
	if (index >= result->event_count)
		return formula_eval(result->columns[index].formula, values, seconds);
	return result->columns[index].is_level ? values[index] : values[index] / seconds;
}

static void spread_over_slices(struct timeline_maker *maker, size_t column, double rate,
                               uint64_t start_ns, uint64_t end_ns)
{
	for (size_t slice = start_ns / maker->width_ns; start_ns < end_ns; slice++) {
		const uint64_t until_ns = MIN(end_ns, (slice + 1) * maker->width_ns);
		const double seconds = seconds_of(until_ns - start_ns);
		struct bucket *bucket = &line_at(maker, slice)[column];

		if (isnan(rate)) {
			bucket->missing_s += seconds;
		} else {
			bucket->sum += rate * seconds;
			bucket->seconds += seconds;
		}
		start_ns = until_ns;
	}
}

void timeline_add(struct timeline_maker *maker, const struct span *span)
{
	const uint64_t start_ns = span->end_ns - MIN(span->duration_ns, span->end_ns);

	if (start_ns == span->end_ns)
		return;
	if (!maker->width_ns)
		maker->width_ns = span->source ? FINEST_WIDTH_NS : span->duration_ns;
	maker->several_sources |= maker->slice_count && span->source != maker->source;
	maker->source = span->source;
	extend(maker, span->end_ns);

	struct bucket *middle = line_at(maker, (start_ns + span->end_ns) / 2 / maker->width_ns);

	for (size_t i = 0; i < maker->line; i++) {
		const double value =
			height(maker->result, i, span->values, seconds_of(span->end_ns - start_ns));

		middle[i].min = fmin(middle[i].min, value);
		middle[i].max = fmax(middle[i].max, value);
		if (i < maker->result->event_count)
			spread_over_slices(maker, i, value, start_ns, span->end_ns);
	}
}

/* What a column counted in a slice, extrapolated over any part in which it had no counter. */
static double slice_value(const struct timeline_maker *maker, size_t column,
                          const struct bucket *bucket, double seconds)
{
	/* A tick that comes a little late is no reason to show a group outside its turn. */
	if (isnan(bucket->min) && bucket->missing_s > 0 && bucket->seconds < seconds / 2)
		return NAN;
	if (maker->result->columns[column].is_level)
		return bucket->sum / bucket->seconds;
	if (!maker->source)
		return bucket->sum / bucket->seconds * seconds;
	return bucket->missing_s > 0 ? bucket->sum * (1 + bucket->missing_s / bucket->seconds)
	                             : bucket->sum;
}

/* Rounds to the digits that a plot can show, to keep saved runs small. */
static double shorten(double value)
{
	if (!isnormal(value))
		return isfinite(value) ? 0 : NAN;

	const double decimals = KEPT_DIGITS - 1 - floor(log10(fabs(value)));
	const double scale = pow(10, fabs(decimals));

	return decimals > 0 ? round(value * scale) / scale : round(value / scale) * scale;
}

static struct timeline_cell make_cell(const struct timeline_maker *maker,
                                      const struct bucket *bucket, double mean)
{
	if (isnan(mean))
		return (struct timeline_cell){NAN, NAN, NAN};
	/* One thread's lowest rate is not the lowest of the sum. */
	return (struct timeline_cell){
		.mean = shorten(mean),
		.min = shorten(maker->several_sources ? mean : fmin(bucket->min, mean)),
		.max = shorten(fmax(bucket->max, mean))};
}

static struct timeline_slice make_slice(struct timeline_maker *maker, size_t index)
{
	const struct result *result = maker->result;
	const struct bucket *line = line_at(maker, index);
	const struct timeline_slice slice = {
		.start_s = seconds_of(index * maker->width_ns),
		.end_s = seconds_of(MIN((index + 1) * maker->width_ns, maker->end_ns)),
		.cells = ARENA_NEW(result->arena, struct timeline_cell, maker->line)};
	const double seconds = slice.end_s - slice.start_s;

	for (size_t i = 0; i < result->event_count; i++)
		maker->values[i] = slice_value(maker, i, &line[i], seconds);
	for (size_t i = 0; i < maker->line; i++)
		slice.cells[i] =
			make_cell(maker, &line[i], height(result, i, maker->values, seconds));
	return slice;
}

struct timeline timeline_end(struct timeline_maker *maker)
{
	const struct timeline timeline = {
		ARENA_NEW(maker->result->arena, struct timeline_slice, maker->slice_count),
		maker->slice_count};

	for (size_t i = 0; i < timeline.slice_count; i++)
		timeline.slices[i] = make_slice(maker, i);
	return timeline;
}

struct timeline_cell timeline_merge(const struct timeline_slice *slices, size_t count,
                                    size_t column)
{
	struct timeline_cell whole = {0, NAN, NAN};
	double covered_s = 0;

	for (const struct timeline_slice *slice = slices; slice < slices + count; slice++) {
		const struct timeline_cell *part = &slice->cells[column];

		if (!isfinite(part->mean))
			continue;
		covered_s += slice->end_s - slice->start_s;
		whole.mean += part->mean * (slice->end_s - slice->start_s);
		whole.min = fmin(whole.min, part->min);
		whole.max = fmax(whole.max, part->max);
	}
	whole.mean = covered_s > 0 ? whole.mean / covered_s : NAN;
	return whole;
}
