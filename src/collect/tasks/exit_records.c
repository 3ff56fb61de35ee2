/* Asks the kernel for each exiting task's counts, and puts its records together as a snapshot. */
#include <sched.h>
#include <string.h>
#include <sys/wait.h>

#include "base/error.h"
#include "collect/tasks/tasks.h"
#include "counter/attr.h"
#include "sys/perf.h"

/* Where the exit records of one counter go in a snapshot. */
struct exit_ring {
	const struct open_group *open;
	size_t member; /* NO_INDEX for a clock group */
};

/*
 * On a context switch between related tasks, the kernel swaps their perf contexts, and inherit_stat
 * swaps the counts back by their position in a list. Multiplexing reorders that list, so counts end
 * up on the wrong events. Since Linux 6.12, PERF_SAMPLE_READ on an inherited event prevents the
 * swap.
 */
static void ask_for_exit_record(struct perf_event_attr *attr, bool on_core)
{
	attr->inherit_stat = 1;
	if (on_core)
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_TID;
}

/* Linux 5.13 to 6.18 send no record as an inheriting thread exits, unless they have 6.19's fix. */
bool kernel_sends_exit_records(const struct plan *plan)
{
	struct perf_event_attr attr = dummy_attr();
	struct perf_event_mmap_page *page;
	bool sends = false;
	/* An event without `inherit` keeps the kernel from swapping our context. */
	const int not_inherited = perf_open(&attr, 0, -1, -1, 0);
	bool on_core = false;

	for (size_t i = 0; i < plan->group_count; i++)
		on_core |= plan->groups[i].pmu->kind == PMU_CORE;
	attr.inherit = 1;
	ask_for_exit_record(&attr, on_core);
	const int fd = perf_open(&attr, 0, MAX(sched_getcpu(), 0), -1, 0);

	if (!perf_map(fd, 1, &page)) {
		const pid_t child = fork();

		if (!child)
			_exit(0);
		if (child > 0)
			waitpid(child, NULL, 0);
		sends = page->data_head;
		perf_unmap(page, 1);
	}
	perf_close(fd);
	perf_close(not_inherited);
	return sends;
}

void exit_records_adjust(struct collector *self, const struct scheduled_counter *counter,
                         struct perf_event_attr *attr)
{
	const bool is_clock_group = !counter && attr->disabled;

	rings_prepare(attr);
	if (((struct tasks *)self)->options.exit_records && attr->inherit &&
	    (is_clock_group || (counter && !counter->samples)))
		ask_for_exit_record(attr, counter && counter->pmu_kind == PMU_CORE);
}

static size_t count_rings(const struct counters *counters, const struct cpulist *online)
{
	size_t count = online->count;

	for (size_t i = 0; i < counters->group_count; i++)
		count += MAX(counters->groups[i].member_count, 1);
	return count;
}

void exit_records_apply(struct tasks *tasks, const struct record *record)
{
	const struct exit_ring *ring = &tasks->exit_rings[record->tag];
	const struct counter_reading *read = (const void *)(record->words + 1);
	struct task *task =
		tasks_find_descendant(tasks, record->task, tasks->all[ring->open->unit]);

	if (task == task->root) /* a thread that took over the root's id by exec */
		return;
	if (!task->words)
		task->words = ARENA_NEW(&task->scratch, uint64_t, tasks->counters->words);

	struct group_reading *group = snapshot_group(task->words, ring->open);

	if (ring->member != NO_INDEX)
		group->values[ring->member] = read->value;
	group->enabled_ns = MAX(group->enabled_ns, read->enabled_ns);
	group->running_ns = MAX(group->running_ns, read->running_ns);
	if (++task->record_count == tasks->records_due[ring->open->unit])
		tasks_finish(tasks, task, task->words, record->time_ns);
}

static int add_exit_ring(struct tasks *tasks, struct exit_ring ring, int fd)
{
	TRY(records_add_ring(tasks->records,
	                     &(struct ring_use){fd, tasks, tasks->exit_ring_count, &tasks->rings},
	                     tasks->exit_ring_bytes));
	*ARENA_PUSH(tasks->arena, tasks->exit_rings, tasks->exit_ring_count) = ring;
	tasks->records_due[ring.open->unit]++;
	return 0;
}

static int add_exit_rings(struct tasks *tasks, const struct open_group *open)
{
	if (!open->group)
		TRY(add_exit_ring(tasks, (struct exit_ring){open, NO_INDEX}, open->reader));
	for (size_t i = 0; open->pid >= 0 && i < open->member_count; i++)
		if (!open->members[i]->samples)
			TRY(add_exit_ring(tasks, (struct exit_ring){open, i}, open->fds[i]));
	return 0;
}

/* The descendants of a root that gets no rings stay in its counts, like those that still run. */
int exit_records_follow(struct collector *self)
{
	struct tasks *tasks = (struct tasks *)self;
	const struct counters *counters = tasks->counters;

	if (!self->pass->sites.inherit || !tasks->options.exit_records)
		return 0;
	tasks->exit_ring_bytes =
		ring_size_for(count_rings(counters, machine_online(self->pass->machine)));
	for (size_t i = 0; i < counters->group_count; i++) {
		if (add_exit_rings(tasks, &counters->groups[i]) < 0) {
			tasks->records_due[counters->groups[i].unit] = SIZE_MAX;
			tasks->roots_with_rings = counters->groups[i].unit;
			break;
		}
	}
	return 0;
}
