/* Parses /proc/PID/maps, and keeps track of what is mapped where. */
#include "symbol/maps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/arena.h"
#include "base/search.h"

/* "start-end r-xp offset major:minor inode   path" */
bool parse_code_mapping(const char *line, struct code_mapping *mapping)
{
	char *at;

	*mapping = (struct code_mapping){.start = strtoull(line, &at, 16)};
	if (*at != '-')
		return false;
	mapping->end = strtoull(at + 1, &at, 16);
	if (strnlen(at, strlen(" r-xp")) < strlen(" r-xp") || at[strlen(" r-")] != 'x')
		return false;
	mapping->offset = strtoull(at + strlen(" r-xp"), &at, 16);

	const unsigned major = (unsigned)strtoul(at, &at, 16);

	if (*at != ':')
		return false;
	mapping->device = makedev(major, (unsigned)strtoul(at + 1, &at, 16));
	mapping->inode = strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	return true;
}

static size_t first_ending_after(const struct module_map *map, uint64_t address)
{
	return COUNT_LEADING(i, map->count, map->items[i].end <= address);
}

void module_map_insert(struct module_map *map, struct mapped_module added)
{
	if (added.start >= added.end)
		return;

	const size_t first = first_ending_after(map, added.start);
	struct mapped_module pieces[3];
	size_t after = first, count = 0;

	while (after < map->count && map->items[after].start < added.end)
		after++;
	if (first < after && map->items[first].start < added.start) {
		pieces[count] = map->items[first];
		pieces[count++].end = added.start;
	}
	pieces[count++] = added;
	if (first < after && map->items[after - 1].end > added.end) {
		pieces[count] = map->items[after - 1];
		pieces[count].offset += added.end - pieces[count].start;
		pieces[count++].start = added.end;
	}
	map->items = reallocate(map->items, map->count + count, sizeof added);
	memmove(map->items + first + count, map->items + after,
	        (map->count - after) * sizeof *pieces);
	memcpy(map->items + first, pieces, count * sizeof *pieces);
	map->count += count - (after - first);
}

const struct mapped_module *module_map_find(const struct module_map *map, uint64_t address)
{
	const size_t at = first_ending_after(map, address);

	return at < map->count && map->items[at].start <= address ? &map->items[at] : NULL;
}

struct module_map module_map_copy(const struct module_map *map)
{
	const struct module_map copy = {reallocate(NULL, map->count, sizeof *map->items),
	                                map->count};

	if (map->count)
		memcpy(copy.items, map->items, map->count * sizeof *map->items);
	return copy;
}

void module_map_clear(struct module_map *map)
{
	free(map->items);
	*map = (struct module_map){0};
}
