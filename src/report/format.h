/* Numbers, names and users' text as people read them. A missing number is "-". */
#pragma once

#include "result/result.h"

/* With that many decimals, or with an exponent if they would show fewer than two digits. */
const char *format_fixed(struct arena *arena, long double value, int decimals);
/* Four to six digits and all the whole ones, for a value of any size. */
const char *format_real(struct arena *arena, double value);
/* A count, or a mean of counts, in its unit. */
const char *format_count(struct arena *arena, long double value, const char *unit);
/* One of the last two, as fits the column. */
const char *format_value(struct arena *arena, const struct column *column, long double value);
/* For a terminal, with grouped digits and a fitting unit: "1,234", "12.3 ms", "38.2 MiB". */
const char *format_quantity(struct arena *arena, long double value, const char *unit);
const char *format_size(struct arena *arena, long double bytes);
/* "28.3 k/s", "41.2 W" */
const char *format_rate(struct arena *arena, double per_second, const char *unit);
/* Puts commas into the number that the text begins with, unless it has them. */
const char *group_digits(struct arena *arena, const char *text);
const char *format_whole(struct arena *arena, uint64_t value);
/* A fraction as "+1.25%". */
const char *format_change(struct arena *arena, double fraction);
/* The same with fewer decimals for a large change: "+12.5%", "+1,250%". */
const char *format_brief_change(struct arena *arena, double fraction);
/* The standard deviation as a share of the mean: "2.5%". The spread may be NULL. */
const char *format_noise(struct arena *arena, const struct spread *spread);
/* "estimated 48.2% +-0.4%", "incomplete", or "" if it is exact. A metric has no coverage. */
const char *format_status(struct arena *arena, const struct column *column,
                          const struct cell *cell);

/* "base/json.c" for "/home/me/src/base/json.c". What is no path stays as it is. */
const char *last_folder_and_file(const char *word);
/* To at most that many bytes. A function loses its outer scopes first. */
const char *shorten_end(struct arena *arena, const char *text, size_t most);
const char *shorten_function(struct arena *arena, const char *name, size_t most);

/* With the unit, unless it is an event's: "Bandwidth[MB/s]". */
const char *column_heading(struct arena *arena, const struct column *column, const char *region);
/* "page-faults@solve", or just the name if the region is NULL. */
const char *name_in_region(struct arena *arena, const char *name, const char *region);
/* As in perf: "CPU3", "S0-D0-C1", "S0", "N0", "worker-4711". */
const char *row_label(struct arena *arena, const struct row *row);
/* Whether it is that generic event, under any alias and with any modifiers. */
bool column_is_event(const struct column *column, const char *event);
/* Whether it is the obvious metric of a clock, which only restates the clock's rate. */
bool column_is_cpus_busy(const struct result *result, const struct column *column);

/* Control characters become \xNN, and bytes that are not UTF-8 become U+FFFD. */
const char *escape_text(struct arena *arena, const char *text);
/* The same as one field for awk: "_" for each space, and "-" for no text. */
const char *escape_word(struct arena *arena, const char *text);
/* The same with each of the characters `special` replaced by up to six others. */
const char *escape_with(struct arena *arena, const char *text, const char *special,
                        const char *const replacements[]);
