/*
 * Writes strict JSON to a stream. Pass a NULL key at the top level and inside arrays. Numbers need
 * the C locale. The caller checks the stream for write errors.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Set the first two fields and zero the rest. A newline follows the outermost bracket. */
struct json_writer {
	FILE *out;
	bool compact;
	int depth;
	int one_line_depth; /* from this depth on, members share a line; 0 if they do not */
	bool has_members;
};

void json_begin_object(struct json_writer *writer, const char *key);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer, const char *key);
void json_end_array(struct json_writer *writer);
/* Keeps the object or array that was just begun on one line. */
void json_one_line(struct json_writer *writer);

/* A NULL text is written as null. A byte that is not valid UTF-8 becomes U+FFFD. */
void json_put_string(struct json_writer *writer, const char *key, const char *text);
/*
 * Writes integers below 2^64 in full, other numbers as the shortest text that reads back as the
 * same double, and NaN or infinity as null.
 */
void json_put_number(struct json_writer *writer, const char *key, long double number);
void json_put_bool(struct json_writer *writer, const char *key, bool truth);

/* Writes only a quoted string, for formats that do their own layout. */
void json_quote(FILE *out, const char *text);
