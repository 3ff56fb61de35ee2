#pragma once

#include "counter/plan.h"
#include "result/result.h"

/* Gives a new result the plan's columns, metrics, legends and refusals. It borrows their names. */
void result_layout(struct result *result, const struct plan *plan);
