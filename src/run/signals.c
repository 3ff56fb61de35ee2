/* The signals that pcount takes for itself, and passes on to the command. */
#include "run/loop.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"
#include "run/session.h"

/*
 * Blocks a SIGBUS that was sent to pcount, and sends it again, so that the descriptor gets it.
 * After a fault, the instruction runs again with the signal blocked, which ends pcount.
 */
static void block_bus_error(int number, siginfo_t *info, void *context)
{
	(void)info;
	sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
	kill(getpid(), number);
}

/* pcount takes all signals but those of job control and of the terminal's size. */
int signals_open(struct signals *signals)
{
	static const int left[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
	sigset_t set;

	sigfillset(&set);
	for (size_t i = 0; i < LENGTH(left); i++)
		sigdelset(&set, left[i]);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return FAIL_ERRNO("cannot watch for signals");
	/* SIGBUS stays unblocked, or symbol/mapped_file.c could not handle a file that shrinks. */
	sigaction(SIGBUS,
	          &(struct sigaction){.sa_sigaction = block_bus_error,
	                              .sa_flags = SA_SIGINFO | SA_RESTART},
	          NULL);
	sigdelset(&set, SIGBUS);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* With SIGCHLD ignored, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	return 0;
}

/*
 * Whether the command got the signal too. The terminal sends SIGINT and SIGQUIT to the whole
 * process group, but on a hangup it signals only the session leader.
 */
static bool reached_command(const struct signalfd_siginfo *info, pid_t command)
{
	if (info->ssi_code != SI_KERNEL || getpgid(command) != getpgrp())
		return false;
	return info->ssi_signo == SIGINT || info->ssi_signo == SIGQUIT ||
	       (info->ssi_signo == SIGHUP && getsid(0) != getpid());
}

/* Whether the signal ends a series. USR1, USR2 and ALRM are messages, and nohup ignores HUP. */
static bool asks_to_end(int number)
{
	struct sigaction action;

	if (number == SIGINT || number == SIGTERM || number == SIGQUIT)
		return true;
	return number != SIGUSR1 && number != SIGUSR2 && number != SIGALRM &&
	       !sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN;
}

/* A write that fails also raises SIGPIPE or SIGXFSZ, as if pcount had sent it to itself. */
static bool is_from_own_write(const struct signalfd_siginfo *info)
{
	return (info->ssi_signo == SIGPIPE || info->ssi_signo == SIGXFSZ) &&
	       (pid_t)info->ssi_pid == getpid();
}

static void forward(const struct signalfd_siginfo *info, pid_t command)
{
	const int number = (int)info->ssi_signo;

	if (info->ssi_code == SI_QUEUE)
		sigqueue(command, number,
		         (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
	else
		kill(command, number);
}

struct pending_signals signals_take(struct signals *signals, pid_t command, bool is_waiting)
{
	struct signalfd_siginfo infos[8];
	const ssize_t bytes = read(signals->fd, infos, sizeof infos);
	struct pending_signals pending = {0};

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *infos; i++) {
		const int number = (int)infos[i].ssi_signo;
		const bool is_of_child = number == SIGCHLD || number == LAUNCHER_SIGNAL;

		pending.child |= is_of_child;
		if (number == SIGCHLD)
			pending.sender = (pid_t)infos[i].ssi_pid;
		if (is_of_child || is_from_own_write(&infos[i]))
			continue;
		signals->has_taken = true;
		if (command > 0 && (is_waiting || !reached_command(&infos[i], command)))
			forward(&infos[i], command);
		if (asks_to_end(number)) {
			pending.end = true;
			signals->interrupted = number;
		}
	}
	return pending;
}

void die_by_signal(int number)
{
	sigset_t set;

	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
}
