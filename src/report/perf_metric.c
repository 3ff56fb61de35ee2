#include "report/perf_metric.h"

#include <math.h>
#include <string.h>

static const struct quotient {
	const char *event, *per;
	double scale;
	int decimals;
	const char *unit;
} quotients[] = {
	{"instructions", "cycles", 1, 2, "insn per cycle"},
	{"branch-misses", "branches", 100, 2, "of all branches"},
	{"cache-misses", "cache-references", 100, 3, "of all cache refs"},
	{"stalled-cycles-frontend", "cycles", 100, 2, "frontend cycles idle"},
	{"stalled-cycles-backend", "cycles", 100, 2, "backend cycles idle"},
	{"L1-dcache-load-misses", "L1-dcache-loads", 100, 2, "of all L1-dcache accesses"},
	{"L1-icache-load-misses", "L1-icache-loads", 100, 2, "of all L1-icache accesses"},
	{"LLC-load-misses", "LLC-loads", 100, 2, "of all LL-cache accesses"},
	{"dTLB-load-misses", "dTLB-loads", 100, 2, "of all dTLB cache accesses"},
	{"iTLB-load-misses", "iTLB-loads", 100, 2, "of all iTLB cache accesses"},
};

/* Whether the column is that event, under any alias and with any modifiers. */
static bool is_event(const struct column *column, const char *event)
{
	const size_t length = strcspn(column->name, ":");

	if (length == strlen(event) && !strncasecmp(column->name, event, length))
		return true;
	return (!strcmp(event, "cycles") && is_event(column, "cpu-cycles")) ||
	       (!strcmp(event, "branches") && is_event(column, "branch-instructions"));
}

bool perf_is_clock(const struct column *column)
{
	return is_event(column, "task-clock") || is_event(column, "cpu-clock");
}

long double perf_value(const struct count *count)
{
	return count->status <= STATUS_ESTIMATED ? count->value : NAN;
}

/* The count of that event in the same modes as another column. */
static double partner(const struct result *result, const struct figures *figures, const char *event,
                      const struct column *like)
{
	for (size_t i = 0; i < result->column_count; i++) {
		const struct column *column = &result->columns[i];

		if (column->user == like->user && column->kernel == like->kernel &&
		    is_event(column, event))
			return (double)perf_value(&figures->counts[i]);
	}
	return NAN;
}

static double cpu_time_ns(const struct result *result, const struct figures *figures)
{
	for (size_t i = 0; i < result->column_count; i++)
		if (perf_is_clock(&result->columns[i]) && !result->columns[i].unasked)
			return (double)perf_value(&figures->counts[i]);
	return NAN;
}

static struct perf_metric rate(double per_second)
{
	static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
	size_t thousands = 0;

	for (; per_second > 1000 && thousands + 1 < LENGTH(units); thousands++)
		per_second /= 1000;
	return (struct perf_metric){per_second, 3, units[thousands]};
}

struct perf_metric perf_metric_of(const struct result *result, const struct figures *figures,
                                  size_t column)
{
	const struct column *event = &result->columns[column];
	const double value = event->is_level ? NAN : (double)perf_value(&figures->counts[column]);

	if (perf_is_clock(event))
		return (struct perf_metric){value / NS_PER_S / figures->elapsed_s, 3,
		                            "CPUs utilized"};
	if (is_event(event, "cycles"))
		return (struct perf_metric){value / cpu_time_ns(result, figures), 3, "GHz"};
	for (const struct quotient *q = quotients; q < quotients + LENGTH(quotients); q++)
		if (is_event(event, q->event))
			return (struct perf_metric){q->scale * value /
			                                    partner(result, figures, q->per, event),
			                            q->decimals, q->unit};
	return rate(value * NS_PER_S / cpu_time_ns(result, figures));
}
