#include "run/pass.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "base/error.h"
#include "collect/markers.h"
#include "collect/ptrace/tracer.h"
#include "collect/rusage_fallback.h"
#include "collect/validate.h"
#include "counter/attr.h"
#include "run/births.h"
#include "sys/clock.h"
#include "sys/perf.h"

enum { ATTACH_TRIES = 20, FEW_WORDS = 256, LIVE_DRAIN_MS = 500 };

/* What the loop waits on. The watchers follow, then the attached tasks. */
enum { WAIT_SIGNALS, WAIT_START, WAIT_TIMER, WAIT_RECORDS, WAIT_WATCHERS };

void pass_init(struct pass *pass, struct setup *setup, struct result *result)
{
	*pass = (struct pass){
		.setup = setup,
		.result = result,
		.child.link = -1,
		.all_counters.first = &pass->counters,
		.sampler = {.request = setup->request,
	                    .all_counters = &pass->all_counters,
	                    .timer = -1},
		.witness = -1,
		.tasks = {.arena = result->arena,
	                  .counters = &pass->counters,
	                  .all_counters = &pass->all_counters,
	                  .descendants = !setup->request->no_inherit},
		.rings.fd = -1,
		.every = {.trigger = &setup->trigger,
	                  .plan = &setup->plan,
	                  .tasks = &pass->tasks,
	                  .begin_ns = &pass->sampler.begin_ns},
	};
}

/* Drains first, to close the counters of tasks that have exited. */
static void adopt_task(void *context, pid_t id)
{
	struct pass *pass = context;

	rings_drain(&pass->rings);
	tasks_find(&pass->tasks, id)->thread_counters =
		task_counters_add(&pass->all_counters, pass->sites, id);
}

static int create_watchers(struct pass *pass)
{
	struct setup *setup = pass->setup;
	const struct request *request = setup->request;
	struct watch *watch = ARENA_NEW(pass->result->arena, struct watch, 1);
	struct watchers *watchers = &pass->watchers;

	*watch = (struct watch){
		.arena = pass->result->arena,
		.request = request,
		.plan = &setup->plan,
		.pin = &setup->target.pin,
		.on_birth = setup->adopts_tasks ? adopt_task : NULL,
		.context = pass,
	};
	if (request->markers) {
		TRY(markers_create(watch, &watchers->items[watchers->count]));
		watchers->count++;
	}
	if (request->pin || request->functions.count || setup->adopts_tasks) {
		TRY(tracer_create(watch, &watchers->items[watchers->count]));
		watchers->count++;
	}
	return 0;
}

static void adjust_for_records(void *context, const struct member *member,
                               struct perf_event_attr *attr)
{
	struct pass *pass = context;

	tasks_prepare(member, !pass->setup->lacks_exit_records, attr);
	if (member && member->samples)
		trigger_prepare(&pass->setup->trigger, &pass->setup->plan, attr);
}

static int open_at_sites(struct pass *pass, int turn)
{
	struct setup *setup = pass->setup;
	const struct request *request = setup->request;
	struct sites *sites = &pass->sites;

	*sites = target_sites(&setup->target, pass->result->arena, &pass->child.pid);
	sites->inherit = !request->no_inherit && !setup->adopts_tasks;
	sites->from_exec = setup->target.kind == TARGET_COMMAND && !request->delay_ns;
	sites->without_core = setup->regions_need_core;
	sites->turn = turn;
	sites->adjust = request_follows_tasks(request) ? adjust_for_records : NULL;
	sites->context = pass;
	return counters_open(&setup->plan, sites, &pass->counters);
}

/* A thread that starts while we attach may or may not have inherited counters: start over. */
static int open_counters(struct pass *pass, int turn)
{
	const struct target *target = &pass->setup->target;

	for (int tries = 1;; tries++) {
		TRY(open_at_sites(pass, turn));
		if (target->kind != TARGET_TASKS)
			return 0;
		if (!pass->counters.group_count && plan_counts_anything(&pass->setup->plan))
			return FAIL(ESRCH, "cannot count %s: %s", target->description,
			            strerror(ESRCH));
		pass->threads_missed = target_has_grown(target, pass->result->arena, &pass->sites);
		if (!pass->threads_missed || tries == ATTACH_TRIES)
			return 0;
		counters_close(&pass->counters);
	}
}

static int open_records(struct pass *pass)
{
	const struct request *request = pass->setup->request;
	const struct cpulist *online = machine_online(pass->setup->machine);

	TRY(rings_open(&pass->rings, pass->result->arena,
	               tasks_ring_count(&pass->counters, online)));
	TRY(tasks_open(&pass->tasks, &pass->sites, &pass->rings));
	if (request->every)
		TRY(every_open(&pass->every, &pass->rings));
	return tasks_follow_births(&pass->tasks, &pass->sites, online, &pass->rings);
}

static void open_witness(struct pass *pass)
{
	struct perf_event_attr attr = dummy_attr();

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr.disabled = attr.enable_on_exec = attr.inherit = 1;
	pass->witness = perf_open(&attr, pass->child.pid, -1, -1, 0);
}

static bool births_matter(const struct setup *setup)
{
	return setup->target.kind != TARGET_CPUS && !setup->request->no_inherit &&
	       plan_is_multiplexed(&setup->plan);
}

int pass_prepare(struct pass *pass, const struct strings *command, int turn)
{
	struct setup *setup = pass->setup;
	const struct request *request = setup->request;
	struct arena *arena = pass->result->arena;

	TRY(create_watchers(pass));
	if (command->count)
		TRY(child_fork(&pass->child, arena, command, &setup->saved_state, &pass->watchers));
	for (size_t i = 0; i < pass->watchers.count; i++)
		if (pass->watchers.items[i]->attach)
			TRY(pass->watchers.items[i]->attach(pass->watchers.items[i],
			                                    pass->child.pid));
	/* Keeping the last run's counters open (see pass_close) must not double a large need. */
	if (setup->spent.words > FEW_WORDS)
		counters_close(&setup->spent);
	TRY(open_counters(pass, turn));
	if (births_matter(setup))
		pass->births_before = births_so_far();
	if (request_follows_tasks(request))
		TRY(open_records(pass));
	if (setup->target.kind == TARGET_COMMAND &&
	    (pass->sites.cpus.count || !request_counts_whole_command(request)))
		open_witness(pass);
	if (setup->target.kind == TARGET_TASKS && request->tally.on_interval && !request->every)
		breakdown_add_roots(pass->result, &pass->tasks, request->breakdown);
	pass->rows = breakdown_map(pass->result, setup->machine, &pass->tasks);
	pass->sampler.scaler = scaler_make(arena, &pass->counters, &pass->rows);
	pass->sampler.snapshot = ARENA_NEW(arena, uint64_t, pass->counters.words);
	if (sampler_must_confirm(&pass->sites, pass->result->host.kernel))
		pass->sampler.second = ARENA_NEW(arena, uint64_t, pass->counters.words);
	return 0;
}

static int confirm_start(struct pass *pass)
{
	if (pass->child.link < 0)
		return 0;
	TRY(child_confirm_start(&pass->child));
	if (pass->sampler.timer >= 0)
		sampler_start(&pass->sampler, pass->child.start_ns);
	return 0;
}

/* Returns how many of the attached tasks are left. */
static size_t note_ends(struct target *target, const struct pollfd *waits)
{
	size_t left = 0;

	for (size_t i = 0; i < target->attached_count; i++) {
		if (waits[i].revents)
			attached_close(&target->attached[i]);
		left += target->attached[i].end_fd >= 0;
	}
	return left;
}

static void list_waits(const struct pass *pass, struct pollfd *waits)
{
	const struct target *target = &pass->setup->target;
	struct pollfd *next = waits + WAIT_WATCHERS;

	waits[WAIT_SIGNALS] = (struct pollfd){pass->setup->saved_state.signals.fd, POLLIN, 0};
	waits[WAIT_START] = (struct pollfd){pass->child.link, 0, 0};
	waits[WAIT_TIMER] = (struct pollfd){pass->sampler.timer, POLLIN, 0};
	waits[WAIT_RECORDS] = (struct pollfd){pass->rings.fd, POLLIN, 0};
	for (size_t i = 0; i < pass->watchers.count; i++)
		*next++ = (struct pollfd){pass->watchers.items[i]->fd, POLLIN, 0};
	for (size_t i = 0; i < target->attached_count; i++)
		*next++ = (struct pollfd){target->attached[i].end_fd, POLLIN, 0};
}

/* Waits for something to happen, and deals with it. Returns 1 if the pass goes on. */
static int serve(struct pass *pass, struct pollfd *waits, size_t count)
{
	struct setup *setup = pass->setup;
	struct pending_signals pending = {0};

	list_waits(pass, waits);

	/* Records come when a ring is half full, which is too seldom for live output. */
	const bool live_records = pass->every.tally && setup->request->tally.on_interval;
	const int ready = poll(waits, count, live_records ? LIVE_DRAIN_MS : -1);

	if (ready < 0)
		return errno == EINTR ? 1 : FAIL_ERRNO("cannot wait");
	if (waits[WAIT_SIGNALS].revents)
		pending = signals_take(&setup->saved_state.signals, pass->child.pid, false);
	if (pending.child && pass->child.pid)
		TRY(child_reap(&pass->child, &pass->watchers));
	if (waits[WAIT_START].revents || pass->child.ended)
		TRY(confirm_start(pass));
	if (pass->child.ended)
		return 0;
	if (waits[WAIT_TIMER].revents)
		sampler_wake(&pass->sampler);
	if (waits[WAIT_RECORDS].revents || !ready)
		rings_drain(&pass->rings);
	for (size_t i = 0; i < pass->watchers.count; i++)
		if (waits[WAIT_WATCHERS + i].revents)
			pass->watchers.items[i]->on_ready(pass->watchers.items[i]);

	const size_t left = note_ends(&setup->target, waits + WAIT_WATCHERS + pass->watchers.count);

	if (pass->child.pid)
		return 1;
	return !pending.end && pass->sampler.phase != PHASE_OVER &&
	       (left || setup->target.kind == TARGET_CPUS);
}

static int start(struct pass *pass)
{
	struct setup *setup = pass->setup;

	if (pass->child.pid) {
		signals_take(&setup->saved_state.signals, pass->child.pid, true);
		child_release(&pass->child);
	} else {
		sampler_start(&pass->sampler, monotonic_ns());
	}
	counters_close(&setup->spent);
	/* A child that died while it was held has had its SIGCHLD taken already. */
	return pass->child.pid ? child_reap(&pass->child, &pass->watchers) : 0;
}

int pass_run(struct pass *pass, struct tally *tally)
{
	struct setup *setup = pass->setup;
	struct sampler *sampler = &pass->sampler;
	const size_t count = WAIT_WATCHERS + pass->watchers.count + setup->target.attached_count;
	struct pollfd *waits = ARENA_NEW(pass->result->arena, struct pollfd, count);
	int outcome;

	if (setup->request->every)
		pass->every.tally = tally;
	else
		sampler->tally = tally;
	if (tally)
		TRY(sampler_open(sampler));
	TRY(start(pass));
	while (!pass->child.ended && (outcome = serve(pass, waits, count)))
		TRY(outcome);
	TRY(confirm_start(pass));
	sampler_stop(sampler, pass->counters.from_exec ? pass->child.end_ns : monotonic_ns(),
	             setup->target.kind != TARGET_COMMAND || pass->child.left_children);
	if (pass->rings.fd >= 0) {
		rings_drain(&pass->rings);
		tasks_finish(&pass->tasks, sampler->snapshot, sampler->last_ns);
	}
	return 0;
}

static void check_command(struct pass *pass)
{
	const struct counters *counters = &pass->counters;
	const struct request *request = pass->setup->request;
	uint64_t words[2];

	if (pass->witness >= 0 && perf_read(pass->witness, words, LENGTH(words)) == LENGTH(words))
		audit_detached(pass->result, &pass->child.usage, words[WORD_ENABLED],
		               request->no_inherit);
	else if (counters->group_count && counters->groups->pid >= 0)
		audit_detached(pass->result, &pass->child.usage,
		               pass->sampler.snapshot[WORD_ENABLED], false);
	if (pass->child.left_children) {
		RESULT_NOTE(pass->result,
		            "the command left children running in the background; the "
		            "counters have them up to its end");
		stand_ins_miss_children(pass->result, &pass->setup->plan);
	}
}

/* Not all of the machine's births are the command's, and each of those takes a switch. */
static double count_births(const struct pass *pass)
{
	const struct usage *usage = &pass->child.usage;
	const double births = births_so_far() - pass->births_before;

	if (pass->setup->target.kind != TARGET_COMMAND)
		return births;
	return fmin(births, usage->voluntary_switches + usage->involuntary_switches);
}

static void check_counts(struct pass *pass)
{
	const struct sampler *sampler = &pass->sampler;
	struct result *result = pass->result;

	if (sampler->phase == PHASE_WAITING) {
		figures_degrade(result, &result->total, STATUS_NOT_COUNTED);
		RESULT_NOTE(result, "the run was over before the delay of -D had passed");
		return;
	}
	if (sampler->read_failed)
		audit_incomplete(
			result,
			"a pinned event (:D) lost its counter, and could not be read from then on");
	if (pass->threads_missed)
		audit_incomplete(
			result,
			"the process started threads faster than pcount could attach to them");
	if (pass->all_counters.lost_threads)
		audit_incomplete(result,
		                 "some threads could not be given counters: raise ulimit -n");
	if (pass->setup->target.kind == TARGET_COMMAND)
		check_command(pass);
	if (pass->sites.cpus.count && !pass->setup->request->cpus)
		audit_new_cpus(result, pass->setup->machine->root, &pass->sites.cpus);
	audit_core_types(result, sampler->scaler);
	if (sampler->second)
		audit_excess(result, scaler_excess(sampler->scaler, sampler->snapshot));
	audit_offline_cpus(result, &pass->counters, sampler->snapshot,
	                   sampler->last_ns - sampler->begin_ns);
}

/* Under --every no interval has rows, so these come from the last snapshot. */
static void fill_rows(struct pass *pass)
{
	struct result *result = pass->result;
	const struct scaled_count *counts =
		scaler_advance(pass->sampler.scaler, pass->sampler.snapshot);

	for (size_t i = 0; i < result->row_count; i++)
		figures_set(result, &result->rows[i].figures,
		            counts + (1 + i) * result->column_count, result->total.elapsed_s);
}

int pass_finish(struct pass *pass)
{
	const struct request *request = pass->setup->request;
	struct result *result = pass->result;

	result->sampling.missed += pass->sampler.missed;
	if (request->every) {
		fill_rows(pass);
		every_finish(&pass->every, &pass->rings, result);
	}
	if (births_matter(pass->setup))
		births_widen_bounds(result, &pass->setup->plan, count_births(pass));
	check_counts(pass);
	breakdown_check_cpus(result, &pass->counters, &pass->rows, pass->sampler.snapshot);
	breakdown_add_tasks(result, &pass->tasks, request->breakdown, pass->rings.overflowed);
	for (size_t i = 0; i < pass->watchers.count; i++)
		if (pass->watchers.items[i]->finish)
			TRY(pass->watchers.items[i]->finish(pass->watchers.items[i], result));
	return 0;
}

/*
 * The counters stay open until the next run has its own, or the report is out: closing the last
 * user of a software event patches the kernel's code, which for a tracepoint takes tens of
 * milliseconds.
 */
void pass_close(struct pass *pass)
{
	child_close(&pass->child);
	for (size_t i = 0; i < pass->watchers.count; i++)
		if (pass->watchers.items[i]->close)
			pass->watchers.items[i]->close(pass->watchers.items[i]);
	sampler_close(&pass->sampler);
	tasks_close(&pass->tasks);
	task_counters_close(&pass->all_counters);
	rings_close(&pass->rings);
	if (pass->witness >= 0)
		perf_close(pass->witness);
	if (pass->counters.plan) {
		counters_close(&pass->setup->spent);
		pass->setup->spent = pass->counters;
	}
}
