/* Binary search over items of any kind. */
#pragma once

#include <stddef.h>

/* Counts the values of `index` that meet a condition. They must come before all that do not. */
#define COUNT_LEADING(index, count, condition)                                 \
	({                                                                     \
		size_t met = 0;                                                \
		for (size_t unmet = (count); met < unmet;) {                   \
			const size_t index = (met + unmet) / 2;                \
			(condition) ? (met = (index) + 1) : (unmet = (index)); \
		}                                                              \
		met;                                                           \
	})
