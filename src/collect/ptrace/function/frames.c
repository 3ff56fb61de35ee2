/* Detects where calls begin, and where they end by a return, a longjmp or an exception. */
#include "collect/ptrace/function/frames.h"

#include <string.h>

#include "base/error.h"
#include "collect/function_search.h"

enum { ADDRESS_BITS = 48 };
/* If the stack pointer falls by more than this, assume that another coroutine made the call. */
enum { LARGEST_FRAME = 4096 };

static bool is_inside(const struct call_tracker *tracker, size_t function)
{
	return has_function(tracker->inside, function);
}

static bool is_own_stack(const struct call_tracker *tracker, uint64_t sp)
{
	return tracker->stack.top - sp <= tracker->stack.size;
}

/* If a call cannot be tracked, its function is marked incomplete and the program continues. */
static void enter(struct call_tracker *tracker, size_t function, const struct call_site *frame)
{
	int outcome = call_counters_enter(tracker->calls, tracker->id, function);

	if (!outcome)
		outcome = space_add_waiter(tracker->space, tracker->id, frame->return_address);
	if (outcome == -EMFILE)
		error_set("each thread that calls it needs file descriptors; raise the limit "
		          "(ulimit -n)");
	if (outcome == -EIO)
		error_set("no breakpoint can be set at a call's return address");
	if (outcome < 0) {
		if (outcome != -ESRCH)
			function_totals_mark(tracker->function_totals, function, error_message());
		return;
	}
	tracker->of[function] = *frame;
	tracker->deepest_sp[function] = frame->caller_sp;
	tracker->inside |= 1ULL << function;
	space_find(tracker->space, frame->return_address)->returning |= 1ULL << function;
	tracker->space->open_calls++;
	if (is_own_stack(tracker, frame->caller_sp)) {
		tracker->unwatched |= 1ULL << function;
		tracker->space->threads_inside[function]++;
	}
}

static void leave(struct call_tracker *tracker, size_t function)
{
	if (call_counters_leave(tracker->calls, tracker->id, function) < 0)
		function_totals_mark(tracker->function_totals, function, error_message());
	space_remove_waiter(tracker->space, tracker->of[function].return_address);
	tracker->inside &= ~(1ULL << function);
	tracker->space->threads_inside[function] -= has_function(tracker->unwatched, function);
	tracker->unwatched &= ~(1ULL << function);
	tracker->space->open_calls--;
}

static void mark_missed_end(const struct call_tracker *tracker, size_t function)
{
	function_totals_mark(tracker->function_totals, function, missed_end_text);
}

/* Ends a call whose real end was missed, so that its counts may include other work. */
static void leave_incomplete(struct call_tracker *tracker, size_t function)
{
	mark_missed_end(tracker, function);
	leave(tracker, function);
}

/* Call for a frame below the open call's. Marks the function unless it is on the same stack. */
static void check_recursion(struct call_tracker *tracker, size_t function, uint64_t sp)
{
	uint64_t *deepest = &tracker->deepest_sp[function];

	if (has_function(tracker->unwatched, function) ? !is_own_stack(tracker, sp)
	                                               : sp + LARGEST_FRAME < *deepest)
		mark_missed_end(tracker, function);
	*deepest = MIN(*deepest, sp);
}

static void leave_all_incomplete(struct call_tracker *tracker)
{
	for (size_t i = 0; i < tracker->function_count; i++)
		if (is_inside(tracker, i))
			leave_incomplete(tracker, i);
}

/* Ends the calls that a longjmp or an exception skips when it unwinds the stack to `sp`. */
static void unwind_to(struct call_tracker *tracker, uint64_t sp)
{
	for (size_t i = 0; i < tracker->function_count; i++)
		if (is_inside(tracker, i) && tracker->of[i].caller_sp <= sp)
			leave(tracker, i);
}

static void forget_landing_pad(struct call_tracker *tracker)
{
	if (tracker->landing_pad)
		space_remove_waiter(tracker->space, tracker->landing_pad);
	tracker->landing_pad = 0;
}

/* A lower stack pointer belongs to a recursive call that returns to the same place. */
static void handle_returns(struct call_tracker *tracker, uint64_t address, uint64_t sp)
{
	if (address == tracker->landing_pad) {
		forget_landing_pad(tracker);
		unwind_to(tracker, sp);
	}
	for (size_t i = 0; i < tracker->function_count; i++) {
		if (!is_inside(tracker, i) || tracker->of[i].return_address != address)
			continue;
		if (sp == tracker->of[i].caller_sp)
			leave(tracker, i);
		else if (sp > tracker->of[i].caller_sp)
			leave_incomplete(tracker, i);
		else
			check_recursion(tracker, i, sp);
	}
}

/* A coroutine may return in another thread than the one that is waiting for it. */
static void check_migration(const struct call_tracker *tracker, const struct breakpoint *breakpoint,
                            uint64_t sp)
{
	if (!breakpoint->waiters || is_own_stack(tracker, sp))
		return;
	for (size_t i = 0; i < tracker->function_count; i++)
		if (has_function(breakpoint->returning & ~tracker->inside, i) &&
		    tracker->of[i].caller_sp != sp)
			mark_missed_end(tracker, i);
}

/* An identical frame is no new call. It recurs after a signal, or if a loop starts at the entry. */
static int handle_entries(struct call_tracker *tracker, uint64_t functions,
                          const struct registers *registers)
{
	struct call_site frame;

	TRY(tracee_return_point(tracker->id, registers, &frame.return_address, &frame.caller_sp));
	for (size_t i = 0; i < tracker->function_count; i++) {
		if (!has_function(functions, i))
			continue;
		if (is_inside(tracker, i) && frame.caller_sp >= tracker->of[i].caller_sp &&
		    memcmp(&tracker->of[i], &frame, sizeof frame))
			leave_incomplete(tracker, i);
		if (!is_inside(tracker, i))
			enter(tracker, i, &frame);
		else
			check_recursion(tracker, i, frame.caller_sp);
	}
	return 0;
}

static int handle_longjmp(struct call_tracker *tracker, uint64_t buffer)
{
	const unsigned turn = ISA.jmp_buf_rotation;
	uint64_t sp;

	TRY(tracee_read_word(tracker->id, buffer + ISA.jmp_buf_sp * sizeof sp, &sp));
	/* musl stores the pointer as it is, but glibc mangles it. */
	if (sp >> ADDRESS_BITS)
		sp = (sp >> turn | sp << (-turn & 63)) ^ tracker->space->exec.pointer_guard;
	if (sp >> ADDRESS_BITS)
		leave_all_incomplete(tracker);
	else
		unwind_to(tracker, sp);
	return 0;
}

static int await_landing_pad(struct call_tracker *tracker, uint64_t address)
{
	forget_landing_pad(tracker);
	TRY(space_add_waiter(tracker->space, tracker->id, address));
	tracker->landing_pad = address;
	return 0;
}

int frames_reach(struct call_tracker *tracker, uint64_t address, const struct registers *registers)
{
	const struct breakpoint breakpoint = *space_find(tracker->space, address);

	check_migration(tracker, &breakpoint, registers->at[ISA.sp]);
	handle_returns(tracker, address, registers->at[ISA.sp]);
	if (breakpoint.functions && !tracker->space->is_released)
		TRY(handle_entries(tracker, breakpoint.functions, registers));
	if (!tracker->inside)
		return 0;
	if (breakpoint.hook == HOOK_LONGJMP)
		return handle_longjmp(tracker, registers->at[ISA.arguments[0]]);
	if (breakpoint.hook == HOOK_UNWIND)
		return await_landing_pad(tracker, registers->at[ISA.arguments[1]]);
	if (breakpoint.hook == HOOK_SWITCH)
		leave_all_incomplete(tracker);
	if (breakpoint.hook == HOOK_EXIT)
		unwind_to(tracker, UINT64_MAX);
	return 0;
}

static bool is_on_stack(const struct call_tracker *tracker, const struct call_site *frame,
                        uint64_t sp)
{
	uint64_t pushed = frame->return_address;

	if (ISA.link == ISA_NO_REGISTER)
		tracee_read_word(tracker->id, frame->caller_sp - sizeof pushed, &pushed);
	return sp <= frame->caller_sp && pushed == frame->return_address &&
	       is_own_stack(tracker, sp) == is_own_stack(tracker, frame->caller_sp);
}

void frames_verify(struct call_tracker *tracker)
{
	struct registers registers;

	if (!tracker->inside || tracee_get_registers(tracker->id, &registers) < 0)
		return;
	for (size_t i = 0; i < tracker->function_count; i++)
		if (is_inside(tracker, i) &&
		    !is_on_stack(tracker, &tracker->of[i], registers.at[ISA.sp]))
			leave_incomplete(tracker, i);
}

void frames_abandon(struct call_tracker *tracker)
{
	for (size_t i = 0; i < tracker->function_count; i++) {
		if (!is_inside(tracker, i))
			continue;
		function_totals_note(tracker->function_totals, i, never_returned_text);
		leave(tracker, i);
	}
	forget_landing_pad(tracker);
}
