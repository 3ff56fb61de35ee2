/* A hash table keyed by name. Lookups are inline, because markers make one on every call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/macros.h"

/* A key has a name's length and its first and last 8 bytes, so it identifies one this short. */
enum { SHORT_NAME = 16 };

struct name_key {
	uint64_t head, tail;
	size_t length;
};

/* Must be the first member of each entry. */
struct named {
	const char *name;
	struct name_key key;
	struct named *next;
};

struct names {
	struct named **buckets;
	size_t mask, count;
};

ALWAYS_INLINE uint64_t bytes_at(const char *text, size_t count)
{
	uint64_t bytes = 0;

	memcpy(&bytes, text, count);
	return bytes;
}

ALWAYS_INLINE struct name_key name_key(const char *name)
{
	const size_t length = strlen(name);
	const char *end = name + length;

	if (length >= 8)
		return (struct name_key){bytes_at(name, 8), bytes_at(end - 8, 8), length};
	if (length >= 4)
		return (struct name_key){bytes_at(name, 4), bytes_at(end - 4, 4), length};
	if (length)
		return (struct name_key){bytes_at(name, 2), bytes_at(end - 1, 1), length};
	return (struct name_key){0};
}

ALWAYS_INLINE uint64_t hash_step(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
}

/* Multiplication mixes the high bits best, so the byte swap moves them to the bucket index. */
ALWAYS_INLINE uint64_t key_hash(struct name_key key, const char *name)
{
	uint64_t hash = hash_step(0, key.head);

	if (UNLIKELY(key.length > SHORT_NAME))
		for (size_t at = 8; at + 8 < key.length; at += 8)
			hash = hash_step(hash, bytes_at(name + at, 8));
	return __builtin_bswap64(hash_step(hash, key.tail));
}

static inline uint64_t name_hash(const char *name)
{
	return key_hash(name_key(name), name);
}

ALWAYS_INLINE bool is_named(const struct named *entry, struct name_key key, const char *name)
{
	return entry->key.head == key.head && entry->key.tail == key.tail &&
	       entry->key.length == key.length &&
	       (!UNLIKELY(key.length > SHORT_NAME) || !memcmp(entry->name, name, key.length));
}

/* Returns the entry with this name, or NULL. */
ALWAYS_INLINE void *names_find(const struct names *names, const char *name)
{
	const struct name_key key = name_key(name);
	struct named *entry = names->buckets[key_hash(key, name) & names->mask];

	while (entry && !is_named(entry, key, name))
		entry = entry->next;
	return entry;
}

struct names names_make(struct arena *arena);
/* Adds a zeroed entry of `size` bytes, and copies the name. */
void *names_add(struct arena *arena, struct names *names, const char *name, size_t size);
/* Finds the entry, or adds it. */
void *names_get(struct arena *arena, struct names *names, const char *name, size_t size);
