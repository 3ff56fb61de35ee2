/* Adds entries to a hash table of names, and grows it. */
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

static void insert(struct names *names, struct named *entry)
{
	struct named **bucket = &names->buckets[name_hash(entry->name) & names->mask];

	entry->next = *bucket;
	*bucket = entry;
	names->count++;
}

static void grow(struct arena *arena, struct names *names)
{
	struct names larger = make(arena, 4 * (names->mask + 1));

	for (size_t i = 0; i <= names->mask; i++)
		for (struct named *entry = names->buckets[i], *next; entry; entry = next) {
			next = entry->next;
			insert(&larger, entry);
		}
	*names = larger;
}

void *names_add(struct arena *arena, struct names *names, const char *name, size_t size)
{
	struct named *entry = arena_alloc(arena, 1, size);

	entry->name = arena_strdup(arena, name);
	entry->key = name_key(name);
	if (2 * names->count > names->mask)
		grow(arena, names);
	insert(names, entry);
	return entry;
}

void *names_get(struct arena *arena, struct names *names, const char *name, size_t size)
{
	return names_find(names, name) ?: names_add(arena, names, name, size);
}
