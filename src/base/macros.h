#pragma once

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* An index that points at nothing. */
#define NO_INDEX ((size_t)-1)

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define VPRINTF_LIKE(position) __attribute__((format(printf, position, 0)))
#define NEVER_NULL __attribute__((returns_nonnull))
