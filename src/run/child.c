/* The command's process: forked, held until the collectors are open, executed, and waited for. */
#include "run/loop.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/clock.h"

static struct strings copy_environment(struct arena *arena)
{
	size_t count = 0;

	while (environ && environ[count])
		count++;

	const char **items = ARENA_NEW(arena, const char *, count + 1);

	for (size_t i = 0; i < count; i++)
		items[i] = environ[i];
	return (struct strings){items, count};
}

/* The collector works on a copy of the environment, so that pcount's own stays as it is. */
static void prepare_child(struct collector *collector, struct strings *environment)
{
	struct arena *arena = collector->pass->arena;
	char **const own = environ;

	environ = (char **)(environment->count ? *environment : copy_environment(arena)).items;
	collector->prepare_child(collector);
	*environment = copy_environment(arena);
	environ = own;
}

int child_fork(struct loop *loop, const struct strings *command)
{
	struct pass *pass = &loop->pass;
	struct child *child = &loop->child;

	child->launch.words = *command;
	child->had_children = loop->launcher->stays ? has_children() : loop->launcher->had_children;
	/* A signal to the process group has also reached the child that waited for this run. */
	if (loop->signals->has_taken)
		launcher_renew_child(loop->launcher);
	loop->signals->has_taken = false;
	TRY(launcher_take_child(loop->launcher, &pass->command.pid, &child->exec_socket));
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->prepare_child)
			prepare_child(pass->collectors[i], &child->launch.environment);
	return 0;
}

enum { RUSAGE_BLOCK_BYTES = 512 };

static void add_rusage(struct usage *sum, const struct rusage *usage, double sign)
{
	sum->user_s +=
		sign * ((double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6);
	sum->system_s +=
		sign * ((double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6);
	sum->minor_faults += sign * (double)usage->ru_minflt;
	sum->major_faults += sign * (double)usage->ru_majflt;
	sum->voluntary_switches += sign * (double)usage->ru_nvcsw;
	sum->involuntary_switches += sign * (double)usage->ru_nivcsw;
	sum->read_bytes += sign * RUSAGE_BLOCK_BYTES * (double)usage->ru_inblock;
	sum->written_bytes += sign * RUSAGE_BLOCK_BYTES * (double)usage->ru_oublock;
	sum->peak_kib = MAX(sum->peak_kib, sign * (double)usage->ru_maxrss);
}

int child_confirm_start(struct loop *loop)
{
	struct child *child = &loop->child;
	struct exec_report messages[2] = {{.now_ns = monotonic_ns()}};
	const char *name = child->launch.words.items[0];

	recv(child->exec_socket, messages, sizeof messages, MSG_DONTWAIT);
	close(child->exec_socket);
	child->exec_socket = -1;
	loop->pass.command.start_ns = messages[0].now_ns;
	add_rusage(&loop->pass.command.usage, &messages[0].usage, -1);
	child->exec_error = messages[1].error;
	if (child->exec_error == ENOENT && !strchr(name, '/'))
		return FAIL(ENOENT, "%s: command not found", name);
	if (child->exec_error)
		return FAIL(child->exec_error, "%s: %s", name, strerror(child->exec_error));
	return 0;
}

static bool has_ended(int status)
{
	return WIFEXITED(status) || WIFSIGNALED(status);
}

enum { MOST_REPORTS = 256 };

struct wait_report {
	pid_t task;
	int status;
	struct rusage usage;
};

static int dispatch_status(struct loop *loop, const struct wait_report *report)
{
	const struct pass *pass = &loop->pass;
	struct child *child = &loop->child;
	const bool is_child = report->task == pass->command.pid;
	bool traced = false;

	if (is_child && has_ended(report->status)) {
		loop->pass.command.end_ns = monotonic_ns();
		child->ended = true;
		child->status = report->status;
	}
	for (size_t i = 0; i < pass->collector_count; i++) {
		struct collector *collector = pass->collectors[i];

		traced |= collector->on_wait != NULL;
		if (collector->on_wait)
			TRY(collector->on_wait(collector, report->task, report->status));
	}
	/* A tracer also sees other tasks exit, but their own parents collect their rusage. */
	if (has_ended(report->status) && (is_child || !(traced || child->had_children)))
		add_rusage(&loop->pass.command.usage, &report->usage, 1);
	return 0;
}

static int peek_status(struct loop *loop, siginfo_t *info)
{
	const struct pass *pass = &loop->pass;
	const pid_t signalled = loop->child.signalled;

	loop->child.signalled = 0;
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->peek_status)
			return pass->collectors[i]->peek_status(pass->collectors[i], signalled,
			                                        info);
	return waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

/* Takes one wait status. Skips a ptrace stop's rusage, since summing it over threads is slow. */
static pid_t take_status(struct loop *loop, struct wait_report *report)
{
	siginfo_t info = {0};

	if (peek_status(loop, &info))
		return -1;
	if (!info.si_pid)
		return 0;
	report->usage = (struct rusage){0};
	return wait4(info.si_pid, &report->status, __WALL,
	             info.si_code == CLD_TRAPPED ? NULL : &report->usage);
}

/* Collects a batch first, or a thread that stops again at once would starve the rest. */
int child_reap(struct loop *loop)
{
	struct child *child = &loop->child;
	struct wait_report report;
	pid_t task;

	do {
		size_t count = 0;

		while (count < MOST_REPORTS &&
		       (task = report.task = take_status(loop, &report)) > 0)
			*ARENA_PUSH(loop->pass.arena, child->reports, count) = report;
		for (size_t i = 0; i < count; i++)
			TRY(dispatch_status(loop, &child->reports[i]));
	} while (task > 0);
	loop->pass.command.left_children =
		child->ended && !child->had_children && !task && has_children();
	return 0;
}

void child_close(struct loop *loop)
{
	const struct child *child = &loop->child;

	if (child->exec_socket >= 0)
		close(child->exec_socket);
	if (loop->pass.command.pid > 0 && !child->ended) {
		int status = 0;
		pid_t task;

		kill(loop->pass.command.pid, SIGKILL);
		do
			task = waitpid(-1, &status, __WALL);
		while (task > 0 && !(task == loop->pass.command.pid && has_ended(status)));
	}
}
