/* Parses, formats and searches lists of CPUs, and converts them to and from affinity masks. */
#include "machine/cpulist.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

enum { MASK_SETS = MAX_CPUS / CPU_SETSIZE };

void cpulist_add(struct arena *arena, struct cpulist *list, int cpu)
{
	*ARENA_PUSH(arena, list->ids, list->count) = cpu;
}

static void skip_spaces(const char **at)
{
	while (isspace((unsigned char)**at))
		++*at;
}

static int parse_id(const char *text, const char **at, int *id)
{
	char *end;

	skip_spaces(at);
	if (!isdigit((unsigned char)**at))
		return FAIL(EINVAL, "'%.80s' lacks a number at character %td; write it as 0,2,4-6",
		            text, *at - text + 1);

	const unsigned long value = strtoul(*at, &end, 10);

	if (value >= MAX_CPUS)
		return FAIL(ERANGE, "%.*s is past the highest CPU number, %d",
		            (int)MIN(end - *at, 24), *at, MAX_CPUS - 1);
	*id = (int)value;
	*at = end;
	skip_spaces(at);
	return 0;
}

static int parse_range(struct arena *arena, const char *text, const char **at, struct cpulist *list)
{
	int first, last;

	TRY(parse_id(text, at, &first));
	last = first;
	if (**at == '-') {
		++*at;
		TRY(parse_id(text, at, &last));
	}
	if (last < first)
		return FAIL(EINVAL, "the range %d-%d runs backwards", first, last);
	if (list->count + (size_t)(last - first) >= MAX_CPUS)
		return FAIL(E2BIG, "the list has more than %d CPUs", MAX_CPUS);
	for (int cpu = first; cpu <= last; cpu++)
		cpulist_add(arena, list, cpu);
	return 0;
}

int cpulist_parse(struct arena *arena, const char *text, struct cpulist *list)
{
	const char *at = text;

	*list = (struct cpulist){0};
	skip_spaces(&at);
	if (!*at)
		return 0;
	do
		TRY(parse_range(arena, text, &at, list));
	while (*at++ == ',');
	if (at[-1])
		return FAIL(EINVAL, "'%.80s' lacks a comma at character %td; write it as 0,2,4-6",
		            text, at - text);
	return 0;
}

char *cpulist_format(struct arena *arena, const struct cpulist *list)
{
	struct strings pieces = {0};

	for (size_t i = 0, run; i < list->count; i += run) {
		const int first = list->ids[i];

		for (run = 1; i + run < list->count && list->ids[i + run] == first + (int)run;)
			run++;
		if (run == 2)
			run = 1;
		strings_add(arena, &pieces,
		            run == 1 ? arena_format(arena, "%d", first)
		                     : arena_format(arena, "%d-%d", first, list->ids[i + run - 1]));
	}
	return strings_join(arena, &pieces, ",");
}

bool cpulist_has(const struct cpulist *list, int cpu)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->ids[i] == cpu)
			return true;
	return false;
}

static int compare_ids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

struct cpulist cpulist_sorted(struct arena *arena, const struct cpulist *list)
{
	struct cpulist sorted = {arena_copy(arena, list->ids, list->count, sizeof *list->ids), 0};

	qsort(sorted.ids, list->count, sizeof *sorted.ids, compare_ids);
	for (size_t i = 0; i < list->count; i++)
		if (!sorted.count || sorted.ids[i] != sorted.ids[sorted.count - 1])
			sorted.ids[sorted.count++] = sorted.ids[i];
	return sorted;
}

size_t cpulist_find(const struct cpulist *ascending, int cpu)
{
	if (!ascending->count)
		return NO_INDEX;

	const int *found = bsearch(&cpu, ascending->ids, ascending->count, sizeof cpu, compare_ids);

	return found ? (size_t)(found - ascending->ids) : NO_INDEX;
}

struct cpulist cpulist_within(struct arena *arena, const struct cpulist *list,
                              const struct cpulist *ascending)
{
	struct cpulist part = {0};

	for (size_t i = 0; i < list->count; i++)
		if (cpulist_find(ascending, list->ids[i]) != NO_INDEX)
			cpulist_add(arena, &part, list->ids[i]);
	return part;
}

int cpulist_pin(const struct cpulist *list, pid_t thread)
{
	cpu_set_t mask[MASK_SETS];
	size_t bytes = sizeof *mask;

	for (size_t i = 0; i < list->count; i++)
		bytes = MAX(bytes, CPU_ALLOC_SIZE((size_t)list->ids[i] + 1));
	memset(mask, 0, bytes);
	for (size_t i = 0; i < list->count; i++)
		CPU_SET_S((size_t)list->ids[i], bytes, mask);
	if (sched_setaffinity(thread, bytes, mask))
		return FAIL_ERRNO("cannot pin to CPU %d%s", list->count ? list->ids[0] : -1,
		                  list->count > 1 ? " and the others listed" : "");
	return 0;
}

struct cpulist cpulist_of_thread(struct arena *arena, pid_t thread)
{
	cpu_set_t mask[MASK_SETS];
	struct cpulist list = {0};
	/* Unlike libc, the kernel says how much of the mask it has used. */
	const long bytes = syscall(SYS_sched_getaffinity, thread, sizeof mask, mask);
	const size_t count = bytes > 0 ? (size_t)CPU_COUNT_S((size_t)bytes, mask) : 0;

	for (size_t cpu = 0; list.count < count; cpu++)
		if (CPU_ISSET_S(cpu, (size_t)bytes, mask))
			cpulist_add(arena, &list, (int)cpu);
	return list;
}
