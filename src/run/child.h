/* The command: forked, held until its counters are open, started, and waited for. */
#pragma once

#include <sys/resource.h>

#include "collect/collector.h"
#include "run/signals.h"

/* What pcount changes for itself, and gives back to the command as it was. */
struct saved_state {
	struct signals signals;
	struct rlimit descriptors;
	const struct cpulist *affinity; /* NULL if unchanged */
};

struct watchers {
	struct watcher *items[2];
	size_t count;
};

struct child {
	pid_t pid;
	int link; /* hangs up when the command starts or cannot; -1 after that */
	const char *name;
	int exec_error;
	bool ended;
	bool has_strangers; /* pcount had children already, which orphans look like */
	bool left_children;
	int status;
	uint64_t start_ns, end_ns;
	struct usage usage; /* from its exec on, with its descendants' */
};

int child_fork(struct child *child, struct arena *arena, const struct strings *command,
               const struct saved_state *saved_state, const struct watchers *watchers);
void child_release(const struct child *child);
/* Call when the link hangs up, or the child has ended. Fails if the command could not be run. */
int child_confirm_start(struct child *child);
/* Takes every waiting status, and shows it to the watchers. */
int child_reap(struct child *child, const struct watchers *watchers);
/* Kills the child if it still runs. Safe if it was never forked, with link -1. */
void child_close(struct child *child);
