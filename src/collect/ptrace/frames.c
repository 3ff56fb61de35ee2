/* Detects where calls begin, and where they end by a return, a longjmp or an exception. */
#include "collect/ptrace/frames.h"

#include <string.h>

#include "base/error.h"

enum { ADDRESS_BITS = 48 };

static bool is_inside(const struct frames *frames, size_t function)
{
	return has_function(frames->inside, function);
}

/* If a call cannot be tracked, its function is marked incomplete and the program continues. */
static void enter(struct frames *frames, size_t function, const struct frame *frame)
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
	frames->inside |= 1ULL << function;
	frames->space->threads_inside[function]++;
	frames->space->open_calls++;
}

static void leave(struct frames *frames, size_t function)
{
	if (call_counters_leave(frames->calls, frames->id, function) < 0)
		function_totals_mark(frames->function_totals, function, error_message());
	space_remove_waiter(frames->space, frames->of[function].return_address);
	frames->inside &= ~(1ULL << function);
	frames->space->threads_inside[function]--;
	frames->space->open_calls--;
}

/* Ends a call whose real end was missed, so that its counts may include other work. */
static void leave_incomplete(struct frames *frames, size_t function)
{
	function_totals_mark(
		frames->function_totals, function,
		"the end of a call was missed (a coroutine switch, or a custom jump), so "
		"they may include other work; markers (-m) do not depend on the stack");
	leave(frames, function);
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
	}
}

/*
 * An identical frame is not a new call. It recurs after a signal, or if a loop starts at the entry.
 */
static int handle_entries(struct frames *frames, uint64_t functions,
                          const struct registers *registers)
{
	struct frame frame;

	TRY(tracee_return_point(frames->id, registers, &frame.return_address, &frame.caller_sp));
	for (size_t i = 0; i < frames->function_count; i++) {
		if (!has_function(functions, i))
			continue;
		if (is_inside(frames, i) && frame.caller_sp >= frames->of[i].caller_sp &&
		    memcmp(&frames->of[i], &frame, sizeof frame))
			leave_incomplete(frames, i);
		if (!is_inside(frames, i))
			enter(frames, i, &frame);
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
	return 0;
}

static bool is_on_stack(const struct frames *frames, const struct frame *frame, uint64_t sp)
{
	uint64_t pushed = frame->return_address;

	if (ISA.link == NO_REGISTER)
		tracee_read_word(frames->id, frame->caller_sp - sizeof pushed, &pushed);
	return sp <= frame->caller_sp && pushed == frame->return_address;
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
		function_totals_note(
			frames->function_totals, i,
			"a call never returned, and counts until its thread or the command ended");
		leave(frames, i);
	}
	forget_landing_pad(frames);
}
