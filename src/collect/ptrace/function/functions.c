/* Works out why a thread stopped under --function, and keeps its state across clone and exec. */
#include "collect/ptrace/function/functions.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "collect/ptrace/function/frames.h"
#include "collect/ptrace/startup.h"

struct functions {
	struct pass *pass;
	struct function_search search;
	struct function_totals *function_totals;
	bool has_debug_registers;
};

int functions_create(const struct trace_options *options, struct functions **created)
{
	struct functions *functions = ARENA_NEW(options->pass->arena, struct functions, 1);
	struct function_search *search = &functions->search;

	TRY(function_search_init(search, options->pass->arena, &options->functions));
	functions->pass = options->pass;
	functions->function_totals = function_totals_make(options, &search->names);
	*created = functions;
	return 0;
}

static struct call_tracker *tracker_make(struct functions *functions, pid_t id,
                                         struct address_space *space)
{
	struct arena arena = {0};
	struct call_tracker *tracker = ARENA_NEW(&arena, struct call_tracker, 1);

	*tracker = (struct call_tracker){.arena = arena,
	                                 .functions = functions,
	                                 .id = id,
	                                 .space = space,
	                                 .function_totals = functions->function_totals,
	                                 .calls = call_counters_make(functions->function_totals),
	                                 .function_count = functions->search.names.count};
	return tracker;
}

struct call_tracker *tracker_first(struct functions *functions, pid_t id)
{
	return tracker_make(functions, id, space_make());
}

/* An unknown size is taken to be the limit, which is also pthread_create()'s default. */
static struct thread_stack stack_of(pid_t id, uint64_t top, uint64_t size)
{
	enum { LARGEST_STACK = 1 << 30 };
	struct rlimit limit = {LARGEST_STACK, 0};

	if (!size)
		prlimit(id, RLIMIT_STACK, NULL, &limit);
	return (struct thread_stack){top, size ?: MIN(limit.rlim_cur, LARGEST_STACK)};
}

static int arm_wanted(const struct call_tracker *tracker)
{
	return space_arm_wanted(tracker->space, tracker->id);
}

/* Failing to trace the first program is an error. A later one just runs untraced. */
static int skip_if_untraceable(struct call_tracker *tracker, int outcome)
{
	if (outcome >= 0 || outcome == -ESRCH || !tracker->functions->search.has_succeeded)
		return outcome;

	const char *why =
		arena_format(&tracker->arena, "a process could not be traced: %s", error_message());

	for (size_t i = 0; i < tracker->function_count; i++)
		function_totals_mark(tracker->functions->function_totals, i, why);
	return space_release(tracker->space, tracker->id);
}

/* Breakpoint events need the debug registers, so the tracer must leave them free. */
static bool counts_breakpoints(const struct selection *selection)
{
	for (size_t i = 0; i < selection->event_count; i++)
		if (selection->events[i].encoding_count &&
		    selection->events[i].encodings[0].type == PERF_TYPE_BREAKPOINT)
			return true;
	return false;
}

static int prepare_program(struct call_tracker *tracker, struct remote_thread *remote)
{
	struct functions *functions = tracker->functions;
	struct address_space *space = tracker->space;
	const bool is_first = !functions->search.has_succeeded;

	if (!space->scratch)
		TRY(space_map_scratch(space, remote));
	if (!startup_is_ready(space, tracker->id))
		return 0;

	const uint64_t start = remote->registers.at[ISA.pc] - ISA.trap_advance;
	const bool is_in_loader = space->exec.has_loader && start != space->exec.entry;

	space_find(space, start)->hook = is_in_loader ? HOOK_LOAD : HOOK_NONE;
	if (is_first) {
		functions->has_debug_registers =
			!counts_breakpoints(functions->pass->plan->selection) &&
			debug_registers_work(remote, space->scratch);
		/* Calibrate after that test, since using debug registers slows context switches. */
		TRY(function_totals_calibrate(functions->function_totals, remote, space->scratch));
	}
	return startup_find_functions(space, remote, &functions->search);
}

static int handle_loader_hook(struct call_tracker *tracker, enum hook hook, uint64_t pc)
{
	struct address_space *space = tracker->space;
	struct function_search *search = &tracker->functions->search;
	struct remote_thread remote;

	if (hook == HOOK_LOAD)
		return startup_follow_loader(space, tracker->id, search);
	TRY(remote_begin(&remote, tracker->id));

	const int outcome = hook == HOOK_START ? prepare_program(tracker, &remote)
	                                       : startup_resolve(space, &remote, pc, search);

	remote_end(&remote);
	return outcome;
}

static int handle_breakpoint(struct call_tracker *tracker, uint64_t pc,
                             const struct registers *registers)
{
	const enum hook hook = space_find(tracker->space, pc)->hook;

	if (hook && hook < HOOK_LONGJMP && !tracker->space->is_released)
		TRY(skip_if_untraceable(tracker, handle_loader_hook(tracker, hook, pc)));
	TRY(frames_reach(tracker, pc, registers));
	return arm_wanted(tracker);
}

/*
 * Returns the si_code of a SIGTRAP that the processor raised, and otherwise 0. On Arm, a single
 * step over a system call is reported as SI_USER from PID 0.
 */
static int trap_cause(const struct call_tracker *tracker, int signal)
{
	siginfo_t info = {0};

	if (signal != SIGTRAP ||
	    tracee_request(PTRACE_GETSIGINFO, tracker->id, 0, (uintptr_t)&info) < 0)
		return 0;
	return info.si_code == SI_USER && !info.si_pid ? TRAP_TRACE : MAX(info.si_code, 0);
}

static int handle_hw_breakpoint(struct call_tracker *tracker, const struct registers *registers,
                                int *signal)
{
	struct address_space *space = tracker->space;
	const uint64_t pc = registers->at[ISA.pc];

	if (!space_find(space, pc))
		return 0;
	*signal = 0;
	TRY(handle_breakpoint(tracker, pc, registers));
	/* If the entry must stay watched, a hardware breakpoint would fire here forever. */
	if (space_find(space, pc)->functions & ~tracker->unwatched)
		space->uses_hw_breakpoints = false;
	return arm_wanted(tracker);
}

/* The thread has run a trap instruction, which may be the program's own. */
static int handle_trap(struct call_tracker *tracker, struct registers *registers, int *signal)
{
	struct address_space *space = tracker->space;
	const uint64_t pc = registers->at[ISA.pc] - ISA.trap_advance;

	if (!space_find(space, pc))
		return 0;
	TRY(handle_breakpoint(tracker, pc, registers));
	if (breakpoint_covers_trap(space_find(space, pc)))
		return 0;
	*signal = 0;
	registers->at[ISA.pc] = pc;
	return space_step_over(space, tracker->id, registers, &tracker->step);
}

int tracker_signalled(struct call_tracker *tracker, int *signal)
{
	const int cause = trap_cause(tracker, *signal);
	struct registers registers;

	if (!tracker->space->breakpoint_count || !(cause || tracker->step.origin))
		return 0;
	TRY(tracee_get_registers(tracker->id, &registers));
	if (tracker->step.origin) {
		*signal = cause ? 0 : *signal;
		return step_finish(&tracker->step, tracker->id, &registers);
	}
	if (cause == TRAP_HWBKPT)
		return handle_hw_breakpoint(tracker, &registers, signal);
	return cause == TRAP_BRKPT || cause == SI_KERNEL ? handle_trap(tracker, &registers, signal)
	                                                 : 0;
}

int tracker_spawn(struct call_tracker *parent, pid_t id, struct call_tracker **child)
{
	struct functions *functions = parent->functions;
	struct address_space *space = parent->space;
	struct clone_call call = {0};
	const int outcome = space->breakpoint_count ? tracee_read_clone_call(parent->id, &call) : 0;
	const uint64_t flags = call.flags;

	if (!(flags & CLONE_VM))
		space = space_fork(space);
	else if (space->threads++ == 1 && flags & CLONE_THREAD && functions->has_debug_registers &&
	         !space->is_released)
		space_use_hw_breakpoints(space);
	*child = tracker_make(functions, id, space);
	(*child)->stack =
		call.stack_top ? stack_of(id, call.stack_top, call.stack_size) : parent->stack;
	for (size_t i = 0; i < parent->function_count; i++)
		if (has_function(parent->inside, i))
			function_totals_note(
				functions->function_totals, i,
				"the threads and processes that it starts count only while "
				"they are in it themselves");
	return outcome ? outcome : arm_wanted(parent);
}

int tracker_stopped(struct call_tracker *tracker, uint64_t earliest_ns)
{
	call_counters_stopped(tracker->calls, tracker_is_stepping(tracker), earliest_ns);
	return tracker->space->needs_resync ? arm_wanted(tracker) : 0;
}

bool tracker_is_stepping(const struct call_tracker *tracker)
{
	return tracker->step.origin;
}

int tracker_resuming(struct call_tracker *tracker)
{
	TRY(space_sync_hw_breakpoints(tracker->space, tracker->id, tracker->unwatched,
	                              &tracker->hw_enabled));
	call_counters_resumed(tracker->calls);
	return 0;
}

static void leave_space(struct call_tracker *tracker)
{
	frames_abandon(tracker);
	space_leave(tracker->space);
	tracker->step.origin = 0;
	tracker->hw_enabled = 0;
}

int tracker_exec(struct call_tracker *tracker, pid_t id)
{
	tracker->id = id;
	leave_space(tracker);
	tracker->space = space_make();

	const int outcome = startup_begin(tracker->space, id);

	tracker->stack = stack_of(id, tracker->space->exec.stack_top, 0);
	return skip_if_untraceable(tracker, outcome);
}

void tracker_exiting(struct call_tracker *tracker)
{
	frames_verify(tracker);
}

int tracker_release(struct call_tracker *tracker)
{
	TRY(space_release(tracker->space, tracker->id));
	return tracker_resuming(tracker);
}

void tracker_end(struct call_tracker *tracker)
{
	struct arena arena = tracker->arena;

	leave_space(tracker);
	call_counters_close(tracker->calls);
	arena_free(&arena);
}

int functions_check_found(const struct functions *functions)
{
	return function_search_check(&functions->search);
}

void functions_finish(struct functions *functions, struct result *result)
{
	const struct rows marked = rows_of_kind(result->arena, &result->rows, ROW_REGION);

	if (!functions->search.has_succeeded) {
		NOTE(result, NOTE_FUNCTIONS_NOT_SEARCHED);
		return;
	}
	function_search_finish(&functions->search, result,
	                       function_totals_end(functions->function_totals, marked), marked);
	if (marked.count)
		NOTE(result, NOTE_MARKERS_AND_FUNCTIONS);
}
