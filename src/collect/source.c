/* Gives each event its source, and combines the sources' readings. */
#include "collect/source.h"

#include <assert.h>

struct sources {
	struct source **items;
	size_t count;
	const struct source **of_event; /* NULL where no source can count the event */
	struct scaled_count *counts;    /* of the last reading */
};

void *source_add(struct pass *pass, size_t size, struct source calls)
{
	struct source *source = collector_add(pass, size, calls.collector);

	assert(!calls.read != !calls.total);
	calls.collector = source->collector;
	*source = calls;
	if (!pass->sources)
		pass->sources = ARENA_NEW(pass->arena, struct sources, 1);
	*ARENA_PUSH(pass->arena, pass->sources->items, pass->sources->count) = source;
	return source;
}

static const struct source *first_able(const struct sources *sources, size_t event)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i]->can_count(sources->items[i], event))
			return sources->items[i];
	return NULL;
}

static size_t counts_in_reading(const struct pass *pass)
{
	return (1 + pass->interval_rows.count) * pass->result->event_count;
}

void sources_choose(struct pass *pass)
{
	struct sources *sources = pass->sources;
	struct result *result = pass->result;

	sources->of_event = ARENA_NEW(pass->arena, const struct source *, result->event_count);
	sources->counts = ARENA_NEW(pass->arena, struct scaled_count, counts_in_reading(pass));
	for (size_t i = 0; i < counts_in_reading(pass); i++)
		sources->counts[i].value = NAN;
	for (size_t i = 0; i < result->event_count; i++) {
		const struct source *source = sources->of_event[i] = first_able(sources, i);
		struct column *column = &result->columns[i];

		if (!source || !source->total)
			continue;
		/* This overrides the kernel's refusal. Such a total always covers both modes. */
		result->total->cells[i].status = STATUS_EXACT;
		column->total_only = column->user = column->kernel = true;
	}
}

const struct scaled_count *sources_read(struct pass *pass, const struct read_request *request)
{
	const struct sources *sources = pass->sources;
	const size_t event_count = pass->result->event_count, length = counts_in_reading(pass);

	for (size_t i = 0; i < sources->count; i++) {
		struct source *source = sources->items[i];
		const struct scaled_count *own =
			source->read ? source->read(source, request) : NULL;

		for (size_t event = 0; own && event < event_count; event++)
			for (size_t at = event; sources->of_event[event] == source && at < length;
			     at += event_count)
				sources->counts[at] = own[at];
	}
	return sources->counts;
}

void sources_finish(const struct pass *pass)
{
	for (size_t i = 0; i < pass->result->event_count; i++) {
		const struct source *source = pass->sources->of_event[i];
		struct cell *cell = &pass->result->total->cells[i];

		if (!source || !source->total)
			continue;

		const struct scaled_count count = source->total(source, i);

		cell->distribution = NULL;
		cell_set_count(cell, &count);
	}
}
