/* Parses perf's event syntax. Nothing here knows which events exist. */
#pragma once

#include <stdint.h>

#include "base/text.h"

enum { MAX_EVENT_TEXT = 1024, MOST_PRECISE = 3 };

/* One item of a list: an event, or the events within a pair of braces. */
struct event_item {
	struct strings events; /* with the braces' modifiers appended */
	struct strings typed;  /* within braces, the same without them */
	bool braced;
};

struct event_items {
	struct event_item *items;
	size_t count;
};

int split_event_list(struct arena *arena, const char *text, struct event_items *list);

struct pmu_term {
	const char *name;  /* in lower case */
	const char *value; /* NULL for a bare word */
};

struct pmu_terms {
	struct pmu_term *items;
	size_t count;
};

/* "event=0x3c,inv" */
int parse_terms(struct arena *arena, const char *text, struct pmu_terms *terms);
struct pmu_terms join_terms(struct arena *arena, const struct pmu_terms *first,
                            const struct pmu_terms *second);

/* HEAD[/TERMS/][:MODIFIERS] */
struct event_spec {
	const char *head; /* an event; before slashes it may also be a PMU */
	bool has_slashes;
	struct pmu_terms terms; /* without name=, percore, period= and freq= */
	const char *label;      /* from name=, or NULL */
	const char *modifiers;
	unsigned modes;
	unsigned precise; /* how many p */
	bool per_core;
};

int parse_spec(struct arena *arena, const char *text, struct event_spec *spec);
bool are_modifiers(const char *text);
/* Always fails, with a message that lists the valid modifiers. */
int bad_modifiers(const char *text);
/* Removes the spaces from a name such as "cpu/event=1, inv/", for display. */
const char *without_spaces(struct arena *arena, const char *text);

struct breakpoint_spec {
	uint64_t address, length;
	uint32_t access;
};

bool is_breakpoint(const char *text);
/* mem:ADDRESS[/LENGTH][:ACCESS] */
int parse_breakpoint(struct arena *arena, const char *text, struct breakpoint_spec *breakpoint);
/* r8010 or r0x8010 */
bool parse_raw_code(const char *text, uint64_t *code);
