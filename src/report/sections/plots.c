/* The sections that are plots: each measure over time, and the histogram of its intervals. */
#include "report/document.h"

/* This keeps the plots of a page near half a megabyte, as a step takes about 60 bytes. */
enum { STEPS_PER_PAGE = 9000, FEWEST_STEPS = 10 };
enum { MOST_BARS = 32, FEWEST_BARS = 6 };
/* Sharing a bin among bars can leave this many intervals in a bar that should be empty. */
#define ROUNDING_ERROR 0.01

struct axis axis_over(double low, double high, double parts)
{
	if (!(high > low))
		high = low + MAX(1, fabs(low));

	const double least = (high - low) / parts;
	const double power = exp10(floor(log10(least)));
	const double multiple = least / power - 1e-9;

	return (struct axis){.low = low,
	                     .high = high,
	                     .tick = power * (multiple <= 1   ? 1
	                                      : multiple <= 2 ? 2
	                                      : multiple <= 5 ? 5
	                                                      : 10)};
}

/* A value just past a tick, such as 1.001 busy CPUs, does not get one more tick. */
struct axis to_whole_ticks(struct axis axis)
{
	axis.low = floor(axis.low / axis.tick) * axis.tick;
	axis.high = ceil(axis.high / axis.tick - 0.02) * axis.tick;
	return axis;
}

/* Returns the unit of the plot's rates. A clock's rate becomes the number of busy CPUs. */
static const char *convert_unit(struct arena *arena, const struct column *column,
                                const struct plot *plot)
{
	if (column->kind != COLUMN_EVENT || column->is_level)
		return column->unit;
	if (!column_is_event(column, "task-clock"))
		return arena_format(arena, "%s per second",
		                    *column->unit ? column->unit : "events");
	for (struct plot_step *step = plot->steps; step < plot->steps + plot->step_count; step++)
		step->cell = (struct timeline_cell){step->cell.mean / NS_PER_S,
		                                    step->cell.min / NS_PER_S,
		                                    step->cell.max / NS_PER_S};
	return "busy CPUs";
}

void plot_set_time_axis(struct plot *plot, double end_s)
{
	static const struct {
		double up_to_s, seconds;
		const char *label;
	} units[] = {{1, 1e-3, "time (ms)"},
	             {600, 1, "time (s)"},
	             {3 * 3600, 60, "time (min)"},
	             {INFINITY, 3600, "time (h)"}};
	size_t unit = 0;

	while (end_s > units[unit].up_to_s)
		unit++;
	plot->x_label = units[unit].label;
	plot->seconds_per_x = units[unit].seconds;
	plot->x = axis_over(0, end_s / plot->seconds_per_x, 8);
}

static void add_timeline(const struct document *document, struct block *block, size_t index,
                         size_t most_steps)
{
	struct arena *arena = document->arena;
	const struct result *result = document->result;
	const enum status status = result->total->cells[index].status;
	struct plot plot = {.title = result->columns[index].name, .phases = result->phases};
	double low = 0, high = NAN;

	plot.step_count = timeline_steps(arena, &result->timeline, index, most_steps, &plot.steps);
	plot.y_unit = convert_unit(arena, &result->columns[index], &plot);
	for (size_t i = 0; i < plot.step_count; i++) {
		low = fmin(low, plot.steps[i].cell.min);
		high = fmax(high, plot.steps[i].cell.max);
	}
	if (!isfinite(high))
		return;
	if (status != STATUS_EXACT)
		plot.y_unit = arena_format(arena, "%s (%s)", plot.y_unit, status_names[status]);
	if (time_includes_translator(result))
		plot.y_unit = arena_format(arena, "%s, with the translator", plot.y_unit);
	plot_set_time_axis(&plot, plot.steps[plot.step_count - 1].end_s);
	plot.y = to_whole_ticks(axis_over(low, MAX(high, 0), 5));
	*ARENA_PUSH(arena, block->plots, block->plot_count) = plot;
}

void add_timelines(struct document *document)
{
	const struct result *result = document->result;
	const size_t shown =
		asked_event_count(result) + result->measure_count - result->event_count;
	struct block *block =
		block_add(document, BLOCK_PLOTS,
	                  result->runs > 1 ? "Over time, in the first run" : "Over time");

	fact_add(block, NULL,
	         "The line is the mean. Where a step stands for several intervals, a band reaches "
	         "from the least of them to the greatest. Dashed lines part the numbered phases.");
	for (size_t i = 0; result->timeline.slice_count > 1 && i < result->measure_count; i++)
		if (!result->columns[i].unasked &&
		    !column_is_cpus_busy(result, &result->columns[i]))
			add_timeline(document, block, i, MAX(STEPS_PER_PAGE / shown, FEWEST_STEPS));
}

struct bars {
	double low, width, tallest;
	bool are_values; /* each bar is one whole number, and is centred on it */
	size_t count;
	double heights[MOST_BARS + 2];
};

static size_t bar_at(const struct bars *bars, double value)
{
	return (size_t)fmin(fmax((value - bars->low) / bars->width, 0), (double)bars->count - 1);
}

/* A bin that reaches over several bars is shared among them. */
static void add_bin(struct bars *bars, const struct histogram_bin *bin)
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

static struct bars bars_of(const struct cell *cell, bool is_whole)
{
	const struct stats *stats = cell_stats(cell);
	const double tick = axis_over(stats->min, stats->max, MOST_BARS).tick;
	struct bars bars = {.width = is_whole ? MAX(tick, 1) : tick};
	const struct histogram *histogram = cell_histogram(cell);

	bars.are_values = is_whole && bars.width == 1;
	bars.low = floor(stats->min / bars.width) * bars.width - (bars.are_values ? 0.5 : 0);
	bars.count = (size_t)fmin((stats->max - bars.low) / bars.width + 1, MOST_BARS + 2);
	for (size_t i = 0; i < histogram->bin_count; i++)
		add_bin(&bars, &histogram->bins[i]);
	return bars;
}

/* The scale turns counts into the unit of the axis. */
static struct plot_bar make_bar(struct arena *arena, const struct bars *bars, size_t index,
                                double scale)
{
	const double low = (bars->low + (double)index * bars->width) * scale;
	const double high = low + bars->width * scale;
	const char *range = bars->are_values
	                            ? arena_format(arena, "%.0f", low + 0.5)
	                            : arena_format(arena, "%.10g to under %.10g", low, high);

	return (struct plot_bar){low, high, bars->heights[index],
	                         arena_format(arena, "%s: about %.0f intervals", range,
	                                      ceil(bars->heights[index] - ROUNDING_ERROR))};
}

static struct plot make_histogram(struct arena *arena, const struct column *column,
                                  const struct cell *cell)
{
	const bool is_time = is_nanoseconds(column->dimension);
	const char *unit = is_time ? "ms" : *column->unit ? column->unit : "events";
	const double scale = is_time ? 1.0 / NS_PER_MS : 1;
	const struct bars bars = bars_of(cell, !*column->unit && !column->is_level);
	const double span = (double)MAX(bars.count, FEWEST_BARS) * bars.width;
	struct plot plot = {.title = column->name,
	                    .y_unit = "intervals",
	                    .x_label = arena_format(arena, "%s in an interval", unit),
	                    .x = axis_over(bars.low * scale, (bars.low + span) * scale, 5),
	                    .y = to_whole_ticks(axis_over(0, fmax(bars.tallest, 4), 4))};

	for (size_t i = 0; i < bars.count; i++)
		if (bars.heights[i] > ROUNDING_ERROR)
			*ARENA_PUSH(arena, plot.bars, plot.bar_count) =
				make_bar(arena, &bars, i, scale);
	return plot;
}

void add_histograms(struct document *document)
{
	const struct result *result = document->result;
	struct block *block = block_add(document, BLOCK_PLOTS, "Distribution over intervals");

	for (size_t i = 0; i < asked_event_count(result); i++) {
		const struct cell *cell = &result->total->cells[i];

		if (cell_stats(cell)->n >= 2 && cell_histogram(cell))
			*ARENA_PUSH(document->arena, block->plots, block->plot_count) =
				make_histogram(document->arena, &result->columns[i], cell);
	}
}
