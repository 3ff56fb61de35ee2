/* Arithmetic over event counts. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct formula {
	/*
	 * The form that saved runs hold: event i is $i, the elapsed seconds are `time`, and every
	 * other name is replaced by its value. A formula that it refers to is written once, at the
	 * start, as in "@slots=4*$0;$1/@slots".
	 */
	const char *text;
	size_t *events; /* the distinct ones that it reads */
	size_t event_count;
	bool reads_time;
	struct formula_step *steps; /* the last gives the result */
	size_t step_count;
};

/* Parses the saved form. */
int formula_load(struct arena *arena, const char *text, size_t event_count,
                 const struct formula **formula);

/* What a name stands for: an event or, if `event` is NO_INDEX, one of the other three. */
struct operand {
	size_t event;
	double number; /* may be NAN */
	bool is_time;
	/* Another formula, its name, and where it is from, for messages. */
	const char *formula, *name, *origin;
};

/* Reads the name that the text begins with, and returns its length. A '{' has its '}'. */
typedef int name_reader(void *context, const char *text, struct operand *operand);

/*
 * Numbers, names, time, calls, + - * / % ^, < > & xor |, "a if b else c", parentheses, min(a,b),
 * max(a,b) and d_ratio(a,b). A part that constants rule out is dropped, with its events.
 */
int formula_parse(struct arena *arena, const char *text, name_reader *read_name, void *context,
                  const struct formula **formula);
/*
 * The same in perf's dialect, where ^ means xor, and `time` is a name like any other. An error
 * begins with the origin of the formula that has it.
 */
int formula_parse_perf(struct arena *arena, const char *text, const char *origin,
                       name_reader *read_name, void *context, const struct formula **formula);
/* Replaces the formula with one that reads event numbers[i] in place of event i. */
int formula_renumber(struct arena *arena, const size_t *numbers, const struct formula **formula);
/* Replaces the formula with its multiple. */
int formula_scale(struct arena *arena, double factor, const struct formula **formula);

/* Returns NAN if an operand is NAN, or on overflow or division by zero. */
double formula_eval(const struct formula *formula, const double *values, double seconds);
/* The same for a region, which alone has a value for `calls`. */
double formula_eval_region(const struct formula *formula, const double *values, double seconds,
                           double calls);
