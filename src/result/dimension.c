#include "result/dimension.h"

#include <string.h>

#include "base/macros.h"

static const struct {
	const char *name;
	struct dimension dimension;
} units[] = {
	{"", {DIMENSION_COUNT, 1}},          {"ns", {DIMENSION_TIME, 1e-9}},
	{"us", {DIMENSION_TIME, 1e-6}},      {"ms", {DIMENSION_TIME, 1e-3}},
	{"s", {DIMENSION_TIME, 1}},          {"KiB", {DIMENSION_BYTES, 1 << 10}},
	{"MiB", {DIMENSION_BYTES, 1 << 20}}, {"Joules", {DIMENSION_ENERGY, 1}},
	{"%", {DIMENSION_PERCENT, 1}},
};

struct dimension dimension_of_unit(const char *unit)
{
	const char *per = strrchr(unit, '/');

	for (size_t i = 0; i < LENGTH(units); i++)
		if (!strcmp(unit, units[i].name))
			return units[i].dimension;
	return (struct dimension){per && !strcmp(per, "/s") ? DIMENSION_RATE : DIMENSION_OTHER, 1};
}
