/* Keeps secrets in the arguments of processes out of reports, which are often published. */
#pragma once

#include "result/result.h"

/*
 * Leaves each process its program, the names of its options, and the arguments that name files.
 * The rest becomes "...". The command that the user gave stays whole.
 */
void result_hide_arguments(struct result *result);
