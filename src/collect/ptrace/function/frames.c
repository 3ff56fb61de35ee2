/* Detects where calls begin, and where they end by a return, a longjmp or an exception. */
#include "collect/ptrace/function/frames.h"

#include <string.h>

#include "base/error.h"
#include "collect/function_search.h"

enum { ADDRESS_BITS = 48 };
/* On a coroutine's stack, a call further than this below the last is taken for another's. */
enum { LARGEST_FRAME = 4096 };

static bool is_inside(const struct frames *frames, size_t function)
{
	return has_function(frames->inside, function);
}

static bool is_own_stack(const struct frames *frames, uint64_t sp)
{
	return frames->stack.top - sp <= frames->stack.size;
}

/* If a call cannot be tracked, its function is marked incomplete and the program continues. */
static void enter(struct frames *frames, size_t function, const struct call_site *frame)
{
	int outcome = call_counters_enter(frames->calls, frames->id, function);

	if (!outcome)
		outcome = space_add_waiter(frames->space, frames->id, frame->return_address);
	if (outcome == -EMFILE)
		error_set("each thread that calls it needs file descriptors; raise the limit "
		          "(ulimit -n)");
	if (outcome == -EIO)
		error_set("no breakpoint can be set at a call's return address");
	if (outcome < 0) {
		if (outcome != -ESRCH)
			function_totals_mark(frames->function_totals, function, error_message());
		return;
	}
	frames->of[function] = *frame;
	frames->deepest_sp[function] = frame->caller_sp;
	frames->inside |= 1ULL << function;
	space_find(frames->space, frame->return_address)->returning |= 1ULL << function;
	frames->space->open_calls++;
	if (is_own_stack(frames, frame->caller_sp)) {
		frames->unwatched |= 1ULL << function;
		frames->space->threads_inside[function]++;
	}
}

static void leave(struct frames *frames, size_t function)
{
	if (call_counters_leave(frames->calls, frames->id, function) < 0)
		function_totals_mark(frames->function_totals, function, error_message());
	space_remove_waiter(frames->space, frames->of[function].return_address);
	frames->inside &= ~(1ULL << function);
	frames->space->threads_inside[function] -= has_function(frames->unwatched, function);
	frames->unwatched &= ~(1ULL << function);
	frames->space->open_calls--;
}

static void mark_missed_end(const struct frames *frames, size_t function)
{
	function_totals_mark(frames->function_totals, function, missed_end_text);
}

/* Ends a call whose real end was missed, so that its counts may include other work. */
static void leave_incomplete(struct frames *frames, size_t function)
{
	mark_missed_end(frames, function);
	leave(frames, function);
}

/* Call for a frame below the open call's. Marks the function unless it is on the same stack. */
static void check_recursion(struct frames *frames, size_t function, uint64_t sp)
{
	uint64_t *deepest = &frames->deepest_sp[function];

	if (has_function(frames->unwatched, function) ? !is_own_stack(frames, sp)
	                                              : sp + LARGEST_FRAME < *deepest)
		mark_missed_end(frames, function);
	*deepest = MIN(*deepest, sp);
}

static void leave_all_incomplete(struct frames *frames)
{
	for (size_t i = 0; i < frames->function_count; i++)
		if (is_inside(frames, i))
			leave_incomplete(frames, i);
}

/* Ends the calls that a longjmp or an exception skips when it unwinds the stack to `sp`. */
static void unwind_to(struct frames *frames, uint64_t sp)
{
	for (size_t i = 0; i < frames->function_count; i++)
		if (is_inside(frames, i) && frames->of[i].caller_sp <= sp)
			leave(frames, i);
}

static void forget_landing_pad(struct frames *frames)
{
	if (frames->landing_pad)
		space_remove_waiter(frames->space, frames->landing_pad);
	frames->landing_pad = 0;
}

/* A lower stack pointer belongs to a recursive call that returns to the same place. */
static void handle_returns(struct frames *frames, uint64_t address, uint64_t sp)
{
	if (address == frames->landing_pad) {
		forget_landing_pad(frames);
		unwind_to(frames, sp);
	}
	for (size_t i = 0; i < frames->function_count; i++) {
		if (!is_inside(frames, i) || frames->of[i].return_address != address)
			continue;
		if (sp == frames->of[i].caller_sp)
			leave(frames, i);
		else if (sp > frames->of[i].caller_sp)
			leave_incomplete(frames, i);
		else
			check_recursion(frames, i, sp);
	}
}

/* A coroutine may return in another thread than the one that is waiting for it. */
static void check_migration(const struct frames *frames, const struct breakpoint *breakpoint,
                            uint64_t sp)
{
	if (!breakpoint->waiters || is_own_stack(frames, sp))
		return;
	for (size_t i = 0; i < frames->function_count; i++)
		if (has_function(breakpoint->returning & ~frames->inside, i) &&
		    frames->of[i].caller_sp != sp)
			mark_missed_end(frames, i);
}

/*
 * An identical frame is not a new call. It recurs after a signal, or if a loop starts at the entry.
 */
static int handle_entries(struct frames *frames, uint64_t functions,
                          const struct registers *registers)
{
	struct call_site frame;

	TRY(tracee_return_point(frames->id, registers, &frame.return_address, &frame.caller_sp));
	for (size_t i = 0; i < frames->function_count; i++) {
		if (!has_function(functions, i))
			continue;
		if (is_inside(frames, i) && frame.caller_sp >= frames->of[i].caller_sp &&
		    memcmp(&frames->of[i], &frame, sizeof frame))
			leave_incomplete(frames, i);
		if (!is_inside(frames, i))
			enter(frames, i, &frame);
		else
			check_recursion(frames, i, frame.caller_sp);
	}
	return 0;
}

static int handle_longjmp(struct frames *frames, uint64_t buffer)
{
	const unsigned turn = ISA.jmp_buf_rotation;
	uint64_t sp;

	TRY(tracee_read_word(frames->id, buffer + ISA.jmp_buf_sp * sizeof sp, &sp));
	/* musl stores the pointer as it is, but glibc mangles it. */
	if (sp >> ADDRESS_BITS)
		sp = (sp >> turn | sp << (-turn & 63)) ^ frames->space->exec.pointer_guard;
	if (sp >> ADDRESS_BITS)
		leave_all_incomplete(frames);
	else
		unwind_to(frames, sp);
	return 0;
}

static int await_landing_pad(struct frames *frames, uint64_t address)
{
	forget_landing_pad(frames);
	TRY(space_add_waiter(frames->space, frames->id, address));
	frames->landing_pad = address;
	return 0;
}

int frames_reach(struct frames *frames, uint64_t address, const struct registers *registers)
{
	const struct breakpoint breakpoint = *space_find(frames->space, address);

	check_migration(frames, &breakpoint, registers->at[ISA.sp]);
	handle_returns(frames, address, registers->at[ISA.sp]);
	if (breakpoint.functions && !frames->space->is_released)
		TRY(handle_entries(frames, breakpoint.functions, registers));
	if (!frames->inside)
		return 0;
	if (breakpoint.hook == HOOK_LONGJMP)
		return handle_longjmp(frames, registers->at[ISA.arguments[0]]);
	if (breakpoint.hook == HOOK_UNWIND)
		return await_landing_pad(frames, registers->at[ISA.arguments[1]]);
	if (breakpoint.hook == HOOK_SWITCH)
		leave_all_incomplete(frames);
	if (breakpoint.hook == HOOK_EXIT)
		unwind_to(frames, UINT64_MAX);
	return 0;
}

static bool is_on_stack(const struct frames *frames, const struct call_site *frame, uint64_t sp)
{
	uint64_t pushed = frame->return_address;

	if (ISA.link == NO_REGISTER)
		tracee_read_word(frames->id, frame->caller_sp - sizeof pushed, &pushed);
	return sp <= frame->caller_sp && pushed == frame->return_address &&
	       is_own_stack(frames, sp) == is_own_stack(frames, frame->caller_sp);
}

void frames_verify(struct frames *frames)
{
	struct registers registers;

	if (!frames->inside || tracee_get_registers(frames->id, &registers) < 0)
		return;
	for (size_t i = 0; i < frames->function_count; i++)
		if (is_inside(frames, i) &&
		    !is_on_stack(frames, &frames->of[i], registers.at[ISA.sp]))
			leave_incomplete(frames, i);
}

void frames_abandon(struct frames *frames)
{
	for (size_t i = 0; i < frames->function_count; i++) {
		if (!is_inside(frames, i))
			continue;
		function_totals_note(frames->function_totals, i, never_returned_text);
		leave(frames, i);
	}
	forget_landing_pad(frames);
}
