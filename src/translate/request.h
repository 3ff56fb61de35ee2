/*
 * How code inside the command, such as libpcount, reads the translator. A request is a no-op
 * instruction with a displacement that no compiler uses, so it does nothing in a plain run.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"
#include "translate/events.h"

enum { TRANSLATOR_REQUEST_DISPLACEMENT = 0x70636e74 };

enum translator_request {
	/* Writes the calling thread's counts, and stops them. Totals and profiles still go on. */
	TRANSLATOR_PAUSE = 1,
	TRANSLATOR_RESUME,
};

/* Returns false, and does nothing, if the thread is not being translated. */
ALWAYS_INLINE bool translator_request(enum translator_request request,
                                      struct translator_counts *counts)
{
	uint64_t unanswered = request;

#ifdef __x86_64__
	__asm__ volatile("nopl %c2(%%rax)"
	                 : "+a"(unanswered)
	                 : "D"(counts), "i"(TRANSLATOR_REQUEST_DISPLACEMENT)
	                 : "memory");
#else
	(void)counts;
#endif
	return !unanswered;
}
