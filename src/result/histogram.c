#include "result/histogram.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BITS_PER_OCTAVE = 6 };

/* A double's sign, exponent and first bits, in the order of the values. */
static int64_t bin_key(double value)
{
	const union {
		double real;
		int64_t bits;
	} magnitude = {fabs(value)};
	const int64_t key = magnitude.bits >> (DBL_MANT_DIG - 1 - BITS_PER_OCTAVE);

	return value < 0 ? -key : key;
}

static size_t first_not_below(const struct histogram *histogram, int64_t key)
{
	size_t low = 0, high = histogram->bin_count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (bin_key(histogram->bins[middle].low) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void histogram_add(struct arena *arena, struct histogram *histogram, struct histogram_bin bin)
{
	const int64_t key = bin_key(bin.low);
	const size_t at = first_not_below(histogram, key);
	const size_t later = histogram->bin_count - at;

	if (later && bin_key(histogram->bins[at].low) == key) {
		bin.low = MIN(bin.low, histogram->bins[at].low);
		bin.high = MAX(bin.high, histogram->bins[at].high);
		bin.count += histogram->bins[at].count;
	} else {
		(void)ARENA_PUSH(arena, histogram->bins, histogram->bin_count);
		memmove(&histogram->bins[at + 1], &histogram->bins[at], later * sizeof bin);
	}
	histogram->bins[at] = bin;
}

/* The value with that many others before it. */
static double value_at(const struct histogram *histogram, double rank)
{
	const struct histogram_bin *bin = histogram->bins;

	for (; bin + 1 < histogram->bins + histogram->bin_count && rank >= (double)bin->count;
	     bin++)
		rank -= (double)bin->count;
	if (rank == 0)
		return bin->low;
	return rank + 1 == (double)bin->count ? bin->high : (bin->low + bin->high) / 2;
}

double histogram_quantile(const struct histogram *histogram, double fraction)
{
	double count = 0, rank;

	if (!histogram || !histogram->bin_count)
		return NAN;
	for (size_t i = 0; i < histogram->bin_count; i++)
		count += (double)histogram->bins[i].count;

	const double beyond = modf(fraction * (count - 1), &rank);
	const double below = value_at(histogram, rank);

	return below + beyond * (value_at(histogram, rank + 1) - below);
}
