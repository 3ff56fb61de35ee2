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

struct group_metric {
	unsigned line;
	const char *name, *unit, *formula;
};

/* One way to measure a group: an EVENTSET and everything up to the next one. */
struct variant {
	unsigned line;
	struct strings tables; /* the models or conditions that it is for; empty means all */
	struct group_event *events;
	size_t event_count;
	struct group_metric *metrics;
	size_t metric_count;
	const char *note;    /* for the report, or NULL */
	const char *refusal; /* from REFUSE: why these models cannot measure the group */
};

struct group {
	const char *name;
	int number;                        /* -1 if it has none */
	const char *path;                  /* NULL if it is built in */
	const char *purpose, *explanation; /* SHORT and LONG */
	struct variant *variants;
	size_t variant_count;
};

/* Parses a group file's text into `group`. Errors name the file and line. */
int group_parse(struct arena *arena, const char *text, struct group *group);
/* Always fails. Puts the group's file and this line number before the current error message. */
int group_error_at(const struct group *group, unsigned line);

/* Finds a group by number, name or path. The user's folders come before the built-in groups. */
int group_find(struct arena *arena, const char *word, struct group *group);
/* Splits the arguments of -g at commas. */
struct strings group_words(struct arena *arena, const struct strings *lists);
/* The built-in groups by number, then the user's other ones. */
struct strings group_names(struct arena *arena);
