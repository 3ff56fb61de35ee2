/* Steps from a frame to its caller, and holds what unwinding must know about each processor. */
#include <assert.h>
#include <sys/prctl.h>

#include "symbol/processes.h"
#include "symbol/unwind/frame.h"

/* An address this far above the copy is taken to be on the same stack. */
enum { USUAL_STACK_LIMIT = 8 << 20 };
enum { VG_COLUMN = 46 };

#define COLUMN_BIT(column) (1ULL << (column))

uint64_t unwind_register_mask(void)
{
#if defined(__aarch64__)
	return COLUMN_BIT(COLUMN_COUNT) - 1; /* x0 to x30, sp and pc */
#elif defined(__x86_64__)
	return 0xff01ff; /* ax to ip, and r8 to r15 */
#else
	return 0;
#endif
}

struct frame frame_of_sample(const uint64_t *registers, const void *stack, size_t stack_size)
{
	static const uint8_t x86_columns[COLUMN_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, 16,
	                                                  8, 9, 10, 11, 12, 13, 14, 15};
	struct frame frame = {.known = COLUMN_BIT(COLUMN_COUNT) - 1, .was_interrupted = true};

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		frame.registers[IS_ARM64 ? i : x86_columns[i]] = registers[i];
	frame.stack = (struct elf_range){stack, stack_size, frame.registers[SP_COLUMN]};
	return frame;
}

void frame_set_chain(struct frame *frame, const uint64_t *addresses, size_t count)
{
	/* The first address is the sample's own. */
	frame->chain = count ? addresses + 1 : NULL;
	frame->chain_length = count ? count - 1 : 0;
	frame->chain_record = frame->registers[FP_COLUMN];
}

bool frame_register(const struct frame *frame, uint64_t column, uint64_t *value)
{
	/* Take the size of SVE's vectors from pcount itself, since processes inherit it. */
	if (IS_ARM64 && column == VG_COLUMN) {
		const int setting = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);

		*value = (uint64_t)(setting & PR_SVE_VL_LEN_MASK) / 8;
		return setting >= 0;
	}
	if (column >= COLUMN_COUNT || !(frame->known & COLUMN_BIT(column)))
		return false;
	*value = frame->registers[column];
	return true;
}

bool frame_read(struct frame *frame, uint64_t address, uint64_t *value)
{
	const uint64_t offset = address - frame->stack.address;
	struct cursor cursor = cursor_at(frame->stack, offset);

	*value = cursor_unsigned(&cursor, STACK_WORD);
	frame->is_past_copy |= cursor.failed && offset < USUAL_STACK_LIMIT;
	return !cursor.failed;
}

/* Removes the signature that pointer authentication puts in a return address's high bits. */
static uint64_t without_signature(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link)); /* xpaclri, which older cores ignore */
	return link;
#else
	return address;
#endif
}

static enum unwind_step return_to(struct frame *frame, uint64_t address, bool was_interrupted)
{
	frame->registers[PC_COLUMN] = without_signature(address);
	frame->known |= COLUMN_BIT(PC_COLUMN);
	frame->was_interrupted = was_interrupted;
	return STEP_TO_CALLER;
}

/*
 * Reads the frame record: the caller's frame pointer, then the return address. On arm64 the record
 * can be anywhere in the frame, so the caller's stack pointer is only a lower bound.
 */
static enum unwind_step follow_frame_pointer(struct frame *frame)
{
	uint64_t record, previous, address;

	if (!frame_register(frame, FP_COLUMN, &record) || record % STACK_WORD ||
	    record < frame->registers[SP_COLUMN] || !frame_read(frame, record, &previous) ||
	    !frame_read(frame, record + STACK_WORD, &address))
		return STEP_FAILED;
	frame->registers[FP_COLUMN] = previous;
	frame->registers[SP_COLUMN] = record + 2 * STACK_WORD;
	frame->known = COLUMN_BIT(FP_COLUMN) | (IS_ARM64 ? 0 : COLUMN_BIT(SP_COLUMN));
	return return_to(frame, address, false);
}

bool frame_link_register(struct frame *frame, uint64_t *address)
{
	uint64_t record, saved;

	if (!IS_ARM64 || !frame->was_interrupted || !frame_register(frame, RETURN_COLUMN, address))
		return false;
	*address = without_signature(*address);
	return !frame_register(frame, FP_COLUMN, &record) ||
	       !frame_read(frame, record + STACK_WORD, &saved) ||
	       without_signature(saved) != *address;
}

/* Keeps the stack pointer only as a lower bound, since the function may have moved it. */
static enum unwind_step follow_link_register(struct frame *frame)
{
	frame->known &= COLUMN_BIT(FP_COLUMN);
	return return_to(frame, frame->registers[RETURN_COLUMN], false);
}

static uint64_t add_offset(uint64_t base, int32_t offset)
{
	return base + (uint64_t)(int64_t)offset;
}

/* `cfa` is NULL while the CFA itself is worked out. */
static bool apply_rule(struct frame *frame, struct register_rule rule, const uint64_t *cfa,
                       struct elf_range eh_frame, uint64_t *value)
{
	if (rule.kind == RULE_REGISTER) {
		if (!frame_register(frame, rule.base, value))
			return false;
		*value = add_offset(*value, rule.offset);
	} else if (rule.kind == RULE_EXPRESSION || rule.kind == RULE_VAL_EXPRESSION) {
		if (!evaluate_expression(cursor_at(eh_frame, (uint32_t)rule.offset), frame, cfa,
		                         value))
			return false;
	} else if (cfa && rule.kind != RULE_UNDEFINED) {
		*value = add_offset(*cfa, rule.offset);
	} else {
		return false;
	}
	if (rule.kind != RULE_OFFSET && rule.kind != RULE_EXPRESSION)
		return true;
	/* Use the register itself if it is already popped: an epilogue keeps the old rules. */
	if (frame->was_interrupted && *value < frame->registers[SP_COLUMN])
		return frame_register(frame, rule.column, value);
	return frame_read(frame, *value, value);
}

static bool find_cfa(struct frame *frame, const struct frame_rules *rules,
                     struct elf_range eh_frame, uint64_t *cfa)
{
	if (apply_rule(frame, rules->cfa, NULL, eh_frame, cfa))
		return true;
	/* On arm64, work back from the frame pointer, which points at its own saved value. */
	for (size_t i = 0; IS_ARM64 && i < rules->count; i++) {
		const struct register_rule rule = rules->registers[i];

		if (rule.column == FP_COLUMN && rule.kind == RULE_OFFSET &&
		    frame_register(frame, FP_COLUMN, cfa)) {
			*cfa -= add_offset(0, rule.offset);
			return true;
		}
	}
	return false;
}

static enum unwind_step follow_rules(struct frame *frame, const struct frame_rules *rules,
                                     struct elf_range eh_frame)
{
	const uint64_t callee_sp = frame->registers[SP_COLUMN];
	uint64_t cfa, values[COLUMN_COUNT], known = frame->known | COLUMN_BIT(SP_COLUMN), address;

	if (!find_cfa(frame, rules, eh_frame, &cfa))
		return STEP_FAILED;
	/* All rules read the callee's registers, so none is changed until all have run. */
	for (size_t i = 0; i < rules->count; i++) {
		const uint64_t bit = COLUMN_BIT(rules->registers[i].column);

		values[i] = 0;
		known = apply_rule(frame, rules->registers[i], &cfa, eh_frame, &values[i])
		                ? known | bit
		                : known & ~bit;
	}
	frame->known = known;
	frame->registers[SP_COLUMN] = cfa;
	for (size_t i = 0; i < rules->count; i++)
		frame->registers[rules->registers[i].column] = values[i];
	if (!frame_register(frame, rules->return_column, &address))
		return STEP_FAILED;
	if (!address)
		return STEP_AT_FIRST_FUNCTION;
	/* A caller's stack pointer must be higher, or the unwinding could loop. */
	if (!frame->was_interrupted && !rules->is_signal_frame &&
	    frame->registers[SP_COLUMN] <= callee_sp)
		return STEP_FAILED;
	return return_to(frame, address, rules->is_signal_frame);
}

/*
 * Steps out of the generated code that calls Python's interpreter. Some versions set no frame
 * pointer there, and write their jitdump only as they exit. That code takes one word of stack.
 */
static enum unwind_step leave_python_trampoline(struct frame *frame)
{
	struct frame_rules rules = rules_at_entry();

	rules.cfa.offset += STACK_WORD;
	return follow_rules(frame, &rules, (struct elf_range){0});
}

static bool is_record_in_copy(const struct frame *frame, uint64_t record)
{
	return record >= frame->stack.address &&
	       record - frame->stack.address + 2 * STACK_WORD <= frame->stack.size;
}

/* Tells whether the frame's record is the first that the kernel read beyond the copy. */
static bool joins_chain(struct frame *frame)
{
	uint64_t record;

	if (!frame_register(frame, FP_COLUMN, &record) || is_record_in_copy(frame, record))
		return false;
	for (; frame->chain_length && is_record_in_copy(frame, frame->chain_record);
	     frame->chain++, frame->chain_length--)
		frame_read(frame, frame->chain_record, &frame->chain_record);
	return frame->chain_length && frame->chain_record == record;
}

/* Stops at a function with no frame record, since the chain would skip its caller. */
static enum unwind_step follow_chain(struct frame *frame, bool has_record)
{
	frame->is_on_chain = frame->is_past_copy = true;
	if (!has_record || !frame->chain_length)
		return frame->has_passed_start ? STEP_AT_FIRST_FUNCTION : STEP_FAILED;
	frame->chain_length--;
	return return_to(frame, *frame->chain++, false);
}

enum unwind_step frame_unwind(struct frame *frame, const struct frame_rules *rules,
                              struct elf_range eh_frame)
{
	const bool has_record = rules->has_frame_record || rules->method == UNWIND_BY_FRAME_POINTER;
	const bool is_trampoline = !IS_ARM64 && frame->has_called_python &&
	                           rules->method == UNWIND_BY_FRAME_POINTER &&
	                           frame->registers[FP_COLUMN] != frame->registers[SP_COLUMN];

	if (rules->method == UNWIND_FIRST_FUNCTION)
		return STEP_AT_FIRST_FUNCTION;
	frame->has_passed_start |= rules->starts_thread;
	frame->has_called_python = rules->is_python;
	if (is_trampoline && !frame->is_on_chain)
		return leave_python_trampoline(frame);
	if (frame->is_on_chain || (has_record && joins_chain(frame)))
		return follow_chain(frame, has_record);
	if (rules->method == UNWIND_BY_RULES)
		return follow_rules(frame, rules, eh_frame);
	if (rules->method == UNWIND_BY_LINK_REGISTER)
		return follow_link_register(frame);
	return follow_frame_pointer(frame);
}

void rules_add_saved(struct frame_rules *rules, uint8_t column, int32_t offset)
{
	assert(rules->count < COLUMN_COUNT);
	rules->registers[rules->count++] =
		(struct register_rule){.column = column, .kind = RULE_OFFSET, .offset = offset};
}

struct frame_rules rules_at_entry(void)
{
	struct frame_rules rules = {.method = UNWIND_BY_RULES,
	                            .return_column = RETURN_COLUMN,
	                            .cfa = {.kind = RULE_REGISTER, .base = SP_COLUMN}};

	if (!IS_ARM64) {
		rules.cfa.offset = STACK_WORD;
		rules_add_saved(&rules, RETURN_COLUMN, -STACK_WORD);
	}
	return rules;
}

static bool is_sigreturn_code(const struct elf *elf, uint64_t address)
{
	/* mov x8, #139; svc #0 */
	return number_at(elf_bytes_at(elf, address), 0, 8) == 0xd4000001d2801168;
}

bool rules_of_sigreturn(const struct elf *elf, uint64_t address, struct frame_rules *rules)
{
	/* Where struct rt_sigframe keeps x0 to x30, sp and pc. */
	enum { SAVED_REGISTERS = 312 };
	/* A return address is looked up as the byte before it. */
	const uint64_t instruction = (address + 1) & ~3ULL;

	if (!is_sigreturn_code(elf, instruction) && !is_sigreturn_code(elf, instruction - 4))
		return false;
	*rules = rules_at_entry();
	rules->return_column = PC_COLUMN;
	rules->is_signal_frame = true;
	for (int column = 0; column < COLUMN_COUNT; column++)
		rules_add_saved(rules, (uint8_t)column, SAVED_REGISTERS + column * STACK_WORD);
	return true;
}
