/* Parses whole numbers and durations. */
#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define LONGEST_DURATION_HOURS 100000

int parse_unsigned(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	const bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	char *end;

	errno = 0;
	*value = strtoull(text, &end, hex ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end)
		return FAIL(EINVAL, "'%s' is not a whole number", text);
	if (errno || *value < min || *value > max)
		return FAIL(ERANGE, "%s is not between %" PRIu64 " and %" PRIu64, text, min, max);
	return 0;
}

int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	const struct {
		const char *suffix;
		uint64_t ns;
	} units[] = {{"", bare_unit_ns}, {"us", NS_PER_US},    {"ms", NS_PER_MS},
	             {"s", NS_PER_S},    {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
	char *suffix;
	const double number = strtod(text, &suffix);
	const size_t digits = strspn(text, "0123456789.");

	for (size_t i = 0; digits && suffix == text + digits && i < LENGTH(units); i++) {
		if (!units[i].ns || strcmp(suffix, units[i].suffix))
			continue;

		const double product = number * (double)units[i].ns;

		if (product > LONGEST_DURATION_HOURS * 3600e9)
			return FAIL(ERANGE, "%s is over %d hours", text, LONGEST_DURATION_HOURS);
		*ns = (uint64_t)(product + 0.5);
		return 0;
	}
	return FAIL(EINVAL, "'%s' is not a time: write a number with us, ms, s, m or h", text);
}
