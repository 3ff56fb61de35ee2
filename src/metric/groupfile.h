/* Finds and parses group files, which are in LIKWID's format. */
#pragma once

#include "base/text.h"

/* A line of EVENTSET. */
struct group_event {
	unsigned line;
	const char *alias; /* without its options */
	const char *text;  /* in perf's syntax, options included */
	bool optional;
};

/* A metric, or a line NAME = FORMULA that only other formulas use. */
struct group_formula {
	unsigned line;
	const char *name, *unit, *text;
	size_t indent;
	const char *parent; /* in a TREE, the metric that it is indented below; else NULL */
};

struct group_formulas {
	struct group_formula *items;
	size_t count;
};

/* A section METRICS or TREE, which several event sets may share. */
struct group_metrics {
	struct group_formulas shown, definitions;
	bool is_tree;
};

/* One way to measure a group: an EVENTSET and everything up to the next one. */
struct variant {
	unsigned line;
	struct strings tables; /* the models or conditions that it is for; empty means all */
	struct group_event *events;
	size_t event_count;
	struct group_formulas definitions; /* they come before those of the metrics */
	struct group_metrics metrics;
	bool top_level_only; /* of its tree */
	const char *note;    /* for the report, or NULL */
	const char *refusal; /* from REFUSE: why these models cannot measure the group */
};

struct group {
	const char *name;
	int number;                        /* -1 if it has none */
	const char *path;                  /* NULL if it is built in */
	const char *purpose, *explanation; /* SHORT and LONG */
	struct strings breakdown; /* the kinds of row that it wants on whole CPUs: "core" */
	struct variant *variants;
	size_t variant_count;
	struct group_formulas thresholds; /* by the names of metrics */
};

/* Parses a group file's text into `group`. Errors name the file and line. */
int group_parse(struct arena *arena, const char *text, struct group *group);
/* Always fails. Puts the group's file and this line number before the current error message. */
int group_error_at(const struct group *group, unsigned line);

/* The formula of that name, or NULL. */
const struct group_formula *group_formula_named(const struct group_formulas *formulas,
                                                const char *name);

/* The text of a built-in group, or NULL. */
const char *group_built_in_text(struct arena *arena, const char *name);
/*
 * Finds a group by number, name or path. The user's folders come before the built-in groups. The
 * word may also be LIKWID's short form, a list of EVENT:COUNTER.
 */
int group_find(struct arena *arena, const char *word, struct group *group);
/* Splits the arguments of -g at commas, but keeps a short form whole. */
struct strings group_words(struct arena *arena, const struct strings *lists);
/* The built-in groups by number, then the user's other ones. */
struct strings group_names(struct arena *arena);
