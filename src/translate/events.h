/* What the translator counts. It always counts all of them, and only in user mode. */
#pragma once

#include <stdint.h>

/* The file that a translated process runs from: its memfd's name, and its path in /proc. */
#define TRANSLATOR_NAME "pcount-translator"
#define TRANSLATOR_FILE "/memfd:" TRANSLATOR_NAME

enum translator_event {
	TRANSLATOR_INSTRUCTIONS,
	TRANSLATOR_CONDITIONAL_BRANCHES,
	TRANSLATOR_UNCONDITIONAL_BRANCHES, /* jumps, calls and returns */
	TRANSLATOR_LOADS,
	TRANSLATOR_STORES,
	TRANSLATOR_SYSTEM_CALLS,
	TRANSLATOR_FP_INSTRUCTIONS, /* those that have any FLOPs */
	/* The rest are FLOPs, not instructions: one for each lane, and two if they are fused. */
	TRANSLATOR_FLOPS_X87,
	TRANSLATOR_FLOPS_HP_SCALAR,
	TRANSLATOR_FLOPS_HP_128,
	TRANSLATOR_FLOPS_HP_256,
	TRANSLATOR_FLOPS_HP_512,
	TRANSLATOR_FLOPS_SP_SCALAR,
	TRANSLATOR_FLOPS_SP_128,
	TRANSLATOR_FLOPS_SP_256,
	TRANSLATOR_FLOPS_SP_512,
	TRANSLATOR_FLOPS_DP_SCALAR,
	TRANSLATOR_FLOPS_DP_128,
	TRANSLATOR_FLOPS_DP_256,
	TRANSLATOR_FLOPS_DP_512,
	TRANSLATOR_EVENTS
};

struct translator_counts {
	uint64_t events[TRANSLATOR_EVENTS];
};

/* The sign is 1 or -1. The sums wrap around. */
static inline void translator_counts_add(struct translator_counts *sum,
                                         const struct translator_counts *counts, int sign)
{
	for (int i = 0; i < TRANSLATOR_EVENTS; i++)
		sum->events[i] += (uint64_t)sign * counts->events[i];
}

/* The CPU that the command sees: the real one, or a level of the x86-64 psABI. */
enum cpu_level { CPU_NATIVE, CPU_X86_64_V2 = 2, CPU_X86_64_V3, CPU_X86_64_V4 };

/* For --function, under the translator or not. A set of functions is one word. */
enum { MOST_FUNCTIONS = 64 };
