#include "result/stats.h"

#include <math.h>

#include "base/macros.h"

/* Welford's update, which loses no digits when the spread is small beside the mean. */
void stats_add(struct stats *stats, double value)
{
	stats_pool(stats, &(struct stats){.n = 1, .min = value, .max = value, .mean = value});
}

void stats_pool(struct stats *into, const struct stats *other)
{
	if (!other->n)
		return;
	if (!into->n) {
		*into = *other;
		return;
	}

	const double distance = other->mean - into->mean;
	const double step = distance * (double)other->n / (double)(into->n + other->n);

	into->squares += other->squares + distance * step * (double)into->n;
	into->mean += step;
	into->min = MIN(into->min, other->min);
	into->max = MAX(into->max, other->max);
	into->n += other->n;
}

double stats_stddev(const struct stats *stats)
{
	return stats->n < 2 ? NAN : sqrt(stats->squares / (double)(stats->n - 1));
}

/* With t = sqrt(degrees) tan(angle), Student's density is in proportion to this. */
static double density(double angle, double degrees)
{
	return pow(cos(angle), degrees - 1);
}

/* Simpson's rule, from 0. */
static double area(double angle, double degrees)
{
	enum { STEPS = 64 };
	const double step = angle / STEPS;
	double sum = 1 + density(angle, degrees);

	for (int i = 1; i < STEPS; i++)
		sum += (i % 2 ? 4 : 2) * density(i * step, degrees);
	return sum * step / 3;
}

/* Newton's method, which climbs to the root from the normal distribution's value. */
double student_t95(double degrees)
{
	enum { ROUNDS = 6, AS_GOOD_AS_NORMAL = 1000000 };
	const double normal = 1.959963984540054;
	int sign;

	if (degrees > AS_GOOD_AS_NORMAL)
		return normal;

	const double whole =
		exp(lgamma_r(degrees / 2, &sign) - lgamma_r((degrees + 1) / 2, &sign)) / M_2_SQRTPI;
	double angle = atan(normal / sqrt(degrees));

	for (int i = 0; i < ROUNDS; i++)
		angle += (0.95 * whole - area(angle, degrees)) / density(angle, degrees);
	return sqrt(degrees) * tan(angle);
}
