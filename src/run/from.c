/* --from: loads saved runs, and applies the parts of the request that need no new run. */
#include "run/series.h"

#include "analysis/job.h"
#include "analysis/profile.h"
#include "base/error.h"
#include "base/number.h"

static int parse_ids(struct arena *arena, const struct strings *words, const long **ids)
{
	long *const parsed = ARENA_NEW(arena, long, words->count);

	for (size_t i = 0; i < words->count; i++) {
		uint64_t id;

		TRY(parse_unsigned(words->items[i], 1, INT32_MAX, &id));
		parsed[i] = (long)id;
	}
	*ids = parsed;
	return 0;
}

/* Applies -t, -p, -D and --for to a saved profile. */
static int cut_saved_run(const struct request *request, struct result *result)
{
	const struct target_options *target = &request->target;
	const double from_s = (double)request->delay_ns / NS_PER_S;
	struct profile_filter filter = {
		.thread_count = target->tids.count,
		.process_count = target->pids.count,
		.from_s = from_s,
		.to_s = request->duration_ns ? from_s + (double)request->duration_ns / NS_PER_S
	                                     : 0};

	if (!filter.thread_count && !filter.process_count && !request->delay_ns &&
	    !request->duration_ns)
		return 0;
	TRY(parse_ids(result->arena, &target->tids, &filter.threads));
	TRY(parse_ids(result->arena, &target->pids, &filter.processes));
	return profile_cut(result, filter);
}

int series_load(const struct strings *paths, const struct request *request, struct arena *arena,
                struct result *result)
{
	struct checks checks;

	TRY(job_load(arena, paths, result));
	TRY(cut_saved_run(request, result));
	TRY(checks_prepare(&checks, &request->repeat, result));
	checks_apply(&checks, result, NULL, 0);
	return 0;
}
