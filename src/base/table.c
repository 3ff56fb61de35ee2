#include "base/table.h"

enum { FIRST_BUCKETS = 64 };

static struct table make(struct arena *arena, size_t buckets)
{
	return (struct table){ARENA_NEW(arena, struct named *, buckets), buckets - 1, 0};
}

struct table table_make(struct arena *arena)
{
	return make(arena, FIRST_BUCKETS);
}

static void insert(struct table *table, struct named *thing)
{
	struct named **bucket = &table->buckets[name_hash(thing->name) & table->mask];

	thing->next = *bucket;
	*bucket = thing;
	table->count++;
}

static void grow(struct arena *arena, struct table *table)
{
	struct table larger = make(arena, 4 * (table->mask + 1));

	for (size_t i = 0; i <= table->mask; i++)
		for (struct named *thing = table->buckets[i], *next; thing; thing = next) {
			next = thing->next;
			insert(&larger, thing);
		}
	*table = larger;
}

void *table_add(struct arena *arena, struct table *table, const char *name, size_t size)
{
	struct named *thing = arena_alloc(arena, 1, size);

	thing->name = arena_strdup(arena, name);
	if (2 * table->count > table->mask)
		grow(arena, table);
	insert(table, thing);
	return thing;
}
