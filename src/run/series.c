#include "run/series.h"

#include "result/saved.h"

int series_run(struct session *session, const struct request *request, struct arena *arena,
               struct result *result)
{
	return session_run(session, &request->command, arena, result);
}

int series_load(const struct strings *paths, const struct request *request, struct arena *arena,
                struct result *result)
{
	(void)request;
	return result_load(arena, paths->items[0], result);
}

int series_gate_status(const struct result *result)
{
	int status = 0;

	for (size_t i = 0; i < result->gate_count; i++) {
		if (result->gates[i].unjudged)
			return EXIT_PCOUNT;
		if (result->gates[i].failed)
			status = EXIT_GATE;
	}
	return status;
}
