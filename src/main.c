/* argv -> request -> plan -> collectors -> table -> finish -> document or saved run -> outputs */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/timeline.h"
#include "base/error.h"
#include "base/version.h"
#include "cli/options.h"
#include "inspect/inspect.h"
#include "run/series.h"
#include "sys/files.h"

/* How pcount ends: by the signal if there is one. */
struct ending {
	int status, signal;
	bool is_own; /* pcount has failed, not the command */
};

void out_of_memory(void)
{
	fputs("pcount: out of memory\n", stderr);
	_exit(EXIT_PCOUNT);
}

static struct ending failure(int status)
{
	fprintf(stderr, "pcount: %s\n", error_message());
	return (struct ending){.status = status, .is_own = true};
}

/*
 * Opens a placeholder for each closed standard stream, so that no file of pcount's takes its
 * number. The command still finds those streams closed.
 */
static void fill_closed_streams(void)
{
	struct pollfd streams[] = {
		{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};

	poll(streams, LENGTH(streams), 0);
	for (size_t i = 0; i < LENGTH(streams); i++)
		if (streams[i].revents & POLLNVAL)
			open("/", O_PATH | O_CLOEXEC);
}

/* Keeps the old baseline after a failure or a broken gate, or later gates would pass too easily. */
static void protect_baseline(struct outputs *outputs, const struct result *result)
{
	const bool failed = result_failed(result);
	const char *kept =
		failed || series_gate_status(result) ? outputs_keep_baseline(outputs) : NULL;

	if (kept)
		fprintf(stderr, "pcount: the baseline %s is kept, because %s\n", kept,
		        failed ? "this run failed" : "a gate did not pass");
}

/*
 * Writes the report and picks the exit status. A write error comes first, then the command's
 * failure, then the gates.
 */
static struct ending report(const struct options *options, struct outputs *outputs,
                            struct result *result)
{
	const struct request *request = &options->request;

	protect_baseline(outputs, result);
	if (outputs_finish(outputs, result) < 0 ||
	    (request->strict && check_strict_result(result, request->rotate) < 0))
		return failure(EXIT_PCOUNT);
	if (options->action == ACTION_MEASURE && result->exit_signal)
		return (struct ending){.status = 128 + result->exit_signal,
		                       .signal = result->exit_signal};
	/* perf stat goes on after a run that fails, but still exits as the last run did. */
	if (options->action == ACTION_MEASURE && result->exit_code > 0 &&
	    (result_failed(result) || options->output.perf))
		return (struct ending){.status = result->exit_code};
	return (struct ending){.status = request->repeat.gates.count ? series_gate_status(result)
	                                                             : 0};
}

static struct ending run_and_report(struct arena *arena, struct options *options,
                                    struct session *session)
{
	struct request *request = &options->request;
	struct outputs *outputs;
	struct result result;

	if (options->output.folded.count) {
		session_layout(session, arena, &result);
		session_mark_unsampled(session, &result);
		if (outputs_check_names(&options->output, &result) < 0)
			return failure(EXIT_PCOUNT);
	}
	if (outputs_open(arena, &options->output, session_host(session), &outputs) < 0)
		return failure(EXIT_PCOUNT);
	if (options->output.live || options->output.folder) {
		request->totals.on_interval = outputs_interval;
		request->totals.context = outputs;
		request->lost_reader = outputs_lost_reader;
	}
	if (series_run(session, request, arena, &result) < 0) {
		const struct ending ending = failure(session_failure_status(session));

		outputs_abandon(outputs);
		return ending;
	}
	phases_find(&result);
	if (!request->show_arguments)
		result_hide_arguments(&result);
	return report(options, outputs, &result);
}

/* perf stat's -r 0. Each run is reported by itself, until one cannot be made or a signal comes. */
static struct ending run_forever(struct options *options, struct session *session)
{
	struct ending ending;

	do {
		struct arena arena = {0};

		ending = run_and_report(&arena, options, session);
		arena_free(&arena);
		options->output.append = true;
		options->perf_style.started = 0;
	} while (!ending.is_own && !session_interrupted(session));
	return ending;
}

static struct ending measure(struct machine *machine, struct options *options)
{
	struct session *session;
	struct ending ending;

	if (session_open(machine, &options->request, &session) < 0)
		ending = failure(EXIT_PCOUNT);
	else if (options->request.repeat.forever)
		ending = run_forever(options, session);
	else
		ending = run_and_report(machine->arena, options, session);
	session_close(session);
	return ending;
}

static int check_saved_stacks(const struct options *options, const struct result *result)
{
	const struct option_row *view = options_profile_view(options);

	if (view && !result->profile)
		return FAIL(EINVAL, "--%s needs a run that was made with --profile", view->name);
	return outputs_check_names(&options->output, result);
}

static struct ending report_saved(struct arena *arena, const struct options *options)
{
	struct outputs *outputs;
	struct result result;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (series_load(&options->output.from, &options->request, arena, &result) < 0 ||
	    check_saved_stacks(options, &result) < 0 ||
	    outputs_open(arena, &options->output, &result.host, &outputs) < 0)
		return failure(EXIT_PCOUNT);
	if (option_given(options, "stats"))
		result.stats_level = options->request.stats_level;
	return report(options, outputs, &result);
}

static int answer(struct machine *machine, const struct options *options)
{
	const struct choice *choice = &options->request.choice;
	const bool json = options->output.format == FORMAT_JSON;

	switch (options->action) {
	case ACTION_EXPLAIN:
		return inspect_request(machine, &options->request);
	case ACTION_LIST:
		return inspect_events(machine, choice, options->pattern, json);
	case ACTION_LIST_GROUPS:
		return inspect_groups(machine, choice, options->pattern, json);
	case ACTION_IMPORT:
		return inspect_import(machine, &options->imports);
	case ACTION_TOPOLOGY:
		return inspect_topology(machine, json);
	case ACTION_DOCTOR:
		return inspect_doctor(machine);
	case ACTION_COMPLETION:
		return print_completion(machine->arena, options->shell);
	case ACTION_HELP:
		print_help(machine->arena, options->dialect);
		return 0;
	default:
		puts("pcount " PCOUNT_VERSION);
		return 0;
	}
}

static struct ending act(struct arena *arena, struct options *options)
{
	struct machine machine = {
		.arena = arena,
		.root = options->sysroot ? options->sysroot : LIVE_ROOT,
		.described_only = options->sysroot && options->action != ACTION_MEASURE &&
	                          options->action != ACTION_DOCTOR,
	};

	if (options->action == ACTION_MEASURE)
		return measure(&machine, options);
	if (options->action == ACTION_FROM)
		return report_saved(arena, options);
	if (answer(&machine, options) < 0)
		return failure(EXIT_PCOUNT);
	if (fflush(stdout) || ferror(stdout)) {
		error_set_errno("cannot write to stdout");
		return failure(EXIT_PCOUNT);
	}
	return (struct ending){0};
}

int main(int argc, char **argv)
{
	struct arena arena = {0};
	struct options options = {0};

	fill_closed_streams();

	const struct ending ending = options_parse(&arena, argc, argv, &options) < 0
	                                     ? failure(EXIT_PCOUNT)
	                                     : act(&arena, &options);

	arena_free(&arena);
	if (ending.signal)
		die_by_signal(ending.signal);
	return ending.status;
}
