/*
 * The process that commands are started from.
 *
 * The kernel counts the memory that a process had before its exec towards its peak. So pcount forks
 * the launcher at its very start, while it is still small. For a single run, the launcher becomes
 * the command. Otherwise it starts each command as vfork() would, which is faster than a fork, and
 * as a child of pcount. It keeps one such child ready. Either way the command has the limits,
 * affinity and signal dispositions that pcount was started with.
 */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/text.h"

/*
 * The exit signal of a launcher that stays, and of its commands until their exec. wait() passes
 * over a child whose exit signal is not SIGCHLD, so the launcher is not taken for an orphan.
 */
enum { LAUNCHER_SIGNAL = SIGURG };

struct launcher {
	pid_t pid; /* 0 if there is none, or it has become the command */
	int socket;
	bool stays;
	bool had_children; /* pcount had some before the launcher */
};

/* What a child is to execute. */
struct launch {
	struct strings words;
	struct strings environment; /* empty for pcount's own */
	int input;                  /* its standard input; -1 for pcount's own */
	int translator;             /* translator_descriptor(); -1 for a plain run */
	/* If not 0, output is discarded, and errors go to this descriptor of the launcher's. */
	int error_tail;
};

/* The child sends this just before exec, and once more with the error if that returns. */
struct exec_report {
	struct rusage usage;
	uint64_t now_ns;
	int error;
};

/* With `instruments`, children get their own memory, or each run's translator would stay mapped. */
int launcher_open(struct launcher *launcher, bool stays, bool instruments);
/* Makes a child that waits for launch_send(). Its socket hangs up at its exec or its end. */
int launcher_take_child(struct launcher *launcher, pid_t *child, int *exec_socket);
/* Replaces the child that is kept ready, in case a signal is pending in it. */
void launcher_renew_child(const struct launcher *launcher);
/* It does not fail: a child that has died is found by wait(). */
void launch_send(struct arena *arena, int exec_socket, const struct launch *launch);
/* Safe on a zeroed launcher. */
void launcher_close(struct launcher *launcher);

/* Whether pcount has a child other than a launcher that stays. */
bool has_children(void);
