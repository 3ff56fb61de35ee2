/* The words of every note. */
#include <string.h>

#include "report/format.h"
#include "report/report.h"

/*
 * {subjects} is the list of a note's subjects. {times} gives each with its first figure in
 * brackets, and {costs} with that figure in the event's unit. {cause}, {0} and {1} are the cause
 * and the figures of the note's first remark.
 */
static const char *const wordings[NOTE_CODES] = {
	[NOTE_TEXT] = "{cause}",
	[NOTE_SAVED] = "{cause}",

	[NOTE_REFUSED] = "{subjects}: {cause}",
	[NOTE_USER_MODE_ONLY] = "{subjects}: counted in user mode only: {cause}",
	[NOTE_MODES_NOT_SPLIT] = "{subjects}: counted in user and kernel mode, because the kernel "
				 "cannot tell the modes apart for these events",
	[NOTE_FROM_WAIT4] = "{subjects}: taken from wait4 instead, as a total with no intervals",
	[NOTE_WAIT4_MISSES_CHILDREN] = "{subjects}: wait4 does not include children that still run",
	[NOTE_FEW_SAMPLES] =
		"{subjects}: too few samples for an error bound; raise -sample, or use --exact",
	[NOTE_SLOWS_PROGRAM] = "{subjects}: the program runs slower while these are counted, so "
			       "the estimates are too low and have no bound; count without -rotate",
	[NOTE_NO_COUNTER] = "{subjects}: never got a counter; count fewer events, or use --exact",
	[NOTE_CORE_TYPE] = "{subjects}: some of the work ran on a type of core that cannot count "
			   "this; keep to the other cores with -C {cause} or -c {cause}",
	[NOTE_FORK_BIAS] = "the kernel shares counters unfairly among short threads and processes, "
			   "which makes these estimates rough; -rotate 1 shares them fairly",
	[NOTE_RATIO_LIMIT] = "ratios are given for the first {0} events only",

	[NOTE_DETACHED] = "the kernel took the counters off {subjects}, which {cause}",
	[NOTE_WORK_NOT_SEEN] =
		"the counters saw only {0} ms of the command's {1} ms of CPU time; see "
		"MISSED PROCESSES in pcount-methods(7)",
	[NOTE_NOT_WAITED_FOR] =
		"wait4 reports only {1} ms of the command's {0} ms of CPU time, so the resource "
		"usage and the counts from wait4 are too low; see MISSED PROCESSES in "
		"pcount-methods(7)",
	[NOTE_RATE_LOWERED] =
		"a sample took up to {0} ms, so fewer were taken, to leave the program "
		"undisturbed; a rate given with -sample is kept",
	[NOTE_COUNTED_TWICE] =
		"this kernel counted an exiting thread twice for a moment (Linux 5.13 does not). "
		"The totals are corrected, but an interval is too high",
	[NOTE_CPU_OFFLINE] = "CPU {subjects} went offline, and was not counted from then on",
	[NOTE_CPU_ONLINE] = "CPU {subjects} came online, and was not counted",
	[NOTE_LEFT_CHILDREN] = "the command left children running in the background; they were "
			       "counted until the command ended",
	[NOTE_DELAY_NOT_REACHED] = "the run was over before the delay of -D had passed",
	[NOTE_NEVER_ENABLED] =
		"nothing was counted: -D -1 waits for an enable from --control, and none came",
	[NOTE_CONTROL_OF_ONE_EVENT] = "--control was asked to switch one event and did not, as "
				      "pcount switches all events together",
	[NOTE_CONTROL_UNKNOWN] = "--control ignored a command other than enable, disable and ping",
	[NOTE_PINNED_EVENT_LOST] =
		"a pinned event (:D) lost its counter, and could not be read from then on",
	[NOTE_THREADS_MISSED] =
		"the process started threads faster than pcount could attach to them",
	[NOTE_THREADS_WITHOUT_COUNTERS] =
		"some threads could not be given counters: raise ulimit -n",
	[NOTE_NOTHING_TO_ROTATE] = "-rotate had nothing to do: all events count at once",
	[NOTE_EXACT_PASSES] = "--exact ran the command {0} times; each event is from one of them",
	[NOTE_PASSES_DIFFER] =
		"the last of those runs ended differently, so their counts do not belong together",

	[NOTE_PIN_OVERRIDES] = "-C overrides {subjects}",
	[NOTE_THREADS_MOVED] = "{0} of the command's threads did not stay where -C put them: the "
			       "program sets its own affinity, or a CPU was taken away",
	[NOTE_THREADS_SHARED_CPU] =
		"busy threads shared CPU {0} while CPU {1} was idle: helper threads take places in "
		"the list of -C, unless you add --skip {cause}",
	[NOTE_MAY_SEE_ONE_CPU] =
		"CPU {0} was busy and CPU {1} idle: a program that asks for its CPUs after it has "
		"started a thread sees only one, unless --skip leaves the thread that asks "
		"unpinned",
	[NOTE_RUNTIME_NOT_PINNED] =
		"{cause} moves its own work among threads, so its threads may each use all CPUs of "
		"-C; with --skip, they are pinned one by one",
	[NOTE_LEFT_PINNED_CPUS] = "the command moved itself off the CPUs of -C, for {0} ms of CPU "
				  "time; that work {cause}",
	[NOTE_THREAD_LEFT_ITS_CPU] = "threads ran for {0} ms on other CPUs than -C had pinned them "
				     "to; that work was not counted; --per-cpu counts it",
	[NOTE_UNTRACED_TASKS] = "the counters of single threads missed {0} ms of CPU time, as when "
				"io_uring starts threads; --per-cpu counts it",
	[NOTE_NO_EXIT_RECORDS] =
		"this kernel cannot report a new thread's own counts; Linux 6.19 can",
	[NOTE_TASKS_STILL_RAN] =
		"a new thread or process gets its row when it exits. Those that still ran are in "
		"their ancestor's row, which is marked incomplete",
	[NOTE_TASK_RECORDS_LOST] =
		"some records were lost to a full buffer, so a task's work may be in its "
		"ancestor's row: raise ulimit -l, or count fewer events",
	[NOTE_NO_ROOM_FOR_RINGS] =
		"too little memory could be locked to get the counts of every new "
		"task as it exits: raise ulimit -l, or count fewer events",

	[NOTE_SAMPLES_LOST] = "records were lost to a full buffer, and their work is in later "
			      "intervals. A longer period avoids that",
	[NOTE_KERNEL_SAMPLES_DROPPED] = "a sample that falls in kernel code is dropped, and its "
					"work joins the next interval: {cause}",
	[NOTE_LATE_TIMER] =
		"some samples were missed because the timer came late, as when a virtual machine's "
		"host takes the CPU away; their work joins the next interval",
	[NOTE_WORK_IN_ANCESTOR] = "what some threads did after their last sample is in their "
				  "ancestor's last interval: they still ran at the end, or the "
				  "kernel does not report exits (Linux 6.19 does)",
	[NOTE_SAMPLING_DISTURBS] =
		"a sample every {0} us of CPU time seriously disturbs the command, as each sample "
		"takes microseconds; use a longer period",
	[NOTE_THROTTLED] = "the kernel throttled the sampling, which can stop the counters too: "
			   "use a longer period, or raise kernel.perf_event_max_sample_rate",

	[NOTE_NOT_SAMPLED] =
		"{subjects}: cannot be sampled, so there is only a total and no values by function",
	[NOTE_KERNEL_NOT_SAMPLED] =
		"{subjects}: the time in kernel code is in [unsampled]: {cause}",
	[NOTE_MUCH_UNSAMPLED] = "{subjects}: much is in [unsampled], which holds what each thread "
				"did after its last sample; for short runs or threads, raise -F",
	[NOTE_NO_BLOCKED_STACKS] = "the functions that blocked are not known: {cause}",
	[NOTE_STACKS_TRUNCATED] =
		"over 5% of the stacks are cut short, so their outer callers' shares with callees "
		"are too low; those stacks begin with [truncated]",
	[NOTE_PROFILE_SAMPLES_LOST] = "some samples were lost to a full buffer, and their work is "
				      "in [unsampled]; lower -F, or raise ulimit -l",
	[NOTE_PROFILE_RECORDS_LOST] =
		"records of switches and mappings were lost to a full buffer, so the threads' wall "
		"time is incomplete, and some functions may lack their names",
	[NOTE_PROFILE_RATE_LOWERED] = "--profile takes only {0} samples a second, because "
				      "kernel.perf_event_max_sample_rate is {1}",
	[NOTE_PROFILE_THROTTLED] = "the kernel throttled the sampling, which stops the counters "
				   "too: lower -F, or raise kernel.perf_event_max_sample_rate",

	[NOTE_REGIONS_TAKE_COUNTERS] =
		"there are too few counters to count the hardware events twice, so they are "
		"counted in the regions and not for the whole run",
	[NOTE_WAIT4_HAS_NO_REGIONS] = "a count from wait4 is the whole run's: regions have none",
	[NOTE_OVERHEAD] = "the overhead of {cause} was measured and taken off each call: {costs}",
	[NOTE_UNFINISHED_CALLS] =
		"unbalanced calls that began and never ended are left out: {times}",
	[NOTE_STRAY_ENDS] =
		"unbalanced ends, with no begin in the same thread, are ignored: {times}",
	[NOTE_RECURSIVE_CALLS] = "recursive calls count as part of the outermost call: {times}",
	[NOTE_NO_MARKERS] = "no markers were reached: -m needs a program that calls "
			    "pcount_region_begin() and _end(), runs as pcount's user, and keeps "
			    "{cause} in its environment; --function needs no markers",
	[NOTE_OTHER_LIBRARY_VERSION] = "the markers of a program with libpcount {subjects} were "
				       "ignored: link it with this pcount's version, {cause}",
	[NOTE_CALL_HALF_RECORDED] = "{subjects}: a thread was stopped while it recorded a call, so "
				    "only part of that call is counted",
	[NOTE_CALLS_NOT_COUNTED] = "some calls of regions were not counted: {cause}",
	[NOTE_CALLS_LOST_COUNTERS] =
		"some calls of regions were not counted: the program closed the counters' "
		"descriptors, or a pinned event lost its counter",
	[NOTE_FORKS_STILL_RUN] = "forked processes that still run are left out: they report their "
				 "own regions if they reach exit()",

	[NOTE_FUNCTION] = "{subjects}: {cause}",
	[NOTE_FUNCTION_INCOMPLETE] = "{subjects}: its counts are incomplete: {cause}",
	[NOTE_FUNCTIONS_NOT_SEARCHED] =
		"the command ended before its functions could be looked for",
	[NOTE_NEVER_CALLED] = "{subjects} was never called: if it should have been, the compiler "
			      "has inlined it or computed its result in advance (found: {cause})",
	[NOTE_SEVERAL_SYMBOLS] = "{subjects} stands for {cause}",
	[NOTE_SHARED_CODE] = "C libraries share code between memcpy and memmove, so calls of one "
			     "may count as the other's",
	[NOTE_SHORT_CALLS] =
		"calls of {cause} are too short to trace well: the stops in each take {0} us, "
		"which blurs its time and disturbs its caches; markers (-m) cost far less",
	[NOTE_TRACING_ERROR] =
		"{subjects}: marked as estimated where the tracer's stops, or the markers of "
		"overlapping regions, may have moved the value by over 1%",
	[NOTE_TRACER_STOPS] = "the whole run's counts and times include the tracer's {0} stops",
	[NOTE_MARKERS_AND_FUNCTIONS] = "marked regions include the tracer's stops within them, and "
				       "functions include the markers within them",

	[NOTE_STOPPED] = "stopped by {cause}",
	[NOTE_STOPPED_IN_FIRST_RUN] = "stopped by {cause}; the figures are those of that one run",
	[NOTE_STOPPED_AFTER_RUNS] =
		"stopped by {cause}; the figures are those of the finished runs, {0} of {1}",
	[NOTE_FAILURES_IGNORED] =
		"runs that exited with a status other than 0 are included: {times}",
	[NOTE_MORE_RUNS] = "pcount made {0} runs, because {1} did not settle a --fail-if rule",
	[NOTE_GATE_STILL_OPEN] = "{0} runs did not settle a --fail-if rule: allow more with "
				 "--max-runs, widen the limit, or use a quieter measure",
	[NOTE_NO_RANKS] = "the files record no ranks, and were added up as one job; to compare "
			  "two runs, use --baseline",
	[NOTE_PARTLY_COUNTED] = "{subjects}: counted in only some of the {cause}",
	[NOTE_MISSING_RANKS] = "missing ranks: {subjects}; the totals are those of the other {0}",
	[NOTE_FAILED_RANKS] = "ranks that failed: {subjects}",
	[NOTE_RANKS_OF_OTHER_COMMAND] = "ranks that ran another command than the first: {subjects}",
	[NOTE_RANKS_ON_OTHER_CPU] =
		"ranks that ran on another kind of CPU than the first: {subjects}",
	[NOTE_SLOWEST_RANK] =
		"the slowest is rank {subjects}, on {cause}: {0} s, where the median is {1} s",
	[NOTE_RANK_BREAKDOWNS] = "breakdowns within a rank are not merged: see its own file",
	[NOTE_RANK_SERIES] = "a rank's values are the means of its runs, and its intervals are "
			     "those of all its runs",
	[NOTE_RANKS_SHARE_COUNTS] = "what ranks on one host count alike, such as a whole socket's "
				    "events, is taken from the first of them",
	[NOTE_BASELINE_DIFFERS] = "the baseline differs in its {cause}",
	[NOTE_BASELINE_FAILED] = "the baseline's command failed",
	[NOTE_UNMATCHED] =
		"the compared runs differ in their events or regions; only one has {subjects}",
	[NOTE_UNLIKE] = "the compared runs differ in the scope or source of {subjects}, so there "
			"is no verdict",
	[NOTE_SINGLE_RUN] = "a single run gives no interval and no verdict; use -r on both sides",

	[NOTE_RANK_IN_FILE_NAME] = "so that no rank overwrites another's {subjects}, the others "
				   "put their number in that name; %r chooses its place",
	[NOTE_OUTPUT_NOT_WRITTEN] = "PCOUNT_OUTPUT was not written: {cause}",
};

static const char *format_figure(struct arena *arena, double figure)
{
	return figure >= 1000 ? arena_format(arena, "%.0f", figure)
	                      : arena_format(arena, "%.4g", figure);
}

/* "445 instructions", or "12 ns of task-clock" */
static const char *format_cost(struct arena *arena, const struct result *result,
                               const struct remark *remark)
{
	const char *unit = "";

	for (size_t i = 0; i < result->event_count; i++)
		if (!strcmp(result->columns[i].name, remark->subject))
			unit = result->columns[i].unit;
	return arena_format(arena, "%s %s%s%s", format_figure(arena, remark->figures[0]), unit,
	                    *unit ? " of " : "", remark->subject);
}

/* `field` is what follows the opening brace. */
static const char *fill_in(struct arena *arena, const struct result *result,
                           const struct note *note, const char *field)
{
	const bool costs = starts_with(field, "costs}"), times = starts_with(field, "times}");
	struct strings subjects = {0};

	if (starts_with(field, "cause}"))
		return note->remarks->cause;
	if (*field == '0' || *field == '1')
		return format_figure(arena, note->remarks->figures[*field - '0']);
	if (!costs && !times && !starts_with(field, "subjects}"))
		return "{unknown field}";
	for (const struct remark *remark = note->remarks; remark < note->remarks + note->count;
	     remark++)
		strings_add(arena, &subjects,
		            costs   ? format_cost(arena, result, remark)
		            : times ? arena_format(arena, "'%s' (%.0f)", remark->subject,
		                                   remark->figures[0])
		                    : remark->subject);
	return costs ? strings_join(arena, &subjects, ", ") : strings_summary(arena, &subjects);
}

static const char *note_in_words(struct arena *arena, const struct result *result,
                                 const struct note *note)
{
	struct strings pieces = strings_split(arena, wordings[note->remarks->code], '{');

	for (size_t i = 1; i < pieces.count; i++)
		pieces.items[i] =
			arena_format(arena, "%s%s", fill_in(arena, result, note, pieces.items[i]),
		                     strchr(pieces.items[i], '}') + 1);
	return strings_join(arena, &pieces, "");
}

struct strings notes_in_words(struct arena *arena, const struct result *result)
{
	struct strings sentences = {0};

	for (size_t i = 0; i < result->notes.count; i++)
		strings_add(arena, &sentences,
		            note_in_words(arena, result, &result->notes.items[i]));
	return sentences;
}
