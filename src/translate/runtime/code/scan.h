/* Decodes the instructions of a unit, and splits them into basic blocks. */
#pragma once

#include "translate/decode/decode.h"
#include "translate/runtime/code/cache.h"

/* One more kind of instruction: see request.h. */
enum { INSTRUCTION_REQUEST = INSTRUCTION_TRUNCATED + 1, NO_STEP = 0xff };

struct step {
	struct instruction instruction;
	const struct call_hook *hook; /* of --function, or NULL */
	uint16_t offset;              /* from the start of the unit */
	uint8_t target;               /* the step that it branches to, or NO_STEP */
	bool begins_block;
	bool compares; /* its block checks that the code is unchanged, up to the next such step */
	bool is_copy;  /* in a later round of an unrolled loop */
	bool is_inverted;    /* a loop's branch that jumps out, and else falls into a copy */
	bool are_flags_dead; /* before it: their values will not be read */
};

struct scan {
	uint64_t start;
	const uint8_t *bytes; /* the program's code, or a copy if that can change */
	bool is_writable;
	size_t count;
	/* One more step has the offset of the end, and any instruction that ended the scan. */
	struct step steps[MOST_UNIT_INSTRUCTIONS + 1];
};

/* Returns false, with the address that faults, if the first instruction cannot be fetched. */
bool scan_unit(struct scan *scan, uint64_t start, uint64_t *fault_address);
/* Looks a short way ahead, and says false if in doubt. */
bool are_flags_dead_at(uint64_t address);

static inline uint64_t step_end(const struct scan *scan, const struct step *step)
{
	return scan->start + step->offset + step->instruction.length;
}

static inline uint64_t branch_target(const struct scan *scan, const struct step *step)
{
	return step_end(scan, step) + (uint64_t)step->instruction.immediate;
}

/* Whether the next instruction can follow this one. */
static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->kind != INSTRUCTION_JUMP && instruction->kind != INSTRUCTION_RETURN &&
	       instruction->kind != INSTRUCTION_INDIRECT_JUMP;
}
