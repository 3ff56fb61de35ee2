#include "run/series_judge.h"

#include "base/error.h"
#include "result/compare.h"
#include "result/saved.h"

int judge_open(struct judge *judge, const struct repeat_request *request,
               const struct result *layout)
{
	const bool compares =
		request->baseline || request->versus.count || layout->comparison_count;

	judge->request = request;
	judge->rules = ARENA_NEW(layout->arena, struct rule, request->gates.count);
	for (size_t i = 0; i < request->gates.count; i++) {
		TRY(rule_parse(layout, request->gates.items[i], &judge->rules[i]));
		if (judge->rules[i].relative && !compares)
			return FAIL(EINVAL, "--fail-if '%s': a change needs --baseline or --vs",
			            request->gates.items[i]);
	}
	return request->baseline ? result_load(layout->arena, request->baseline, &judge->baseline)
	                         : 0;
}

void judge_result(const struct judge *judge, struct result *result, const struct result *others,
                  size_t other_count)
{
	const struct repeat_request *request = judge->request;

	/* A saved run's own findings give way to new ones. */
	if (request->baseline || request->gates.count)
		result->gate_count = 0;
	if (request->baseline) {
		result->comparison_count = 0;
		result_compare(result, &judge->baseline, result, request->baseline);
	}
	for (size_t i = 0; i < other_count; i++)
		result_compare(result, result, &others[i], NULL);
	for (size_t i = 0; i < request->gates.count; i++)
		rule_judge(&judge->rules[i], result, others, other_count);
}
