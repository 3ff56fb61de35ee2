/* Runs the kernels with known counts under the counters, and prints whether they agree. */
#pragma once

#include "metric/selection.h"

/* Runs them on each type of core. Fails if any count is wrong. */
int doctor_check_counters(struct catalog *catalog);
