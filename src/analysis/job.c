#include "analysis/job.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/merge.h"
#include "analysis/profile.h"
#include "analysis/timeline.h"
#include "base/error.h"
#include "result/findings.h"
#include "result/saved.h"
#include "sys/files.h"

struct rank {
	long id;
	const char *path;
	struct result result;
	bool *left_out; /* per column: an earlier rank has counted the very same thing */
};

struct job {
	struct arena *arena;
	struct rank *ranks;
	size_t count;
	struct result *result;
};

static const char *column_difference(const struct result *a, const struct result *b)
{
	if (a->event_count != b->event_count || a->cycles_column != b->cycles_column)
		return "their events";
	for (size_t i = 0; i < a->event_count; i++) {
		const struct column *x = &a->columns[i], *y = &b->columns[i];

		if (strcmp(x->name, y->name))
			return arena_format(a->arena, "their events (%s, %s)", x->name, y->name);
		if (status_has_value(a->total->cells[i].status) &&
		    status_has_value(b->total->cells[i].status) && !columns_count_alike(x, y))
			return arena_format(a->arena, "the scope or source of %s", x->name);
	}
	return NULL;
}

/* What keeps two runs from being ranks of one job; NULL if nothing does. */
static const char *difference(const struct result *a, const struct result *b)
{
	if ((a->host.rank < 0) != (b->host.rank < 0))
		return "that only one has a rank";
	if (a->host.ranks != b->host.ranks)
		return arena_format(a->arena, "the size of their job (%ld, %ld)", a->host.ranks,
		                    b->host.ranks);
	if (a->host.rank >= 0 && !same_text(a->host.job, b->host.job))
		return "their job id";
	if (a->sampling.rate_hz != b->sampling.rate_hz ||
	    !same_text(a->sampling.every, b->sampling.every))
		return "their sampling";
	if (!same_text(a->instrumentation.cpu, b->instrumentation.cpu) ||
	    a->instrumentation.has_plain_run != b->instrumentation.has_plain_run)
		return "their use of --instrument, or the CPU that it showed them";
	if (!a->profile != !b->profile)
		return "that only one has a profile";
	if (result_has_usage(a) != result_has_usage(b))
		return "that only one ran a command";

	const char *columns = column_difference(a, b);
	bool same_metrics = a->measure_count == b->measure_count;

	for (size_t i = a->event_count; same_metrics && i < a->measure_count; i++)
		same_metrics = !strcmp(a->columns[i].name, b->columns[i].name);
	return columns ?: same_metrics ? NULL : "their metrics";
}

static int load(struct arena *arena, const char *path, struct result *result)
{
	SCRATCH_ARENA(file);
	char *text;

	TRY(read_text_file(&file, path, SAVED_MAX_BYTES, &text));
	return result_parse(arena, path, text, code_findings, result);
}

static bool has_other_command(const struct result *rank, const struct result *first)
{
	bool same = rank->command.count == first->command.count;

	for (size_t i = 0; same && i < rank->command.count; i++)
		same = !strcmp(rank->command.items[i], first->command.items[i]);
	return !same;
}

static int load_rank(struct job *job, size_t index, const char *path)
{
	struct rank *rank = &job->ranks[index];

	TRY(load(job->arena, path, &rank->result));
	rank->path = path;
	rank->id = rank->result.host.rank < 0 ? (long)index : rank->result.host.rank;
	if (result_is_sweep(&rank->result))
		return FAIL(EINVAL, "%s is a sweep, and cannot be merged with other runs", path);
	if (rank->result.ranks)
		return FAIL(EINVAL, "%s is a merged job already: give its ranks' files", path);

	if (rank->result.host.rank < 0 && has_other_command(&rank->result, &job->ranks->result))
		return FAIL(
			EINVAL,
			"%s and %s are runs of different commands, and not ranks of one job; to "
			"compare them, use --from %s --baseline %s",
			job->ranks->path, path, path, job->ranks->path);

	const char *mismatch = difference(&job->ranks->result, &rank->result);

	if (mismatch)
		return FAIL(EINVAL,
		            "%s and %s are mismatched as ranks of one job: they differ in %s",
		            job->ranks->path, path, mismatch);
	return 0;
}

struct first_rank {
	struct named named;
	const struct rank *rank;
};

/* The rank that came first with this key, which may be the one given. */
static const struct rank *first_with(struct arena *arena, struct names *seen, const char *key,
                                     const struct rank *rank)
{
	struct first_rank *first = names_get(arena, seen, key, sizeof *first);

	if (!first->rank)
		first->rank = rank;
	return first->rank;
}

/* A run that no launcher numbered is known by its host and its times, to the nanosecond. */
static const char *identity(const struct result *result)
{
	if (result->host.rank >= 0)
		return arena_format(result->arena, "rank %ld", result->host.rank);
	return arena_format(result->arena, "%s %a %a %llu", result->host.name,
	                    row_seconds(result->total),
	                    row_resource(result->total, RESOURCE_USER_TIME) +
	                            row_resource(result->total, RESOURCE_SYSTEM_TIME),
	                    (unsigned long long)result->total->cells->running_ns);
}

/* Whether an earlier rank counted the same CPUs or processes of the same host. */
static bool repeats_target(struct arena *arena, struct names *seen, const struct rank *rank)
{
	const struct result *result = &rank->result;

	return result->target &&
	       first_with(arena, seen,
	                  arena_format(arena, "%s on %s", result->target, result->host.name),
	                  rank) != rank;
}

/* Refuses a run that is there twice, and profiles of the same CPUs or processes. */
static int refuse_repeats(const struct job *job)
{
	struct names seen = names_make(job->arena), targets = names_make(job->arena);

	for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
		const struct result *result = &rank->result;
		const char *key = identity(result);
		const struct rank *first = first_with(job->arena, &seen, key, rank);

		if (first != rank)
			return FAIL(
				EINVAL, "%s is repeated, in %s and %s: it would be counted twice",
				result->host.rank < 0 ? "one run" : key, first->path, rank->path);
		if (result->profile && repeats_target(job->arena, &targets, rank))
			return FAIL(
				EINVAL,
				"%s profiles %s on %s again: merge only one such rank of each host",
				rank->path, result->target, result->host.name);
	}
	return 0;
}

/* Flags the counts that an earlier rank of the host has too: its sockets, and under -a its CPUs. */
static bool leave_out_shared_counts(const struct job *job)
{
	struct names hosts = names_make(job->arena), targets = names_make(job->arena);
	bool any = false;

	for (struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
		const struct result *result = &rank->result;
		const bool host_seen =
			first_with(job->arena, &hosts, result->host.name, rank) != rank;
		const bool target_seen = repeats_target(job->arena, &targets, rank);

		rank->left_out = ARENA_NEW(job->arena, bool, result->column_count);
		for (size_t i = 0; i < result->event_count; i++) {
			rank->left_out[i] =
				target_seen || (host_seen && result->columns[i].socket_wide);
			any |= rank->left_out[i];
		}
	}
	return any;
}

static void add_rank_row(struct result *result, const struct rank *rank)
{
	struct row *row = row_add_part(result, ROW_RANK, &rank->result);

	row->id = rank->id;
	row->name = rank->result.host.name;
	for (size_t i = 0; i < result->column_count; i++) {
		row->cells[i].spread = NULL;
		if (rank->left_out[i])
			row->cells[i].value = NAN;
	}
}

/* Adds a rank's timeline, as if all ranks had started at the same moment. */
static void add_timeline(struct timeline_maker *maker, const struct rank *rank)
{
	const struct result *result = &rank->result;
	double *values = ARENA_NEW(result->arena, double, result->event_count);

	for (size_t i = 0; i < result->timeline.slice_count; i++) {
		const struct timeline_slice *slice = &result->timeline.slices[i];
		const double seconds = slice->end_s - slice->start_s;
		const uint64_t start_ns = (uint64_t)llround(slice->start_s * NS_PER_S);
		const uint64_t end_ns = (uint64_t)llround(slice->end_s * NS_PER_S);

		for (size_t j = 0; j < result->event_count; j++) {
			values[j] = slice->cells[j].mean;
			if (!result->columns[j].is_level)
				values[j] = rank->left_out[j] ? 0 : values[j] * seconds;
		}
		timeline_add(maker,
		             &(struct span){end_ns, end_ns - start_ns, rank->id + 1, values});
	}
}

static struct timeline sum_timelines(const struct job *job)
{
	double widest_s = 0;

	for (size_t i = 0; i < job->count; i++) {
		const struct timeline *timeline = &job->ranks[i].result.timeline;

		if (!timeline->slice_count)
			return (struct timeline){0};
		widest_s = MAX(widest_s, timeline->slices->end_s);
	}

	struct timeline_maker *maker =
		timeline_begin(job->result, (uint64_t)llround(widest_s * NS_PER_S));

	for (size_t i = 0; i < job->count; i++)
		add_timeline(maker, &job->ranks[i]);
	return timeline_end(maker);
}

static void note_range(struct result *result, enum note_code code, long first, long last,
                       size_t figure)
{
	if (first <= last)
		NOTE(result, code, .figures = {(double)figure},
		     .subject = first == last
		                        ? arena_format(result->arena, "%ld", first)
		                        : arena_format(result->arena, "%ld-%ld", first, last));
}

static void mark_missing_ranks(const struct job *job)
{
	struct result *result = job->result;
	const long size = MAX(result->host.ranks, job->ranks[job->count - 1].id + 1);
	long expected = 0;

	for (size_t i = 0; i < job->count; i++) {
		note_range(result, NOTE_MISSING_RANKS, expected, job->ranks[i].id - 1, job->count);
		expected = job->ranks[i].id + 1;
	}
	note_range(result, NOTE_MISSING_RANKS, expected, size - 1, job->count);
	for (size_t i = 0; size > (long)job->count && i < result->rows.count; i++)
		row_add_flaw(result, result->rows.items[i], FLAW_PARTIAL);
}

static bool has_failed(const struct result *rank, const struct result *first)
{
	(void)first;
	return result_failed(rank);
}

static bool has_other_cpu(const struct result *rank, const struct result *first)
{
	return strcmp(rank->host.cpu, first->host.cpu);
}

static void note_ranks(const struct job *job, enum note_code code,
                       bool (*applies)(const struct result *rank, const struct result *first))
{
	for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++)
		if (applies(&rank->result, &job->ranks->result))
			note_range(job->result, code, rank->id, rank->id, 0);
}

static void note_slowest(const struct job *job)
{
	const struct spread *elapsed = job->result->total->resources[RESOURCE_TIME].spread;
	size_t slowest = 0;

	for (size_t i = 0; i < job->count; i++)
		if (elapsed->values[i] > elapsed->values[slowest])
			slowest = i;
	NOTE(job->result, NOTE_SLOWEST_RANK,
	     .subject = arena_format(job->arena, "%ld", job->ranks[slowest].id),
	     .cause = job->ranks[slowest].result.host.name,
	     .figures = {elapsed->values[slowest], elapsed->median});
}

static bool has_breakdown(const struct result *result)
{
	for (size_t i = 0; i < result->total->children.count; i++)
		if (!row_types[result->total->children.items[i]->kind].is_compared)
			return true;
	return false;
}

static void describe_job(const struct job *job)
{
	struct result *result = job->result;
	struct names seen = names_make(job->arena);
	struct strings hosts = {0};

	for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
		if (first_with(job->arena, &seen, rank->result.host.name, rank) == rank)
			strings_add(job->arena, &hosts, rank->result.host.name);
		if (!result_failed(result)) {
			result->exit_code = rank->result.exit_code;
			result->exit_signal = rank->result.exit_signal;
			result->exit_of = rank->result.exit_of;
			result->exit_ignored = rank->result.exit_ignored;
		}
		if (has_breakdown(&rank->result))
			NOTE(result, NOTE_RANK_BREAKDOWNS);
		if (rank->result.runs > 1)
			NOTE(result, NOTE_RANK_SERIES);
	}
	if (result->host.rank < 0)
		NOTE(result, NOTE_NO_RANKS);
	result->host.name = strings_summary(job->arena, &hosts);
	result->host.rank = -1;
	result->pinned = false;
	note_ranks(job, NOTE_FAILED_RANKS, has_failed);
	note_ranks(job, NOTE_RANKS_OF_OTHER_COMMAND, has_other_command);
	note_ranks(job, NOTE_RANKS_ON_OTHER_CPU, has_other_cpu);
	note_slowest(job);
}

static void merge_ranks(const struct job *job)
{
	struct result *result = job->result;
	struct merge *merge = merge_begin(result, &job->ranks->result, MERGE_RANKS);

	if (leave_out_shared_counts(job))
		NOTE(result, NOTE_RANKS_SHARE_COUNTS);
	for (size_t i = 0; i < job->count; i++) {
		merge_add(merge, &job->ranks[i].result, job->ranks[i].left_out);
		profile_merge_add(result, &job->ranks[i].result);
	}
	merge_end(merge);
	profile_merge_end(result);
	mark_missing_ranks(job);
	result->timeline = sum_timelines(job);
	result->phases = (struct timeline){0};
	if (job->ranks->result.phases.slice_count)
		phases_find(result);
	for (size_t i = 0; i < job->count; i++)
		add_rank_row(result, &job->ranks[i]);
	describe_job(job);
	result_finish(result);
}

static int compare_ranks(const void *a, const void *b)
{
	const struct rank *x = a, *y = b;

	return COMPARE(x->id, y->id);
}

int job_load(struct arena *arena, const struct strings *paths, struct result *result)
{
	if (paths->count == 1)
		return load(arena, paths->items[0], result);

	struct job job = {arena, ARENA_NEW(arena, struct rank, paths->count), paths->count, result};

	for (size_t i = 0; i < job.count; i++)
		TRY(load_rank(&job, i, paths->items[i]));
	TRY(refuse_repeats(&job));
	qsort(job.ranks, job.count, sizeof *job.ranks, compare_ranks);
	merge_ranks(&job);
	return 0;
}
