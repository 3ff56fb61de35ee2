/*
 * What a user should know beside the numbers. A note is a code and its subjects, such as the
 * events or regions that it is about. report/notes.c has the words for each code.
 */
#pragma once

#include "base/names.h"

enum note_code {
	NOTE_NONE,
	NOTE_TEXT,  /* the cause is the whole note, such as a NOTE line of a group file */
	NOTE_SAVED, /* the same, from a saved run, which holds only the words */
	/* Events */
	NOTE_REFUSED,
	NOTE_USER_MODE_ONLY,
	NOTE_MODES_NOT_SPLIT,
	NOTE_FROM_WAIT4,
	NOTE_WAIT4_MISSES_CHILDREN,
	NOTE_FEW_SAMPLES,
	NOTE_SLOWS_PROGRAM,
	NOTE_NO_COUNTER,
	NOTE_CORE_TYPE,
	NOTE_FORK_BIAS,
	NOTE_RATIO_LIMIT,
	/* The run */
	NOTE_DETACHED,
	NOTE_WORK_NOT_SEEN,
	NOTE_NOT_WAITED_FOR,
	NOTE_RATE_LOWERED,
	NOTE_COUNTED_TWICE,
	NOTE_CPU_OFFLINE,
	NOTE_CPU_ONLINE,
	NOTE_LEFT_CHILDREN,
	NOTE_DELAY_NOT_REACHED,
	NOTE_NEVER_ENABLED,
	NOTE_CONTROL_OF_ONE_EVENT,
	NOTE_CONTROL_UNKNOWN,
	NOTE_PINNED_EVENT_LOST,
	NOTE_THREADS_MISSED,
	NOTE_THREADS_WITHOUT_COUNTERS,
	NOTE_NOTHING_TO_ROTATE,
	NOTE_EXACT_PASSES,
	NOTE_PASSES_DIFFER,
	/* Pinning, and rows of tasks */
	NOTE_PIN_OVERRIDES,
	NOTE_THREADS_MOVED,
	NOTE_THREADS_SHARED_CPU,
	NOTE_MAY_SEE_ONE_CPU,
	NOTE_RUNTIME_NOT_PINNED,
	NOTE_LEFT_PINNED_CPUS,
	NOTE_THREAD_LEFT_ITS_CPU,
	NOTE_UNTRACED_TASKS,
	NOTE_NO_EXIT_RECORDS,
	NOTE_TASKS_STILL_RAN,
	NOTE_TASK_RECORDS_LOST,
	NOTE_NO_ROOM_FOR_RINGS,
	/* --every */
	NOTE_SAMPLES_LOST,
	NOTE_KERNEL_SAMPLES_DROPPED,
	NOTE_LATE_TIMER,
	NOTE_WORK_IN_ANCESTOR,
	NOTE_SAMPLING_DISTURBS,
	NOTE_THROTTLED,
	/* --profile */
	NOTE_NOT_SAMPLED,
	NOTE_KERNEL_NOT_SAMPLED,
	NOTE_MUCH_UNSAMPLED,
	NOTE_NO_BLOCKED_STACKS,
	NOTE_STACKS_TRUNCATED,
	NOTE_PROFILE_SAMPLES_LOST,
	NOTE_PROFILE_RECORDS_LOST,
	NOTE_PROFILE_THROTTLED,
	NOTE_PROFILE_RATE_LOWERED,
	/* Regions */
	NOTE_REGIONS_TAKE_COUNTERS,
	NOTE_WAIT4_HAS_NO_REGIONS,
	NOTE_OVERHEAD,
	NOTE_UNFINISHED_CALLS,
	NOTE_STRAY_ENDS,
	NOTE_RECURSIVE_CALLS,
	NOTE_NO_MARKERS,
	NOTE_OTHER_LIBRARY_VERSION,
	NOTE_CALL_HALF_RECORDED,
	NOTE_CALLS_NOT_COUNTED,
	NOTE_CALLS_LOST_COUNTERS,
	NOTE_FORKS_STILL_RUN,
	/* --function */
	NOTE_FUNCTION,
	NOTE_FUNCTION_INCOMPLETE,
	NOTE_FUNCTIONS_NOT_SEARCHED,
	NOTE_NEVER_CALLED,
	NOTE_SEVERAL_SYMBOLS,
	NOTE_SHARED_CODE,
	NOTE_SHORT_CALLS,
	NOTE_TRACING_ERROR,
	NOTE_TRACER_STOPS,
	NOTE_MARKERS_AND_FUNCTIONS,
	/* Series, jobs and comparisons */
	NOTE_STOPPED,
	NOTE_STOPPED_IN_FIRST_RUN,
	NOTE_STOPPED_AFTER_RUNS,
	NOTE_FAILURES_IGNORED,
	NOTE_MORE_RUNS,
	NOTE_GATE_STILL_OPEN,
	NOTE_PARTLY_COUNTED,
	NOTE_NO_RANKS,
	NOTE_MISSING_RANKS,
	NOTE_FAILED_RANKS,
	NOTE_RANKS_OF_OTHER_COMMAND,
	NOTE_RANKS_ON_OTHER_CPU,
	NOTE_SLOWEST_RANK,
	NOTE_RANK_BREAKDOWNS,
	NOTE_RANK_SERIES,
	NOTE_RANKS_SHARE_COUNTS,
	NOTE_BASELINE_DIFFERS,
	NOTE_BASELINE_FAILED,
	NOTE_UNMATCHED,
	NOTE_UNLIKE,
	NOTE_SINGLE_RUN,
	/* Output */
	NOTE_RANK_IN_FILE_NAME,
	NOTE_OUTPUT_NOT_WRITTEN,
	NOTE_CODES
};

enum { NOTE_FIGURES = 2 };

/* One thing to tell. All but the code may be left out. The texts are copied. */
struct remark {
	enum note_code code;
	const char *subject, *cause;
	double figures[NOTE_FIGURES];
};

/* All remarks with the same code and cause, one for each subject. */
struct note {
	struct remark *remarks;
	size_t count;
};

/* Set the arena, and leave the rest zero. */
struct notes {
	struct arena *arena;
	struct note *items;
	size_t count;
	struct names known;
};

/* A remark that differs from an earlier one only in its figures is dropped. */
void notes_add(struct notes *notes, const struct remark *remark);
/* Appends a note of a saved run as it is. The text is not copied. */
void notes_add_saved(struct notes *notes, const char *text);
void notes_add_all(struct notes *notes, const struct notes *others);

/* NOTE(result, NOTE_REFUSED, .subject = name, .cause = reason); */
#define NOTE(owner, ...) notes_add(&(owner)->notes, &(struct remark){.code = __VA_ARGS__})
