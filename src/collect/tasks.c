#include "collect/tasks.h"

#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "counter/attr.h"
#include "sys/files.h"
#include "sys/perf.h"

/* Where one counter's exit report goes in a snapshot. */
struct report {
	const struct open_group *open;
	size_t member; /* NO_INDEX for a group that only keeps the time */
};

/* How a record of a task's counts or of its name begins. */
struct ids {
	pid_t process, thread;
};

/* A record of a task's birth or death. */
struct lineage {
	pid_t process, parent_process, thread, parent_thread;
};

/*
 * When it switches between related tasks, the kernel trades their counters, and inherit_stat trades
 * the counts back by their place in a list. Multiplexing reorders that list, so the counts land on
 * other events. Since Linux 6.12, PERF_SAMPLE_READ on an inherited event prevents the trade.
 */
void tasks_ask_for_exit_record(struct perf_event_attr *attr, bool on_core)
{
	attr->inherit_stat = 1;
	if (on_core)
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_TID;
}

void tasks_prepare(const struct member *member, bool exit_records, struct perf_event_attr *attr)
{
	const bool keeps_time = !member && attr->disabled;

	rings_prepare(attr);
	if (exit_records && attr->inherit && (keeps_time || (member && !member->samples)))
		tasks_ask_for_exit_record(attr, member && member->encoding->pmu->kind == PMU_CORE);
}

size_t tasks_ring_count(const struct counters *counters, const struct cpulist *online)
{
	size_t count = online->count;

	for (size_t i = 0; i < counters->group_count; i++)
		count += MAX(counters->groups[i].member_count, 1);
	return count;
}

static int compare_tasks(const void *a, const void *b)
{
	return ((const struct task *)a)->id - ((const struct task *)b)->id;
}

static struct task *find_living(const struct tasks *tasks, pid_t id)
{
	struct task *const *found = tfind(&(struct task){.id = id}, &tasks->living, compare_tasks);

	return found ? *found : NULL;
}

static void add_living(struct tasks *tasks, struct task *task)
{
	if (!tsearch(task, &tasks->living, compare_tasks))
		out_of_memory();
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

static struct scaled_count *measure_task(struct tasks *tasks, const uint64_t *words)
{
	const struct selection *selection = tasks->counters->plan->selection;
	struct scaled_count *counts = arena_copy(tasks->arena, scaler_measure(tasks->scaler, words),
	                                         selection->event_count, sizeof *counts);

	for (size_t i = 0; i < selection->event_count; i++)
		if (event_is_shared(&selection->events[i]))
			counts[i].value = NAN;
	return counts;
}

/* words is NULL if the task's counts are not known. */
static void finish_task(struct tasks *tasks, struct task *task, const uint64_t *words,
                        uint64_t time_ns)
{
	if (words)
		task->counts = measure_task(tasks, words);
	if (words && task != task->root)
		for (size_t i = 0; i < tasks->counters->words; i++)
			tasks->reported[i] += words[i];
	if (tasks->on_done)
		tasks->on_done(tasks->context, task, time_ns);
	tdelete(task, &tasks->living, compare_tasks);
	arena_free(&task->scratch);
}

static void descend(struct task *task, const struct task *parent, pid_t process)
{
	task->has_parent = true;
	task->root = parent->root;
	task->leader = process == task->id ? task : parent->leader;
	if (!task->name[0])
		memcpy(task->name, parent->name, sizeof task->name);
}

/* One that was born while pcount attached has counters, but no record of its birth. */
static struct task *find_descendant(struct tasks *tasks, struct ids ids, const struct task *root)
{
	struct task *task = tasks_find(tasks, ids.thread);

	if (!task->has_parent && task != task->root) {
		const struct task *leader = find_living(tasks, ids.process);

		descend(task, leader && leader != task ? leader : root, ids.process);
	}
	return task;
}

static void on_exit_report(void *context, size_t tag, uint32_t type, const uint64_t *record,
                           uint64_t time_ns)
{
	struct tasks *tasks = context;
	const struct report *report = &tasks->reports[tag];
	const uint64_t *read = record + 1;
	struct ids ids;

	if (type != PERF_RECORD_READ)
		return;
	memcpy(&ids, record, sizeof ids);

	struct task *task = find_descendant(tasks, ids, tasks->all[report->open->unit]);

	if (task == task->root) /* a thread that took over the root's id by exec */
		return;
	if (!task->words)
		task->words = ARENA_NEW(&task->scratch, uint64_t, tasks->counters->words);

	uint64_t *words = task->words + report->open->offset;

	if (report->member != NO_INDEX)
		words[WORD_VALUES + report->member] = read[0];
	words[WORD_ENABLED] = MAX(words[WORD_ENABLED], read[WORD_ENABLED]);
	words[WORD_RUNNING] = MAX(words[WORD_RUNNING], read[WORD_RUNNING]);
	if (++task->reports == tasks->reports_due[report->open->unit])
		finish_task(tasks, task, task->words, time_ns);
}

static void on_birth(struct tasks *tasks, const uint64_t *record)
{
	struct lineage birth;

	memcpy(&birth, record, sizeof birth);

	const struct task *parent = find_descendant(
		tasks, (struct ids){birth.parent_process, birth.parent_thread}, tasks->all[0]);

	descend(tasks_find(tasks, birth.thread), parent, birth.process);
}

/* A thread that calls exec takes the id of its process, whose other threads have all exited. */
static struct task *find_successor(struct tasks *tasks, pid_t process)
{
	for (size_t i = tasks->count; i-- > tasks->root_count;) {
		struct task *task = tasks->all[i];

		if (task->leader->id != process || task->counts)
			continue;
		tdelete(task, &tasks->living, compare_tasks);
		task->id = process;
		add_living(tasks, task);
		return task;
	}
	return NULL;
}

static void on_name(struct tasks *tasks, const uint64_t *record)
{
	struct ids ids;

	memcpy(&ids, record, sizeof ids);

	struct task *task = find_living(tasks, ids.thread);

	if (!task && ids.thread == ids.process)
		task = find_successor(tasks, ids.process);
	if (!task &&
	    tasks->descendants) /* its birth may be in another CPU's ring, and come later */
		task = tasks_find(tasks, ids.thread);
	if (!task)
		return;
	snprintf(task->name, sizeof task->name, "%s", (const char *)(record + 1));
	if (task->leader != task && task->leader->id == task->id)
		memcpy(task->leader->name, task->name, sizeof task->name);
}

static void on_death(struct tasks *tasks, const uint64_t *record, uint64_t time_ns)
{
	struct lineage death;

	memcpy(&death, record, sizeof death);

	struct task *task = find_living(tasks, death.thread);

	if (task && task->thread_counters)
		finish_task(tasks, task,
		            task_counters_remove(tasks->all_counters, task->thread_counters),
		            time_ns);
}

static void on_life_event(void *context, size_t tag, uint32_t type, const uint64_t *record,
                          uint64_t time_ns)
{
	struct tasks *tasks = context;

	(void)tag;
	/* Whoever asks for names is also told of births. */
	if (type == PERF_RECORD_FORK && tasks->descendants)
		on_birth(tasks, record);
	else if (type == PERF_RECORD_COMM)
		on_name(tasks, record);
	else if (type == PERF_RECORD_EXIT)
		on_death(tasks, record, time_ns);
}

static int add_report(struct tasks *tasks, struct rings *rings, struct report report, int fd)
{
	TRY(rings_add(rings, &(struct ring_use){fd, on_exit_report, tasks, tasks->report_count}));
	*ARENA_PUSH(tasks->arena, tasks->reports, tasks->report_count) = report;
	tasks->reports_due[report.open->unit]++;
	return 0;
}

/* 0 if the thread is gone. */
static pid_t process_of(const struct task *task)
{
	return (pid_t)sys_read_labelled(0, "\nTgid:", LIVE_ROOT, "/proc/%d/status", task->id);
}

static void add_roots(struct tasks *tasks, const struct sites *sites)
{
	for (size_t i = 0; i < sites->pid_count; i++) {
		struct task *task = tasks_find(tasks, sites->pids[i]);
		const char *name = sys_read(&task->scratch, LIVE_ROOT, "/proc/%d/comm", task->id);

		task->root = task;
		snprintf(task->name, sizeof task->name, "%s", name ? name : "");
	}
	tasks->root_count = tasks->count;
	for (size_t i = 0; tasks->root_count > 1 && i < tasks->root_count; i++) {
		struct task *leader = find_living(tasks, process_of(tasks->all[i]));

		if (leader)
			tasks->all[i]->leader = leader;
	}
}

int tasks_open(struct tasks *tasks, const struct sites *sites, struct rings *rings)
{
	const struct counters *counters = tasks->counters;

	tasks->scaler = scaler_make(tasks->arena, counters, NULL);
	tasks->reported = ARENA_NEW(tasks->arena, uint64_t, counters->words);
	tasks->reports_due = ARENA_NEW(tasks->arena, size_t, sites->pid_count);
	add_roots(tasks, sites);
	for (size_t i = 0; sites->inherit && i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		if (!open->group)
			TRY(add_report(tasks, rings, (struct report){open, NO_INDEX},
			               open->reader));
		for (size_t j = 0; open->pid >= 0 && j < open->member_count; j++)
			if (!open->members[j].samples)
				TRY(add_report(tasks, rings, (struct report){open, j},
				               open->fds[j]));
	}
	return 0;
}

/* *fd is negative if the thread has exited. */
static int open_helper(struct tasks *tasks, const struct perf_event_attr *attr, pid_t thread,
                       int cpu, int *fd)
{
	*fd = perf_open(attr, thread, cpu, -1, 0);
	if (*fd >= 0)
		*ARENA_PUSH(tasks->arena, tasks->helpers, tasks->helper_count) = *fd;
	else if (*fd != -ESRCH)
		return FAIL(-*fd, "cannot follow new threads: %s", strerror(-*fd));
	return 0;
}

static int follow_on_cpu(struct tasks *tasks, const struct sites *sites, int cpu,
                         struct rings *rings)
{
	struct perf_event_attr attr = dummy_attr();
	int ring = -1, fd;

	rings_prepare(&attr);
	attr.inherit = attr.task = tasks->descendants;
	attr.comm = 1;
	for (size_t i = 0; i < sites->pid_count; i++) {
		TRY(open_helper(tasks, &attr, sites->pids[i], cpu, &fd));
		if (fd < 0)
			continue;
		if (ring < 0) {
			ring = fd;
			TRY(rings_add(rings, &(struct ring_use){ring, on_life_event, tasks, 0}));
		} else if (perf_redirect(fd, ring) < 0) {
			return FAIL_ERRNO("cannot share a ring buffer");
		}
	}
	return 0;
}

int tasks_follow_births(struct tasks *tasks, const struct sites *sites,
                        const struct cpulist *online, struct rings *rings)
{
	const struct perf_event_attr not_inherited = dummy_attr();
	int fd;

	/* Without it the kernel swaps a root's counters with a child's as it switches tasks. */
	for (size_t i = 0; i < sites->pid_count; i++)
		TRY(open_helper(tasks, &not_inherited, sites->pids[i], -1, &fd));
	for (size_t i = 0; i < online->count; i++)
		TRY(follow_on_cpu(tasks, sites, online->ids[i], rings));
	return 0;
}

void tasks_finish(struct tasks *tasks, const uint64_t *snapshot, uint64_t time_ns)
{
	const struct counters *counters = tasks->counters;
	uint64_t *rest = ARENA_NEW(tasks->arena, uint64_t, counters->words);

	for (size_t i = tasks->root_count; i < tasks->count; i++) {
		struct task *task = tasks->all[i];

		if (task->counts)
			continue;
		task->root->holds_others |= !task->thread_counters;
		finish_task(tasks, task,
		            task->thread_counters ? task_counters_remove(tasks->all_counters,
		                                                         task->thread_counters)
		                                  : NULL,
		            time_ns);
	}
	for (size_t unit = 0, next = 0; unit < tasks->root_count; unit++) {
		memset(rest, 0, counters->words * sizeof *rest);
		for (; next < counters->group_count && counters->groups[next].unit == unit;
		     next++) {
			const struct open_group *open = &counters->groups[next];

			for (size_t i = open->offset; i < open->offset + open->words; i++)
				rest[i] = snapshot[i] - MIN(tasks->reported[i], snapshot[i]);
		}
		finish_task(tasks, tasks->all[unit], rest, time_ns);
	}
}

void tasks_close(struct tasks *tasks)
{
	while (tasks->helper_count)
		perf_close(tasks->helpers[--tasks->helper_count]);
	for (size_t i = 0; i < tasks->count; i++) {
		tdelete(tasks->all[i], &tasks->living, compare_tasks);
		arena_free(&tasks->all[i]->scratch);
	}
}
