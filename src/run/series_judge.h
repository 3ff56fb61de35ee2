/* --baseline and --fail-if, for runs that are made now and for saved ones. */
#pragma once

#include "analysis/gate.h"
#include "run/request.h"

struct judge {
	const struct repeat_request *request;
	const char *baseline_path;
	char *baseline;     /* its text, until judge_result() */
	struct rule *rules; /* one per --fail-if */
};

/* Finds what is wrong with the request before anything runs. `layout` lends its arena. */
int judge_open(struct judge *judge, const struct repeat_request *request,
               const struct result *layout);
/* Compares the result with the baseline and with those of --vs, and adds the gates. */
int judge_result(const struct judge *judge, struct result *result, const struct result *others,
                 size_t other_count);
