/* intervals.csv, and the quoting that perf's -x shares with it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "report/format.h"
#include "report/report.h"

void csv_put_text(struct printer *p, const char *separator, const char *text)
{
	text = escape_text(p->arena, text);
	if (*text && strchr("=+-@", *text))
		text = arena_format(p->arena, "'%s", text);
	if (strchr(text, '"') || (*separator && strstr(text, separator))) {
		const struct strings pieces = strings_split(p->arena, text, '"');

		fprintf(p->out, "\"%s\"", strings_join(p->arena, &pieces, "\"\""));
	} else {
		fputs(text, p->out);
	}
}

/* The file has no notes, so a heading says what --instrument did to its counts. */
static const char *heading(struct printer *p, const struct column *column)
{
	if (column->instrumented)
		return arena_format(p->arena, "%s[instrumented]", column->name);
	if (column_includes_translator(p->result, column))
		return arena_format(p->arena, "%s[with-translator]", column->name);
	return column->name;
}

void csv_report(struct printer *p)
{
	if (p->intervals)
		return;
	fputs("time_s,duration_s", p->out);
	for (size_t i = 0; i < p->result->event_count; i++) {
		fputc(',', p->out);
		csv_put_text(p, ",", heading(p, &p->result->columns[i]));
	}
	fputs(p->result->sampling.every ? ",thread\n" : "\n", p->out);
}

/* Prints integers, on which printf is fast enough for 10,000 rows a second. */
static void put_seconds(FILE *out, double seconds)
{
	const unsigned long long ns = (unsigned long long)llround(seconds * NS_PER_S);

	fprintf(out, "%llu.%09llu", ns / NS_PER_S, ns % NS_PER_S);
}

static void put_value(FILE *out, long double value)
{
	if (is_uint64(value))
		fprintf(out, "%" PRIu64, (uint64_t)value);
	else if (isfinite(value))
		fprintf(out, "%.17g", (double)value);
}

void csv_interval(struct printer *p, const struct interval *interval)
{
	csv_report(p);
	put_seconds(p->out, interval->end_s);
	fputc(',', p->out);
	put_seconds(p->out, row_seconds(interval->row));
	for (size_t i = 0; i < p->result->event_count; i++) {
		fputc(',', p->out);
		put_value(p->out, interval->row->cells[i].value);
	}
	if (p->result->sampling.every)
		fprintf(p->out, ",%ld", interval->thread);
	fputc('\n', p->out);
}
