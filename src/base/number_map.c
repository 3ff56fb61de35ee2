/* The table uses open addressing with linear probing, and is never more than half full. */
#include "base/number_map.h"

#include <assert.h>
#include <stdlib.h>

#include "base/arena.h"

enum { FIRST_CAPACITY = 16 };

static size_t home_of(const struct number_map *map, uint64_t key)
{
	return (size_t)(key * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

/* Returns the key's entry, or the unused one where it belongs. */
static struct number_entry *entry_of(const struct number_map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

void *number_map_get(const struct number_map *map, uint64_t key)
{
	return map->count ? entry_of(map, key)->value : NULL;
}

static void grow(struct number_map *map)
{
	const struct number_map old = *map;

	map->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
	map->entries = allocate_zeroed(map->capacity, sizeof *map->entries);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*entry_of(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

void number_map_put(struct number_map *map, uint64_t key, void *value)
{
	assert(value);
	if (2 * map->count >= map->capacity)
		grow(map);

	struct number_entry *entry = entry_of(map, key);

	map->count += !entry->value;
	*entry = (struct number_entry){key, value};
}

void number_map_remove(struct number_map *map, uint64_t key)
{
	if (!number_map_get(map, key))
		return;

	const size_t mask = map->capacity - 1, gap = (size_t)(entry_of(map, key) - map->entries);

	map->entries[gap].value = NULL;
	map->count--;
	/* The gap would hide the entries that follow it, so they are placed again. */
	for (size_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		const struct number_entry moved = map->entries[at];

		map->entries[at].value = NULL;
		*entry_of(map, moved.key) = moved;
	}
}

void number_map_free(struct number_map *map)
{
	free(map->entries);
	*map = (struct number_map){0};
}
