/* Strict JSON (RFC 8259), read into a tree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum json_type { JSON_NULL, JSON_BOOLEAN, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
	enum json_type type;
	uint32_t line, column; /* from 1; columns count bytes */
	uint32_t count;        /* of an array's or object's members */
	const char *key;       /* within an object; else NULL */
	const char *text;      /* a string, decoded; a number or literal, as written; else NULL */
	struct json *first, *next; /* the first member; the next sibling */
};

/* The tree does not point into `text`. Error messages read "name:line:column: cause". */
int json_parse(struct arena *arena, const char *name, const char *text, const struct json **root);

/* Given NULL or a value of the wrong type, these return NULL, NAN or false. */
const struct json *json_get(const struct json *object, const char *key);
const char *json_string(const struct json *value);
/* Whole numbers below 2^64 are exact; others are rounded to a double. */
long double json_number(const struct json *value);
bool json_is_true(const struct json *value);

/* "an array", for messages. */
const char *json_type_name(enum json_type type);

#define JSON_EACH(member, parent) \
	for (const struct json *(member) = json_first(parent); (member); (member) = (member)->next)

static inline const struct json *json_first(const struct json *parent)
{
	return parent ? parent->first : NULL;
}
