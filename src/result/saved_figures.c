#include "result/saved_figures.h"

#include <math.h>

#include "base/error.h"

static void code_statistic(struct codec *codec, const char *key, const struct stats *stats,
                           double *field)
{
	double shown = stats->n ? *field : NAN;

	codec_number(codec, key, &shown);
	*field = stats->n ? shown : 0;
}

void code_stats(struct codec *codec, struct stats *stats)
{
	codec_one_line(codec);
	stats->n = codec_whole(codec, "n", stats->n);
	code_statistic(codec, "min", stats, &stats->min);
	code_statistic(codec, "max", stats, &stats->max);
	code_statistic(codec, "mean", stats, &stats->mean);
	codec_show_number(codec, "stddev", stats_stddev(stats));
	code_statistic(codec, "squares", stats, &stats->squares);
	codec_require(codec, !stats->n || stats->min <= stats->max,
	              "the minimum is above the maximum");
}

static void show_summary(struct codec *codec, struct spread *spread)
{
	codec_object(codec, "spread");
	code_stats(codec, &spread->stats);
	codec_show_number(codec, "median", spread->median);
	codec_show_number(codec, "outliers", spread->outliers);
	codec_end(codec);
}

static void code_spread(struct codec *codec, const struct result *result, struct spread **slot)
{
	if (!result->runs && !result->ranks)
		return;

	struct spread *spread = CODEC_ROOM(codec, *slot, 1);

	spread->count = result->ranks ? codec_fixed_list(codec, "ranks", result->ranks)
	                              : codec_list(codec, "runs", spread->count);
	CODEC_ROOM(codec, spread->values, spread->count);
	codec_one_line(codec);
	for (size_t i = 0; i < spread->count; i++)
		codec_number(codec, NULL, &spread->values[i]);
	codec_end(codec);
	if (codec->writer)
		show_summary(codec, spread);
	else
		spread_summarize(spread);
}

static void code_any_spread(struct codec *codec, const struct result *result,
                            struct spread **spread)
{
	if (codec_has(codec, result->ranks ? "ranks" : "runs", *spread))
		code_spread(codec, result, spread);
}

void code_named_spread(struct codec *codec, const struct result *result, const char *key,
                       struct spread **spread)
{
	if (!codec_has(codec, key, *spread))
		return;
	codec_object(codec, key);
	code_spread(codec, result, spread);
	codec_end(codec);
}

static void code_histogram(struct codec *codec, struct histogram *histogram)
{
	CODEC_ARRAY(codec, "histogram", histogram->bins, histogram->bin_count);
	codec_one_line(codec);
	for (size_t i = 0; i < histogram->bin_count; i++) {
		struct histogram_bin *bin = &histogram->bins[i];

		codec_fixed_list(codec, NULL, 3);
		codec_number(codec, NULL, &bin->low);
		codec_number(codec, NULL, &bin->high);
		bin->count = codec_whole(codec, NULL, bin->count);
		codec_require(codec,
		              bin->count && bin->low <= bin->high &&
		                      (!i || bin[-1].high < bin->low),
		              "the histogram's bins are empty or out of order");
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_detail(struct codec *codec, struct detail *detail, long double per_cycle)
{
	codec_object(codec, "per_cycle");
	codec_one_line(codec);
	codec_show_number(codec, "value", per_cycle);
	code_stats(codec, &detail->per_cycle);
	codec_end(codec);
	if (codec_has(codec, "histogram", detail->histogram))
		code_histogram(codec, CODEC_ROOM(codec, detail->histogram, 1));
}

static void code_count_stats(struct codec *codec, struct count *count)
{
	const struct histogram *histogram = count->detail ? count->detail->histogram : NULL;

	codec_object(codec, "stats");
	code_stats(codec, &count->stats);
	if (histogram) {
		codec_show_number(codec, "median", histogram_quantile(histogram, 0.5));
		codec_show_number(codec, "p90", histogram_quantile(histogram, 0.9));
		codec_show_number(codec, "p99", histogram_quantile(histogram, 0.99));
	}
	codec_end(codec);
}

static void code_count(struct codec *codec, const struct column *column, struct count *count,
                       double elapsed_s)
{
	codec_long_number(codec, "value", &count->value);
	count->status = codec_choice(codec, "status", count->status, status_names);
	codec_require(codec, status_has_value(count->status) == !isnan(count->value),
	              "the status \"%s\" does not agree with the value",
	              status_name(count->status));
	codec_number(codec, "coverage", &count->coverage);
	codec_number(codec, "error95", &count->error95);
	codec_show_number(codec, "per_second",
	                  column->is_level ? NAN : (double)count->value / elapsed_s);
	count->running_ns = codec_whole(codec, "running_ns", count->running_ns);
}

static void code_derived(struct codec *codec, const struct result *result, struct derived *derived)
{
	codec_number(codec, "value", &derived->value);
	derived->status = codec_choice(codec, "status", derived->status, status_names);
	codec_number(codec, "error95", &derived->error95);
	code_any_spread(codec, result, &derived->spread);
}

static void code_column(struct codec *codec, struct column *column)
{
	const unsigned scope =
		codec_choice(codec, "scope", column_scope_index(column), scope_names);

	column->user = scope & 1;
	column->kernel = scope & 2;
	codec_text(codec, "description", &column->description);
	codec_text(codec, "code", &column->code);
	codec_flag(codec, "narrowed", &column->narrowed);
	codec_flag(codec, "socket_wide", &column->socket_wide);
	codec_flag(codec, "total_only", &column->total_only);
	codec_flag(codec, "level", &column->is_level);
	codec_flag(codec, "unasked", &column->unasked);
}

static void code_total_event(struct codec *codec, struct result *result, size_t index)
{
	struct column *column = &result->columns[index];
	struct count *count = &result->total.counts[index];
	const bool per_cycle =
		codec->writer && result->cycles_column != NO_INDEX && !column->is_level;

	codec_object(codec, NULL);
	codec_text(codec, "name", &column->name);
	codec_text(codec, "unit", &column->unit);
	code_count(codec, column, count, result->total.elapsed_s);
	code_column(codec, column);
	codec_require(codec, !column->unasked || (index && index + 1 == result->column_count),
	              "only the last event can be unasked");
	code_any_spread(codec, result, &count->spread);
	code_count_stats(codec, count);
	if (codec_has(codec, "per_cycle", count->detail))
		code_detail(codec, CODEC_ROOM(codec, count->detail, 1),
		            per_cycle ? count->value /
		                                result->total.counts[result->cycles_column].value
		                      : NAN);
	codec_end(codec);
}

static void code_formula(struct codec *codec, const struct result *result, struct metric *metric)
{
	const char *text = codec->writer ? formula_text(metric->formula) : NULL;

	codec_text(codec, "formula", &text);
	if (!codec->writer && !codec->error &&
	    formula_load(codec->arena, text, result->column_count, &metric->formula) < 0)
		codec_require(codec, false, "%s", error_message());
}

static void code_total_metrics(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "metrics", result->metrics, result->metric_count);
	CODEC_ROOM(codec, result->total.metrics, result->metric_count);
	for (size_t i = 0; i < result->metric_count; i++) {
		struct metric *metric = &result->metrics[i];

		codec_object(codec, NULL);
		codec_one_line(codec);
		codec_text(codec, "name", &metric->name);
		codec_text(codec, "unit", &metric->unit);
		code_derived(codec, result, &result->total.metrics[i]);
		code_formula(codec, result, metric);
		codec_flag(codec, "implied", &metric->implied);
		codec_end(codec);
	}
	codec_end(codec);
}

void code_total(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "events", result->columns, result->column_count);
	CODEC_ROOM(codec, result->total.counts, result->column_count);
	for (size_t i = 0; i < result->column_count; i++)
		code_total_event(codec, result, i);
	codec_end(codec);
	if (codec_has(codec, "metrics", result->metric_count))
		code_total_metrics(codec, result);
}

/* Counts are matched to columns by position, which a sorted or edited list would upset. */
static void begin_named(struct codec *codec, const char *name, const char *unit)
{
	codec_object(codec, NULL);
	codec_one_line(codec);
	codec_word(codec, "name", name);
	codec_show_text(codec, "unit", unit);
}

static void code_counts(struct codec *codec, const struct result *result, struct figures *figures)
{
	const size_t length = codec_fixed_list(codec, "events", result->column_count);

	CODEC_ROOM(codec, figures->counts, length);
	for (size_t i = 0; i < length; i++) {
		const struct column *column = &result->columns[i];
		struct count *count = &figures->counts[i];

		begin_named(codec, column->name, column->unit);
		code_count(codec, column, count, figures->elapsed_s);
		codec_show_text(codec, "scope", column_scope(column));
		code_any_spread(codec, result, &count->spread);
		if (codec_has(codec, "stats", count->stats.n))
			code_count_stats(codec, count);
		codec_end(codec);
	}
	codec_end(codec);
}

void code_figures(struct codec *codec, const struct result *result, struct figures *figures)
{
	code_counts(codec, result, figures);
	if (!result->metric_count)
		return;

	const size_t length = codec_fixed_list(codec, "metrics", result->metric_count);

	CODEC_ROOM(codec, figures->metrics, length);
	for (size_t i = 0; i < length; i++) {
		begin_named(codec, result->metrics[i].name, result->metrics[i].unit);
		code_derived(codec, result, &figures->metrics[i]);
		codec_end(codec);
	}
	codec_end(codec);
}
