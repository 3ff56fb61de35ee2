#include "count/amount.h"

#include <math.h>

void amounts_add(struct amount *sums, const struct amount *amounts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (isnan(sums[i].value))
			sums[i].value = amounts[i].value;
		else if (!isnan(amounts[i].value))
			sums[i].value += amounts[i].value;
		sums[i].running_ns += amounts[i].running_ns;
		sums[i].lost_ns += amounts[i].lost_ns;
	}
}

double amount_coverage(const struct amount *amount)
{
	const uint64_t meant_ns = amount->running_ns + amount->lost_ns;

	return amount->lost_ns ? (double)amount->running_ns / (double)meant_ns : 1;
}
