/* Handles each stop of the traced tasks, and detaches at the end. */
#include "collect/ptrace/tracer.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/ptrace/function/functions.h"
#include "collect/ptrace/function/stop_clock.h"
#include "collect/ptrace/pin/pinning.h"
#include "collect/ptrace/tracee.h"
#include "counter/attr.h"

struct tracer {
	struct collector collector;
	void (*on_fork)(struct pass *pass, pid_t task);
	struct pinning pinning;
	struct functions *functions; /* NULL without --function */
	struct traced_tasks tasks;
	uint64_t stop_count;
	struct stop_clock clock; /* with --function */
	bool is_releasing;
	sigset_t held; /* SIGTSTP, unless it was blocked or ignored already */
};

/* The task may be NULL. */
static void forget(struct tracer *tracer, struct traced_task *task)
{
	if (task && task->tracker)
		tracker_end(task->tracker);
	if (task)
		traced_tasks_remove(&tracer->tasks, task);
}

static void detach(struct tracer *tracer, struct traced_task *task, int signal)
{
	const pid_t id = task->id;

	forget(tracer, task);
	tracee_request(PTRACE_DETACH, id, 0, (uint64_t)signal);
}

static int event_of(int status)
{
	return status >> 16;
}

/*
 * On Ctrl-Z, stops pcount only after the command has stopped. The command's SIGTSTP handler cannot
 * run unless the tracer is there to deliver the signal.
 */
static void stop_with_command(const struct tracer *tracer)
{
	sigprocmask(SIG_UNBLOCK, &tracer->held, NULL);
	sigprocmask(SIG_BLOCK, &tracer->held, NULL);
}

static int resume(const struct traced_task *task, int signal)
{
	const bool one_step = task->tracker && tracker_is_stepping(task->tracker);

	if (task->tracker)
		TRY(tracker_resuming(task->tracker));
	tracee_request(one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, task->id, 0, (uint64_t)signal);
	return 0;
}

/* Detaches from a task. A pending SIGTRAP would kill it, so such a task runs to that trap first. */
static int release(struct tracer *tracer, struct traced_task *task, int signal)
{
	if (task->tracker &&
	    (tracker_is_stepping(task->tracker) || tracee_has_trap_pending(task->id)))
		return resume(task, signal);

	const int outcome = task->tracker ? tracker_release(task->tracker) : 0;

	detach(tracer, task, signal);
	return outcome;
}

static bool follows_descendants(const struct tracer *tracer)
{
	return tracer->functions || tracer->on_fork;
}

static int continue_task(struct tracer *tracer, struct traced_task *task, int status, int signal)
{
	/* With only -C, a task needs no tracing unless the threads that it starts need places. */
	if (tracer->is_releasing || (!follows_descendants(tracer) && !task->placement.is_followed))
		return release(tracer, task, signal);
	traced_tasks_expect(&tracer->tasks, task->id);
	if (event_of(status) != PTRACE_EVENT_STOP || WSTOPSIG(status) == SIGTRAP)
		return resume(task, signal);
	/* This is a group-stop. The task stays stopped until SIGCONT, which is reported too. */
	tracee_request(PTRACE_LISTEN, task->id, 0, 0);
	if (task->id == tracer->collector.pass->command.pid)
		stop_with_command(tracer);
	return 0;
}

static pid_t event_message(pid_t id)
{
	unsigned long message = 0;

	tracee_request(PTRACE_GETEVENTMSG, id, 0, (uintptr_t)&message);
	return (pid_t)message;
}

static int handle_status(struct tracer *tracer, pid_t id, int status);

static int handle_new_task(struct tracer *tracer, struct traced_task *parent)
{
	const pid_t id = event_message(parent->id);

	if (!id)
		return 0;

	struct traced_task *child = traced_tasks_find_or_add(&tracer->tasks, id);

	child->is_announced = child->is_new = true;
	traced_tasks_expect(&tracer->tasks, id);
	pinning_place(&tracer->pinning, parent, child);
	if (parent->tracker)
		TRY(tracker_spawn(parent->tracker, id, &child->tracker));
	return child->early_status ? handle_status(tracer, id, child->early_status) : 0;
}

/* A thread that calls exec takes over the ID of its thread group's leader. */
static void adopt_leader_id(struct tracer *tracer, pid_t process)
{
	struct traced_task *task = traced_tasks_find(&tracer->tasks, event_message(process));

	if (!task || task->id == process)
		return;
	forget(tracer, traced_tasks_find(&tracer->tasks, process));
	traced_tasks_rename(&tracer->tasks, task, process);
}

/*
 * A new task gets its counters only once it is off its CPU in its first stop. If its first time
 * slice with them counted no slots, as one without user code does under exclude_kernel, Intel's
 * driver would not clear the slots counter for the second, and add another task's count.
 */
static void handle_first_stop(struct tracer *tracer, struct traced_task *task)
{
	task->is_new = false;
	if ((!tracer->on_fork && !task->needs) || tracer->is_releasing)
		return;
	event_message(task->id); /* any request waits until the task is off its CPU */
	if (tracer->on_fork)
		tracer->on_fork(tracer->collector.pass, task->id);
	pinned_counters_first_stop(&tracer->pinning.counters, task);
}

static int handle_stop(struct tracer *tracer, struct traced_task *task, int event, int *signal)
{
	tracer->stop_count++;
	if (task->tracker)
		TRY(tracker_stopped(task->tracker, tracer->clock.stopped_after_ns));
	switch (event) {
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		return handle_new_task(tracer, task);
	case PTRACE_EVENT_EXEC:
		pinning_exec(&tracer->pinning, task);
		return task->tracker ? tracker_exec(task->tracker, task->id) : 0;
	case PTRACE_EVENT_EXIT:
		pinning_exiting(&tracer->pinning, task);
		if (task->tracker)
			tracker_exiting(task->tracker);
		return 0;
	default:
		return task->tracker && *signal ? tracker_signalled(task->tracker, signal) : 0;
	}
}

static int handle_status(struct tracer *tracer, pid_t id, int status)
{
	const int event = event_of(status);
	int signal = event ? 0 : WSTOPSIG(status);

	if (!WIFSTOPPED(status)) {
		forget(tracer, traced_tasks_find(&tracer->tasks, id));
		return 0;
	}
	if (event == PTRACE_EVENT_EXEC)
		adopt_leader_id(tracer, id);

	struct traced_task *task = traced_tasks_find_or_add(&tracer->tasks, id);

	if (!task->is_announced && event != PTRACE_EVENT_EXIT) {
		task->early_status = status;
		return 0;
	}
	if (task->is_new)
		handle_first_stop(tracer, task);

	int outcome = handle_stop(tracer, task, event, &signal);

	/* ESRCH means that the task was killed meanwhile. Its exit will still be reported. */
	if (event == PTRACE_EVENT_EXIT)
		detach(tracer, task, 0);
	else if (outcome >= 0)
		outcome = continue_task(tracer, task, status, signal);
	return outcome == -ESRCH ? 0 : outcome;
}

/* Interrupts each task once, and forgets those that are gone. Returns false if none is left. */
static bool interrupt_all(struct tracer *tracer)
{
	bool any = false;

	for (size_t i = tracer->tasks.count; i--;) {
		struct traced_task *task = tracer->tasks.items[i];

		if (!task->is_interrupted && tracee_request(PTRACE_INTERRUPT, task->id, 0, 0) < 0) {
			forget(tracer, task);
			continue;
		}
		task->is_interrupted = true;
		any |= task->is_announced;
	}
	return any;
}

/* Removes all breakpoints and detaches from every task. A task where that fails is killed. */
static void release_all(struct tracer *tracer)
{
	int status;
	pid_t id;

	tracer->is_releasing = true;
	while (interrupt_all(tracer) && (id = waitpid(-1, &status, __WALL)) > 0) {
		do {
			if (handle_status(tracer, id, status) < 0)
				kill(id, SIGKILL);
		} while (tracer->tasks.count && (id = waitpid(-1, &status, __WALL | WNOHANG)) > 0);
	}
}

static int peek_status(struct collector *self, pid_t signalled, siginfo_t *info)
{
	struct tracer *tracer = (struct tracer *)self;
	struct traced_tasks *tasks = &tracer->tasks;

	if (tracer->functions)
		stop_clock_looking(&tracer->clock);

	const int outcome = traced_tasks_peek(tasks, signalled, info);

	if (tracer->functions && !info->si_pid)
		stop_clock_found_none(&tracer->clock, !tasks->owes_scan);
	self->fd = tasks->timer_fd;
	return outcome;
}

/* The loop looks for wait statuses at each SIGCHLD. */
static void look_again(struct collector *self)
{
	uint64_t expirations;

	if (read(self->fd, &expirations, sizeof expirations) > 0)
		raise(SIGCHLD);
}

static int on_wait(struct collector *self, pid_t id, int status)
{
	struct tracer *tracer = (struct tracer *)self;
	const int outcome = handle_status(tracer, id, status);

	if (outcome >= 0) {
		const bool has_ended = id == self->pass->command.pid && !WIFSTOPPED(status);

		return has_ended && tracer->functions ? functions_check_found(tracer->functions)
		                                      : 0;
	}

	const char *cause = arena_strdup(self->pass->arena, error_message());

	for (size_t i = 0; i < tracer->tasks.count; i++) {
		kill(tracer->tasks.items[i]->id, SIGKILL);
		/* A task in its exit stop would wait there, and that stop may never be handled. */
		tracee_request(PTRACE_DETACH, tracer->tasks.items[i]->id, 0, 0);
	}
	release_all(tracer);
	return FAIL(-outcome, "--function: %s", cause);
}

/* Blocks SIGTSTP, so that pcount stops only once the command has. */
static void hold_stop_signal(struct tracer *tracer)
{
	sigset_t blocked;
	struct sigaction action;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	if (!sigismember(&blocked, SIGTSTP) && !sigaction(SIGTSTP, NULL, &action) &&
	    action.sa_handler == SIG_DFL)
		sigaddset(&tracer->held, SIGTSTP);
	sigprocmask(SIG_BLOCK, &tracer->held, NULL);
}

static void close_tracer(struct collector *self)
{
	struct tracer *tracer = (struct tracer *)self;
	sigset_t stop;

	release_all(tracer);
	/* If SIGTSTP is still pending, the command ignored it, so pcount does too. */
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigtimedwait(&stop, NULL, &(struct timespec){0});
	sigprocmask(SIG_UNBLOCK, &tracer->held, NULL);
	traced_tasks_close(&tracer->tasks);
	if (tracer->functions)
		stop_clock_close(&tracer->clock);
}

static int fail_to_trace(const struct tracer *tracer, int code)
{
	const char *feature = "-C with several CPUs (unlike taskset)";

	if (tracer->functions)
		feature = "--function (unlike -m)";
	else if (tracer->on_fork)
		feature = "on this kernel, each of --per-thread and --per-process";
	return FAIL(
		code,
		"%s needs ptrace, which is refused here (%s): the cause is a debugger or strace -f "
		"on pcount, a container's seccomp filter, or kernel.yama.ptrace_scope above 1",
		feature, strerror(code));
}

static int attach(struct collector *self)
{
	const pid_t child = self->pass->command.pid;
	struct tracer *tracer = (struct tracer *)self;
	/* EXITKILL loses nothing: without a tracer, the next breakpoint would kill the program. */
	const uint64_t flags = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
	                       PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
	                       (tracer->functions ? PTRACE_O_EXITKILL : 0);
	const int outcome = tracee_request(PTRACE_SEIZE, child, 0, flags);

	if (outcome < 0)
		return fail_to_trace(tracer, -outcome);

	struct traced_task *task = traced_tasks_find_or_add(&tracer->tasks, child);

	task->is_announced = true;
	task->tracker = tracer->functions ? tracker_first(tracer->functions, child) : NULL;
	pinning_start(&tracer->pinning, task);
	hold_stop_signal(tracer);
	return 0;
}

static void prepare_child(struct collector *self)
{
	pinning_prepare(&((struct tracer *)self)->pinning);
}

/* Bounds the count of context switches by the tracer's stops, each of which adds one. */
static void bound_context_switches(const struct tracer *tracer, const struct pass *pass)
{
	const struct selection *selection = pass->plan->selection;

	for (size_t i = 0; i < selection->event_count; i++)
		if (event_is_software(&selection->events[i], PERF_COUNT_SW_CONTEXT_SWITCHES))
			pass->result->total->cells[i].tracing_error = (double)tracer->stop_count;
}

static void finish(struct collector *self)
{
	struct tracer *tracer = (struct tracer *)self;

	release_all(tracer);
	pinning_finish(&tracer->pinning);
	if (tracer->functions)
		functions_finish(tracer->functions, self->pass->result);
	else if (pinning_needs_tracer(&tracer->pinning))
		bound_context_switches(tracer, self->pass);
}

int tracer_add(struct trace_options options)
{
	struct pass *pass = options.pass;
	struct tracer *tracer = collector_add(pass, sizeof *tracer,
	                                      (struct collector){.prepare_child = prepare_child});
	struct collector *collector = &tracer->collector;

	tracer->on_fork = options.on_fork;
	tracer->tasks = traced_tasks_make(pass->arena);
	tracer->pinning =
		(struct pinning){pass, pass->target->pin, &tracer->tasks,
	                         .counters = {pass, .may_begin = options.may_stop_inheriting}};
	if (options.functions.count) {
		TRY(functions_create(&options, &tracer->functions));
		stop_clock_open(&tracer->clock);
	}
	/* With one CPU to pin to, that is done before the exec and nothing is traced. */
	if (follows_descendants(tracer) || pinning_needs_tracer(&tracer->pinning)) {
		collector->open = attach;
		collector->close = close_tracer;
		collector->peek_status = peek_status;
		collector->ready = look_again;
		collector->on_wait = on_wait;
		collector->finish = finish;
	}
	return 0;
}
