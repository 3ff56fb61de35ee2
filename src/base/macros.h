/*
 * This folder has the helpers that know nothing about counters: arenas (arena.h), error messages
 * (error.h), strings (text.h), command lines (shell.h), numbers (number.h), units (dimension.h),
 * hash tables (names.h and number_map.h), binary search (search.h), JSON (json.h and json_writer.h)
 * and files built into the binary (embedded.h). This header has the macros that all of them use.
 */
#pragma once

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The index that means "none". */
#define NO_INDEX ((size_t)-1)

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define VPRINTF_LIKE(position) __attribute__((format(printf, position, 0)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* For the markers' fast path, where single instructions matter. */

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#define COLD static __attribute__((cold, noinline, unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
