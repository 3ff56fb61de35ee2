#include "result/saved.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

/* Raised only by a change that would make an older pcount misread a file. */
enum { SCHEMA = 1 };
enum { STATS_LEVELS = 4 };

#define INTERVAL_KEY "time_s"

static void code_host(struct codec *codec, struct host *host)
{
	double mhz = host->mhz > 0 ? host->mhz : NAN;

	codec_object(codec, "host");
	codec_text(codec, "name", &host->name);
	codec_text(codec, "cpu", &host->cpu);
	codec_number(codec, "mhz", &mhz);
	host->mhz = isnan(mhz) ? 0 : mhz;
	codec_text(codec, "kernel", &host->kernel);
	host->rank = codec_whole_or_null(codec, "rank", host->rank, -1);
	host->ranks = codec_whole_or_null(codec, "ranks", host->ranks, -1);
	codec_text_or_null(codec, "job", &host->job);
	codec_flag(codec, "no_pmu", &host->lacks_pmu);
	codec_end(codec);
}

static void code_exit(struct codec *codec, struct result *result)
{
	codec_brief_object(codec, "exit");
	result->exit_code = (int)codec_whole_or_null(codec, "code", result->exit_code, -1);
	result->exit_signal = (int)codec_whole_or_null(codec, "signal", result->exit_signal, 0);
	codec_optional_text(codec, "of", &result->exit_of);
	codec_flag(codec, "ignored", &result->exit_ignored);
	codec_end(codec);
}

static void code_sampling(struct codec *codec, struct sampling *sampling)
{
	codec_brief_object(codec, "sampling");
	codec_number(codec, "rate_hz", &sampling->rate_hz);
	codec_optional_number(codec, "lowest_hz", &sampling->lowest_hz);
	sampling->taken = codec_whole(codec, "taken", sampling->taken);
	sampling->missed = codec_whole(codec, "missed", sampling->missed);
	codec_optional_text(codec, "every", &sampling->every);
	codec_end(codec);
}

static void code_extent(struct codec *codec, struct extent *extent)
{
	codec_optional_number(codec, "delay_s", &extent->delay_s);
	codec_optional_number(codec, "for_s", &extent->for_s);
	codec_flag(codec, "controlled", &extent->controlled);
	codec_flag(codec, "no_inherit", &extent->no_inherit);
	codec_optional_text(codec, "pinned_to", &extent->pin);
}

static void code_instrumentation(struct codec *codec, struct instrumentation *instrumentation)
{
	codec_brief_object(codec, "instrument");
	codec_text(codec, "cpu", &instrumentation->cpu);
	codec_flag(codec, "layout_fixed", &instrumentation->is_layout_fixed);
	codec_flag(codec, "plain_run", &instrumentation->has_plain_run);
	codec_end(codec);
}

static void code_heading(struct codec *codec, struct result *result)
{
	struct cell *resources = result->total->resources;

	code_host(codec, &result->host);
	codec_strings(codec, "command", &result->command, true);
	codec_optional_text(codec, "name", &result->name);
	codec_optional_text(codec, "target", &result->target);
	codec_flag(codec, "on_cpus", &result->on_cpus);
	codec_optional_text(codec, "cgroup", &result->cgroup);
	code_extent(codec, &result->extent);
	if (codec_has(codec, "instrument", result->instrumentation.cpu))
		code_instrumentation(codec, &result->instrumentation);
	code_exit(codec, result);
	code_resource(codec, result, result->total, RESOURCE_TIME);
	codec_optional_number(codec, "load", &result->load);
	codec_require(codec, result->load >= 0, "load must be a number from 0 up");
	code_sampling(codec, &result->sampling);
	result->stats_level =
		(int)codec_index(codec, "stats_level", (size_t)result->stats_level, STATS_LEVELS);
	if (codec_has(codec, "runs", result->runs))
		result->runs = codec_whole(codec, "runs", result->runs);
	if (codec_has(codec, "ranks", result->ranks))
		result->ranks = codec_whole(codec, "ranks", result->ranks);
	code_named_spread(codec, result, "wall_time_s", &resources[RESOURCE_TIME]);
	if (!codec->writer || result_has_usage(result))
		code_named_spread(codec, result, "peak_memory_kib",
		                  &resources[RESOURCE_PEAK_MEMORY]);
	codec_require(codec, !resources[RESOURCE_TIME].spread == !(result->runs || result->ranks),
	              "not a whole saved run: \"wall_time_s\" is missing");
}

static void code_legends(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "groups", result->legends, result->legend_count);
	for (size_t i = 0; i < result->legend_count; i++) {
		struct legend *legend = &result->legends[i];

		codec_brief_object(codec, NULL);
		codec_text(codec, "name", &legend->name);
		codec_text(codec, "asked_as", &legend->asked_as);
		CODEC_ARRAY(codec, "events", legend->columns, legend->column_count);
		for (size_t j = 0; j < legend->column_count; j++)
			legend->columns[j] =
				codec_index(codec, NULL, legend->columns[j], result->event_count);
		codec_end(codec);
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_quotient(struct codec *codec, const struct result *result, size_t *numerator,
                          size_t *denominator, struct stats *stats)
{
	const struct cell *cells = result->total->cells;

	codec_brief_object(codec, NULL);
	if (codec->writer) {
		codec_show_text(codec, "numerator", result->columns[*numerator].name);
		codec_show_text(codec, "denominator", result->columns[*denominator].name);
		codec_show_number(codec, "value",
		                  cells[*numerator].value / cells[*denominator].value);
	}
	codec_fixed_list(codec, "events", 2);
	*numerator = codec_index(codec, NULL, *numerator, result->event_count);
	*denominator = codec_index(codec, NULL, *denominator, result->event_count);
	codec_end(codec);
	codec_object(codec, "stats");
	code_stats(codec, stats);
	codec_end(codec);
	codec_end(codec);
}

static void code_ratios(struct codec *codec, struct result *result)
{
	const size_t length = codec_list(codec, "ratios", 2 * result->ratio_count);

	codec_require(codec, length % 2 == 0, "a ratio lacks its inverse");
	result->ratio_count = length / 2;
	CODEC_ROOM(codec, result->ratios, result->ratio_count);
	for (size_t i = 0; i < result->ratio_count; i++) {
		struct ratio *ratio = &result->ratios[i];

		code_quotient(codec, result, &ratio->a, &ratio->b, &ratio->stats[0]);

		size_t a = ratio->a, b = ratio->b;

		code_quotient(codec, result, &b, &a, &ratio->stats[1]);
		codec_require(codec, a == ratio->a && b == ratio->b, "a ratio lacks its inverse");
	}
	codec_end(codec);
}

static void code_usage(struct codec *codec, struct result *result)
{
	codec_object(codec, "rusage");
	for (enum resource resource = RESOURCE_USER_TIME; resource < RESOURCES; resource++)
		code_resource(codec, result, result->total, resource);
	codec_end(codec);
}

static void code_timeline_cells(struct codec *codec, const char *key, struct timeline_slice *slice,
                                size_t line, size_t field)
{
	line = codec_fixed_list(codec, key, line);
	if (!slice->cells)
		CODEC_ROOM(codec, slice->cells, line);
	for (size_t i = 0; i < line; i++)
		codec_number(codec, NULL, (double *)((char *)&slice->cells[i] + field));
	codec_end(codec);
}

static void code_timeline(struct codec *codec, const char *key, struct timeline *timeline,
                          size_t line)
{
	const double longest_s = (double)INT64_MAX / NS_PER_S;

	CODEC_ARRAY(codec, key, timeline->slices, timeline->slice_count);
	for (size_t i = 0; i < timeline->slice_count; i++) {
		struct timeline_slice *slice = &timeline->slices[i];

		codec_brief_object(codec, NULL);
		codec_number(codec, "start_s", &slice->start_s);
		codec_number(codec, "end_s", &slice->end_s);
		codec_require(codec,
		              slice->start_s >= (i ? slice[-1].end_s : 0) &&
		                      slice->start_s < slice->end_s && slice->end_s < longest_s,
		              "the timeline's slices are out of order");
		code_timeline_cells(codec, "mean", slice, line,
		                    offsetof(struct timeline_cell, mean));
		code_timeline_cells(codec, "min", slice, line, offsetof(struct timeline_cell, min));
		code_timeline_cells(codec, "max", slice, line, offsetof(struct timeline_cell, max));
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_schema(struct codec *codec)
{
	codec_require(codec, codec_has(codec, "schema", true),
	              "not a run that pcount saved: it has no \"schema\"; save one with --json");

	const unsigned long long schema = codec_whole(codec, "schema", SCHEMA);

	codec_require(codec, schema == SCHEMA,
	              "the file has schema %llu, and this pcount reads %d%s", schema, SCHEMA,
	              schema > SCHEMA ? "; use a newer pcount" : "");
}

static void code_result(struct codec *codec, struct result *result, struct strings notes,
                        findings_coder *findings)
{
	codec_object(codec, NULL);
	code_schema(codec);
	if (!codec->writer)
		result_make_columns(result, codec_length(codec, "events"),
		                    codec_length(codec, "metrics"));
	code_heading(codec, result);
	code_cells(codec, result, result->total);
	if (codec_has(codec, "cycles_event", result->cycles_column != NO_INDEX))
		result->cycles_column = codec_index(codec, "cycles_event", result->cycles_column,
		                                    result->event_count);
	if (codec_has(codec, "groups", result->legend_count))
		code_legends(codec, result);
	if (codec_has(codec, "ratios", result->ratio_count))
		code_ratios(codec, result);
	codec_flag(codec, "pinned", &result->pinned);
	codec_flag(codec, "excludes_exact", &result->excludes_exact);
	code_children(codec, result, result->total);
	/* A spread has the ranks' values in the order of those rows. */
	if (!codec->writer)
		codec_require(codec,
		              rows_of_kind(result->arena, &result->rows, ROW_RANK).count ==
		                      result->ranks,
		              "the breakdown does not have one row per rank");
	if (findings)
		findings(codec, result);
	if (codec_has(codec, "rusage", result_has_usage(result)))
		code_usage(codec, result);
	code_notes(codec, &result->notes, notes);
	if (codec_has(codec, "phases", result->phases.slice_count))
		code_timeline(codec, "phases", &result->phases, result->measure_count);
	if (codec_has(codec, "timeline", result->timeline.slice_count))
		code_timeline(codec, "timeline", &result->timeline, result->measure_count);
	codec_end(codec);
}

void result_save(const struct result *result, struct strings notes, findings_coder *findings,
                 bool compact, FILE *out)
{
	struct json_writer writer = {.out = out, .compact = compact};
	struct result copy = *result;

	code_result(&(struct codec){.writer = &writer}, &copy, notes, findings);
}

void interval_save(const struct result *result, const struct interval *interval, FILE *out)
{
	struct json_writer writer = {.out = out, .compact = true};
	struct codec codec = {.writer = &writer};
	struct result copy = *result;

	json_begin_object(&writer, NULL);
	json_put_number(&writer, INTERVAL_KEY, interval->end_s);
	json_put_number(&writer, "duration_s", row_seconds(interval->row));
	if (interval->thread)
		json_put_number(&writer, "thread", interval->thread);
	code_cells(&codec, &copy, interval->row);
	code_children(&codec, &copy, interval->row);
	json_end_object(&writer);
}

/* Overwrites them with spaces, so that errors keep their positions. True if anything follows. */
static bool blank_intervals(char *text)
{
	for (text += strspn(text, " \t\r\n"); starts_with(text, "{\"" INTERVAL_KEY "\":");
	     text += strspn(text, " \t\r\n"))
		memset(text, ' ', strcspn(text, "\n"));
	return *text;
}

/* pcount 1 said only in the target's words, such as "all CPUs", that it counted whole CPUs. */
static void upgrade_from_pcount_1(struct result *result)
{
	result->on_cpus |= result->target && strstr(result->target, "CPUs");
}

int result_parse(struct arena *arena, const char *path, char *text, findings_coder *findings,
                 struct result *result)
{
	SCRATCH_ARENA(tree);
	struct codec codec = {.path = path, .arena = arena};

	result_init(result, arena);
	if (!blank_intervals(text))
		return FAIL(EINVAL,
		            "%s: holds no finished run: was pcount killed before its report?",
		            path);
	codec.error = json_parse(&tree, path, text, &codec.root);
	if (codec.error && !strstr(text, "\"schema\""))
		error_set("%s; a saved run is what --json writes", error_message());
	code_result(&codec, result, (struct strings){0}, findings);
	upgrade_from_pcount_1(result);
	return codec.error;
}
