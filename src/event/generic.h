/* The kernel's generic hardware, software and cache events, which are the same on every machine. */
#pragma once

#include <stdint.h>

#include "base/text.h"

struct generic_event {
	const char *name, *other_name; /* the second may be NULL */
	uint32_t type;                 /* PERF_TYPE_SOFTWARE, _HARDWARE or _HW_CACHE */
	uint64_t config;
	const char *description;
};

/* These return NULL if there is no such event. */
const struct generic_event *generic_find(struct arena *arena, const char *name);
const struct generic_event *generic_software(uint64_t config);
/* Hardware, software, then caches. */
struct strings generic_names(struct arena *arena, bool other_names_too);
