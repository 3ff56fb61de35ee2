/* Keeps the list of traced tasks, handles each of their stops, and detaches at the end. */
#include "collect/ptrace/tracer.h"

#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/ptrace/functions.h"
#include "collect/ptrace/pinning.h"
#include "collect/ptrace/tracee.h"

/* A new task's first stop may arrive before or after its parent's PTRACE_EVENT_CLONE. */
struct traced_task {
	pid_t id;
	bool is_announced; /* its parent's clone, fork or vfork event has arrived */
	int early_status;  /* the wait status of a stop that came before that event */
	bool is_new;       /* it is announced, and its first stop has not been handled */
	bool is_interrupted;
	int cpu;
	struct thread *thread; /* with --function */
};

struct tracer {
	struct collector collector;
	const struct trace_options *options;
	struct pinning pinning;
	struct functions *functions; /* NULL without --function */
	struct traced_task *tasks;   /* adding or removing one invalidates pointers to the others */
	size_t task_count;
	bool is_releasing;
	sigset_t held; /* pcount's own signals, blocked while it traces */
};

static struct traced_task *find_task(const struct tracer *tracer, pid_t id)
{
	for (size_t i = tracer->task_count; i--;)
		if (tracer->tasks[i].id == id)
			return &tracer->tasks[i];
	return NULL;
}

static struct traced_task *find_or_add_task(struct tracer *tracer, pid_t id)
{
	struct traced_task *task = find_task(tracer, id);

	if (task)
		return task;
	task = ARENA_PUSH(tracer->options->pass->arena, tracer->tasks, tracer->task_count);
	*task = (struct traced_task){.id = id, .cpu = NOT_PINNED};
	return task;
}

static void forget(struct tracer *tracer, pid_t id)
{
	struct traced_task *task = find_task(tracer, id);

	if (!task)
		return;
	if (task->thread)
		thread_end(task->thread);
	*task = tracer->tasks[--tracer->task_count];
}

static void detach(struct tracer *tracer, pid_t id, int signal)
{
	forget(tracer, id);
	tracee_request(PTRACE_DETACH, id, 0, (uint64_t)signal);
}

static int event_of(int status)
{
	return status >> 16;
}

/*
 * On Ctrl-Z, pcount stops only after the command has. The command's SIGTSTP handler cannot run
 * unless the tracer is there to deliver the signal.
 */
static void stop_with_command(const struct tracer *tracer)
{
	sigset_t stop;

	if (!sigismember(&tracer->held, SIGTSTP))
		return;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	sigprocmask(SIG_BLOCK, &stop, NULL);
}

static int resume(const struct traced_task *task, int signal)
{
	const bool one_step = task->thread && thread_is_stepping(task->thread);

	if (task->thread)
		TRY(thread_resuming(task->thread));
	tracee_request(one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, task->id, 0, (uint64_t)signal);
	return 0;
}

/* Detaches from a task. A pending SIGTRAP would kill it, so such a task runs to that trap first. */
static int release(struct tracer *tracer, const struct traced_task *task, int signal)
{
	if (task->thread && (thread_is_stepping(task->thread) || tracee_has_trap_pending(task->id)))
		return resume(task, signal);

	const int outcome = task->thread ? thread_release(task->thread) : 0;

	detach(tracer, task->id, signal);
	return outcome;
}

static bool follows_descendants(const struct tracer *tracer)
{
	return tracer->functions || tracer->options->on_fork;
}

static int continue_task(struct tracer *tracer, const struct traced_task *task, int status,
                         int signal)
{
	/* With only -C, a child process needs no tracing once its affinity is set. */
	if (tracer->is_releasing || (!follows_descendants(tracer) && task->cpu == NOT_PINNED))
		return release(tracer, task, signal);
	if (event_of(status) != PTRACE_EVENT_STOP || WSTOPSIG(status) == SIGTRAP)
		return resume(task, signal);
	/* This is a group-stop. The task stays stopped until SIGCONT, which is reported too. */
	tracee_request(PTRACE_LISTEN, task->id, 0, 0);
	if (task->id == tracer->pinning.command)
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

static int handle_new_task(struct tracer *tracer, pid_t parent)
{
	const pid_t id = event_message(parent);

	if (!id)
		return 0;

	struct traced_task *child = find_or_add_task(tracer, id);
	struct thread *parent_thread = find_task(tracer, parent)->thread;

	child->is_announced = child->is_new = true;
	child->cpu = pinning_place(&tracer->pinning, parent, id);
	if (parent_thread)
		TRY(thread_spawn(parent_thread, id, &child->thread));
	return child->early_status ? handle_status(tracer, id, child->early_status) : 0;
}

/* A thread that calls exec takes over the ID of its thread group's leader, and so also its CPU. */
static void adopt_leader_id(struct tracer *tracer, pid_t process)
{
	const pid_t former = event_message(process);

	if (former == process || !find_task(tracer, former))
		return;
	forget(tracer, process);

	struct traced_task *task = find_task(tracer, former);

	task->id = process;
	if (process == tracer->pinning.command)
		task->cpu = pinning_start(&tracer->pinning, process);
}

/*
 * A new task gets its counters only once it is off its CPU in its first stop. If its first time
 * slice with them counted no slots, as one without user code does under exclude_kernel, Intel's
 * driver would not clear the slots counter for the second, and add another task's count.
 */
static void handle_first_stop(const struct tracer *tracer, struct traced_task *task)
{
	task->is_new = false;
	if (!tracer->options->on_fork || tracer->is_releasing)
		return;
	event_message(task->id); /* any request waits until the task is off its CPU */
	tracer->options->on_fork(tracer->options->pass, task->id);
}

static int handle_stop(struct tracer *tracer, const struct traced_task *task, int event,
                       int *signal)
{
	if (task->thread)
		TRY(thread_stopped(task->thread));
	switch (event) {
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		return handle_new_task(tracer, task->id);
	case PTRACE_EVENT_EXEC:
		if (task->id == tracer->pinning.command)
			tracer->pinning.thread_count = 1;
		return task->thread ? thread_exec(task->thread, task->id) : 0;
	case PTRACE_EVENT_EXIT:
		pinning_check(&tracer->pinning, task->id, task->cpu);
		if (task->thread)
			thread_exiting(task->thread);
		return 0;
	default:
		return task->thread && *signal ? thread_signalled(task->thread, signal) : 0;
	}
}

static int handle_status(struct tracer *tracer, pid_t id, int status)
{
	const int event = event_of(status);
	int signal = event ? 0 : WSTOPSIG(status);

	if (!WIFSTOPPED(status)) {
		forget(tracer, id);
		return 0;
	}
	if (event == PTRACE_EVENT_EXEC)
		adopt_leader_id(tracer, id);

	struct traced_task *task = find_or_add_task(tracer, id);

	if (!task->is_announced && event != PTRACE_EVENT_EXIT) {
		task->early_status = status;
		return 0;
	}
	if (task->is_new)
		handle_first_stop(tracer, task);

	int outcome = handle_stop(tracer, task, event, &signal);

	/* ESRCH means that the task was killed meanwhile. Its exit will still be reported. */
	if (event == PTRACE_EVENT_EXIT)
		detach(tracer, id, 0);
	else if (outcome >= 0)
		outcome = continue_task(tracer, find_task(tracer, id), status, signal);
	return outcome == -ESRCH ? 0 : outcome;
}

/* Interrupts each task once, and forgets those that are gone. Returns false if none is left. */
static bool interrupt_all(struct tracer *tracer)
{
	bool any = false;

	for (size_t i = tracer->task_count; i--;) {
		struct traced_task *task = &tracer->tasks[i];

		if (!task->is_interrupted && tracee_request(PTRACE_INTERRUPT, task->id, 0, 0) < 0) {
			forget(tracer, task->id);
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
	while (interrupt_all(tracer) && (id = waitpid(-1, &status, __WALL)) > 0)
		if (handle_status(tracer, id, status) < 0)
			kill(id, SIGKILL);
}

static int on_wait(struct collector *self, pid_t id, int status)
{
	struct tracer *tracer = (struct tracer *)self;
	const int outcome = handle_status(tracer, id, status);

	if (outcome >= 0)
		return 0;

	const char *cause = arena_strdup(tracer->options->pass->arena, error_message());

	for (size_t i = 0; i < tracer->task_count; i++) {
		kill(tracer->tasks[i].id, SIGKILL);
		/* A task in its exit stop would wait there, and that stop may never be handled. */
		tracee_request(PTRACE_DETACH, tracer->tasks[i].id, 0, 0);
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
}

static int fail_to_trace(const struct tracer *tracer, int code)
{
	const char *feature = "-C with several CPUs (unlike taskset)";

	if (tracer->functions)
		feature = "--function (unlike -m)";
	else if (tracer->options->on_fork)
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
	*find_or_add_task(tracer, child) = (struct traced_task){
		.id = child,
		.is_announced = true,
		.cpu = pinning_start(&tracer->pinning, child),
		.thread = tracer->functions ? thread_first(tracer->functions, child) : NULL,
	};
	hold_stop_signal(tracer);
	return 0;
}

static void prepare_child(struct collector *self)
{
	pinning_prepare(&((struct tracer *)self)->pinning);
}

static void finish(struct collector *self)
{
	struct tracer *tracer = (struct tracer *)self;

	release_all(tracer);
	pinning_finish(&tracer->pinning, self->pass->result);
	if (tracer->functions)
		functions_finish(tracer->functions, self->pass->result);
}

int tracer_add(struct trace_options options)
{
	struct tracer *tracer = collector_add(options.pass, sizeof *tracer,
	                                      (struct collector){.prepare_child = prepare_child});
	struct collector *collector = &tracer->collector;

	tracer->options = tracer->pinning.options =
		arena_copy(options.pass->arena, &options, 1, sizeof options);
	if (options.functions.count)
		TRY(functions_create(tracer->options, &tracer->functions));
	/* With one CPU to pin to, that is done before the exec and nothing is traced. */
	if (follows_descendants(tracer) || pinning_needs_tracer(&tracer->pinning)) {
		collector->open = attach;
		collector->close = close_tracer;
		collector->on_wait = on_wait;
		collector->finish = finish;
	}
	return 0;
}
