/* --baseline and --fail-if: what is prepared before the runs, and applied after them. */
#include "run/series.h"

#include "analysis/compare.h"
#include "analysis/job.h"
#include "base/error.h"
#include "report/output/outputs.h"

int checks_prepare(struct checks *checks, const struct repeat_request *request,
                   const struct result *layout)
{
	const bool compares =
		request->baseline || request->versus.count || layout->comparison_count;

	checks->request = request;
	checks->rules = ARENA_NEW(layout->arena, struct rule, request->gates.count);
	for (size_t i = 0; i < request->gates.count; i++) {
		TRY(rule_parse(layout, request->gates.items[i], &checks->rules[i]));
		if (checks->rules[i].relative && !compares)
			return FAIL(EINVAL, "--fail-if '%s': a change needs --baseline or --vs",
			            request->gates.items[i]);
	}
	if (!request->baseline)
		return 0;
	TRY(path_expand(layout->arena, request->baseline, &layout->host, &checks->baseline_path));
	return job_load(layout->arena, &(struct strings){&checks->baseline_path, 1},
	                &checks->baseline);
}

void checks_apply(const struct checks *checks, struct result *result, const struct result *others,
                  size_t other_count)
{
	const struct repeat_request *request = checks->request;
	const double load = result->load;

	/* New comparisons and gates replace those that a saved run has. */
	if (request->baseline || request->gates.count)
		result->gate_count = 0;
	if (request->baseline) {
		result->comparison_count = 0;
		result_compare(result, &checks->baseline, result, checks->baseline_path);
	}
	/* Commands that took turns shared the same load, so it is left out of their comparisons. */
	result->load = 0;
	for (size_t i = 0; i < other_count; i++)
		result_compare(result, result, &others[i], NULL);
	result->load = load;
	for (size_t i = 0; i < request->gates.count; i++)
		rule_apply(&checks->rules[i], result, others, other_count);
}

int series_gate_status(const struct result *result)
{
	const enum gate_outcome worst = worst_gate(result);

	if (worst == GATE_PASSED)
		return 0;
	return worst == GATE_FAILED ? EXIT_GATE : EXIT_PCOUNT;
}
