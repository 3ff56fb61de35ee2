/* What translate.c, branches.c and prologue.c share while they write a unit. */
#pragma once

#include "translate/runtime/code/emit.h"
#include "translate/runtime/code/scan.h"
#include "translate/runtime/counting/counts.h"

/* A jump whose destination is set once the whole unit has been written. */
struct pending_jump {
	uint8_t *site;
	uint64_t address;
	uint8_t reason; /* enum link_reason */
	uint8_t step;   /* a later step of this unit, or NO_STEP */
};

struct block {
	const struct entry *entry;
	const struct step *first, *last;
	struct increment increments[MOST_INCREMENTS];
	size_t increment_count;
};

struct writer {
	struct scan scan;
	struct unit *unit;
	enum arrival arrival;
	/* What holds for the next instruction that is written. mark() records it. */
	struct mark state;
	size_t jump_count;
	struct pending_jump jumps[2 * MOST_UNIT_INSTRUCTIONS + 2];
};

static inline void mark(struct writer *writer)
{
	writer->state.code = (uint16_t)(code_address() - writer->unit->code);
	cache.marks[cache.mark_count++] = writer->state;
	writer->state.follows_check = false;
}

/* Marks the state between two blocks, where the counts are right and all registers in place. */
static inline void mark_between_blocks(struct writer *writer, uint64_t address)
{
	writer->state = (struct mark){.offset = (int16_t)(address - writer->scan.start),
	                              .block = NO_BLOCK,
	                              .place = PLACE_FIXED};
	mark(writer);
}

static inline void save_rcx(struct writer *writer)
{
	if (writer->state.is_rcx_saved)
		return;
	emit_store(THREAD_FIELD(saved_rcx), RCX);
	writer->state.is_rcx_saved = true;
	mark(writer);
}

ALWAYS_INLINE void add_jump(struct writer *writer, unsigned opcode, enum link_reason reason,
                            uint64_t address)
{
	writer->jumps[writer->jump_count++] =
		(struct pending_jump){emit_branch(opcode), address, (uint8_t)reason, NO_STEP};
}

static inline uint64_t operand_address(const struct writer *writer, const struct step *step)
{
	return step_end(&writer->scan, step) + (uint64_t)step->instruction.displacement;
}

/* Translates an instruction whose copy would not do the same. */
void write_branch(struct writer *writer, const struct step *step);
/* Writes the start of a unit, for a branch that does not arrive by a plain jump. */
void write_arrival(struct writer *writer, enum arrival arrival);
/* Writes where indirect branches go if their target is new, and fills the tables with that. */
void write_misses(struct writer *writer);
/* Makes the increments with `add`, or else through that register, which keeps the flags. */
void write_increments(struct writer *writer, const struct block *block, unsigned reg);
/* Makes the checks that a block needs before it runs, and counts it. */
void write_prologue(struct writer *writer, const struct block *block);
/* Ends the calls that a return or an indirect jump to that address has left, if calls matter. */
void write_unwinding(struct writer *writer, uint64_t address, bool is_return);
