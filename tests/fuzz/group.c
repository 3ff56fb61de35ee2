/* A user's group file, from its text to selected events and metrics. */
#include <stdint.h>

#include "metric/select.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = {0};
	struct machine machine = {.arena = &arena, .root = "/nonexistent"};
	struct selection selection = {.arena = &arena, .catalog = catalog_make(&machine, false)};
	struct group group = {.name = "FUZZ", .path = "fuzz.txt"};

	if (!group_parse(&arena, arena_strndup(&arena, (const char *)data, size), &group))
		select_group(&selection, &group, "FUZZ");
	arena_free(&arena);
	return 0;
}
