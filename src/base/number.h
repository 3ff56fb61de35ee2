/* Numbers as users type them. Each call takes the whole text or fails with the cause. */
#pragma once

#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
int parse_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* A number and us, ms, s, m or h. A bare number counts in bare_unit_ns; 0 refuses one. */
int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns);
