/* Parses a formula by recursive descent into postfix steps, and evaluates them on a stack. */
#include "metric/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* Each level of nesting leaves at most three values on the stack, as in a + b * c ^ (...). */
enum { MAX_NESTING = 64, MAX_STACK = 4 * (MAX_NESTING + 1), MAX_STEPS = 16384 };

enum operation {
	PUSH_OPERAND,
	PUSH_TIME,
	NEGATE,
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	POWER,
	MINIMUM,
	MAXIMUM
};

struct formula_step {
	enum operation operation;
	struct operand operand;
};

struct formula {
	const char *text;
	struct formula_step *steps; /* in postfix order */
	size_t step_count;
	size_t *events;
	size_t event_count;
};

struct formula_parser {
	struct arena *arena;
	const char *start, *at;
	name_reader *read_name;
	void *context;
	struct formula *formula;
	struct strings tokens; /* of the saved form */
	unsigned nesting;
};

static int parse_sum(struct formula_parser *parser);
static int parse_factor(struct formula_parser *parser);

static void skip_space(struct formula_parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
}

static int expected(const struct formula_parser *parser, const char *what)
{
	if (!*parser->at)
		return FAIL(EINVAL, "expected %s at the end of the formula", what);
	return FAIL(EINVAL, "expected %s at character %td of the formula: '%.24s'", what,
	            parser->at - parser->start + 1, parser->at);
}

static bool accept(struct formula_parser *parser, const char *token)
{
	skip_space(parser);
	if (strncasecmp(parser->at, token, strlen(token)))
		return false;
	parser->at += strlen(token);
	strings_add(parser->arena, &parser->tokens, token);
	return true;
}

static int emit_step(struct formula_parser *parser, struct formula_step step)
{
	struct formula *formula = parser->formula;

	if (formula->step_count == MAX_STEPS)
		return FAIL(E2BIG, "the formula has more than %d operands and operators",
		            MAX_STEPS);
	*ARENA_PUSH(parser->arena, formula->steps, formula->step_count) = step;
	return 0;
}

static int emit(struct formula_parser *parser, enum operation operation)
{
	return emit_step(parser, (struct formula_step){.operation = operation});
}

static const char *operand_text(struct arena *arena, struct operand operand)
{
	if (operand.event != NO_INDEX)
		return arena_format(arena, "$%zu", operand.event);
	if (!isfinite(operand.number))
		return "(0/0)";

	const char *brief = arena_format(arena, "%.15g", operand.number);

	return strtod(brief, NULL) == operand.number ? brief
	                                             : arena_format(arena, "%.17g", operand.number);
}

static void record_event(struct formula_parser *parser, size_t event)
{
	struct formula *formula = parser->formula;

	for (size_t i = 0; i < formula->event_count; i++)
		if (formula->events[i] == event)
			return;
	*ARENA_PUSH(parser->arena, formula->events, formula->event_count) = event;
}

static int parse_operand(struct formula_parser *parser)
{
	struct operand operand = {.event = NO_INDEX};
	const char *at = parser->at;

	if (isdigit((unsigned char)at[at[0] == '.'])) {
		char *end;

		operand.number = strtod(at, &end);
		if (!isfinite(operand.number))
			return expected(parser, "a smaller number");
		parser->at = end;
	} else if (isalpha((unsigned char)*at) || (*at && strchr("_{$", *at))) {
		const int length = parser->read_name(parser->context, at, &operand);

		TRY(length);
		parser->at += length;
	} else {
		return expected(parser, "a number, a name or '('");
	}
	if (operand.event != NO_INDEX)
		record_event(parser, operand.event);
	strings_add(parser->arena, &parser->tokens, operand_text(parser->arena, operand));
	return emit_step(parser, (struct formula_step){PUSH_OPERAND, operand});
}

static int parse_sum_before(struct formula_parser *parser, const char *closer)
{
	TRY(parse_sum(parser));
	if (!accept(parser, closer))
		return expected(parser, arena_format(parser->arena, "an operator or '%s'", closer));
	return 0;
}

static int parse_call(struct formula_parser *parser, enum operation function)
{
	TRY(parse_sum_before(parser, ","));
	TRY(parse_sum_before(parser, ")"));
	return emit(parser, function);
}

static bool at_time(const char *text)
{
	return !strncasecmp(text, "time", 4) && !isalnum((unsigned char)text[4]) &&
	       !(text[4] && strchr("_.:", text[4]));
}

static int parse_primary(struct formula_parser *parser)
{
	if (accept(parser, "("))
		return parse_sum_before(parser, ")");
	if (accept(parser, "min("))
		return parse_call(parser, MINIMUM);
	if (accept(parser, "max("))
		return parse_call(parser, MAXIMUM);
	if (at_time(parser->at) && accept(parser, "time"))
		return emit(parser, PUSH_TIME);
	return parse_operand(parser);
}

static int parse_signed_power(struct formula_parser *parser)
{
	if (accept(parser, "+"))
		return parse_factor(parser);
	if (accept(parser, "-")) {
		TRY(parse_factor(parser));
		return emit(parser, NEGATE);
	}
	TRY(parse_primary(parser));
	if (!accept(parser, "^"))
		return 0;
	TRY(parse_factor(parser));
	return emit(parser, POWER);
}

/* Every recursion passes through here. */
static int parse_factor(struct formula_parser *parser)
{
	if (++parser->nesting > MAX_NESTING)
		return FAIL(E2BIG, "the formula is nested more than %d deep", MAX_NESTING);
	TRY(parse_signed_power(parser));
	parser->nesting--;
	return 0;
}

static int parse_product(struct formula_parser *parser)
{
	TRY(parse_factor(parser));
	for (bool times; (times = accept(parser, "*")) || accept(parser, "/");) {
		TRY(parse_factor(parser));
		TRY(emit(parser, times ? MULTIPLY : DIVIDE));
	}
	return 0;
}

static int parse_sum(struct formula_parser *parser)
{
	TRY(parse_product(parser));
	for (bool plus; (plus = accept(parser, "+")) || accept(parser, "-");) {
		TRY(parse_product(parser));
		TRY(emit(parser, plus ? ADD : SUBTRACT));
	}
	return 0;
}

int formula_parse(struct arena *arena, const char *text, name_reader *read_name, void *context,
                  const struct formula **formula)
{
	struct formula_parser parser = {.arena = arena,
	                                .start = text,
	                                .at = text,
	                                .read_name = read_name,
	                                .context = context,
	                                .formula = ARENA_NEW(arena, struct formula, 1)};

	TRY(parse_sum(&parser));
	if (*parser.at)
		return expected(&parser, "an operator");
	parser.formula->text = strings_join(arena, &parser.tokens, "");
	*formula = parser.formula;
	return 0;
}

static int read_event_number(void *event_count, const char *text, struct operand *operand)
{
	char *end;

	if (text[0] != '$' || !isdigit((unsigned char)text[1]))
		return FAIL(EINVAL, "expected $ and an event's number in the formula at '%.24s'",
		            text);
	operand->event = strtoul(text + 1, &end, 10);
	if (operand->event >= *(const size_t *)event_count)
		return FAIL(EINVAL, "the formula reads %.*s, and there is no such event",
		            (int)(end - text), text);
	return (int)(end - text);
}

int formula_load(struct arena *arena, const char *text, size_t event_count,
                 const struct formula **formula)
{
	return formula_parse(arena, text, read_event_number, &event_count, formula);
}

const char *formula_text(const struct formula *formula)
{
	return formula->text;
}

size_t formula_operands(const struct formula *formula, const size_t **events)
{
	*events = formula->events;
	return formula->event_count;
}

static double combine(enum operation operation, double a, double b)
{
	switch (operation) {
	case ADD:
		return a + b;
	case SUBTRACT:
		return a - b;
	case MULTIPLY:
		return a * b;
	case DIVIDE:
		return b != 0 ? a / b : NAN;
	case POWER:
		return pow(a, b);
	case MINIMUM:
		return MIN(a, b);
	default:
		return MAX(a, b);
	}
}

double formula_eval(const struct formula *formula, const double *values, double seconds)
{
	double stack[MAX_STACK], top = 0;
	size_t depth = 0;

	for (size_t i = 0; i < formula->step_count; i++) {
		const enum operation operation = formula->steps[i].operation;
		const struct operand *operand = &formula->steps[i].operand;

		if (operation == PUSH_OPERAND || operation == PUSH_TIME) {
			stack[depth++] = top;
			top = operation == PUSH_TIME       ? seconds
			      : operand->event == NO_INDEX ? operand->number
			                                   : values[operand->event];
		} else if (operation == NEGATE) {
			top = -top;
		} else if (depth) {
			top = combine(operation, stack[--depth], top);
		}
		if (!isfinite(top))
			return NAN;
	}
	return top == 0 ? 0 : top; /* not -0 */
}
