/* A hash table from 64-bit numbers, such as addresses and process IDs, to pointers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct number_entry {
	uint64_t key;
	void *value; /* NULL in an unused entry */
};

/* A zeroed map is empty and ready. */
struct number_map {
	struct number_entry *entries;
	size_t capacity, count;
};

/* Returns NULL if the key is not there. */
void *number_map_get(const struct number_map *map, uint64_t key);
/* Adds or replaces a value, which must not be NULL. */
void number_map_put(struct number_map *map, uint64_t key, void *value);
void number_map_remove(struct number_map *map, uint64_t key);
/* Frees the table, but not what its values point to. */
void number_map_free(struct number_map *map);
