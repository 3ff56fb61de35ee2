#include "collect/ptrace/frames.h"

#include <string.h>

#include "base/error.h"

enum { ADDRESS_BITS = 48 };

static bool is_inside(const struct frames *frames, size_t function)
{
	return has_function(frames->inside, function);
}

/* A call that cannot be followed is left out, and the program goes on. */
static void enter(struct frames *frames, size_t function, const struct frame *frame)
{
	int outcome = call_counters_enter(frames->calls, frames->id, function);

	if (!outcome)
		outcome = space_await(frames->space, frames->id, frame->return_address);
	if (outcome == -EMFILE)
		error_set(
			"each thread that calls it needs descriptors; raise the limit (ulimit -n)");
	if (outcome == -EIO)
		error_set("a call returns to where no breakpoint can be set");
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
	space_stop_awaiting(frames->space, frames->of[function].return_address);
	frames->inside &= ~(1ULL << function);
	frames->space->threads_inside[function]--;
	frames->space->open_calls--;
}

static void lose(struct frames *frames, size_t function)
{
	function_totals_mark(
		frames->function_totals, function,
		"a call was left unseen (by a coroutine, or a jump of the program's own), so "
		"they may hold other work; markers (-m) do not depend on the stack");
	leave(frames, function);
}

static void lose_all(struct frames *frames)
{
	for (size_t i = 0; i < frames->function_count; i++)
		if (is_inside(frames, i))
			lose(frames, i);
}

/* Ends the calls that a longjmp or an exception leaves on its way to this stack pointer. */
static void unwind_to(struct frames *frames, uint64_t sp)
{
	for (size_t i = 0; i < frames->function_count; i++)
		if (is_inside(frames, i) && frames->of[i].caller_sp <= sp)
			leave(frames, i);
}

static void forget_landing(struct frames *frames)
{
	if (frames->landing)
		space_stop_awaiting(frames->space, frames->landing);
	frames->landing = 0;
}

/* A lower stack pointer belongs to a recursive call that returns to the same place. */
static void see_returns(struct frames *frames, uint64_t address, uint64_t sp)
{
	if (address == frames->landing) {
		forget_landing(frames);
		unwind_to(frames, sp);
	}
	for (size_t i = 0; i < frames->function_count; i++) {
		if (!is_inside(frames, i) || frames->of[i].return_address != address)
			continue;
		if (sp == frames->of[i].caller_sp)
			leave(frames, i);
		else if (sp > frames->of[i].caller_sp)
			lose(frames, i);
	}
}

/* The very same frame comes again after a signal, or if a loop begins at the entry. */
static int see_entries(struct frames *frames, uint64_t functions, const struct registers *registers)
{
	struct frame frame;

	TRY(tracee_return_point(frames->id, registers, &frame.return_address, &frame.caller_sp));
	for (size_t i = 0; i < frames->function_count; i++) {
		if (!has_function(functions, i))
			continue;
		if (is_inside(frames, i) && frame.caller_sp >= frames->of[i].caller_sp &&
		    memcmp(&frames->of[i], &frame, sizeof frame))
			lose(frames, i);
		if (!is_inside(frames, i))
			enter(frames, i, &frame);
	}
	return 0;
}

static int see_longjmp(struct frames *frames, uint64_t buffer)
{
	const unsigned turn = ISA.jmp_buf_rotation;
	uint64_t sp;

	TRY(tracee_read_word(frames->id, buffer + ISA.jmp_buf_sp * sizeof sp, &sp));
	/* musl stores it as it is, and glibc in disguise. */
	if (sp >> ADDRESS_BITS)
		sp = (sp >> turn | sp << (-turn & 63)) ^ frames->space->facts.pointer_guard;
	if (sp >> ADDRESS_BITS)
		lose_all(frames);
	else
		unwind_to(frames, sp);
	return 0;
}

static int await_landing(struct frames *frames, uint64_t address)
{
	forget_landing(frames);
	TRY(space_await(frames->space, frames->id, address));
	frames->landing = address;
	return 0;
}

int frames_reach(struct frames *frames, uint64_t address, const struct registers *registers)
{
	const struct breakpoint breakpoint = *space_find(frames->space, address);

	see_returns(frames, address, registers->at[ISA.sp]);
	if (breakpoint.functions && !frames->space->is_released)
		TRY(see_entries(frames, breakpoint.functions, registers));
	if (!frames->inside)
		return 0;
	if (breakpoint.hook == HOOK_LONGJMP)
		return see_longjmp(frames, registers->at[ISA.arguments[0]]);
	if (breakpoint.hook == HOOK_UNWIND)
		return await_landing(frames, registers->at[ISA.arguments[1]]);
	if (breakpoint.hook == HOOK_SWITCH)
		lose_all(frames);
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
			lose(frames, i);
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
	forget_landing(frames);
}
