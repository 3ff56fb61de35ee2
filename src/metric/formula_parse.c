/* Parses a formula by recursive descent into steps, and writes its saved form on the way. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "event/names.h"
#include "metric/formula_steps.h"

enum { MAX_NESTING = 64, MAX_STEPS = 16384, MAX_DEFINITIONS = 1024 };

/* A formula that the main one refers to by name. It is parsed and evaluated once. */
struct definition {
	const char *name;
	const char *label; /* its name in the saved form, with the @ */
	const char *text;
	uint32_t step;
};

/* The text of the main formula or of a definition. */
struct formula_source {
	const char *name, *start, *at;
	struct strings tokens; /* of the saved form */
	const struct formula_source *outer;
};

struct formula_parser {
	struct arena *scratch;
	name_reader *read_name;
	void *context;
	bool is_perf;
	struct formula_source source;
	struct formula_step *steps;
	size_t step_count;
	uint32_t last; /* the step that gives the value of what was parsed last */
	struct definition *definitions;
	size_t definition_count;
	unsigned nesting;
	const char *failed_origin; /* of the innermost definition that has an error */
};

/* Higher levels bind more tightly. */
static const struct binary_operator {
	const char *token;
	unsigned level;
	enum operation operation;
} operators[] = {
	{"|", 0, OP_OR},       {"xor", 1, OP_XOR},   {"^", 1, OP_XOR},       {"&", 2, OP_AND},
	{"<", 3, OP_LESS},     {">", 3, OP_GREATER}, {"+", 4, OP_ADD},       {"-", 4, OP_SUBTRACT},
	{"*", 5, OP_MULTIPLY}, {"/", 5, OP_DIVIDE},  {"%", 5, OP_REMAINDER},
};

static int parse_choice(struct formula_parser *parser);
static int parse_factor(struct formula_parser *parser);

static const char *after_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static int expected(const struct formula_parser *parser, const char *what)
{
	const struct formula_source *source = &parser->source;

	if (!*source->at)
		return FAIL(EINVAL, "expected %s at the end of the formula", what);
	return FAIL(EINVAL, "expected %s at character %td of the formula: '%.24s'", what,
	            source->at - source->start + 1, source->at);
}

/* Whether the token comes next. A word must not be the start of a longer name. */
static bool is_next(struct formula_parser *parser, const char *token)
{
	const char *at = parser->source.at = after_space(parser->source.at);

	if (!token[1])
		return *at == *token;
	return (*at | ' ') == *token && word_is(at, strspn(at, WORD_LETTERS ".:"), token);
}

static void add_token(struct formula_parser *parser, const char *token)
{
	strings_add(parser->scratch, &parser->source.tokens, token);
}

static bool accept_as(struct formula_parser *parser, const char *token, const char *saved)
{
	if (!is_next(parser, token))
		return false;
	parser->source.at += strlen(token);
	add_token(parser, saved);
	return true;
}

static bool accept(struct formula_parser *parser, const char *token)
{
	return accept_as(parser, token, token);
}

static int emit_step(struct formula_parser *parser, struct formula_step step)
{
	if (parser->step_count == MAX_STEPS)
		return FAIL(E2BIG, "the formula has more than %d operands and operators",
		            MAX_STEPS);
	parser->last = (uint32_t)parser->step_count;
	*ARENA_PUSH(parser->scratch, parser->steps, parser->step_count) = step;
	return 0;
}

static const char *number_text(struct arena *arena, double number)
{
	if (isnan(number))
		return "(0/0)";
	/* Whole numbers are the most common, and much faster to print. */
	if (number < 1e15 && is_uint64(number))
		return arena_format(arena, "%llu", (unsigned long long)number);

	const char *brief = arena_format(arena, "%.15g", number);

	return strtod(brief, NULL) == number ? brief : arena_format(arena, "%.17g", number);
}

static int emit_number(struct formula_parser *parser, double number)
{
	const struct formula_step step = {OP_NUMBER, .constant = isfinite(number) ? number : NAN};

	add_token(parser, number_text(parser->scratch, step.constant));
	return emit_step(parser, step);
}

static int emit_unary(struct formula_parser *parser, enum operation operation)
{
	const double constant =
		operation_apply(operation, parser->steps[parser->last].constant, NAN, NAN);

	return emit_step(parser, (struct formula_step){operation, {parser->last}, 0, constant});
}

/* If one side alone decides the result, as in "0 & x", the result replaces both. */
static int emit_binary(struct formula_parser *parser, enum operation operation, uint32_t left,
                       size_t first_token)
{
	const double a = parser->steps[left].constant, b = parser->steps[parser->last].constant;
	const double constant = operation_apply(operation, a, b, NAN);

	if (isnan(constant) || !isnan(a + b))
		return emit_step(parser, (struct formula_step){
						 operation, {left, parser->last}, 0, constant});
	parser->source.tokens.count = first_token;
	return emit_number(parser, constant);
}

static const struct definition *find_definition(const struct formula_parser *parser,
                                                const char *name)
{
	for (size_t i = 0; i < parser->definition_count; i++)
		if (!strcmp(parser->definitions[i].name, name))
			return &parser->definitions[i];
	return NULL;
}

/* Gives that name to the source that has just been parsed. */
static int add_definition(struct formula_parser *parser, const char *name)
{
	struct arena *arena = parser->scratch;
	const bool is_word = isalpha((unsigned char)*name) && !name[strspn(name, WORD_LETTERS)];
	const char *label = is_word ? arena_format(arena, "@%s", name)
	                            : arena_format(arena, "@%zu", parser->definition_count);

	if (parser->definition_count == MAX_DEFINITIONS)
		return FAIL(E2BIG, "the formula refers to more than %d others", MAX_DEFINITIONS);
	TRY(emit_unary(parser, OP_COPY));
	*ARENA_PUSH(arena, parser->definitions, parser->definition_count) = (struct definition){
		name, label, strings_join(arena, &parser->source.tokens, ""), parser->last};
	return 0;
}

static int parse_to_end(struct formula_parser *parser)
{
	TRY(parse_choice(parser));
	return *after_space(parser->source.at) ? expected(parser, "an operator") : 0;
}

static int parse_other_formula(struct formula_parser *parser, const struct operand *other)
{
	const struct formula_source outer = parser->source;

	for (const struct formula_source *open = &outer; open; open = open->outer)
		if (same_text(open->name, other->name))
			return FAIL(ELOOP, "the formula of %.80s refers to itself", other->name);
	parser->source = (struct formula_source){other->name, other->formula, other->formula,
	                                         .outer = &outer};

	const int outcome = parse_to_end(parser) ?: add_definition(parser, other->name);

	if (outcome && !parser->failed_origin)
		parser->failed_origin = other->origin;
	parser->source = outer;
	return outcome;
}

static int refer_to(struct formula_parser *parser, const char *name)
{
	const struct definition *definition = find_definition(parser, name);

	if (!definition)
		return FAIL(EINVAL, "the formula reads @%.80s, and does not define it", name);
	add_token(parser, definition->label);
	parser->last = definition->step;
	return 0;
}

static int emit_operand(struct formula_parser *parser, const struct operand *operand)
{
	if (operand->event != NO_INDEX) {
		add_token(parser, arena_format(parser->scratch, "$%zu", operand->event));
		return emit_step(parser, (struct formula_step){OP_EVENT, {0}, operand->event, NAN});
	}
	if (operand->is_time) {
		add_token(parser, "time");
		return emit_step(parser, (struct formula_step){OP_TIME, .constant = NAN});
	}
	if (!operand->formula)
		return emit_number(parser, operand->number);
	if (!find_definition(parser, operand->name))
		TRY(parse_other_formula(parser, operand));
	return refer_to(parser, operand->name);
}

/* Takes "@name", and returns the name. */
static const char *take_label(struct formula_parser *parser)
{
	const char *name = parser->source.at + 1;
	const size_t length = strspn(name, WORD_LETTERS);

	parser->source.at = name + length;
	return arena_strndup(parser->scratch, name, length);
}

static int parse_operand(struct formula_parser *parser)
{
	struct operand operand = {.event = NO_INDEX};
	const char *at = parser->source.at;

	if (*at == '@' && !parser->is_perf)
		return refer_to(parser, take_label(parser));
	if (!parser->is_perf && is_next(parser, "time")) {
		operand.is_time = true;
		parser->source.at += strlen("time");
	} else if (isdigit((unsigned char)at[at[0] == '.'])) {
		char *end;

		operand.number = strtod(at, &end);
		if (!isfinite(operand.number))
			return expected(parser, "a smaller number");
		parser->source.at = end;
	} else if (*at == '{' && !parser->is_perf && !strchr(at, '}')) {
		return FAIL(EINVAL, "a '}' is missing");
	} else if (isalpha((unsigned char)*at) ||
	           (*at && strchr(parser->is_perf ? "_#" : "_{$", *at))) {
		const int length = parser->read_name(parser->context, at, &operand);

		/* An alias or an event that is named `calls` hides the variable. */
		if (length < 0 && !parser->is_perf && accept(parser, "calls"))
			return emit_step(parser, (struct formula_step){OP_CALLS, .constant = NAN});
		TRY(length);
		parser->source.at += length;
	} else {
		return expected(parser, "a number, a name or '('");
	}
	return emit_operand(parser, &operand);
}

static int parse_before(struct formula_parser *parser, const char *closer)
{
	TRY(parse_choice(parser));
	if (!accept(parser, closer))
		return expected(parser,
		                arena_format(parser->scratch, "an operator or '%s'", closer));
	return 0;
}

static bool accept_call(struct formula_parser *parser, const char *function)
{
	return is_next(parser, function) &&
	       *after_space(parser->source.at + strlen(function)) == '(' &&
	       accept(parser, function) && accept(parser, "(");
}

static int parse_arguments(struct formula_parser *parser, enum operation function,
                           size_t first_token)
{
	TRY(parse_before(parser, ","));

	const uint32_t left = parser->last;

	TRY(parse_before(parser, ")"));
	return emit_binary(parser, function, left, first_token);
}

static int parse_primary(struct formula_parser *parser)
{
	const size_t first_token = parser->source.tokens.count;

	if (accept(parser, "("))
		return parse_before(parser, ")");
	if (accept_call(parser, "min"))
		return parse_arguments(parser, OP_MINIMUM, first_token);
	if (accept_call(parser, "max"))
		return parse_arguments(parser, OP_MAXIMUM, first_token);
	if (accept_call(parser, "d_ratio"))
		return parse_arguments(parser, OP_RATIO, first_token);
	return parse_operand(parser);
}

static int parse_signed_power(struct formula_parser *parser)
{
	const size_t first_token = parser->source.tokens.count;

	if (accept(parser, "+"))
		return parse_factor(parser);
	if (accept(parser, "-")) {
		TRY(parse_factor(parser));
		return emit_unary(parser, OP_NEGATE);
	}
	TRY(parse_primary(parser));
	if (parser->is_perf || !accept(parser, "^"))
		return 0;

	const uint32_t base = parser->last;

	TRY(parse_factor(parser));
	return emit_binary(parser, OP_POWER, base, first_token);
}

/* Limits the depth of every recursion that has no other limit. */
static int parse_nested(struct formula_parser *parser, int (*parse)(struct formula_parser *))
{
	if (++parser->nesting > MAX_NESTING)
		return FAIL(E2BIG, "the formula is nested more than %d deep", MAX_NESTING);
	TRY(parse(parser));
	parser->nesting--;
	return 0;
}

static int parse_factor(struct formula_parser *parser)
{
	return parse_nested(parser, parse_signed_power);
}

static const struct binary_operator *accept_operator(struct formula_parser *parser, unsigned level)
{
	for (const struct binary_operator *it = operators; it < operators + LENGTH(operators); it++)
		if (it->level >= level &&
		    accept_as(parser, it->token, it->operation == OP_XOR ? " xor " : it->token))
			return it;
	return NULL;
}

/* Parses factors that are joined by operators of this level or a higher one. */
static int parse_binary(struct formula_parser *parser, unsigned level)
{
	const size_t first_token = parser->source.tokens.count;

	TRY(parse_factor(parser));
	for (const struct binary_operator *it; (it = accept_operator(parser, level));) {
		const uint32_t left = parser->last;

		TRY(parse_binary(parser, it->level + 1));
		TRY(emit_binary(parser, it->operation, left, first_token));
	}
	return 0;
}

static void erase_tokens(struct strings *tokens, size_t first, size_t end)
{
	memmove(tokens->items + first, tokens->items + end,
	        (tokens->count - end) * sizeof *tokens->items);
	tokens->count -= end - first;
}

/* A [if CONDITION else B]. If the condition is constant, only the side that it picks is kept. */
static int parse_choice(struct formula_parser *parser)
{
	struct strings *tokens = &parser->source.tokens;
	struct formula_step step = {OP_CHOOSE, .constant = NAN};
	const size_t a_token = tokens->count;

	TRY(parse_binary(parser, 0));
	step.arguments[0] = parser->last;

	const size_t if_token = tokens->count;

	if (!accept_as(parser, "if", " if "))
		return 0;
	TRY(parse_binary(parser, 0));
	step.arguments[1] = parser->last;
	if (!accept_as(parser, "else", " else "))
		return expected(parser, "an operator or 'else'");

	const size_t b_token = tokens->count;
	const double condition = parser->steps[parser->last].constant;

	TRY(parse_nested(parser, parse_choice));
	step.arguments[2] = parser->last;
	if (isnan(condition))
		return emit_step(parser, step);
	if (condition != 0)
		erase_tokens(tokens, if_token, tokens->count);
	else
		erase_tokens(tokens, a_token, b_token);
	parser->last = step.arguments[condition != 0 ? 0 : 2];
	return 0;
}

/* Each "@name=FORMULA;" at the start of a saved formula. */
static int parse_definitions(struct formula_parser *parser)
{
	struct formula_source *source = &parser->source;

	while (*source->at == '@' && source->at[1 + strspn(source->at + 1, WORD_LETTERS)] == '=') {
		const char *name = take_label(parser);

		if (find_definition(parser, name))
			return FAIL(EINVAL, "the formula defines @%.80s twice", name);
		source->at++;
		TRY(parse_before(parser, ";"));
		source->tokens.count--;
		TRY(add_definition(parser, name));
		source->tokens.count = 0;
	}
	return 0;
}

static const struct formula *make_formula(struct arena *arena, struct formula_parser *parser)
{
	struct arena *scratch = parser->scratch;
	bool *is_used = ARENA_NEW(scratch, bool, parser->step_count);
	struct formula *formula = formula_from_steps(arena, parser->steps, parser->last, is_used);
	struct strings parts = {0};

	for (size_t i = 0; i < parser->definition_count; i++) {
		const struct definition *it = &parser->definitions[i];

		if (is_used[it->step])
			strings_add_format(scratch, &parts, "%s=%s", it->label, it->text);
	}
	strings_add(scratch, &parts, strings_join(scratch, &parser->source.tokens, ""));
	formula->text = strings_join(arena, &parts, ";");
	return formula;
}

static int parse(struct arena *arena, const char *text, struct formula_parser *parser,
                 const struct formula **formula)
{
	SCRATCH_ARENA(scratch);

	parser->scratch = &scratch;
	parser->source.start = parser->source.at = text;
	if (!parser->is_perf)
		TRY(parse_definitions(parser));
	TRY(parse_to_end(parser));
	*formula = make_formula(arena, parser);
	return 0;
}

int formula_parse(struct arena *arena, const char *text, name_reader *read_name, void *context,
                  const struct formula **formula)
{
	return parse(arena, text,
	             &(struct formula_parser){.read_name = read_name, .context = context}, formula);
}

int formula_parse_perf(struct arena *arena, const char *text, const char *origin,
                       name_reader *read_name, void *context, const struct formula **formula)
{
	struct formula_parser parser = {
		.read_name = read_name, .context = context, .is_perf = true};

	if (parse(arena, text, &parser, formula))
		return FAIL(EINVAL, "%s: %s", parser.failed_origin ?: origin, error_message());
	return 0;
}
