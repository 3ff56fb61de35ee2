/* The one table of options. Parsing, --help and shell completion all come from it. */
#pragma once

#include "report/outputs.h"
#include "run/request.h"

enum action {
	ACTION_MEASURE,
	ACTION_FROM,
	ACTION_EXPLAIN,
	ACTION_LIST,
	ACTION_LIST_GROUPS,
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
	uint64_t stats_level, sample_hz, interval_ns;
	uint64_t given; /* a bit for each row of the table */
};

/* How an option's argument is read, and what its field is. */
enum value {
	VALUE_NONE,      /* no field: ask option_given() */
	VALUE_FLAG,      /* bool */
	VALUE_TALLY,     /* unsigned: how often it was given */
	VALUE_BIT,       /* unsigned: sets bit `low` */
	VALUE_TEXT,      /* const char * */
	VALUE_TEXTS,     /* struct strings: one each time */
	VALUE_LIST,      /* struct strings: split at commas */
	VALUE_NUMBER,    /* uint64_t, from low to high */
	VALUE_TIME,      /* uint64_t: nanoseconds, at least low */
	VALUE_TIME_OR_MS /* the same; a bare number is milliseconds */
};

struct option_row {
	const char *name;     /* after two dashes */
	char letter;          /* after one, or 0 */
	const char *argument; /* as --help shows it; completion goes by it too */
	const char *help;
	unsigned actions; /* a bit for each action that it bears on */
	enum value value;
	size_t field; /* its offset in struct options */
	uint64_t low, high;
	enum action selects; /* unless ACTION_MEASURE */
	const char *rabbit;  /* its word with one dash, if rabbit has it */
	const char *heading; /* of the section of --help that it begins */
};

extern const struct option_row option_table[];
extern const size_t option_count;

/* By its long name, which must be in the table. */
bool option_given(const struct options *options, const char *name);
/* Shortest first, which is how users know it: "-g", "-group", "--group". */
struct strings option_spellings(struct arena *arena, const struct option_row *row);
const char *option_spelling(struct arena *arena, const struct option_row *row);

int options_parse(struct arena *arena, int argc, char **argv, struct options *options);
/* Refuses what does not go together, and works out what follows from the rest. */
int options_validate(struct arena *arena, struct options *options);

void print_help(struct arena *arena);
int print_completion(struct arena *arena, const char *shell);
