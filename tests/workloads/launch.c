/*
 * usage: launch seccomp ERRNO COMMAND...   perf_event_open fails with that error
 *        launch ignore SIGNAL COMMAND...   starts with that signal ignored, and SIGUSR2 blocked
 *        launch terminal BYTE COMMAND...   on a new terminal; types the byte once it says "ready"
 *        launch status 0 COMMAND...        prints how the command ended
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pty.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void filter_perf(unsigned error)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = {sizeof code / sizeof *code, code};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(2, "seccomp");
}

static void ignore(int number)
{
	sigset_t set;

	signal(number, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

static _Noreturn void print_ending(void)
{
	int status = 0;

	wait(&status);
	if (WIFSIGNALED(status))
		printf("signal %d%s\n", WTERMSIG(status), WCOREDUMP(status) ? " core" : "");
	else
		printf("exit %d\n", WEXITSTATUS(status));
	exit(0);
}

static void type_on_terminal(char byte)
{
	char line[256];
	int master;
	const pid_t pid = forkpty(&master, NULL, NULL, NULL);

	if (pid < 0)
		err(2, "no terminal");
	signal(SIGINT, SIG_DFL);
	if (!pid)
		return;
	for (FILE *screen = fdopen(master, "r"); fgets(line, sizeof line, screen);) {
		line[strcspn(line, "\r\n")] = '\0';
		puts(line);
		if (!strcmp(line, "ready") && write(master, &byte, 1) != 1)
			err(2, "write");
	}
	print_ending();
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: launch HOW NUMBER COMMAND...");

	const int number = (int)strtol(argv[2], NULL, 0);

	signal(SIGHUP, SIG_DFL); /* the tests may run under nohup */

	if (!strcmp(argv[1], "seccomp"))
		filter_perf((unsigned)number);
	else if (!strcmp(argv[1], "ignore"))
		ignore(number);
	else if (!strcmp(argv[1], "terminal"))
		type_on_terminal((char)number);
	else if (fork())
		print_ending();
	execvp(argv[3], argv + 3);
	err(127, "%s", argv[3]);
}
