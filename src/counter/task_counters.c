#include "counter/task_counters.h"

#include <stdlib.h>
#include <string.h>

/* The size of a snapshot without the uncore groups, which come last and only `first` has. */
static size_t words_of_tasks(const struct counters *counters)
{
	for (size_t i = 0; i < counters->group_count; i++)
		if (counters->groups[i].pid < 0)
			return counters->groups[i].offset;
	return counters->words;
}

static void drop(struct thread_counters *own)
{
	*own->link = own->next;
	if (own->next)
		own->next->link = own->link;
	counters_close(&own->counters);
	free(own);
}

struct thread_counters *task_counters_add(struct task_counters *all, struct sites sites,
                                          pid_t thread)
{
	struct thread_counters *own = calloc(1, sizeof *own);

	if (!own)
		out_of_memory();
	if (!all->words) {
		all->exited_sum = ARENA_NEW(&all->arena, uint64_t, all->first->words);
		all->words = ARENA_NEW(&all->arena, uint64_t, all->first->words);
	}
	*own = (struct thread_counters){.next = all->threads, .link = &all->threads};
	if (own->next)
		own->next->link = &own->next;
	all->threads = own;

	sites.pids = &thread;
	sites.from_exec = false;
	sites.tasks_only = true;
	sites.turn = all->first->turn;

	const int outcome = counters_open(all->first->schedule, &sites, &own->counters);

	if (outcome < 0 || own->counters.words != words_of_tasks(all->first)) {
		/* With nothing open and no error, it was killed before it could run. */
		all->lost_threads |= outcome < 0 || own->counters.words;
		drop(own);
		return NULL;
	}
	if (all->on)
		counters_switch(&own->counters, true);
	return own;
}

static void add_thread(struct task_counters *all, const struct thread_counters *own, uint64_t *sum)
{
	memset(all->words, 0, own->counters.words * sizeof *all->words);
	counters_read(&own->counters, all->words);
	for (size_t i = 0; i < own->counters.words; i++)
		sum[i] += all->words[i];
}

const uint64_t *task_counters_remove(struct task_counters *all, struct thread_counters *own)
{
	add_thread(all, own, all->exited_sum);
	drop(own);
	return all->words;
}

void task_counters_switch(struct task_counters *all, bool on)
{
	all->on = on;
	counters_switch(all->first, on);
	for (struct thread_counters *own = all->threads; own; own = own->next)
		counters_switch(&own->counters, on);
}

void task_counters_switch_turn(struct task_counters *all, bool on)
{
	counters_switch_turn(all->first, on);
	for (struct thread_counters *own = all->threads; own; own = own->next)
		counters_switch_turn(&own->counters, on);
}

int task_counters_read(struct task_counters *all, uint64_t *snapshot)
{
	if (!all->words)
		return counters_read(all->first, snapshot);

	const size_t words = words_of_tasks(all->first);

	memset(snapshot, 0, words * sizeof *snapshot);

	const int outcome = counters_read(all->first, snapshot);

	for (size_t i = 0; i < words; i++)
		snapshot[i] += all->exited_sum[i];
	for (const struct thread_counters *own = all->threads; own; own = own->next)
		add_thread(all, own, snapshot);
	return outcome;
}

void task_counters_close(struct task_counters *all)
{
	for (struct thread_counters *own = all->threads, *next; own; own = next) {
		next = own->next;
		drop(own);
	}
	arena_free(&all->arena);
}
