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
	const struct trace_options *options;
	struct function_search search;
	struct function_totals *function_totals;
	bool has_debug_registers;
};

struct thread {
	struct arena arena;
	struct functions *functions;
	struct frames frames; /* holds its id and its space */
	struct displaced_step step;
	unsigned hw_enabled; /* a bit for each hardware breakpoint that is enabled */
};

int functions_create(const struct trace_options *options, struct functions **created)
{
	struct functions *functions = ARENA_NEW(options->pass->arena, struct functions, 1);
	struct function_search *search = &functions->search;

	TRY(function_search_init(search, options->pass->arena, &options->functions));
	functions->options = options;
	functions->function_totals = function_totals_make(options, &search->names);
	*created = functions;
	return 0;
}

static struct thread *thread_make(struct functions *functions, pid_t id,
                                  struct address_space *space)
{
	struct arena arena = {0};
	struct thread *thread = ARENA_NEW(&arena, struct thread, 1);

	thread->arena = arena;
	thread->functions = functions;
	thread->frames = (struct frames){.id = id,
	                                 .space = space,
	                                 .function_totals = functions->function_totals,
	                                 .calls = call_counters_make(functions->function_totals),
	                                 .function_count = functions->search.names.count};
	return thread;
}

struct thread *thread_first(struct functions *functions, pid_t id)
{
	return thread_make(functions, id, space_make());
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

static int arm_wanted(const struct thread *thread)
{
	return space_arm_wanted(thread->frames.space, thread->frames.id);
}

/* Failing to trace the first program is an error. A later one just runs untraced. */
static int skip_if_untraceable(struct thread *thread, int outcome)
{
	if (outcome >= 0 || outcome == -ESRCH || !thread->functions->search.has_succeeded)
		return outcome;

	const char *why =
		arena_format(&thread->arena, "a process could not be traced: %s", error_message());

	for (size_t i = 0; i < thread->frames.function_count; i++)
		function_totals_mark(thread->functions->function_totals, i, why);
	return space_release(thread->frames.space, thread->frames.id);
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

static int prepare_program(struct thread *thread, struct remote_thread *remote)
{
	struct functions *functions = thread->functions;
	struct address_space *space = thread->frames.space;
	const bool is_first = !functions->search.has_succeeded;

	if (!space->scratch)
		TRY(space_map_scratch(space, remote));
	if (!startup_is_ready(space, thread->frames.id))
		return 0;

	const uint64_t start = remote->registers.at[ISA.pc] - ISA.trap_advance;
	const bool is_in_loader = space->exec.has_loader && start != space->exec.entry;

	space_find(space, start)->hook = is_in_loader ? HOOK_LOAD : HOOK_NONE;
	if (is_first) {
		functions->has_debug_registers =
			!counts_breakpoints(functions->options->pass->plan->selection) &&
			debug_registers_work(remote, space->scratch);
		/* Calibrate after that test, since using debug registers slows context switches. */
		TRY(function_totals_calibrate(functions->function_totals, remote, space->scratch));
	}
	return startup_find_functions(space, remote, &functions->search);
}

static int handle_loader_hook(struct thread *thread, enum hook hook, uint64_t pc)
{
	struct address_space *space = thread->frames.space;
	struct function_search *search = &thread->functions->search;
	struct remote_thread remote;

	if (hook == HOOK_LOAD)
		return startup_follow_loader(space, thread->frames.id, search);
	TRY(remote_begin(&remote, thread->frames.id));

	const int outcome = hook == HOOK_START ? prepare_program(thread, &remote)
	                                       : startup_resolve(space, &remote, pc, search);

	remote_end(&remote);
	return outcome;
}

static int handle_breakpoint(struct thread *thread, uint64_t pc, const struct registers *registers)
{
	const enum hook hook = space_find(thread->frames.space, pc)->hook;

	if (hook && hook < HOOK_LONGJMP && !thread->frames.space->is_released)
		TRY(skip_if_untraceable(thread, handle_loader_hook(thread, hook, pc)));
	TRY(frames_reach(&thread->frames, pc, registers));
	return arm_wanted(thread);
}

/*
 * Returns the si_code of a SIGTRAP that the processor raised, and otherwise 0. On Arm, a single
 * step over a system call is reported as SI_USER from PID 0.
 */
static int trap_cause(const struct thread *thread, int signal)
{
	siginfo_t info = {0};

	if (signal != SIGTRAP ||
	    tracee_request(PTRACE_GETSIGINFO, thread->frames.id, 0, (uintptr_t)&info) < 0)
		return 0;
	return info.si_code == SI_USER && !info.si_pid ? TRAP_TRACE : MAX(info.si_code, 0);
}

static int handle_hw_breakpoint(struct thread *thread, const struct registers *registers,
                                int *signal)
{
	struct address_space *space = thread->frames.space;
	const uint64_t pc = registers->at[ISA.pc];

	if (!space_find(space, pc))
		return 0;
	*signal = 0;
	TRY(handle_breakpoint(thread, pc, registers));
	/* If the entry must stay watched, a hardware breakpoint would fire here forever. */
	if (space_find(space, pc)->functions & ~thread->frames.unwatched)
		space->uses_hw_breakpoints = false;
	return arm_wanted(thread);
}

/* The thread has run a trap instruction, which may be the program's own. */
static int handle_trap(struct thread *thread, struct registers *registers, int *signal)
{
	struct address_space *space = thread->frames.space;
	const uint64_t pc = registers->at[ISA.pc] - ISA.trap_advance;

	if (!space_find(space, pc))
		return 0;
	TRY(handle_breakpoint(thread, pc, registers));
	if (breakpoint_covers_trap(space_find(space, pc)))
		return 0;
	*signal = 0;
	registers->at[ISA.pc] = pc;
	return space_step_over(space, thread->frames.id, registers, &thread->step);
}

int thread_signalled(struct thread *thread, int *signal)
{
	const int cause = trap_cause(thread, *signal);
	struct registers registers;

	if (!thread->frames.space->breakpoint_count || !(cause || thread->step.origin))
		return 0;
	TRY(tracee_get_registers(thread->frames.id, &registers));
	if (thread->step.origin) {
		*signal = cause ? 0 : *signal;
		return step_finish(&thread->step, thread->frames.id, &registers);
	}
	if (cause == TRAP_HWBKPT)
		return handle_hw_breakpoint(thread, &registers, signal);
	return cause == TRAP_BRKPT || cause == SI_KERNEL ? handle_trap(thread, &registers, signal)
	                                                 : 0;
}

int thread_spawn(struct thread *parent, pid_t id, struct thread **child)
{
	struct functions *functions = parent->functions;
	struct address_space *space = parent->frames.space;
	struct clone_call call = {0};
	const int outcome =
		space->breakpoint_count ? tracee_read_clone_call(parent->frames.id, &call) : 0;
	const uint64_t flags = call.flags;

	if (!(flags & CLONE_VM))
		space = space_fork(space);
	else if (space->threads++ == 1 && flags & CLONE_THREAD && functions->has_debug_registers &&
	         !space->is_released)
		space_use_hw_breakpoints(space);
	*child = thread_make(functions, id, space);
	(*child)->frames.stack = call.stack_top ? stack_of(id, call.stack_top, call.stack_size)
	                                        : parent->frames.stack;
	for (size_t i = 0; i < parent->frames.function_count; i++)
		if (has_function(parent->frames.inside, i))
			function_totals_note(
				functions->function_totals, i,
				"the threads and processes that it starts count only while "
				"they are in it themselves");
	return outcome ? outcome : arm_wanted(parent);
}

int thread_stopped(struct thread *thread, uint64_t earliest_ns)
{
	call_counters_stopped(thread->frames.calls, thread_is_stepping(thread), earliest_ns);
	return thread->frames.space->needs_resync ? arm_wanted(thread) : 0;
}

bool thread_is_stepping(const struct thread *thread)
{
	return thread->step.origin;
}

int thread_resuming(struct thread *thread)
{
	TRY(space_sync_hw_breakpoints(thread->frames.space, thread->frames.id,
	                              thread->frames.unwatched, &thread->hw_enabled));
	call_counters_resumed(thread->frames.calls);
	return 0;
}

static void leave_space(struct thread *thread)
{
	frames_abandon(&thread->frames);
	space_leave(thread->frames.space);
	thread->step.origin = 0;
	thread->hw_enabled = 0;
}

int thread_exec(struct thread *thread, pid_t id)
{
	thread->frames.id = id;
	leave_space(thread);
	thread->frames.space = space_make();

	const int outcome = startup_begin(thread->frames.space, id);

	thread->frames.stack = stack_of(id, thread->frames.space->exec.stack_top, 0);
	return skip_if_untraceable(thread, outcome);
}

void thread_exiting(struct thread *thread)
{
	frames_verify(&thread->frames);
}

int thread_release(struct thread *thread)
{
	TRY(space_release(thread->frames.space, thread->frames.id));
	return thread_resuming(thread);
}

void thread_end(struct thread *thread)
{
	struct arena arena = thread->arena;

	leave_space(thread);
	call_counters_close(thread->frames.calls);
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
