/*
 * A source of counts says which events it can count, and gives their values when asked. There are
 * three: perf_event_open (counting.c), the translator (translated.c) and wait4 (rusage.c). Each
 * event is taken from the first source that can count it, and nothing else knows which that is.
 */
#pragma once

#include "collect/collector.h"

/* The interval that a reading ends. */
struct read_request {
	uint64_t duration_ns;
	uint64_t period_ns; /* of the intervals; 0 if the pass is one interval */
	bool ends_turn;     /* -rotate moves on to the next events */
	bool is_last;
	bool tasks_run; /* some of the counted tasks may still be running */
};

/* Embed it first in the source's own struct. It has either `read` or `total`. */
struct source {
	struct collector collector;
	/* Called once all collectors are open. */
	bool (*can_count)(const struct source *self, size_t event);
	/*
	 * Returns the counts since the last call: one for each event, and then as many for each of
	 * the pass's interval rows. They are valid until the next call.
	 */
	const struct scaled_count *(*read)(struct source *self, const struct read_request *request);
	/* Returns an event's count for the whole pass, once that has ended. */
	struct scaled_count (*total)(const struct source *self, size_t event);
};

/* Adds a source, which is also a collector. Returns its struct, otherwise zeroed. */
void *source_add(struct pass *pass, size_t size, struct source calls);
/* Chooses each event's source, and marks the columns that will have only a total. */
void sources_choose(struct pass *pass);
/* Reads all sources, and returns their counts in the shape that `read` has. */
const struct scaled_count *sources_read(struct pass *pass, const struct read_request *request);
/* Fills the columns that have only a total. */
void sources_finish(const struct pass *pass);
