/* The lines of the input are the command, and then the arguments of --sweep. */
#include "run/sweep.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct arena arena = {0};
	const struct strings lines = strings_split(
		&arena, arena_strndup(&arena, (const char *)bytes, MIN(size, 200)), '\n');
	struct request request = {.command = {lines.items, 1},
	                          .repeat.sweeps = {lines.items + 1, lines.count - 1}};

	if (lines.count > 1 && !sweep_expand(&arena, &request) && !request.repeat.point_count)
		abort();
	arena_free(&arena);
	return 0;
}
