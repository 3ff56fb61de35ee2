/* The fixed CPU that --instrument=LEVEL shows, the same on every machine that has that level. */
#pragma once

#include "translate/events.h"

struct cpuid_result {
	uint32_t eax, ebx, ecx, edx;
};

struct cpuid_result fixed_cpuid(enum cpu_level level, uint32_t leaf, uint32_t subleaf);
/* The state components that xgetbv shows as enabled. */
uint32_t fixed_xcr0(enum cpu_level level);
