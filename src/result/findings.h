/* What --vs, --baseline and --fail-if found. libpcount has none of these, and links none of it. */
#pragma once

#include "result/codec.h"
#include "result/result.h"

enum verdict { VERDICT_SAME, VERDICT_LOWER, VERDICT_HIGHER, VERDICT_INCONCLUSIVE };

/* One cell of the table, compared between two results. Changes are fractions of `before`. */
struct change {
	enum column_kind kind;
	const char *name, *unit;
	const char *region; /* the row's name; NULL for the total */
	enum status status; /* the worse side's */
	double before, after, change, low, high;
	enum verdict verdict;
	uint64_t runs_needed; /* to decide an inconclusive one; 0 if unknown */
};

struct comparison {
	struct strings command; /* the "after" side */
	const char *baseline;   /* the file that is the "before" side; NULL: the first command is */
	size_t runs_before, runs_after;
	struct change *changes;
	size_t change_count;
};

enum gate_outcome {
	GATE_PASSED,
	GATE_FAILED,
	GATE_UNJUDGED /* what the rule names could not be measured or compared */
};

struct gate {
	const char *rule;   /* as given to --fail-if */
	const char *reason; /* what was found, in words */
	enum gate_outcome outcome;
};

/* Each list ends with NULL. */
extern const char *const verdict_names[];
extern const char *const outcome_names[];

/* Their part of the saved format, and that of --profile, which libpcount lacks too. */
void code_findings(struct codec *codec, struct result *result);
