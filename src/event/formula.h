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

/* The distinct events that it reads; returns how many. */
size_t formula_operands(const struct formula *formula, const size_t **events);
/* NAN for no value: an operand that is NAN, or a division by zero. Never infinite. */
double formula_eval(const struct formula *formula, const double *values, double seconds);
