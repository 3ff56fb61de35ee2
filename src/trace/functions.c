#include "trace/functions.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "trace/startup.h"
#include "trace/stopwatch.h"

enum { ADDRESS_BITS = 48 };

struct functions {
	const struct watch *watch;
	struct search search;
	struct accounts *accounts;
	struct strings notes;
	uint64_t stop_count;
};

/* The outermost call of one function by one thread. Stacks grow downwards. */
struct call {
	uint64_t return_address; /* 0 if there is no such call */
	uint64_t caller_sp;
};

struct thread {
	struct arena arena;
	struct functions *functions;
	pid_t id;
	bool is_counted;
	struct space *space;
	struct stopwatch *stopwatch;
	struct step step;
	uint64_t landing; /* where the exception under way will next run the program's code, or 0 */
	struct call calls[];
};

#define NOTE(functions, ...) \
	strings_add_once((functions)->watch->arena, &(functions)->notes, __VA_ARGS__)

int functions_create(const struct watch *watch, struct functions **created)
{
	struct functions *functions = ARENA_NEW(watch->arena, struct functions, 1);
	const struct strings *asked = &watch->request->functions;
	struct search *search = &functions->search;

	if (asked->count > MAX_FUNCTIONS)
		return FAIL(E2BIG, "--function takes at most %d names", MAX_FUNCTIONS);
	for (size_t i = 0; i < asked->count; i++) {
		const char *name = trim(arena_strdup(watch->arena, asked->items[i]));

		if (!*name)
			return FAIL(EINVAL, "--function has an empty name");
		strings_add_once(watch->arena, &search->names, "%s", name);
	}
	search->arena = watch->arena;
	search->symbols = ARENA_NEW(watch->arena, struct strings, search->names.count);
	functions->watch = watch;
	functions->accounts = accounts_make(watch, &search->names);
	*created = functions;
	return 0;
}

static size_t function_count(const struct thread *thread)
{
	return thread->functions->search.names.count;
}

static const char *name_of(const struct thread *thread, size_t function)
{
	return thread->functions->search.names.items[function];
}

static struct thread *thread_make(struct functions *functions, pid_t id, struct space *space,
                                  bool is_counted)
{
	struct arena arena = {0};
	struct thread *thread = arena_alloc(
		&arena, 1, sizeof *thread + functions->search.names.count * sizeof *thread->calls);

	*thread = (struct thread){.arena = arena,
	                          .functions = functions,
	                          .id = id,
	                          .is_counted = is_counted,
	                          .space = space,
	                          .stopwatch = stopwatch_make(functions->accounts)};
	return thread;
}

struct thread *thread_first(struct functions *functions, pid_t id)
{
	return thread_make(functions, id, space_make(), true);
}

static void mark_incomplete(struct thread *thread, size_t function, const char *why)
{
	accounts_mark(thread->functions->accounts, function);
	NOTE(thread->functions, "the counts of %s are incomplete: %s", name_of(thread, function),
	     why);
}

/* A call that cannot be followed is left out, and the program goes on. */
static void enter(struct thread *thread, size_t function, const struct call *call)
{
	int outcome = stopwatch_enter(thread->stopwatch, thread->id, function);

	if (!outcome && space_await(thread->space, thread->id, call->return_address) < 0)
		outcome = FAIL(errno, "a call returns to where no breakpoint can be set");
	if (outcome < 0) {
		if (outcome != -ESRCH)
			mark_incomplete(thread, function, error_message());
		return;
	}
	thread->calls[function] = *call;
	thread->space->threads_inside[function]++;
	thread->space->open_calls++;
}

static void leave(struct thread *thread, size_t function)
{
	if (stopwatch_leave(thread->stopwatch, thread->id, function) < 0)
		mark_incomplete(thread, function, error_message());
	space_stop_awaiting(thread->space, thread->calls[function].return_address);
	thread->calls[function] = (struct call){0};
	thread->space->threads_inside[function]--;
	thread->space->open_calls--;
}

static void lose(struct thread *thread, size_t function)
{
	mark_incomplete(
		thread, function,
		"a call was left unseen (by a coroutine, or a jump of the program's own), so "
		"they may hold other work; markers (-m) do not depend on the stack");
	leave(thread, function);
}

/* Ends the calls that a longjmp or an exception leaves on its way to this stack pointer. */
static void unwind_to(struct thread *thread, uint64_t sp)
{
	for (size_t i = 0; i < function_count(thread); i++)
		if (thread->calls[i].return_address && thread->calls[i].caller_sp <= sp)
			leave(thread, i);
}

static void lose_all(struct thread *thread)
{
	for (size_t i = 0; i < function_count(thread); i++)
		if (thread->calls[i].return_address)
			lose(thread, i);
}

static bool is_in_a_call(const struct thread *thread)
{
	for (size_t i = 0; i < function_count(thread); i++)
		if (thread->calls[i].return_address)
			return true;
	return false;
}

static void forget_landing(struct thread *thread)
{
	if (thread->landing)
		space_stop_awaiting(thread->space, thread->landing);
	thread->landing = 0;
}

/* A lower stack pointer belongs to a recursive call that returns to the same place. */
static void see_returns(struct thread *thread, uint64_t pc, uint64_t sp)
{
	for (size_t i = 0; i < function_count(thread); i++)
		if (thread->calls[i].return_address == pc && sp >= thread->calls[i].caller_sp)
			(sp == thread->calls[i].caller_sp ? leave : lose)(thread, i);
	if (pc == thread->landing) {
		forget_landing(thread);
		unwind_to(thread, sp);
	}
}

/* The very same call comes again after a signal, or if a loop begins at the entry. */
static int see_entries(struct thread *thread, uint64_t functions, const struct registers *registers)
{
	struct call call;

	TRY(tracee_return_point(thread->id, registers, &call.return_address, &call.caller_sp));
	for (; functions; functions &= functions - 1) {
		const size_t function = (size_t)__builtin_ctzll(functions);
		const struct call *outer = &thread->calls[function];

		if (outer->return_address && call.caller_sp >= outer->caller_sp &&
		    memcmp(outer, &call, sizeof call))
			lose(thread, function);
		if (!outer->return_address)
			enter(thread, function, &call);
	}
	return 0;
}

static int see_longjmp(struct thread *thread, uint64_t jmp_buf)
{
	const unsigned turn = ISA.jmp_buf_rotation;
	uint64_t sp;

	TRY(tracee_read_word(thread->id, jmp_buf + ISA.jmp_buf_sp * sizeof sp, &sp));
	/* musl stores it as it is, and glibc in disguise. */
	if (sp >> ADDRESS_BITS)
		sp = (sp >> turn | sp << (-turn & 63)) ^ thread->space->facts.pointer_guard;
	if (sp >> ADDRESS_BITS)
		lose_all(thread);
	else
		unwind_to(thread, sp);
	return 0;
}

static int see_hook(struct thread *thread, enum hook hook, const struct registers *registers)
{
	if (hook == HOOK_LONGJMP)
		return see_longjmp(thread, registers->at[ISA.arguments[0]]);
	if (hook == HOOK_SWITCH)
		lose_all(thread);
	if (hook == HOOK_UNWIND) {
		forget_landing(thread);
		TRY(space_await(thread->space, thread->id, registers->at[ISA.arguments[1]]));
		thread->landing = registers->at[ISA.arguments[1]];
	}
	return 0;
}

/* Only the command's own program has to be fit for tracing. Later ones are let run. */
static int excuse_program(struct thread *thread, int outcome)
{
	if (outcome >= 0 || outcome == -ESRCH || !thread->functions->search.has_succeeded)
		return outcome;
	for (size_t i = 0; i < function_count(thread); i++)
		mark_incomplete(thread, i, "the command ran a program that cannot be traced");
	return space_release(thread->space, thread->id);
}

static int prepare_program(struct thread *thread, struct errand *errand)
{
	struct functions *functions = thread->functions;
	struct space *space = thread->space;
	const bool is_first = !functions->search.has_succeeded;

	if (!space->scratch)
		TRY(space_map_scratch(space, errand));
	if (!startup_is_ready(space, thread->id))
		return 0;
	space_find(space, errand->registers.at[ISA.pc] - ISA.trap_advance)->hook = HOOK_NONE;
	if (is_first)
		TRY(accounts_calibrate(functions->accounts, errand, space->scratch));
	return startup_find_functions(space, errand, &functions->search);
}

static int see_start(struct thread *thread)
{
	struct errand errand;

	TRY(errand_begin(&errand, thread->id));

	const int outcome = prepare_program(thread, &errand);

	errand_end(&errand);
	return excuse_program(thread, outcome);
}

static int see_breakpoint(struct thread *thread, uint64_t pc, const struct registers *registers)
{
	if (space_find(thread->space, pc)->hook == HOOK_START)
		TRY(see_start(thread));

	const struct breakpoint breakpoint = *space_find(thread->space, pc);

	see_returns(thread, pc, registers->at[ISA.sp]);
	if (breakpoint.functions && thread->is_counted && !thread->space->is_released)
		TRY(see_entries(thread, breakpoint.functions, registers));
	if (breakpoint.hook && is_in_a_call(thread))
		TRY(see_hook(thread, breakpoint.hook, registers));
	return space_arm_wanted(thread->space, thread->id);
}

/* 0 unless the processor raised it. The step of a system call on Arm comes as from process 0. */
static int trap_cause(const struct thread *thread, int signal)
{
	siginfo_t info = {0};

	if (signal != SIGTRAP ||
	    tracee_request(PTRACE_GETSIGINFO, thread->id, 0, (uintptr_t)&info) < 0)
		return 0;
	return info.si_code == SI_USER && !info.si_pid ? TRAP_TRACE : MAX(info.si_code, 0);
}

int thread_signalled(struct thread *thread, int *signal)
{
	const int cause = trap_cause(thread, *signal);
	const bool is_trap = cause == TRAP_BRKPT || cause == SI_KERNEL;
	struct registers registers;

	if (!thread->step.home && !(is_trap && thread->space->breakpoint_count))
		return 0;
	TRY(tracee_get_registers(thread->id, &registers));
	if (thread->step.home) {
		*signal = cause ? 0 : *signal;
		return step_finish(&thread->step, thread->id, &registers);
	}

	const uint64_t pc = registers.at[ISA.pc] - ISA.trap_advance;

	if (!space_find(thread->space, pc))
		return 0;
	TRY(see_breakpoint(thread, pc, &registers));
	if (breakpoint_covers_trap(space_find(thread->space, pc)))
		return 0;
	*signal = 0;
	registers.at[ISA.pc] = pc;
	return space_pass(thread->space, thread->id, &registers, &thread->step);
}

/* Of the fork, vfork or clone that the thread is in. */
static int read_clone_flags(const struct thread *thread, uint64_t *flags)
{
	enum { SYSCALL_CLONE3 = 435, SYSCALL_X86_VFORK = 58 };
	struct registers registers;

	TRY(tracee_get_registers(thread->id, &registers));

	const uint64_t number = registers.at[ISA.syscall_under_way];

	*flags = registers.at[ISA.arguments[0]];
	if (number == SYSCALL_CLONE3)
		return tracee_read_word(thread->id, *flags, flags);
	if (number != SYS_clone)
		*flags = number == SYSCALL_X86_VFORK ? CLONE_VM : 0;
	return 0;
}

int thread_spawn(struct thread *parent, pid_t id, struct thread **child)
{
	struct functions *functions = parent->functions;
	struct space *space = parent->space;
	uint64_t flags = 0;
	const int outcome = space->breakpoint_count ? read_clone_flags(parent, &flags) : 0;

	if (flags & CLONE_VM)
		space->threads++;
	else
		space = space_fork(space);
	*child = thread_make(functions, id, space, !functions->watch->request->no_inherit);
	for (size_t i = 0; i < function_count(parent); i++)
		if (parent->calls[i].return_address)
			NOTE(functions,
			     "%s started threads or processes, which count only while they are in "
			     "it "
			     "themselves",
			     name_of(parent, i));
	return outcome ? outcome : space_arm_wanted(parent->space, parent->id);
}

int thread_stopped(struct thread *thread)
{
	thread->functions->stop_count++;
	stopwatch_stopped(thread->stopwatch, thread->step.home ? STOP_STEP : STOP_TRAP);
	return thread->space->is_unchecked ? space_arm_wanted(thread->space, thread->id) : 0;
}

bool thread_is_stepping(const struct thread *thread)
{
	return thread->step.home;
}

bool thread_resuming(struct thread *thread)
{
	stopwatch_resumed(thread->stopwatch);
	return thread_is_stepping(thread);
}

static void leave_space(struct thread *thread)
{
	for (size_t i = 0; i < function_count(thread); i++) {
		if (!thread->calls[i].return_address)
			continue;
		NOTE(thread->functions,
		     "a call of %s never returned: it counts until its thread or program ended",
		     name_of(thread, i));
		leave(thread, i);
	}
	forget_landing(thread);
	space_leave(thread->space);
	thread->step.home = 0;
}

int thread_exec(struct thread *thread, pid_t id)
{
	thread->id = id;
	leave_space(thread);
	thread->space = space_make();
	return excuse_program(thread, startup_begin(thread->space, id));
}

/* A call that is truly under way still has its frame on the stack. */
void thread_exiting(struct thread *thread)
{
	struct registers registers;

	if (!is_in_a_call(thread) || tracee_get_registers(thread->id, &registers) < 0)
		return;
	for (size_t i = 0; i < function_count(thread); i++) {
		const struct call *call = &thread->calls[i];
		uint64_t pushed = call->return_address;

		if (!call->return_address)
			continue;
		if (ISA.link == NO_REGISTER)
			tracee_read_word(thread->id, call->caller_sp - sizeof pushed, &pushed);
		if (registers.at[ISA.sp] > call->caller_sp || pushed != call->return_address)
			lose(thread, i);
	}
}

int thread_release(struct thread *thread)
{
	return space_release(thread->space, thread->id);
}

void thread_end(struct thread *thread)
{
	struct arena arena = thread->arena;

	leave_space(thread);
	stopwatch_close(thread->stopwatch);
	arena_free(&arena);
}

static void note_symbols(const struct search *search, size_t function, const struct region *region,
                         struct result *result)
{
	const struct strings *symbols = &search->symbols[function];

	if (!region->calls)
		RESULT_NOTE(
			result,
			"%s was never called: if it should have been, the compiler has inlined it "
			"or worked it out beforehand (found: %s)",
			region->name, strings_summary(result->arena, symbols));
	else if (symbols->count > 1)
		RESULT_NOTE(result, "%s stands for %s", region->name,
		            strings_summary(result->arena, symbols));
	if (region->calls && search->indirect >> function & 1)
		RESULT_NOTE(
			result,
			"the code of %s is chosen for this CPU, and calls of any other function "
			"that is given the same code count too (as memmove is memcpy's)",
			region->name);
}

void functions_finish(struct functions *functions, struct result *result)
{
	const size_t first = result->region_count;

	if (!functions->search.has_succeeded) {
		RESULT_NOTE(result, "the command ended before its functions could be looked for");
		return;
	}
	accounts_fold(functions->accounts, result);
	for (size_t i = 0; i < functions->search.names.count; i++)
		note_symbols(&functions->search, i, &result->regions[first + i], result);
	for (size_t i = 0; i < functions->notes.count; i++)
		RESULT_NOTE(result, "%s", functions->notes.items[i]);
	RESULT_NOTE(result,
	            "the whole run's counts and times include the tracer's %" PRIu64 " stops",
	            functions->stop_count);
}
