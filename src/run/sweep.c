/* Reads "NAME=LIST", crosses the lists, and puts the values into the command. */
#include "run/sweep.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { MOST_POINTS = 1000, MOST_DIGITS = 15 };

#define DIGITS "0123456789"

struct parameter {
	const char *name;
	struct strings values;
	bool is_used;
};

struct sweep {
	struct arena *arena;
	struct parameter *parameters;
	struct strings names;
};

static int too_many(void)
{
	return FAIL(E2BIG, "a sweep can have at most %d points", MOST_POINTS);
}

static int add_value(struct arena *arena, struct parameter *parameter, const char *value)
{
	if (parameter->values.count == MOST_POINTS)
		return too_many();
	if (strings_has(&parameter->values, value))
		return FAIL(EINVAL, "the value '%s' is there twice", value);
	strings_add(arena, &parameter->values, value);
	return 0;
}

/* Reads a plain decimal number and moves past it, or gives NAN. Raises `decimals` to its own. */
static double take_number(struct arena *arena, const char **text, int *decimals)
{
	const char *const start = *text, *const digits = start + (*start == '-');
	const char *const dot = digits + strspn(digits, DIGITS);
	const int fraction = *dot == '.' ? (int)strspn(dot + 1, DIGITS) : 0;

	if (dot == digits || dot - digits + fraction > MOST_DIGITS)
		return NAN;
	*text = fraction ? dot + 1 + fraction : dot;
	*decimals = MAX(*decimals, fraction);
	return strtod(arena_strndup(arena, start, (size_t)(*text - start)), NULL);
}

static bool take_word(const char **text, const char *word)
{
	const bool is_there = starts_with(*text, word);

	*text += is_there ? strlen(word) : 0;
	return is_there;
}

/* FIRST..LAST, FIRST..LAST..STEP or FIRST..LAST..xFACTOR, upwards or downwards. */
struct value_range {
	double first, last, step;
	bool multiplies;
	int decimals;
	int width; /* if FIRST has leading zeros, all values get them, as in the shell */
};

static int add_range(struct arena *arena, struct parameter *parameter, struct value_range range)
{
	const double direction = range.last < range.first ? -1 : 1;
	const double unit = pow(10, -range.decimals);

	if (range.multiplies ? !(range.step > 1 && range.first > 0 && range.last > 0)
	                     : !(range.step > 0))
		return FAIL(EINVAL,
		            "a step must be above 0, and a factor above 1 with ends above 0");
	for (int i = 0;; i++) {
		const double value = range.multiplies ? range.first * pow(range.step, direction * i)
		                                      : range.first + direction * i * range.step;

		/* The margin is for rounding errors. Adding 0 turns -0 into 0. */
		if (direction * (value - range.last) > unit / 1000)
			return 0;
		TRY(add_value(arena, parameter,
		              arena_format(arena, "%0*.*f", range.width, range.decimals,
		                           round(value / unit) * unit + 0.0)));
	}
}

/* Only a number followed by ".." begins a range, so that a path such as ../a is a value. */
static int add_item(struct arena *arena, struct parameter *parameter, const char *item)
{
	struct value_range range = {.step = 1};
	const char *rest = item;
	int factor_decimals = 0;

	range.first = take_number(arena, &rest, &range.decimals);
	range.width = *item == '0' && isdigit((unsigned char)item[1]) ? (int)(rest - item) : 0;
	if (isnan(range.first) || !take_word(&rest, ".."))
		return add_value(arena, parameter, item);
	range.last = take_number(arena, &rest, &range.decimals);
	if (take_word(&rest, "..")) {
		range.multiplies = take_word(&rest, "x");
		range.step = take_number(arena, &rest,
		                         range.multiplies ? &factor_decimals : &range.decimals);
	}
	if (*rest || isnan(range.last + range.step))
		return FAIL(EINVAL, "'%s' is no range: write 1..8, 0..100..10 or 1..64..x2", item);
	return add_range(arena, parameter, range);
}

/* Cuts the list at commas. "\," is a comma within a value. */
static int add_items(struct arena *arena, struct parameter *parameter, const char *list)
{
	char *item = ARENA_NEW(arena, char, strlen(list) + 1), *end = item;

	for (; *list; list++) {
		if (*list == ',') {
			TRY(add_item(arena, parameter, item));
			item = ++end;
			continue;
		}
		list += starts_with(list, "\\,");
		*end++ = *list;
	}
	return add_item(arena, parameter, item);
}

static int parse_parameter(struct sweep *sweep, const char *text, struct parameter *parameter)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
		length++;
	if (!length || text[length] != '=' || !text[length + 1])
		return FAIL(EINVAL, "write a name, '=' and a list, as in n=1,2,4 or n=1..8");
	parameter->name = arena_strndup(sweep->arena, text, length);
	if (strings_has(&sweep->names, parameter->name))
		return FAIL(EINVAL, "%s is swept twice", parameter->name);
	strings_add(sweep->arena, &sweep->names, parameter->name);
	return add_items(sweep->arena, parameter, text + length + 1);
}

/* The parameter whose name and closing brace the text begins with, or NO_INDEX. */
static size_t parameter_at(const struct sweep *sweep, const char *text)
{
	for (size_t i = 0; i < sweep->names.count; i++)
		if (starts_with(text, sweep->names.items[i]) &&
		    text[strlen(sweep->names.items[i])] == '}')
			return i;
	return NO_INDEX;
}

/* Other braces stay, and a value is not searched for names. The text may be NULL. */
static const char *substitute(const struct sweep *sweep, const struct point *point,
                              const char *text)
{
	SCRATCH_ARENA(scratch);

	if (!text || !strchr(text, '{'))
		return text;

	struct strings pieces = strings_split(&scratch, text, '{');

	for (size_t i = 1; i < pieces.count; i++) {
		const char *piece = pieces.items[i];
		const size_t index = parameter_at(sweep, piece);

		if (index == NO_INDEX) {
			pieces.items[i] = arena_format(&scratch, "{%s", piece);
			continue;
		}
		sweep->parameters[index].is_used = true;
		pieces.items[i] = arena_format(&scratch, "%s%s", point->values.items[index],
		                               strchr(piece, '}') + 1);
	}
	return strings_join(sweep->arena, &pieces, "");
}

static void make_point(const struct sweep *sweep, const struct request *request, size_t number,
                       struct sweep_point *made)
{
	struct arena *arena = sweep->arena;
	struct point *point = &made->point;
	struct strings pairs = {0};

	for (size_t i = 0, span = request->repeat.point_count; i < sweep->names.count; i++) {
		const struct strings *values = &sweep->parameters[i].values;

		span /= values->count;
		strings_add(arena, &point->values, values->items[number / span % values->count]);
		strings_add_format(arena, &pairs, "%s=%s", sweep->names.items[i],
		                   point->values.items[i]);
	}
	point->names = sweep->names;
	for (size_t i = 0; i < request->command.count; i++)
		strings_add(arena, &point->command,
		            substitute(sweep, point, request->command.items[i]));
	made->label = strings_join(arena, &pairs, ",");
	made->pin = substitute(sweep, point, request->target.pin);
	made->pre = substitute(sweep, point, hook_for(&request->repeat.pre, 0));
	made->post = substitute(sweep, point, hook_for(&request->repeat.post, 0));
}

int sweep_expand(struct arena *arena, struct request *request)
{
	struct repeat_request *repeat = &request->repeat;
	struct sweep sweep = {.arena = arena,
	                      .parameters =
	                              ARENA_NEW(arena, struct parameter, repeat->sweeps.count)};

	repeat->point_count = 1;
	for (size_t i = 0; i < repeat->sweeps.count; i++) {
		if (parse_parameter(&sweep, repeat->sweeps.items[i], &sweep.parameters[i]) < 0)
			return FAIL(EINVAL, "--sweep '%s': %s", repeat->sweeps.items[i],
			            error_message());
		repeat->point_count *= sweep.parameters[i].values.count;
		if (repeat->point_count > MOST_POINTS)
			return too_many();
	}
	repeat->points = ARENA_NEW(arena, struct sweep_point, repeat->point_count);
	for (size_t i = 0; i < repeat->point_count; i++)
		make_point(&sweep, request, i, &repeat->points[i]);
	for (size_t i = 0; i < sweep.names.count; i++)
		if (!sweep.parameters[i].is_used)
			return FAIL(EINVAL,
			            "--sweep: {%s} is not in the command, -C, --pre or --post",
			            sweep.names.items[i]);
	/* The counters are planned for the first point. */
	request->target.pin = repeat->points->pin;
	return 0;
}
