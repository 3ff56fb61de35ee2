/* perf's names for the generic events, including its many spellings of the cache events. */
#include "event/generic.h"

#include <linux/perf_event.h>
#include <string.h>

#include "event/names.h"

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct generic_event plain_events[] = {
	{"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "core clock cycles while not halted"},
	{"instructions", NULL, HARDWARE(INSTRUCTIONS), "instructions retired"},
	{"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "branches retired"},
	{"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches"},
	{"cache-references", NULL, HARDWARE(CACHE_REFERENCES),
         "cache accesses: last level on Intel, L2 on AMD, L1 data on Arm"},
	{"cache-misses", NULL, HARDWARE(CACHE_MISSES), "the misses among cache-references"},
	{"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES),
         "cycles of the nominal clock while not halted"},
	{"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus clock cycles"},
	{"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
         "cycles in which the front end delivered nothing"},
	{"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
         "cycles in which the back end accepted nothing"},
	{"task-clock", NULL, SOFTWARE(TASK_CLOCK), "time on a CPU"},
	{"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time on a CPU, by that CPU's timer"},
	{"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "times that a task left its CPU"},
	{"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "moves to another CPU"},
	{"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "page faults"},
	{"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory"},
	{"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for storage"},
	{"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trapped"},
	{"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
         "instructions that the kernel emulated"},
	/* By number, since headers before Linux 5.13 lack the last. */
	{"dummy", NULL, PERF_TYPE_SOFTWARE, 9, "counts nothing"},
	{"bpf-output", NULL, PERF_TYPE_SOFTWARE, 10, "carries the output of BPF programs"},
	{"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, 11, "context switches to another cgroup"},
};

enum { MAX_SPELLINGS = 5, LOADS = 1, STORES = 2, PREFETCHES = 4, ALL = 7 };

/* A part of a cache event's name. Each table is in the order of the kernel's numbers. */
struct cache_name_part {
	const char *words;
	unsigned operations; /* the operations that this cache supports */
	const char *spellings[MAX_SPELLINGS];
};

static const struct cache_name_part caches[] = {
	{"L1 data cache", ALL, {"L1-dcache", "l1-d", "l1d", "L1-data"}},
	{"L1 instruction cache",
         LOADS | PREFETCHES,
         {"L1-icache", "l1-i", "l1i", "L1-instruction"}},
	{"last-level cache", ALL, {"LLC"}},
	{"data TLB", ALL, {"dTLB", "d-tlb", "Data-TLB"}},
	{"instruction TLB", LOADS, {"iTLB", "i-tlb", "Instruction-TLB"}},
	{"branch predictor", LOADS, {"branch", "bpu", "btb", "bpc"}},
	{"local memory node", ALL, {"node"}},
};
static const struct cache_name_part operations[] = {
	{.spellings = {"load", "loads", "read"}},
	{.spellings = {"store", "stores", "write"}},
	{.spellings = {"prefetch", "prefetches", "speculative-read", "speculative-load"}},
};
static const struct cache_name_part results[] = {
	{.spellings = {"refs", "Reference", "ops", "access"}},
	{.spellings = {"misses", "miss"}},
};

/* Consumes one of the parts from the start of the text. Returns its index, or `missing`. */
static size_t take_part(const char **text, const struct cache_name_part *parts, size_t count,
                        size_t missing)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *const *spelling = parts[i].spellings; *spelling; spelling++) {
			if (!same_initial(*text, *spelling) ||
			    strncasecmp(*text, *spelling, strlen(*spelling)))
				continue;

			const char *end = *text + strlen(*spelling);

			if (!*end || (*end == '-' && end[1])) {
				*text = end + (*end == '-');
				return i;
			}
		}
	}
	return missing;
}

static const struct generic_event *cache_event(struct arena *arena, size_t cache, size_t operation,
                                               size_t result)
{
	if (!(caches[cache].operations & 1U << operation))
		return NULL;

	struct generic_event *event = ARENA_NEW(arena, struct generic_event, 1);
	const char *const *verb = operations[operation].spellings;

	event->name = arena_format(arena, "%s-%s%s", caches[cache].spellings[0], verb[!result],
	                           result ? "-misses" : "");
	event->type = PERF_TYPE_HW_CACHE;
	event->config = cache | operation << 8 | result << 16;
	event->description = arena_format(arena, "%s that %s the %s", verb[1],
	                                  result ? "missed" : "reached", caches[cache].words);
	return event;
}

static const struct generic_event *find_cache_event(struct arena *arena, const char *name)
{
	const size_t cache = take_part(&name, caches, LENGTH(caches), NO_INDEX);

	if (cache == NO_INDEX || !*name)
		return NULL;

	const size_t operation = take_part(&name, operations, LENGTH(operations), 0);
	const size_t result = take_part(&name, results, LENGTH(results), 0);

	return *name ? NULL : cache_event(arena, cache, operation, result);
}

const struct generic_event *generic_find(struct arena *arena, const char *name)
{
	for (const struct generic_event *event = plain_events;
	     event < plain_events + LENGTH(plain_events); event++)
		if (same_name(event->name, name) ||
		    (event->other_name && same_name(event->other_name, name)))
			return event;
	return find_cache_event(arena, name);
}

const struct generic_event *generic_software(uint64_t config)
{
	for (size_t i = 0; i < LENGTH(plain_events); i++)
		if (plain_events[i].type == PERF_TYPE_SOFTWARE && plain_events[i].config == config)
			return &plain_events[i];
	return NULL;
}

struct strings generic_names(struct arena *arena, bool other_names_too)
{
	struct strings names = {0};

	for (size_t i = 0; i < LENGTH(plain_events); i++) {
		strings_add(arena, &names, plain_events[i].name);
		if (other_names_too && plain_events[i].other_name)
			strings_add(arena, &names, plain_events[i].other_name);
	}
	for (size_t cache = 0; cache < LENGTH(caches); cache++) {
		for (size_t i = 0; i < LENGTH(operations) * 2; i++) {
			const struct generic_event *event = cache_event(arena, cache, i / 2, i % 2);

			if (event)
				strings_add(arena, &names, event->name);
		}
	}
	return names;
}
