#include "translate/runtime/proc_maps.h"

#include <fcntl.h>

#include "translate/runtime/support.h"

/* A line is "start-end rwxp offset major:minor inode   path". */
static void parse_line(struct mapping *mapping)
{
	const char *next = mapping->line;

	mapping->range.start = take_number(&next, 16);
	mapping->range.end = take_number(&next, 16);
	next += sizeof "rwxp";
	mapping->offset = take_number(&next, 16);
	take_number(&next, 16);
	take_number(&next, 16);
	mapping->inode = take_number(&next, 10);
	while (*next == ' ')
		next++;
	mapping->path = next;
}

long visit_mappings(struct mapping *mapping, bool (*visit)(const struct mapping *, uint64_t key),
                    uint64_t key)
{
	const long fd = SYSTEM_CALL(open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	char chunk[PAGE_BYTES] = {0};
	size_t length = 0;
	bool is_done = false;

	if (fd < 0)
		return fd;
	for (long size; !is_done && (size = SYSTEM_CALL(read, fd, chunk, sizeof chunk)) > 0;)
		for (long i = 0; !is_done && i < size; i++) {
			if (chunk[i] == '\n') {
				mapping->line[length] = '\0';
				length = 0;
				parse_line(mapping);
				is_done = visit(mapping, key);
			} else if (length < sizeof mapping->line - 1) {
				mapping->line[length++] = chunk[i];
			}
		}
	SYSTEM_CALL(close, fd);
	return is_done ? 0 : -ESRCH;
}

static bool has_address(const struct mapping *mapping, uint64_t address)
{
	return range_has(mapping->range, address);
}

bool find_mapping(uint64_t address, struct mapping *mapping)
{
	return !visit_mappings(mapping, has_address, address);
}
