/* Puts the threads' times of running, waiting for a CPU and being blocked into the table. */
#pragma once

#include "collect/profile/stack_samples.h"

/* The threads must have ended, and the rows of tasks be in the table. `clock` may be NO_INDEX. */
void thread_times_finish(struct stack_samples *stacks, size_t clock, struct result *result);
