/* A bar on standard error while a series runs, if that is the terminal in front of the user. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it shows nothing. */
struct progress {
	bool shown;
	uint64_t done, total;
	uint64_t start_ns, drawn_ns;
};

struct progress progress_begin(uint64_t total);
void progress_step(struct progress *progress);
void progress_end(const struct progress *progress);
