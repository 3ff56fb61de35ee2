/* Group files, in LIKWID's format: finding them and taking them apart. */
#pragma once

#include "base/text.h"

/* A line of EVENTSET. */
struct group_event {
	unsigned line;
	const char *alias; /* without its options */
	const char *text;  /* in perf's syntax, options included */
	bool optional;
};

struct group_metric {
	unsigned line;
	const char *name, *unit, *formula;
};

/* One way to measure a group: an EVENTSET, and what follows it up to the next. */
struct variant {
	unsigned line;
	struct strings tables; /* it is for the models that have one of these; none: for all */
	struct group_event *events;
	size_t event_count;
	struct group_metric *metrics;
	size_t metric_count;
	const char *note;    /* for the report, or NULL */
	const char *refusal; /* instead of events: why these models cannot measure it */
};

struct group {
	const char *name;
	int number;                        /* -1 if it has none */
	const char *path;                  /* NULL if it is built in */
	const char *purpose, *explanation; /* SHORT and LONG */
	struct variant *variants;
	size_t variant_count;
};

/* Fills in what the text gives. Failures name the file and line. */
int group_parse(struct arena *arena, const char *text, struct group *group);
/* Fails with the group's file and that line before the last error's words. */
int group_error_at(const struct group *group, unsigned line);

/* By number, name or path: the user's folders first, then the built-in groups. */
int group_find(struct arena *arena, const char *word, struct group *group);
/* The words of -g's lists. */
struct strings group_words(struct arena *arena, const struct strings *lists);
/* The built-in groups by number, then the user's other ones. */
struct strings group_names(struct arena *arena);
