/* Inserts and removes breakpoints, and steps over them with displaced instructions. */
#include "collect/ptrace/space.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/error.h"

enum { MAX_BREAKPOINTS = 65535, SCRATCH_BYTES = (MAX_BREAKPOINTS + 1) * SLOT_BYTES };
enum { SMALLEST_PAGE = 4096, HIGHEST_ERRNO = 4095 };

struct address_space *space_make(void)
{
	struct arena arena = {0};
	struct address_space *space = ARENA_NEW(&arena, struct address_space, 1);

	space->arena = arena;
	space->threads = 1;
	return space;
}

struct address_space *space_fork(const struct address_space *parent)
{
	struct address_space *space = space_make();

	space->breakpoints = arena_copy(&space->arena, parent->breakpoints,
	                                parent->breakpoint_count, sizeof *parent->breakpoints);
	space->breakpoint_count = parent->breakpoint_count;
	for (size_t i = 0; i < space->breakpoint_count; i++) {
		space->breakpoints[i].waiters = 0;
		space->breakpoints[i].slot_is_known = space->breakpoints[i].in_hw = false;
	}
	space->searched = arena_copy(&space->arena, parent->searched, parent->searched_count,
	                             sizeof *parent->searched);
	space->searched_count = parent->searched_count;
	space->scratch = parent->scratch;
	space->exec = parent->exec;
	space->is_released = parent->is_released;
	space->needs_resync = true;
	return space;
}

void space_leave(struct address_space *space)
{
	if (--space->threads)
		return;

	struct arena arena = space->arena;

	arena_free(&arena);
}

int space_map_scratch(struct address_space *space, struct remote_thread *remote)
{
	const uint64_t arguments[] = {
		0, SCRATCH_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX,
		0};
	uint64_t address;

	TRY(remote_syscall(remote, SYS_mmap, arguments, &address));
	if (-address <= HIGHEST_ERRNO)
		return FAIL((int)-address,
		            "cannot map memory for the tracer's code in the program: %s",
		            strerror((int)-address));
	space->scratch = address;
	TRY(tracee_write(remote->thread, address, ISA.nop.bytes, ISA.nop.size));
	return tracee_write(remote->thread, address + ISA.nop.size, ISA.trap.bytes, ISA.trap.size);
}

struct breakpoint *space_find(const struct address_space *space, uint64_t address)
{
	for (size_t i = 0; i < space->breakpoint_count; i++)
		if (space->breakpoints[i].address == address)
			return &space->breakpoints[i];
	return NULL;
}

int space_find_or_add(struct address_space *space, uint64_t address, struct breakpoint **breakpoint)
{
	*breakpoint = space_find(space, address);
	if (*breakpoint)
		return 0;
	if (space->breakpoint_count == MAX_BREAKPOINTS)
		return FAIL(E2BIG, "the functions have more than %d entries and call sites",
		            MAX_BREAKPOINTS);
	*breakpoint = ARENA_PUSH(&space->arena, space->breakpoints, space->breakpoint_count);
	(*breakpoint)->address = address;
	return 0;
}

/*
 * Whether the breakpoint is needed now. An entry needs none while every thread is inside, so
 * recursion runs at full speed.
 */
static bool is_wanted(const struct address_space *space, const struct breakpoint *breakpoint)
{
	if (space->is_released)
		return false;

	const bool uses_hw = space->uses_hw_breakpoints && breakpoint->in_hw;

	for (uint64_t rest = breakpoint->functions; rest && !uses_hw; rest &= rest - 1)
		if (space->threads_inside[__builtin_ctzll(rest)] < space->threads)
			return true;
	return breakpoint->waiters ||
	       (breakpoint->hook && (breakpoint->hook < HOOK_LONGJMP || space->open_calls));
}

bool breakpoint_covers_trap(const struct breakpoint *breakpoint)
{
	return !memcmp(breakpoint->original, ISA.trap.bytes, ISA.trap.size);
}

/* Checks the memory itself, since the code may have been unloaded or rewritten. */
static bool holds_trap(pid_t thread, const struct breakpoint *breakpoint)
{
	uint8_t code[MAX_TRAP_BYTES];

	return !tracee_read(thread, breakpoint->address, code, ISA.trap.size) &&
	       !memcmp(code, ISA.trap.bytes, ISA.trap.size);
}

static int arm(pid_t thread, struct breakpoint *breakpoint)
{
	TRY(tracee_read(thread, breakpoint->address, breakpoint->original, ISA.trap.size));
	TRY(tracee_write(thread, breakpoint->address, ISA.trap.bytes, ISA.trap.size));
	breakpoint->armed = true;
	return 0;
}

static int disarm(pid_t thread, struct breakpoint *breakpoint)
{
	if (breakpoint->armed)
		TRY(tracee_write(thread, breakpoint->address, breakpoint->original, ISA.trap.size));
	breakpoint->armed = false;
	return 0;
}

int space_add_waiter(struct address_space *space, pid_t thread, uint64_t address)
{
	struct breakpoint *breakpoint;

	TRY(space_find_or_add(space, address, &breakpoint));
	if (!breakpoint->armed || !holds_trap(thread, breakpoint))
		TRY(arm(thread, breakpoint));
	breakpoint->waiters++;
	return 0;
}

void space_remove_waiter(struct address_space *space, uint64_t address)
{
	space_find(space, address)->waiters--;
}

int space_arm_wanted(struct address_space *space, pid_t thread)
{
	for (size_t i = 0; i < space->breakpoint_count; i++) {
		struct breakpoint *breakpoint = &space->breakpoints[i];

		if (space->needs_resync)
			breakpoint->armed = holds_trap(thread, breakpoint);
		if (!breakpoint->armed && is_wanted(space, breakpoint))
			TRY(arm(thread, breakpoint));
	}
	space->needs_resync = false;
	return 0;
}

int space_unhook(struct address_space *space, pid_t thread, uint64_t address)
{
	struct breakpoint *breakpoint = space_find(space, address);

	breakpoint->hook = HOOK_NONE;
	return is_wanted(space, breakpoint) ? 0 : disarm(thread, breakpoint);
}

void space_use_hw_breakpoints(struct address_space *space)
{
	size_t count = 0;

	if (space->hw_count)
		return;
	for (size_t i = 0; i < space->breakpoint_count; i++) {
		const struct breakpoint *breakpoint = &space->breakpoints[i];

		if (!breakpoint->functions)
			continue;
		if (count == DEBUG_REGISTERS || breakpoint->hook)
			return;
		space->hw_addresses[count++] = breakpoint->address;
	}
	for (size_t i = 0; i < space->breakpoint_count; i++)
		space->breakpoints[i].in_hw = space->breakpoints[i].functions;
	space->hw_count = count;
	space->uses_hw_breakpoints = true;
}

int space_sync_hw_breakpoints(struct address_space *space, pid_t thread, uint64_t inside,
                              unsigned *enabled)
{
	unsigned wanted = 0;

	for (size_t i = 0; space->uses_hw_breakpoints && i < space->hw_count; i++) {
		const struct breakpoint *entry = space_find(space, space->hw_addresses[i]);

		if (entry->in_hw && entry->functions & ~inside)
			wanted |= 1U << i;
	}
	if (wanted == *enabled)
		return 0;

	const int outcome =
		debug_registers_set(thread, space->hw_addresses, space->hw_count, wanted);

	if (!outcome)
		*enabled = wanted;
	if (!outcome || outcome == -ESRCH)
		return outcome;
	space->uses_hw_breakpoints = false;
	return space_arm_wanted(space, thread);
}

int space_release(struct address_space *space, pid_t thread)
{
	space->is_released = true;
	space->uses_hw_breakpoints = false;
	TRY(space_arm_wanted(space, thread));
	for (size_t i = 0; i < space->breakpoint_count; i++)
		if (space->breakpoints[i].armed && holds_trap(thread, &space->breakpoints[i]))
			TRY(disarm(thread, &space->breakpoints[i]));
	return 0;
}

static int read_original_code(pid_t thread, const struct breakpoint *breakpoint,
                              uint8_t code[SLOT_BYTES])
{
	const size_t on_page = MIN(SLOT_BYTES, SMALLEST_PAGE - breakpoint->address % SMALLEST_PAGE);

	TRY(tracee_read(thread, breakpoint->address, code, on_page));
	/* This may fail: if the next page is unmapped, the instruction cannot extend into it. */
	tracee_read(thread, breakpoint->address + on_page, code + on_page, SLOT_BYTES - on_page);
	memcpy(code, breakpoint->original, ISA.trap.size);
	return 0;
}

/* Skips needless writes: some kernels copy the page on each, and threads running in it fault. */
static int fill_slot(pid_t thread, struct breakpoint *breakpoint, const struct displaced_step *step)
{
	if (breakpoint->slot_is_known && !memcmp(breakpoint->slot, step->insn.code, SLOT_BYTES))
		return 0;
	breakpoint->slot_is_known = false;
	TRY(tracee_write(thread, step->slot, step->insn.code, SLOT_BYTES));
	memcpy(breakpoint->slot, step->insn.code, SLOT_BYTES);
	breakpoint->slot_is_known = true;
	return 0;
}

int space_step_over(struct address_space *space, pid_t thread, struct registers *registers,
                    struct displaced_step *step)
{
	struct breakpoint *breakpoint = space_find(space, registers->at[ISA.pc]);
	uint8_t code[SLOT_BYTES] = {0};

	if (!is_wanted(space, breakpoint)) {
		TRY(disarm(thread, breakpoint));
		return tracee_set_registers(thread, registers);
	}
	TRY(read_original_code(thread, breakpoint, code));
	*step = (struct displaced_step){
		.origin = breakpoint->address,
		.slot = space->scratch + (size_t)(breakpoint - space->breakpoints + 1) * SLOT_BYTES,
		.insn = ISA.displace(code, breakpoint->address),
	};
	if (step->insn.is_unknown)
		return FAIL(ENOTSUP,
		            "the instruction at 0x%" PRIx64
		            " is too new to be stepped over; use markers (-m)",
		            breakpoint->address);
	if (step->insn.borrowed != ISA_NO_REGISTER) {
		step->saved_value = registers->at[step->insn.borrowed];
		registers->at[step->insn.borrowed] = step->insn.borrowed_value;
	}
	if (step->insn.returns_by_itself)
		step->origin = 0;
	registers->at[ISA.pc] = step->slot;
	TRY(fill_slot(thread, breakpoint, step));
	return tracee_set_registers(thread, registers);
}

static int move_return_address(pid_t thread, struct registers *registers, uint64_t distance)
{
	uint64_t address;

	if (ISA.link != ISA_NO_REGISTER) {
		registers->at[ISA.link] += distance;
		return 0;
	}
	TRY(tracee_read_word(thread, registers->at[ISA.sp], &address));
	address += distance;
	return tracee_write(thread, registers->at[ISA.sp], &address, sizeof address);
}

int step_finish(struct displaced_step *step, pid_t thread, struct registers *registers)
{
	const uint64_t distance = step->origin - step->slot;
	const bool has_run = registers->at[ISA.pc] != step->slot;

	step->origin = 0;
	if (step->insn.borrowed != ISA_NO_REGISTER)
		registers->at[step->insn.borrowed] = step->saved_value;
	if (!has_run || !step->insn.jumps_absolutely)
		registers->at[ISA.pc] += distance;
	if (has_run && step->insn.calls)
		TRY(move_return_address(thread, registers, distance));
	return tracee_set_registers(thread, registers);
}
