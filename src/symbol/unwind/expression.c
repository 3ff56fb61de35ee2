/*
 * Evaluates the DWARF expressions that call frame information uses for PLT entries, signal frames
 * and realigned stacks. None of those branch, so branches are refused and every expression ends.
 */
#include "symbol/unwind/frame.h"

enum {
	DW_OP_deref = 0x06,
	DW_OP_const1u = 0x08, /* then const1s, const2u and so on */
	DW_OP_const8s = 0x0f,
	DW_OP_constu,
	DW_OP_consts,
	DW_OP_dup,
	DW_OP_drop,
	DW_OP_and = 0x1a,
	DW_OP_minus = 0x1c,
	DW_OP_mul = 0x1e,
	DW_OP_or = 0x21,
	DW_OP_plus,
	DW_OP_plus_uconst,
	DW_OP_shl,
	DW_OP_shr,
	DW_OP_ge = 0x2a,
	DW_OP_lt = 0x2d,
	DW_OP_lit0 = 0x30,
	DW_OP_lit31 = 0x4f,
	DW_OP_breg0 = 0x70,
	DW_OP_breg31 = 0x8f,
	DW_OP_bregx = 0x92,
};

enum { MAX_OPERANDS = 16, MAX_EXPRESSION_BYTES = 256 };

struct expression_machine {
	struct cursor code; /* its flag also records any other failure */
	struct frame *frame;
	uint64_t operands[MAX_OPERANDS];
	size_t count;
};

static void push(struct expression_machine *state, uint64_t value)
{
	state->code.failed |= state->count == MAX_OPERANDS;
	if (!state->code.failed)
		state->operands[state->count++] = value;
}

static uint64_t pop(struct expression_machine *state)
{
	state->code.failed |= !state->count;
	return state->code.failed ? 0 : state->operands[--state->count];
}

static uint64_t combine(struct expression_machine *state, unsigned opcode)
{
	const uint64_t right = pop(state), left = pop(state);

	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		state->code.failed = true;
		return 0;
	}
}

static uint64_t register_plus_offset(struct expression_machine *state, uint64_t column)
{
	uint64_t value = 0;

	state->code.failed |= !frame_register(state->frame, column, &value);
	return value + cursor_sleb128(&state->code);
}

/* Runs an operation, and returns what it pushes. */
static uint64_t operate(struct expression_machine *state, unsigned opcode)
{
	struct cursor *code = &state->code;
	uint64_t value = 0;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31)
		return opcode - DW_OP_lit0;
	if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
		return register_plus_offset(state, opcode - DW_OP_breg0);
	if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s)
		return (opcode & 1 ? cursor_signed
		                   : cursor_unsigned)(code, 1U << (opcode - DW_OP_const1u) / 2);
	switch (opcode) {
	case DW_OP_bregx:
		return register_plus_offset(state, cursor_uleb128(code));
	case DW_OP_constu:
		return cursor_uleb128(code);
	case DW_OP_consts:
		return cursor_sleb128(code);
	case DW_OP_plus_uconst:
		value = pop(state);
		return value + cursor_uleb128(code);
	case DW_OP_dup:
		value = pop(state);
		push(state, value);
		return value;
	case DW_OP_deref:
		if (!frame_read(state->frame, pop(state), &value))
			code->failed = true;
		return value;
	default:
		return combine(state, opcode);
	}
}

bool evaluate_expression(struct cursor code, struct frame *frame, const uint64_t *cfa,
                         uint64_t *result)
{
	const uint64_t size = cursor_uleb128(&code);
	struct expression_machine state = {.code = cursor_split(&code, size), .frame = frame};

	if (size > MAX_EXPRESSION_BYTES)
		return false;
	if (cfa)
		push(&state, *cfa);
	while (cursor_has_more(&state.code)) {
		const unsigned opcode = (unsigned)cursor_unsigned(&state.code, 1);

		if (opcode == DW_OP_drop)
			pop(&state);
		else
			push(&state, operate(&state, opcode));
	}
	*result = pop(&state);
	return !state.code.failed;
}
