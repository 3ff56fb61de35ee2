/*
 * Moves values to JSON or from it, so that one description of a format serves both ways. A key is
 * NULL in a list. After the first error in reading, no call does anything and every list is empty.
 */
#pragma once

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"

enum { CODEC_MAX_DEPTH = 12 };

struct codec_frame {
	bool is_list;
	const struct json *node, *next;
};

/* To write, set `writer`. To read, set the three after it. Zero the rest. */
struct codec {
	struct json_writer *writer;
	const struct json *root;
	const char *path;
	struct arena *arena; /* gets the strings */

	int error;
	const struct json *latest; /* where an error is */
	struct codec_frame frames[CODEC_MAX_DEPTH];
	size_t depth;
};

/* When reading, refuses the value read last. Returns whether all is well so far. */
bool codec_require(struct codec *codec, bool truth, const char *format, ...) PRINTF_LIKE(3);
/* For what may be left out: `present` when writing, and whether it is there when reading. */
bool codec_has(const struct codec *codec, const char *key, bool present);

/* When reading, the length of a list that is still to come; 0 if there is none. */
size_t codec_length(const struct codec *codec, const char *key);

void codec_object(struct codec *codec, const char *key);
/* An object that is written on one line. */
void codec_brief_object(struct codec *codec, const char *key);
/* Returns the length: `count` when writing. */
size_t codec_list(struct codec *codec, const char *key, size_t count);
/* A list that must have that length; returns it, or 0 after an error. */
size_t codec_fixed_list(struct codec *codec, const char *key, size_t count);
/* Lays out the object or list that was just begun on one line. */
void codec_one_line(struct codec *codec);
void codec_end(struct codec *codec);

/* When reading, fresh zeroed elements; when writing, the ones given. */
void *codec_room(struct codec *codec, void *array, size_t count, size_t size);
#define CODEC_ROOM(codec, array, count) ((array) = codec_room(codec, array, count, sizeof *(array)))
/* Begins a list, and when reading sets its count and makes room for it. */
#define CODEC_ARRAY(codec, key, array, count) \
	((count) = codec_list(codec, key, count), CODEC_ROOM(codec, array, count))

/* NAN is null. */
void codec_number(struct codec *codec, const char *key, double *number);
/* Left out if 0. */
void codec_optional_number(struct codec *codec, const char *key, double *number);
void codec_long_number(struct codec *codec, const char *key, long double *number);
void codec_text(struct codec *codec, const char *key, const char **text);
void codec_text_or_null(struct codec *codec, const char *key, const char **text);
void codec_strings(struct codec *codec, const char *key, struct strings *list, bool one_line);
/* An object with any keys, whose values are texts. */
void codec_pairs(struct codec *codec, const char *key, struct strings *names,
                 struct strings *texts);
/* A text that is known, and must be the same in the file. */
void codec_word(struct codec *codec, const char *key, const char *word);
/* Left out if NULL. */
void codec_optional_text(struct codec *codec, const char *key, const char **text);
/* Left out if false. */
void codec_flag(struct codec *codec, const char *key, bool *flag);
/* These take the value to write, and return it or the value read. */
uint64_t codec_whole(struct codec *codec, const char *key, uint64_t value);
size_t codec_index(struct codec *codec, const char *key, size_t value, size_t count);
long codec_whole_or_null(struct codec *codec, const char *key, long value, long null);
unsigned codec_choice(struct codec *codec, const char *key, unsigned value,
                      const char *const *names);

/* For what follows from other values: written, and never read. */
void codec_show_number(struct codec *codec, const char *key, long double number);
void codec_show_text(struct codec *codec, const char *key, const char *text);
