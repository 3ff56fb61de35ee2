#include "counter/count.h"

#include <math.h>

void counts_add(struct scaled_count *sums, const struct scaled_count *counts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (isnan(sums[i].value))
			sums[i].value = counts[i].value;
		else if (!isnan(counts[i].value))
			sums[i].value += counts[i].value;
		sums[i].running_ns += counts[i].running_ns;
		sums[i].lost_ns += counts[i].lost_ns;
	}
}

double count_coverage(const struct scaled_count *scaled)
{
	const uint64_t meant_ns = scaled->running_ns + scaled->lost_ns;

	return scaled->lost_ns ? (double)scaled->running_ns / (double)meant_ns : 1;
}
