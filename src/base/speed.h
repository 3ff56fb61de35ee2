/* For the few paths on which single instructions matter. */
#pragma once

#define HOT static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#define RARE static __attribute__((cold, noinline, unused))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
