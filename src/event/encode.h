/* Adds one counter to an event, once its name has led to a PMU and terms. */
#pragma once

#include "base/error.h"
#include "event/catalog.h"
#include "event/generic.h"

/*
 * Here and in resolve.c, a failure is one of three kinds. UNKNOWN leaves no message, so that the
 * next source can be asked. ABSENT and -EACCES say why this machine cannot count a known event.
 * Anything else is an error in the text.
 */
enum { UNKNOWN = -ENOENT, ABSENT = -ENODEV };

/* An event under construction. */
struct draft {
	struct catalog *catalog;
	struct arena *arena;
	struct event *event;
	size_t term; /* of the next encoding */
};

/* What the text around a name means for it. */
struct scope {
	const struct pmu *pmu; /* the one to count on; NULL until that is settled */
	double weight;
	struct pmu_terms terms; /* to set over the name's own */
	const char *table_name; /* of the built-in entry that is being expanded */
	unsigned depth;
};

/* For events with no terms: software, tracepoints, breakpoints. */
int encode_fixed(struct draft *draft, const struct scope *scope, struct encoding encoding);
/* On scope.pmu: these terms, then the scope's. */
int encode_terms(struct draft *draft, const struct scope *scope, const char *terms);
int encode_alias(struct draft *draft, const struct scope *scope, const char *name);
int encode_generic(struct draft *draft, const struct scope *scope, const struct generic *generic);
