#include "run/session.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/breakdown.h"
#include "collect/profile/profiler.h"
#include "collect/profile/sample_periods.h"
#include "counter/probe.h"
#include "machine/topology.h"
#include "run/error_tail.h"
#include "run/input.h"
#include "run/setup.h"

struct session {
	struct setup setup;
	struct host host;
	int exec_error;
	int error_tail; /* 0 without --discard-output */
	struct launcher launcher;
	struct signals signals;
	struct input input;
};

int session_open(struct machine *machine, const struct request *request, struct session **session)
{
	*session = ARENA_NEW(machine->arena, struct session, 1);
	(*session)->signals.fd = -1;
	if (request->discard_output)
		TRY((*session)->error_tail = error_tail_open());
	if (request->command.count)
		TRY(launcher_open(&(*session)->launcher, request_repeats(request),
		                  request->instrument));
	input_open(&(*session)->input, request_repeats(request));
	(*session)->host = host_describe(machine);
	return setup_open(machine, request, &(*session)->setup);
}

const struct host *session_host(const struct session *session)
{
	return &session->host;
}

static struct extent describe_extent(struct arena *arena, const struct setup *setup)
{
	const struct request *request = setup->request;
	const struct cpulist *pin = &setup->target.pin;

	return (struct extent){.delay_s = request->delay_ns == DELAY_UNTIL_ENABLED
	                                          ? 0
	                                          : (double)request->delay_ns / NS_PER_S,
	                       .controlled = request->control,
	                       .for_s = (double)request->duration_ns / NS_PER_S,
	                       .no_inherit = request->no_inherit,
	                       .pin = pin->count ? cpulist_format(arena, pin) : NULL};
}

/* Adds the model's numbers, since virtual machines give unlike CPUs the same name. */
static const char *describe_native_cpu(struct arena *arena, const struct session *session)
{
	return arena_format(arena, "%s (%s)", session->host.cpu,
	                    catalog_cpu_model(session->setup.selection.catalog));
}

void session_layout(struct session *session, struct arena *arena, struct result *result)
{
	const struct setup *setup = &session->setup;
	const struct request *request = setup->request;
	const uint64_t period_ns = request->every ? 0 : request->totals.period_ns;

	result_init(result, arena);
	result->host = session->host;
	result->command = request->command;
	result->name = request->repeat.names.count ? request->repeat.names.items[0] : NULL;
	result->target = setup->target.description;
	result->cgroup = setup->target.cgroups.count ? *setup->target.cgroups.items : NULL;
	result->extent = describe_extent(arena, setup);
	result->stats_level = request->stats_level;
	result->excludes_exact = request->excludes_exact;
	result->sampling.every = request->every;
	result->sampling.rate_hz = period_ns ? 1e9 / (double)period_ns : 0;
	result->on_cpus = setup->target.kind == TARGET_CPUS;
	if (request->instrument)
		result->instrumentation = (struct instrumentation){
			.cpu = cpu_level_names[request->cpu_level]
		                       ?: describe_native_cpu(arena, session),
			.is_layout_fixed = true,
			.has_plain_run = request->exact};
	result_describe_plan(result, &setup->plan);
	result->host.lacks_pmu = setup->selection.catalog->cores.count &&
	                         catalog_lacks_pmu(setup->selection.catalog);
	if (setup->lacks_exit_records && !setup->counts_each_task)
		NOTE(result, NOTE_NO_EXIT_RECORDS);
	if (setup->regions_need_core)
		NOTE(result, NOTE_REGIONS_TAKE_COUNTERS);
	if (request->rotate && !setup->plan.turn_count)
		NOTE(result, NOTE_NOTHING_TO_ROTATE);
}

void session_mark_unsampled(const struct session *session, struct result *layout)
{
	const struct request *request = session->setup.request;

	if (!request->instrument)
		mark_unsampled_events(
			layout, &session->setup.plan,
			sample_rate_allowed(layout, request->profile_hz ?: DEFAULT_PROFILE_HZ));
}

/* Takes over the signals only now, so that until the first command they simply end pcount. */
static int open_loop(struct session *session, struct loop *loop, const struct strings *command)
{
	const struct request *request = session->setup.request;

	TRY(input_prepare(&session->input, &loop->pass, &loop->child.launch.input));
	if (loop->child.launch.error_tail)
		error_tail_add(&loop->pass, session->error_tail);
	if (request->timeout_ns && request->timeout_fails)
		timeout_add(&loop->pass, request->timeout_ns, true);
	if (session->signals.fd < 0)
		TRY(signals_open(&session->signals));
	return loop_open(loop, command);
}

static int run_loop(struct session *session, struct loop *loop)
{
	const int outcome = loop_run(loop);

	session->exec_error = loop->child.exec_error;
	return outcome ?: input_check(&session->input);
}

static void take_exit(struct result *result, const struct loop *loop, bool ignores_failure)
{
	const struct child *child = &loop->child;

	result->exit_code = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : -1;
	result->exit_signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
	result->exit_ignored = ignores_failure && result->exit_code > 0;
	if (loop->pass.command.timed_out && result->exit_signal == SIGKILL) {
		result->exit_code = EXIT_TIMEOUT;
		result->exit_signal = 0;
		NOTE(result, NOTE_TIMED_OUT);
	}
	if (child->launch.error_tail && result_failed(result))
		error_tail_print(child->launch.error_tail);
}

static struct loop make_loop(struct session *session, struct arena *arena, struct result *result)
{
	struct setup *setup = &session->setup;

	return (struct loop){
		.pass = {.arena = arena,
	                 .machine = setup->machine,
	                 .plan = &setup->plan,
	                 .target = &setup->target,
	                 .result = result},
		.launcher = &session->launcher,
		.signals = &session->signals,
		.child = {.exec_socket = -1, .launch.error_tail = session->error_tail}};
}

/* Later passes add to the totals and rows of the first. */
static int run_pass(struct session *session, struct loop *loops, size_t turn)
{
	struct setup *setup = &session->setup;
	const struct request *request = setup->request;
	struct pass *pass = &loops[turn].pass;

	if (turn)
		pass->interval_rows = loops->pass.interval_rows;
	else if (!request->instrument)
		pass->interval_rows = breakdown_add_places(pass->result, setup->machine,
		                                           &setup->target, setup->breakdown);
	TRY(setup_add_collectors(setup, pass, (int)turn));
	TRY(open_loop(session, &loops[turn], &pass->result->command));
	if (turn)
		totals_break(loops->pass.totals);
	/* An overflow sample covers one thread, so it fills no rows. */
	pass->totals = turn ? loops->pass.totals
	                    : totals_begin(pass->result,
	                                   request->every ? (struct rows){0} : pass->interval_rows,
	                                   &request->totals);
	return run_loop(session, &loops[turn]);
}

/* Refuses events that stayed at 0 if the PMU is at fault, as it is under some hypervisors. */
static void refuse_false_zeros(struct result *result, const struct selection *selection)
{
	for (size_t event = 0; event < result->event_count; event++) {
		bool has_zero = false, has_more = false;

		for (size_t i = 0; result->columns[event].on_core && i < result->rows.count; i++) {
			const struct cell *cell = &result->rows.items[i]->cells[event];

			has_zero |= cell->value == 0 && cell->running_ns;
			has_more |= cell->value > 0;
		}
		const char *fault =
			has_zero && !has_more
				? probe_false_zero(selection->catalog, &selection->events[event])
				: NULL;

		if (fault)
			result_refuse(
				result, result->total, event,
				&(struct access){.status = STATUS_NOT_SUPPORTED, .reason = fault});
	}
}

/* Makes one run of the passes of --exact. Its elapsed time is the mean of the plain ones. */
static void finish_run(const struct session *session, struct loop *loops, size_t count)
{
	struct result *result = loops->pass.result;
	const struct request *request = session->setup.request;
	const size_t timed = MAX(count - setup_instruments(&session->setup, (int)count - 1), 1);
	uint64_t elapsed_ns = 0;

	for (size_t i = 0; i < timed; i++)
		elapsed_ns += loops[i].pass.end_ns - loops[i].pass.begin_ns;
	totals_end(loops->pass.totals, (double)elapsed_ns / 1e9 / (double)timed);
	if (result->command.count)
		take_exit(result, &loops[count - 1], request->repeat.ignore_failure);
	for (size_t i = 0; i < count; i++)
		loop_finish(&loops[i]);
	refuse_false_zeros(result, &session->setup.selection);
	if (timed < count && (result->stats_level || result->timeline.slice_count > 1 ||
	                      request->totals.on_interval))
		NOTE(result, NOTE_TEXT,
		     .cause = "the intervals of instrumented events, and their rates, are those of "
		              "the slower instrumented run");
	if (request->instrument && !setup_instruments(&session->setup, (int)count - 1))
		NOTE(result, NOTE_TEXT,
		     .cause = "the plain run of --exact was cut short or a hook failed, so no "
		              "instrumented run followed");
	if (timed > 1)
		NOTE(result, NOTE_EXACT_PASSES, .figures = {(double)timed});
	if (loops[count - 1].child.status != loops->child.status) {
		result_mark_partial(result);
		NOTE(result, NOTE_PASSES_DIFFER);
	}
	result_finish(result);
}

/* A killed command is not run again. One that crashed is, so that the translator counts so far. */
static bool may_run_again(struct session *session, int first_status, int status)
{
	const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	const bool crashed = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
	                     signal == SIGFPE || signal == SIGABRT || signal == SIGTRAP ||
	                     signal == SIGSYS;

	return !session_interrupted(session) && status == first_status &&
	       (!signal || (crashed && session->setup.request->instrument));
}

int session_run(struct session *session, const struct strings *command,
                const struct between_passes *between, struct arena *arena, struct result *result)
{
	struct setup *setup = &session->setup;
	const size_t planned = (size_t)setup_pass_count(setup);
	struct loop *loops = ARENA_NEW(arena, struct loop, planned);
	size_t count = 0;
	bool goes_on;
	int outcome;

	if (setup->request->repeat.sync)
		sync();
	session_layout(session, arena, result);
	result->command = *command;
	do {
		loops[count] = make_loop(session, arena, result);
		outcome = run_pass(session, loops, count++);
		goes_on =
			!outcome && count < planned &&
			may_run_again(session, loops->child.status, loops[count - 1].child.status);
		if (goes_on && between)
			outcome = between->call(between->context, &goes_on);
	} while (!outcome && goes_on);
	if (!outcome)
		finish_run(session, loops, count);
	while (count)
		loop_close(&loops[--count]);
	return outcome;
}

int session_run_uncounted(struct session *session, const struct strings *command, bool is_hook,
                          struct result *result)
{
	SCRATCH_ARENA(scratch);
	struct loop loop = make_loop(session, &scratch, result);

	/* A warm-up run waits for its acknowledgements too. */
	if (session->setup.request->control)
		control_add(&loop.pass, &session->setup.control);
	if (is_hook)
		loop.child.launch.error_tail = 0;

	const int outcome = open_loop(session, &loop, command) ?: run_loop(session, &loop);

	take_exit(result, &loop, session->setup.request->repeat.ignore_failure && !is_hook);
	loop_close(&loop);
	return outcome;
}

int session_resolve_pin(const struct session *session, const char *expression, struct cpulist *cpus)
{
	struct machine *machine = session->setup.machine;

	return cpuexpr_resolve(machine, expression, machine_allowed(machine), cpus);
}

void session_pin(struct session *session, const struct cpulist *cpus)
{
	setup_pin(&session->setup, cpus);
}

int session_interrupted(struct session *session)
{
	struct signals *signals = &session->signals;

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
	launcher_close(&session->launcher);
	input_close(&session->input);
	if (session->error_tail > 0)
		close(session->error_tail);
	setup_close(&session->setup);
}

/* If there are regions or points, their counts are checked instead of the total. */
int check_strict_result(const struct result *result, bool estimates_asked_for)
{
	const struct rows regions = rows_of_kind(result->arena, &result->rows,
	                                         result_is_sweep(result) ? ROW_POINT : ROW_REGION);

	for (size_t i = 0; i < result->event_count; i++) {
		const struct column *column = &result->columns[i];
		const bool in_regions =
			regions.count && (!column->total_only || result_is_sweep(result));
		enum status status = in_regions ? STATUS_EXACT : result->total->cells[i].status;

		for (size_t j = 0; in_regions && j < regions.count; j++)
			status = MAX(status, regions.items[j]->cells[i].status);
		if (!column->unasked &&
		    status > (estimates_asked_for ? STATUS_ESTIMATED : STATUS_EXACT))
			return FAIL(EINVAL, "--strict: %s is %s", column->name,
			            status_names[status]);
	}
	return 0;
}
