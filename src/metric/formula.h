/* Arithmetic over event counts. */
#pragma once

#include "base/arena.h"

struct formula;

/*
 * The text of a formula in the form that saved runs hold: event i is $i, the elapsed seconds are
 * `time`, and every other name has become its number. formula_load() reads that form back.
 */
const char *formula_text(const struct formula *formula);
int formula_load(struct arena *arena, const char *text, size_t event_count,
                 const struct formula **formula);

/* What a name stands for: an event, or with NO_INDEX a number, which may be NAN. */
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
/* NAN for no value: an operand that is NAN, or a division by zero. Never infinite. */
double formula_eval(const struct formula *formula, const double *values, double seconds);
