#include "report/plot.h"

#include <math.h>
#include <string.h>

#include "report/measure.h"
#include "report/perf_metric.h"
#include "report/trend.h"

/* A step takes about 60 bytes, so the plots of a page stay near half a megabyte at most. */
enum { STEPS_PER_PAGE = 9000, FEWEST_STEPS = 10 };
enum { MOST_BARS = 32, FEWEST_BARS = 6 };
/* Of an interval: what sharing a bin among bars may leave over by rounding. */
#define SLIVER 0.01
/* Drawings are squares of this size, which the style sheet stretches; labels are not in them. */
enum { SIZE = 2000 };

struct axis {
	double low, high, tick;
};

struct figure {
	const char *title, *y_unit, *x_label;
	struct axis x, y;
};

/* Ticks are 1, 2 or 5 times a power of ten, and part the range in no more than that many. */
static struct axis axis_over(double low, double high, double parts)
{
	if (!(high > low))
		high = low + MAX(1, fabs(low));

	const double least = (high - low) / parts;
	const double power = exp10(floor(log10(least)));
	const double multiple = least / power - 1e-9;

	return (struct axis){low, high,
	                     power * (multiple <= 1   ? 1
	                              : multiple <= 2 ? 2
	                              : multiple <= 5 ? 5
	                                              : 10)};
}

/* A value a hair past a tick, such as 1.001 busy CPUs, is not worth one more. */
static struct axis to_whole_ticks(struct axis axis)
{
	axis.low = floor(axis.low / axis.tick) * axis.tick;
	axis.high = ceil(axis.high / axis.tick - 0.02) * axis.tick;
	return axis;
}

static double fraction_of(const struct axis *axis, double value)
{
	return (value - axis->low) / (axis->high - axis->low);
}

static long x_of(const struct figure *figure, double value)
{
	return lround(SIZE * fraction_of(&figure->x, value));
}

static long y_of(const struct figure *figure, double value)
{
	return SIZE - lround(SIZE * fraction_of(&figure->y, value));
}

static void print_ticks(struct printer *p, const struct axis *axis, const char *name,
                        const char *side)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
	const double first = ceil(axis->low / axis->tick - 1e-9);
	size_t prefix = 0;
	double scale = 1;

	for (; MAX(-axis->low, axis->high) >= 2000 * scale && prefix + 1 < LENGTH(prefixes);
	     prefix++)
		scale *= 1000;
	fprintf(p->out, "<div class=%s>", name);
	for (int i = 0; i < 12; i++) {
		const double value = (first + i) * axis->tick + 0.0;

		if (fraction_of(axis, value) <= 1 + 1e-9)
			fprintf(p->out, "<i style=\"%s:%.2f%%\"><b>%.8g%s</b></i>", side,
			        100 * fraction_of(axis, value), value / scale,
			        value == 0 ? "" : prefixes[prefix]);
	}
	fputs("</div>", p->out);
}

/* Leaves the drawing open. */
static void begin_figure(struct printer *p, const struct figure *figure)
{
	const char *title = escape_html(p->arena, figure->title);

	fprintf(p->out, "<figure><figcaption>%s <span>%s</span></figcaption><div class=plot>",
	        title, escape_html(p->arena, figure->y_unit));
	print_ticks(p, &figure->y, "y", "bottom");
	print_ticks(p, &figure->x, "x", "left");
	fprintf(p->out,
	        "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=none role=img aria-label=\"%s\">",
	        SIZE, SIZE, title);
}

static void end_figure(struct printer *p, const struct figure *figure)
{
	fprintf(p->out, "</svg></div><p>%s</p></figure>\n", escape_html(p->arena, figure->x_label));
}

/* The mean as a staircase, broken where nothing was counted. */
static void print_mean(struct printer *p, const struct figure *figure, struct trend trend,
                       double seconds)
{
	bool joined = false;

	fputs("<path class=mean d=\"", p->out);
	for (const struct trend_step *step = trend.steps; step < trend.steps + trend.count;
	     step++) {
		if (isfinite(step->cell.mean)) {
			if (joined)
				fputc('V', p->out);
			else
				fprintf(p->out, "M%ld ", x_of(figure, step->start_s / seconds));
			fprintf(p->out, "%ldH%ld", y_of(figure, step->cell.mean),
			        x_of(figure, step->end_s / seconds));
		}
		joined = isfinite(step->cell.mean);
	}
	fputs("\"/>", p->out);
}

/* A box for each step that stands for several intervals, from their least to their greatest. */
static void print_range(struct printer *p, const struct figure *figure, struct trend trend,
                        double seconds)
{
	fputs("<path class=range d=\"", p->out);
	for (const struct trend_step *step = trend.steps; step < trend.steps + trend.count;
	     step++) {
		const long left = x_of(figure, step->start_s / seconds);

		if (step->cell.max > step->cell.min)
			fprintf(p->out, "M%ld %ldH%ldV%ldH%ldz", left, y_of(figure, step->cell.max),
			        x_of(figure, step->end_s / seconds), y_of(figure, step->cell.min),
			        left);
	}
	fputs("\"/>", p->out);
}

/* For the script that shows values on hover: "end mean min max" for each step. */
static void print_values(struct printer *p, struct trend trend)
{
	fputs("<g data-steps=\"", p->out);
	for (const struct trend_step *step = trend.steps; step < trend.steps + trend.count;
	     step++) {
		fprintf(p->out, "%s%.7g", step == trend.steps ? "" : ",", step->end_s);
		if (isfinite(step->cell.mean))
			fprintf(p->out, " %.4g", step->cell.mean);
		if (step->cell.max > step->cell.min)
			fprintf(p->out, " %.4g %.4g", step->cell.min, step->cell.max);
	}
	fputs("\"/>", p->out);
}

/* The unit of what the timeline holds, which for a clock is made the number of busy CPUs. */
static const char *trend_unit(struct printer *p, size_t index, struct trend trend)
{
	const struct measure measure = measure_of(p->result, &p->result->total, index);

	if (!measure.adds_up)
		return measure.unit;
	if (!perf_is_clock(&p->result->columns[index]))
		return arena_format(p->arena, "%s per second",
		                    *measure.unit ? measure.unit : "events");
	for (struct trend_step *step = trend.steps; step < trend.steps + trend.count; step++)
		step->cell = (struct timeline_cell){step->cell.mean / NS_PER_S,
		                                    step->cell.min / NS_PER_S,
		                                    step->cell.max / NS_PER_S};
	return "busy CPUs";
}

static const struct time_unit {
	double up_to_s, seconds;
	const char *label;
} * time_unit_for(double seconds)
{
	static const struct time_unit units[] = {{1, 1e-3, "time (ms)"},
	                                         {600, 1, "time (s)"},
	                                         {3 * 3600, 60, "time (min)"},
	                                         {INFINITY, 3600, "time (h)"}};
	const struct time_unit *unit = units;

	while (seconds > unit->up_to_s)
		unit++;
	return unit;
}

static void plot_timeline(struct printer *p, size_t index, size_t most_steps)
{
	const struct measure measure = measure_of(p->result, &p->result->total, index);
	const struct trend trend = trend_of(p->arena, p->result, index, most_steps);
	const char *unit = trend_unit(p, index, trend);
	const double end_s = trend.steps[trend.count - 1].end_s;
	const struct time_unit *time = time_unit_for(end_s);
	double low = 0, high = NAN;

	for (size_t i = 0; i < trend.count; i++) {
		low = fmin(low, trend.steps[i].cell.min);
		high = fmax(high, trend.steps[i].cell.max);
	}
	if (!isfinite(high))
		return;
	if (measure.status != STATUS_EXACT)
		unit = arena_format(p->arena, "%s (%s)", unit, status_name(measure.status));

	const struct figure figure = {measure.name, unit, time->label,
	                              axis_over(0, end_s / time->seconds, 8),
	                              to_whole_ticks(axis_over(low, MAX(high, 0), 5))};

	begin_figure(p, &figure);
	print_range(p, &figure, trend, time->seconds);
	print_mean(p, &figure, trend, time->seconds);
	print_values(p, trend);
	end_figure(p, &figure);
}

/* The obvious metric of a clock is the number of busy CPUs, which the clock's own plot shows. */
static bool repeats_a_clock(const struct result *result, size_t index)
{
	const size_t *operands;

	if (index < event_count(result))
		return false;

	const struct metric *metric = &result->metrics[index - event_count(result)];

	return metric->implied && formula_operands(metric->formula, &operands) == 1 &&
	       perf_is_clock(&result->columns[*operands]);
}

void plot_timelines(struct printer *p)
{
	const size_t measures = measure_count(p->result);

	if (p->result->timeline.slice_count < 2 || !measures)
		return;
	fprintf(p->out,
	        "<h2>Over time%s</h2>\n<p class=key>The line is the mean. Where a step stands for "
	        "several intervals, a band reaches from the least of them to the greatest.</p>\n"
	        "<div class=timelines>\n",
	        p->result->runs > 1 ? ", in the first run" : "");
	for (size_t i = 0; i < measures; i++)
		if (!repeats_a_clock(p->result, i))
			plot_timeline(p, i, MAX(STEPS_PER_PAGE / measures, FEWEST_STEPS));
	fputs("</div>\n", p->out);
}

struct bars {
	double low, width, tallest;
	bool are_values; /* each bar is one whole number, and is drawn round it */
	size_t count;
	double heights[MOST_BARS + 2];
};

static size_t bar_at(const struct bars *bars, double value)
{
	return (size_t)fmin(fmax((value - bars->low) / bars->width, 0), (double)bars->count - 1);
}

/* A bin that reaches over several bars is shared among them. */
static void pour(struct bars *bars, const struct histogram_bin *bin)
{
	const double low = bin->low, high = bin->high, intervals = (double)bin->count;
	const size_t first = bar_at(bars, low), last = bar_at(bars, high);

	for (size_t i = first; i <= last; i++) {
		const double left = bars->low + (double)i * bars->width;
		const double overlap = fmin(high, left + bars->width) - fmax(low, left);

		bars->heights[i] += intervals * (first == last ? 1 : overlap / (high - low));
		bars->tallest = fmax(bars->tallest, bars->heights[i]);
	}
}

static struct bars bars_of(const struct count *count, bool is_whole)
{
	const struct stats *stats = &count->stats;
	const double tick = axis_over(stats->min, stats->max, MOST_BARS).tick;
	struct bars bars = {.width = is_whole ? MAX(tick, 1) : tick};
	const struct histogram *histogram = count->detail->histogram;

	bars.are_values = is_whole && bars.width == 1;
	bars.low = floor(stats->min / bars.width) * bars.width - (bars.are_values ? 0.5 : 0);
	bars.count = (size_t)fmin((stats->max - bars.low) / bars.width + 1, MOST_BARS + 2);
	for (size_t i = 0; i < histogram->bin_count; i++)
		pour(&bars, &histogram->bins[i]);
	return bars;
}

/* The scale turns counts into the unit of the axis. */
static void print_bar(struct printer *p, const struct figure *figure, const struct bars *bars,
                      size_t index, double scale)
{
	const double low = (bars->low + (double)index * bars->width) * scale;
	const double high = low + bars->width * scale;
	/* One interval among a million must still show. */
	const long top = MIN(y_of(figure, bars->heights[index]), SIZE - SIZE / 80);

	fprintf(p->out, "<path class=bar d=\"M%ld %dV%ldH%ldV%dz\"><title>", x_of(figure, low),
	        SIZE, top, x_of(figure, high), SIZE);
	if (bars->are_values)
		fprintf(p->out, "%.0f", low + 0.5);
	else
		fprintf(p->out, "%.10g to under %.10g", low, high);
	fprintf(p->out, ": about %.0f intervals</title></path>",
	        ceil(bars->heights[index] - SLIVER));
}

static void plot_histogram(struct printer *p, const struct column *column,
                           const struct count *count)
{
	const bool is_time = !strcmp(column->unit, "ns");
	const char *unit = is_time ? "ms" : *column->unit ? column->unit : "events";
	const double scale = is_time ? 1.0 / NS_PER_MS : 1;
	const struct bars bars = bars_of(count, !*column->unit && !column->is_level);
	const double span = (double)MAX(bars.count, FEWEST_BARS) * bars.width;
	struct figure figure = {column->name, "intervals",
	                        arena_format(p->arena, "%s in an interval", unit),
	                        axis_over(bars.low * scale, (bars.low + span) * scale, 5),
	                        to_whole_ticks(axis_over(0, fmax(bars.tallest, 4), 4))};

	begin_figure(p, &figure);
	for (size_t i = 0; i < bars.count; i++)
		if (bars.heights[i] > SLIVER)
			print_bar(p, &figure, &bars, i, scale);
	end_figure(p, &figure);
}

void plot_histograms(struct printer *p)
{
	bool begun = false;

	for (size_t i = 0; i < event_count(p->result); i++) {
		const struct count *count = &p->result->total.counts[i];

		if (count->stats.n < 2 || !count->detail || !count->detail->histogram)
			continue;
		if (!begun)
			fputs("<h2>Distribution over intervals</h2>\n<div class=histograms>\n",
			      p->out);
		begun = true;
		plot_histogram(p, &p->result->columns[i], count);
	}
	if (begun)
		fputs("</div>\n", p->out);
}
