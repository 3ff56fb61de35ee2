/*
 * Writes the checks that need registers and flags of their own: for code that can change, for exact
 * profiles, and for --function. They save rax, rcx and the flags first. A check that fails leaves
 * through a link, and the runtime then tries the block again.
 */
#include "translate/runtime/code/writer.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/paths.h"

#define FRAME_FIELD(name) AT(RCX, offsetof(struct path_frame, name))
#define CACHED_FIELD(name)                                \
	((struct memory){true, RCX, NO_INDEX_REGISTER, 0, \
	                 offsetof(struct thread, paths.cache[0].name)})

static void save_state(struct writer *writer, bool with_flags)
{
	emit_store(THREAD_FIELD(saved_rcx), RCX);
	emit_store(THREAD_FIELD(saved_rax), RAX);
	writer->state.is_rax_saved = writer->state.is_rcx_saved = true;
	mark(writer);
	if (!with_flags)
		return;
	emit_flags_to_rax();
	emit_store(THREAD_FIELD(saved_flags), RAX);
	writer->state.are_flags_saved = true;
	mark(writer);
}

static void restore_state(struct writer *writer, bool with_flags)
{
	if (with_flags) {
		emit_load(RAX, THREAD_FIELD(saved_flags));
		emit_flags_from_rax();
	}
	emit_load(RAX, THREAD_FIELD(saved_rax));
	emit_load(RCX, THREAD_FIELD(saved_rcx));
	writer->state.is_rax_saved = writer->state.is_rcx_saved = false;
	writer->state.are_flags_saved = false;
}

static struct link *leave_if(enum condition condition, enum link_reason reason, uint64_t address)
{
	return cache_add_link(reason, address, emit_branch(OP_JUMP_IF + condition));
}

static void leave_through_if(enum condition condition, const struct link *link)
{
	set_destination(emit_branch(OP_JUMP_IF + condition), (uint64_t)link);
}

/* Reads aligned words, since the program may have turned alignment checks on. */
static void write_comparison(const struct scan *scan, const struct block *block)
{
	const struct step *next = block->last + 1;

	while (!next->compares)
		next++;

	const uint64_t address = block->entry->address;
	const int32_t first = (int32_t)(address % WORD_BYTES);
	const int32_t end = first + next->offset - block->first->offset;
	const uint8_t *bytes = scan->bytes + block->first->offset;
	const struct link *stale = NULL;

	emit_move_immediate(RAX, address - (uint64_t)first);
	for (int32_t word = 0; word < end; word += WORD_BYTES) {
		const int32_t before = MAX(first - word, 0),
			      after = MAX(word + WORD_BYTES - end, 0);
		uint64_t expected = 0;

		for (int32_t i = before; i < WORD_BYTES - after; i++)
			expected |= (uint64_t)bytes[word + i - first] << 8 * i;
		emit_move_immediate(RCX, expected);
		emit_on_memory(REX_W, before || after ? OP_XOR : OP_COMPARE, RCX, AT(RAX, word));
		/* The bytes that are outside that code are shifted out. */
		if (after)
			emit_shift(SHIFT_LEFT, RCX, 8 * after);
		if (before)
			emit_shift(SHIFT_RIGHT, RCX, 8 * (before + after));
		if (stale)
			leave_through_if(IF_NOT_EQUAL, stale);
		else
			stale = leave_if(IF_NOT_EQUAL, LINK_STALE, address);
	}
}

/* The runtime finds the hook's functions in rcx. */
static void write_hook(const struct call_hook *hook)
{
	if (hook->switches_stack) {
		emit_move_immediate(RAX, 0);
		emit_on_memory(REX_W, OP_COMPARE, RAX, THREAD_FIELD(calls.inside));
		leave_if(IF_NOT_EQUAL, LINK_STACK_SWITCH, hook->address);
	}
	if (hook->resolved) {
		emit_move_immediate(RCX, hook->resolved);
		emit_move_immediate(RAX, 0);
		emit_on_memory(REX_W, OP_COMPARE, RAX, THREAD_FIELD(resolver_stack));
		leave_if(IF_EQUAL, LINK_RESOLVER, hook->address);
	}
	if (hook->entered) {
		emit_move_immediate(RCX, hook->entered);
		emit_load(RAX, THREAD_FIELD(calls.inside));
		emit_on_register(REX_W, OP_AND_BY_REGISTER, RAX, RCX);
		emit_on_register(REX_W, OP_COMPARE, RAX, RCX);
		leave_if(IF_NOT_EQUAL, LINK_FUNCTION, hook->address);
	}
}

/* Increments the block's cell on the current path. A call also pushes a frame. */
static void write_path_count(struct writer *writer, const struct block *block)
{
	const struct entry *entry = block->entry;
	const uint8_t kind = block->last->instruction.kind;
	const bool is_call = kind == INSTRUCTION_CALL || kind == INSTRUCTION_INDIRECT_CALL;

	emit_load(RCX, THREAD_FIELD(top_frame));
	emit_load(RAX, FRAME_FIELD(key));
	emit_add_to_register(RAX, (int32_t)(entry->block * CELL_SPACING));
	emit_move_immediate(RCX, CELL_MASK);
	emit_on_register(REX_W, OP_AND_BY_REGISTER, RCX, RAX);
	emit_on_memory(REX_W, OP_COMPARE, RAX, CACHED_FIELD(key));

	struct link *miss = leave_if(IF_NOT_EQUAL, LINK_PATH, entry->address);

	miss->entry = (uint32_t)(entry - cache.entries);
	if (kind == INSTRUCTION_SYSCALL)
		emit_set(THREAD_FIELD(syscall_block), (int32_t)entry->block);
	if (is_call) {
		emit_load(RAX, THREAD_FIELD(top_frame));
		emit_on_memory(REX_W, OP_COMPARE, RAX, THREAD_FIELD(last_frame));
		leave_through_if(IF_EQUAL, miss);
	}
	emit_add_to_memory(CACHED_FIELD(count), 1);
	writer->state.is_path_counted = true;
	mark(writer);
	if (!is_call)
		return;
	emit_load(RCX, CACHED_FIELD(callee_key));
	emit_add_to_register(RAX, sizeof(struct path_frame));
	emit_store(AT(RAX, offsetof(struct path_frame, key)), RCX);
	emit_store(AT(RAX, offsetof(struct path_frame, stack)), RSP);
	emit_store(THREAD_FIELD(top_frame), RAX);
	writer->state.is_frame_pushed = true;
	mark(writer);
}

void write_prologue(struct writer *writer, const struct block *block)
{
	const struct step *first = block->first;
	const bool needs_flags = first->instruction.kind == INSTRUCTION_CALL
	                                 ? !are_flags_dead_at(branch_target(&writer->scan, first))
	                                 : !first->are_flags_dead;

	/* Code that has changed may read the flags, even if the old code did not. */
	save_state(writer, needs_flags || first->compares);
	if (first->compares)
		write_comparison(&writer->scan, block);
	if (block->first->hook)
		write_hook(block->first->hook);
	if (shared->counts_paths)
		write_path_count(writer, block);
	write_increments(writer, block, NO_REGISTER);
	mark(writer);
	restore_state(writer, needs_flags);
}

/* Pops the top frame if the stack pointer is back there. The runtime sees to anything else. */
static void write_pop(uint64_t address, bool is_return)
{
	uint8_t *still_inside = NULL;

	emit_load(RCX, THREAD_FIELD(top_frame));
	emit_on_memory(REX_W, OP_COMPARE, RSP, FRAME_FIELD(stack));
	if (!is_return)
		still_inside = emit_branch(OP_JUMP_IF + IF_ABOVE);
	leave_if(IF_NOT_EQUAL, is_return ? LINK_STRAY_RETURN : LINK_UNWINDING, address);
	emit_add_to_register(RCX, -(int32_t)sizeof(struct path_frame));
	emit_store(THREAD_FIELD(top_frame), RCX);
	if (still_inside)
		set_destination(still_inside, code_address());
}

void write_unwinding(struct writer *writer, uint64_t address, bool is_return)
{
	if (!shared->counts_paths && !shared->follows_functions)
		return;

	const bool needs_flags = !are_flags_dead_at(address);

	mark_between_blocks(writer, address);
	save_state(writer, needs_flags);
	if (shared->follows_functions) {
		emit_on_memory(REX_W, OP_LEA, RAX, AT(RSP, 0));
		emit_on_memory(REX_W, OP_SUBTRACT, RAX, THREAD_FIELD(unwatched_stack));
		emit_on_memory(REX_W, OP_COMPARE, RAX, THREAD_FIELD(unwatched_size));
		leave_if(IF_NOT_ABOVE, LINK_UNWINDING, address);
	}
	if (shared->counts_paths)
		write_pop(address, is_return);
	restore_state(writer, needs_flags);
}
