/* The command's process: forked, held until the collectors are open, executed, and waited for. */
#include "run/loop.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "run/request.h"
#include "sys/clock.h"

/* Sent just before exec, and once more with the error if that returns. */
struct exec_report {
	struct rusage usage;
	uint64_t now_ns;
	int error;
};

static _Noreturn void exec_command(int exec_socket, const char *const *words,
                                   const struct loop *loop)
{
	const struct saved_state *saved_state = loop->state;
	const struct pass *pass = &loop->pass;
	struct exec_report message = {0};
	char go;

	if (saved_state->affinity)
		cpulist_pin(saved_state->affinity, 0);
	for (size_t i = 0; i < pass->collector_count; i++)
		if (pass->collectors[i]->in_child)
			pass->collectors[i]->in_child(pass->collectors[i]);
	if (saved_state->descriptors.rlim_cur != saved_state->descriptors.rlim_max)
		setrlimit(RLIMIT_NOFILE, &saved_state->descriptors);
	if (read(exec_socket, &go, 1) != 1)
		_exit(EXIT_PCOUNT);
	getrusage(RUSAGE_SELF, &message.usage);
	message.now_ns = monotonic_ns();
	send(exec_socket, &message, sizeof message, MSG_NOSIGNAL);
	signals_restore(&saved_state->signals);
	execvp(words[0], (char *const *)words);
	message.error = errno;
	send(exec_socket, &message, sizeof message, MSG_NOSIGNAL);
	_exit(EXIT_NOT_FOUND);
}

static bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

int child_fork(struct loop *loop, const struct strings *command)
{
	struct child *child = &loop->child;
	const char **words = ARENA_NEW(loop->pass.arena, const char *, command->count + 1);
	int ends[2];

	memcpy(words, command->items, command->count * sizeof *words);
	*child =
		(struct child){.exec_socket = -1, .name = words[0], .had_children = has_children()};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return FAIL_ERRNO("cannot prepare to start %s", child->name);
	/* Orphans are reparented to pcount, so it gets their rusage and sees if any are left. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	child->exec_socket = ends[0];
	/* Not fork(): its handlers have no work with one thread, but cost page faults. */
	loop->pass.command.pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!loop->pass.command.pid) {
		close(ends[0]);
		exec_command(ends[1], words, loop);
	}
	close(ends[1]);
	return loop->pass.command.pid < 0 ? FAIL_ERRNO("cannot fork for %s", child->name) : 0;
}

void child_release(const struct child *child)
{
	send(child->exec_socket, "", 1, MSG_NOSIGNAL);
}

static void add_usage(struct usage *sum, const struct rusage *usage, double sign)
{
	sum->user_s +=
		sign * ((double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6);
	sum->system_s +=
		sign * ((double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6);
	sum->minor_faults += sign * (double)usage->ru_minflt;
	sum->major_faults += sign * (double)usage->ru_majflt;
	sum->voluntary_switches += sign * (double)usage->ru_nvcsw;
	sum->involuntary_switches += sign * (double)usage->ru_nivcsw;
	sum->peak_kib = MAX(sum->peak_kib, sign * (double)usage->ru_maxrss);
}

int child_confirm_start(struct loop *loop)
{
	struct child *child = &loop->child;
	struct exec_report messages[2] = {{.now_ns = monotonic_ns()}};

	recv(child->exec_socket, messages, sizeof messages, MSG_DONTWAIT);
	close(child->exec_socket);
	child->exec_socket = -1;
	loop->pass.command.start_ns = messages[0].now_ns;
	add_usage(&loop->pass.command.usage, &messages[0].usage, -1);
	child->exec_error = messages[1].error;
	if (child->exec_error == ENOENT && !strchr(child->name, '/'))
		return FAIL(ENOENT, "%s: command not found", child->name);
	if (child->exec_error)
		return FAIL(child->exec_error, "%s: %s", child->name, strerror(child->exec_error));
	return 0;
}

static bool has_ended(int status)
{
	return WIFEXITED(status) || WIFSIGNALED(status);
}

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
		add_usage(&loop->pass.command.usage, &report->usage, 1);
	return 0;
}

/* The kernel sums rusage over all threads, which is slow, so skip it for a ptrace stop. */
static pid_t take_status(struct wait_report *report)
{
	siginfo_t info = {0};

	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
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
	const struct child *child = &loop->child;
	struct wait_report reports[256], *next;
	pid_t task;

	do {
		for (next = reports; next < reports + LENGTH(reports); next++) {
			task = next->task = take_status(next);
			if (task <= 0)
				break;
		}
		for (const struct wait_report *report = reports; report < next; report++)
			TRY(dispatch_status(loop, report));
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
