/* Numbers and users' text as every format for people spells them. A missing number is "-". */
#pragma once

#include "result/result.h"

/* With that many decimals, or with an exponent if they would show under two digits. */
const char *format_fixed(struct arena *arena, long double value, int decimals);
/* Four to six digits and all the whole ones, for a value of any size. */
const char *format_real(struct arena *arena, double value);
/* A count, or a mean of counts, in its unit. */
const char *format_count(struct arena *arena, long double value, const char *unit);
const char *format_whole(struct arena *arena, uint64_t value);
const char *format_seconds(struct arena *arena, double seconds);
/* A fraction as "+1.25%". */
const char *format_change(struct arena *arena, double fraction);
/* "estimated 48.2% +-0.4%", "incomplete", or "" for an exact count. */
const char *format_count_status(struct arena *arena, const struct count *count);
const char *format_metric_status(struct arena *arena, const struct derived *metric);
/* What follows a number in a table that has no room for those words. */
const char *format_mark(enum status status);
#define MARKS_EXPLAINED "~ marks an estimate, and ? an incomplete count"
/* The status instead, if there was nothing to compare. */
const char *format_verdict(const struct change *change);
/* "failed: page-faults > +2%: what was found" */
const char *format_gate(struct arena *arena, const struct gate *gate);

/* Control characters become \xNN, and bytes that are not UTF-8 become U+FFFD. */
const char *escape_text(struct arena *arena, const char *text);
/* The same as one field for awk: "_" for each space, and "-" for no text. */
const char *escape_word(struct arena *arena, const char *text);
/* The same for an HTML element or a double-quoted attribute. */
const char *escape_html(struct arena *arena, const char *text);
const char *format_command(struct arena *arena, const struct strings *command);
/* "node7, Example CPU, 450 MHz" */
const char *format_host(struct arena *arena, const struct host *host);
/* "rate = 100 per second, 1403 taken" */
const char *format_sampling(struct arena *arena, const struct sampling *sampling);
/* Each is NULL if there is nothing to say: a command that ended well, one run, no job. */
const char *format_exit(struct arena *arena, const struct result *result);
const char *format_runs(struct arena *arena, const struct result *result);
const char *format_ranks(struct arena *arena, const struct result *result);
