/* Translates the names that PAPI programs give events, which are libpfm's, into perf's. */
#pragma once

#include "metric/selection.h"

/* Takes such forms as perf::PERF_COUNT_HW_CPU_CYCLES and EVENT:UMASK:u=1. */
const char *from_libpfm_name(struct arena *arena, const char *text);
/* What a value of PAPI_EVENTS asks for. */
struct choice papi_choice(struct arena *arena, const char *list);
