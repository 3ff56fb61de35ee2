/* Copies each basic block into the cache, with the increment that counts it. */
#include "translate/runtime/code/translate.h"

#include "translate/runtime/code/writer.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/paths.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/support.h"

enum { UNIT_ALIGNMENT = 16 };

static struct writer the_writer;

void write_increments(struct writer *writer, const struct block *block, unsigned reg)
{
	for (size_t i = 0; i < block->increment_count; i++) {
		const struct increment *increment = &block->increments[i];
		const struct memory counter = IN_THREAD(offsetof(struct thread, slot.counters) +
		                                        increment->counter * sizeof(uint64_t));

		if (i)
			mark(writer);
		if (reg == NO_REGISTER) {
			emit_add_to_memory(counter, increment->amount);
		} else {
			emit_load(reg, counter);
			emit_add_to_register(reg, (int32_t)increment->amount);
			emit_store(counter, reg);
		}
		writer->state.increments++;
	}
}

static void save_register(struct writer *writer, unsigned reg)
{
	emit_store(THREAD_FIELD(saved_register), reg);
	writer->state.saved_register = reg & 15;
	mark(writer);
}

static void restore_register(struct writer *writer)
{
	mark(writer);
	emit_load(writer->state.saved_register, THREAD_FIELD(saved_register));
	writer->state.saved_register = 0;
}

static void write_increments_saving_register(struct writer *writer, const struct block *block)
{
	const struct instruction *last = &block->last->instruction;
	const bool is_indirect =
		last->kind == INSTRUCTION_INDIRECT_JUMP || last->kind == INSTRUCTION_INDIRECT_CALL;

	/* These branches save rcx anyway, and do not read it. */
	if (last->kind == INSTRUCTION_RETURN || (is_indirect && last->is_rip_relative)) {
		save_rcx(writer);
		write_increments(writer, block, RCX);
		return;
	}
	/* Blocks in a row take different registers, or each would wait for the last one's load. */
	save_register(writer, R8 + block->entry->mix.lane);
	write_increments(writer, block, writer->state.saved_register);
	restore_register(writer);
}

/* Where a block is counted, and what the increment may change there. */
struct counting_place {
	const struct step *step;
	bool may_change_flags;
	uint8_t dead_register;
};

static struct counting_place find_counting_place(const struct scan *scan, const struct block *block)
{
	const uint8_t ending = block->last->instruction.kind;

	for (const struct step *step = block->first; step <= block->last; step++)
		if (step->are_flags_dead)
			return (struct counting_place){step, true, NO_REGISTER};
	/* A load may fault, and the handler must then find the register's old value. */
	for (const struct step *step = block->first; step <= block->last; step++) {
		const uint8_t reg = step->instruction.replaced_register;

		if (reg != NO_REGISTER &&
		    (!step->instruction.loads || !step->instruction.modrm_offset))
			return (struct counting_place){step, false, reg};
	}
	return (struct counting_place){block->last,
	                               (ending == INSTRUCTION_JUMP || ending == INSTRUCTION_CALL) &&
	                                       are_flags_dead_at(branch_target(scan, block->last)),
	                               NO_REGISTER};
}

/* No instruction that can be RIP-relative uses rbp, rsi or rdi without naming it. */
static unsigned unused_base(const struct instruction *instruction, uint8_t modrm_byte)
{
	unsigned base = RBP;

	while (base == (modrm_byte >> 3 & 7U) ||
	       (instruction->vvvv != NO_REGISTER && base == instruction->vvvv % 8U))
		base++;
	return instruction->rex & REX_B ? base + 8 : base;
}

/* For an operand that is over 2 GiB from the cache, a register stands in for rip. */
static void write_far_instruction(struct writer *writer, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	const uint8_t *bytes = writer->scan.bytes + step->offset;
	const uint8_t modrm_byte = bytes[instruction->modrm_offset];
	const unsigned base = unused_base(instruction, modrm_byte);

	if (instruction->opcode == OP_LEA && instruction->replaced_register != NO_REGISTER &&
	    instruction->rex & REX_W && !instruction->has_address_size_prefix) {
		emit_move_immediate(instruction->replaced_register, operand_address(writer, step));
		return;
	}
	save_register(writer, base);
	emit_move_immediate(base, step_end(&writer->scan, step));

	uint8_t *const copy = cache.code;

	emit_copy(bytes, instruction->length);
	copy[instruction->modrm_offset] = modrm(MOD_OFFSET_32, modrm_byte >> 3, base);
	writer->state.offset = (int16_t)(step->offset + instruction->length);
	restore_register(writer);
}

static void mark_step(struct writer *writer, const struct step *step, enum place place)
{
	writer->state.offset = (int16_t)step->offset;
	writer->state.place = place & 3;
	mark(writer);
}

static void write_step(struct writer *writer, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	const uint8_t kind = instruction->kind;
	const uint64_t distance =
		operand_address(writer, step) - code_address() - instruction->length;

	if (kind != INSTRUCTION_PLAIN && kind != INSTRUCTION_TRAP && kind != INSTRUCTION_FAULT) {
		mark_step(writer, step, PLACE_FIXED);
		write_branch(writer, step);
	} else if (instruction->is_rip_relative && !fits_32_bits(distance)) {
		mark_step(writer, step, PLACE_FIXED);
		write_far_instruction(writer, step);
	} else {
		uint8_t *const copy = cache.code;

		if (writer->state.place != PLACE_COPY)
			mark_step(writer, step, PLACE_COPY);
		emit_copy(writer->scan.bytes + step->offset, instruction->length);
		if (instruction->is_rip_relative)
			__builtin_memcpy(copy + instruction->modrm_offset + 1, &distance, 4);
	}
}

/* Returns the first step of the next block. */
static const struct step *write_block(struct writer *writer, const struct step *first)
{
	const struct scan *scan = &writer->scan;
	const bool is_looping = first == scan->steps && writer->arrival == BY_LOOP;
	const bool is_inner = first->is_copy || (scan->is_writable && !first->compares);
	struct entry *entry = cache_add_entry(scan->start + first->offset,
	                                      is_looping || is_inner ? BY_LOOP : BY_JUMP);
	struct block block;
	struct counting_place place = {0};

	block.entry = entry;
	block.first = block.last = first;
	add_to_mix(&entry->mix, &first->instruction);
	while (block.last + 1 < scan->steps + scan->count && !block.last[1].begins_block)
		add_to_mix(&entry->mix, &(++block.last)->instruction);
	writer->state =
		(struct mark){.block = (uint8_t)(entry - cache.entries - writer->unit->first_entry),
	                      .place = PLACE_FIXED};
	if (shared->counts_paths)
		entry->block = paths_add_block(scan, first, block.last, entry->mix, is_looping) %
		               MOST_BLOCKS;
	entry->mix.lane = cache.entry_count & 7;
	block.increment_count = block_increments(entry->mix, block.increments);
	if (first->compares || first->hook || shared->counts_paths) {
		mark_step(writer, first, PLACE_FIXED);
		write_prologue(writer, &block);
	} else {
		place = find_counting_place(scan, &block);
	}
	for (const struct step *step = first; step <= block.last; step++) {
		if (step == place.step) {
			mark_step(writer, step, PLACE_FIXED);
			if (place.may_change_flags || place.dead_register != NO_REGISTER)
				write_increments(writer, &block, place.dead_register);
			else
				write_increments_saving_register(writer, &block);
		}
		write_step(writer, step);
	}
	return block.last + 1;
}

static void write_blocks(struct writer *writer)
{
	const struct scan *scan = &writer->scan;
	const struct step *end = scan->steps + scan->count;
	uint32_t codes[MOST_UNIT_INSTRUCTIONS];

	for (const struct step *step = scan->steps; step < end; step = write_block(writer, step))
		codes[step - scan->steps] = code_address();
	for (size_t i = 0; i < writer->jump_count; i++)
		if (writer->jumps[i].step != NO_STEP)
			set_destination(writer->jumps[i].site, codes[writer->jumps[i].step]);
	writer->unit->size = MAX(end->offset, 1);
	if (scan->count && !falls_through(&end[-1].instruction))
		return;
	/* A bad instruction is an error only if it is reached, and it then begins a unit. */
	if (!scan->count)
		cache_add_entry(scan->start, writer->arrival == BY_LOOP ? BY_LOOP : BY_JUMP);
	mark_between_blocks(writer, scan->start + end->offset);
	add_jump(writer, OP_JUMP, scan->count ? LINK_JUMP : LINK_UNTRANSLATABLE,
	         scan->start + end->offset);
}

static void begin_unit(struct writer *writer, uint64_t start)
{
	cache.code += -code_address() % UNIT_ALIGNMENT;
	writer->unit = cache_begin_unit(start);
	writer->jump_count = 0;
}

static void end_unit(struct writer *writer)
{
	const uint32_t first_link = cache.link_count;

	for (size_t i = 0; i < writer->jump_count; i++) {
		const struct pending_jump *jump = &writer->jumps[i];

		if (jump->step == NO_STEP)
			cache_add_link(jump->reason, jump->address, jump->site);
	}
	cache_end_unit(writer->unit);
	for (struct link *link = cache.links + first_link; link < cache.links + cache.link_count;
	     link++) {
		struct entry *entry =
			link->reason > LINK_CALL ? NULL : cache_find(link->address, link->reason);

		if (entry)
			cache_connect(link, entry);
	}
}

void reset_returns(struct thread *thread)
{
	for (size_t i = 0; i < RETURN_BUCKETS; i++)
		thread->returns[i] = cache.first_return;
}

void translate_init(void)
{
	begin_unit(&the_writer, 0);
	write_misses(&the_writer);
	end_unit(&the_writer);
}

void translate_afresh(void)
{
	cache_flush();
	translate_init();
	for (struct thread *thread = threads; thread; thread = thread->next_thread)
		reset_returns(thread);
}

struct entry *translate(uint64_t address, enum arrival arrival, uint64_t function,
                        uint64_t *fault_address)
{
	struct writer *writer = &the_writer;
	struct entry *entry = cache_find(address, arrival);

	if (entry)
		return entry;
	if (cache_is_full())
		translate_afresh();

	/* Ask for hooks only after the loader is done, so that one search has all libraries. */
	if (shared->follows_functions && !range_has(interpreter, address))
		functions_update_hooks();

	const bool is_translated = arrival >= BY_CALL && cache_find(address, BY_JUMP);

	writer->scan.start = address;
	if (!is_translated && !scan_unit(&writer->scan, address, fault_address))
		return NULL;
	begin_unit(writer, address);
	writer->unit->function = arrival <= BY_LOOP && function ? function : address;
	writer->arrival = arrival;
	if (arrival >= BY_CALL)
		write_arrival(writer, arrival);
	if (is_translated) {
		writer->unit->size = 1;
		mark_between_blocks(writer, address);
		add_jump(writer, OP_JUMP, LINK_JUMP, address);
	} else {
		write_blocks(writer);
	}
	end_unit(writer);
	return &cache.entries[writer->unit->first_entry];
}
