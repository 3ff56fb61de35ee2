/* The event loop. It forks the command, drives the collectors of a pass, and forwards signals. */
#pragma once

#include "collect/collector.h"
#include "run/launcher.h"

/* pcount takes its signals through a descriptor, so that none can cut a report short. */
struct signals {
	int fd;
	int interrupted; /* the last signal that asked pcount to end, or 0 */
	bool has_taken;  /* any signal but a child's, since the last command was started */
};

struct pending_signals {
	bool child, end;
	pid_t sender; /* of SIGCHLD */
};

int signals_open(struct signals *signals);
/*
 * Reads the pending signals, and forwards them to the command if there is one (pid > 0). A command
 * that is still waiting to exec gets all of them, since it may have been forked after they arrived.
 */
struct pending_signals signals_take(struct signals *signals, pid_t command, bool is_waiting);

/* The command's process. What collectors need to know of it is in pass.command. */
struct child {
	int exec_socket; /* a socket that hangs up when exec succeeds or fails; -1 after that */
	struct launch launch;
	int exec_error;
	pid_t signalled; /* the task that sent the last SIGCHLD, until it has been waited for */
	struct wait_report *reports; /* room for a batch of wait statuses */
	bool ended;
	int status;
	bool had_children; /* pcount had children already, which look like the command's orphans */
};

/* Set the first three fields, add the collectors, and make the calls below in their order. */
struct loop {
	struct pass pass;
	struct launcher *launcher;
	struct signals *signals;
	struct child child;
};

/* Forks the command, if there is one, and opens the collectors. */
int loop_open(struct loop *loop, const struct strings *command);
/* Lets the command run, and serves the collectors until it ends. */
int loop_run(struct loop *loop);
void loop_finish(struct loop *loop);
/* Safe after any failure. It kills the command if that still runs. */
void loop_close(struct loop *loop);

/* The parts in child.c. The child waits for launch_send() before its exec. */
int child_fork(struct loop *loop, const struct strings *command);
/* Call it when the socket hangs up or the child has ended. Fails if the exec failed. */
int child_confirm_start(struct loop *loop);
/* Collects every pending wait status, and passes each to the collectors. */
int child_reap(struct loop *loop);
void child_close(struct loop *loop);
