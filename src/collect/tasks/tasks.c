#include "collect/tasks/tasks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/breakdown.h"
#include "counter/attr.h"
#include "sys/files.h"
#include "sys/perf.h"

static struct task *find_living(const struct tasks *tasks, pid_t id)
{
	return number_map_get(&tasks->living, (uint64_t)id);
}

static void add_living(struct tasks *tasks, struct task *task)
{
	number_map_put(&tasks->living, (uint64_t)task->id, task);
}

struct task *tasks_find(struct tasks *tasks, pid_t id)
{
	struct task *task = find_living(tasks, id);

	if (task)
		return task;
	task = ARENA_NEW(tasks->arena, struct task, 1);
	*ARENA_PUSH(tasks->arena, tasks->all, tasks->count) = task;
	*task = (struct task){.id = id, .leader = task, .root = tasks->all[0]};
	add_living(tasks, task);
	return task;
}

/*
 * Treats a task that had a counter only for a moment as one that had none, so that sums are scaled
 * up from other tasks. That moment is often its start or its exit, which says nothing of the rest.
 */
static void drop_brief_count(struct scaled_count *count)
{
	enum { BRIEF_NS = 500000, BRIEF_SHARE = 16 };

	if (count->running_ns < BRIEF_NS && count->lost_ns > BRIEF_SHARE * count->running_ns)
		*count = (struct scaled_count){.value = NAN,
		                               .lost_ns = count->lost_ns + count->running_ns};
}

static struct scaled_count *measure_task(struct tasks *tasks, const uint64_t *words)
{
	const struct selection *selection = tasks->collector.pass->plan->selection;
	struct scaled_count *counts = arena_copy(tasks->arena, scaler_measure(tasks->scaler, words),
	                                         selection->event_count, sizeof *counts);

	for (size_t i = 0; i < selection->event_count; i++)
		if (event_is_shared(&selection->events[i]))
			counts[i].value = NAN;
		else if (!tasks->counters->schedule->no_scale)
			drop_brief_count(&counts[i]);
	return counts;
}

static uint64_t counted_ns(const struct tasks *tasks, uint64_t time_ns)
{
	return pass_counted_ns(tasks->collector.pass, time_ns);
}

void tasks_finish(struct tasks *tasks, struct task *task, const uint64_t *words, uint64_t time_ns)
{
	if (!task->end_ns)
		task->end_ns = MAX(counted_ns(tasks, time_ns), task->start_ns);
	if (words)
		task->counts = measure_task(tasks, words);
	if (words && task != task->root)
		for (size_t i = 0; i < tasks->counters->words; i++)
			tasks->reported[i] += words[i];
	if (tasks->on_done)
		tasks->on_done(tasks->context, task, time_ns);
	number_map_remove(&tasks->living, (uint64_t)task->id);
	arena_free(&task->scratch);
}

static void set_parent(struct task *task, const struct task *parent, pid_t process)
{
	task->has_parent = true;
	task->root = parent->root;
	task->leader = process == task->id ? task : parent->leader;
	task->parent_id = parent->leader->id;
	if (!task->arguments)
		task->arguments = parent->leader->arguments;
	if (!task->name[0])
		memcpy(task->name, parent->name, sizeof task->name);
}

/* A task that started while pcount attached has counters, but sent no record of its fork. */
struct task *tasks_find_descendant(struct tasks *tasks, struct task_ids ids,
                                   const struct task *root)
{
	struct task *task = tasks_find(tasks, ids.thread);

	if (!task->has_parent && task != task->root) {
		const struct task *leader = find_living(tasks, ids.process);

		set_parent(task, leader && leader != task ? leader : root, ids.process);
	}
	return task;
}

static void on_fork(struct tasks *tasks, const struct record *record)
{
	const struct task *parent = tasks_find_descendant(tasks, record->parent, tasks->all[0]);
	struct task *task = tasks_find(tasks, record->task.thread);

	set_parent(task, parent, record->task.process);
	task->start_ns = counted_ns(tasks, record->time_ns);
}

/* A thread that calls exec takes the id of its process, whose other threads have all exited. */
static struct task *find_successor(struct tasks *tasks, pid_t process)
{
	for (size_t i = tasks->count; i-- > tasks->root_count;) {
		struct task *task = tasks->all[i];

		if (task->leader->id != process || task->counts)
			continue;
		number_map_remove(&tasks->living, (uint64_t)task->id);
		task->id = process;
		add_living(tasks, task);
		return task;
	}
	return NULL;
}

static void on_comm(struct tasks *tasks, const struct record *record)
{
	const struct task_ids ids = record->task;
	struct task *task = find_living(tasks, ids.thread);

	if (!task && ids.thread == ids.process)
		task = find_successor(tasks, ids.process);
	/* Its PERF_RECORD_FORK may have been lost. */
	if (!task && tasks->options.descendants)
		task = tasks_find(tasks, ids.thread);
	if (!task)
		return;
	snprintf(task->name, sizeof task->name, "%s", record->name);
	if (task->leader != task && task->leader->id == task->id)
		memcpy(task->leader->name, task->name, sizeof task->name);
	if (tasks->on_exec && record->is_exec)
		tasks->on_exec(tasks->exec_collector, task->leader, record->time_ns);
}

static void on_task_exit(struct tasks *tasks, const struct record *record)
{
	struct task *task = find_living(tasks, record->task.thread);

	if (task && task == task->root)
		task->end_ns = counted_ns(tasks, record->time_ns);
	else if (task && task->own)
		tasks_finish(tasks, task,
		             task_counters_remove(&tasks->collector.pass->counters, task->own),
		             record->time_ns);
}

static void on_record(void *context, const struct record *record)
{
	struct tasks *tasks = context;

	if (tasks->is_stopped)
		return;
	if (record->type == PERF_RECORD_FORK && tasks->options.descendants)
		on_fork(tasks, record);
	else if (record->type == PERF_RECORD_COMM)
		on_comm(tasks, record);
	else if (record->type == PERF_RECORD_EXIT)
		on_task_exit(tasks, record);
	else if (record->type == PERF_RECORD_READ && record->owner == tasks)
		exit_records_apply(tasks, record);
}

static void add_roots(struct tasks *tasks, const struct sites *sites)
{
	for (size_t i = 0; i < sites->pid_count; i++) {
		struct task *task = tasks_find(tasks, sites->pids[i]);
		const char *name = sys_read(&task->scratch, LIVE_ROOT, "/proc/%d/comm", task->id);

		task->root = task;
		if (tasks->collector.pass->target->kind == TARGET_TASKS && tasks->on_exec)
			task->parent_id = (pid_t)sys_read_labelled(0, "\nPPid:", LIVE_ROOT,
			                                           "/proc/%d/status", task->id);
		snprintf(task->name, sizeof task->name, "%s", name ? name : "");
	}
	tasks->root_count = tasks->count;
	for (size_t i = 0; tasks->root_count > 1 && i < tasks->root_count; i++) {
		struct task *leader = find_living(tasks, tgid_of(tasks->all[i]->id));

		if (leader)
			tasks->all[i]->leader = leader;
	}
}

/* An event without `inherit` keeps the kernel from swapping a root's context with a child's. */
static int pin_context(struct tasks *tasks, pid_t thread)
{
	const struct perf_event_attr attr = dummy_attr();
	const int fd =
		perf_fds_add(tasks->arena, &tasks->dummies, perf_open(&attr, thread, -1, -1, 0));

	if (fd < 0 && fd != -ESRCH)
		return FAIL(-fd, "cannot follow new threads: %s", strerror(-fd));
	return 0;
}

static int open_tasks(struct collector *self)
{
	struct tasks *tasks = (struct tasks *)self;
	const struct sites *sites = &self->pass->sites;

	tasks->scaler = scaler_make(tasks->arena, tasks->counters, NULL);
	tasks->reported = ARENA_NEW(tasks->arena, uint64_t, tasks->counters->words);
	tasks->records_due = ARENA_NEW(tasks->arena, size_t, sites->pid_count);
	add_roots(tasks, sites);
	if (tasks->options.live_rows)
		breakdown_add_roots(self->pass, tasks->options.row_kinds);
	for (size_t i = 0; i < sites->pid_count; i++)
		TRY(pin_context(tasks, sites->pids[i]));
	return 0;
}

void tasks_give_counters(struct pass *pass, pid_t id)
{
	/* This closes the counters of tasks that have exited. */
	records_drain(pass->tasks->records, false);
	tasks_find(pass->tasks, id)->own = task_counters_add(&pass->counters, pass->sites, id);
}

/* The last snapshot was taken before this drain, so every exit that it includes has its record. */
static void stop(struct collector *self)
{
	struct tasks *tasks = (struct tasks *)self;
	const uint64_t *snapshot = self->pass->snapshot, time_ns = self->pass->end_ns;
	const struct counters *counters = tasks->counters;
	uint64_t *rest = ARENA_NEW(tasks->arena, uint64_t, counters->words);

	records_drain(tasks->records, true);
	tasks->is_stopped = true;
	tasks->rings.lost += tasks->records->task_rings.losses.lost;
	tasks->rings.overflowed |= tasks->records->task_rings.losses.overflowed;
	for (size_t i = tasks->root_count; i < tasks->count; i++) {
		struct task *task = tasks->all[i];

		if (task->counts)
			continue;
		task->root->includes_descendants |= !task->own;
		tasks_finish(tasks, task,
		             task->own ? task_counters_remove(&self->pass->counters, task->own)
		                       : NULL,
		             time_ns);
	}
	for (size_t unit = 0, next = 0; unit < tasks->root_count; unit++) {
		memset(rest, 0, counters->words * sizeof *rest);
		for (; next < counters->group_count && counters->groups[next].unit == unit;
		     next++) {
			const struct open_group *open = &counters->groups[next];

			group_subtract(open, snapshot_group(snapshot, open),
			               snapshot_group(tasks->reported, open),
			               snapshot_group(rest, open));
		}
		tasks_finish(tasks, tasks->all[unit], rest, time_ns);
	}
}

static void add_rows(struct collector *self)
{
	const struct tasks *tasks = (struct tasks *)self;

	breakdown_add_task_list(self->pass, tasks->options.row_kinds, tasks->all, tasks->count,
	                        tasks->rings.overflowed);
	for (size_t i = tasks->roots_with_rings; i < tasks->root_count; i++)
		if (tasks->all[i]->includes_descendants)
			NOTE(self->pass->result, NOTE_NO_ROOM_FOR_RINGS);
}

static void close_tasks(struct collector *self)
{
	struct tasks *tasks = (struct tasks *)self;

	perf_fds_close(&tasks->dummies);
	for (size_t i = 0; i < tasks->count; i++)
		arena_free(&tasks->all[i]->scratch);
	number_map_free(&tasks->living);
}

void tasks_add(struct pass *pass, struct tasks_options options)
{
	struct records *records = records_of(pass);
	struct tasks *tasks = pass->tasks =
		collector_add(pass, sizeof *tasks,
	                      (struct collector){.adjust = exit_records_adjust,
	                                         .open = open_tasks,
	                                         .enable = exit_records_follow,
	                                         .stop = stop,
	                                         .finish = add_rows,
	                                         .close = close_tasks});

	tasks->options = options;
	tasks->arena = pass->arena;
	tasks->counters = pass->counters.first;
	tasks->records = records;
	records->follows_descendants = options.descendants;
	records_subscribe(records, (struct subscriber){.on_record = on_record, .context = tasks});
	tasks->roots_with_rings = SIZE_MAX;
}
