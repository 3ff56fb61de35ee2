#include "translate/runtime/code/scan.h"

#include "base/search.h"
#include "translate/request.h"
#include "translate/runtime/code/emit.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"

/* Old static programs call these addresses, and the kernel emulates a system call and a return. */
#define VSYSCALL_PAGE 0xffffffffff600000
enum { VSYSCALL_SPACING = 0x400, PREFETCHED_BYTES = 256 };
enum { MOST_COPIES = 7 }; /* of a loop; there are no more lanes */

#define VSYSCALL_CODE(number)                                                                      \
	{                                                                                          \
		0xb8, (number)&0xff, (number) >> 8, 0, 0, /* syscall */ 0x0f, 0x05, /* ret */ 0xc3 \
	}
static const uint8_t vsyscalls[][8] = {VSYSCALL_CODE(SYS_gettimeofday), VSYSCALL_CODE(SYS_time),
                                       VSYSCALL_CODE(SYS_getcpu)};

/* Sets the bytes of the scan, and returns how many there are. */
static size_t fetch(struct scan *scan)
{
	static uint8_t copy[LONGEST_UNIT];
	const uint64_t vsyscall = (scan->start - VSYSCALL_PAGE) / VSYSCALL_SPACING;
	const size_t offset = scan->start % VSYSCALL_SPACING;
	const struct code_range range = code_at(scan->start);
	size_t size = range.end ? MIN(range.end - scan->start, LONGEST_UNIT) : 0;

	scan->is_writable = range.is_writable;
	scan->bytes = (const uint8_t *)scan->start;
	if (range.is_writable) {
		/* A page that lies beyond the end of its file cannot be read. */
		while (size && !copy_safely(copy, scan->bytes, size))
			size = MAX(page_start(scan->start + size - 1), scan->start) - scan->start;
		scan->bytes = copy;
	}
	if (vsyscall >= LENGTH(vsyscalls) || offset >= sizeof *vsyscalls)
		return size;
	scan->bytes = vsyscalls[vsyscall] + offset;
	return sizeof *vsyscalls - offset;
}

/* The request is "nopl DISPLACEMENT(%rax)". */
static bool is_request(const uint8_t *code, const struct instruction *instruction)
{
	static const uint8_t nop[] = {0x0f, 0x1f, 0x80};
	const uint32_t displacement = TRANSLATOR_REQUEST_DISPLACEMENT;

	return instruction->opcode == nop[1] &&
	       instruction->length == sizeof nop + sizeof displacement &&
	       !memcmp(code + sizeof nop, &displacement, sizeof displacement) &&
	       !memcmp(code, nop, sizeof nop);
}

static void decode_step(const struct scan *scan, struct step *step, size_t size)
{
	struct instruction *instruction = &step->instruction;
	const uint8_t *code = scan->bytes + step->offset;

	decode_instruction(code, size - step->offset, instruction);
	if (instruction->kind == INSTRUCTION_PLAIN && is_request(code, instruction))
		instruction->kind = INSTRUCTION_REQUEST;
	else if ((instruction->kind == INSTRUCTION_CPUID ||
	          instruction->kind == INSTRUCTION_XGETBV) &&
	         shared->level == CPU_NATIVE)
		instruction->kind = INSTRUCTION_PLAIN;
}

static void decode_steps(struct scan *scan, size_t size)
{
	uint8_t flops_event = 0; /* a block's FLOPs are all of one kind */

	scan->steps[0] = (struct step){.begins_block = true};
	for (scan->count = 0; scan->count < MOST_UNIT_INSTRUCTIONS;) {
		struct step *step = &scan->steps[scan->count];
		const struct instruction *instruction = &step->instruction;

		decode_step(scan, step, size);
		if (instruction->kind >= INSTRUCTION_UNSUPPORTED &&
		    instruction->kind <= INSTRUCTION_TRUNCATED)
			return;
		if (instruction->flops) {
			step->begins_block |=
				flops_event && flops_event != instruction->flops_event;
			flops_event = instruction->flops_event;
		}

		/* A profile takes the path from a call's cell, and may take a system call back. */
		step->begins_block |=
			shared->counts_paths && (instruction->kind == INSTRUCTION_CALL ||
		                                 instruction->kind == INSTRUCTION_INDIRECT_CALL ||
		                                 instruction->kind == INSTRUCTION_SYSCALL);

		const bool is_plain = instruction->kind == INSTRUCTION_PLAIN;

		step[1] = (struct step){.offset = (uint16_t)(step->offset + instruction->length),
		                        .begins_block = !is_plain};
		scan->count++;
		if (is_plain)
			continue;
		flops_event = 0;
		cache_prefetch(branch_target(scan, step));
		if (!falls_through(instruction) || instruction->kind == INSTRUCTION_FAULT ||
		    cache_find(step_end(scan, step), BY_JUMP))
			return;
	}
}

static uint8_t step_at(const struct scan *scan, uint64_t address)
{
	const uint64_t offset = address - scan->start;

	if (offset >= scan->steps[scan->count].offset)
		return NO_STEP;

	const size_t step = COUNT_LEADING(i, scan->count, scan->steps[i].offset < offset);

	return scan->steps[step].offset == offset ? (uint8_t)step : NO_STEP;
}

static uint8_t target_step(const struct scan *scan, const struct step *step)
{
	const uint8_t kind = step->instruction.kind;

	return kind == INSTRUCTION_CONDITIONAL_JUMP || kind == INSTRUCTION_JUMP
	               ? step_at(scan, branch_target(scan, step))
	               : NO_STEP;
}

/* Whether a store is a push, or is addressed by the stack pointer alone. */
static bool stores_to_stack(const uint8_t *code, const struct instruction *instruction)
{
	const uint8_t *operand = code + instruction->modrm_offset;

	if (!instruction->modrm_offset)
		return instruction->opcode <= OP_PUSH_SMALL_IMMEDIATE;
	if (instruction->opcode == OP_GROUP_5 && (*operand >> 3 & 7) == GROUP_5_PUSH)
		return true;
	return *operand >> 6 != MOD_REGISTER && *operand % 8 == RSP &&
	       operand[1] % 64 == modrm(0, NO_INDEX_REGISTER, RSP) &&
	       !(instruction->rex & (REX_X | REX_B));
}

/* cpuid is how a thread makes sure that it sees the code that another has written. */
static bool may_change_code(const struct scan *scan, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;

	if (instruction->kind != INSTRUCTION_PLAIN)
		return instruction->kind != INSTRUCTION_CONDITIONAL_JUMP;
	if (instruction->stores)
		return !stores_to_stack(scan->bytes + step->offset, instruction);
	return instruction->opcode == (OP_CPUID & 0xff);
}

/* Writable code is compared with its copy where a jump leads, and after what may change it. */
static void place_comparisons(struct scan *scan)
{
	struct step *steps = scan->steps;

	steps[0].compares = steps[scan->count].compares = true;
	for (size_t i = 0; i < scan->count; i++) {
		const uint8_t target = target_step(scan, &steps[i]);

		if (target != NO_STEP)
			steps[target].compares = true;
		/* An exact profile lets links lead to every block. */
		if (may_change_code(scan, &steps[i]) ||
		    (shared->counts_paths && steps[i + 1].begins_block))
			steps[i + 1].compares = steps[i + 1].begins_block = true;
	}
}

/* Goes backwards, so the liveness of what follows is known. */
static void find_targets_and_dead_flags(struct scan *scan)
{
	for (size_t i = scan->count; i--;) {
		struct step *step = &scan->steps[i];
		const uint8_t kind = step->instruction.kind, flags = step->instruction.status_flags;

		step->target = target_step(scan, step);
		if (step->target != NO_STEP)
			scan->steps[step->target].begins_block = true;
		step->are_flags_dead =
			flags == STATUS_FLAGS_REPLACED ||
			(flags == STATUS_FLAGS_IGNORED && kind == INSTRUCTION_PLAIN &&
		         step[1].are_flags_dead && !step[1].compares);
	}
}

static void find_hooks(struct scan *scan)
{
	const struct range code = {scan->start, scan->start + scan->steps[scan->count].offset};
	const struct call_hook *hook;

	for (size_t left = hooks_within(code, &hook); left; left--, hook++) {
		const uint8_t step = step_at(scan, hook->address);

		if (step != NO_STEP) {
			scan->steps[step].hook = hook;
			scan->steps[step].begins_block = true;
		}
	}
}

static bool is_short_loop(const struct scan *scan, size_t last)
{
	const struct step *end = &scan->steps[last];

	if (end->instruction.kind != INSTRUCTION_CONDITIONAL_JUMP || end->target > last ||
	    last - end->target >= SHORT_BLOCK)
		return false;
	for (const struct step *step = scan->steps + end->target; step < end; step++)
		if (step->is_copy || (step->instruction.kind != INSTRUCTION_PLAIN &&
		                      step->instruction.kind != INSTRUCTION_CONDITIONAL_JUMP))
			return false;
	return true;
}

/* Repeats the steps from the loop's start to `last`. Returns how many were added. */
static size_t unroll(struct scan *scan, size_t last)
{
	struct step *steps = scan->steps;
	const size_t first = steps[last].target, length = last + 1 - first;
	const size_t added = MIN(SHORT_BLOCK / length, MOST_COPIES) * length;

	if (scan->count + added > MOST_UNIT_INSTRUCTIONS)
		return 0;
	for (size_t i = 0; i < scan->count; i++)
		if (steps[i].target > last && steps[i].target != NO_STEP)
			steps[i].target = (uint8_t)(steps[i].target + added);
	for (size_t i = scan->count; i > last; i--)
		steps[i + added] = steps[i];
	scan->count += added;
	for (size_t i = first; i < first + added; i++) {
		struct step *copy = &steps[i + length];

		*copy = steps[i];
		copy->is_copy = true;
		if (copy->target > i && copy->target < i + length - (i - first) % length)
			copy->target = (uint8_t)(copy->target + length);
	}
	for (size_t i = last; i < last + added; i += length) {
		steps[i].is_inverted = true;
		steps[i].target =
			last + added + 1 < scan->count ? (uint8_t)(last + added + 1) : NO_STEP;
	}
	return added;
}

/* A short loop would wait for its own increment in each round. Its copies have other counters. */
static void unroll_short_loops(struct scan *scan)
{
	for (size_t i = 0; i < scan->count; i++)
		if (is_short_loop(scan, i))
			i += unroll(scan, i);
}

bool scan_unit(struct scan *scan, uint64_t start, uint64_t *fault_address)
{
	scan->start = start;

	for (uint64_t ahead = 0; ahead < PREFETCHED_BYTES; ahead += 64)
		cache_prefetch(start + ahead);

	const size_t size = fetch(scan);

	*fault_address = start + size;
	if (!size)
		return false;
	decode_steps(scan, size);
	find_hooks(scan);
	if (scan->is_writable)
		place_comparisons(scan);
	find_targets_and_dead_flags(scan);
	if (!scan->is_writable && !shared->counts_paths)
		unroll_short_loops(scan);
	return scan->count || scan->steps[0].instruction.kind != INSTRUCTION_TRUNCATED;
}

bool are_flags_dead_at(uint64_t address)
{
	enum { MOST_STEPS = 12 };
	const struct code_range range = code_at(address);
	struct instruction instruction;

	for (int i = 0; i < MOST_STEPS && address < range.end && !range.is_writable; i++) {
		decode_instruction((const uint8_t *)address, range.end - address, &instruction);
		if (instruction.kind != INSTRUCTION_PLAIN)
			return false;
		if (instruction.status_flags != STATUS_FLAGS_IGNORED)
			return instruction.status_flags == STATUS_FLAGS_REPLACED;
		address += instruction.length;
	}
	return false;
}
