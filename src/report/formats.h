/* The formats. Each is a function of the printer's result, and knows nothing of how it was made. */
#pragma once

#include "analysis/totals.h"
#include "report/printer.h"

void text_report(struct printer *p);
void text_interval(struct printer *p, const struct interval *interval);

/* perf stat's -x if the printer has a separator, and else its -j. */
void perf_report(struct printer *p);
void perf_interval(struct printer *p, const struct interval *interval);
/* What those have no place for, as comment lines for stderr. */
void perf_comments(struct printer *p);

/* intervals.csv. Its report is the header, if no interval has brought that. */
void csv_report(struct printer *p);
void csv_interval(struct printer *p, const struct interval *interval);

void html_report(struct printer *p);
