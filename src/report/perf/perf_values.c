/* The numbers and names that perf stat shows for a count, in any of its formats. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "event/syntax.h"
#include "report/format.h"
#include "report/perf/perf.h"

/* perf shows task-clock and cpu-clock in milliseconds. */
static bool is_clock(const struct column *column)
{
	return column_is_event(column, "task-clock");
}

/* The length of the "cpu_core/" of a name, or 0. */
static size_t pmu_length(const struct column *column)
{
	const char *slash = strchr(column->name, '/');

	return slash ? (size_t)(slash + 1 - column->name) : 0;
}

bool perf_is_event(const struct column *column, const char *name)
{
	const char *word = column->name + pmu_length(column);
	char generic[32];

	/* A socket's unit may have an event named like the core's, such as cycles. */
	if (column->socket_wide)
		return false;
	if (word == column->name)
		return column_is_event(column, name);
	snprintf(generic, sizeof generic, "%.*s", (int)strcspn(word, "/"), word);
	return column_is_event(&(struct column){.name = generic}, name);
}

const char *perf_unit(const struct column *column)
{
	return is_clock(column) ? "msec" : column->unit;
}

long double perf_value(const struct cell *cell)
{
	return cell->status <= STATUS_ESTIMATED ? cell->value : NAN;
}

/* With a -G for each event, a row has values only for those of its cgroup. */
static double cpu_time_ns(const struct result *result, const struct row *row)
{
	for (size_t i = 0; i < asked_event_count(result); i++)
		if (is_clock(&result->columns[i]) && isfinite(perf_value(&row->cells[i])))
			return (double)perf_value(&row->cells[i]);
	return NAN;
}

double perf_related_count(const struct result *result, const struct row *row, const char *name,
                          const struct column *event)
{
	if (!name)
		return row_seconds(row);
	if (!strcmp(name, "task-clock"))
		return cpu_time_ns(result, row);
	for (size_t i = 0; i < result->event_count; i++)
		if (column_scope(&result->columns[i]) == column_scope(event) &&
		    pmu_length(&result->columns[i]) == pmu_length(event) &&
		    !strncmp(result->columns[i].name, event->name, pmu_length(event)) &&
		    perf_is_event(&result->columns[i], name) &&
		    isfinite(perf_value(&row->cells[i])))
			return (double)perf_value(&row->cells[i]);
	return NAN;
}

/* An obvious ratio as perf stat names and rounds it. */
static struct perf_metric as_in_perf(const struct obvious_ratio *ratio, double value)
{
	static const struct {
		const char *name;
		struct perf_metric form;
	} forms[] = {
		{"CPUs_utilised", {0, 3, "CPUs utilized", ""}},
		{"clock", {0, 3, "GHz", ""}},
		{"IPC", {0, 2, "insn per cycle", " "}},
		{"branch_miss_ratio", {0, 2, "of all branches", "%"}},
		{"cache_miss_ratio", {0, 3, "of all cache refs", "%"}},
		{"frontend_stall_ratio", {0, 2, "frontend cycles idle", "%"}},
		{"backend_stall_ratio", {0, 2, "backend cycles idle", "%"}},
		{"L1d_load_miss_ratio", {0, 2, "of all L1-dcache accesses", "%"}},
		{"L1d_prefetch_miss_ratio", {0, 2, "of all L1-dcache prefetches", "%"}},
		{"L1i_load_miss_ratio", {0, 2, "of all L1-icache accesses", "%"}},
		{"LLC_load_miss_ratio", {0, 2, "of all LL-cache accesses", "%"}},
		{"dTLB_load_miss_ratio", {0, 2, "of all dTLB cache accesses", "%"}},
		{"iTLB_load_miss_ratio", {0, 2, "of all iTLB cache accesses", "%"}},
	};
	struct perf_metric metric = {0, 2, ratio->name, ""};

	for (size_t i = 0; i < LENGTH(forms); i++)
		if (!strcmp(forms[i].name, ratio->name))
			metric = forms[i].form;
	metric.value = (*ratio->factor ? strtod(ratio->factor, NULL) : 1) * value;
	return metric;
}

struct perf_metric perf_metric_of(const struct result *result, const struct row *row, size_t index)
{
	static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
	const struct column *event = &result->columns[index];
	const double value = event->is_level ? NAN : (double)perf_value(&row->cells[index]);

	for (const struct obvious_ratio *ratio = obvious_ratios; ratio->name; ratio++)
		if (perf_is_event(event, ratio->numerator))
			return as_in_perf(
				ratio,
				value / perf_related_count(result, row, ratio->denominator, event));

	double per_second = value * NS_PER_S / cpu_time_ns(result, row);
	size_t thousands = 0;

	for (; per_second > 1000 && thousands + 1 < LENGTH(units); thousands++)
		per_second /= 1000;
	return (struct perf_metric){per_second, 3, units[thousands], ""};
}

/* perf stat's dialect has the kernel's numbers for cores, where pcount counts them from 0. */
const char *perf_row_label(const struct printer *p, const struct row *row)
{
	if (row->kind == ROW_CACHE)
		return arena_format(p->arena, "S%ld-D%ld-L%ld-ID%ld", row->socket, row->die,
		                    row->cache_level, row->kernel_id);
	if (row->kind == ROW_CLUSTER || (row->kind == ROW_CORE && p->perf))
		return arena_format(p->arena, "S%ld-D%ld-%s%ld", row->socket, row->die,
		                    row->kind == ROW_CORE ? "C" : "CLS", row->kernel_id);
	return row_label(p->arena, row);
}

const char *perf_cgroup(const struct printer *p, const struct row *row)
{
	return row->kind == ROW_CGROUP ? row->name : p->result->cgroup;
}

const char *perf_row_heading(enum row_kind kind)
{
	return kind == ROW_THREAD ? "comm-pid" : row_types[kind].name;
}

const char *perf_event_name(struct arena *arena, const struct column *column)
{
	const char *name = perf_event_of(column)->short_name ?: column->name;
	const char *last = strrchr(name, '/') ?: strrchr(name, ':');
	const bool has_modifiers = last && (!last[1] || are_modifiers(last + 1));

	return column->narrowed || (column->instrumented && !has_modifiers)
	               ? arena_format(arena, "%s%s", name, has_modifiers ? "u" : ":u")
	               : name;
}

const char *perf_counter_value(const struct printer *p, const struct column *column,
                               const struct cell *count)
{
	const long double value = perf_value(count) / (is_clock(column) ? NS_PER_MS : 1);
	const bool is_whole = !is_clock(column) &&
	                      (!*column->unit || is_nanoseconds(dimension_of_unit(column->unit)));

	if (count->status >= STATUS_NOT_SUPPORTED)
		return "<not supported>";
	if (!isfinite(value))
		return "<not counted>";
	if (p->perf && !p->perf->json)
		return arena_format(p->arena, p->perf->no_big_num ? "%.*Lf" : "%'.*Lf",
		                    is_whole ? 0 : 2, value);
	/* The mean of a rare event, or a very short time, must not be rounded to zero. */
	if (!p->separator || (value > 0 && value <= (is_whole ? 0.5 : 0.005)))
		return arena_format(p->arena, "%.6Lf", value);
	return arena_format(p->arena, "%.*Lf", is_whole ? 0 : 2, value);
}

double perf_noise(const struct cell *count)
{
	if (!isfinite(perf_value(count)) || count->value == 0)
		return 0;
	if (!count->spread)
		return NAN;

	const struct stats *runs = &count->spread->stats;

	return 100 * stats_stddev(runs) / sqrt((double)runs->n) / fabs(runs->mean);
}

double perf_percent_running(const struct cell *count)
{
	if (count->status == STATUS_ESTIMATED)
		return fmin(100 * count->coverage, 99.99);
	return count->status == STATUS_NOT_COUNTED ? 0 : 100;
}

/* The region that a row is, or lies in; else NULL. */
static const char *region_of(const struct row *row)
{
	for (; row; row = row->parent)
		if (!row_types[row->kind].has_id)
			return row->name;
	return NULL;
}

const char *perf_name_in_row(struct arena *arena, const char *name, const struct row *row)
{
	return name_in_region(arena, name, region_of(row));
}
