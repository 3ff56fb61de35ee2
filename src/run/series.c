/* Makes the runs of a series in a balanced order, and more of them while a gate is open. */
#include "run/series.h"

#include <stdlib.h>

#include "analysis/merge.h"
#include "analysis/profile.h"
#include "base/error.h"
#include "base/shell.h"
#include "run/sweep.h"
#include "sys/clock.h"
#include "sys/files.h"

enum { RUNS_TO_COMPARE = 10 };
/* Instrumented counts that agree to this fraction in so many runs need no more. */
enum { RUNS_IF_STEADY = 3 };
#define STEADY 1e-4
/* Without --max-runs, these limit the further runs for an open gate. */
enum { MOST_GROWTH = 16 };
#define LONGEST_EXTENSION_NS (600 * NS_PER_S)

/* A command and its runs. */
struct candidate {
	struct strings command;
	const char *pre, *post;
	struct cpulist pin;  /* empty unless a sweep sets it */
	const char *name;    /* may be NULL */
	int exit_code;       /* of its last run */
	uint64_t failures;   /* those that --ignore-failure accepted */
	struct result first; /* its arena is NULL until that run has been made */
	struct merge *merge; /* NULL until a run has succeeded, and for a single run */
	struct result sum;
};

/* Why a series ended early, and the exit status to report for that. */
struct stop {
	const char *cause; /* NULL while all goes well */
	const char *exit_of;
	int exit_code, exit_signal;
};

struct series {
	struct session *session;
	const struct repeat_request *request;
	struct arena *arena;
	struct strings command; /* as it was given */
	struct candidate *candidates;
	size_t candidate_count;
	const struct candidate *current; /* the one that is being measured */
	uint64_t runs; /* of each; 0 for a single run, which is reported as it is */
	uint64_t rounds_made;
	uint64_t deadline_ns; /* no round begins after it */
	bool may_stop_early;  /* no number of runs was given, and times get no verdict */
	double load;          /* NAN until it is sampled, and 0 if it is not wanted */
	bool shows_progress;
	struct progress progress;
	struct stop stop;
	bool stopped_between_passes; /* by a hook, so the last pass has had its --post */
};

static int list_points(struct series *series)
{
	series->candidate_count = series->request->point_count;
	series->candidates = ARENA_NEW(series->arena, struct candidate, series->candidate_count);
	for (size_t i = 0; i < series->candidate_count; i++) {
		const struct sweep_point *point = &series->request->points[i];
		struct candidate *candidate = &series->candidates[i];

		*candidate = (struct candidate){point->point.command, point->pre, point->post,
		                                .name = point->label};
		if (point->pin)
			TRY(session_resolve_pin(series->session, point->pin, &candidate->pin));
	}
	return 0;
}

static int list_commands(struct series *series)
{
	const struct strings *versus = &series->request->versus;

	series->candidate_count = 1 + versus->count;
	series->candidates = ARENA_NEW(series->arena, struct candidate, series->candidate_count);
	for (size_t i = 0; i < series->candidate_count; i++)
		series->candidates[i] = (struct candidate){
			series->command, .pre = hook_for(&series->request->pre, i),
			.post = hook_for(&series->request->post, i)};
	for (size_t i = 0; i < series->request->names.count; i++)
		series->candidates[i].name = series->request->names.items[i];
	for (size_t i = 0; i < versus->count; i++)
		if (split_words(series->arena, versus->items[i],
		                &series->candidates[1 + i].command) < 0)
			return FAIL(EINVAL, "--vs '%s': %s", versus->items[i], error_message());
	return 0;
}

static void stop(struct series *series, struct stop why)
{
	if (!series->stop.cause)
		series->stop = why;
}

/* Stops the series if the command failed, or if a signal has asked pcount to end. */
static bool check_outcome(struct series *series, const struct result *outcome, const char *what,
                          const struct strings *command)
{
	struct arena *arena = series->arena;
	const int interruption = session_interrupted(series->session);
	/* The report's heading names this command, so its exit needs no name. */
	const bool is_own =
		command == &series->candidates->command && !series->request->point_count;

	if (result_failed(outcome)) {
		const char *who = arena_format(arena, "%s %s", what, command_line(arena, command));
		const char *how =
			notes_have(&outcome->notes, NOTE_TIMED_OUT) ? "timeout" : "failure";
		const char *cause = interruption ? "an interruption"
		                                 : arena_format(arena, "the %s of %s", how, who);

		stop(series, (struct stop){cause, is_own ? NULL : who, outcome->exit_code,
		                           outcome->exit_signal});
	} else if (interruption) {
		stop(series, (struct stop){"an interruption", "pcount", -1, interruption});
	}
	return !series->stop.cause;
}

/* A hook is shown as its script, and a warm-up as itself. */
static int run_uncounted(struct series *series, const struct strings *command, const char *what,
                         const struct strings *shown)
{
	SCRATCH_ARENA(scratch);
	struct result outcome;

	result_init(&outcome, &scratch);
	TRY(session_run_uncounted(series->session, command, shown != command, &outcome));
	check_outcome(series, &outcome, what, shown);
	return 0;
}

static int run_hook(struct series *series, const char *script, const char *option)
{
	const char *words[] = {"/bin/sh", "-c", script};

	if (!script || session_interrupted(series->session))
		return 0;
	return run_uncounted(series, &(struct strings){words, LENGTH(words)}, option,
	                     &(struct strings){&script, 1});
}

/* Each pass of --exact gets the hooks, so that all start from the same state. */
static int run_hooks_between_passes(void *context, bool *goes_on)
{
	struct series *series = context;

	TRY(run_hook(series, series->current->post, "--post"));
	if (!series->stop.cause)
		TRY(run_hook(series, series->current->pre, "--pre"));
	*goes_on = !series->stop.cause;
	series->stopped_between_passes = !*goes_on;
	return 0;
}

/* The first run is kept, since the merged result borrows from it. */
static int run_counted(struct series *series, struct candidate *candidate)
{
	SCRATCH_ARENA(scratch);
	struct result run;

	series->current = candidate;
	TRY(session_run(series->session, &candidate->command,
	                &(struct between_passes){run_hooks_between_passes, series},
	                candidate->merge ? &scratch : series->arena, &run));
	run.name = candidate->name;
	if (!candidate->merge)
		candidate->first = run;
	if (!series->runs || !check_outcome(series, &run, "a run of", &candidate->command))
		return 0;
	if (!candidate->merge)
		candidate->merge = merge_begin(&candidate->sum, &run, MERGE_RUNS);
	merge_add(candidate->merge, &run, NULL);
	profile_merge_add(&candidate->sum, &run);
	candidate->exit_code = run.exit_code;
	candidate->failures += run.exit_ignored;
	return 0;
}

static int run_candidate(struct series *series, struct candidate *candidate, bool counted)
{
	TRY(run_hook(series, candidate->pre, "--pre"));
	if (series->stop.cause)
		return 0;
	if (candidate->pin.count)
		session_pin(series->session, &candidate->pin);
	if (counted)
		TRY(run_counted(series, candidate));
	else
		TRY(run_uncounted(series, &candidate->command, "a warm-up run of",
		                  &candidate->command));
	progress_step(&series->progress);
	return series->stopped_between_passes ? 0 : run_hook(series, candidate->post, "--post");
}

/* Each round is followed by its reverse, and each such pair starts one command later: ABBABAAB. */
static size_t candidate_at(uint64_t round, size_t place, size_t count)
{
	return (round / 2 + (round % 2 ? count - 1 - place : place)) % count;
}

static int run_round(struct series *series, uint64_t round, bool counted)
{
	const size_t count = series->candidate_count;

	for (size_t place = 0; place < count && !series->stop.cause; place++)
		TRY(run_candidate(series, &series->candidates[candidate_at(round, place, count)],
		                  counted));
	return 0;
}

/* Keeps the most running tasks of other programs, or 0 if they were ever all asleep. */
static void sample_load(struct series *series)
{
	SCRATCH_ARENA(scratch);

	if (series->load == 0)
		return;

	const char *text = sys_read(&scratch, LIVE_ROOT, "/proc/loadavg") ?: "";
	const struct strings fields = strings_split(&scratch, text, ' ');
	const double others = fields.count > 3 ? strtod(fields.items[3], NULL) - 1 : 0;

	series->load = others > 0 ? fmax(series->load, others) : 0;
}

static bool is_steady(const struct candidate *candidate)
{
	const struct result *sum = &candidate->sum;

	for (size_t i = 0; i < sum->event_count; i++) {
		const struct spread *runs = sum->total->cells[i].spread;

		for (size_t run = 1; sum->columns[i].instrumented && run < runs->count; run++)
			if (fabs(runs->values[run] - runs->values[0]) > STEADY * runs->values[0])
				return false;
	}
	return true;
}

/* Ends the planned runs here if no command's counts have varied. An open gate still gets more. */
static void stop_if_steady(struct series *series)
{
	if (!series->may_stop_early || series->stop.cause || series->rounds_made != RUNS_IF_STEADY)
		return;
	for (size_t i = 0; i < series->candidate_count; i++)
		if (!is_steady(&series->candidates[i]))
			return;
	series->runs = RUNS_IF_STEADY;
}

static bool goes_on(const struct series *series)
{
	return !series->stop.cause && monotonic_ns() < series->deadline_ns;
}

/* If a later run cannot be started, the runs so far are still reported. */
static int run_rounds(struct series *series, uint64_t warmups)
{
	int error = 0;

	if (series->shows_progress)
		series->progress =
			progress_begin((warmups + MAX(series->runs, 1) - series->rounds_made) *
		                       series->candidate_count);
	for (uint64_t round = 0; !error && round < warmups && goes_on(series); round++)
		error = run_round(series, round, false);
	sample_load(series);
	while (!error && series->rounds_made < MAX(series->runs, 1) && goes_on(series)) {
		error = run_round(series, series->rounds_made++, true);
		sample_load(series);
		if (!error)
			stop_if_steady(series);
	}
	progress_end(&series->progress);
	if (!error || !series->candidates->first.arena)
		return error;
	stop(series, (struct stop){arena_format(series->arena, "an error (%s)", error_message()),
	                           "pcount", session_failure_status(series->session), 0});
	return 0;
}

static void note_stop(const struct series *series, struct result *result)
{
	result->exit_code = series->stop.exit_code;
	result->exit_signal = series->stop.exit_signal;
	result->exit_of = series->stop.exit_of;
	result->exit_ignored = false;
	if (result->runs)
		NOTE(result, NOTE_STOPPED_AFTER_RUNS, .cause = series->stop.cause,
		     .figures = {(double)result->runs, (double)series->runs});
	else
		NOTE(result,
		     series->runs && series->candidates->first.arena ? NOTE_STOPPED_IN_FIRST_RUN
		                                                     : NOTE_STOPPED,
		     .cause = series->stop.cause);
}

static void merge_candidate(const struct candidate *candidate, struct result *merged)
{
	merge_so_far(candidate->merge, merged);
	profile_merge_end(merged);
	result_finish(merged);
	merged->exit_code = candidate->exit_code;
	merged->exit_ignored = candidate->exit_code > 0;
	if (candidate->failures)
		NOTE(merged, NOTE_FAILURES_IGNORED, .figures = {(double)candidate->failures},
		     .subject =
		             candidate->name ?: command_line(merged->arena, &candidate->command));
}

static void add_points(const struct series *series, const struct result *merged, size_t count,
                       struct result *result)
{
	clear_for_points(result);
	result->command = series->command;
	result->name = NULL;
	for (size_t i = 0; i < count; i++) {
		struct row *row = row_add_part(result, ROW_POINT, &merged[i]);

		row->name = series->request->points[i].label;
		row->point = &series->request->points[i].point;
		result->sampling.taken += i ? merged[i].sampling.taken : 0;
		result->sampling.missed += i ? merged[i].sampling.missed : 0;
	}
}

/* The result of the runs so far. */
static void summarize(struct series *series, const struct checks *checks, struct result *result)
{
	const struct candidate *own = series->candidates;
	struct result *merged = ARENA_NEW(series->arena, struct result, series->candidate_count);
	size_t count = 0;

	for (; count < series->candidate_count && series->candidates[count].merge; count++)
		merge_candidate(&series->candidates[count], &merged[count]);
	if (own->first.arena) {
		*result = own->merge ? *merged : own->first;
	} else {
		session_layout(series->session, series->arena, result);
		result_finish(result);
	}
	for (size_t i = 1; i < count; i++)
		notes_add_all(&result->notes, &merged[i].notes);
	if (series->stop.cause)
		note_stop(series, result);
	if (count && series->request->point_count)
		add_points(series, merged, count, result);
	result->load = series->load;
	checks_apply(checks, result, merged + 1,
	             count && series->request->versus.count ? count - 1 : 0);
}

/* Doubles the runs while a gate is open. Each look may be lucky, so the looks are kept few. */
static int settle_gates(struct series *series, const struct checks *checks, struct result *result)
{
	const uint64_t planned = series->runs, asked = series->request->max_runs;
	const uint64_t most = asked ?: MOST_GROWTH * MAX(planned, RUNS_TO_COMPARE);

	if (!asked)
		series->deadline_ns = monotonic_ns() + LONGEST_EXTENSION_NS;
	while (planned && worst_gate(result) == GATE_OPEN && series->runs < most &&
	       goes_on(series)) {
		series->runs = MIN(2 * series->runs, most);
		TRY(run_rounds(series, 0));
		summarize(series, checks, result);
	}
	if (series->runs > planned && !series->stop.cause)
		NOTE(result,
		     worst_gate(result) == GATE_OPEN ? NOTE_GATE_STILL_OPEN : NOTE_MORE_RUNS,
		     .figures = {(double)result->runs, (double)planned});
	return 0;
}

static int refuse_unmeasured_regions(const struct checks *checks, const struct request *request)
{
	for (size_t i = 0; i < request->repeat.gates.count; i++)
		if (checks->rules[i].region && !request->markers && !request->functions.count &&
		    !request->profile && !request->repeat.point_count)
			return FAIL(EINVAL,
			            "--fail-if '%s': a region needs -m or --function, and a "
			            "function --profile",
			            checks->rules[i].text);
	return 0;
}

int series_run(struct session *session, const struct request *request, struct arena *arena,
               struct result *result)
{
	const struct repeat_request *repeat = &request->repeat;

	if (!request_repeats(request) && !repeat->records_load && !repeat->gates.count)
		return session_run(session, &request->command, NULL, arena, result);

	const uint64_t usual_runs =
		repeat->versus.count || repeat->point_count ? RUNS_TO_COMPARE : 0;
	struct series series = {
		.session = session,
		.request = repeat,
		.command = request->command,
		.arena = arena,
		.runs = repeat->runs ?: MIN(usual_runs, repeat->max_runs ?: usual_runs),
		.deadline_ns = UINT64_MAX,
		.may_stop_early = request->instrument && !request->exact && !repeat->runs,
		.load = repeat->records_load ? NAN : 0,
		.shows_progress = !request->totals.on_interval};
	struct result layout;
	struct checks checks;

	session_layout(session, arena, &layout);
	TRY(repeat->point_count ? list_points(&series) : list_commands(&series));
	TRY(checks_prepare(&checks, repeat, &layout));
	TRY(refuse_unmeasured_regions(&checks, request));
	TRY(run_rounds(&series, repeat->warmups));
	summarize(&series, &checks, result);
	return settle_gates(&series, &checks, result);
}
