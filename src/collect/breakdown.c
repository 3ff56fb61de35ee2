#include "collect/breakdown.h"

#include <math.h>
#include <stdlib.h>

#include "machine/topology.h"

/* -1 if the CPU is in no such thing. */
static long row_id(struct machine *machine, enum row_kind kind, int cpu)
{
	const struct cpu_place *place = machine_place(machine, cpu);

	if (!place || kind == ROW_CPU)
		return cpu;
	return kind == ROW_CORE ? place->core : kind == ROW_SOCKET ? place->socket : place->node;
}

/* Numbered within its socket, as perf does. */
static long die_of(struct machine *machine, int cpu)
{
	const struct division *dies = machine_division(machine, LEVEL_DIE);
	long die = 0;

	for (size_t i = 0; i < dies->count && !cpulist_has(&dies->domains[i], cpu); i++)
		die += row_id(machine, ROW_SOCKET, dies->domains[i].ids[0]) ==
		       row_id(machine, ROW_SOCKET, cpu);
	return die;
}

static size_t find_row(const struct result *result, enum row_kind kind, long id)
{
	for (size_t i = result->row_count; i--;)
		if (result->rows[i].kind == kind && result->rows[i].id == id)
			return i;
	return NO_INDEX;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->id > b->id) - (a->id < b->id);
}

static void add_cpu(struct result *result, struct machine *machine, enum row_kind kind, int cpu)
{
	const long id = row_id(machine, kind, cpu);
	size_t at = find_row(result, kind, id);

	if (at == NO_INDEX) {
		at = result->row_count;
		*ARENA_PUSH(result->arena, result->rows, result->row_count) =
			(struct row){.kind = kind,
		                     .id = id,
		                     .socket = row_id(machine, ROW_SOCKET, cpu),
		                     .die = die_of(machine, cpu)};
	}
	result->rows[at].cpus++;
}

void breakdown_add_cpus(struct result *result, struct machine *machine, const struct target *target,
                        unsigned kinds)
{
	const struct cpulist pinned = cpulist_sorted(result->arena, &target->pin);
	const struct cpulist *cpus = pinned.count ? &pinned : &target->cpus;

	result->pinned = pinned.count;
	if (result->pinned)
		kinds |= 1U << ROW_CPU;
	for (enum row_kind kind = ROW_CPU; kind <= ROW_NODE; kind++)
		for (size_t i = 0; kinds & 1U << kind && i < cpus->count; i++)
			add_cpu(result, machine, kind, cpus->ids[i]);
	if (result->row_count)
		qsort(result->rows, result->row_count, sizeof *result->rows, compare_rows);
}

static const struct task *owner(const struct task *task, enum row_kind kind)
{
	return kind == ROW_PROCESS ? task->leader : task;
}

void breakdown_add_roots(struct result *result, const struct tasks *tasks, unsigned kinds)
{
	for (enum row_kind kind = ROW_THREAD; kind <= ROW_PROCESS; kind++) {
		for (size_t i = 0; kinds & 1U << kind && i < tasks->root_count; i++) {
			const struct task *task = tasks->all[i];

			if (owner(task, kind) == task)
				*ARENA_PUSH(result->arena, result->rows, result->row_count) =
					(struct row){
						.kind = kind, .id = task->id, .name = task->name};
		}
	}
}

/*
 * A socket's events stand under a CPU or core only for want of a row for the socket: under the one
 * that reads them, or else the socket's first.
 */
static void map_socket_events(const struct result *result, size_t *own, long socket)
{
	for (enum row_kind kind = ROW_CPU; kind <= ROW_CORE; kind++) {
		for (size_t i = 0; own[kind] == NO_INDEX && i < result->row_count; i++)
			if (result->rows[i].kind == kind && result->rows[i].socket == socket)
				own[kind] = i;
		if (own[ROW_SOCKET] != NO_INDEX)
			own[kind] = NO_INDEX;
	}
}

struct scaler_rows breakdown_map(const struct result *result, struct machine *machine,
                                 const struct tasks *tasks)
{
	enum { KINDS = ROW_PROCESS + 1 };
	const struct counters *counters = tasks->counters;

	if (!result->row_count)
		return (struct scaler_rows){0};

	size_t *rows = ARENA_NEW(result->arena, size_t, counters->group_count * KINDS);

	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];
		const struct task *root =
			open->unit < tasks->root_count ? tasks->all[open->unit] : NULL;
		size_t *own = rows + i * KINDS;

		for (enum row_kind kind = ROW_CPU; kind <= ROW_NODE; kind++)
			own[kind] = open->cpu < 0 ? NO_INDEX
			                          : find_row(result, kind,
			                                     row_id(machine, kind, open->cpu));
		for (enum row_kind kind = ROW_THREAD; kind <= ROW_PROCESS; kind++)
			own[kind] = root ? find_row(result, kind, owner(root, kind)->id) : NO_INDEX;
		if (open->group && open->group->pmu->kind == PMU_SHARED)
			map_socket_events(result, own, row_id(machine, ROW_SOCKET, open->cpu));
	}
	return (struct scaler_rows){result->row_count, KINDS, rows};
}

void breakdown_check_cpus(struct result *result, const struct counters *counters,
                          const struct scaler_rows *map, const uint64_t *snapshot)
{
	for (size_t i = 0; result->pinned && i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (open->pid < 0 || open->cpu < 0 || !snapshot[open->offset + WORD_RUNNING] ||
		    map->rows[i * map->kind_count + ROW_CPU] != NO_INDEX)
			continue;
		RESULT_NOTE(result,
		            "the command moved itself off the CPUs of -C, to CPU %d for one: "
		            "that work is in the totals only",
		            open->cpu);
		for (size_t row = 0; row < map->row_count; row++)
			figures_degrade(result, &result->rows[row].figures, STATUS_INCOMPLETE);
		return;
	}
}

static void add_task(struct result *result, enum row_kind kind, const struct task *task,
                     bool incomplete)
{
	struct row *row = ARENA_PUSH(result->arena, result->rows, result->row_count);

	*row = (struct row){.kind = kind, .id = task->id, .name = task->name};
	figures_set(result, &row->figures, task->counts, result->total.elapsed_s);
	if (incomplete || task->holds_others)
		figures_degrade(result, &row->figures, STATUS_INCOMPLETE);
}

/* While a leader still runs, its own share is in the root's row, and so is its threads'. */
static struct task *process_row(const struct task *task)
{
	return task->leader->counts ? task->leader : task->root->leader;
}

/* A thread that never got a counter goes by the rate of its process's others. */
static void sum_threads(const struct tasks *tasks, size_t column)
{
	struct task *const *const end = tasks->all + tasks->count;

	for (struct task *const *task = tasks->all; task < end; task++)
		if ((*task)->counts && isnan((*task)->counts[column].value))
			process_row(*task)->unseen_ns += (*task)->counts[column].lost_ns;
	for (struct task *const *task = tasks->all; task < end; task++)
		if ((*task)->counts && (*task)->leader != *task)
			counts_add(process_row(*task)->counts + column, (*task)->counts + column,
			           1);
	for (struct task *const *task = tasks->all; task < end; task++) {
		if (!(*task)->counts || !(*task)->unseen_ns)
			continue;

		struct scaled_count *sum = (*task)->counts + column;
		const uint64_t whole_ns = sum->running_ns + sum->lost_ns;

		sum->value *= (long double)whole_ns / (whole_ns - (*task)->unseen_ns);
		(*task)->unseen_ns = 0;
	}
}

/* From here on a leader's amounts are those of its whole process. */
static void sum_processes(const struct tasks *tasks, size_t column_count)
{
	for (size_t i = 0; i < column_count; i++)
		sum_threads(tasks, i);
	for (size_t i = 0; i < tasks->count; i++)
		if (tasks->all[i]->holds_others)
			process_row(tasks->all[i])->holds_others = true;
}

/* Tasks that are scaled one by one give a better estimate than their sum does, if all have one. */
static void total_from_rows(struct result *result, enum row_kind kind, size_t column)
{
	struct count *total = &result->total.counts[column];
	long double sum = 0;

	if (total->status != STATUS_ESTIMATED)
		return;
	for (size_t i = 0; i < result->row_count; i++) {
		const struct count *count = &result->rows[i].figures.counts[column];

		if (result->rows[i].kind != kind)
			continue;
		if (count->status > STATUS_ESTIMATED)
			return;
		sum += count->value;
	}
	total->error95 += fabs((double)(sum - total->value));
	total->value = sum;
}

void breakdown_add_tasks(struct result *result, const struct tasks *tasks, unsigned kinds,
                         bool records_lost)
{
	while (result->row_count && result->rows[result->row_count - 1].kind >= ROW_THREAD)
		result->row_count--;
	for (enum row_kind kind = ROW_THREAD; kind <= ROW_PROCESS; kind++) {
		if (!(kinds & 1U << kind))
			continue;
		if (kind == ROW_PROCESS)
			sum_processes(tasks, result->column_count);
		for (size_t i = 0; i < tasks->count; i++)
			if (tasks->all[i]->counts && owner(tasks->all[i], kind) == tasks->all[i])
				add_task(result, kind, tasks->all[i], records_lost);
		for (size_t i = 0; i < result->column_count; i++)
			total_from_rows(result, kind, i);
	}
	for (size_t i = 0; kinds & ROWS_OF_TASKS && i < tasks->root_count; i++)
		if (tasks->all[i]->holds_others && !records_lost)
			RESULT_NOTE(
				result,
				"a new thread or process gets its row when it exits; those that "
				"still ran are in their ancestor's, which is marked incomplete");
	if (records_lost && kinds & ROWS_OF_TASKS)
		RESULT_NOTE(result,
		            "some records were lost to a full buffer, so work may stand in an "
		            "ancestor's row: raise ulimit -l, or count fewer events");
}
