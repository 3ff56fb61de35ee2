/* Parses the numbers that users type. A parser fails unless the whole text is valid. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
int parse_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* A number with us, ms, s, m or h. The unit may be left out if bare_unit_ns is not 0. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);

/* Such values are printed as integers, with every digit. */
static inline bool is_uint64(long double value)
{
	return value >= 0 && value < 0x1p64L && value == rintl(value);
}
