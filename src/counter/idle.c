#include "counter/idle.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sys/files.h"

#define STAT_FILE "/proc/stat"

/* One member of an open group. */
struct idle_clock {
	int cpu;
	size_t value_word, running_word;
	uint64_t kernel_ns, running_ns; /* at the last reading */
	uint64_t total_ns;
};

const char *idle_obstacle(const struct scheduled_counter *counter, const struct sites *sites)
{
	if (counter->time != TIME_IDLE)
		return NULL;
	if (sites->pid_count || sites->adjust)
		return "only whole CPUs are idle, so it needs -a or -c, with no counts by task";
	return access(STAT_FILE, R_OK) ? "it comes from " STAT_FILE ", which cannot be read" : NULL;
}

/* The idle time of each CPU since the machine started, by id; 0 for one that is offline. */
static uint64_t *read_idle_ns(struct arena *arena, size_t cpu_count)
{
	const uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t *idle_ns = ARENA_NEW(arena, uint64_t, cpu_count);
	char *rest = sys_read(arena, LIVE_ROOT, STAT_FILE);

	strsep(&rest, "\n"); /* the sum over all CPUs */
	while (rest) {
		uint64_t idle, waiting;
		size_t cpu;

		if (sscanf(strsep(&rest, "\n"), "cpu%zu %*s %*s %*s %" SCNu64 " %" SCNu64, &cpu,
		           &idle, &waiting) == 3 &&
		    cpu < cpu_count)
			idle_ns[cpu] = (idle + waiting) * tick_ns;
	}
	return idle_ns;
}

/* Time counts only if the group has run since the last reading. */
static void advance(const struct counters *counters, uint64_t *snapshot)
{
	struct arena scratch = {0};
	int last_cpu = 0;

	for (size_t i = 0; i < counters->idle_count; i++)
		last_cpu = MAX(last_cpu, counters->idle[i].cpu);

	const uint64_t *idle_ns = read_idle_ns(&scratch, (size_t)last_cpu + 1);

	for (size_t i = 0; i < counters->idle_count; i++) {
		struct idle_clock *clock = &counters->idle[i];
		const uint64_t kernel_ns = MAX(idle_ns[clock->cpu], clock->kernel_ns);

		if (snapshot) {
			if (snapshot[clock->running_word] > clock->running_ns)
				clock->total_ns += kernel_ns - clock->kernel_ns;
			clock->running_ns = snapshot[clock->running_word];
			snapshot[clock->value_word] = clock->total_ns;
		}
		clock->kernel_ns = kernel_ns;
	}
	arena_free(&scratch);
}

static void find_clocks(struct counters *counters, const struct open_group *open)
{
	for (size_t i = 0; i < open->member_count; i++)
		if (open->members[i]->time == TIME_IDLE)
			*ARENA_PUSH(&counters->arena, counters->idle, counters->idle_count) =
				(struct idle_clock){.cpu = open->cpu,
			                            .value_word = open->offset + WORD_VALUES + i,
			                            .running_word = open->offset + WORD_RUNNING};
}

void idle_open(struct counters *counters)
{
	for (size_t i = 0; i < counters->group_count; i++)
		find_clocks(counters, &counters->groups[i]);
}

void idle_read(const struct counters *counters, uint64_t *snapshot)
{
	if (counters->idle_count)
		advance(counters, snapshot);
}
