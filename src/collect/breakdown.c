#include "collect/breakdown.h"

#include <stdlib.h>

#include "collect/tasks/tasks.h"
#include "machine/parts.h"
#include "machine/topology.h"
#include "sys/files.h"

static long read_cpu_file(const struct machine *machine, int cpu, const char *file)
{
	return sys_read_long(-1, machine->root, CPU_FOLDER "/cpu%d/%s", cpu, file);
}

/* One cache: its level, and the first CPU that shares it, which is -1 if there is no such cache. */
struct cache_id {
	long level, first_cpu;
};

/* Level 0 means the last. */
static struct cache_id cache_of(struct machine *machine, int cpu, unsigned level)
{
	const struct cpulist indexes = machine_cache_indexes(machine, cpu);

	for (size_t i = indexes.count; i--;) {
		const char *folder = arena_format(machine->arena, "cache/index%d", indexes.ids[i]);
		const long found = read_cpu_file(machine, cpu,
		                                 arena_format(machine->arena, "%s/level", folder));

		if (!level || found == (long)level)
			return (struct cache_id){
				found, read_cpu_file(machine, cpu,
			                             arena_format(machine->arena,
			                                          "%s/shared_cpu_list", folder))};
	}
	return (struct cache_id){level, -1};
}

/* The kernel's own number for the CPU's core or cluster, or the first CPU of its cache. */
static long kernel_id(struct machine *machine, const struct target *target, enum row_kind kind,
                      int cpu)
{
	if (kind == ROW_CACHE)
		return cache_of(machine, cpu, target->cache_level).first_cpu;
	return read_cpu_file(machine, cpu,
	                     kind == ROW_CORE ? "topology/core_id" : "topology/cluster_id");
}

/* The id of the CPU's row. perf divides caches and clusters by die, and sorts them so. */
static long place_id(struct machine *machine, const struct target *target, enum row_kind kind,
                     int cpu)
{
	const size_t index = cpulist_find(machine_online(machine), cpu);

	if (kind == ROW_CPU || index == NO_INDEX)
		return kind == ROW_CORE_TYPE ? -1 : cpu;
	switch (kind) {
	case ROW_CORE:
		return machine_domain_of(machine, LEVEL_CORE, cpu);
	case ROW_SOCKET:
		return machine_domain_of(machine, LEVEL_SOCKET, cpu);
	case ROW_NODE:
		return machine_division(machine, LEVEL_MEMORY)->key_of[index];
	case ROW_CORE_TYPE:
		return (long)machine_core_types(machine).type_of[index];
	case ROW_DIE:
		return machine_domain_of(machine, LEVEL_DIE, cpu);
	default:
		return place_id(machine, target, ROW_DIE, cpu) * (MAX_CPUS + 1) +
		       kernel_id(machine, target, kind, cpu);
	}
}

static long socket_of(struct machine *machine, int cpu)
{
	return place_id(machine, NULL, ROW_SOCKET, cpu);
}

/* Numbered within its socket, as perf does. */
static long die_of(struct machine *machine, int cpu)
{
	const struct division *dies = machine_division(machine, LEVEL_DIE);
	long die = 0;

	for (size_t i = 0; i < dies->count && !cpulist_has(&dies->domains[i], cpu); i++)
		die += socket_of(machine, dies->domains[i].ids[0]) == socket_of(machine, cpu);
	return die;
}

static size_t find_row(const struct rows *rows, enum row_kind kind, long id)
{
	for (size_t i = rows->count; i--;)
		if (rows->items[i]->kind == kind && rows->items[i]->id == id)
			return i;
	return NO_INDEX;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return COMPARE(a->kind, b->kind) ?: COMPARE(a->id, b->id);
}

static void add_cpu(const struct result *result, struct rows *rows, struct machine *machine,
                    const struct target *target, enum row_kind kind, int cpu)
{
	const long id = place_id(machine, target, kind, cpu);
	size_t at = find_row(rows, kind, id);

	if (at >= rows->count) {
		struct row *row = row_make(result, result->arena, kind);

		row->id = id;
		row->socket = socket_of(machine, cpu);
		row->die = die_of(machine, cpu);
		if (kind == ROW_CORE_TYPE && id >= 0) {
			row->name = machine_core_types(machine).items[id].name;
			row->socket = row->die = -1;
		}
		if (kind == ROW_CORE || kind == ROW_CLUSTER || kind == ROW_CACHE)
			row->kernel_id = kernel_id(machine, target, kind, cpu);
		if (kind == ROW_CACHE)
			row->cache_level = cache_of(machine, cpu, target->cache_level).level;
		at = rows->count;
		*ARENA_PUSH(result->arena, rows->items, rows->count) = row;
	}
	rows->items[at]->cpus++;
}

struct rows breakdown_add_places(struct result *result, struct machine *machine,
                                 const struct target *target, unsigned kinds)
{
	const struct cpulist pinned = cpulist_sorted(result->arena, &target->pin);
	const struct cpulist *cpus = pinned.count ? &pinned : &target->cpus;
	struct rows rows = {0};

	result->pinned = pinned.count;
	if (result->pinned)
		kinds |= 1U << ROW_CPU;
	for (enum row_kind kind = 0; kind < ROW_KINDS; kind++)
		for (size_t i = 0;
		     row_types[kind].is_place && kinds & 1U << kind && i < cpus->count; i++)
			add_cpu(result, &rows, machine, target, kind, cpus->ids[i]);
	for (size_t i = 0; kinds & 1U << ROW_CGROUP && i < target->cgroups.count; i++) {
		struct row *row = row_make(result, result->arena, ROW_CGROUP);

		row->id = (long)i;
		row->name = target->cgroups.items[i];
		*ARENA_PUSH(result->arena, rows.items, rows.count) = row;
	}
	if (machine->topology_is_guessed &&
	    kinds & (1U << ROW_CORE | 1U << ROW_DIE | 1U << ROW_SOCKET))
		NOTE(result, NOTE_TEXT, .cause = GUESSED_TOPOLOGY);
	if (rows.count)
		qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
	for (size_t i = 0; i < rows.count; i++)
		row_add(result, result->total, rows.items[i]);
	return rows;
}

/* The task whose row holds this one's counts. */
static const struct task *owner(const struct task *task, enum row_kind kind)
{
	return kind == ROW_PROCESS ? task->leader : task;
}

static struct row *make_task_row(const struct result *result, enum row_kind kind,
                                 const struct task *task)
{
	struct row *row = row_make(result, result->arena, kind);

	row->id = task->id;
	row->name = task->name;
	return row;
}

void breakdown_add_roots(struct pass *pass, unsigned kinds)
{
	const struct tasks *tasks = pass->tasks;
	struct rows *rows = &pass->interval_rows;

	for (enum row_kind kind = ROW_THREAD; kind <= ROW_PROCESS; kind++)
		for (size_t i = 0; kinds & 1U << kind && i < tasks->root_count; i++)
			if (owner(tasks->all[i], kind) == tasks->all[i])
				*ARENA_PUSH(pass->arena, rows->items, rows->count) =
					make_task_row(pass->result, kind, tasks->all[i]);
}

/*
 * A socket's events go into the socket's row. If there is none, they go into the row of the CPU,
 * core or die that reads them, or else into the socket's first such row. They belong to no type of
 * core.
 */
static void map_socket_events(const struct rows *rows, size_t *own, long socket)
{
	own[ROW_CORE_TYPE] = NO_INDEX;
	for (enum row_kind kind = ROW_CPU; kind <= ROW_DIE; kind++) {
		for (size_t i = 0; own[kind] == NO_INDEX && i < rows->count; i++)
			if (rows->items[i]->kind == kind && rows->items[i]->socket == socket)
				own[kind] = i;
		if (own[ROW_SOCKET] != NO_INDEX)
			own[kind] = NO_INDEX;
	}
}

struct scaler_rows breakdown_map(const struct pass *pass)
{
	enum { KINDS = ROW_PROCESS + 1 };
	const struct counters *counters = pass->counters.first;
	const struct rows *rows = &pass->interval_rows;
	const struct cpulist *pin = &pass->target->pin;

	if (!rows->count)
		return (struct scaler_rows){0};
	size_t *map = ARENA_NEW(pass->arena, size_t, counters->group_count * KINDS);
	unsigned kinds = 0;

	for (size_t i = 0; i < rows->count; i++)
		kinds |= 1U << rows->items[i]->kind;
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];
		const struct task *root = pass->tasks && open->unit < pass->tasks->root_count
		                                  ? pass->tasks->all[open->unit]
		                                  : NULL;
		/* Under -C, counters that follow the tasks everywhere are those of its one CPU. */
		const int cpu = open->cpu < 0 && pin->count ? pin->ids[0] : open->cpu;
		size_t *own = map + i * KINDS;

		for (enum row_kind kind = 0; kind < (enum row_kind)KINDS; kind++) {
			own[kind] = NO_INDEX;
			if (!(kinds & 1U << kind))
				continue;
			if (kind == ROW_CGROUP)
				own[kind] = find_row(rows, kind,
				                     (long)(open->unit / pass->sites.cpus.count));
			else if (row_types[kind].is_place && cpu >= 0)
				own[kind] =
					find_row(rows, kind,
				                 place_id(pass->machine, pass->target, kind, cpu));
			else if (!row_types[kind].is_place && root)
				own[kind] = find_row(rows, kind, owner(root, kind)->id);
		}
		if (open->group && open->group->pmu_kind == PMU_SHARED)
			map_socket_events(rows, own, socket_of(pass->machine, open->cpu));
	}
	return (struct scaler_rows){rows->count, KINDS, map};
}

/* The task that gets this one's counts: its leader, or its root's if the leader still runs. */
static struct task *task_for_process_row(const struct task *task)
{
	return task->leader->counts ? task->leader : task->root->leader;
}

/* From here on a leader's counts and life are those of its whole process. */
static void sum_processes(struct task *const *tasks, size_t count, size_t event_count)
{
	for (size_t i = 0; i < count; i++) {
		const struct task *task = tasks[i];
		struct task *process = task_for_process_row(task);

		if (task->counts && task->leader != task) {
			counts_add(process->counts, task->counts, event_count);
			process->end_ns = MAX(process->end_ns, task->end_ns);
		}
		process->includes_descendants |= task->includes_descendants;
	}
}

static void add_task(const struct pass *pass, enum row_kind kind, const struct task *task,
                     bool records_lost)
{
	struct result *result = pass->result;
	struct row *row = row_add(result, result->total, make_task_row(result, kind, task));
	const double start_s = fmin((double)task->start_ns / NS_PER_S, row_seconds(result->total));
	/* A root's counts may include descendants that outlived it. */
	const double end_s =
		fmin(task->includes_descendants ? INFINITY : (double)task->end_ns / NS_PER_S,
	             row_seconds(result->total));

	row_set_counts(result, row, task->counts, end_s - start_s);
	row->resources[RESOURCE_START].value = start_s;
	if (kind == ROW_PROCESS) {
		row->parent_id = task->parent_id;
		row->arguments = task->arguments ? *task->arguments : (struct strings){0};
	}
	if (records_lost || task->includes_descendants) {
		row_add_flaw(result, row, FLAW_PARTIAL);
		NOTE(result, records_lost ? NOTE_TASK_RECORDS_LOST : NOTE_TASKS_STILL_RAN);
	}
}

void breakdown_add_task_list(const struct pass *pass, unsigned kinds, struct task *const *tasks,
                             size_t count, bool records_lost)
{
	for (enum row_kind kind = ROW_THREAD; kind <= ROW_PROCESS; kind++) {
		if (!(kinds & 1U << kind))
			continue;
		if (kind == ROW_PROCESS)
			sum_processes(tasks, count, pass->result->event_count);
		for (size_t i = 0; i < count; i++)
			if (tasks[i]->counts && owner(tasks[i], kind) == tasks[i])
				add_task(pass, kind, tasks[i], records_lost);
	}
}
