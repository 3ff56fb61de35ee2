#include "analysis/merge.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "result/pool_figures.h"

struct pool {
	struct pooling pooling;
	struct names names; /* of struct namesakes */
};

/* Where the things of one name are in their list. Tasks' ids change, and their names repeat. */
struct namesakes {
	struct named named;
	size_t *indexes, count;
	size_t part, used; /* how many of them that part has had */
};

struct pool *pool_begin(struct result *result, const struct result *first, enum pool_kind kind)
{
	struct arena *arena = first->arena;
	struct pool *pool = ARENA_NEW(arena, struct pool, 1);

	*pool = (struct pool){{result, kind, 0}, names_make(arena)};
	*result = *first;
	result->sampling.taken = result->sampling.missed = 0;
	result->total = (struct figures){0};
	result->ratios =
		arena_copy(arena, first->ratios, first->ratio_count, sizeof *first->ratios);
	result->rows = NULL;
	result->regions = NULL;
	result->usage = first->usage ? ARENA_NEW(arena, struct usage, 1) : NULL;
	result->elapsed = result->peak_kib = NULL;
	result->row_count = result->region_count = 0;
	result->comparison_count = result->gate_count = result->runs = 0;
	result->notes = (struct strings){0};
	return pool;
}

/* The index of the current part's next thing of that name; `fresh` if no part had so many. */
PRINTF_LIKE(3) static size_t match(struct pool *pool, size_t fresh, const char *format, ...)
{
	struct arena *arena = pool->pooling.result->arena, scratch = {0};
	va_list args;

	va_start(args, format);
	const char *name = arena_vformat(&scratch, format, args);
	va_end(args);

	struct namesakes *same = names_find(&pool->names, name);

	if (!same)
		same = names_add(arena, &pool->names, name, sizeof *same);
	arena_free(&scratch);
	if (same->part != pool->pooling.parts)
		same->used = 0;
	same->part = pool->pooling.parts;
	if (same->used == same->count)
		*ARENA_PUSH(arena, same->indexes, same->count) = fresh;
	return same->indexes[same->used++];
}

static const char *copy_name(struct arena *arena, const char *name)
{
	return name ? arena_strdup(arena, name) : NULL;
}

static void add_row(struct pool *pool, const struct row *part)
{
	struct result *result = pool->pooling.result;
	const bool is_task = part->kind == ROW_THREAD || part->kind == ROW_PROCESS;
	const size_t index = match(pool, result->row_count, "row %u %ld %ld %s", part->kind,
	                           part->socket, is_task ? 0 : part->id, part->name ?: "");

	if (index == result->row_count) {
		struct row *row = ARENA_PUSH(result->arena, result->rows, result->row_count);

		*row = *part;
		row->name = copy_name(result->arena, part->name);
		row->figures = (struct figures){0};
	}
	pool_figures(&pool->pooling, &result->rows[index].figures, &part->figures, false, NULL);
}

static void add_region_thread(struct pool *pool, size_t region_index,
                              const struct region_thread *part)
{
	struct result *result = pool->pooling.result;
	struct region *region = &result->regions[region_index];
	const size_t index =
		match(pool, region->thread_count, "thread %zu %s", region_index, part->name ?: "");

	if (index == region->thread_count)
		*ARENA_PUSH(result->arena, region->threads, region->thread_count) =
			(struct region_thread){.id = part->id,
		                               .name = copy_name(result->arena, part->name)};
	region->threads[index].calls += part->calls;
	pool_figures(&pool->pooling, &region->threads[index].figures, &part->figures, false, NULL);
}

static void add_region(struct pool *pool, const struct region *part)
{
	struct result *result = pool->pooling.result;
	const size_t index = match(pool, result->region_count, "region %s", part->name);

	if (index == result->region_count)
		ARENA_PUSH(result->arena, result->regions, result->region_count)->name =
			arena_strdup(result->arena, part->name);

	struct region *region = &result->regions[index];

	region->calls += part->calls;
	region->thread_time_s += part->thread_time_s;
	pool_value(&pool->pooling, &region->elapsed, part->figures.elapsed_s);
	pool_figures(&pool->pooling, &region->figures, &part->figures, true, NULL);
	for (size_t i = 0; pool->pooling.kind == POOL_RUNS && i < part->thread_count; i++)
		add_region_thread(pool, index, &part->threads[i]);
}

static bool comes_before(const struct ratio *x, const struct ratio *y)
{
	return x->a < y->a || (x->a == y->a && x->b < y->b);
}

/* Keeps the pairs that every part has. Both lists are in order. */
static void add_ratios(struct result *result, const struct result *part)
{
	size_t kept = 0, next = 0;

	for (size_t i = 0; i < result->ratio_count; i++) {
		struct ratio ratio = result->ratios[i];

		while (next < part->ratio_count && comes_before(&part->ratios[next], &ratio))
			next++;
		if (next == part->ratio_count || comes_before(&ratio, &part->ratios[next]))
			continue;
		for (size_t order = 0; order < LENGTH(ratio.stats); order++)
			stats_pool(&ratio.stats[order], &part->ratios[next].stats[order]);
		result->ratios[kept++] = ratio;
	}
	result->ratio_count = kept;
}

static void add_scaled_usage(struct usage *sum, const struct usage *part, double divisor)
{
	sum->user_s += part->user_s / divisor;
	sum->system_s += part->system_s / divisor;
	sum->minor_faults += part->minor_faults / divisor;
	sum->major_faults += part->major_faults / divisor;
	sum->voluntary_switches += part->voluntary_switches / divisor;
	sum->involuntary_switches += part->involuntary_switches / divisor;
}

static void add_usage(struct pool *pool, const struct usage *part)
{
	struct result *result = pool->pooling.result;
	struct usage *sum = result->usage;

	add_scaled_usage(sum, part, 1);
	sum->real_s = pool->pooling.kind == POOL_RUNS ? sum->real_s + part->real_s
	                                              : MAX(sum->real_s, part->real_s);
	pool_value(&pool->pooling, &result->peak_kib, part->peak_kib);
}

void pool_add(struct pool *pool, const struct result *part, const bool *left_out)
{
	struct pooling *pooling = &pool->pooling;
	struct result *result = pooling->result;

	result->sampling.taken += part->sampling.taken;
	result->sampling.missed += part->sampling.missed;
	pool_value(pooling, &result->elapsed, part->total.elapsed_s);
	pool_figures(pooling, &result->total, &part->total, true, left_out);
	if (pooling->parts) /* the first part's were copied at the start */
		add_ratios(result, part);
	for (size_t i = 0; pooling->kind == POOL_RUNS && i < part->row_count; i++)
		add_row(pool, &part->rows[i]);
	for (size_t i = 0; i < part->region_count; i++)
		add_region(pool, &part->regions[i]);
	if (result->usage && part->usage)
		add_usage(pool, part->usage);
	result_take_notes(result, part);
	pooling->parts++;
}

static uint64_t mean_calls(const struct pooling *pooling, uint64_t calls)
{
	if (pooling->kind == POOL_RANKS || !calls)
		return calls;
	return MAX((calls + pooling->parts / 2) / pooling->parts, 1);
}

static void end_region(const struct pooling *pooling, struct region *region)
{
	region->calls = mean_calls(pooling, region->calls);
	if (pooling->kind == POOL_RUNS)
		region->thread_time_s /= (double)pooling->parts;
	pool_value_end(pooling, region->elapsed);
	pool_figures_end(pooling, &region->figures);
	for (size_t i = 0; i < region->thread_count; i++) {
		region->threads[i].calls = mean_calls(pooling, region->threads[i].calls);
		pool_figures_end(pooling, &region->threads[i].figures);
	}
}

static void end_usage(const struct pooling *pooling, struct usage *usage)
{
	const double divisor = pooling->kind == POOL_RUNS ? (double)pooling->parts : 1;
	const struct usage sum = *usage;

	*usage = (struct usage){.real_s = sum.real_s / divisor,
	                        .peak_kib = pool_value_end(pooling, pooling->result->peak_kib)};
	add_scaled_usage(usage, &sum, divisor);
}

/* A task that only a later run had came last. */
static void sort_rows_by_kind(struct result *result)
{
	struct row *sorted = ARENA_NEW(result->arena, struct row, result->row_count),
		   *next = sorted;

	for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
		for (size_t i = 0; i < result->row_count; i++)
			if (result->rows[i].kind == kind)
				*next++ = result->rows[i];
	result->rows = sorted;
}

static void note_patchy_counts(const struct pooling *pooling)
{
	struct result *result = pooling->result;
	struct strings patchy = {0};

	for (size_t i = 0; i < result->column_count; i++) {
		const struct count *count = &result->total.counts[i];

		if (count->status == STATUS_INCOMPLETE && count->spread->stats.n < pooling->parts)
			strings_add(result->arena, &patchy, result->columns[i].name);
	}
	if (patchy.count)
		RESULT_NOTE(result, "%s: counted in only some of the %s",
		            strings_summary(result->arena, &patchy),
		            pooling->kind == POOL_RUNS ? "runs" : "ranks");
}

void pool_end(struct pool *pool)
{
	const struct pooling *pooling = &pool->pooling;
	struct result *result = pooling->result;

	*(pooling->kind == POOL_RUNS ? &result->runs : &result->ranks) = pooling->parts;
	pool_value_end(pooling, result->elapsed);
	pool_figures_end(pooling, &result->total);
	for (size_t i = 0; i < result->row_count; i++)
		pool_figures_end(pooling, &result->rows[i].figures);
	sort_rows_by_kind(result);
	for (size_t i = 0; i < result->region_count; i++)
		end_region(pooling, &result->regions[i]);
	if (result->usage)
		end_usage(pooling, result->usage);
	note_patchy_counts(pooling);

	result_derive(result);
	pool_metrics_end(pooling, &result->total);
	for (size_t i = 0; i < result->region_count; i++)
		pool_metrics_end(pooling, &result->regions[i].figures);
}
