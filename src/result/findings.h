/* What --vs, --baseline and --fail-if found. libpcount has none of these, and links none of it. */
#pragma once

#include "result/codec.h"
#include "result/result.h"

enum verdict { VERDICT_SAME, VERDICT_LOWER, VERDICT_HIGHER, VERDICT_INCONCLUSIVE };

/* What keeps a change from being taken as it stands. */
enum caveat {
	CAVEAT_NONE,
	CAVEAT_LOAD, /* its intervals are widened, as other programs may have delayed a side */
	/* From here on there is no change and no verdict. */
	CAVEAT_UNLIKE,     /* the sides differ in its scope or source */
	CAVEAT_TRANSLATOR, /* a side includes the translator's own work */
	CAVEAT_OTHER_CPU,  /* --instrument showed the sides different CPUs */
};

/* A confidence interval. Both ends are NAN if there is none. */
struct range {
	double low, high;
};

/* One cell of the table, compared between two results. Changes are fractions of `before`. */
struct change {
	enum column_kind kind;
	const char *name, *unit;
	const char *region; /* the row's name; NULL for the total */
	enum status status; /* the worse side's */
	double before, after, change;
	struct range ci95, ci999; /* the second is for gates, and pcount 1.0.0 did not save it */
	enum verdict verdict;
	uint64_t runs_needed; /* to decide an inconclusive one; 0 if unknown */
	const char *module;   /* of a function, whose name is in `region`; else NULL */
	const char *file;     /* of a line in that function; else NULL */
	uint32_t line;
	enum caveat caveat;
	/* If only one side has several runs, the 95% bound that their spread gives the change. */
	double noise95;
};

/* Whether the runs have shown that it rose or fell. */
static inline bool change_is_clear(const struct change *change)
{
	return change->verdict == VERDICT_LOWER || change->verdict == VERDICT_HIGHER;
}

struct comparison {
	struct strings command; /* the "after" side */
	const char *baseline;   /* the file that is the "before" side; NULL: the first command is */
	const char *name, *baseline_name; /* from --name; may be NULL */
	bool baseline_failed;
	size_t runs_before, runs_after;
	struct change *changes;
	size_t change_count;
	/* Under --profile. The first few changed most, and are shown. The rest are for gates. */
	struct change *functions;
	size_t function_count, listed_functions;
	struct change *lines; /* those that changed, in exact profiles */
	size_t line_count;
	struct profile *other; /* of the side that is not the result's own; may be NULL */
};

/* From best to worst. */
enum gate_outcome {
	GATE_PASSED,
	GATE_OPEN, /* unjudged too, but more runs may settle it */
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
extern const char *const caveat_names[];
extern const char *const outcome_names[];

/* Their part of the saved format, and that of --profile, which libpcount lacks too. */
void code_findings(struct codec *codec, struct result *result);
