/* Interprets call frame instructions (DWARF 5, section 6.4.2) to get the rules at one address. */
#include "symbol/unwind/eh_frame.h"
#include "symbol/unwind/frame.h"

enum {
	DW_CFA_nop,
	DW_CFA_set_loc,
	DW_CFA_advance_loc1,
	DW_CFA_advance_loc2,
	DW_CFA_advance_loc4,
	DW_CFA_offset_extended,
	DW_CFA_restore_extended,
	DW_CFA_undefined,
	DW_CFA_same_value,
	DW_CFA_register,
	DW_CFA_remember_state,
	DW_CFA_restore_state,
	DW_CFA_def_cfa,
	DW_CFA_def_cfa_register,
	DW_CFA_def_cfa_offset,
	DW_CFA_def_cfa_expression,
	DW_CFA_expression,
	DW_CFA_offset_extended_sf,
	DW_CFA_def_cfa_sf,
	DW_CFA_def_cfa_offset_sf,
	DW_CFA_val_offset,
	DW_CFA_val_offset_sf,
	DW_CFA_val_expression,
	DW_CFA_AARCH64_negate_ra_state_with_pc = 0x2c,
	DW_CFA_AARCH64_negate_ra_state,
	DW_CFA_GNU_args_size,
	/* These three hold an operand in their low bits. */
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0,
	OPERAND_BITS = 0x3f,
};

/* Limit the instructions, to bound the time that a damaged file can cost for each address. */
enum { MAX_REMEMBERED = 8, MAX_INSTRUCTIONS = 1 << 17 };

struct cfi_row {
	struct register_rule cfa, registers[COLUMN_COUNT];
	int32_t cfa_offset; /* kept apart, since it outlasts an expression for the CFA */
};

struct cfi_machine {
	const struct cie *cie;
	struct cursor code;
	uint64_t location;
	struct cfi_row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static uint8_t as_column(uint64_t number)
{
	return (uint8_t)MIN(number, COLUMN_COUNT);
}

static struct register_rule make_rule(enum rule_kind kind, uint64_t offset)
{
	return (struct register_rule){.kind = (uint8_t)kind, .offset = (int32_t)offset};
}

static struct register_rule read_expression(struct cursor *code, enum rule_kind kind)
{
	const size_t start = code->at;

	cursor_skip(code, cursor_uleb128(code));
	return make_rule(kind, start);
}

static struct register_rule read_rule(struct cfi_machine *machine, unsigned opcode, uint8_t column)
{
	const uint64_t factor = machine->cie->data_alignment;
	struct cursor *code = &machine->code;

	switch (opcode) {
	case DW_CFA_offset_extended:
		return make_rule(RULE_OFFSET, cursor_uleb128(code) * factor);
	case DW_CFA_offset_extended_sf:
		return make_rule(RULE_OFFSET, cursor_sleb128(code) * factor);
	case DW_CFA_val_offset:
		return make_rule(RULE_VAL_OFFSET, cursor_uleb128(code) * factor);
	case DW_CFA_val_offset_sf:
		return make_rule(RULE_VAL_OFFSET, cursor_sleb128(code) * factor);
	case DW_CFA_register:
		return (struct register_rule){.kind = RULE_REGISTER,
		                              .base = as_column(cursor_uleb128(code))};
	case DW_CFA_expression:
		return read_expression(code, RULE_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(code, RULE_VAL_EXPRESSION);
	case DW_CFA_undefined:
		return make_rule(RULE_UNDEFINED, 0);
	case DW_CFA_same_value:
		return make_rule(RULE_SAME_VALUE, 0);
	case DW_CFA_restore_extended:
		return machine->initial.registers[column % COLUMN_COUNT];
	default:
		code->failed = true;
		return make_rule(RULE_UNDEFINED, 0);
	}
}

/* Reads a rule, and drops it if it is for a vector or another unused register. */
static void set_rule(struct cfi_machine *machine, unsigned opcode, uint64_t number)
{
	const uint8_t column = as_column(number);
	const struct register_rule rule = read_rule(machine, opcode, column);

	if (column < COLUMN_COUNT)
		machine->row.registers[column] = rule;
}

static void define_cfa(struct cfi_machine *machine, unsigned opcode)
{
	struct cursor *code = &machine->code;
	struct cfi_row *row = &machine->row;

	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
		row->cfa = (struct register_rule){.kind = RULE_REGISTER,
		                                  .base = as_column(cursor_uleb128(code))};
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		row->cfa_offset = (int32_t)cursor_uleb128(code);
	else if (opcode != DW_CFA_def_cfa_register)
		row->cfa_offset = (int32_t)(cursor_sleb128(code) * machine->cie->data_alignment);
}

static void execute_extended(struct cfi_machine *machine, unsigned opcode)
{
	struct cursor *code = &machine->code;

	switch (opcode) {
	case DW_CFA_nop:
	/* Ignore these two, since every return address is stripped of its signature. */
	case DW_CFA_AARCH64_negate_ra_state:
	case DW_CFA_AARCH64_negate_ra_state_with_pc:
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(code);
		break;
	case DW_CFA_set_loc:
		machine->location = eh_frame_pointer(code, machine->cie->pointer_encoding);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		machine->location += cursor_unsigned(code, 1U << (opcode - DW_CFA_advance_loc1)) *
		                     machine->cie->code_alignment;
		break;
	case DW_CFA_remember_state:
		code->failed |= machine->depth == MAX_REMEMBERED;
		if (!code->failed)
			machine->remembered[machine->depth++] = machine->row;
		break;
	case DW_CFA_restore_state:
		code->failed |= !machine->depth;
		if (!code->failed)
			machine->row = machine->remembered[--machine->depth];
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(machine, opcode);
		break;
	case DW_CFA_def_cfa_expression:
		machine->row.cfa = read_expression(code, RULE_VAL_EXPRESSION);
		break;
	default:
		set_rule(machine, opcode, cursor_uleb128(code));
	}
}

static bool run_until(struct cfi_machine *machine, struct cursor code, uint64_t address)
{
	machine->code = code;
	for (int count = 0; cursor_has_more(&machine->code) && machine->location <= address;) {
		const unsigned opcode = (unsigned)cursor_unsigned(&machine->code, 1);
		const unsigned operand = opcode & OPERAND_BITS;

		if (++count > MAX_INSTRUCTIONS)
			return false;
		if (opcode >= DW_CFA_restore)
			set_rule(machine, DW_CFA_restore_extended, operand);
		else if (opcode >= DW_CFA_offset)
			set_rule(machine, DW_CFA_offset_extended, operand);
		else if (opcode >= DW_CFA_advance_loc)
			machine->location += operand * machine->cie->code_alignment;
		else
			execute_extended(machine, opcode);
	}
	return !machine->code.failed;
}

/*
 * Adds the two words that the PLT has pushed, which the CFI of glibc's resolver for lazy binding
 * leaves out on arm64. Only there is the return address saved above the CFA.
 */
static void mend_resolver(struct cfi_row *row)
{
	const struct register_rule link = row->registers[RETURN_COLUMN];

	if (link.kind == RULE_OFFSET && link.offset == STACK_WORD &&
	    row->registers[SP_COLUMN].kind == RULE_SAME_VALUE)
		row->registers[SP_COLUMN] = make_rule(RULE_VAL_OFFSET, 2 * STACK_WORD);
}

/* Tells whether the frame pointer is set up. An expression shows a realigned x86-64 frame. */
static bool has_frame_record(const struct cfi_row *row)
{
	const struct register_rule saved = row->registers[FP_COLUMN];

	if (IS_ARM64) {
		const struct register_rule link = row->registers[RETURN_COLUMN];

		return saved.kind == RULE_OFFSET && link.kind == RULE_OFFSET &&
		       link.offset == (int64_t)saved.offset + STACK_WORD;
	}
	return saved.kind == RULE_EXPRESSION ||
	       (row->cfa.kind == RULE_REGISTER && row->cfa.base == FP_COLUMN &&
	        row->cfa_offset == 2 * STACK_WORD);
}

bool rules_of_fde(const struct fde *fde, uint64_t address, struct frame_rules *rules)
{
	struct cfi_machine machine = {.cie = &fde->cie, .location = fde->start};
	const struct cfi_row *row = &machine.row;

	if (fde->cie.return_column >= COLUMN_COUNT ||
	    !run_until(&machine, fde->cie.instructions, address))
		return false;
	machine.initial = machine.row;
	if (!run_until(&machine, fde->instructions, address))
		return false;
	if (IS_ARM64)
		mend_resolver(&machine.row);
	*rules = (struct frame_rules){.method = UNWIND_BY_RULES,
	                              .return_column = (uint8_t)fde->cie.return_column,
	                              .is_signal_frame = fde->cie.is_signal_frame,
	                              .has_frame_record =
	                                      !fde->cie.is_signal_frame && has_frame_record(row),
	                              .cfa = row->cfa};
	if (row->cfa.kind == RULE_REGISTER)
		rules->cfa.offset = row->cfa_offset;
	if (row->registers[rules->return_column].kind == RULE_UNDEFINED)
		rules->method = UNWIND_FIRST_FUNCTION;
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		if (row->registers[column].kind != RULE_SAME_VALUE) {
			rules->registers[rules->count] = row->registers[column];
			rules->registers[rules->count++].column = (uint8_t)column;
		}
	return true;
}
