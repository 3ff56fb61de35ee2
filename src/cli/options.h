/*
 * This folder turns the command line into a struct options. options.c has the one table of options.
 * parse.c reads argv by that table, validate.c checks which options go together, and help.c prints
 * --help and the shell completion scripts from it.
 */
#pragma once

#include "report/outputs.h"
#include "run/request.h"

enum action {
	ACTION_MEASURE,
	ACTION_FROM,
	ACTION_EXPLAIN,
	ACTION_LIST,
	ACTION_LIST_GROUPS,
	ACTION_IMPORT,
	ACTION_TOPOLOGY,
	ACTION_DOCTOR,
	ACTION_COMPLETION,
	ACTION_HELP,
	ACTION_VERSION,
};

/* A parsed command line. */
struct options {
	enum action action;
	struct request request;
	struct output_options output;
	const char *sysroot, *pattern, *shell;
	struct strings imports;
	uint64_t stats_level, sample_hz, interval_ns;
	bool *given; /* for each row of option_table */
};

/* How an option's argument is parsed, and the type of the field that stores it. */
enum value {
	VALUE_NONE,       /* no field: ask option_given() */
	VALUE_FLAG,       /* bool */
	VALUE_COUNT,      /* unsigned: how often it was given */
	VALUE_BIT,        /* unsigned: sets bit `low` */
	VALUE_TEXT,       /* const char * */
	VALUE_TEXTS,      /* struct strings: one for each use of the option */
	VALUE_LIST,       /* struct strings: split at commas */
	VALUE_NUMBER,     /* uint64_t, from low to high */
	VALUE_TIME,       /* uint64_t: nanoseconds, at least low */
	VALUE_TIME_OR_MS, /* the same; a bare number is milliseconds */
	VALUE_DELAY       /* the same, or -1 for DELAY_UNTIL_ENABLED */
};

struct option_row {
	const char *name;     /* the long name, without "--" */
	char letter;          /* the short option, or 0 */
	const char *argument; /* its name in --help, which also chooses how to complete it */
	const char *help;
	unsigned actions; /* a bit for each action that accepts this option */
	enum value value;
	size_t field; /* its offset in struct options */
	uint64_t low, high;
	enum action selects;     /* the action that this option chooses, if any */
	const char *single_dash; /* the tool rabbit's spelling, such as "-Stats" */
	const char *heading;     /* if set, a section of --help starts here */
};

extern const struct option_row option_table[];
extern const size_t option_count;

/* `name` is a long name from the table. */
bool option_given(const struct options *options, const char *name);
/* All spellings of an option, shortest first: "-g", "-group", "--group". */
struct strings option_spellings(struct arena *arena, const struct option_row *row);
/* The shortest spelling, which messages use. */
const char *option_spelling(struct arena *arena, const struct option_row *row);

int options_parse(struct arena *arena, int argc, char **argv, struct options *options);
/* Rejects options that conflict, and fills in the settings that follow from the others. */
int options_validate(struct arena *arena, struct options *options);

void print_help(struct arena *arena);
int print_completion(struct arena *arena, const char *shell);
