#include "collect/profile/thread_states.h"

#include <stdlib.h>
#include <string.h>

#include "sys/files.h"

struct followed_thread {
	struct followed_thread *next;
	pid_t id, process;
	enum thread_state state;
	uint64_t since_ns;
	uint32_t stack;
};

/* The first words of PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct fork_ids {
	pid_t process, parent_process, thread, parent_thread;
};

/* The link to the thread, or the NULL at the end of its bucket. */
static struct followed_thread **find(struct thread_states *states, pid_t id)
{
	struct followed_thread **link = &states->buckets[(unsigned)id % THREAD_BUCKETS];

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

static void add_time(struct thread_states *states, struct followed_thread *thread, uint64_t time_ns)
{
	const uint64_t ns = states->is_counting ? time_ns - MIN(thread->since_ns, time_ns) : 0;

	states->sums_ns[thread->state] += ns;
	if (ns && thread->state == THREAD_BLOCKED)
		states->on_blocked(states->context, thread->stack, ns);
	thread->since_ns = time_ns;
}

static void enter(struct thread_states *states, struct task_ids ids, enum thread_state state,
                  uint64_t time_ns)
{
	struct followed_thread **link = find(states, ids.thread), *thread = *link;

	if (thread)
		add_time(states, thread, time_ns);
	else if (!(thread = *link = calloc(1, sizeof *thread)))
		out_of_memory();
	*thread = (struct followed_thread){
		thread->next, ids.thread, ids.process,
		state,        time_ns,    state == THREAD_BLOCKED ? thread->stack : 0};
}

static void forget(struct thread_states *states, struct followed_thread **link, uint64_t time_ns)
{
	struct followed_thread *thread = *link;

	if (!thread)
		return;
	add_time(states, thread, time_ns);
	*link = thread->next;
	free(thread);
}

/* If `process` is 0, it forgets every thread. */
static void forget_process(struct thread_states *states, pid_t process, uint64_t time_ns)
{
	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		for (struct followed_thread **link = &states->buckets[i]; *link;)
			if (!process || (*link)->process == process)
				forget(states, link, time_ns);
			else
				link = &(*link)->next;
}

void thread_states_attach(struct thread_states *states, pid_t thread)
{
	struct arena scratch = {0};
	const char *stat = sys_read(&scratch, LIVE_ROOT, "/proc/%d/task/%d/stat", thread, thread);
	const char *after_name = stat ? strrchr(stat, ')') : NULL;

	if (after_name && !starts_with(after_name, ") Z"))
		enter(states, (struct task_ids){0, thread},
		      starts_with(after_name, ") R") ? THREAD_RUNNING : THREAD_BLOCKED, 0);
	arena_free(&scratch);
}

static void apply_switch(struct thread_states *states, struct task_ids ids, unsigned misc,
                         uint64_t time_ns)
{
	struct followed_thread *thread = *find(states, ids.thread);

	if (misc & PERF_RECORD_MISC_SWITCH_OUT) {
		/* An exiting thread may be switched out after the record of its exit. */
		if (thread)
			enter(states, ids,
			      misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_RUNNABLE
			                                                 : THREAD_BLOCKED,
			      time_ns);
		return;
	}
	/* /proc shows a thread that waits for a CPU as running. */
	if (thread && thread->state == THREAD_RUNNING)
		thread->state = THREAD_RUNNABLE;
	if (thread)
		enter(states, ids, THREAD_RUNNING, time_ns);
}

/* Any thread that calls exec takes over the id of its process, whose other threads have exited. */
static void apply_exec(struct thread_states *states, struct task_ids ids, uint64_t time_ns)
{
	if (!*find(states, ids.thread))
		forget_process(states, ids.process, time_ns);
	enter(states, ids, THREAD_RUNNING, time_ns);
}

void thread_states_apply(struct thread_states *states, const struct record_copy *record)
{
	const struct perf_event_header *header = &record->header;
	struct task_ids ids;
	struct fork_ids fork;

	memcpy(&ids, record->words, sizeof ids);
	memcpy(&fork, record->words, sizeof fork);
	if (header->type == PERF_RECORD_SWITCH)
		apply_switch(states, ids, header->misc, record->time_ns);
	else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
		apply_exec(states, ids, record->time_ns);
	else if (header->type == PERF_RECORD_FORK && states->follows_forks)
		enter(states, (struct task_ids){fork.process, fork.thread}, THREAD_RUNNABLE,
		      record->time_ns);
	else if (header->type == PERF_RECORD_EXIT)
		forget(states, find(states, fork.thread), record->time_ns);
}

void thread_states_set_stack(struct thread_states *states, pid_t thread, uint32_t stack)
{
	struct followed_thread *found = *find(states, thread);

	if (found)
		found->stack = stack;
}

void thread_states_count(struct thread_states *states, bool on, uint64_t time_ns)
{
	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		for (struct followed_thread *thread = states->buckets[i]; thread;
		     thread = thread->next)
			add_time(states, thread, time_ns);
	states->is_counting = on;
}

void thread_states_free(struct thread_states *states)
{
	states->is_counting = false;
	forget_process(states, 0, 0);
}
