#include "translate/runtime/code/recover.h"

#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/paths.h"

/* thread->saved_flags has the result of lahf in its second byte, and the overflow flag first. */
static void restore_flags(struct thread *thread)
{
	const uint64_t lahf_flags = 0xd5, overflow_flag = 0x800;

	thread->flags = (thread->flags & ~(lahf_flags | overflow_flag)) |
	                (thread->saved_flags >> 8 & lahf_flags) |
	                (thread->saved_flags & 1) * overflow_flag;
}

void restore_saved(struct thread *thread)
{
	thread->registers[RAX] = thread->saved_rax;
	thread->registers[RCX] = thread->saved_rcx;
	restore_flags(thread);
}

/* Takes back the increments that were made, and counts the instructions that did run. */
static void correct_counts(struct thread *thread, const struct entry *block,
                           const struct mark *mark)
{
	struct increment increments[MOST_INCREMENTS];
	struct instruction instruction;
	union mix done = {0};

	block_increments(block->mix, increments);
	for (size_t i = 0; i < mark->increments; i++)
		thread->slot.counters[increments[i].counter] -= increments[i].amount;
	for (uint64_t at = block->address; at < thread->pc; at += instruction.length) {
		decode_instruction((const uint8_t *)at, thread->pc - at, &instruction);
		/* Another thread may have changed the code since it ran. */
		if (instruction.kind >= INSTRUCTION_UNKNOWN)
			break;
		add_to_mix(&done, &instruction);
	}
	adjust_counts(thread, done, 1);
	thread->top_frame -= mark->is_frame_pushed;
	if (mark->is_path_counted)
		paths_adjust(thread, block->block, NULL, -1);
	if (mark->is_path_counted && done.instructions)
		paths_adjust(thread, block->block, &done, 1);
}

void follow_unwinding(struct thread *thread, bool is_return)
{
	if (shared->follows_functions)
		functions_unwind(thread);
	if (shared->counts_paths)
		paths_unwind(thread, is_return);
}

void recover_state(struct thread *thread, const struct unit *unit, uint64_t code)
{
	const struct mark *mark = &cache.marks[unit->first_mark + unit->mark_count - 1];
	uint64_t *registers = thread->registers;

	while (unit->code + mark->code > code)
		mark--;
	registers[RSP] += (uint64_t)mark->stack;
	if (mark->is_rax_saved)
		registers[RAX] = thread->saved_rax;
	if (mark->is_rcx_saved)
		registers[RCX] = thread->saved_rcx;
	if (mark->saved_register)
		registers[mark->saved_register] = thread->saved_register;
	if (mark->are_flags_saved)
		restore_flags(thread);

	thread->pc = unit->start + (uint64_t)mark->offset;
	if (mark->place == PLACE_COPY)
		thread->pc += code - unit->code - mark->code;
	else if (mark->place == PLACE_TARGET)
		thread->pc = thread->target;
	else if (mark->place == PLACE_POPPED)
		thread->pc = ((const uint64_t *)registers[RSP])[-1];
	if (mark->block != NO_BLOCK)
		correct_counts(thread, &cache.entries[unit->first_entry + mark->block], mark);
	/* What follows may wait for the lock, whose holder may wait for the cache to empty. */
	const bool is_between_blocks = mark->block == NO_BLOCK;

	thread->is_in_cache = false;
	/* A return may have been interrupted before its frame was popped. */
	if (is_between_blocks)
		follow_unwinding(thread, false);
}
