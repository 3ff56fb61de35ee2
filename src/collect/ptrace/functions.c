/* Works out why a thread stopped under --function, and keeps its state across clone and exec. */
#include "collect/ptrace/functions.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "collect/ptrace/frames.h"
#include "collect/ptrace/startup.h"

struct functions {
	const struct trace_options *options;
	struct function_search search;
	struct function_totals *function_totals;
	uint64_t stop_count;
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
	const struct strings *asked = &options->functions;
	struct function_search *search = &functions->search;

	if (asked->count > MAX_FUNCTIONS)
		return FAIL(E2BIG, "--function takes at most %d names", MAX_FUNCTIONS);
	for (size_t i = 0; i < asked->count; i++) {
		const char *name = trim(arena_strdup(options->pass->arena, asked->items[i]));

		if (!*name)
			return FAIL(EINVAL, "--function has an empty name");
		strings_add_once(options->pass->arena, &search->names, "%s", name);
	}
	search->arena = options->pass->arena;
	search->symbols = ARENA_NEW(options->pass->arena, struct strings, search->names.count);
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

static int arm_wanted(const struct thread *thread)
{
	return space_arm_wanted(thread->frames.space, thread->frames.id);
}

/* Failing to trace the first program is an error. A later one just runs untraced. */
static int skip_if_untraceable(struct thread *thread, int outcome)
{
	if (outcome >= 0 || outcome == -ESRCH || !thread->functions->search.has_succeeded)
		return outcome;
	for (size_t i = 0; i < thread->frames.function_count; i++)
		function_totals_mark(thread->functions->function_totals, i,
		                     "the command ran a program that cannot be traced");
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
	space_find(space, remote->registers.at[ISA.pc] - ISA.trap_advance)->hook = HOOK_NONE;
	if (is_first) {
		functions->has_debug_registers =
			!counts_breakpoints(functions->options->pass->plan->selection) &&
			debug_registers_work(remote, space->scratch);
		/* Calibrate after that test, since using debug registers slows context switches. */
		TRY(function_totals_calibrate(functions->function_totals, remote, space->scratch));
	}
	return startup_find_functions(space, remote, &functions->search);
}

static int handle_start(struct thread *thread)
{
	struct remote_thread remote;

	TRY(remote_begin(&remote, thread->frames.id));

	const int outcome = prepare_program(thread, &remote);

	remote_end(&remote);
	return skip_if_untraceable(thread, outcome);
}

static int handle_breakpoint(struct thread *thread, uint64_t pc, const struct registers *registers)
{
	if (space_find(thread->frames.space, pc)->hook == HOOK_START)
		TRY(handle_start(thread));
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
	/* If the call could not be entered, a hardware breakpoint would fire here forever. */
	if (space_find(space, pc)->functions & ~thread->frames.inside)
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

/* Reads the flags of the fork, vfork or clone call in which the thread is stopped. */
static int read_clone_flags(const struct thread *thread, uint64_t *flags)
{
	enum { SYSCALL_CLONE3 = 435, SYSCALL_X86_VFORK = 58 };
	struct registers registers;

	TRY(tracee_get_registers(thread->frames.id, &registers));

	const uint64_t number = registers.at[ISA.orig_syscall_number];

	*flags = registers.at[ISA.arguments[0]];
	if (number == SYSCALL_CLONE3)
		return tracee_read_word(thread->frames.id, *flags, flags);
	if (number != SYS_clone)
		*flags = number == SYSCALL_X86_VFORK ? CLONE_VM : 0;
	return 0;
}

int thread_spawn(struct thread *parent, pid_t id, struct thread **child)
{
	struct functions *functions = parent->functions;
	struct address_space *space = parent->frames.space;
	uint64_t flags = 0;
	const int outcome = space->breakpoint_count ? read_clone_flags(parent, &flags) : 0;

	if (!(flags & CLONE_VM))
		space = space_fork(space);
	else if (space->threads++ == 1 && flags & CLONE_THREAD && functions->has_debug_registers &&
	         !space->is_released)
		space_use_hw_breakpoints(space);
	*child = thread_make(functions, id, space);
	for (size_t i = 0; i < parent->frames.function_count; i++)
		if (has_function(parent->frames.inside, i))
			function_totals_note(
				functions->function_totals, i,
				"the threads and processes that it starts count only while "
				"they are in it themselves");
	return outcome ? outcome : arm_wanted(parent);
}

int thread_stopped(struct thread *thread)
{
	thread->functions->stop_count++;
	call_counters_stopped(thread->frames.calls, thread_is_stepping(thread));
	return thread->frames.space->needs_resync ? arm_wanted(thread) : 0;
}

bool thread_is_stepping(const struct thread *thread)
{
	return thread->step.origin;
}

int thread_resuming(struct thread *thread)
{
	TRY(space_sync_hw_breakpoints(thread->frames.space, thread->frames.id,
	                              thread->frames.inside, &thread->hw_enabled));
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
	return skip_if_untraceable(thread, startup_begin(thread->frames.space, id));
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

static void note_symbols(const struct functions *functions, size_t function,
                         const struct row *region, struct result *result)
{
	const struct strings *symbols = &functions->search.symbols[function];
	const char *found = strings_summary(result->arena, symbols);

	if (!row_resource(region, RESOURCE_CALLS) &&
	    !function_totals_is_marked(functions->function_totals, function))
		NOTE(result, NOTE_NEVER_CALLED, .subject = region->name, .cause = found);
	else if (symbols->count > 1)
		NOTE(result, NOTE_SEVERAL_SYMBOLS, .subject = region->name, .cause = found);
	if (!strcmp(region->name, "memcpy") || !strcmp(region->name, "memmove"))
		NOTE(result, NOTE_SHARED_CODE);
}

/* No two regions may have one name, so a function that has a marked region's gets "()". */
static void make_name_unique(struct row *region, struct rows marked, struct arena *arena)
{
	for (size_t i = 0; i < marked.count; i++)
		if (!strcmp(marked.items[i]->name, region->name))
			region->name = arena_format(arena, "%s()", region->name);
}

void functions_finish(struct functions *functions, struct result *result)
{
	const struct rows marked = rows_of_kind(result->arena, &result->rows, ROW_REGION);

	if (!functions->search.has_succeeded) {
		NOTE(result, NOTE_FUNCTIONS_NOT_SEARCHED);
		return;
	}
	const struct rows regions = function_totals_end(functions->function_totals);

	for (size_t i = 0; i < regions.count; i++) {
		note_symbols(functions, i, regions.items[i], result);
		make_name_unique(regions.items[i], marked, result->arena);
	}
	if (marked.count)
		NOTE(result, NOTE_MARKERS_AND_FUNCTIONS);
	NOTE(result, NOTE_TRACER_STOPS, .figures = {(double)functions->stop_count});
}
