/*
 * Results as JSON documents: --json writes one, and --from and --baseline read them. Each code_
 * function describes one part of the format, for both directions; see codec.h.
 */
#pragma once

#include <stdio.h>

#include "result/codec.h"
#include "result/result.h"

/* code_findings(), or NULL in a program that makes no comparisons. */
typedef void findings_coder(struct codec *codec, struct result *result);

/* `notes` has the result's notes in words. The document is one line if `compact`. */
void result_save(const struct result *result, struct strings notes, findings_coder *findings,
                 bool compact, FILE *out);
/* Always one line. */
void interval_save(const struct result *result, const struct interval *interval, FILE *out);

enum { SAVED_MAX_BYTES = 512 << 20 };

/* Reads a document, after any number of intervals. It overwrites the text. */
int result_parse(struct arena *arena, const char *path, char *text, findings_coder *findings,
                 struct result *result);

/* The parts in saved_rows.c. This one has a row's events and metrics. */
void code_cells(struct codec *codec, struct result *result, struct row *row);
void code_resource(struct codec *codec, const struct result *result, struct row *row,
                   enum resource resource);
/* An object under that key, if the cell has a spread. */
void code_named_spread(struct codec *codec, const struct result *result, const char *key,
                       struct cell *cell);
/* The lists of the rows below this one. */
void code_children(struct codec *codec, struct result *result, struct row *parent);
void code_stats(struct codec *codec, struct stats *stats);
