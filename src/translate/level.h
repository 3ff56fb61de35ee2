/* Whether the real CPU can run all the code that a level of the x86-64 psABI allows. */
#pragma once

#include <cpuid.h>
#include <stdbool.h>

#include "translate/events.h"

static inline bool cpu_has_level(enum cpu_level level)
{
	enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6 };
	/* What each level adds: to leaves 1, 7 and 0x80000001 of cpuid, and to XCR0. */
	static const struct {
		unsigned basic, structured, extended, state;
	} added[] = {
		[CPU_X86_64_V2] = {bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 |
	                                   bit_POPCNT,
	                           0, bit_LAHF_LM, 0},
		[CPU_X86_64_V3] = {bit_FMA | bit_MOVBE | bit_OSXSAVE | bit_AVX | bit_F16C,
	                           bit_BMI | bit_AVX2 | bit_BMI2, bit_LZCNT, AVX_STATE},
		[CPU_X86_64_V4] = {0,
	                           bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW |
	                                   (unsigned)bit_AVX512VL,
	                           0, AVX512_STATE},
	};
	unsigned basic = 0, structured = 0, extended = 0, state = 0, unused;

	__get_cpuid(1, &unused, &unused, &basic, &unused);
	__get_cpuid_count(7, 0, &unused, &structured, &unused, &unused);
	__get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
	if (basic & bit_OSXSAVE)
		__asm__ volatile("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
	for (unsigned i = CPU_X86_64_V2; i <= level; i++)
		if (added[i].basic & ~basic || added[i].structured & ~structured ||
		    added[i].extended & ~extended || added[i].state & ~state)
			return false;
	return true;
}
