/* What a value measures. Units arrive as text, and only dimension_of_unit() reads that text. */
#pragma once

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

struct dimension dimension_of_unit(const char *unit);
