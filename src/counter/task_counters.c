#include "counter/task_counters.h"

#include <assert.h>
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

/* Returns false unless it has all the groups and members that `first` has on those CPUs. */
static bool find_offsets(const struct counters *first, struct thread_counters *own,
                         const struct cpulist *cpus)
{
	struct counters *counters = &own->counters;
	size_t found = 0;

	own->offsets = ARENA_NEW(&counters->arena, size_t, counters->group_count);
	for (size_t i = 0; i < first->group_count && first->groups[i].pid >= 0; i++) {
		const struct open_group *open = &first->groups[i];

		if (open->cpu >= 0 && !cpulist_has(cpus, open->cpu)) {
			own->has_fewer_cpus = true;
			continue;
		}
		if (found == counters->group_count ||
		    counters->groups[found].group != open->group ||
		    counters->groups[found].member_count != open->member_count)
			return false;
		own->offsets[found++] = open->offset;
	}
	return found == counters->group_count;
}

struct thread_counters *task_counters_add(struct task_counters *all, struct sites sites,
                                          pid_t thread)
{
	struct thread_counters *own = allocate_zeroed(1, sizeof *own);

	if (!all->words) {
		all->closed.words = ARENA_NEW(&all->arena, uint64_t, all->first->words);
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

	if (outcome < 0 || !find_offsets(all->first, own, &sites.cpus)) {
		/* With nothing open and no error, it was killed before it could run. */
		all->lost_threads |= outcome < 0 || own->counters.words;
		drop(own);
		return NULL;
	}
	if (all->on)
		counters_switch(&own->counters, true);
	return own;
}

/* Before Linux 6.2 a clock group gains a little time, so the least of the groups' is taken. */
static uint64_t least_enabled_ns(const struct counters *counters, const uint64_t *words)
{
	uint64_t least = counters->group_count ? words[WORD_ENABLED] : 0;

	for (size_t i = 0; i < counters->group_count && counters->groups[i].pid >= 0; i++)
		least = MIN(least, snapshot_group(words, &counters->groups[i])->enabled_ns);
	return least;
}

static void add_thread(struct task_counters *all, const struct thread_counters *own,
                       struct counters_sum *sum)
{
	const struct counters *counters = &own->counters;

	assert(counters->words <= all->first->words);
	memset(all->words, 0, counters->words * sizeof *all->words);
	all->read_failed |= counters_read(counters, all->words) < 0;
	for (size_t i = 0; i < counters->group_count; i++) {
		const struct open_group *open = &counters->groups[i];

		for (size_t word = 0; word < WORD_VALUES + open->member_count; word++)
			sum->words[own->offsets[i] + word] += all->words[open->offset + word];
	}
	sum->enabled_ns += least_enabled_ns(counters, all->words);
	/* The first group never waits for a counter. */
	if (own->has_fewer_cpus && counters->group_count)
		sum->elsewhere_ns += all->words[WORD_ENABLED] - all->words[WORD_RUNNING];
}

const uint64_t *task_counters_remove(struct task_counters *all, struct thread_counters *own)
{
	add_thread(all, own, &all->closed);
	drop(own);
	return all->words;
}

void task_counters_close_first(struct task_counters *all)
{
	const size_t words = words_of_tasks(all->first);

	memset(all->words, 0, words * sizeof *all->words);
	all->read_failed |= counters_read(all->first, all->words) < 0;
	for (size_t i = 0; i < words; i++)
		all->closed.words[i] += all->words[i];
	all->closed.enabled_ns += least_enabled_ns(all->first, all->words);
	counters_close_on_tasks(all->first);
	all->first_is_closed = true;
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

void task_counters_read(struct task_counters *all, uint64_t *snapshot)
{
	const size_t words = all->words ? words_of_tasks(all->first) : 0;

	memset(snapshot, 0, words * sizeof *snapshot);
	all->read_failed |= counters_read(all->first, snapshot) < 0;
	if (!all->words)
		return;
	for (size_t i = 0; i < words; i++)
		snapshot[i] += all->closed.words[i];
	all->sum = all->closed;
	all->sum.words = snapshot;
	for (const struct thread_counters *own = all->threads; own; own = own->next)
		add_thread(all, own, &all->sum);
	/* As in the kernel, a group on one CPU is enabled while the tasks run on any. */
	for (size_t i = 0; all->first_is_closed && i < all->first->group_count; i++)
		if (all->first->groups[i].pid >= 0)
			snapshot_group(snapshot, &all->first->groups[i])->enabled_ns =
				all->sum.enabled_ns;
}

void task_counters_close(struct task_counters *all)
{
	for (struct thread_counters *own = all->threads, *next; own; own = next) {
		next = own->next;
		drop(own);
	}
	arena_free(&all->arena);
}
