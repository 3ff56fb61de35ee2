#include "collect/ptrace/pin/pinned_counters.h"

#include <sys/resource.h>
#include <sys/syscall.h>

/* Inherited counters stay open to the end, so after this many no thread gets its own any more. */
enum { MOST_WHOLE_LISTS = 4 };
/* A task runs for a moment before it gets counters, and the kernel's clocks differ a little. */
enum { TASK_START_US = 50, CLOCK_ERROR_PARTS = 100 };

/* Its counters stay open until it is gone, since its exit is work too. */
struct exiting_thread {
	pid_t id;
	struct thread_counters *counters;
};

static void give_one_cpu(struct pinned_counters *all, struct traced_task *task)
{
	struct sites sites = all->pass->sites;

	sites.cpus = (struct cpulist){&all->pass->target->pin.ids[task->placement.place], 1};
	sites.inherit = false;
	task->own_counters = task_counters_add(&all->pass->counters, sites, task->id);
	all->one_cpu_count += task->own_counters != NULL;
}

static void give_whole_list(struct pinned_counters *all, const struct traced_task *task)
{
	pin_check_follow(all->pass->pin_check, task->id);
	task_counters_add(&all->pass->counters, all->pass->sites, task->id);
	all->whole_list_count++;
}

static void take_away(struct pinned_counters *all, struct thread_counters *counters)
{
	task_counters_remove(&all->pass->counters, counters);
	all->one_cpu_count--;
}

static void close_exited(struct pinned_counters *all)
{
	for (size_t i = all->exiting_count; i--;) {
		if (!syscall(SYS_tgkill, all->pass->command.pid, all->exiting[i].id, 0))
			continue;
		take_away(all, all->exiting[i].counters);
		all->exiting[i] = all->exiting[--all->exiting_count];
	}
}

/* Opens the new counters first, since closing the last software event patches the kernel. */
static void begin(struct pinned_counters *all, struct traced_task *first_thread)
{
	struct pass *pass = all->pass;
	const size_t whole_list_fds = pass->counters.first->fd_count;
	struct rlimit limit = {0};

	/* Each kind of counters gets half of the descriptors. */
	getrlimit(RLIMIT_NOFILE, &limit);
	if (!whole_list_fds || limit.rlim_cur / 2 < MOST_WHOLE_LISTS * whole_list_fds)
		return;
	all->most_one_cpu = limit.rlim_cur / 2 / whole_list_fds * pass->sites.cpus.count;
	give_one_cpu(all, first_thread);
	task_counters_close_first(&pass->counters);
	pin_check_unfollow(pass->pin_check);
}

void pinned_counters_clone(struct pinned_counters *all, struct traced_task *parent,
                           struct traced_task *child, bool stays_pinned)
{
	if (all->may_begin && stays_pinned)
		begin(all, parent);
	all->may_begin = false;
	if (!parent->own_counters)
		return;
	close_exited(all);
	if (stays_pinned && all->one_cpu_count < all->most_one_cpu &&
	    all->whole_list_count < MOST_WHOLE_LISTS) {
		child->needs = NEEDS_ONE_CPU;
		return;
	}
	/* Inheriting is cheaper than opening, should the parent start more such tasks. */
	child->needs = NEEDS_WHOLE_LIST;
	pinned_counters_widen(all, parent);
}

void pinned_counters_first_stop(struct pinned_counters *all, struct traced_task *task)
{
	all->new_tasks += task->needs != NEEDS_NO_COUNTERS;
	if (task->needs == NEEDS_ONE_CPU && task->placement.is_pinned)
		give_one_cpu(all, task);
	else if (task->needs != NEEDS_NO_COUNTERS)
		give_whole_list(all, task);
}

void pinned_counters_widen(struct pinned_counters *all, struct traced_task *task)
{
	if (!task->own_counters)
		return;
	give_whole_list(all, task);
	take_away(all, task->own_counters);
	task->own_counters = NULL;
}

void pinned_counters_exiting(struct pinned_counters *all, struct traced_task *task)
{
	if (task->own_counters)
		*ARENA_PUSH(all->pass->arena, all->exiting, all->exiting_count) =
			(struct exiting_thread){task->id, task->own_counters};
	task->own_counters = NULL;
}

/* The CPU time of tasks that ptrace did not report; 0 if there were none, or it is not known. */
static uint64_t untraced_ns(const struct pinned_counters *all)
{
	const struct pass *pass = all->pass;
	const struct counters *first = pass->counters.first;
	const uint64_t whole_ns = pass->command.cpu_ns;
	uint64_t seen_ns = pass->counters.sum.elsewhere_ns;

	if (!pass->counters.first_is_closed || pass->counters.lost_threads)
		return 0;
	/* The first group never waits for a counter, and there is one on each CPU. */
	for (size_t i = 0; i < first->group_count; i++)
		if (first->groups[i].group == first->groups->group)
			seen_ns += snapshot_group(pass->snapshot, &first->groups[i])->running_ns;

	const uint64_t usual_ns = all->new_tasks * TASK_START_US * NS_PER_US +
	                          whole_ns / CLOCK_ERROR_PARTS + NS_PER_MS;

	return whole_ns > seen_ns + usual_ns ? whole_ns - seen_ns : 0;
}

static void note_missed(struct result *result, enum note_code code, uint64_t missed_ns)
{
	if (!missed_ns)
		return;
	result_mark_partial(result);
	NOTE(result, code, .figures = {(double)missed_ns / NS_PER_MS});
}

void pinned_counters_finish(const struct pinned_counters *all)
{
	note_missed(all->pass->result, NOTE_THREAD_LEFT_ITS_CPU,
	            all->pass->counters.sum.elsewhere_ns);
	note_missed(all->pass->result, NOTE_UNTRACED_TASKS, untraced_ns(all));
}
