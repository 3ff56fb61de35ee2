/* Adds an encoding to an event, once its name has been resolved to a PMU and terms. */
#pragma once

#include "base/error.h"
#include "event/catalog.h"
#include "event/generic.h"

/*
 * Here and in resolve.c there are three kinds of failure. UNKNOWN sets no message, and the next
 * source of names is tried. ABSENT and -EACCES mean that the event is known, but this machine
 * cannot count it. Anything else is an error in the event's text.
 */
enum { UNKNOWN = -ENOENT, ABSENT = -ENODEV };

static inline bool outcome_is_error(int outcome)
{
	return outcome < 0 && outcome != UNKNOWN && outcome != ABSENT && outcome != -EACCES;
}

/* The context in which a name is resolved: the PMU and terms around it, or a table's entry. */
struct resolve_scope {
	struct catalog *catalog;
	struct arena *arena;
	struct event *event;   /* gets the encodings */
	size_t *term;          /* the number of the next encoding's term */
	const struct pmu *pmu; /* the PMU to count on, or NULL if not yet chosen */
	double weight;
	struct pmu_terms terms; /* these override the name's own terms */
	const char *table_name; /* of the built-in entry that is being expanded */
	unsigned depth;
};

/* In resolve.c: adds all encodings of an event. */
int resolve_spec(const struct resolve_scope *outer, const struct event_spec *spec);

/* Fails with ABSENT and the cause if there is no core PMU, or the translator takes its place. */
int require_core_pmu(const struct resolve_scope *scope);
/* For events with no terms: software, tracepoints, breakpoints. */
int encode_fixed(const struct resolve_scope *scope, struct encoding encoding);
/* Encodes `terms` for scope->pmu, and then applies the scope's terms over them. */
int encode_terms(const struct resolve_scope *scope, const char *terms);
int encode_alias(const struct resolve_scope *scope, const char *name);
int encode_generic(const struct resolve_scope *scope, const struct generic_event *generic);
