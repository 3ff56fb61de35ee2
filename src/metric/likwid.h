/* What LIKWID's group files mean by the names of counters, such as PMC0:EDGEDETECT and MBOX2C0. */
#pragma once

#include "event/catalog.h"

/* The event in perf's syntax, with the counter's options, which may be NULL, as its terms. */
const char *likwid_with_options(struct arena *arena, const char *event, char *options);
/* The event that FIXCn counts even if a file does not list it. NULL for any other word. */
const char *likwid_fixed_counter(const char *word);
/* For a line such as "TMA0 RETIRING", the formula of that share of the slots; else NULL. */
const char *likwid_topdown_share(const char *alias, const char *event);

/* Whether the text begins as EVENT:COUNTER,... does, and is not the name of a file. */
bool likwid_is_short_form(const char *text);
int likwid_short_form_as_file(struct arena *arena, const char *text, char **file);

/* MBOX2C0 is a counter of box 2 of the kind MBOX. */
struct likwid_box {
	const char *kind; /* NULL if the alias has another form */
	unsigned long number;
};

struct likwid_box likwid_box_of(struct arena *arena, const char *alias);
/* The tables' name for that event on that kind of box, or NULL if they have none. */
const char *likwid_box_event(struct catalog *catalog, struct likwid_box box, const char *text);
bool likwid_is_box(struct catalog *catalog, struct likwid_box box, const struct pmu *pmu);
