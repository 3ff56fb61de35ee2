/* The first line is a list of events, and the second a --metric. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "metric/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = {0};
	struct machine machine = {.arena = &arena, .root = ""};
	char *rest = arena_strndup(&arena, (const char *)data, size);
	struct choice choice = {0};
	struct selection selection;

	strings_add(&arena, &choice.events, strsep(&rest, "\n"));
	if (rest)
		strings_add(&arena, &choice.metrics, rest);
	if (!selection_resolve(&machine, &choice, NULL, &selection))
		for (size_t i = 0; i < selection.event_count; i++)
			if (!selection.events[i].absent == !selection.events[i].encoding_count)
				abort();
	arena_free(&arena);
	return 0;
}
