/* The executable mappings of one process, as the kernel describes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct code_mapping {
	uint64_t start, end, offset;
	uint64_t inode;
	uint32_t generation; /* of the inode; 0 if it is not known */
	dev_t device;
	const char *path; /* or a name such as "[vdso]", or "" */
};

/* Parses a line of /proc/PID/maps. Returns false unless it maps code. */
bool parse_code_mapping(const char *line, struct code_mapping *mapping);

struct module;

struct mapped_module {
	uint64_t start, end, offset;
	struct module *module; /* NULL for generated code */
};

/* Sorted by address, with no overlaps. A zeroed one is empty. */
struct module_map {
	struct mapped_module *items;
	size_t count;
};

/* As with mmap(), the new range replaces whatever it overlaps. */
void module_map_insert(struct module_map *map, struct mapped_module added);
/* Returns NULL if no code is mapped at the address. */
const struct mapped_module *module_map_find(const struct module_map *map, uint64_t address);
struct module_map module_map_copy(const struct module_map *map);
void module_map_clear(struct module_map *map);
