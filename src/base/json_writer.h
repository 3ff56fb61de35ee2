/*
 * Strict JSON, written as it goes. A key is NULL at the top and in an array. Numbers need the C
 * locale, and write errors stay in the stream.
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

/* NULL is null. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_put_string(struct json_writer *writer, const char *key, const char *text);
/* Null unless finite. Whole numbers below 2^64 in full; others as the shortest equal double. */
void json_put_number(struct json_writer *writer, const char *key, long double number);
void json_put_bool(struct json_writer *writer, const char *key, bool truth);

/* Just a string in its quotes, for formats with a layout of their own. */
void json_quote(FILE *out, const char *text);
