#include "count/family.h"

#include <stdlib.h>
#include <string.h>

/* A socket's groups come last in a snapshot, and only the first has them. */
static size_t words_of_tasks(const struct counters *counters)
{
	for (size_t i = 0; i < counters->group_count; i++)
		if (counters->groups[i].pid < 0)
			return counters->groups[i].offset;
	return counters->words;
}

static void prepare_for_heirs(struct family *family)
{
	const struct counters *first = family->first;

	family->plan = *first->plan;
	family->plan.access =
		arena_copy(&family->arena, first->plan->access, first->plan->selection->event_count,
	                   sizeof(struct access));
	family->retired = ARENA_NEW(&family->arena, uint64_t, first->words);
	family->words = ARENA_NEW(&family->arena, uint64_t, first->words);
}

static void drop(struct heir *heir)
{
	*heir->link = heir->next;
	if (heir->next)
		heir->next->link = heir->link;
	counters_close(&heir->counters);
	free(heir);
}

struct heir *family_adopt(struct family *family, struct sites sites, pid_t thread)
{
	struct heir *heir = calloc(1, sizeof *heir);

	if (!heir)
		out_of_memory();
	if (!family->words)
		prepare_for_heirs(family);
	*heir = (struct heir){.next = family->heirs, .link = &family->heirs};
	if (heir->next)
		heir->next->link = &heir->next;
	family->heirs = heir;

	sites.pids = &thread;
	sites.from_exec = false;
	sites.tasks_only = true;
	sites.turn = family->first->turn;

	const int outcome = counters_open(&family->plan, &sites, &heir->counters);

	if (outcome < 0 || heir->counters.words != words_of_tasks(family->first)) {
		/* With nothing open and no error, it was killed before it could run. */
		family->lost_heirs |= outcome < 0 || heir->counters.words;
		drop(heir);
		return NULL;
	}
	if (family->on)
		counters_switch(&heir->counters, true);
	return heir;
}

static void add_heir(struct family *family, const struct heir *heir, uint64_t *sum)
{
	memset(family->words, 0, heir->counters.words * sizeof *family->words);
	counters_read(&heir->counters, family->words);
	for (size_t i = 0; i < heir->counters.words; i++)
		sum[i] += family->words[i];
}

const uint64_t *family_retire(struct family *family, struct heir *heir)
{
	add_heir(family, heir, family->retired);
	drop(heir);
	return family->words;
}

void family_switch(struct family *family, bool on)
{
	family->on = on;
	counters_switch(family->first, on);
	for (struct heir *heir = family->heirs; heir; heir = heir->next)
		counters_switch(&heir->counters, on);
}

void family_end_turn(struct family *family)
{
	counters_end_turn(family->first);
	for (struct heir *heir = family->heirs; heir; heir = heir->next)
		counters_end_turn(&heir->counters);
}

void family_next_turn(struct family *family)
{
	counters_next_turn(family->first);
	for (struct heir *heir = family->heirs; heir; heir = heir->next)
		counters_next_turn(&heir->counters);
}

int family_read(struct family *family, uint64_t *snapshot)
{
	if (!family->words)
		return counters_read(family->first, snapshot);

	const size_t words = words_of_tasks(family->first);

	memset(snapshot, 0, words * sizeof *snapshot);

	const int outcome = counters_read(family->first, snapshot);

	for (size_t i = 0; i < words; i++)
		snapshot[i] += family->retired[i];
	for (const struct heir *heir = family->heirs; heir; heir = heir->next)
		add_heir(family, heir, snapshot);
	return outcome;
}

void family_close(struct family *family)
{
	for (struct heir *heir = family->heirs, *next; heir; heir = next) {
		next = heir->next;
		drop(heir);
	}
	arena_free(&family->arena);
}
