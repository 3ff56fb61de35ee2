/*
 * Finds traced tasks by ID, and finds those that have a wait status.
 *
 * A wait for any child scans all traced tasks, so one for each stop would take quadratic time.
 * SIGCHLD names the task that stopped, but signals that come together are merged. So with many
 * tasks, this tries the sender and the tasks that ran last, and spaces the scans out.
 */
#include "collect/ptrace/traced_tasks.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/clock.h"
#include "sys/perf.h"

enum {
	MANY_TASKS = 128,
	SCAN_GAP_NS = 400,    /* for each task; several times what scanning it takes */
	SCANS_PER_SWEEP = 16, /* asking each task in turn costs about this many scans */
};

struct traced_tasks traced_tasks_make(struct arena *arena)
{
	return (struct traced_tasks){arena, .each_wait_scans = linux_is_before("5.14"),
	                             .timer_fd = -1};
}

struct traced_task *traced_tasks_find(const struct traced_tasks *tasks, pid_t id)
{
	return number_map_get(&tasks->by_id, (uint64_t)id);
}

struct traced_task *traced_tasks_find_or_add(struct traced_tasks *tasks, pid_t id)
{
	struct traced_task *task = traced_tasks_find(tasks, id);

	if (task)
		return task;
	task = allocate_zeroed(1, sizeof *task);
	*task = (struct traced_task){.id = id, .index = tasks->count};
	*ARENA_PUSH(tasks->arena, tasks->items, tasks->count) = task;
	number_map_put(&tasks->by_id, (uint64_t)id, task);
	return task;
}

void traced_tasks_remove(struct traced_tasks *tasks, struct traced_task *task)
{
	number_map_remove(&tasks->by_id, (uint64_t)task->id);
	tasks->items[task->index] = tasks->items[--tasks->count];
	tasks->items[task->index]->index = task->index;
	tasks->sweep_left = MIN(tasks->sweep_left, tasks->count);
	free(task);
}

void traced_tasks_rename(struct traced_tasks *tasks, struct traced_task *task, pid_t id)
{
	number_map_remove(&tasks->by_id, (uint64_t)task->id);
	task->id = id;
	number_map_put(&tasks->by_id, (uint64_t)id, task);
}

void traced_tasks_close(struct traced_tasks *tasks)
{
	while (tasks->count)
		traced_tasks_remove(tasks, *tasks->items);
	number_map_free(&tasks->by_id);
	if (tasks->timer_fd >= 0)
		close(tasks->timer_fd);
}

void traced_tasks_expect(struct traced_tasks *tasks, pid_t id)
{
	for (size_t i = 0; i < RECENT_TASKS; i++)
		if (tasks->recent[i] == id)
			return;
	tasks->recent[tasks->next_recent++ % RECENT_TASKS] = id;
}

static int peek(idtype_t type, pid_t id, siginfo_t *info)
{
	return waitid(type, (id_t)id, info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

static bool has_status(pid_t id, siginfo_t *info)
{
	return id > 0 && !peek(P_PID, id, info) && info->si_pid;
}

static bool find_likely(struct traced_tasks *tasks, pid_t signalled, siginfo_t *info)
{
	if (has_status(signalled, info))
		return true;
	while (tasks->recent_tried < RECENT_TASKS) {
		const pid_t id = tasks->recent[tasks->recent_tried++];

		if (id && traced_tasks_find(tasks, id) && has_status(id, info))
			return true;
	}
	while (tasks->sweep_left)
		if (has_status(tasks->items[--tasks->sweep_left]->id, info))
			return true;
	return false;
}

/* Returns false if the scan cannot be put off, because it is due or there is no timer. */
static bool postpone_scan(const struct traced_tasks *tasks)
{
	return monotonic_ns() < tasks->next_scan_ns &&
	       !timer_set(tasks->timer_fd, tasks->next_scan_ns, 0);
}

static int scan(struct traced_tasks *tasks, siginfo_t *info)
{
	const int outcome = peek(P_ALL, 0, info);

	if (!info->si_pid) {
		tasks->scans_in_a_row = 0;
		tasks->next_scan_ns = monotonic_ns() + tasks->count * SCAN_GAP_NS;
	} else if (++tasks->scans_in_a_row % SCANS_PER_SWEEP == 0) {
		tasks->sweep_left = tasks->count;
	}
	return outcome;
}

int traced_tasks_peek(struct traced_tasks *tasks, pid_t signalled, siginfo_t *info)
{
	tasks->owes_scan = false;
	if (tasks->count < MANY_TASKS || tasks->each_wait_scans)
		return peek(P_ALL, 0, info);
	if (tasks->timer_fd < 0)
		tasks->timer_fd = timer_open();
	if (find_likely(tasks, signalled, info))
		return 0;
	tasks->owes_scan = postpone_scan(tasks);

	const int outcome = tasks->owes_scan ? 0 : scan(tasks, info);

	if (!info->si_pid)
		tasks->recent_tried = 0;
	return outcome;
}
