#include "analysis/job.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/merge.h"
#include "base/error.h"
#include "base/names.h"
#include "result/saved.h"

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
	if (a->column_count != b->column_count || a->cycles_column != b->cycles_column)
		return "their events";
	for (size_t i = 0; i < a->column_count; i++) {
		const struct column *x = &a->columns[i], *y = &b->columns[i];

		if (strcmp(x->name, y->name))
			return arena_format(a->arena, "their events (%s, %s)", x->name, y->name);
		if (status_has_value(a->total.counts[i].status) &&
		    status_has_value(b->total.counts[i].status) && !columns_count_alike(x, y))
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
	if (!a->usage != !b->usage)
		return "that only one ran a command";

	const char *columns = column_difference(a, b);
	bool same_metrics = a->metric_count == b->metric_count;

	for (size_t i = 0; same_metrics && i < a->metric_count; i++)
		same_metrics = !strcmp(a->metrics[i].name, b->metrics[i].name);
	return columns ?: same_metrics ? NULL : "their metrics";
}

static int load_rank(struct job *job, size_t index, const char *path)
{
	struct rank *rank = &job->ranks[index];

	TRY(result_load(job->arena, path, &rank->result));
	rank->path = path;
	rank->id = rank->result.host.rank < 0 ? (long)index : rank->result.host.rank;
	if (rank->result.ranks)
		return FAIL(EINVAL, "%s is a merged job already: give its ranks' files", path);

	const char *mismatch = difference(&job->ranks->result, &rank->result);

	if (mismatch)
		return FAIL(EINVAL,
		            "%s and %s are mismatched as ranks of one job: they differ in %s",
		            job->ranks->path, path, mismatch);
	return 0;
}

struct sighting {
	struct named named;
	const struct rank *rank;
};

/* The rank that came first with this key, which may be the one given. */
static const struct rank *first_with(struct arena *arena, struct names *seen, const char *key,
                                     const struct rank *rank)
{
	struct sighting *sighting = names_find(seen, key);

	if (!sighting) {
		sighting = names_add(arena, seen, key, sizeof *sighting);
		sighting->rank = rank;
	}
	return sighting->rank;
}

/* A run that no launcher numbered is known by its host and its times, to the nanosecond. */
static const char *identity(const struct result *result)
{
	if (result->host.rank >= 0)
		return arena_format(result->arena, "rank %ld", result->host.rank);
	return arena_format(
		result->arena, "%s %a %a %llu", result->host.name, result->total.elapsed_s,
		result->usage ? result->usage->user_s + result->usage->system_s : 0,
		result->column_count ? (unsigned long long)result->total.counts->running_ns : 0);
}

static int refuse_repeats(const struct job *job)
{
	struct names seen = names_make(job->arena);

	for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
		const char *key = identity(&rank->result);
		const struct rank *first = first_with(job->arena, &seen, key, rank);

		if (first != rank)
			return FAIL(EINVAL,
			            "%s is repeated, in %s and %s: it would be counted twice",
			            rank->result.host.rank < 0 ? "one run" : key, first->path,
			            rank->path);
	}
	return 0;
}

/* Ranks that share a host see the same sockets, and under -a the same CPUs. */
static bool leave_out_shared_counts(const struct job *job)
{
	struct names hosts = names_make(job->arena), targets = names_make(job->arena);
	bool any = false;

	for (struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++) {
		const struct result *result = &rank->result;
		const bool host_seen =
			first_with(job->arena, &hosts, result->host.name, rank) != rank;
		const bool target_seen = result->target &&
		                         first_with(job->arena, &targets,
		                                    arena_format(job->arena, "%s %s",
		                                                 result->host.name, result->target),
		                                    rank) != rank;

		rank->left_out = ARENA_NEW(job->arena, bool, result->column_count);
		for (size_t i = 0; i < result->column_count; i++) {
			rank->left_out[i] =
				target_seen || (host_seen && result->columns[i].socket_wide);
			any |= rank->left_out[i];
		}
	}
	return any;
}

static struct row make_row(const struct rank *rank)
{
	const struct result *result = &rank->result;
	const struct figures *figures = &result->total;

	for (size_t i = 0; i < result->column_count; i++) {
		figures->counts[i].detail = NULL;
		figures->counts[i].spread = NULL;
		if (rank->left_out[i])
			count_degrade(&figures->counts[i], STATUS_NOT_COUNTED);
	}
	for (size_t i = 0; i < result->metric_count; i++)
		figures->metrics[i].spread = NULL;
	return (struct row){
		.kind = ROW_RANK, .id = rank->id, .name = result->host.name, .figures = *figures};
}

/* Each rank's time runs from its own start. */
static void add_timeline(struct timeline_maker *maker, const struct rank *rank)
{
	const struct result *result = &rank->result;
	double *values = ARENA_NEW(result->arena, double, result->column_count);

	for (size_t i = 0; i < result->timeline.slice_count; i++) {
		const struct timeline_slice *slice = &result->timeline.slices[i];
		const uint64_t start_ns = (uint64_t)llround(slice->start_s * NS_PER_S);
		const uint64_t end_ns = (uint64_t)llround(slice->end_s * NS_PER_S);

		for (size_t j = 0; j < result->column_count; j++) {
			if (result->columns[j].is_level)
				values[j] = slice->cells[j].mean;
			else
				values[j] = rank->left_out[j]
				                    ? 0
				                    : slice->cells[j].mean *
				                              (slice->end_s - slice->start_s);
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

static void add_range(struct arena *arena, struct strings *list, long first, long last)
{
	if (first == last)
		strings_add(arena, list, arena_format(arena, "%ld", first));
	else if (first < last)
		strings_add(arena, list, arena_format(arena, "%ld-%ld", first, last));
}

static void mark_incomplete(const struct result *result, struct figures *figures)
{
	for (size_t i = 0; i < result->column_count; i++)
		count_degrade(&figures->counts[i], STATUS_INCOMPLETE);
}

static void note_missing_ranks(const struct job *job)
{
	struct result *result = job->result;
	struct strings missing = {0};
	long expected = 0;

	for (size_t i = 0; i < job->count; i++) {
		add_range(job->arena, &missing, expected, job->ranks[i].id - 1);
		expected = job->ranks[i].id + 1;
	}
	add_range(job->arena, &missing, expected, result->host.ranks - 1);
	if (!missing.count)
		return;
	RESULT_NOTE(result, "missing ranks: %s; the totals are those of the other %zu",
	            strings_summary(job->arena, &missing), job->count);
	mark_incomplete(result, &result->total);
	for (size_t i = 0; i < result->region_count; i++)
		mark_incomplete(result, &result->regions[i].figures);
}

static bool has_failed(const struct result *rank, const struct result *first)
{
	(void)first;
	return result_failed(rank);
}

static bool has_other_command(const struct result *rank, const struct result *first)
{
	bool same = rank->command.count == first->command.count;

	for (size_t i = 0; same && i < rank->command.count; i++)
		same = !strcmp(rank->command.items[i], first->command.items[i]);
	return !same;
}

static bool has_other_cpu(const struct result *rank, const struct result *first)
{
	return strcmp(rank->host.cpu, first->host.cpu);
}

static void note_ranks(const struct job *job, const char *what,
                       bool (*applies)(const struct result *rank, const struct result *first))
{
	struct strings ids = {0};

	for (const struct rank *rank = job->ranks; rank < job->ranks + job->count; rank++)
		if (applies(&rank->result, &job->ranks->result))
			add_range(job->arena, &ids, rank->id, rank->id);
	if (ids.count)
		RESULT_NOTE(job->result, "%s: %s", what, strings_summary(job->arena, &ids));
}

static void note_slowest(const struct job *job)
{
	const struct spread *elapsed = job->result->elapsed;
	size_t slowest = 0;

	for (size_t i = 0; i < job->count; i++)
		if (elapsed->values[i] > elapsed->values[slowest])
			slowest = i;
	RESULT_NOTE(job->result,
	            "the slowest is rank %ld, on %s: %.4g s, where the median is %.4g s",
	            job->ranks[slowest].id, job->ranks[slowest].result.host.name,
	            elapsed->values[slowest], elapsed->median);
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
		}
		if (rank->result.row_count)
			RESULT_NOTE(result,
			            "breakdowns within a rank are not merged: see its own file");
		if (rank->result.runs > 1)
			RESULT_NOTE(result, "a rank's values are the means of its runs, and its "
			                    "intervals are those of them all");
	}
	result->host.name = strings_summary(job->arena, &hosts);
	result->host.rank = -1;
	result->pinned = false;
	note_ranks(job, "ranks that failed", has_failed);
	note_ranks(job, "ranks that ran another command than the first", has_other_command);
	note_ranks(job, "ranks that ran on another kind of CPU than the first", has_other_cpu);
	note_slowest(job);
}

static void merge(const struct job *job)
{
	struct result *result = job->result;
	struct pool *pool = pool_begin(result, &job->ranks->result, POOL_RANKS);

	if (leave_out_shared_counts(job))
		RESULT_NOTE(result,
		            "what ranks on one host count alike, such as a whole socket's events, "
		            "is taken from the first of them");
	for (size_t i = 0; i < job->count; i++)
		pool_add(pool, &job->ranks[i].result, job->ranks[i].left_out);
	note_missing_ranks(job);
	result->timeline = sum_timelines(job);
	pool_end(pool);
	result->rows = ARENA_NEW(job->arena, struct row, job->count);
	for (; result->row_count < job->count; result->row_count++) {
		result->rows[result->row_count] = make_row(&job->ranks[result->row_count]);
		figures_derive(result, &result->rows[result->row_count].figures);
	}
	describe_job(job);
}

static int compare_ranks(const void *a, const void *b)
{
	const struct rank *x = a, *y = b;

	return (x->id > y->id) - (x->id < y->id);
}

int job_load(struct arena *arena, const struct strings *paths, struct result *result)
{
	if (paths->count == 1)
		return result_load(arena, paths->items[0], result);

	struct job job = {arena, ARENA_NEW(arena, struct rank, paths->count), paths->count, result};

	for (size_t i = 0; i < job.count; i++)
		TRY(load_rank(&job, i, paths->items[i]));
	TRY(refuse_repeats(&job));
	qsort(job.ranks, job.count, sizeof *job.ranks, compare_ranks);
	merge(&job);
	return 0;
}
