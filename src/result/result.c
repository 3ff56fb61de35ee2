#include "result/result.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "counter/access.h"
#include "counter/attr.h"

#define ALL_ROWS (~0U)

const struct row_type row_types[ROW_KINDS] = {
#define PLACE(name)                                                                            \
	{                                                                                      \
		name, "breakdown", "per " name, ROW_TOTAL, .is_share = true, .is_place = true, \
							   .has_id = true                      \
	}
	[ROW_CPU] = PLACE("cpu"),
	[ROW_CORE] = PLACE("core"),
	[ROW_CLUSTER] = PLACE("cluster"),
	[ROW_CACHE] = PLACE("cache"),
	[ROW_DIE] = PLACE("die"),
	[ROW_SOCKET] = PLACE("socket"),
	[ROW_NODE] = PLACE("node"),
	[ROW_CORE_TYPE] = PLACE("core-type"),
	[ROW_CGROUP] = {"cgroup", "breakdown", "per cgroup", ROW_TOTAL, .is_share = true,
                        .has_id = true},
	[ROW_THREAD] = {"thread", "breakdown", "per thread", ROW_TOTAL, .is_share = true,
                        .has_id = true},
	[ROW_PROCESS] = {"process", "breakdown", "per process", ROW_TOTAL, .is_share = true,
                         .has_id = true},
	[ROW_RANK] = {"rank", "breakdown", "per rank", ROW_TOTAL, .has_id = true,
                      .has_own_time = true},
	[ROW_REGION] = {"region", "regions", "regions", ROW_TOTAL, .has_own_time = true,
                        .is_compared = true},
	[ROW_REGION_THREAD] = {"thread", "threads", "regions, per thread", ROW_REGION,
                               .is_share = true, .has_id = true, .has_own_time = true},
	[ROW_FUNCTION] = {"function", "functions", "functions", ROW_TOTAL, .has_own_time = true,
                          .is_sampled = true, .is_compared = true},
	[ROW_INLINED] = {"inlined", "inlined_functions", "inlined functions", ROW_TOTAL,
                         .has_own_time = true, .is_sampled = true, .is_compared = true},
	[ROW_POINT] = {"point", "sweep", "sweep", ROW_TOTAL, .has_own_time = true,
                       .is_compared = true},
	[ROW_TOTAL] = {"total", .parent = ROW_KINDS, .is_compared = true},
};

static const struct column resource_columns[RESOURCES] = {
#define SECONDS .dimension = {DIMENSION_TIME, 1}, .is_real = true
#define STATE(stem, more_rows)             \
	.key = stem "_s", .label = (stem), \
	.row_kinds = 1 << ROW_TOTAL | ROWS_OF_TASKS | (more_rows), .optional_in = ROWS_OF_TASKS
#define USAGE(json_key) .key = (json_key), .row_kinds = 1 << ROW_TOTAL
	[RESOURCE_CALLS] = {.key = "calls",
                            .row_kinds =
                                    1 << ROW_REGION | 1 << ROW_REGION_THREAD | 1 << ROW_FUNCTION,
                            .optional_in = 1 << ROW_FUNCTION},
	[RESOURCE_TIME] = {.name = "time_s",
                           .label = "time",
                           .key = "elapsed_s",
                           .row_kinds = ALL_ROWS,
                           .is_compared = true,
                           SECONDS,
                           .is_maximum = true},
	[RESOURCE_THREAD_TIME] = {.key = "thread_time_s",
                                  .label = "thread_time",
                                  .row_kinds = 1 << ROW_REGION,
                                  SECONDS},
	[RESOURCE_START] = {.key = "start_s",
                            .row_kinds = ROWS_OF_TASKS,
                            SECONDS,
                            .optional_in = ALL_ROWS},
	[RESOURCE_SAMPLES] = {.key = "samples", .row_kinds = 1 << ROW_FUNCTION},
	[RESOURCE_RUNNING_TIME] = {STATE("running", 0), SECONDS},
	[RESOURCE_RUNNABLE_TIME] = {STATE("waiting_for_cpu", 0), SECONDS},
	[RESOURCE_BLOCKED_TIME] = {STATE("blocked", 1 << ROW_FUNCTION), SECONDS},
	[RESOURCE_USER_TIME] = {USAGE("user_s"), SECONDS},
	[RESOURCE_SYSTEM_TIME] = {USAGE("system_s"), SECONDS},
	[RESOURCE_REAL_TIME] = {USAGE("real_s"), SECONDS, .is_maximum = true},
	[RESOURCE_MINOR_FAULTS] = {USAGE("minor_faults")},
	[RESOURCE_MAJOR_FAULTS] = {USAGE("major_faults")},
	[RESOURCE_VOLUNTARY_SWITCHES] = {USAGE("voluntary_switches")},
	[RESOURCE_INVOLUNTARY_SWITCHES] = {USAGE("involuntary_switches")},
	[RESOURCE_READ_BYTES] = {USAGE("read_bytes"), .dimension = {DIMENSION_BYTES, 1},
                                 .optional_in = ALL_ROWS},
	[RESOURCE_WRITTEN_BYTES] = {USAGE("written_bytes"), .dimension = {DIMENSION_BYTES, 1},
                                    .optional_in = ALL_ROWS},
	[RESOURCE_PEAK_MEMORY] = {.key = "peak_kib",
                                  .row_kinds = 1 << ROW_TOTAL | 1 << ROW_POINT,
                                  .name = "peak_KiB",
                                  .label = "peak memory",
                                  .dimension = {DIMENSION_BYTES, 1 << 10},
                                  .is_compared = true,
                                  .is_maximum = true},
};

const char *const status_names[] = {"exact",         "estimated",     "incomplete", "not-counted",
                                    "not-supported", "not-permitted", NULL};
const char *const scope_names[] = {"none", "user", "kernel", "user+kernel", NULL};
const char *const cpu_level_names[] = {[CPU_X86_64_V2] = "x86-64-v2", "x86-64-v3", "x86-64-v4"};

void result_init(struct result *result, struct arena *arena)
{
	*result = (struct result){
		.arena = arena,
		.host = {.name = "", .cpu = "", .kernel = "", .rank = -1, .ranks = -1},
		.exit_code = -1,
		.cycles_column = NO_INDEX,
		.notes.arena = arena};
}

void result_make_columns(struct result *result, size_t event_count, size_t metric_count)
{
	result->event_count = event_count;
	result->measure_count = event_count + metric_count;
	result->column_count = result->measure_count + RESOURCES;
	result->columns = ARENA_NEW(result->arena, struct column, result->column_count);
	for (size_t i = 0; i < result->measure_count; i++)
		result->columns[i] =
			(struct column){.kind = i < event_count ? COLUMN_EVENT : COLUMN_METRIC,
		                        .row_kinds = ALL_ROWS,
		                        .is_compared = true,
		                        .is_real = i >= event_count};
	for (enum resource resource = 0; resource < RESOURCES; resource++) {
		struct column *column = &result->columns[result->measure_count + resource];

		*column = resource_columns[resource];
		column->kind = COLUMN_RESOURCE;
		column->name = column->name ?: column->key;
		column->unit = "";
		if (column->dimension.kind == DIMENSION_COUNT)
			column->dimension.scale = 1;
	}
	result->total = row_add(result, NULL, row_make(result, result->arena, ROW_TOTAL));
}

/* The most that one count costs the program, as measured in a virtual machine. */
static double hit_cost_ns(const struct event *event)
{
	if (*event->unit || !event->encoding_count)
		return 0;
	switch (event->encodings->type) {
	case PERF_TYPE_SOFTWARE:
		return 60;
	case PERF_TYPE_TRACEPOINT:
		return 1000;
	case PERF_TYPE_BREAKPOINT:
		return 50000;
	default:
		return 0;
	}
}

static void describe_event(struct result *result, const struct plan *plan, size_t index)
{
	const struct event *event = &plan->selection->events[index];
	const struct access *access = &plan->access[index];
	const unsigned asked = event->modes & (MODE_USER | MODE_KERNEL);
	struct column *column = &result->columns[index];

	column->event = event;
	column->name = event->name;
	column_set_unit(column, event->unit);
	column->description = event->description;
	column->code = event->code;
	column->user = access->modes & MODE_USER;
	column->kernel = access->modes & MODE_KERNEL;
	column->narrowed = access->narrowed || (plan->selection->narrows_all && plan->user_only &&
	                                        !asked && !event_is_run_time(event));
	column->instrumented = event_is_translated(event);
	column->socket_wide = event_is_shared(event);
	column->is_level = event->is_level;
	column->unasked = index >= plan->asked_count;
	column->is_compared = !column->unasked;
	column->on_core = event_is_on_core(event);
	column->cpus = access->cpus;
	column->hit_cost_ns = hit_cost_ns(event);

	if (access->status != STATUS_EXACT)
		result_refuse(result, result->total, index, access);
	else if (!column->unasked && access->narrowed)
		NOTE(result, NOTE_USER_MODE_ONLY, .subject = event->name,
		     .cause = explain_denial(result->arena, EACCES, NEED_KERNEL_MODE));
	else if (!column->unasked && asked && asked != (access->modes & (MODE_USER | MODE_KERNEL)))
		NOTE(result, NOTE_MODES_NOT_SPLIT, .subject = event->name);
}

/* Whether the test holds for one of a metric's events, or for the time if it reads that. */
static bool any_operand(const struct result *result, const struct formula *formula,
                        bool (*test)(const struct result *, const struct column *))
{
	for (size_t i = 0; i < formula->event_count; i++)
		if (test(result, &result->columns[formula->events[i]]))
			return true;
	return formula->reads_time && test(result, resource_column(result, RESOURCE_TIME));
}

static bool is_narrowed(const struct result *result, const struct column *column)
{
	(void)result;
	return column->narrowed;
}

void result_describe_plan(struct result *result, const struct plan *plan)
{
	const struct selection *selection = plan->selection;

	result_make_columns(result, selection->event_count, selection->metric_count);
	result->cycles_column = plan->cycles_column;
	for (size_t i = 0; i < selection->event_count; i++)
		describe_event(result, plan, i);
	for (size_t i = 0; i < selection->metric_count; i++) {
		const struct metric *metric = &selection->metrics[i];
		struct column *column = &result->columns[result->event_count + i];

		column->name = metric->name;
		column_set_unit(column, metric->unit);
		column->formula = metric->formula;
		column->implied = metric->implied;
		column->narrowed = any_operand(result, metric->formula, is_narrowed);
		column->node = metric->node;
	}
	for (size_t i = 0; i < selection->bundle_count; i++) {
		const struct bundle *bundle = &selection->bundles[i];

		if (bundle->name)
			*ARENA_PUSH(result->arena, result->legends, result->legend_count) =
				(struct legend){bundle->name, bundle->asked_as, bundle->events,
			                        bundle->event_count};
	}
	for (size_t i = 0; i < selection->notes.count; i++)
		NOTE(result, NOTE_TEXT, .cause = selection->notes.items[i]);
}

void result_refuse(struct result *result, struct row *row, size_t event,
                   const struct access *access)
{
	row->cells[event].status = MAX(row->cells[event].status, access->status);
	if (access->reason && !result->columns[event].unasked)
		NOTE(result, NOTE_REFUSED, .subject = result->columns[event].name,
		     .cause = access->reason);
}

void result_mark_partial(struct result *result)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (!result->columns[i].total_only && !result->columns[i].socket_wide)
			result->total->cells[i].flaws |= FLAW_PARTIAL;
}

const struct column *find_resource(const struct result *result, const char *name)
{
	for (size_t i = result->measure_count; i < result->column_count; i++)
		if (!strcmp(result->columns[i].name, name))
			return &result->columns[i];
	return NULL;
}

void column_set_unit(struct column *column, const char *unit)
{
	column->unit = unit;
	column->dimension = dimension_of_unit(unit);
}

bool column_is_instrumented(const struct result *result, const struct column *column)
{
	return column->instrumented ||
	       (column->formula && any_operand(result, column->formula, column_is_instrumented));
}

bool column_depends_on_time(const struct result *result, const struct column *column)
{
	return column->dimension.kind == DIMENSION_TIME ||
	       column->dimension.kind == DIMENSION_RATE ||
	       (column->formula && any_operand(result, column->formula, column_depends_on_time));
}

bool column_includes_translator(const struct result *result, const struct column *column)
{
	if (!result->instrumentation.cpu || result->instrumentation.has_plain_run)
		return false;
	if (column->formula)
		return any_operand(result, column->formula, column_includes_translator);
	return !column->instrumented && column != resource_column(result, RESOURCE_CALLS);
}

bool columns_count_alike(const struct column *a, const struct column *b)
{
	return column_scope(a) == column_scope(b) && a->total_only == b->total_only &&
	       a->instrumented == b->instrumented && !strcmp(a->unit, b->unit);
}

struct row *row_make(const struct result *result, struct arena *arena, enum row_kind kind)
{
	struct row *row = ARENA_NEW(arena, struct row, 1);

	row->kind = kind;
	row->cells = ARENA_NEW(arena, struct cell, result->column_count);
	row->resources = row->cells + result->measure_count;
	row_clear(result, row);
	return row;
}

struct row *row_make_like(const struct result *result, struct arena *arena, const struct row *model)
{
	struct row *row = row_make(result, arena, model->kind);

	row->id = model->id;
	row->name = model->name ? arena_strdup(arena, model->name) : NULL;
	row->module = model->module ? arena_strdup(arena, model->module) : NULL;
	row->symbol = model->symbol ? arena_strdup(arena, model->symbol) : NULL;
	row->socket = model->socket;
	row->die = model->die;
	row->kernel_id = model->kernel_id;
	row->cache_level = model->cache_level;
	row->cpus = model->cpus;
	row->parent_id = model->parent_id;
	for (size_t i = 0; i < model->arguments.count; i++)
		strings_add(arena, &row->arguments, arena_strdup(arena, model->arguments.items[i]));
	return row;
}

struct row *row_add(struct result *result, struct row *parent, struct row *row)
{
	row->parent = parent;
	if (parent)
		*ARENA_PUSH(result->arena, parent->children.items, parent->children.count) = row;
	*ARENA_PUSH(result->arena, result->rows.items, result->rows.count) = row;
	return row;
}

void row_clear(const struct result *result, struct row *row)
{
	for (size_t i = 0; i < result->column_count; i++)
		row->cells[i] = (struct cell){.value = NAN, .error95 = NAN};
}

void cell_set_count(struct cell *cell, const struct scaled_count *count)
{
	cell->value = count_value(count);
	cell->coverage = count_coverage(count);
	cell->running_ns = count->running_ns;
	if (count->lost_ns)
		cell->flaws |= isnan(cell->value) ? FLAW_NO_COUNTER : FLAW_MULTIPLEXED;
	if (count->missed_core_type)
		cell->flaws |= FLAW_CORE_TYPE;
}

void row_set_counts(const struct result *result, struct row *row, const struct scaled_count *counts,
                    double elapsed_s)
{
	row->resources[RESOURCE_TIME].value = elapsed_s;
	for (size_t i = 0; i < result->event_count; i++)
		cell_set_count(&row->cells[i], &counts[i]);
}

double *row_event_values(struct arena *arena, const struct result *result, const struct row *row)
{
	double *values = ARENA_NEW(arena, double, result->event_count);

	for (size_t i = 0; i < result->event_count; i++)
		values[i] = (double)row->cells[i].value;
	return values;
}

void row_add_flaw(const struct result *result, struct row *row, enum flaw flaw)
{
	for (size_t i = 0; i < result->event_count; i++)
		row->cells[i].flaws |= flaw;
}

struct rows rows_of_kind(struct arena *arena, const struct rows *rows, enum row_kind kind)
{
	struct rows found = {0};

	for (size_t i = 0; i < rows->count; i++)
		if (rows->items[i]->kind == kind)
			*ARENA_PUSH(arena, found.items, found.count) = rows->items[i];
	return found;
}
