/* What another program sends to --control. */
#include "collect/control.h"

#include <stdlib.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct arena arena = {0};
	struct result result;
	struct pass pass = {.arena = &arena, .result = &result};
	struct control control = {.commands = memfd_create("commands", 0), .acks = -1};

	if (pwrite(control.commands, bytes, size, 0) != (ssize_t)size)
		abort();
	result_init(&result, &arena);
	control_add(&pass, &control);

	struct collector *collector = pass.collectors[0];

	collector->start(collector, 0);
	collector->ready(collector);
	collector->stop(collector);
	if (control.length || lseek(control.commands, 0, SEEK_CUR) != (off_t)size)
		abort();
	close(control.commands);
	arena_free(&arena);
	return 0;
}
