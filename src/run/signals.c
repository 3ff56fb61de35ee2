/* The signals that pcount takes for itself, and passes on to the command. */
#include "run/loop.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"
#include "run/session.h"

int signals_open(struct signals *signals)
{
	static const int taken[] = {SIGCHLD, SIGINT,  SIGTERM, SIGHUP,
	                            SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < LENGTH(taken); i++)
		sigaddset(&set, taken[i]);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return FAIL_ERRNO("cannot watch for signals");
	/* Blocked, these two turn into errors of write(). */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, &signals->mask);
	/* With SIGCHLD ignored, the command's status would be thrown away. */
	signals->ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	return 0;
}

void signals_restore(const struct signals *signals)
{
	if (signals->ignored_children)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &signals->mask, NULL);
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

static bool asks_to_end(int number)
{
	struct sigaction action;

	if (number == SIGHUP) /* unless under nohup */
		return !sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN;
	return number == SIGINT || number == SIGTERM || number == SIGQUIT;
}

struct pending_signals signals_take(struct signals *signals, pid_t command, bool is_waiting)
{
	struct signalfd_siginfo infos[8];
	const ssize_t bytes = read(signals->fd, infos, sizeof infos);
	struct pending_signals pending = {0};

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *infos; i++) {
		const int number = (int)infos[i].ssi_signo;

		if (number == SIGCHLD)
			pending.child = true;
		else if (command > 0 && (is_waiting || !reached_command(&infos[i], command)))
			kill(command, number);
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
