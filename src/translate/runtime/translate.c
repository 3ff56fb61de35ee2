/* Copies each basic block into the cache, with the increment that counts it. */
#include "translate/runtime/translate.h"

#include "translate/runtime/counts.h"
#include "translate/runtime/support.h"
#include "translate/runtime/writer.h"

enum { UNIT_ALIGNMENT = 16 };

static struct writer the_writer;

struct block {
	const struct step *first, *last;
	struct increment increments[MOST_INCREMENTS];
	size_t increment_count;
};

/* Makes the increments with `add`, or else through that register, which keeps the flags. */
static void write_increments(struct writer *writer, const struct block *block, unsigned reg)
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

static void write_increments_saving_rcx(struct writer *writer, const struct block *block,
                                        const struct step *step)
{
	const uint8_t kind = step->instruction.kind;

	save_rcx(writer);
	write_increments(writer, block, RCX);
	/* These branches restore it anyway, and do not read it. */
	if (kind == INSTRUCTION_RETURN ||
	    ((kind == INSTRUCTION_INDIRECT_JUMP || kind == INSTRUCTION_INDIRECT_CALL) &&
	     step->instruction.is_rip_relative))
		return;
	mark(writer);
	emit_load(RCX, THREAD_FIELD(saved_rcx));
	writer->state.is_rcx_saved = false;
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

		if (reg != NO_REGISTER && reg != RSP &&
		    (!step->instruction.loads || !step->instruction.modrm_offset))
			return (struct counting_place){step, false, reg};
	}
	return (struct counting_place){block->last,
	                               (ending == INSTRUCTION_JUMP || ending == INSTRUCTION_CALL) &&
	                                       are_flags_dead_at(branch_target(scan, block->last)),
	                               NO_REGISTER};
}

/* Reads aligned words, since the program may have turned alignment checks on. */
static void write_words_comparison(const struct scan *scan, const struct block *block)
{
	const uint64_t address = scan->start + block->first->offset;
	const int32_t first = (int32_t)(address % WORD_BYTES);
	const int32_t end = first + block->last[1].offset - block->first->offset;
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
		/* The bytes that are outside the block are shifted out. */
		if (after)
			emit_shift(SHIFT_LEFT, RCX, 8 * after);
		if (before)
			emit_shift(SHIFT_RIGHT, RCX, 8 * (before + after));

		uint8_t *const site = emit_branch(OP_JUMP_IF + IF_NOT_EQUAL);

		if (!stale)
			stale = cache_add_link(LINK_STALE, address, site);
		set_destination(site, (uint64_t)stale);
	}
}

/* Compares the block with the program's code, as that can change at any time. It counts too. */
static void write_comparison(struct writer *writer, const struct block *block)
{
	bool needs_flags = true;

	emit_store(THREAD_FIELD(saved_rcx), RCX);
	emit_store(THREAD_FIELD(saved_rax), RAX);
	writer->state.is_rax_saved = writer->state.is_rcx_saved = true;
	mark(writer);
	emit_flags_to_rax();
	emit_store(THREAD_FIELD(saved_flags), RAX);
	writer->state.are_flags_saved = true;
	mark(writer);
	write_words_comparison(&writer->scan, block);
	write_increments(writer, block, NO_REGISTER);
	mark(writer);
	/* Only this block is known to be unchanged, so the flags must die within it. */
	for (const struct step *step = block->first; step <= block->last; step++)
		if (step->instruction.status_flags == STATUS_FLAGS_REPLACED)
			needs_flags = !block->first->are_flags_dead;
	if (needs_flags) {
		emit_load(RAX, THREAD_FIELD(saved_flags));
		emit_flags_from_rax();
	}
	emit_load(RAX, THREAD_FIELD(saved_rax));
	emit_load(RCX, THREAD_FIELD(saved_rcx));
	writer->state.is_rax_saved = writer->state.is_rcx_saved = false;
	writer->state.are_flags_saved = false;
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
	emit_store(THREAD_FIELD(saved_base), base);
	writer->state.saved_base = base & 15;
	mark(writer);
	emit_move_immediate(base, step_end(&writer->scan, step));

	uint8_t *const copy = cache.code;

	emit_copy(bytes, instruction->length);
	copy[instruction->modrm_offset] = modrm(MOD_OFFSET_32, modrm_byte >> 3, base);
	writer->state.offset = (int16_t)step[1].offset;
	mark(writer);
	emit_load(base, THREAD_FIELD(saved_base));
	writer->state.saved_base = 0;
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
	struct entry *entry = cache_add_entry(scan->start + first->offset, BY_JUMP);
	struct block block;
	struct counting_place place = {0};

	block.first = block.last = first;
	add_to_mix(&entry->mix, &first->instruction);
	while (block.last + 1 < scan->steps + scan->count && !block.last[1].begins_block)
		add_to_mix(&entry->mix, &(++block.last)->instruction);
	block.increment_count = block_increments(entry->mix, entry->address, block.increments);
	writer->state =
		(struct mark){.block = (uint8_t)(entry - cache.entries - writer->unit->first_entry),
	                      .place = PLACE_FIXED};
	if (scan->is_writable) {
		mark_step(writer, first, PLACE_FIXED);
		write_comparison(writer, &block);
	} else {
		place = find_counting_place(scan, &block);
	}
	for (const struct step *step = first; step <= block.last; step++) {
		if (step == place.step) {
			mark_step(writer, step, PLACE_FIXED);
			if (place.may_change_flags || place.dead_register != NO_REGISTER)
				write_increments(writer, &block, place.dead_register);
			else
				write_increments_saving_rcx(writer, &block, step);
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
		cache_add_entry(scan->start, BY_JUMP);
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
			link->reason > LINK_CALL
				? NULL
				: cache_find(link->address,
		                             link->reason == LINK_CALL ? BY_CALL : BY_JUMP);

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

struct entry *translate(uint64_t address, enum arrival arrival, uint64_t *fault_address)
{
	struct writer *writer = &the_writer;
	struct entry *entry = cache_find(address, arrival);

	if (entry)
		return entry;
	if (cache_is_full())
		translate_afresh();

	const bool is_translated = arrival != BY_JUMP && cache_find(address, BY_JUMP);

	writer->scan.start = address;
	if (!is_translated && !scan_unit(&writer->scan, address, fault_address))
		return NULL;
	begin_unit(writer, address);
	if (arrival != BY_JUMP)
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
