/* Numbers as users type and read them. Each parser takes the whole text or fails with the cause. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
int parse_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* A number and us, ms, s, m or h. A bare number counts in bare_unit_ns; 0 refuses one. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);

/* Such a value is written as an integer, with every digit. */
static inline bool is_uint64(long double value)
{
	return value >= 0 && value < 0x1p64L && value == rintl(value);
}
