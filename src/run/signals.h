/* pcount takes its signals through a descriptor, so that none can cut a report short. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct signals {
	int fd;
	int interrupted; /* the last request to end, or 0 */
	/* As pcount was started, for the command: */
	sigset_t mask;
	bool ignored_children;
};

/* What a call of signals_take() found. */
struct pending_signals {
	bool child, end;
};

int signals_open(struct signals *signals);
void signals_restore(const struct signals *signals);
/*
 * Passes the waiting signals on to the command, if there is one (pid > 0). A held command gets them
 * all: it may have been forked after they came, and it keeps only one of each until it starts.
 */
struct pending_signals signals_take(struct signals *signals, pid_t command, bool held);
/* Ends pcount as the signal ended the command, but with no core dump. */
void die_by_signal(int number);
