/*
 * This folder prints a finished result, and knows nothing of how it was made.
 *
 * The formats that people read share one document (document.h). sections/ and profile/ compute it
 * from the table, and backends/ only prints it. The formats for scripts are printed straight from
 * the table, by perf/, backends/csv.c and result/saved.c. notes.c puts notes into words. output/
 * says which formats there are, and sends each to its file.
 */
#pragma once

#include <stdio.h>

#include "result/result.h"

struct perf_style;

/* What a format writes with. */
struct printer {
	const struct result *result;
	FILE *out;
	struct arena *arena;           /* lasts until the output has been sent */
	const char *separator;         /* -x */
	const struct perf_style *perf; /* NULL in pcount's own dialect */
	const char *focus;             /* --focus */
	const char *event;             /* the format's */
	size_t terminal_width;         /* 0 unless it writes to a terminal that knows its width */
	bool is_terminal;              /* and not a dumb one, so the report is styled */
	bool colour, unicode;          /* what the terminal can show */
	uint64_t intervals;            /* how many have been printed so far */
	bool marks_explained, translator_explained;
	const char *failure; /* why the format could not do what was asked; else NULL */
};

struct output_format {
	void (*report)(struct printer *p);
	void (*interval)(struct printer *p, const struct interval *interval); /* may be NULL */
	const char *event;          /* the count that it is to write; NULL for its usual one */
	bool saves_run;             /* --from and --baseline can read it */
	bool comments_on_intervals; /* it prints none itself, but is told how many there were */
};

/* One sentence for each of the result's notes. */
struct strings notes_in_words(struct arena *arena, const struct result *result);

void text_report(struct printer *p);
/* The text report of libpcount, which has only regions. */
void text_regions_report(struct printer *p);
void html_report(struct printer *p);
/* A line "caller;callee count" for each stack. */
void folded_report(struct printer *p);
/* Fails if a profile has no stacks for that event, or a run with this layout could have none. */
int check_folded_event(const struct result *result, const char *event);
void perf_script_report(struct printer *p);
void pprof_report(struct printer *p);
void text_interval(struct printer *p, const struct interval *interval);

/* The gates that did not pass, for stderr when the report goes elsewhere. */
void gate_errors(struct printer *p);

/* perf stat's -x if the printer has a separator, and else its -j. */
void perf_report(struct printer *p);
void perf_interval(struct printer *p, const struct interval *interval);
void perf_comparisons(struct printer *p);
/* A line with no event, as perf prints a further metric. */
void perf_extra_line(struct printer *p, double value, const char *unit);
/* What those lines have no place for, as comments for stderr. */
void perf_gate_comments(struct printer *p);
void perf_note_comments(struct printer *p);

/* intervals.csv. Its report is only the header, if no interval has printed that. */
void csv_report(struct printer *p);
void csv_interval(struct printer *p, const struct interval *interval);
/* Users' text as one field on one line, which no spreadsheet takes for a formula. */
void csv_put_text(struct printer *p, const char *separator, const char *text);

/* The events that were asked for. Only the last can be unasked. */
static inline size_t asked_event_count(const struct result *result)
{
	return result->event_count -
	       (result->event_count && result->columns[result->event_count - 1].unasked);
}

/* Whether the times, faults and memory of this run are not the program's own. */
static inline bool time_includes_translator(const struct result *result)
{
	return column_includes_translator(result, resource_column(result, RESOURCE_TIME));
}
