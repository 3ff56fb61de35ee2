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

struct names {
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
static inline void *names_find(const struct names *names, const char *name)
{
	struct named *thing = names->buckets[name_hash(name) & names->mask];

	while (thing && strcmp(thing->name, name))
		thing = thing->next;
	return thing;
}

struct names names_make(struct arena *arena);
/* Adds a zeroed thing of that size, with a copy of the name. */
void *names_add(struct arena *arena, struct names *names, const char *name, size_t size);
