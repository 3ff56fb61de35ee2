#include "run/session.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/rusage_fallback.h"
#include "collect/validate.h"
#include "result/host.h"
#include "result/layout.h"
#include "run/pass.h"

struct session {
	struct setup setup;
	struct host host;
	int exec_error;
	size_t commands_started;
	off_t input_offset; /* where the first command found standard input; -1 if it cannot seek */
};

int session_open(struct machine *machine, const struct request *request, struct session **session)
{
	*session = ARENA_NEW(machine->arena, struct session, 1);
	(*session)->host = host_describe(machine);
	return setup_open(machine, request, &(*session)->setup);
}

const struct host *session_host(const struct session *session)
{
	return &session->host;
}

static void describe_run(const struct session *session, const struct strings *command,
                         struct result *result)
{
	const struct request *request = session->setup.request;
	const uint64_t period_ns = request->every ? 0 : request->tally.period_ns;

	result->host = session->host;
	result->command = *command;
	result->target = session->setup.target.description;
	result->cgroup = request->cgroup;
	result->stats_level = request->stats_level;
	result->sampling.every = request->every;
	result->sampling.rate_hz = period_ns ? 1e9 / (double)period_ns : 0;
}

/* Comes after the counters are open, when all refusals are known. */
static void lay_out(const struct setup *setup, struct result *result)
{
	result_layout(result, &setup->plan);
	plan_notes(&setup->plan, result->arena, &result->notes);
	stand_ins_choose(result, &setup->plan,
	                 setup->target.kind == TARGET_COMMAND &&
	                         request_counts_whole_command(setup->request));
	for (size_t i = 0; i < setup->selection.notes.count; i++)
		RESULT_NOTE(result, "%s", setup->selection.notes.items[i]);
	if (setup->regions_need_core)
		RESULT_NOTE(result,
		            "the hardware events do not fit the counters often enough, so they are "
		            "counted in the regions and not for the whole run");
	if (setup->request->rotate && !setup->plan.turn_count)
		RESULT_NOTE(result, "-rotate had nothing to do: all events count at once");
}

void session_layout(struct session *session, struct arena *arena, struct result *result)
{
	result_init(result, arena);
	describe_run(session, &session->setup.request->command, result);
	lay_out(&session->setup, result);
}

/* Signals are taken from here on. Each command gets the same standard input, if that is a file. */
static int before_command(struct session *session, struct result *result)
{
	struct stat input;

	if (!session->commands_started++) {
		session->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
		return signals_open(&session->setup.saved_state.signals);
	}
	if (session->input_offset >= 0)
		lseek(STDIN_FILENO, session->input_offset, SEEK_SET);
	else if (!fstat(STDIN_FILENO, &input) && S_ISFIFO(input.st_mode))
		RESULT_NOTE(result,
		            "standard input is a pipe, so what one run reads the next ones lack; "
		            "a file is rewound for each");
	return 0;
}

static void take_exit(struct result *result, const struct child *child)
{
	result->exit_code = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : -1;
	result->exit_signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
}

static int run_pass(struct session *session, struct pass *pass, int turn, struct tally **tally)
{
	struct setup *setup = &session->setup;
	struct result *result = pass->result;

	TRY(before_command(session, result));
	TRY(pass_prepare(pass, &result->command, turn));
	if (setup->request->strict)
		TRY(audit_strict_plan(&setup->plan));
	if (*tally) {
		tally_break(*tally);
	} else {
		lay_out(setup, result);
		*tally = tally_begin(result, &setup->request->tally);
	}

	const int outcome = pass_run(pass, *tally);

	session->exec_error = pass->child.exec_error;
	return outcome;
}

/* The passes of --exact stand for one run, with their mean time and the first one's usage. */
static int finish_run(struct session *session, struct pass *passes, size_t count,
                      struct tally *tally)
{
	const struct plan *plan = &session->setup.plan;
	struct result *result = passes->result;
	uint64_t elapsed_ns = 0;

	for (size_t i = 0; i < count; i++)
		elapsed_ns += passes[i].sampler.last_ns - passes[i].sampler.begin_ns;
	tally_end(tally, (double)elapsed_ns / 1e9 / (double)count);
	if (result->command.count) {
		struct child *first = &passes->child;

		result->usage = &first->usage;
		result->usage->real_s =
			(double)(first->end_ns - MIN(first->start_ns, first->end_ns)) / 1e9;
		take_exit(result, &passes[count - 1].child);
	}
	stand_ins_fill(result, plan);
	for (size_t i = 0; i < count; i++)
		TRY(pass_finish(&passes[i]));
	tally_reconcile(tally);
	audit_dead_pmu(result, plan);
	if (count > 1)
		RESULT_NOTE(result,
		            "--exact ran the command %zu times; each event is from one of them",
		            count);
	if (passes[count - 1].child.status != passes->child.status)
		audit_incomplete(result, "the last of those runs ended differently, so their "
		                         "counts do not belong together");
	result_derive(result);
	return 0;
}

int session_run(struct session *session, const struct strings *command, struct arena *arena,
                struct result *result)
{
	struct setup *setup = &session->setup;
	const size_t planned = setup->request->exact ? (size_t)MAX(setup->plan.turn_count, 1) : 1;
	struct pass *passes = ARENA_NEW(arena, struct pass, planned);
	struct tally *tally = NULL;
	size_t count = 0;
	int outcome;

	result_init(result, arena);
	describe_run(session, command, result);
	breakdown_add_cpus(result, setup->machine, &setup->target, setup->request->breakdown);
	do {
		pass_init(&passes[count], setup, result);
		outcome = run_pass(session, &passes[count], (int)count, &tally);
		count++;
	} while (!outcome && count < planned && !session_interrupted(session) &&
	         passes[count - 1].child.status == passes->child.status &&
	         !WIFSIGNALED(passes->child.status));
	if (!outcome)
		outcome = finish_run(session, passes, count, tally);
	while (count)
		pass_close(&passes[--count]);
	return outcome;
}

int session_run_uncounted(struct session *session, const struct strings *command,
                          struct result *result)
{
	struct arena scratch = {0};
	struct result unused;
	struct pass pass;

	result_init(&unused, &scratch);
	pass_init(&pass, &session->setup, &unused);

	int outcome = before_command(session, &unused);

	if (!outcome)
		outcome = child_fork(&pass.child, &scratch, command, &session->setup.saved_state,
		                     &pass.watchers);
	if (!outcome)
		outcome = pass_run(&pass, NULL);
	session->exec_error = pass.child.exec_error;
	take_exit(result, &pass.child);
	pass_close(&pass);
	arena_free(&scratch);
	return outcome;
}

int session_interrupted(struct session *session)
{
	struct signals *signals = &session->setup.saved_state.signals;

	if (signals->fd >= 0)
		signals_take(signals, 0, false);
	return signals->interrupted;
}

int session_failure_status(const struct session *session)
{
	if (!session->exec_error)
		return EXIT_PCOUNT;
	return session->exec_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

void session_close(struct session *session)
{
	setup_close(&session->setup);
}
