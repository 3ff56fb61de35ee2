/* Each code_ function describes a part of the format, for writing and for reading: see codec.h. */
#include "result/saved.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "result/saved_figures.h"
#include "result/saved_findings.h"
#include "sys/files.h"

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
	codec_end(codec);
}

static void code_exit(struct codec *codec, struct result *result)
{
	codec_object(codec, "exit");
	codec_one_line(codec);
	result->exit_code = (int)codec_whole_or_null(codec, "code", result->exit_code, -1);
	result->exit_signal = (int)codec_whole_or_null(codec, "signal", result->exit_signal, 0);
	codec_optional_text(codec, "of", &result->exit_of);
	codec_end(codec);
}

static void code_sampling(struct codec *codec, struct sampling *sampling)
{
	codec_object(codec, "sampling");
	codec_one_line(codec);
	codec_number(codec, "rate_hz", &sampling->rate_hz);
	sampling->taken = codec_whole(codec, "taken", sampling->taken);
	sampling->missed = codec_whole(codec, "missed", sampling->missed);
	codec_optional_text(codec, "every", &sampling->every);
	codec_end(codec);
}

static void code_heading(struct codec *codec, struct result *result)
{
	code_host(codec, &result->host);
	codec_strings(codec, "command", &result->command, true);
	codec_optional_text(codec, "target", &result->target);
	codec_optional_text(codec, "cgroup", &result->cgroup);
	code_exit(codec, result);
	codec_number(codec, "elapsed_s", &result->total.elapsed_s);
	code_sampling(codec, &result->sampling);
	result->stats_level =
		(int)codec_index(codec, "stats_level", (size_t)result->stats_level, STATS_LEVELS);
	if (codec_has(codec, "runs", result->runs))
		result->runs = codec_whole(codec, "runs", result->runs);
	if (codec_has(codec, "ranks", result->ranks))
		result->ranks = codec_whole(codec, "ranks", result->ranks);
	code_named_spread(codec, result, "wall_time_s", &result->elapsed);
	code_named_spread(codec, result, "peak_memory_kib", &result->peak_kib);
	codec_require(codec, !result->elapsed == !(result->runs || result->ranks),
	              "not a whole saved run: \"wall_time_s\" is missing");
}

static void code_legends(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "groups", result->legends, result->legend_count);
	for (size_t i = 0; i < result->legend_count; i++) {
		struct legend *legend = &result->legends[i];

		codec_object(codec, NULL);
		codec_one_line(codec);
		codec_text(codec, "name", &legend->name);
		codec_text(codec, "asked_as", &legend->asked_as);
		CODEC_ARRAY(codec, "events", legend->columns, legend->column_count);
		for (size_t j = 0; j < legend->column_count; j++)
			legend->columns[j] =
				codec_index(codec, NULL, legend->columns[j], result->column_count);
		codec_end(codec);
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_quotient(struct codec *codec, const struct result *result, size_t *numerator,
                          size_t *denominator, struct stats *stats)
{
	const struct count *counts = result->total.counts;

	codec_object(codec, NULL);
	codec_one_line(codec);
	if (codec->writer) {
		codec_show_text(codec, "numerator", result->columns[*numerator].name);
		codec_show_text(codec, "denominator", result->columns[*denominator].name);
		codec_show_number(codec, "value",
		                  counts[*numerator].value / counts[*denominator].value);
	}
	codec_fixed_list(codec, "events", 2);
	*numerator = codec_index(codec, NULL, *numerator, result->column_count);
	*denominator = codec_index(codec, NULL, *denominator, result->column_count);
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

static void code_row(struct codec *codec, const struct result *result, struct row *row)
{
	codec_object(codec, NULL);
	row->kind = codec_choice(codec, "kind", row->kind, row_kind_names);
	row->id = codec_whole_or_null(codec, "id", row->id, -1);
	codec_text_or_null(codec, "name", &row->name);
	if (row->kind < ROW_THREAD) {
		row->socket = codec_whole_or_null(codec, "socket", row->socket, -1);
		row->die = codec_whole_or_null(codec, "die", row->die, -1);
		row->cpus = codec_whole(codec, "cpus", row->cpus);
	}
	codec_number(codec, "elapsed_s", &row->figures.elapsed_s);
	code_figures(codec, result, &row->figures);
	codec_end(codec);
}

static void code_rows(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "breakdown", result->rows, result->row_count);
	for (size_t i = 0; i < result->row_count; i++)
		code_row(codec, result, &result->rows[i]);
	codec_end(codec);
}

/* The spreads of a job are in the order of its rows. */
static bool has_a_row_per_rank(const struct result *result)
{
	for (size_t i = 0; i < result->row_count; i++)
		if ((result->rows[i].kind == ROW_RANK) != (result->ranks > 0))
			return false;
	return !result->ranks || result->row_count == result->ranks;
}

static void code_region_threads(struct codec *codec, const struct result *result,
                                struct region *region)
{
	CODEC_ARRAY(codec, "threads", region->threads, region->thread_count);
	for (size_t i = 0; i < region->thread_count; i++) {
		struct region_thread *thread = &region->threads[i];

		codec_object(codec, NULL);
		thread->id = codec_whole_or_null(codec, "id", thread->id, -1);
		codec_text_or_null(codec, "name", &thread->name);
		thread->calls = codec_whole(codec, "calls", thread->calls);
		codec_number(codec, "elapsed_s", &thread->figures.elapsed_s);
		code_figures(codec, result, &thread->figures);
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_regions(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "regions", result->regions, result->region_count);
	for (size_t i = 0; i < result->region_count; i++) {
		struct region *region = &result->regions[i];

		codec_object(codec, NULL);
		codec_text(codec, "name", &region->name);
		region->calls = codec_whole(codec, "calls", region->calls);
		codec_number(codec, "elapsed_s", &region->figures.elapsed_s);
		codec_number(codec, "thread_time_s", &region->thread_time_s);
		code_named_spread(codec, result, "wall_time_s", &region->elapsed);
		code_figures(codec, result, &region->figures);
		if (codec_has(codec, "threads", region->thread_count))
			code_region_threads(codec, result, region);
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_usage(struct codec *codec, struct usage *usage)
{
	codec_object(codec, "rusage");
	codec_number(codec, "user_s", &usage->user_s);
	codec_number(codec, "system_s", &usage->system_s);
	codec_number(codec, "real_s", &usage->real_s);
	codec_number(codec, "minor_faults", &usage->minor_faults);
	codec_number(codec, "major_faults", &usage->major_faults);
	codec_number(codec, "voluntary_switches", &usage->voluntary_switches);
	codec_number(codec, "involuntary_switches", &usage->involuntary_switches);
	codec_number(codec, "peak_kib", &usage->peak_kib);
	codec_end(codec);
}

static void code_cells(struct codec *codec, const char *key, struct timeline_slice *slice,
                       size_t line, size_t field)
{
	line = codec_fixed_list(codec, key, line);
	if (!slice->cells)
		CODEC_ROOM(codec, slice->cells, line);
	for (size_t i = 0; i < line; i++)
		codec_number(codec, NULL, (double *)((char *)&slice->cells[i] + field));
	codec_end(codec);
}

static void code_timeline(struct codec *codec, struct timeline *timeline, size_t line)
{
	const double longest_s = (double)INT64_MAX / NS_PER_S;

	CODEC_ARRAY(codec, "timeline", timeline->slices, timeline->slice_count);
	for (size_t i = 0; i < timeline->slice_count; i++) {
		struct timeline_slice *slice = &timeline->slices[i];

		codec_object(codec, NULL);
		codec_one_line(codec);
		codec_number(codec, "start_s", &slice->start_s);
		codec_number(codec, "end_s", &slice->end_s);
		codec_require(codec,
		              slice->start_s >= (i ? slice[-1].end_s : 0) &&
		                      slice->start_s < slice->end_s && slice->end_s < longest_s,
		              "the timeline's slices are out of order");
		code_cells(codec, "mean", slice, line, offsetof(struct timeline_cell, mean));
		code_cells(codec, "min", slice, line, offsetof(struct timeline_cell, min));
		code_cells(codec, "max", slice, line, offsetof(struct timeline_cell, max));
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

static void code_result(struct codec *codec, struct result *result)
{
	codec_object(codec, NULL);
	code_schema(codec);
	code_heading(codec, result);
	code_total(codec, result);
	if (codec_has(codec, "cycles_event", result->cycles_column != NO_INDEX))
		result->cycles_column = codec_index(codec, "cycles_event", result->cycles_column,
		                                    result->column_count);
	if (codec_has(codec, "groups", result->legend_count))
		code_legends(codec, result);
	if (codec_has(codec, "ratios", result->ratio_count))
		code_ratios(codec, result);
	codec_flag(codec, "pinned", &result->pinned);
	if (codec_has(codec, "breakdown", result->row_count))
		code_rows(codec, result);
	codec_require(codec, has_a_row_per_rank(result),
	              "the breakdown does not have one row per rank");
	if (codec_has(codec, "regions", result->region_count))
		code_regions(codec, result);
	if (codec_has(codec, "comparisons", result->comparison_count))
		code_comparisons(codec, result);
	if (codec_has(codec, "gates", result->gate_count))
		code_gates(codec, result);
	if (codec_has(codec, "rusage", result->usage))
		code_usage(codec, CODEC_ROOM(codec, result->usage, 1));
	codec_strings(codec, "notes", &result->notes, false);
	if (codec_has(codec, "timeline", result->timeline.slice_count))
		code_timeline(codec, &result->timeline,
		              result->column_count + result->metric_count);
	codec_end(codec);
}

void result_save(const struct result *result, bool compact, FILE *out)
{
	struct json_writer writer = {.out = out, .compact = compact};
	struct result copy = *result;

	code_result(&(struct codec){.writer = &writer}, &copy);
}

void interval_save(const struct result *result, const struct interval *interval, FILE *out)
{
	struct json_writer writer = {.out = out, .compact = true};
	struct codec codec = {.writer = &writer};
	struct figures figures = interval->figures;

	json_begin_object(&writer, NULL);
	json_put_number(&writer, INTERVAL_KEY, interval->end_s);
	json_put_number(&writer, "duration_s", interval->duration_s);
	if (interval->thread)
		json_put_number(&writer, "thread", interval->thread);
	code_figures(&codec, result, &figures);
	if (interval->row_count) {
		json_begin_array(&writer, "breakdown");
		for (size_t i = 0; i < interval->row_count; i++) {
			struct row row = interval->rows[i];

			code_row(&codec, result, &row);
		}
		json_end_array(&writer);
	}
	json_end_object(&writer);
}

/* Spaces keep the positions in messages true. Returns whether anything follows. */
static bool blank_intervals(char *text)
{
	for (text += strspn(text, " \t\r\n"); starts_with(text, "{\"" INTERVAL_KEY "\":");
	     text += strspn(text, " \t\r\n"))
		memset(text, ' ', strcspn(text, "\n"));
	return *text;
}

int result_parse(struct arena *arena, const char *path, char *text, struct result *result)
{
	struct arena tree = {0};
	struct codec codec = {.path = path, .arena = arena};

	result_init(result, arena);
	if (!blank_intervals(text))
		return FAIL(EINVAL,
		            "%s: holds no finished run: was pcount killed before its report?",
		            path);
	codec.error = json_parse(&tree, path, text, &codec.root);
	if (codec.error && !strstr(text, "\"schema\""))
		error_set("%s; a saved run is what --json writes", error_message());
	code_result(&codec, result);
	arena_free(&tree);
	return codec.error;
}

int result_load(struct arena *arena, const char *path, struct result *result)
{
	struct arena file = {0};
	char *text;
	int error = read_text_file(&file, path, SAVED_MAX_BYTES, &text);

	if (!error)
		error = result_parse(arena, path, text, result);
	arena_free(&file);
	return error;
}
