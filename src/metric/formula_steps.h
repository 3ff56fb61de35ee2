/* The form of a formula that formula_parse.c makes and formula.c evaluates. */
#pragma once

#include <stdint.h>

#include "metric/formula.h"

enum operation {
	OP_NUMBER,
	OP_EVENT,
	OP_TIME,
	OP_CALLS,
	/* One argument: */
	OP_COPY,
	OP_NEGATE,
	/* Two: */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_POWER,
	OP_MINIMUM,
	OP_MAXIMUM,
	OP_RATIO,
	OP_LESS,
	OP_GREATER,
	OP_AND,
	OP_XOR,
	OP_OR,
	/* Three: */
	OP_CHOOSE
};

struct formula_step {
	enum operation operation;
	uint32_t arguments[3]; /* the indexes of earlier steps; those that it lacks are 0 */
	size_t event;
	double constant; /* its value if that is known in advance; else NAN */
};

static inline unsigned argument_count(enum operation operation)
{
	return operation < OP_COPY ? 0 : operation < OP_ADD ? 1 : operation < OP_CHOOSE ? 2 : 3;
}

/* NAN stands for an unknown value, so the result is a number only if it does not depend on one. */
double operation_apply(enum operation operation, double a, double b, double c);
/* Makes a formula of the steps that `root` depends on, and sets is_used for each of them. */
struct formula *formula_from_steps(struct arena *arena, const struct formula_step *steps,
                                   uint32_t root, bool *is_used);
