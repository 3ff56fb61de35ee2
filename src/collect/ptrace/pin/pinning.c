/* Gives the command's threads the CPUs of -C in order, and keeps OpenMP from moving them. */
#include "collect/ptrace/pin/pinning.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/files.h"

/* A thread or a CPU is idle if it ran for less than this fraction of a busy one's time. */
enum { IDLE_FRACTION = 8 };
/* Less CPU time than this is not worth a note. */
#define NOTABLE_NS (50 * NS_PER_MS)
/* A note suggests threads to skip from among this many. */
enum { FIRST_THREADS = 64 };

/* The live threads that are pinned to one position of the list. */
struct place_occupants {
	size_t in_team, others;
};

/* The sums over the threads that were pinned to one CPU, and the most that one of them ran. */
struct cpu_load {
	uint64_t running_ns, waiting_ns, longest_ns;
};

struct thread_load {
	bool was_pinned;
	uint64_t running_ns;
};

/* With these set, OpenMP would bind its threads itself. */
static const char *const openmp_binding_variables[] = {"OMP_PROC_BIND", "OMP_PLACES",
                                                       "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

bool pinning_needs_tracer(const struct pinning *pinning)
{
	for (size_t i = 1; i < pinning->list.count; i++)
		if (pinning->list.ids[i] != pinning->list.ids[0])
			return true;
	return false;
}

static struct cpulist cpu_at(const struct pinning *pinning, size_t place)
{
	return (struct cpulist){&pinning->list.ids[place], 1};
}

void pinning_prepare(const struct pinning *pinning)
{
	if (!pinning->list.count)
		return;
	cpulist_pin(&(struct cpulist){pinning->list.ids, 1}, pinning->pass->command.pid);
	setenv("OMP_NUM_THREADS", arena_format(pinning->pass->arena, "%zu", pinning->list.count),
	       false);
	if (!pinning_needs_tracer(pinning))
		return;
	for (size_t i = 0; i < LENGTH(openmp_binding_variables); i++)
		unsetenv(openmp_binding_variables[i]);
	/* Intel's and LLVM's OpenMP runtimes set the affinity even when not asked to bind. */
	setenv("KMP_AFFINITY", "disabled", true);
}

static size_t *occupants(const struct pinning *pinning, const struct placement *placement)
{
	struct place_occupants *place = &pinning->places[placement->place];

	return placement->in_team ? &place->in_team : &place->others;
}

static void vacate(const struct pinning *pinning, struct placement *placement)
{
	assert(!placement->is_pinned || *occupants(pinning, placement));
	if (placement->is_pinned)
		--*occupants(pinning, placement);
	placement->is_pinned = false;
}

/* Errors are ignored here, since pinning_exiting() finds a thread that is on the wrong CPU. */
static void pin(const struct pinning *pinning, struct traced_task *task, size_t place)
{
	const struct cpulist cpu = cpu_at(pinning, place);

	vacate(pinning, &task->placement);
	task->placement.is_pinned = true;
	task->placement.place = place;
	++*occupants(pinning, &task->placement);
	cpulist_pin(&cpu, task->id);
}

static void unpin(struct pinning *pinning, struct traced_task *task)
{
	pinned_counters_widen(&pinning->counters, task);
	vacate(pinning, &task->placement);
	cpulist_pin(&pinning->sorted, task->id);
}

/* Whether the program has changed the affinity that the thread was given. */
static bool has_moved(const struct pinning *pinning, const struct traced_task *task)
{
	SCRATCH_ARENA(scratch);
	const struct cpulist now = cpulist_of_thread(&scratch, task->id);
	const struct cpulist given = task->placement.is_pinned
	                                     ? cpu_at(pinning, task->placement.place)
	                                     : pinning->sorted;

	return now.count && (now.count != given.count ||
	                     memcmp(now.ids, given.ids, now.count * sizeof *now.ids));
}

static bool is_skipped(const struct pinning *pinning, size_t number)
{
	const struct skipped_threads *skipped = &pinning->pass->target->skipped;

	for (size_t i = 0; i < skipped->count; i++)
		if (skipped->numbers[i] == number)
			return true;
	return false;
}

void pinning_start(struct pinning *pinning, struct traced_task *command)
{
	struct arena *arena = pinning->pass->arena;

	if (!pinning_needs_tracer(pinning))
		return;
	pinning->sorted = cpulist_sorted(arena, &pinning->list);
	pinning->places = ARENA_NEW(arena, struct place_occupants, pinning->list.count);
	pinning->loads = ARENA_NEW(arena, struct cpu_load, pinning->sorted.count);
	pinning->first_threads = ARENA_NEW(arena, struct thread_load, FIRST_THREADS);
	command->placement.is_followed = true;
	pin(pinning, command, 0);
}

/*
 * Programs size their thread pools from the first thread's affinity. So if the program can read
 * that, its first thread has the whole list until it starts another.
 */
void pinning_exec(struct pinning *pinning, struct traced_task *task)
{
	if (!task->placement.is_followed)
		return;

	const bool has_own_affinity = has_moved(pinning, task);
	const bool skipped = is_skipped(pinning, 0);

	pinned_counters_widen(&pinning->counters, task);
	vacate(pinning, &task->placement);
	task->placement = (struct placement){.is_followed = true};
	pinning->runtime = (struct runtime){0};
	pinning->thread_count = 1;
	pinning->placed_count = !skipped;
	pinning->has_team = false;
	pinning->may_read_affinity = program_may_read_affinity(task->id);
	pinning->first_thread_waits = pinning->may_read_affinity && !skipped && !has_own_affinity;
	if (has_own_affinity)
		return;
	if (skipped || pinning->first_thread_waits)
		unpin(pinning, task);
	else
		pin(pinning, task, 0);
}

static void pin_first_thread(struct pinning *pinning)
{
	struct traced_task *first = traced_tasks_find(pinning->tasks, pinning->pass->command.pid);

	if (pinning->first_thread_waits && first && !has_moved(pinning, first))
		pin(pinning, first, 0);
	pinning->first_thread_waits = false;
}

static void join_team(const struct pinning *pinning, struct placement *placement)
{
	if (placement->in_team || !placement->is_pinned)
		return;
	pinning->places[placement->place].others--;
	pinning->places[placement->place].in_team++;
	placement->in_team = true;
}

/* Frees a place for a worker. The other threads there may then use the whole list. */
static void clear_place(struct pinning *pinning, size_t place)
{
	for (size_t i = 0; pinning->places[place].others && i < pinning->tasks->count; i++) {
		struct traced_task *task = pinning->tasks->items[i];

		if (!task->placement.is_pinned || task->placement.in_team ||
		    task->placement.place != place)
			continue;
		if (has_moved(pinning, task))
			join_team(pinning, &task->placement);
		else
			unpin(pinning, task);
	}
}

/* An OpenMP worker takes the first of the places that have the fewest of the team. */
static void place_worker(struct pinning *pinning, struct traced_task *parent,
                         struct traced_task *worker)
{
	size_t best = 0;

	join_team(pinning, &parent->placement);
	for (size_t i = 1; i < pinning->list.count; i++)
		if (pinning->places[i].in_team < pinning->places[best].in_team)
			best = i;
	clear_place(pinning, best);
	worker->placement.in_team = pinning->has_team = true;
	pin(pinning, worker, best);
}

static void place_thread(struct pinning *pinning, struct traced_task *parent,
                         struct traced_task *child)
{
	const size_t next = pinning->placed_count++ % pinning->list.count;

	pin_first_thread(pinning);
	if (runtime_starts_worker(&pinning->runtime, parent->id))
		place_worker(pinning, parent, child);
	else if (pinning->places[next].in_team)
		unpin(pinning, child);
	else
		pin(pinning, child, next);
}

/*
 * Whether to leave the threads unpinned, because their runtime starts many more than it keeps busy.
 * Pinning would put busy ones together, and have the runtime size itself for one CPU.
 */
static bool leaves_threads_to_runtime(struct pinning *pinning, struct traced_task *parent)
{
	runtime_update(&pinning->runtime, parent->id);
	if (!pinning->runtime.scheduler || pinning->pass->target->skipped.count)
		return false;
	pinning->scheduler = pinning->runtime.scheduler;
	if (parent->placement.is_pinned && !has_moved(pinning, parent))
		unpin(pinning, parent);
	return true;
}

static void place_task(struct pinning *pinning, struct traced_task *parent,
                       struct traced_task *child)
{
	if (syscall(SYS_tgkill, pinning->pass->command.pid, child->id, 0) ||
	    leaves_threads_to_runtime(pinning, parent)) {
		unpin(pinning, child);
		return;
	}
	child->placement =
		(struct placement){.is_followed = true, .number = pinning->thread_count++};
	if (is_skipped(pinning, child->placement.number))
		unpin(pinning, child);
	else
		place_thread(pinning, parent, child);
}

/*
 * Whether counters for its present CPU will see all that the task does. That excludes threads that
 * clear_place() may move, since a running thread cannot exchange counters.
 */
static bool stays_pinned(const struct pinning *pinning, const struct traced_task *task)
{
	return task->placement.is_pinned && !pinning->runtime.needs_inheritance &&
	       (task->placement.in_team || !pinning->runtime.openmp_count);
}

void pinning_place(struct pinning *pinning, struct traced_task *parent, struct traced_task *child)
{
	if (!parent->placement.is_followed)
		return;
	place_task(pinning, parent, child);
	pinned_counters_clone(&pinning->counters, parent, child,
	                      stays_pinned(pinning, parent) && stays_pinned(pinning, child));
}

static void add_load(struct pinning *pinning, const struct traced_task *task)
{
	const struct placement *placement = &task->placement;
	SCRATCH_ARENA(scratch);
	char *times = sys_read(&scratch, LIVE_ROOT, "/proc/%d/schedstat", task->id);
	const uint64_t running_ns = times ? strtoull(times, &times, 10) : 0;
	const uint64_t waiting_ns = times ? strtoull(times, NULL, 10) : 0;

	if (placement->number < FIRST_THREADS)
		pinning->first_threads[placement->number] =
			(struct thread_load){placement->is_pinned, running_ns};
	if (!placement->is_pinned) {
		pinning->unpinned_ns += running_ns;
		return;
	}

	struct cpu_load *load = &pinning->loads[cpulist_find(&pinning->sorted,
	                                                     pinning->list.ids[placement->place])];

	load->running_ns += running_ns;
	load->waiting_ns += waiting_ns;
	load->longest_ns = MAX(load->longest_ns, running_ns);
}

void pinning_exiting(struct pinning *pinning, struct traced_task *task)
{
	if (!task->placement.is_followed)
		return;
	if (has_moved(pinning, task))
		pinning->strays++;
	else
		add_load(pinning, task);
	vacate(pinning, &task->placement);
	pinned_counters_exiting(&pinning->counters, task);
}

/* A value for --skip. */
static const char *idle_threads(const struct pinning *pinning, uint64_t busy_ns)
{
	struct arena *arena = pinning->pass->result->arena;
	struct strings numbers = {0};

	for (size_t i = 0; i < FIRST_THREADS; i++) {
		const struct thread_load *thread = &pinning->first_threads[i];

		if (is_skipped(pinning, i) ||
		    (thread->was_pinned && thread->running_ns < busy_ns / IDLE_FRACTION))
			strings_add_format(arena, &numbers, "%zu", i);
	}
	return numbers.count ? strings_join(arena, &numbers, ",") : "N,...";
}

/* How long this CPU's other threads could have run beside its busiest, on a CPU of their own. */
static uint64_t shared_ns(const struct cpu_load *load)
{
	return MIN(load->running_ns - load->longest_ns, load->waiting_ns);
}

static void note_imbalance(const struct pinning *pinning, struct result *result)
{
	const struct cpu_load *loads = pinning->loads;
	size_t busiest = 0, idlest = 0;

	for (size_t i = 1; i < pinning->sorted.count; i++) {
		busiest = loads[i].running_ns > loads[busiest].running_ns ? i : busiest;
		idlest = loads[i].running_ns < loads[idlest].running_ns ? i : idlest;
	}

	const struct cpu_load *busy = &loads[busiest];
	const char *skip = idle_threads(pinning, busy->longest_ns);
	const double ids[] = {pinning->sorted.ids[busiest], pinning->sorted.ids[idlest]};

	if (pinning->strays || busy->running_ns < NOTABLE_NS ||
	    loads[idlest].running_ns + pinning->unpinned_ns > busy->running_ns / IDLE_FRACTION)
		return;
	if (shared_ns(busy) > busy->running_ns / IDLE_FRACTION)
		NOTE(result, NOTE_THREADS_SHARED_CPU, .cause = skip, .figures = {ids[0], ids[1]});
	else if (pinning->may_read_affinity && !pinning->has_team && pinning->thread_count > 1)
		NOTE(result, NOTE_MAY_SEE_ONE_CPU, .figures = {ids[0], ids[1]});
}

void pinning_finish(const struct pinning *pinning)
{
	struct result *result = pinning->pass->result;

	if (!pinning_needs_tracer(pinning))
		return;
	for (size_t i = 0; i < LENGTH(openmp_binding_variables); i++)
		if (getenv(openmp_binding_variables[i]))
			NOTE(result, NOTE_PIN_OVERRIDES, .subject = openmp_binding_variables[i]);
	if (pinning->strays)
		NOTE(result, NOTE_THREADS_MOVED, .figures = {(double)pinning->strays});
	if (pinning->scheduler)
		NOTE(result, NOTE_RUNTIME_NOT_PINNED, .cause = pinning->scheduler);
	note_imbalance(pinning, result);
	pinned_counters_finish(&pinning->counters);
}
