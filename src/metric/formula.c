/* Evaluates formulas, and loads their saved form. */
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "metric/formula_steps.h"

/* The values of a formula with no more steps than this are kept on the stack. */
enum { SHORT_FORMULA = 256 };

static void record_event(struct arena *arena, struct formula *formula, size_t event)
{
	for (size_t i = 0; i < formula->event_count; i++)
		if (formula->events[i] == event)
			return;
	*ARENA_PUSH(arena, formula->events, formula->event_count) = event;
}

struct formula *formula_from_steps(struct arena *arena, const struct formula_step *steps,
                                   uint32_t root, bool *is_used)
{
	struct formula *formula = ARENA_NEW(arena, struct formula, 1);
	uint32_t *moved_to = ARENA_NEW(arena, uint32_t, root + 1);

	is_used[root] = true;
	for (uint32_t i = root; i > 0; i--)
		for (unsigned j = 0; is_used[i] && j < argument_count(steps[i].operation); j++)
			is_used[steps[i].arguments[j]] = true;
	for (uint32_t i = 0; i <= root; i++) {
		struct formula_step step = steps[i];

		if (!is_used[i])
			continue;
		for (unsigned j = 0; j < argument_count(step.operation); j++) {
			assert(step.arguments[j] < i);
			step.arguments[j] = moved_to[step.arguments[j]];
		}
		if (step.operation == OP_EVENT)
			record_event(arena, formula, step.event);
		formula->reads_time |= step.operation == OP_TIME;
		moved_to[i] = (uint32_t)formula->step_count;
		*ARENA_PUSH(arena, formula->steps, formula->step_count) = step;
	}
	return formula;
}

/* How the events' numbers in a saved formula are checked and changed. */
struct numbering {
	size_t event_count;
	const size_t *numbers; /* NULL keeps them */
};

static int read_event_number(void *context, const char *text, struct operand *operand)
{
	const struct numbering *numbering = context;
	char *end;

	if (text[0] != '$' || !isdigit((unsigned char)text[1]))
		return FAIL(EINVAL, "expected $ and an event's number in the formula at '%.24s'",
		            text);
	operand->event = strtoul(text + 1, &end, 10);
	if (operand->event >= numbering->event_count)
		return FAIL(EINVAL, "the formula reads %.*s, and there is no such event",
		            (int)(end - text), text);
	if (numbering->numbers)
		operand->event = numbering->numbers[operand->event];
	return (int)(end - text);
}

int formula_load(struct arena *arena, const char *text, size_t event_count,
                 const struct formula **formula)
{
	return formula_parse(arena, text, read_event_number, &(struct numbering){event_count, NULL},
	                     formula);
}

int formula_renumber(struct arena *arena, const size_t *numbers, const struct formula **formula)
{
	const struct formula *old = *formula;
	/* Definitions move to the start, which puts the events in the order of a saved run. */
	bool changes = *old->text == '@';

	for (size_t i = 0; i < old->event_count; i++)
		changes |= numbers[old->events[i]] != old->events[i];
	if (!changes)
		return 0;
	return formula_parse(arena, old->text, read_event_number,
	                     &(struct numbering){NO_INDEX, numbers}, formula);
}

int formula_scale(struct arena *arena, double factor, const struct formula **formula)
{
	const char *text = (*formula)->text, *last = strrchr(text, ';');
	const int start = last ? (int)(last + 1 - text) : 0;

	return formula_load(
		arena, arena_format(arena, "%.*s%.17g*(%s)", start, text, factor, text + start),
		NO_INDEX, formula);
}

static double combine(enum operation operation, double a, double b)
{
	switch (operation) {
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
	case OP_RATIO:
		return b != 0 ? a / b : NAN;
	case OP_REMAINDER:
		return fmod(trunc(a), trunc(b));
	case OP_POWER:
		return pow(a, b);
	case OP_MINIMUM:
		return MIN(a, b);
	case OP_MAXIMUM:
		return MAX(a, b);
	case OP_LESS:
		return a < b;
	case OP_GREATER:
		return a > b;
	case OP_AND:
		return a != 0 && b != 0;
	case OP_XOR:
		return (a != 0) != (b != 0);
	default:
		return a != 0 || b != 0;
	}
}

double operation_apply(enum operation operation, double a, double b, double c)
{
	if (operation == OP_COPY || operation == OP_NEGATE)
		return operation == OP_COPY ? a : -a;
	if (operation == OP_CHOOSE)
		return isnan(b) ? NAN : b != 0 ? a : c;
	if ((operation == OP_AND && (a == 0 || b == 0)) || (operation == OP_RATIO && b == 0))
		return 0;
	if (operation == OP_OR && (fabs(a) > 0 || fabs(b) > 0))
		return 1;

	const double value = isnan(a) || isnan(b) ? NAN : combine(operation, a, b);

	return isfinite(value) ? value : NAN;
}

double formula_eval_region(const struct formula *formula, const double *values, double seconds,
                           double calls)
{
	SCRATCH_ARENA(scratch);
	double on_stack[SHORT_FORMULA], result = NAN;
	double *results = formula->step_count <= SHORT_FORMULA
	                          ? on_stack
	                          : ARENA_NEW(&scratch, double, formula->step_count);

	for (size_t i = 0; i < formula->step_count; i++) {
		const struct formula_step *step = &formula->steps[i];

		if (step->operation == OP_NUMBER) {
			result = step->constant;
		} else if (!argument_count(step->operation)) {
			result = step->operation == OP_EVENT  ? values[step->event]
			         : step->operation == OP_TIME ? seconds
			                                      : calls;
			if (!isfinite(result))
				return NAN;
		} else {
			result = operation_apply(step->operation, results[step->arguments[0]],
			                         results[step->arguments[1]],
			                         results[step->arguments[2]]);
		}
		results[i] = result;
	}
	return result == 0 ? 0 : result; /* not -0 */
}

double formula_eval(const struct formula *formula, const double *values, double seconds)
{
	return formula_eval_region(formula, values, seconds, NAN);
}
