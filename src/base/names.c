#include "base/names.h"

enum { FIRST_BUCKETS = 64 };

static struct names make(struct arena *arena, size_t buckets)
{
	return (struct names){ARENA_NEW(arena, struct named *, buckets), buckets - 1, 0};
}

struct names names_make(struct arena *arena)
{
	return make(arena, FIRST_BUCKETS);
}

static void insert(struct names *names, struct named *thing)
{
	struct named **bucket = &names->buckets[name_hash(thing->name) & names->mask];

	thing->next = *bucket;
	*bucket = thing;
	names->count++;
}

static void grow(struct arena *arena, struct names *names)
{
	struct names larger = make(arena, 4 * (names->mask + 1));

	for (size_t i = 0; i <= names->mask; i++)
		for (struct named *thing = names->buckets[i], *next; thing; thing = next) {
			next = thing->next;
			insert(&larger, thing);
		}
	*names = larger;
}

void *names_add(struct arena *arena, struct names *names, const char *name, size_t size)
{
	struct named *thing = arena_alloc(arena, 1, size);

	thing->name = arena_strdup(arena, name);
	thing->key = name_key(name);
	if (2 * names->count > names->mask)
		grow(arena, names);
	insert(names, thing);
	return thing;
}
