/* The part of the saved format that holds a profile. */
#include <stdlib.h>

#include "result/profile.h"
#include "result/saved.h"

enum { SHORT_FRAME = 2, LONG_FRAME = 6 }; /* the lengths of a frame's list */
enum { MOST_FUNCTIONS_OF_TASK = 10 };

static void code_files(struct codec *codec, struct profile *profile)
{
	const size_t count = codec_list(codec, "files", profile->file_count);

	for (size_t i = 0; i < count && !codec->error; i++) {
		struct profile_file file =
			codec->writer ? *profile->files[i] : (struct profile_file){0};

		codec_brief_object(codec, NULL);
		codec_text(codec, "path", &file.key.name);
		codec_flag(codec, "library", &file.is_library);
		file.built_at =
			(time_t)codec_whole(codec, "built_at", (uint64_t)MAX(file.built_at, 0));
		codec_end(codec);
		if (codec->writer || codec->error)
			continue;

		/* Texts that differed only in bytes that are not UTF-8 come back alike. */
		const struct profile_file *added =
			profile_file(profile, file.key.name, file.is_library, file.built_at);

		struct profile_file *twin = profile->files[added->index];

		if (added->index < i)
			*ARENA_PUSH(codec->arena, profile->files, profile->file_count) = twin;
	}
	codec_end(codec);
}

static void load_frame(struct profile *profile, const struct profile_function *function, long file,
                       uint32_t line)
{
	const size_t count = profile->frame_count;
	const uint32_t index = profile_frame(profile, profile_function(profile, function)->index,
	                                     file < 0 ? NULL : profile->files[file], line);
	struct profile_frame *twin = profile->frames[index];

	/* As for files, two frames may come back alike. The stacks still need both indexes. */
	if (index < count)
		*ARENA_PUSH(profile->stacks.arena, profile->frames, profile->frame_count) = twin;
}

/* A frame is a name and a module. It may go on with a symbol, 1 if inlined, a file and a line. */
static void code_frame(struct codec *codec, struct profile *profile, size_t index)
{
	const struct profile_frame frame =
		codec->writer ? *profile->frames[index] : (struct profile_frame){0};
	struct profile_function function =
		codec->writer ? *profile->functions[frame.function] : (struct profile_function){0};
	const struct profile_file *source =
		frame.file ? names_find(&profile->files_by_path, frame.file) : NULL;
	const size_t length = codec_list(
		codec, NULL,
		source || function.symbol || function.is_inlined ? LONG_FRAME : SHORT_FRAME);
	long file = source ? (long)source->index : -1;
	uint32_t line = frame.line;

	codec_one_line(codec);
	codec_require(codec, length == SHORT_FRAME || length == LONG_FRAME,
	              "a frame has %zu elements instead of 2 or 6", length);
	codec_text(codec, NULL, &function.name);
	codec_text(codec, NULL, &function.module);
	if (length == LONG_FRAME) {
		codec_text_or_null(codec, NULL, &function.symbol);
		function.is_inlined = codec_index(codec, NULL, function.is_inlined, 2);
		file = codec_whole_or_null(codec, NULL, file, -1);
		codec_require(codec, file < (long)profile->file_count,
		              "a frame's file is not listed");
		line = (uint32_t)codec_index(codec, NULL, line, (size_t)UINT32_MAX + 1);
	}
	codec_end(codec);
	if (!codec->writer && !codec->error)
		load_frame(profile, &function, file, line);
}

/* A node is its caller and its frame, and then its counts if it has any. */
static void code_node(struct codec *codec, struct profile *profile, uint32_t index)
{
	struct stack_tree *tree = &profile->stacks;
	struct stack_node node = codec->writer ? tree->nodes[index] : (struct stack_node){0};
	const size_t length = codec_list(codec, NULL, 2 + (node.counts ? tree->width : 0));

	codec_one_line(codec);
	codec_require(codec, length == 2 || length == 2 + tree->width,
	              "a stack has %zu elements instead of 2 or %zu", length, 2 + tree->width);
	node.caller = (uint32_t)codec_index(codec, NULL, node.caller, index);
	node.frame = (uint32_t)codec_index(codec, NULL, node.frame, profile->frame_count);
	if (!codec->writer && !codec->error)
		codec_require(codec, stack_tree_callee(tree, node.caller, node.frame) == index,
		              "a stack is repeated");
	if (!codec->error)
		codec_require(codec, node.caller || !node_function(profile, index)->is_inlined,
		              "an inlined frame has no caller");
	for (size_t i = 0; i + 2 < length && !codec->error; i++) {
		double *count = &stack_tree_counts(tree, index)[i];

		codec_number(codec, NULL, count);
		codec_require(codec, *count >= 0 && *count < 0x1p64,
		              "a stack's count is impossible");
	}
	codec_end(codec);
}

/* Work for each stack grows with its depth. */
static bool is_shallow(const struct stack_tree *tree)
{
	SCRATCH_ARENA(scratch);
	uint32_t *depths = ARENA_NEW(&scratch, uint32_t, tree->node_count), deepest = 0;

	for (size_t i = 1; i < tree->node_count; i++) {
		depths[i] = depths[tree->nodes[i].caller] + 1;
		deepest = MAX(deepest, depths[i]);
	}
	return deepest <= MOST_FRAMES_IN_STACK;
}

static void code_sampled_events(struct codec *codec, struct profile *profile)
{
	const size_t count = codec_fixed_list(codec, "sampled", profile->stacks.width - 1);

	for (struct sampled_event *event = profile->events; event < profile->events + count;
	     event++) {
		codec_brief_object(codec, NULL);
		codec_number(codec, "period", &event->period);
		codec_number(codec, "missed", &event->missed);
		codec_flag(codec, "gives_total", &event->gives_total);
		codec_require(codec, event->period >= 0 && event->missed >= 0,
		              "an event's sampling is impossible");
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_threads(struct codec *codec, struct profile *profile)
{
	CODEC_ARRAY(codec, "threads", profile->threads, profile->thread_count);
	for (size_t i = 0; i < profile->thread_count; i++) {
		struct profile_thread *thread = &profile->threads[i];

		codec_brief_object(codec, NULL);
		thread->id = codec_whole_or_null(codec, "id", thread->id, -1);
		thread->process = codec_whole_or_null(codec, "process", thread->process, -1);
		codec_text(codec, "name", &thread->name);
		codec_number(codec, "running_s", &thread->running_s);
		codec_number(codec, "waiting_for_cpu_s", &thread->runnable_s);
		codec_number(codec, "blocked_s", &thread->blocked_s);
		codec_end(codec);
	}
	codec_end(codec);
}

/* The samples share one line, so that a long log does not bury the rest of the document. */
static void code_samples(struct codec *codec, struct profile *profile)
{
	codec_flag(codec, "thinned", &profile->is_thinned);
	CODEC_ARRAY(codec, "samples", profile->samples, profile->sample_count);
	codec_one_line(codec);
	for (size_t i = 0; i < profile->sample_count && !codec->error; i++) {
		struct profile_sample *sample = &profile->samples[i];

		codec_fixed_list(codec, NULL, 5);
		sample->time_ns = codec_whole(codec, NULL, sample->time_ns);
		sample->thread =
			(uint32_t)codec_index(codec, NULL, sample->thread, profile->thread_count);
		sample->node = (uint32_t)codec_index(codec, NULL, sample->node,
		                                     profile->stacks.node_count);
		sample->count =
			(uint32_t)codec_index(codec, NULL, sample->count, profile->stacks.width);
		codec_number(codec, NULL, &sample->weight);
		codec_require(codec,
		              sample->node && sample->weight >= 0 && sample->weight < 0x1p64 &&
		                      (!i || sample[-1].time_ns <= sample->time_ns),
		              "a sample is impossible, or out of order");
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_stacks(struct codec *codec, struct profile *profile)
{
	codec_flag(codec, "exact", &profile->is_exact);
	if (codec_has(codec, "sampled", !profile->is_exact))
		code_sampled_events(codec, profile);
	if (codec_has(codec, "files", profile->file_count))
		code_files(codec, profile);

	const size_t frames = codec_list(codec, "frames", profile->frame_count);

	for (size_t i = 0; i < frames && !codec->error; i++)
		code_frame(codec, profile, i);
	codec_end(codec);

	const size_t nodes = codec_list(codec, "stacks", profile->stacks.node_count - 1);

	for (uint32_t i = 1; i <= nodes && !codec->error; i++)
		code_node(codec, profile, i);
	codec_require(codec, is_shallow(&profile->stacks), "a stack is deeper than %d",
	              MOST_FRAMES_IN_STACK);
	codec_end(codec);
}

/* pcount 1 saved only the rows' bounds. The least, that of no samples, is about three periods. */
static void guess_periods(const struct result *result)
{
	for (size_t i = 0; i < result->event_count; i++) {
		double least = NAN;

		for (size_t k = 0; k < result->rows.count; k++)
			if (result->rows.items[k]->kind == ROW_FUNCTION)
				least = fmin(least, result->rows.items[k]->cells[i].error95);
		result->profile->events[i].period = fmax(least / 2.96, 0);
	}
}

void code_profile(struct codec *codec, struct result *result)
{
	if (!codec_has(codec, "profile", result->profile))
		return;
	struct profile *profile = codec->writer ? result->profile : profile_make(result);

	result->profile = profile;
	codec_object(codec, "profile");
	profile->rate_hz = codec_whole(codec, "rate_hz", profile->rate_hz);
	for (enum resource time = RESOURCE_RUNNING_TIME; time <= RESOURCE_BLOCKED_TIME; time++)
		code_resource(codec, result, result->total, time);
	codec_flag(codec, "user_only", &profile->user_only);
	codec_flag(codec, "lost_switches", &profile->lost_switches);
	code_stacks(codec, profile);
	if (!codec_has(codec, "sampled", true) && !profile->is_exact)
		guess_periods(result);
	if (codec_has(codec, "threads", profile->thread_count)) {
		code_threads(codec, profile);
		code_samples(codec, profile);
	}
	codec_end(codec);
}

void code_other_profile(struct codec *codec, const struct result *result, struct profile **other)
{
	if (!codec_has(codec, "other_profile", *other))
		return;
	if (!codec->writer)
		*other = profile_make(result);
	codec_object(codec, "other_profile");
	code_stacks(codec, *other);
	codec_end(codec);
}

static void show_measures(struct codec *codec, const struct result *result, const struct row *row,
                          const char *key, size_t first, size_t end)
{
	codec_list(codec, key, end - first);
	for (size_t i = first; i < end; i++) {
		codec_object(codec, NULL);
		codec_show_text(codec, "name", result->columns[i].name);
		codec_show_number(codec, "value", row->cells[i].value);
		if (row->cells[i].status != STATUS_EXACT)
			codec_show_number(codec, "error95", row->cells[i].error95);
		codec_end(codec);
	}
	codec_end(codec);
}

static void show_counts(struct codec *codec, const struct result *result, const double *counts)
{
	SCRATCH_ARENA(scratch);
	const struct row *row = profile_row_of(&scratch, result, counts);

	show_measures(codec, result, row, "events", 0, result->event_count);
	if (result->profile->is_exact && result->measure_count > result->event_count)
		show_measures(codec, result, row, "metrics", result->event_count,
		              result->measure_count);
	if (counts[blocked_index(result)] > 0)
		codec_show_number(codec, "blocked_s", counts[blocked_index(result)] / 1e9);
}

static void show_lines(struct codec *codec, const struct result *result, struct profile_lines lines)
{
	if (!lines.count)
		return;
	codec_list(codec, "lines", lines.count);
	for (const struct profile_line *line = lines.items; line < lines.items + lines.count;
	     line++) {
		codec_brief_object(codec, NULL);
		codec_show_text(codec, "file", line->file);
		codec_show_number(codec, "line", line->line);
		show_counts(codec, result, line->counts);
		codec_end(codec);
	}
	codec_end(codec);
}

static void show_functions_of_task(struct codec *codec, const struct result *result,
                                   const struct row *row)
{
	const struct profile *profile = result->profile;
	const size_t width = profile->stacks.width, event = first_profiled_event(result);
	SCRATCH_ARENA(scratch);
	double *counts = profile_part_counts(&scratch, result, filter_of_task(row));

	codec_list(codec, "functions", 0);
	for (size_t shown = 0; event != NO_INDEX && shown < MOST_FUNCTIONS_OF_TASK; shown++) {
		const size_t hottest = greatest_function(profile, counts, event);

		if (hottest == NO_INDEX)
			break;
		codec_brief_object(codec, NULL);
		codec_show_text(codec, "name", profile->functions[hottest]->name);
		codec_show_text(codec, "module", profile->functions[hottest]->module);
		show_counts(codec, result, &counts[hottest * width]);
		codec_end(codec);
		counts[hottest * width + event] = 0;
	}
	codec_end(codec);
}

void profile_show_row(struct codec *codec, const struct result *result, const struct row *row)
{
	if (row->kind == ROW_FUNCTION)
		show_lines(codec, result, profile_lines_of(result, row));
	else if (ROWS_OF_TASKS >> row->kind & 1 && result->profile->sample_count)
		show_functions_of_task(codec, result, row);
}
