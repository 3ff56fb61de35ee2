/* The instructions that read a counter, and the clock, without the kernel. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)

#define PROCESSOR_HAS_USER_READS 1

/* The fence makes earlier instructions finish first, and so be counted. */
static inline uint64_t processor_counter(uint32_t number)
{
	uint64_t low, high;

	__asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number));
	return high << 32 | low;
}

static inline uint64_t processor_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define PROCESSOR_HAS_USER_READS 1

#define READ_REGISTER(name) __asm__ volatile("isb; mrs %0, " name : "=r"(value))
#define GENERAL(n)                                   \
	case n:                                      \
		READ_REGISTER("pmevcntr" #n "_el0"); \
		break
#define TEN_GENERAL(tens) \
	GENERAL(tens##0); \
	GENERAL(tens##1); \
	GENERAL(tens##2); \
	GENERAL(tens##3); \
	GENERAL(tens##4); \
	GENERAL(tens##5); \
	GENERAL(tens##6); \
	GENERAL(tens##7); \
	GENERAL(tens##8); \
	GENERAL(tens##9)

/*
 * The barrier makes earlier instructions finish first, and so be counted. Each register is named,
 * since the one that selects a counter is not saved when the thread is preempted.
 */
static inline uint64_t processor_counter(uint32_t number)
{
	uint64_t value;

	switch (number) {
		TEN_GENERAL();
		TEN_GENERAL(1);
		TEN_GENERAL(2);
		GENERAL(30);
	case 31:
		READ_REGISTER("pmccntr_el0");
		break;
	default:
		READ_REGISTER("s3_3_c9_c4_0"); /* the instruction counter of Armv9.4 */
	}
	return value;
}

static inline uint64_t processor_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#else

#define PROCESSOR_HAS_USER_READS 0
#define processor_counter(number) ((uint64_t)(number))
#define processor_ticks() ((uint64_t)0)

#endif
