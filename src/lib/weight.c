#include "lib/weight.h"

/* In times the markers' own time. Past that, their part hardly matters. */
enum { SHORT_CALL = 32 };

/* Whether some group has had to wait, and each did so for all of this call or none of it. */
static bool can_weigh(const struct counters *counters, const uint64_t *start, const uint64_t *now)
{
	bool shared = false;

	for (size_t i = 0; i < counters->group_count; i++) {
		const size_t enabled = counters->groups[i].offset + WORD_ENABLED;
		const size_t running = counters->groups[i].offset + WORD_RUNNING;
		const uint64_t running_ns = now[running] - start[running];

		if (running_ns && running_ns != now[enabled] - start[enabled])
			return false;
		shared |= now[running] != now[enabled];
	}
	return shared;
}

void weigh_call(const struct recorder *recorder, struct mark *mark, const uint64_t *start)
{
	const struct counters *counters = &recorder->reader.counters;
	uint64_t *now = recorder->now;
	const uint64_t wall_ns = now[recorder->wall] - start[recorder->wall];

	if (!can_weigh(counters, start, now) ||
	    wall_ns > SHORT_CALL * mark->own_cost[recorder->wall])
		return;
	mark->short_ns += wall_ns;

	const uint64_t mean_ns = mark->short_ns / ++mark->short_calls;

	for (size_t i = 0; i < counters->group_count; i++) {
		const size_t enabled = counters->groups[i].offset + WORD_ENABLED;
		const size_t running = counters->groups[i].offset + WORD_RUNNING;

		now[enabled] = start[enabled] + mean_ns;
		if (now[running] != start[running])
			now[running] = start[running] + mean_ns;
	}
}
