/* Arithmetic over event counts. */
#pragma once

#include "base/arena.h"

struct formula;

/*
 * Returns a formula as saved runs hold it: event i is $i, the elapsed seconds are `time`, and every
 * other name is replaced by its value. formula_load() parses that form.
 */
const char *formula_text(const struct formula *formula);
int formula_load(struct arena *arena, const char *text, size_t event_count,
                 const struct formula **formula);

/* What a name stands for: an event or, if `event` is NO_INDEX, a number, which may be NAN. */
struct operand {
	size_t event;
	double number;
};

/* Reads the name that the text begins with, and returns its length. */
typedef int name_reader(void *context, const char *text, struct operand *operand);

/* Numbers, names, time, + - * / ^, parentheses, min(a,b) and max(a,b). */
int formula_parse(struct arena *arena, const char *text, name_reader *read_name, void *context,
                  const struct formula **formula);

/* The distinct events that it reads; returns how many. */
size_t formula_operands(const struct formula *formula, const size_t **events);
/* Returns NAN if an operand is NAN, or on overflow or division by zero. */
double formula_eval(const struct formula *formula, const double *values, double seconds);
