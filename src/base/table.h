/* Things found by name, in constant time. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/arena.h"

/* Embed it first in the thing. */
struct named {
	const char *name;
	struct named *next;
};

struct table {
	struct named **buckets;
	size_t mask, count;
};

static inline uint64_t name_hash(const char *name)
{
	uint64_t hash = 0;

	while (*name)
		hash = hash * 131 + (unsigned char)*name++;
	return hash;
}

/* NULL if there is none of that name. */
static inline void *table_find(const struct table *table, const char *name)
{
	struct named *thing = table->buckets[name_hash(name) & table->mask];

	while (thing && strcmp(thing->name, name))
		thing = thing->next;
	return thing;
}

struct table table_make(struct arena *arena);
/* Adds a zeroed thing of that size, with a copy of the name. */
void *table_add(struct arena *arena, struct table *table, const char *name, size_t size);
