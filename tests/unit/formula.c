#include "metric/formula.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "check.h"

static const double values[] = {6, 3, 0, NAN};

static int load(const char *text, const struct formula **formula)
{
	return formula_load(&test_arena, text, LENGTH(values), formula);
}

static double value_of(const char *text)
{
	const struct formula *formula;

	CHECK_OK(load(text, &formula));
	return formula_eval(formula, values, 2);
}

static const char *repeat(const char *text, size_t count)
{
	struct strings copies = {0};

	while (count--)
		strings_add(&test_arena, &copies, text);
	return strings_join(&test_arena, &copies, "");
}

TEST(operators_bind_as_in_mathematics)
{
	CHECK_EQUAL(value_of("1+2*3"), 7);
	CHECK_EQUAL(value_of("$0-$1-1"), 2);
	CHECK_EQUAL(value_of("$0/$1/2"), 1);
	CHECK_EQUAL(value_of("-2^2"), -4);
	CHECK_EQUAL(value_of("2^3^2"), 512);
	CHECK_EQUAL(value_of(" ( $0 + $1 ) * -1 "), -9);
	CHECK_EQUAL(value_of("max($0,1)+MIN($1,1)"), 7);
	CHECK_NEAR(value_of("1.E-06*$0/time+.5"), 0.500003, 1e-12);
}

TEST(no_value_is_never_a_number)
{
	static const char *const texts[] = {"$0/$2",     "0/0",  "1/(1/$2)", "$3*0",   "min($3,1)",
	                                    "max(1,$3)", "$3^0", "1e308*10", "(-1)^.5"};

	for (size_t i = 0; i < LENGTH(texts); i++)
		CHECK(isnan(value_of(texts[i])));
	CHECK(!signbit(value_of("-$2")));
}

TEST(each_operand_is_listed_once)
{
	const struct formula *formula;

	CHECK_OK(load("$1/($1+$0)", &formula));
	CHECK_EQUAL(formula->event_count, 2);
	CHECK_EQUAL(formula->events[0], 1);
	CHECK_EQUAL(formula->events[1], 0);
}

TEST(mistakes_are_placed)
{
	const struct formula *formula;

	CHECK_FAILS(load("", &formula), "at the end");
	CHECK_FAILS(load("(1+2", &formula), "')'");
	CHECK_FAILS(load("1+2)", &formula), "character 4");
	CHECK_FAILS(load("1 2", &formula), "an operator");
	CHECK_FAILS(load("1,5*$0", &formula), "character 2");
	CHECK_FAILS(load("min(1)", &formula), "','");
	CHECK_FAILS(load("1e999", &formula), "smaller");
	CHECK_FAILS(load("$4", &formula), "no such event");
	CHECK_FAILS(load("1 if 2", &formula), "'else'");
	CHECK_FAILS(load("@a=@a;1", &formula), "does not define");
	CHECK_FAILS(load("@a=1;@a=2;@a", &formula), "twice");
	CHECK_FAILS(load("nan", &formula), "expected $");
}

TEST(size_and_nesting_are_limited)
{
	const struct formula *formula;

	CHECK_EQUAL(value_of(arena_format(&test_arena, "%s1", repeat("1+", 4000))), 4001);
	CHECK_EQUAL(value_of(arena_format(&test_arena, "%s1%s", repeat("0+1*min(9,", 63),
	                                  repeat(")", 63))),
	            1);
	CHECK_FAILS(load(repeat("1+", 100000), &formula), "more than");
	CHECK_FAILS(load(repeat("(", 100000), &formula), "nested");
	CHECK_FAILS(load(repeat("-", 100000), &formula), "nested");
}

static const char *saved_form(const char *text)
{
	const struct formula *formula;

	CHECK_OK(load(text, &formula));
	return formula->text;
}

TEST(conditions_bind_as_in_perf)
{
	CHECK(value_of("$0 > 5 & $1 < 2 + 2") == 1);
	CHECK(value_of("$0 | $1 & $2") == 1);
	CHECK(value_of("$0 | $1 xor 1") == 1);
	CHECK(value_of("$0 xor $1") == 0);
	CHECK(value_of("1 + $0 if $2 else 2 if $1 else 3") == 2);
	CHECK(value_of("$0 % 4 + d_ratio($0, $1) + d_ratio($0, $2)") == 4);
	CHECK(value_of("$0 / $2 if $2 else 7") == 7);
	CHECK(isnan(value_of("1 if $0 / $2 else 2")));
	CHECK(isnan(value_of("1 if $0 else $3")));
	CHECK(isnan(value_of("d_ratio($3, $2)")));
}

TEST(what_constants_rule_out_is_dropped)
{
	CHECK_TEXT(saved_form("2 * ($3 if 1 > 2 else $0 + 1)"), "2*($0+1)");
	CHECK_TEXT(saved_form("$0 if 1 | $3 else $3"), "$0");
	CHECK_TEXT(saved_form("$1 + d_ratio($3, 0)"), "$1+0");
	CHECK_TEXT(saved_form("@a=$3;@b=$0*2;@a if 0 else @b+@b"), "@b=$0*2;@b+@b");
	CHECK(value_of("@a=$3;@b=$0*2;@a if 0 else @b+@b") == 24);
}

static const char *random_formula(unsigned depth, double *value)
{
	if (!depth || !random_below(4)) {
		const size_t event = random_below(3);

		*value = event < 2 ? values[event] : random_fraction() * 1000;
		return event < 2 ? arena_format(&test_arena, "$%zu", event)
		                 : arena_format(&test_arena, "%.17g", *value);
	}

	double a, b;
	const char *left = random_formula(depth - 1, &a), *right = random_formula(depth - 1, &b);
	const double outcomes[] = {a + b, a - b, a * b, b != 0 ? a / b : NAN};
	const size_t choice = random_below(LENGTH(outcomes));

	*value = outcomes[choice];
	return arena_format(&test_arena, "(%s %c %s)", left, "+-*/"[choice], right);
}

TEST(random_formulas_match_c_and_survive_saving)
{
	for (int i = 0; i < 500; i++) {
		const struct formula *formula;
		double expected;

		CHECK_OK(load(random_formula(5, &expected), &formula));

		const double direct = formula_eval(formula, values, 2),
			     saved = value_of(formula->text);

		CHECK(isnan(expected) ? isnan(direct) && isnan(saved)
		                      : direct == expected && saved == expected);
	}
}
