/*
 * This folder turns the command line into a struct options. options.c has the table of pcount's own
 * options, and validate.c checks which of them go together. perf_stat.c does both for perf stat's
 * dialect, and perf_events.c selects its events. parse.c picks a table by the program's name, and
 * reads argv by it. help.c prints --help and the shell completion scripts. peers.c answers the
 * options of other tools.
 */
#pragma once

#include "cli/perf_events.h"
#include "report/output/outputs.h"
#include "run/request.h"

enum { MAX_RUNS = 1000000, MAX_SAMPLE_HZ = 10000 };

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
	const struct dialect *dialect;
	bool *given; /* for each of its rows */

	/* perf stat's dialect: */
	struct perf_choice perf_choice;
	struct perf_style perf_style;
	uint64_t interval_count;
};

#define FIELD(name) .field = offsetof(struct options, name)
#define REQUEST(name) FIELD(request.name)

/* How an option's argument is parsed, and the type of the field that stores it. */
enum value_kind {
	VALUE_NONE,       /* no field: ask option_given() */
	VALUE_REFUSED,    /* no field: the help says why */
	VALUE_CALL,       /* no field: `call` takes it */
	VALUE_FLAG,       /* bool */
	VALUE_NEGATION,   /* bool: clears the flag of an earlier option */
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
	const char *name; /* the long name, without "--" */
	char letter;      /* the short option, or 0 */
	/* Its name in --help, which also says how to complete it. [=X] is optional. */
	const char *argument;
	const char *help;
	unsigned actions; /* a bit for each action that accepts this option */
	enum value_kind value;
	size_t field; /* its offset in struct options */
	uint64_t low, high;
	bool replaces;           /* a later use drops the texts of an earlier one */
	enum action selects;     /* the action that this option chooses, if any */
	const char *single_dash; /* the tool rabbit's spelling, such as "-Stats" */
	const char *heading;     /* if set, a section of --help starts here */
	int (*call)(struct arena *arena, const char *text, struct options *options);
};

struct dialect {
	const char *name; /* of the program */
	const struct option_row *rows;
	size_t row_count;
	bool last_value_wins; /* otherwise an option may not be given two values */
	/* Rejects options that conflict, and fills in the settings that follow from the others. */
	int (*validate)(struct arena *arena, struct options *options);
	const char *usage, *epilogue; /* before and after the options in --help */
};

extern const struct dialect own_dialect, perf_stat_dialect;

/* No option in `these` may be used with one in `those`. Both are lists of long names. */
struct conflict {
	const char *these, *those, *reason;
};

/* `name` is a long name from the table. */
bool option_given(const struct options *options, const char *name);
/* All spellings of an option, shortest first: "-g", "-group", "--group". */
struct strings option_spellings(struct arena *arena, const struct option_row *row);
/* Whether the next word is the option's argument. */
static inline bool option_needs_argument(const struct option_row *row)
{
	return row->argument && !starts_with(row->argument, "[=");
}

/* The shortest spelling, which messages use. */
const char *option_spelling(struct arena *arena, const struct option_row *row);

int options_parse(struct arena *arena, int argc, char **argv, struct options *options);
int options_validate(struct arena *arena, struct options *options);
/* The first option given that needs a profile, or NULL. */
const struct option_row *options_profile_view(const struct options *options);
int options_check_delay(const struct request *request);
int options_check_conflicts(struct arena *arena, const struct options *options,
                            const struct conflict *list, size_t count);
/* "--topdown is an option of perf stat: use -g TMA", or NULL if no peer has that option. */
const char *answer_peer_option(struct arena *arena, const char *name);

void print_help(struct arena *arena, const struct dialect *dialect);
int print_completion(struct arena *arena, const char *shell);
