/* What a value measures. Units arrive as text, and only dimension_of_unit() reads that text. */
#pragma once

#include <string.h>

#include "base/macros.h"

enum dimension_kind {
	DIMENSION_COUNT,
	DIMENSION_TIME,
	DIMENSION_BYTES,
	DIMENSION_ENERGY,
	DIMENSION_PERCENT,
	DIMENSION_RATE, /* anything per second */
	DIMENSION_OTHER
};

struct dimension {
	enum dimension_kind kind;
	double scale; /* the seconds, bytes or joules in one unit; else 1 */
};

static inline struct dimension dimension_of_unit(const char *unit)
{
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
	const char *per = strrchr(unit, '/');

	for (size_t i = 0; i < LENGTH(units); i++)
		if (!strcmp(unit, units[i].name))
			return units[i].dimension;
	return (struct dimension){per && !strcmp(per, "/s") ? DIMENSION_RATE : DIMENSION_OTHER, 1};
}
