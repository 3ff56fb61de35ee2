#include "collect/profile/thread_states.h"

#include <stdio.h>
#include <stdlib.h>

#include "sys/files.h"

enum { FIRST_SWEEP = 4096 };

struct followed_thread *thread_states_find(const struct thread_states *states, pid_t id)
{
	return number_map_get(&states->living, (uint32_t)id);
}

/* `time_ns` is the real time, and `counted_ns` the time counted. */
static void enter(struct thread_states *states, struct followed_thread *thread,
                  enum thread_state state, uint64_t time_ns, uint64_t counted_ns)
{
	const uint64_t ns = counted_ns - MIN(thread->since_ns, counted_ns);

	states->times.ns[thread->state] += ns;
	states->times.spells[thread->state] += ns > 0;
	thread->times.ns[thread->state] += ns;
	thread->times.spells[thread->state] += ns > 0;
	thread->since_ns += ns;
	if (ns && thread->state == THREAD_BLOCKED)
		states->on_blocked(states->context, thread,
		                   time_ns < thread->stack_read_ns ? 0 : thread->stack, ns);
	if (state != THREAD_BLOCKED)
		thread->stack_read_ns = thread->stack = 0;
	thread->state = state;
}

/* A thread has a clock on each CPU, and leaves a part of a period on each. */
static void end_thread(struct thread_states *states, struct followed_thread *thread,
                       uint64_t time_ns, uint64_t counted_ns)
{
	enter(states, thread, THREAD_RUNNING, time_ns, counted_ns);
	states->tails_ns +=
		states->clock_period_ns * (uint64_t)MAX(__builtin_popcountll(thread->cpus), 1);
	states->ended++;
	thread->has_ended = true;
	number_map_remove(&states->living, (uint32_t)thread->ids.thread);
}

/* Frees the threads that nothing refers to, so that a long run of short tasks takes no more memory.
 */
static void sweep(struct thread_states *states)
{
	size_t kept = 0;

	for (size_t i = 0; i < states->count; i++)
		if (states->all[i]->has_ended && !states->all[i]->log_entries && !states->keeps_all)
			free(states->all[i]);
		else
			states->all[kept++] = states->all[i];
	states->count = kept;
	states->count_to_sweep = 2 * kept + FIRST_SWEEP;
}

static struct followed_thread *start_thread(struct thread_states *states, struct task_ids ids,
                                            enum thread_state state, uint64_t counted_ns)
{
	struct followed_thread *thread = malloc(sizeof *thread),
			       *same_id = thread_states_find(states, ids.thread);

	if (!thread)
		out_of_memory();
	if (same_id) /* the record of its exit was lost */
		end_thread(states, same_id, 0, same_id->since_ns);
	if (states->count >= states->count_to_sweep)
		sweep(states);
	*thread = (struct followed_thread){
		.ids = ids, .start_ns = counted_ns, .state = state, .since_ns = counted_ns};
	*ARENA_PUSH(&states->arena, states->all, states->count) = thread;
	number_map_put(&states->living, (uint32_t)ids.thread, thread);
	return thread;
}

/* The file reads "ID (NAME) STATE ...". */
struct followed_thread *thread_states_attach(struct thread_states *states, struct task_ids ids)
{
	struct arena scratch = {0};
	const char *stat =
		sys_read(&scratch, LIVE_ROOT, "/proc/%d/task/%d/stat", ids.thread, ids.thread);
	const char *name = stat ? strchr(stat, '(') : NULL, *end = name ? strrchr(name, ')') : NULL;
	const bool runs = end && starts_with(end, ") R");
	struct followed_thread *thread =
		start_thread(states, ids, runs ? THREAD_RUNNING : THREAD_BLOCKED, 0);

	if (end)
		snprintf(thread->name, sizeof thread->name, "%.*s", (int)(end - name - 1),
		         name + 1);
	if (!end || starts_with(end, ") Z"))
		thread->since_ns = UINT64_MAX; /* so it gets no time */
	arena_free(&scratch);
	return thread;
}

static void apply_switch(struct thread_states *states, struct followed_thread *thread,
                         const struct record *record, uint64_t counted_ns)
{
	const unsigned misc = record->header->misc;
	enum thread_state state = THREAD_RUNNING;

	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		state = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_RUNNABLE
		                                                   : THREAD_BLOCKED;
	else if (thread->state ==
	         THREAD_RUNNING) /* /proc shows a thread that waits for a CPU as running */
		thread->state = THREAD_RUNNABLE;
	thread->cpus |= 1ULL << record->tag % 64;
	enter(states, thread, state, record->time_ns, counted_ns);
}

/* Any thread that calls exec takes over the id of its process, whose other threads have exited. */
static struct followed_thread *take_over(struct thread_states *states, const struct record *record,
                                         uint64_t counted_ns)
{
	for (size_t i = 0; i < states->count; i++)
		if (!states->all[i]->has_ended &&
		    states->all[i]->ids.process == record->task.process)
			end_thread(states, states->all[i], record->time_ns, counted_ns);
	return start_thread(states, record->task, THREAD_RUNNING, counted_ns);
}

void thread_states_apply(struct thread_states *states, const struct record *record,
                         uint64_t counted_ns)
{
	struct followed_thread *thread = thread_states_find(states, record->task.thread);

	if (record->type == PERF_RECORD_FORK && states->follows_forks) {
		thread = start_thread(states, record->task, THREAD_RUNNABLE, counted_ns);

		const struct followed_thread *parent =
			thread_states_find(states, record->parent.thread);

		if (parent && parent != thread)
			memcpy(thread->name, parent->name, sizeof thread->name);
	} else if (record->is_exec && !thread) {
		thread = take_over(states, record, counted_ns);
	}
	/* An exiting thread may be switched out after the record of its exit. */
	if (!thread)
		return;
	if (record->type == PERF_RECORD_SWITCH)
		apply_switch(states, thread, record, counted_ns);
	else if (record->type == PERF_RECORD_COMM)
		snprintf(thread->name, sizeof thread->name, "%s", record->name);
	else if (record->type == PERF_RECORD_EXIT)
		end_thread(states, thread, record->time_ns, counted_ns);
}

void thread_states_end(struct thread_states *states, uint64_t counted_ns)
{
	for (size_t i = 0; i < states->count; i++)
		if (!states->all[i]->has_ended)
			end_thread(states, states->all[i], UINT64_MAX, counted_ns);
	sweep(states);
}

void thread_states_free(struct thread_states *states)
{
	while (states->count)
		free(states->all[--states->count]);
	number_map_free(&states->living);
	arena_free(&states->arena);
}
