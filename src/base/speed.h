/* For the few paths on which single instructions matter. */
#pragma once

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#define COLD static __attribute__((cold, noinline, unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
