/*
 * Under pcount --instrument, reads the calling thread's counts from the translator, and keeps the
 * library's own instructions out of them.
 *
 * Each call that a program makes while it counts enters through the same few instructions, which
 * pause the counts until the call returns. Those instructions are measured once and subtracted.
 */
#pragma once

#include <stdbool.h>

#include "translate/events.h"

bool thread_is_translated(void);
/* Returns false if the thread is not translated. The counts have no meaningful zero. */
bool thread_counts(struct translator_counts *counts);

/*
 * Defines the public function `name` as the static function `body`, which takes at most five
 * integers and pointers. UNCOUNTED_COMPAT() is for a name that PCOUNT_COMPAT() has declared.
 */
#define UNCOUNTED(name, body) UNCOUNTED_SYMBOL(name, #name, body)
#define UNCOUNTED_COMPAT(name, body) UNCOUNTED_SYMBOL(name, "pcount_" #name, body)

#ifdef __x86_64__

/* Passes `body` to call_paused() as its sixth argument, or in a plain run jumps to it. */
/* clang-format off */
#define UNCOUNTED_SYMBOL(name, symbol, body)                                  \
	__asm__(".pushsection .text." symbol ", \"ax\"\n"                     \
	        ".globl " symbol "\n"                                         \
	        ".type " symbol ", @function\n"                               \
	        ".p2align 4\n"                                                \
	        symbol ": .cfi_startproc\n"                                   \
	        "endbr64\n"                                                   \
	        "cmpb $0, may_be_translated(%rip)\n"                          \
	        "je " #body "\n"                                              \
	        "lea " #body "(%rip), %r9\n"                                  \
	        "jmp call_paused\n"                                           \
	        ".cfi_endproc\n"                                              \
	        ".size " symbol ", . - " symbol "\n"                          \
	        ".popsection");                                               \
	__attribute__((used)) static __typeof__(name) *const name##_body = body
/* clang-format on */

#else

#define UNCOUNTED_SYMBOL(name, symbol, body) \
	extern __typeof__(body) name __attribute__((alias(#body)))

#endif
