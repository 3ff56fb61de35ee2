#include "counter/count.h"

#include <math.h>

static uint64_t unscaled_ns(const struct scaled_count *count)
{
	return isnan(count->value) ? count->lost_ns : count->unscaled_ns;
}

void counts_add(struct scaled_count *sums, const struct scaled_count *counts, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		sums[i].unscaled_ns = unscaled_ns(&sums[i]) + unscaled_ns(&counts[i]);
		if (isnan(sums[i].value))
			sums[i].value = counts[i].value;
		else if (!isnan(counts[i].value))
			sums[i].value += counts[i].value;
		sums[i].running_ns += counts[i].running_ns;
		sums[i].lost_ns += counts[i].lost_ns;
		sums[i].missed_core_type |= counts[i].missed_core_type;
	}
}

long double count_value(const struct scaled_count *count)
{
	const uint64_t whole_ns = count->running_ns + count->lost_ns;

	if (!count->unscaled_ns)
		return count->value;
	if (count->unscaled_ns == whole_ns)
		return NAN;
	return count->value * whole_ns / (whole_ns - count->unscaled_ns);
}

double count_coverage(const struct scaled_count *count)
{
	const uint64_t whole_ns = count->running_ns + count->lost_ns;

	return count->lost_ns ? (double)count->running_ns / (double)whole_ns : 1;
}
