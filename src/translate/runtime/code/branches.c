/*
 * Translates branches. None of these sequences changes the flags.
 *
 * A call pushes the program's own return address, so the stack looks as usual. It then makes a real
 * call, whose address the callee drops. A return ends in a real return, to the code that the call
 * left in thread->returns. That keeps the CPU's prediction of returns in step.
 *
 * An indirect branch goes through a table to the entry of the latest target with the same low 16
 * bits. Each entry checks the target, and passes a wrong one on to the entry before it.
 */
#include "translate/runtime/code/writer.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"

static struct mark in_flight(enum place place, int stack)
{
	return (struct mark){.block = NO_BLOCK,
	                     .place = place & 3,
	                     .stack = (int8_t)stack,
	                     .is_rcx_saved = true};
}

/* The target is in rcx and in thread->target. */
static void emit_through_table(bool is_call)
{
	const int32_t table = (int32_t)(uint64_t)cache.tables[is_call];

	emit_on_register(0, OP_LOAD_WORD, RCX, RCX);
	emit_on_memory(0, OP_LOAD, RCX, (struct memory){false, NO_BASE, RCX, 2, table});
	emit_on_register(0, OP_GROUP_5, is_call ? GROUP_5_CALL : GROUP_5_JUMP, RCX);
}

static void write_check(struct writer *writer, uint64_t address, uint64_t otherwise)
{
	emit_check(address, otherwise);
	writer->state.follows_check = true;
	mark(writer);
	emit_load(RCX, THREAD_FIELD(saved_rcx));
}

void write_arrival(struct writer *writer, enum arrival arrival)
{
	const bool is_call = arrival != BY_INDIRECT_JUMP;
	const uint64_t address = writer->scan.start;

	cache_add_entry(address, arrival);
	writer->state = in_flight(PLACE_TARGET, is_call ? WORD_BYTES : 0);
	if (arrival == BY_CALL) {
		writer->state.place = PLACE_FIXED;
		writer->state.is_rcx_saved = false;
	}
	mark(writer);
	if (arrival != BY_CALL) {
		emit_load(RCX, THREAD_FIELD(target));
		write_check(writer, address, cache.tables[is_call][address % TABLE_BUCKETS]);
	}
	if (is_call)
		emit_add_to_register(RSP, WORD_BYTES);
	else
		write_unwinding(writer, address, false);
}

void write_misses(struct writer *writer)
{
	for (int is_call = 0; is_call < 2; is_call++) {
		const uint32_t miss = code_address();

		for (size_t i = 0; i < TABLE_BUCKETS; i++)
			cache.tables[is_call][i] = miss;
		writer->state = in_flight(PLACE_TARGET, is_call * WORD_BYTES);
		mark(writer);
		emit_load(RCX, THREAD_FIELD(saved_rcx));
		emit_set(THREAD_FIELD(exit), is_call ? EXIT_INDIRECT_CALL : EXIT_INDIRECT_JUMP);
		emit_jump((uint64_t)enter_runtime);
	}
	cache.first_return = code_address();
	writer->state = in_flight(PLACE_POPPED, WORD_BYTES);
	mark(writer);
	emit_byte(OP_POP + RCX);
	cache.return_miss = code_address();
	writer->state.stack = 0;
	mark(writer);
	emit_load(RCX, AT(RSP, -WORD_BYTES));
	emit_store(THREAD_FIELD(target), RCX);
	emit_through_table(false);
}

/* Turns the branch into a load of its operand, with the same prefixes and address. */
static void load_target(struct writer *writer, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	const uint8_t *operand = writer->scan.bytes + step->offset + instruction->modrm_offset;

	save_rcx(writer);

	const uint64_t address = instruction->is_rip_relative ? operand_address(writer, step) : 0;
	const bool is_far = !fits_32_bits(address);

	if (is_far)
		emit_move_immediate(RCX, address);
	if (instruction->has_fs_prefix)
		emit_byte(PREFIX_FS);
	if (instruction->has_address_size_prefix)
		emit_byte(PREFIX_ADDRESS_SIZE);
	if (instruction->is_rip_relative) {
		emit_load(RCX, is_far ? AT(RCX, 0) : AT(NO_BASE, (int32_t)address));
	} else {
		emit_opcode(REX_W | (instruction->rex & (REX_X | REX_B)), OP_LOAD);
		emit_byte(modrm(*operand >> 6, RCX, *operand));
		emit_copy(operand + 1,
		          (size_t)(instruction->length - instruction->modrm_offset - 1));
	}
	emit_store(THREAD_FIELD(target), RCX);
}

static void write_call(struct writer *writer, const struct step *step)
{
	const bool is_direct = step->instruction.kind == INSTRUCTION_CALL;
	const uint64_t next = step_end(&writer->scan, step);

	if (!is_direct)
		load_target(writer, step);
	emit_byte(OP_PUSH_IMMEDIATE);
	emit_value(next, 4);
	writer->state.stack = WORD_BYTES;
	mark(writer);
	if (!fits_32_bits(next)) {
		emit_on_memory(0, OP_STORE_IMMEDIATE, 0, AT(RSP, 4));
		emit_value(next >> 32, 4);
	}
	emit_set(IN_THREAD(offsetof(struct thread, returns) + next % RETURN_BUCKETS * WORD_BYTES),
	         0);

	uint8_t *const expected_return = cache.code - 4;

	if (is_direct)
		add_jump(writer, OP_CALL, LINK_CALL, branch_target(&writer->scan, step));
	else
		emit_through_table(true);

	const uint32_t after_call = code_address();

	__builtin_memcpy(expected_return, &after_call, sizeof after_call);
	writer->state = in_flight(PLACE_POPPED, WORD_BYTES);
	mark(writer);
	emit_byte(OP_POP + RCX);
	writer->state.stack = 0;
	mark(writer);
	write_check(writer, next, cache.return_miss);
	write_unwinding(writer, next, true);
}

static void write_return(struct writer *writer, const struct step *step)
{
	const int32_t popped = (uint16_t)step->instruction.immediate;

	save_rcx(writer);
	if (popped) {
		/* Moves the return address over the last of the arguments that are popped. */
		emit_load(RCX, AT(RSP, 0));
		emit_store(AT(RSP, popped), RCX);
		emit_add_to_register(RSP, popped);
		writer->state = in_flight(PLACE_POPPED, WORD_BYTES);
		mark(writer);
	}
	emit_on_memory(0, OP_LOAD_BYTE, RCX, AT(RSP, 0));
	emit_on_memory(0, OP_GROUP_5, GROUP_5_PUSH,
	               (struct memory){true, NO_BASE, RCX, 3, offsetof(struct thread, returns)});
	writer->state = in_flight(PLACE_POPPED, 2 * WORD_BYTES);
	mark(writer);
	emit_byte(OP_RETURN);
}

/* These reach only 127 bytes, so they go to a jump that the other path skips. */
static void write_loop(struct writer *writer, const struct step *step)
{
	const uint64_t target = branch_target(&writer->scan, step);

	if (step->instruction.has_address_size_prefix)
		emit_byte(PREFIX_ADDRESS_SIZE);
	emit_byte(step->instruction.opcode);
	emit_byte(2);
	mark_between_blocks(writer, step_end(&writer->scan, step));
	emit_byte(OP_SHORT_JUMP);

	uint8_t *const distance = cache.code++;

	mark_between_blocks(writer, target);
	add_jump(writer, OP_JUMP, LINK_JUMP, target);
	*distance = (uint8_t)(cache.code - distance - 1);
}

static void write_jump(struct writer *writer, const struct step *step)
{
	const uint64_t target = step->is_inverted ? step_end(&writer->scan, step)
	                                          : branch_target(&writer->scan, step);
	const unsigned condition = step->instruction.opcode % 16U ^ step->is_inverted;
	const bool is_conditional = step->instruction.kind == INSTRUCTION_CONDITIONAL_JUMP;
	/* Any other backward jump may be a tail call. */
	const bool is_loop =
		shared->counts_paths && step->instruction.immediate < 0 &&
		(is_conditional || step->target != NO_STEP || target == writer->unit->function);

	add_jump(writer, is_conditional ? OP_JUMP_IF + condition : OP_JUMP,
	         is_loop ? LINK_LOOP : LINK_JUMP, target);
	if (step->target > step - writer->scan.steps)
		writer->jumps[writer->jump_count - 1].step = step->target;
}

void write_branch(struct writer *writer, const struct step *step)
{
	const uint64_t next = step_end(&writer->scan, step);

	switch (step->instruction.kind) {
	case INSTRUCTION_XBEGIN: /* a transaction may always abort at once */
		emit_move_immediate(RAX, 0);
		/* fall through */
	case INSTRUCTION_CONDITIONAL_JUMP:
	case INSTRUCTION_JUMP:
		write_jump(writer, step);
		break;
	case INSTRUCTION_LOOP:
		write_loop(writer, step);
		break;
	case INSTRUCTION_CALL:
	case INSTRUCTION_INDIRECT_CALL:
		write_call(writer, step);
		break;
	case INSTRUCTION_INDIRECT_JUMP:
		load_target(writer, step);
		emit_through_table(false);
		break;
	case INSTRUCTION_RETURN:
		write_return(writer, step);
		break;
	case INSTRUCTION_SYSCALL:
		add_jump(writer, OP_JUMP, LINK_SYSCALL, next);
		break;
	case INSTRUCTION_CPUID:
		add_jump(writer, OP_JUMP, LINK_CPUID, next);
		break;
	case INSTRUCTION_XGETBV:
		add_jump(writer, OP_JUMP, LINK_XGETBV, next);
		break;
	default:
		ASSERT(step->instruction.kind == INSTRUCTION_REQUEST);
		add_jump(writer, OP_JUMP, LINK_REQUEST, next);
	}
}
