#include "collect/profile/thread_states.h"

#include <stdio.h>
#include <stdlib.h>

#include "sys/files.h"

enum { FIRST_SWEEP = 4096 };
/* The kernel adds to a running thread's sum at each tick, and ticks are at most this long. */
enum { LONGEST_TICK_NS = 10000000 };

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

static void add_error(struct thread_states *states, struct followed_thread *thread, uint64_t ns)
{
	states->times.error_ns += ns;
	thread->times.error_ns += ns;
}

/* The most by which the booked times may differ from the true ones at the last reading. */
static uint64_t most_lag_ns(const struct followed_thread *thread)
{
	const uint64_t tick_ns = MIN(thread->read_ns - thread->start_ns, LONGEST_TICK_NS);

	return thread->unbooked_ns + (thread->reading.is_blocked ? 0 : tick_ns);
}

/* The start of the time that the next reading must explain. */
static uint64_t unread_since(const struct followed_thread *thread, uint64_t counted_ns)
{
	return MIN(thread->reading.is_blocked ? thread->read_ns : thread->since_ns, counted_ns);
}

/* Takes what a sum has gained, up to a limit. The rest stays for the next reading. */
static uint64_t take_gain(uint64_t *booked_ns, uint64_t sum_ns, uint64_t most_ns)
{
	const uint64_t ns = MIN(sum_ns - MIN(*booked_ns, sum_ns), most_ns);

	*booked_ns += ns;
	return ns;
}

/*
 * Books the time since the last reading. If only one wait lies in it, its blocked time is put next
 * to the rest of that wait, and so keeps its stack.
 */
static void book_reading(struct thread_states *states, struct followed_thread *thread,
                         struct thread_reading now, uint64_t time_ns, uint64_t counted_ns)
{
	struct thread_reading *last = &thread->reading;
	const uint64_t blocks = now.blocks - last->blocks, waits = blocks + last->is_blocked;
	uint64_t at_ns = unread_since(thread, counted_ns);

	if (last->is_blocked && now.is_blocked && !blocks)
		return;

	const uint64_t running_ns =
		take_gain(&last->running_ns, now.running_ns, counted_ns - at_ns);
	const uint64_t rest_ns = counted_ns - at_ns - running_ns;
	/* With no wait, the rest is running that the sum still lacks, or else waiting for a CPU. */
	const uint64_t least_ns = waits ? 0 : rest_ns - MIN(rest_ns, LONGEST_TICK_NS);
	const uint64_t runnable_ns = take_gain(
		&last->runnable_ns, MAX(now.runnable_ns, last->runnable_ns + least_ns), rest_ns);

	if (last->is_blocked && !blocks)
		at_ns += rest_ns - runnable_ns;
	enter(states, thread, THREAD_RUNNABLE, time_ns - (counted_ns - at_ns), at_ns);
	enter(states, thread, THREAD_RUNNING, time_ns, at_ns + runnable_ns);
	enter(states, thread, waits ? THREAD_BLOCKED : THREAD_RUNNING, time_ns,
	      at_ns + runnable_ns + running_ns);
	/* A single new wait stays open, and so does running that the next reading will add. */
	if (now.is_blocked ? waits != 1 : waits > 0)
		enter(states, thread, now.is_blocked ? THREAD_BLOCKED : THREAD_RUNNING, time_ns,
		      counted_ns);
	states->times.read_switches += now.switches - last->switches;
	thread->times.read_switches += now.switches - last->switches;
	thread->cpus = UINT64_MAX;
	thread->unbooked_ns = (uint64_t)(llabs((int64_t)(now.running_ns - last->running_ns)) +
	                                 llabs((int64_t)(now.runnable_ns - last->runnable_ns)));
	last->blocks = now.blocks;
	last->switches = now.switches;
	last->is_blocked = now.is_blocked;
}

static void apply_reading(struct thread_states *states, struct followed_thread *thread,
                          const struct record *record, uint64_t counted_ns)
{
	struct thread_reading now;

	memcpy(&now, record->words + 1, sizeof now);
	if (thread->is_read) {
		book_reading(states, thread, now, record->time_ns, counted_ns);
	} else {
		thread->reading = now;
		thread->unbooked_ns = 0;
		/* The kernel adds a whole wait for a CPU when it ends, and this part is booked. */
		if (thread->state == THREAD_RUNNABLE)
			thread->reading.runnable_ns +=
				counted_ns - MIN(thread->since_ns, counted_ns);
		if (!now.is_blocked || thread->state != THREAD_BLOCKED)
			enter(states, thread, now.is_blocked ? THREAD_BLOCKED : THREAD_RUNNING,
			      record->time_ns, counted_ns);
	}
	thread->read_ns = counted_ns;
	/* What one reading lacks comes with the next, so only the first and last add errors. */
	if (!thread->is_read || now.is_last)
		add_error(states, thread, most_lag_ns(thread));
	thread->is_read = states->is_reading = !now.is_last;
}

/* A thread cannot be read after its exit. Unless it was in a long wait, assume its usual split. */
static void guess_last_reading(struct thread_states *states, struct followed_thread *thread,
                               uint64_t time_ns, uint64_t counted_ns)
{
	const uint64_t *ns = thread->times.ns;
	const uint64_t unread_ns = counted_ns - unread_since(thread, counted_ns);
	const double scale = (double)unread_ns / (double)(1 + ns[THREAD_RUNNING] +
	                                                  ns[THREAD_RUNNABLE] + ns[THREAD_BLOCKED]);
	struct thread_reading guess = thread->reading;

	add_error(states, thread, unread_ns + most_lag_ns(thread));
	if (guess.is_blocked && thread->since_ns < thread->read_ns)
		return;
	guess.running_ns += (uint64_t)(scale * (double)(1 + ns[THREAD_RUNNING]));
	guess.runnable_ns += (uint64_t)(scale * (double)ns[THREAD_RUNNABLE]);
	guess.blocks += 2;
	book_reading(states, thread, guess, time_ns, counted_ns);
}

/* A thread has a clock on each CPU, and leaves a part of a period on each. */
static void end_thread(struct thread_states *states, struct followed_thread *thread,
                       uint64_t time_ns, uint64_t counted_ns)
{
	const size_t cpus = thread->cpus == UINT64_MAX ? states->cpu_count
	                                               : (size_t)__builtin_popcountll(thread->cpus);

	if (thread->is_read)
		guess_last_reading(states, thread, time_ns, counted_ns);
	enter(states, thread, THREAD_RUNNING, time_ns, counted_ns);
	states->tails_ns += states->clock_period_ns * MAX(cpus, 1);
	states->ended++;
	thread->has_ended = true;
	number_map_remove(&states->living, (uint32_t)thread->ids.thread);
}

/* Frees the threads that nothing refers to, so that a long run of short tasks stays small. */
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
	struct followed_thread *thread = allocate_zeroed(1, sizeof *thread);
	struct followed_thread *same_id = thread_states_find(states, ids.thread);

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
	SCRATCH_ARENA(scratch);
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
	else if (thread->state == THREAD_RUNNING) /* as /proc said, though it waited for a CPU */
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

		thread->is_read = states->is_reading;
		thread->read_ns = counted_ns;
		if (parent && parent != thread)
			memcpy(thread->name, parent->name, sizeof thread->name);
	} else if (record->is_exec && !thread) {
		thread = take_over(states, record, counted_ns);
	}
	/* An exiting thread may be switched out after the record of its exit. */
	if (!thread)
		return;
	if (record->type == PERF_RECORD_SWITCH && !thread->is_read)
		apply_switch(states, thread, record, counted_ns);
	else if (record->type == RECORD_THREAD_READING)
		apply_reading(states, thread, record, counted_ns);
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
